//! What `serve` needs besides Pulsar: sign-in, its certificate, its files, and Alertmanager.

use super::report::{Check, Lack};
use super::{Options, services};
use crate::args::Global;
use crate::commands::serve::{DEFAULT_ADDRESS, refuse_strangers};
use crate::state;
use pulsarscope_core::internal::units::{list, plural};
use pulsarscope_files::config::Config;
use pulsarscope_gateway::{Authenticator, Site, tls_acceptor};
use std::io;
use std::path::{Path, PathBuf};

const CONSOLE: Lack = Lack {
    missing: "the console, since `serve` will not start",
    fix: "correct the option or the key of the configuration that the table names",
};
const SIGN_IN: Lack = Lack {
    missing: "sign-in, so whoever reaches the console acts with its credentials",
    fix: "add [oidc] to the configuration, or the table that `pulsarscope token create` prints",
};
const LASTING_SIGN_IN: Lack = Lack {
    missing: "sign-ins that outlast a restart",
    fix: "write `openssl rand -base64 32` into a file, and name it as secret-file under [gateway]",
};
const AUDIT_FILE: Lack = Lack {
    missing: "a file for the audit log, whose lines go to standard error",
    fix: "name one with --audit-log, or audit-log under [gateway]",
};
const HISTORY: Lack = Lack {
    missing: "history that outlasts a restart",
    fix: "name a folder that this user can write, as folder under [history]",
};

pub async fn check(global: &Global, options: Options) -> Vec<Check> {
    let settings = &global.settings;
    let source = match &global.config {
        Some(file) => format!("{} is valid", file.display()),
        None => "options and variables, with no file".to_owned(),
    };
    let mut checks = vec![Check::ok("configuration", source), listen(settings, &options).await];
    checks.push(sign_in(settings, &options));
    if let Some(oidc) = &settings.sign_in.oidc {
        checks.push(services::provider(oidc).await);
    }
    checks.push(audit_log(options.audit_log.or(settings.gateway.audit_log.clone())));
    checks.push(
        match (&settings.history.folder, settings.history.enabled && !options.no_history) {
            (_, false) => Check::ok("history", "switched off"),
            (Some(folder), _) => Check::of("history", writable(folder), HISTORY),
            (None, _) => in_state_folder("history", HISTORY),
        },
    );
    if let Some(alertmanager) = &settings.alertmanager {
        checks.extend(services::alertmanagers(alertmanager).await);
    }
    checks
}

/// It binds nothing, since the gateway may be running.
async fn listen(settings: &Config, options: &Options) -> Check {
    let own = &settings.gateway;
    let address = options.listen.as_deref().or(own.listen.as_deref()).unwrap_or(DEFAULT_ADDRESS);
    let tried = async {
        if let Err(error) = tokio::net::lookup_host(address).await {
            return Err(format!("`{address}` is not an address to listen on: {error}"));
        }
        if !options.allow_anonymous && !settings.sign_in.is_required() {
            let refusal = refuse_strangers(address, own.public_url.as_deref()).await;
            refusal.map_err(|error| error.to_string())?;
        }
        let Some((certificate, key)) = &own.tls else { return Ok(format!("http://{address}")) };
        tls_acceptor(certificate, key).map(|_| format!("https://{address}"))
    };
    Check::of("listen", tried.await, CONSOLE)
}

fn sign_in(settings: &Config, options: &Options) -> Check {
    let (rules, own) = (&settings.sign_in, &settings.gateway);
    let site = Site { public_url: own.public_url.clone(), any_host: options.allow_anonymous };
    let ways = [
        rules
            .oidc
            .as_ref()
            .map(|_| format!("OpenID Connect for {}", plural(rules.groups.len(), "group"))),
        (!rules.tokens.is_empty()).then(|| plural(rules.tokens.len(), "token")),
    ];
    let ways = list(&Vec::from_iter(ways.into_iter().flatten()));
    match Authenticator::new(rules.clone(), &site, own.tls.is_some()) {
        Err(error) => Check::failed("sign-in", error, CONSOLE),
        Ok(None) => Check::limited("sign-in", "none", SIGN_IN),
        Ok(_) if rules.secret.is_none() => {
            Check::limited("sign-in", format!("{ways}, with no secret-file"), LASTING_SIGN_IN)
        }
        Ok(_) => Check::ok("sign-in", ways),
    }
}

fn audit_log(named: Option<PathBuf>) -> Check {
    let Some(path) = named else { return in_state_folder("audit-log", AUDIT_FILE) };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let tried = match path.exists() {
        true => std::fs::OpenOptions::new().read(true).append(true).open(&path).map(drop),
        false => tempfile::tempfile_in(folder.unwrap_or(Path::new("."))).map(drop),
    };
    Check::of("audit-log", described(&path, tried), CONSOLE)
}

fn in_state_folder(name: &'static str, lack: Lack) -> Check {
    let tried = Vec::from_iter(state::folders().map(|folder| writable(&folder)));
    match tried.iter().find(|own| own.is_ok()).or(tried.first()) {
        Some(Ok(found)) => Check::ok(name, found),
        Some(Err(problem)) => Check::limited(name, problem, lack),
        None => Check::limited(name, "this user has no home folder", lack),
    }
}

/// The gateway makes a folder that is missing. The file that is tried has no name, and leaves no trace.
fn writable(folder: &Path) -> Result<String, String> {
    let nearest = folder.ancestors().find(|own| own.exists()).unwrap_or(Path::new("."));
    described(folder, tempfile::tempfile_in(nearest).map(drop))
}

fn described(path: &Path, tried: io::Result<()>) -> Result<String, String> {
    tried
        .map(|()| format!("{} can be written", path.display()))
        .map_err(|error| format!("{} cannot be written: {}", path.display(), error.kind()))
}
