//! `messages`, over real sockets to the simulator.

use crate::binary::{Server, file};
use serde_json::{Value, json};

const QUIET: &str = "public/default/my-topic";

#[test]
fn a_file_from_windows_is_sent_and_found_with_the_promised_keys() {
    let brokers = Server::simulate("stock");
    let text = "\u{feff}{\"id\": 9007199254740993}\r\n\r\nZoë \u{202e}\r\n";
    let saved = file(&Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let send =
        format!("messages send {QUIET} --key k --property a=b=c --file {}", saved.path().display());
    assert!(brokers.run(&format!("{send} --dry-run")).err.contains("add --wake"));
    assert_eq!(brokers.json(&send)["steps"][0]["result"], "verified");

    let found = brokers.run(&format!("messages search {QUIET} --key k --output json"));
    let lines =
        Vec::from_iter(found.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(
        json!([lines[0]["value"], lines[1]["value"]]),
        json!([{"id": 9_007_199_254_740_993_u64}, "Zoë \u{202e}"])
    );
    let keys = ["topic", "key", "properties"].map(|key| &lines[0][key]);
    assert_eq!(json!(keys), json!([format!("persistent://{QUIET}"), "k", {"a": "b=c"}]));
    assert!(lines[0]["id"].is_string() && lines[0]["publish_time"].is_string());
    assert!(found.err.starts_with("2 matches in the 1,502 messages"), "{}", found.err);
    assert!(!brokers.run(&format!("messages search {QUIET} --key k")).out.contains('\u{202e}'));
}

#[test]
fn each_ending_has_its_status_and_its_reason() {
    let brokers = Server::simulate("stock");
    for (line, status, words) in [
        ("search shop/payments/chargebacks --text nowhere", 0, "No match in the"),
        ("tail shop/orders/paid --limit 3", 0, "3 matches"),
        ("search shop/orders/paid --where value.a=1", 2, "value.a=1\n       ^"),
        ("search shop/orders/paid --from 1m --to 2m", 2, "ends before it begins"),
        ("search shop/orders/paid -s nobody", 1, "no subscription `nobody`"),
        ("search shop/orders/paid --id 1:1", 1, "was not found"),
        ("search data/exports/legacy-crm", 1, "add --wake"),
        ("search shop/orders/none --wake", 1, "shop/orders/none"),
        ("search shop/orders/paid --service-url http://a", 2, "must be like pulsar://"),
        ("send shop/orders/none --value a", 1, "shop/orders/none"),
        ("send shop/orders/paid --value {}", 2, "orderId"),
        ("send shop/carts/item-added --value a --partition 12", 2, "partitions 0 to 11"),
        ("replay shop/orders/created-fulfilment-DLQ", 2, "add --yes"),
    ] {
        let ran = brokers.run(&format!("messages {line}"));
        assert!(
            ran.status == status && ran.err.contains(words),
            "{line}: {} {}",
            ran.status,
            ran.err
        );
    }
}
