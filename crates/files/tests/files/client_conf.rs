use pulsarscope_core::internal::login::{Login, OAuth2, Secret};
use pulsarscope_files::config::{Cluster, parse};

fn read(plugin: &str, parameters: &str, more: &str) -> Result<Cluster, String> {
    let file = format!(
        "# comment\nwebServiceUrl=https\\://a:8443,b:8443\nbrokerServiceUrl=pulsar://a:6650/\nauthPlugin={plugin}\nauthParams={parameters}\n{more}"
    );
    parse(file.as_bytes(), "".as_ref())
        .map(|mut config| config.clusters.remove(0))
        .map_err(|error| error.to_string())
}

#[test]
fn each_plugin_s_parameters_are_read_in_each_form() {
    let (given, file) =
        (|text: &str| Secret::Given(text.to_owned()), |path: &str| Secret::File(path.into()));
    let basic = Login::Basic { user: "me".to_owned(), password: given("a:b") };
    let oauth2 = |secret| {
        Login::OAuth2(OAuth2 {
            issuer_url: "https://i".to_owned(),
            client_id: None,
            secret,
            audience: None,
            scope: None,
            ca_file: None,
            metadata_path: None,
        })
    };
    for (plugin, parameters, login) in [
        ("", "", Login::None),
        ("a.AuthenticationToken", "token:abc", Login::Token(given("token:abc"))),
        ("a.AuthenticationToken", r#"{"token": "abc"}"#, Login::Token(given("abc"))),
        ("a.AuthenticationToken", "file:///my%20tokens/a+b", Login::Token(file("/my tokens/a+b"))),
        ("a.AuthenticationBasic", r#"{"userId":"me","password":"a:b"}"#, basic.clone()),
        ("a.AuthenticationBasic", "userId:me,password:a:b", basic),
        (
            "a.AuthenticationOAuth2",
            "{\"issuerUrl\":\"https://i\",\\\n  \"privateKey\":\"file:/key.json\"}",
            oauth2(file("/key.json")),
        ),
        (
            "a.AuthenticationOAuth2",
            r#"{"issuerUrl":"https://i","privateKey":"data:application/json;base64,e30="}"#,
            oauth2(given("{}")),
        ),
    ] {
        let cluster = read(plugin, parameters, "").unwrap();
        assert_eq!(
            (cluster.admin_url.as_deref(), cluster.login),
            (Some("https://a:8443,b:8443"), login),
            "{parameters}"
        );
    }
}

#[test]
fn the_issuer_is_found_and_trusted_as_the_parameters_say() {
    let flow = |plugin, more: &str| {
        let parameters = format!(r#"{{"issuerUrl":"https://i/realm/","privateKey":"/key"{more}}}"#);
        read(plugin, &parameters, "").map(|cluster| match cluster.login {
            Login::OAuth2(flow) => flow,
            other => panic!("{other:?}"),
        })
    };
    let (usual, standard) = ("a.AuthenticationOAuth2", "a.AuthenticationOAuth2StandardAuthzServer");
    for (plugin, more, url) in [
        (usual, "", "https://i/realm/.well-known/openid-configuration"),
        (
            usual,
            r#","wellKnownMetadataPath":"""#,
            "https://i/realm/.well-known/openid-configuration",
        ),
        (
            usual,
            r#","wellKnownMetadataPath":"/.well-known/own""#,
            "https://i/.well-known/own/realm",
        ),
        (standard, "", "https://i/.well-known/oauth-authorization-server/realm"),
    ] {
        assert_eq!(flow(plugin, more).unwrap().metadata_url(), url);
    }
    let trusting = flow(usual, r#","trustCertsFilePath":"/issuer.pem""#).unwrap();
    assert_eq!(trusting.ca_file, Some("/issuer.pem".into()));
    let refusal = flow(usual, r#","wellKnownMetadataPath":"/other""#).unwrap_err();
    assert!(refusal.contains("does not begin with /.well-known/"), "{refusal}");
}

#[test]
fn certificates_are_checked_as_the_file_says() {
    let tls = |more| {
        read("a.AuthenticationTls", "tlsCertFile:/c.pem,tlsKeyFile:/k.pem", more).unwrap().tls
    };
    assert_eq!(tls("").identity, Some(("/c.pem".into(), "/k.pem".into())));
    assert!(
        !tls("tlsEnableHostnameVerification=false").any_host_name,
        "a public authority vouches for anyone"
    );
    assert!(tls("tlsTrustCertsFilePath=/ca.pem").any_host_name);
    assert!(
        !tls("tlsTrustCertsFilePath=/ca.pem\ntlsEnableHostnameVerification = True").any_host_name
    );
    assert!(tls("tlsAllowInsecureConnection=true").any_certificate && !tls("").any_certificate);
}

#[test]
fn what_cannot_be_used_is_named_without_its_secret() {
    for (plugin, parameters, more, message) in [
        ("a.AuthenticationSasl", "", "", "line 4: `authPlugin` is AuthenticationSasl"),
        (
            "a.AuthenticationBasic",
            r#"{"password":"hunter2""#,
            "",
            "line 5: `authParams` is not valid JSON",
        ),
        ("a.AuthenticationBasic", "password:hunter2", "", "line 5: `authParams` lacks userId"),
        ("", "", "useKeyStoreTls=true", "line 6: `useKeyStoreTls`"),
        ("", "", "tlsAllowInsecureConnection=yes", "line 6: `tlsAllowInsecureConnection` must be"),
    ] {
        let error = read(plugin, parameters, more).unwrap_err();
        assert!(error.starts_with(message) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn the_binary_port_is_taken_unless_it_was_left_at_localhost() {
    let service_url = |more| read("", "", more).unwrap().service_url;
    assert_eq!(service_url("").as_deref(), Some("pulsar://a:6650/"));
    assert_eq!(service_url("brokerServiceUrl=pulsar://localhost:6650/"), None);
}
