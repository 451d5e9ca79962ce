//! Tokens, roles and certificates that change while the gateway runs.

use crate::rig::{Running, Setup, eventually, outcome};
use pulsarscope_core::internal::http::Method;
use pulsarscope_files::config;
use pulsarscope_gateway::{Authenticator, Gateway, Site, new_token, tls_acceptor};
use std::path::Path;

/// As Kubernetes does it: each file is a link through `..data`, and only that link is replaced.
#[cfg(unix)]
fn mount(folder: &Path, files: &[(&str, &str)]) {
    use std::os::unix::fs::symlink;
    let version = tempfile::tempdir_in(folder).unwrap().keep();
    for (name, text) in files {
        std::fs::write(version.join(name), text).unwrap();
        drop(symlink(Path::new("..data").join(name), folder.join(name)));
    }
    symlink(version, folder.join("..next")).unwrap();
    std::fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
}

async fn start(folder: &Path) -> Running {
    let config_file = Some(folder.join("own.toml"));
    let config = config::load(config_file.as_ref().unwrap()).unwrap();
    let authenticator = Authenticator::new(config.sign_in, &Site::default(), false).unwrap();
    let tls =
        config.gateway.tls.map(|(certificate, key)| tls_acceptor(&certificate, &key).unwrap());
    let change = |gateway| Gateway { authenticator, config_file, tls, ..gateway };
    Setup::default().start_with(change, std::future::pending()).await
}

fn table(sha256: &str, role: &str) -> String {
    format!("[[tokens]]\nname = 'ci'\nsha256 = '{sha256}'\nrole = '{role}'\n")
}

#[cfg(unix)]
#[tokio::test]
async fn tokens_and_roles_follow_the_file_unless_it_is_bad() {
    let folder = tempfile::tempdir().unwrap();
    let write = |text: &str| mount(folder.path(), &[("own.toml", text)]);
    let [(old, old_hash), (new, new_hash)] = [(); 2].map(|()| new_token().unwrap());
    write(&table(&old_hash, "viewer"));
    let gateway = start(folder.path()).await;
    let get = async |token: &str, path| {
        outcome(gateway.request(Method::Get, path).bearer_auth(token)).await
    };

    write(&(table(&new_hash, "admin") + "colour = 'red'"));
    eventually(async || get(&old, "/metrics").await.1.contains("configuration_usable 0")).await;
    assert_eq!(get(&new, "/api/v1/session").await.0, 401);

    write(&(table(&old_hash, "operator") + &table(&new_hash, "admin")));
    eventually(async || get(&old, "/api/v1/session").await.1.contains("operator")).await;
    assert!(get(&new, "/metrics").await.1.contains("configuration_usable 1"));

    // Without its last token, it lets nobody in, and not everybody.
    write("");
    eventually(async || get(&old, "/api/v1/session").await.0 == 401).await;
    assert_eq!(gateway.send(Method::Get, "/api/v1/session").await.0, 401);
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_certificate_is_served_and_one_without_its_key_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let made =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let write = |certificate: usize, key: usize| {
        let (certificate, key) =
            (made[certificate].cert.pem(), made[key].signing_key.serialize_pem());
        let config = "[gateway]\ncertificate-file = 'tls.crt'\nkey-file = 'tls.key'";
        mount(folder.path(), &[("own.toml", config), ("tls.crt", &certificate), ("tls.key", &key)]);
    };
    write(0, 0);
    let url = start(folder.path()).await.url.replace("http:", "https:") + "/metrics";
    let trusting = async |index: usize| {
        let authority = reqwest::Certificate::from_pem(made[index].cert.pem().as_bytes()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([authority]);
        client.build().unwrap().get(&url).send().await.ok()?.text().await.ok()
    };
    write(1, 0);
    eventually(async || trusting(0).await.unwrap().contains("configuration_usable 0")).await;
    write(1, 1);
    eventually(async || trusting(1).await.is_some()).await;
    assert_eq!(trusting(0).await, None);
}

#[test]
fn the_keys_for_a_gateway_that_runs_long_are_checked() {
    let parse =
        |text: &str| config::parse(text.as_bytes(), Path::new("")).map_err(|own| own.to_string());
    let token = |expires: &str| format!("{}expires = {expires}", table(&"0".repeat(64), "viewer"));
    for (written, meant) in [
        ("2027-03-31", "2027-03-31T00:00:00Z"),
        ("'2027-03-31'", "2027-03-31T00:00:00Z"),
        ("2027-03-31 18:00:05+00:00", "2027-03-31T18:00:05Z"),
    ] {
        assert_eq!(
            parse(&token(written)).unwrap().sign_in.tokens[0].expires.as_deref(),
            Some(meant)
        );
    }
    let secret = "[gateway]\nsecret-file = 'a'\n[sharing]\n";
    for (text, words) in [
        (token("2027-03-31T18:00:00+01:00"), "a time in UTC"),
        (token("'2027-02-30'"), "must be a date"),
        (token("90"), "must be a date"),
        ("[gateway]\naudit-keep-files = 3".to_owned(), "needs audit-rotate-megabytes"),
        ("[limits]\nrequests = 3".to_owned(), "unknown field"),
        ("[sharing]\ntopic = 'a/b/c'".to_owned(), "needs secret-file"),
        (format!("{secret}topic = 'non-persistent://a/b/c'"), "a persistent topic"),
        (format!("{secret}topic = 'a/b/c'\ncluster = 'x'"), "names no table"),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
