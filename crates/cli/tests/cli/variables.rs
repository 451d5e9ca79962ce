//! Options from `PULSARSCOPE_` variables.

use crate::binary::{Server, file, run_with};

const LIST: [&str; 4] = ["tenants", "list", "--output", "json"];
const NOWHERE: &str = "pulsar://127.0.0.1:1";

#[test]
fn an_option_wins_over_a_variable_and_that_over_the_file() {
    let brokers = Server::simulate("stock");
    let ran = run_with(&[("PULSARSCOPE_ADMIN_URL", &brokers.url)], &LIST);
    assert!(ran.status == 0 && ran.out.contains("shop"), "{}", ran.err);

    let option = ["--admin-url", brokers.url.as_str()];
    for words in [[&option[..], &LIST].concat(), [&LIST[..], &option].concat()] {
        let ran = run_with(&[("PULSARSCOPE_ADMIN_URL", NOWHERE)], &words);
        assert_eq!(ran.status, 0, "{words:?}: {}", ran.err);
    }

    let config = file(b"[clusters.a]\nadmin-url = \"http://127.0.0.1:1\"\n");
    let config = ("PULSARSCOPE_CONFIG", config.path().to_str().unwrap());
    let ran = run_with(&[config, ("PULSARSCOPE_ADMIN_URL", &brokers.url)], &LIST);
    assert!(ran.status == 0 && ran.err.contains("PULSARSCOPE_ADMIN_URL is used"), "{}", ran.err);
}

#[test]
fn tenants_are_split_at_commas_and_limit_no_token() {
    let brokers = Server::simulate("stock");
    let variables = [("PULSARSCOPE_ADMIN_URL", &*brokers.url), ("PULSARSCOPE_TENANT", "shop,iot")];
    let table = run_with(&variables, &["check"]).out;
    assert!(table.contains("shop has 5 namespaces") && table.contains("iot has 3"), "{table}");
    let made =
        |more: &[&str]| run_with(&variables, &[&["token", "create", "a"], more].concat()).out;
    assert!(made(&[]).contains("sha256") && !made(&[]).contains("tenants"));
    assert!(made(&["--tenant", "data"]).contains(r#"tenants = ["data"]"#));
}

#[test]
fn no_variable_gives_consent() {
    let brokers = Server::simulate("stock");
    let variables = [("PULSARSCOPE_ADMIN_URL", &*brokers.url), ("PULSARSCOPE_YES", "true")];
    let ran = run_with(&variables, &["topics", "unload", "shop/orders/paid"]);
    assert!(ran.status != 0 && ran.err.contains("--yes"), "{}", ran.err);
}

#[test]
fn the_help_names_variables_without_their_values() {
    let help = run_with(&[("PULSARSCOPE_TOKEN_FILE", "private.token")], &["serve", "--help"]).out;
    assert!(help.contains("PULSARSCOPE_TOKEN_FILE") && !help.contains("private.token"), "{help}");
}

#[test]
fn a_wrong_value_is_traced_to_its_variable() {
    let ran = run_with(&[("PULSARSCOPE_READ_ONLY", "maybe")], &["serve"]);
    assert!(ran.status == 2 && ran.err.contains("PULSARSCOPE_READ_ONLY is set"), "{}", ran.err);
}

#[tokio::test]
async fn empty_variables_switches_that_are_off_and_those_of_kubernetes_count_for_nothing() {
    let (brokers, state) = (Server::simulate("stock"), tempfile::tempdir().unwrap());
    for (read_only, more, status) in [("1", &[][..], 403), ("False", &["--reconcile"], 204)] {
        let variables = [
            ("XDG_STATE_HOME", state.path().to_str().unwrap()),
            ("PULSARSCOPE_ADMIN_URL", &brokers.url),
            ("PULSARSCOPE_READ_ONLY", read_only),
            ("PULSARSCOPE_CONFIG", ""),
            ("PULSARSCOPE_SNAPSHOT", ""),
            ("PULSARSCOPE_NO_HISTORY", ""),
            ("PULSARSCOPE_PORT", "tcp://10.0.0.1:8650"),
            ("PULSARSCOPE_SERVICE_HOST", "10.0.0.1"),
            ("PULSARSCOPE_SERVICE_PORT", "8650"),
        ];
        let gateway = Server::start_with(&variables, &[&["serve"], more].concat());
        let (got, body) =
            gateway.send("PUT", "/admin/v2/namespaces/shop/orders/unload", None).await;
        assert_eq!(got, status, "{body}");
    }
}
