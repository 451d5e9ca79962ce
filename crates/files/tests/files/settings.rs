use pulsarscope_files::settings::Declared;

const VERSION_1: &str = include_str!("settings-1.yaml");

fn read(text: &[u8]) -> Result<String, String> {
    let mut declared = Declared::default();
    declared.read("a.yaml", text).map(|()| declared.yaml())
}

fn in_namespace(lines: &str) -> Result<String, String> {
    let indented = Vec::from_iter(lines.lines().map(|line| format!("    {line}")));
    read(format!("version: 1\nnamespaces:\n  a/b:\n{}", indented.join("\n")).as_bytes())
}

#[test]
fn version_1_is_written_as_it_was_read_however_it_was_saved() {
    let utf16 =
        Vec::from_iter(format!("\u{feff}{VERSION_1}").encode_utf16().flat_map(u16::to_le_bytes));
    let saved =
        [VERSION_1.to_owned(), format!("\u{feff}---\r\n{}...", VERSION_1.replace('\n', "\r\n"))];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(&bytes).unwrap(), VERSION_1);
    }
}

#[test]
fn spellings_of_one_value_read_alike() {
    for (typed, written) in [
        ("message-ttl: 168 hours", "message-ttl: 7d"),
        ("message-ttl: 3600", "message-ttl: 1h"),
        ("retention: {time: -1, size: 1,024 MB}", "error"),
        ("retention: {time: -1, size: \"1,024 MB\"}", "retention: {time: unlimited, size: 1GiB}"),
        ("deduplication: No", "deduplication: off"),
        ("publish-rate: {messages: 0, bytes: 1000}", "publish-rate: {bytes: 1000B}"),
        ("replication-clusters: west, east", "replication-clusters: [east, west]"),
        ("<<: {max-producers: 1, max-consumers: 2}, max-producers: 5", "max-producers: 5"),
    ] {
        let policies = if typed.starts_with("<<") {
            format!("policies: {{{typed}}}")
        } else {
            format!("policies:\n  {typed}")
        };
        let text = in_namespace(&policies).unwrap_or_else(|_| "error".to_owned());
        assert!(text.contains(written), "{typed}: {text}");
    }
}

#[test]
fn an_error_gives_the_file_the_line_the_key_and_a_way_out() {
    for (lines, error) in [
        (
            "policies:\n  retension: 1",
            "a.yaml, line 5: `namespaces.a/b.policies.retension`: there is no such policy; did you mean `retention`?",
        ),
        (
            "topcs: {}",
            "line 4: `namespaces.a/b.topcs`: there is no such key; did you mean `topics`?",
        ),
        (
            "policies:\n  retention:\n    time: 7d",
            "line 5: `namespaces.a/b.policies.retention`: it lacks `size`",
        ),
        (
            "policies:\n  retention:\n    time: 7\n    size: 1G",
            "line 6: `namespaces.a/b.policies.retention.time`: 7 needs a unit",
        ),
        ("policies:\n  max-message-size: 1M", "a namespace cannot set"),
        ("policies:\n  message-ttl:", "it has no value"),
        ("policies: {message-ttl: 1h, message-ttl: 2h}", "`message-ttl` is given twice"),
        ("topics:", "write `{}` for none"),
        ("topics: {a-partition-0: {}}", "one partition"),
        ("topics: {a: {}, \"persistent://a\": {}}", "declared already"),
        ("topics: {a: {schema: {type: STRING.}}}", "`STRING.` is not known"),
        ("topics: {a: {partitions: 1.5}}", "a whole number"),
        ("topics: {a: {subscriptions: [pulsar.dedup]}}", "keeps `pulsar.dedup` for itself"),
        ("topics: {a: {schema: {type: AVRO, definition: \"{\"}}}", "not JSON"),
        ("grants: {a: [consum]}", "did you mean `consume`?"),
        ("properties: {a: !secret b}", "the tag `!secret`"),
        ("policies:\n\t- a", "line 5"),
    ] {
        let found = in_namespace(lines).unwrap_err();
        assert!(found.contains(error), "{lines}: {found}");
    }
    for (text, error) in [
        ("", "it is empty"),
        ("namespaces: {}", "lacks `version: 1`"),
        ("version: 2\nnew: 1", "only version 1"),
    ] {
        assert!(read(text.as_bytes()).unwrap_err().contains(error), "{text}");
    }
}

#[test]
fn a_namespace_is_declared_in_one_file() {
    let (mut declared, text) = (Declared::default(), b"version: 1\nnamespaces: {a/b: {}}");
    declared.read("one.yaml", text).unwrap();
    let error = declared.read("other.yaml", text).unwrap_err();
    assert!(
        error.starts_with("other.yaml, line 2") && error.ends_with("in one.yaml, line 2"),
        "{error}"
    );
}

#[test]
fn what_would_exhaust_memory_or_the_stack_is_refused() {
    let level =
        |n: u32| format!("  a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 9].join(", "));
    let laughs =
        format!("version: 1\nshared:\n  a0: &a0 x\n{}", String::from_iter((0..12).map(level)));
    assert!(read(laughs.as_bytes()).unwrap_err().contains("limit of 64 MiB"));
    assert!(read(format!("a: {}", "[".repeat(100_000)).as_bytes()).is_err());
}

#[test]
fn a_function_s_configuration_keeps_its_types_and_reads_back() {
    use pulsarscope_files::settings::function_config::{read, yaml};
    let file = "\u{feff}parallelism: 2\r\nautoAck: True\r\ninputs:\r\n  - a/b/c\r\nconfigs: {zip: 007, port: \"80\", share: 0.5, version: 1.10, none: ~, on: no}\r\n";
    let configs = serde_json::json!({"zip": "007", "port": "80", "share": 0.5, "version": "1.10", "none": null, "on": "no"});
    let config = read(file.as_bytes()).unwrap();
    assert_eq!(
        config,
        serde_json::json!({"parallelism": 2, "autoAck": true, "inputs": ["a/b/c"], "configs": configs})
    );
    assert_eq!(read(yaml(&config).as_bytes()).unwrap(), config);
    for (text, problem) in [
        ("", "empty"),
        ("- a", "keys with values"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: [", "not YAML"),
    ] {
        assert!(read(text.as_bytes()).unwrap_err().to_string().contains(problem), "{text}");
    }
}
