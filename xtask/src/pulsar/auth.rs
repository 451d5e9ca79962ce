//! Authentication for the test cluster, with a new token key for every start.

use super::java::Jars;
use crate::shell;
use anyhow::Result;
use std::fs;
use std::path::Path;

const TOKEN_TOOL: &str = "org.apache.pulsar.utils.auth.tokens.TokensCliUtils";

/// The role `admin` is a superuser. `tenant-admin` has only the rights that a test gives it.
const ROLES: [&str; 2] = ["admin", "tenant-admin"];

/// `admin`, with the password `test-password`.
const HTPASSWD: &str = "admin:$apr1$testonly$.mCTg.qvGtXsq8QFDGlqr.\n";
const PROVIDER: &str = "org.apache.pulsar.broker.authentication.AuthenticationProvider";

/// Writes `<role>.token` for each role into `folder`, and returns the broker settings to match.
pub fn set_up(jars: &Jars, folder: &Path) -> Result<String> {
    let key = folder.join("secret.key");
    let key_url = format!("file://{}", key.display());
    shell::output(jars.java(folder, TOKEN_TOOL).args(["create-secret-key", "--output"]).arg(&key))?;
    for role in ROLES {
        let mut create = jars.java(folder, TOKEN_TOOL);
        create.args(["create", "--secret-key", &key_url, "--subject", role]);
        fs::write(folder.join(format!("{role}.token")), shell::output(&mut create)?)?;
    }

    // A standalone broker runs in a folder of its own.
    let passwords = folder.join("htpasswd").display().to_string();
    fs::write(&passwords, HTPASSWD)?;
    let admin_token = fs::read_to_string(folder.join("admin.token"))?;
    Ok(format!(
        "authenticationEnabled=true\n\
         authorizationEnabled=true\n\
         authenticationProviders={PROVIDER}Token,{PROVIDER}Tls,{PROVIDER}Basic\n\
         basicAuthConf={passwords}\n\
         tokenSecretKey={key_url}\n\
         superUserRoles=admin\n\
         brokerClientAuthenticationPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\n\
         brokerClientAuthenticationParameters=token:{admin_token}\n"
    ))
}
