use proptest::prelude::*;
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies, Settings};
use serde_json::{Value, json};

fn ttl(settings: Settings) -> Option<Value> {
    settings.explain("message-ttl").unwrap().value().cloned()
}

fn topic() -> Settings {
    Settings::new("t".parse().unwrap())
}

/// The text as editors and shells save it.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
        text.chars().map(|c| u8::try_from(c).unwrap_or(b' ')).collect(),
    ]
}

#[test]
fn a_broker_conf_reads_the_same_however_it_was_saved() {
    for text in [
        "ttlDurationDefaultInSeconds=7200",
        "# café\n\n  ttlDurationDefaultInSeconds  =\t7200  \n! ttlDurationDefaultInSeconds=1\n",
        "ttlDurationDefaultInSeconds: \"7200\"\n",
        "ttlDurationDefaultInSeconds 7200\n",
        "export PULSAR_PREFIX_ttlDurationDefaultInSeconds='7200'\n",
        "ttlDurationDefaultInSeconds=72\\\n   00\n",
        "ttlDurationDefaultInSeconds=7200 # two hours\n",
        "ttlDurationDefaultInSeconds=1\nttlDurationDefaultInSeconds=7200\n",
        "other={\"a\":\"b=#c\"}\npath=C:\\\\\nttlDurationDefaultInSeconds=7200\nmaxMessageSize=\n",
        "{\"ttlDurationDefaultInSeconds\": \"7200\", \"subscriptionTypesEnabled\": \"[Shared, Failover]\"}",
    ] {
        for bytes in encodings(text) {
            let settings = topic()
                .with_namespace(NamespacePolicies::default())
                .with_broker(BrokerConfig::parse(&bytes).unwrap());
            assert_eq!(
                settings.explain("max-message-size").unwrap().value(),
                Some(&json!(5_242_880))
            );
            assert_eq!(ttl(settings), Some(json!(7200)), "{text:?}");
        }
    }
}

#[test]
fn what_is_odd_in_a_broker_conf_is_remarked_on() {
    for (text, remark) in [
        (
            "maxMessageSize=1\nmaxMessageSize=2",
            "line 2: `maxMessageSize` is `2` here but `1` on line 1",
        ),
        ("maxmessagesize=1", "line 1: a broker ignores `maxmessagesize`"),
        ("maxMessageSize=1 # one", "line 1: the comment"),
        ("# nothing", "it sets nothing"),
    ] {
        assert!(
            BrokerConfig::parse(text.as_bytes()).unwrap().remarks()[0].starts_with(remark),
            "{text}"
        );
    }
}

#[test]
fn a_broken_or_ambiguous_broker_conf_names_its_line() {
    for (text, line, cause) in [
        ("a=1\r\nttlDurationDefaultInSeconds=2h", 2, "whole number"),
        ("ttlDurationDefaultInSeconds=7,200", 1, "not `7,200`"),
        ("ttlDurationDefaultInSeconds=99999999999", 1, "up to 2147483647"),
        ("backlogQuotaDefaultLimitGB=NaN", 1, "a number"),
        ("\n\nbrokerDeduplicationEnabled=yes", 3, "true or false"),
        ("brokerDeduplicationEnabled=true # on", 1, "as false"),
        ("backlogQuotaDefaultRetentionPolicy=hold", 1, "one of producer_request_hold"),
        ("maxMessageSize=1\nPULSAR_PREFIX_maxMessageSize=2", 2, "on line 1"),
        ("a=1\n<<<<<<< HEAD", 2, "key=value"),
        ("maxMessageSize", 1, "no value"),
        ("{\"retention_policies\": {}}", 1, "no broker setting"),
    ] {
        let error = BrokerConfig::parse(text.as_bytes()).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(cause), "{text}: {error}");
    }
    assert!(
        BrokerConfig::parse(b"PK\x03\x04\0\0").unwrap_err().to_string().contains("not a text file")
    );
    assert!(BrokerConfig::parse(b"\xff\xfea\0b").unwrap_err().to_string().contains("cut short"));
}

#[test]
fn namespace_policies_read_the_same_however_they_were_saved() {
    for text in [
        "{\"message_ttl_in_seconds\":60}",
        "\n{\n  \"message_ttl_in_seconds\" : 60, // a minute\n  /* old: \"x\": 1,\n */ \"properties\": {\"url\": \"http://a/*\\\"#\",},\n\u{a0}}\n",
        "{\"message_ttl_in_seconds\":60,\"retention_policies\":null,\"message_ttl_in_seconds\":60,\"new_field\":[1]}",
    ] {
        for bytes in encodings(text) {
            assert_eq!(
                ttl(topic().with_namespace(NamespacePolicies::parse(&bytes).unwrap())),
                Some(json!(60)),
                "{text:?}"
            );
        }
    }
}

#[test]
fn broken_or_ambiguous_namespace_policies_name_their_line() {
    for (text, line, cause) in [
        ("", 1, "empty"),
        ("{\n\"message_ttl_in_seconds\": 60,\n\"bundles\": {", 3, "ends too early"),
        ("{\n\"message_ttl_in_seconds\": 60\n\"x\": 1}", 3, "not valid JSON"),
        ("{\"message_ttl_in_seconds\": 60,\n\"message_ttl_in_seconds\": 5,\n\"x\": 1}", 2, "twice"),
        ("{\n\n\"message_ttl_in_seconds\": \"1h\"}", 3, "whole number"),
        ("{\n\"retention_policies\": {\"retentionSizeInMB\": 1.5}}", 2, "`retentionSizeInMB`"),
        ("{\n\"topicDispatchRate\": {\"dispatchThrottlingRateInMsg\": 5}}", 2, "must be an object"),
        ("[]", 1, "one JSON object"),
        ("{\"reason\": \"Namespace does not exist\"}", 1, "an error from Pulsar"),
        ("{\"msgRateIn\": 0.0}", 1, "no field of a namespace"),
    ] {
        let error = NamespacePolicies::parse(text.as_bytes()).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(cause), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_a_line_that_it_has(at: prop::sample::Index, damage in "[\\PC\n\\\\\"/*{}=]{0,6}") {
        let files = ["# a\nbacklogQuotaDefaultLimitGB=10\nmaxMessageSize=5\n", "{\n\"retention_policies\": {\"retentionSizeInMB\": 9223372036854775807}\n}"];
        let [conf, json] = files.map(|file| {
            let (before, after) = file.split_at(at.index(file.len()));
            format!("{before}{damage}{after}")
        });
        match (BrokerConfig::parse(conf.as_bytes()), NamespacePolicies::parse(json.as_bytes())) {
            (Ok(broker), Ok(namespace)) => prop_assert_eq!(topic().with_broker(broker).with_namespace(namespace).explain_all().len(), 46),
            (Err(error), _) | (_, Err(error)) => prop_assert!(error.line().is_some_and(|line| (1..12).contains(&line)), "{}", error),
        }
    }
}
