use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::login::{Login, Secret};
use pulsarscope_files::config::{Config, parse};

/// It has every key of version 1, and must stay readable.
const VERSION_1: &str = include_str!("version-1.toml");

fn read(file: impl AsRef<[u8]>) -> Result<Config, String> {
    parse(file.as_ref(), "/conf".as_ref()).map_err(|error| error.to_string())
}

#[test]
fn every_key_of_version_1_is_read() {
    let Config { clusters, gateway, sign_in, .. } = read(VERSION_1).unwrap();
    assert_eq!(
        clusters.iter().map(|cluster| cluster.name.as_deref().unwrap()).collect::<Vec<_>>(),
        ["us-east", "cloud", "eu-west", "lab"]
    );
    assert_eq!(clusters[0].login, Login::Token(Secret::File("/conf/token".into())));
    assert_eq!(
        clusters[0].tls.identity,
        Some(("/conf/client.pem".into(), "/conf/client.key".into()))
    );
    assert!(matches!(
        (&clusters[1].login, &clusters[3].login),
        (Login::OAuth2(_), Login::Basic { .. })
    ));
    assert_eq!(gateway.public_url.unwrap(), "https://ops.example.com/pulsar/");
    assert_eq!(sign_in.secret, Some(Secret::File("/etc/pulsarscope/cookie.key".into())));
    let (group, token) = (&sign_in.groups[0].1, &sign_in.tokens[0].grant);
    assert_eq!((group.role, group.messages, &group.tenants), (Role::Viewer, false, &None));
    assert_eq!(
        (token.role, token.messages, token.tenants.as_ref().unwrap().len()),
        (Role::Operator, true, 1)
    );
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let crlf = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(read(&crlf), read(VERSION_1));
    assert_eq!(
        read(crlf.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        read(VERSION_1)
    );
}

#[test]
fn an_error_names_its_line_and_key() {
    for (right, wrong, key) in [
        ("version = 1", "version = 2", "`version` must be 1"),
        (
            "default-cluster = \"us-east\"",
            "default-cluster = \"east\"",
            "`default-cluster` names no table",
        ),
        ("read-only = true", "read-only = \"yes\"", "`clusters.eu-west.read-only`"),
        ("read-only = true", "readonly = true", "`clusters.eu-west.readonly`: unknown field"),
        ("user = \"console\"", "user = console", "`user`"),
        (
            "http://lab.example:8080",
            "pulsar://lab.example:6650",
            "`clusters.lab.admin-url` must be",
        ),
        ("role = \"operator\"", "role = \"root\"", "`tokens[0].role`"),
        (
            "clusters = [\"us-east\"]",
            "clusters = [\"us-west\"]",
            "`tokens.0.clusters` names \"us-west\"",
        ),
        ("clusters = [\"us-east\"]", "clusters = []", "leave it out"),
        ("sha256 = \"2c", "sha256 = \"", "`tokens.0.sha256`"),
        ("reconcile-seconds = 60", "reconcile-seconds = 0", "from 1 to 86400"),
    ] {
        let line = VERSION_1.lines().position(|line| line.contains(right)).unwrap() + 1;
        let error = read(VERSION_1.replace(right, wrong)).unwrap_err();
        assert!(
            error.starts_with(&format!("line {line}: ")) && error.contains(key),
            "{wrong}: {error}"
        );
    }
}

#[test]
fn owners_are_asked_for_in_bulk_only_on_request_and_not_both_ways() {
    let cluster = |keys| read(format!("[clusters.a]\nadmin-url = \"http://a:8080\"\n{keys}"));
    assert!(!cluster("").unwrap().clusters[0].owners_in_bulk);
    assert!(cluster("owners-in-bulk = true").unwrap().clusters[0].owners_in_bulk);
    let error = cluster("owners-in-bulk = true\nowners-by-bundle = true").unwrap_err();
    assert!(error.contains("`clusters.a.owners-in-bulk` cannot stand beside"), "{error}");
}

#[test]
fn a_secret_that_was_put_into_the_file_is_not_repeated() {
    for line in
        ["token = \"hunter2\"", "token-file = hunter2", "admin-url = \"http://me:hunter2@host\""]
    {
        let error = read(format!("[clusters.a]\n{line}\n")).unwrap_err();
        assert!(error.starts_with("line 2") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_mask_that_could_never_apply_is_an_error() {
    let masks = |table: &str| read(format!("[[masks]]\n{table}")).map(|config| config.masks);
    let rule =
        masks("topics = ['persistent://a/b/*']\nfields = ['value.email']").unwrap().remove(0);
    assert_eq!((rule.topics, rule.roles.len()), (vec!["a/b/*".to_owned()], 3));
    assert!(rule.mask.hides_field(&["customer", "email"]));
    for (table, key) in [
        ("topics = ['a/b']\nkey = true", "topics"),
        ("topics = ['a/b/c']\nkey = true\nroles = []", "roles"),
        ("topics = ['a/b/c']\nfields = ['items[0].card']", "fields"),
        ("topics = ['a/b/c']", "hides nothing"),
    ] {
        assert!(masks(table).unwrap_err().contains(key), "{table}");
    }
}

#[test]
fn the_tables_of_history_are_read_and_their_mistakes_named() {
    const FILE: &str = r#"[clusters.a]
admin-url = "http://a:8080"
grafana-url = "https://grafana.example/d/x?orgId=1"
prometheus = { url = "http://p:9090/", user = "u", password-file = "p", labels = { job = "broker" } }
[history]
limit-megabytes = 50
[alertmanager]
urls = ["https://am:9093"]
token-file = "t"
hold-seconds = 60
"#;
    let config = read(FILE).unwrap();
    let prometheus = config.clusters[0].prometheus.clone().unwrap();
    assert_eq!((&*prometheus.url, &*prometheus.broker_label), ("http://p:9090", "instance"));
    assert!(matches!(prometheus.login, Login::Basic { .. }));
    assert!(matches!(config.alertmanager.unwrap().login, Login::Token(_)));
    assert_eq!((config.history.enabled, config.history.limit_bytes), (true, 50_000_000));
    for (right, wrong, problem) in [
        ("https://grafana", "javascript://grafana", "line 3: `clusters.a.grafana-url` must be"),
        ("http://p:9090", "http://u:p@p:9090", "line 4: `clusters.a.prometheus.url` must be"),
        (", password-file = \"p\"", "", "line 4: `clusters.a.prometheus.user` needs password-file"),
        ("job =", "\"a}\" =", "line 4: `clusters.a.prometheus.labels` must have names"),
        ("= 50", "= 0", "line 6: `history.limit-megabytes` must be from 10"),
        ("[\"https://am:9093\"]", "[]", "line 8: `alertmanager.urls` is empty"),
        ("= 60", "= 5", "line 10: `alertmanager.hold-seconds` must be from 60"),
    ] {
        let error = read(FILE.replace(right, wrong)).unwrap_err();
        assert!(error.starts_with(problem), "{error}");
    }
}
