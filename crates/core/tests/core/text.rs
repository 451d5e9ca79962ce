use pulsarscope_core::internal::secrets::{MASK, redact};
use pulsarscope_core::internal::text::{printable, printable_json, printable_lines, shell_word};
use pulsarscope_core::internal::units::{count, exact_duration, exact_size, size, throughput};
use pulsarscope_core::internal::version::Version;
use serde_json::json;

#[test]
fn settings_are_exact_and_measurements_rounded() {
    for (shown, expected) in [
        (exact_size(50 << 30), "50 GiB"),
        (exact_size(3 << 19), "1.5 MiB"),
        (exact_size(50_000), "50,000 bytes"),
        (exact_size((1 << 30) + 1), "1,073,741,825 bytes"),
        (exact_size(0), "0 bytes"),
        (exact_duration(7_200_000), "2 hours"),
        (exact_duration(90_061_000), "1 day 1 hour 1 minute 1 second"),
        (exact_duration(500), "500 ms"),
        (count(i64::MIN), "−9,223,372,036,854,775,808"),
        (throughput(71_400_000.0), "71 MB/s"),
        (throughput(999_700.0), "1 MB/s"),
        (throughput(0.01), "<0.1 B/s"),
        (size(1_300_000_000.0), "1.2 GiB"),
    ] {
        assert_eq!(shown, expected);
    }
}

#[test]
fn secrets_are_masked_wherever_pulsar_keeps_them() {
    let mut document = json!({
        "brokerClientAuthenticationParameters": "token:abc",
        "tlsKeyStorePassword": "abc",
        "tlsTrustStorePassword": "",
        "tokenSecretKey": "data:;base64,abc",
        "metadataStoreUrl": "zk://user:abc@host:2181",
        "jdbcUrl": "jdbc:pg://host/db?password=abc",
        "properties": "{anything=abc}",
        "maxMessageSize": "5242880",
        "offload_policies": {
            "s3ManagedLedgerOffloadCredentialSecret": "abc",
            "managedLedgerExtraConfigurations": {"fs.s3a.access.key": "abc"},
            "managedLedgerOffloadThresholdInBytes": i64::MAX,
        },
        "auth_policies": {"token-service": ["produce"]},
    });
    redact(&mut document);
    assert!(!document.to_string().contains("abc"), "{document}");
    assert_eq!(document["tlsKeyStorePassword"], MASK);
    assert_eq!(document["tlsTrustStorePassword"], "");
    assert_eq!(document["maxMessageSize"], "5242880");
    assert_eq!(document["offload_policies"]["managedLedgerOffloadThresholdInBytes"], i64::MAX);
    assert_eq!(document["auth_policies"]["token-service"], json!(["produce"]));
}

#[test]
fn names_stay_text_in_terminals_and_shells() {
    assert_eq!(printable("a\u{1b}[2J\nб"), "a\\u{1b}[2J\\u{a}б");
    assert_eq!(["a/b-1", "", "it's $(x)"].map(shell_word), ["a/b-1", "''", r"'it'\''s $(x)'"]);
}

#[test]
fn a_name_cannot_reverse_a_line_and_keeps_its_value_in_json_and_in_a_shell() {
    for hidden in ['\u{202e}', '\u{200f}', '\u{61c}', '\u{2067}', '\u{200b}', '\u{9b}', '\u{7f}'] {
        let name = format!("it's{hidden}txt.exe");
        let json = printable_json(&format!("{:#}", json!([name])));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), json!([name]));
        for shown in [printable(&name), printable_lines(&name), json, shell_word(&name)] {
            assert!(!shown.contains(hidden), "{shown}");
        }
        #[cfg(unix)]
        {
            let line = format!("printf %s {}", shell_word(&name));
            let echoed = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
            assert_eq!(echoed.stdout, name.as_bytes());
        }
    }
    let joined = "می\u{200c}رود\n👩\u{200d}💻";
    assert_eq!(printable_lines(joined), joined);
}

#[test]
fn a_fix_is_in_its_own_lines_and_all_later_ones() {
    let first_in = [Version(3, 0, 12), Version(3, 3, 7), Version(4, 0, 5), Version(4, 1, 0)];
    for (text, has) in [
        ("2.10.7", false),
        ("3.0.11", false),
        ("3.0.12.1", true),
        ("3.2.9", false),
        ("4.0.4", false),
        ("4.0.5-SNAPSHOT", true),
        ("5.0.0-M1", true),
    ] {
        assert_eq!(Version::parse(text).unwrap().has(&first_in), has, "{text}");
    }
    assert_eq!(Version::parse("<html>"), None);
}
