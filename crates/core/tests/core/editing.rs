use crate::policies::settings;
use proptest::prelude::*;
use pulsarscope_core::internal::policy::edit::{self, Backlog, Slot};
use pulsarscope_core::internal::policy::{CATALOGUE, Subject, catalogue};
use pulsarscope_core::policy::Level::{self, Broker, Namespace, TopicGlobal, TopicLocal};
use serde_json::{Value, json};

fn slot(key: &str, level: Level) -> Slot {
    Slot { policy: catalogue::find(key).unwrap(), level, subscription: None }
}

fn parse(key: &str, field: &str, text: &str) -> Result<Value, String> {
    let fields = edit::fields(catalogue::find(key).unwrap(), TopicLocal);
    fields.iter().find(|own| own.key == field).unwrap().parse(text)
}

fn retention(minutes: i64, megabytes: i64) -> Value {
    json!({"retentionTimeInMinutes": minutes, "retentionSizeInMB": megabytes})
}

fn quota(bytes: i64, action: &str) -> Value {
    json!({"limitSize": bytes, "limitTime": -1, "policy": action})
}

#[test]
fn amounts_and_words_become_what_pulsar_means_by_them() {
    for (key, field, text, expected) in [
        ("message-ttl", "value", "7d", json!(604_800)),
        ("message-ttl", "value", " 1 hour 30 minutes ", json!(5400)),
        ("message-ttl", "value", "1.5H", json!(5400)),
        ("message-ttl", "value", "600", json!(600)),
        ("message-ttl", "value", "never", json!(0)),
        ("retention", "time", "2w", json!(20_160)),
        ("retention", "time", "Unlimited", json!(-1)),
        ("retention", "time", "off", json!(0)),
        ("retention", "size", "50 GiB", json!(51_200)),
        ("retention", "size", "50GB", json!(51_200)),
        ("retention", "size", "-1", json!(-1)),
        ("max-consumers", "value", "unlimited", json!(0)),
        ("max-consumers", "value", "5,000", json!(5000)),
        ("backlog-quota-size", "limit", "off", json!(-1)),
        ("backlog-quota-size", "action", "drop-oldest", json!("consumer_backlog_eviction")),
        ("backlog-quota-size", "action", "producer_exception", json!("producer_exception")),
        ("deduplication", "value", "true", json!(true)),
        (
            "subscription-types-enabled",
            "value",
            "shared, Key_Shared,",
            json!(["Shared", "Key_Shared"]),
        ),
        ("delayed-delivery", "tick", "500ms", json!(500)),
    ] {
        assert_eq!(parse(key, field, text), Ok(expected), "{key} {text}");
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause() {
    for (key, field, text, cause) in [
        ("retention", "time", "600", "needs a unit"),
        ("retention", "time", "90s", "whole minutes"),
        ("retention", "size", "100 KiB", "whole MiB"),
        ("retention", "size", "1,5 GiB", "not understood"),
        ("message-ttl", "value", "7 months", "not understood"),
        ("message-ttl", "value", "-1", "not understood"),
        ("message-ttl", "value", "100y", "more than Pulsar can store"),
        ("max-consumers", "value", "5.000", "whole number"),
        ("max-consumers", "value", "", "give a whole number"),
        ("deduplication", "value", "maybe", "one of on, off"),
    ] {
        assert!(
            parse(key, field, text).is_err_and(|error| error.contains(cause)),
            "{key} {text}: {:?}",
            parse(key, field, text)
        );
    }
}

#[test]
fn what_can_delete_data_says_so() {
    let evicting = |bytes| quota(bytes, "consumer_backlog_eviction");
    let backlog = Backlog::Known(5000);
    for (key, from, to, backlog, at_stake) in [
        ("message-ttl", json!(0), json!(60), backlog, true),
        ("message-ttl", json!(120), json!(60), backlog, true),
        ("message-ttl", json!(60), json!(120), backlog, false),
        ("message-ttl", json!(60), json!(0), backlog, false),
        ("retention", retention(-1, -1), retention(60, -1), backlog, true),
        ("retention", retention(60, 10), retention(120, 5), backlog, true),
        ("retention", retention(60, 10), retention(0, 0), backlog, true),
        ("retention", retention(4320, 0), retention(60, 10), backlog, false),
        ("retention", retention(60, 10), retention(-1, 10), backlog, false),
        ("backlog-quota-size", quota(-1, "producer_exception"), evicting(4000), backlog, true),
        ("backlog-quota-size", quota(4000, "producer_exception"), evicting(4000), backlog, true),
        ("backlog-quota-size", evicting(9000), evicting(6000), backlog, false),
        ("backlog-quota-size", evicting(9000), evicting(6000), Backlog::Unknown, true),
        ("backlog-quota-size", evicting(9000), quota(10, "producer_exception"), backlog, false),
        ("replication-clusters", json!(["east", "west"]), json!(["west"]), backlog, true),
        ("replication-clusters", json!(["east"]), json!(["east", "west"]), backlog, false),
        ("subscription-expiration-time", json!(0), json!(60), backlog, true),
        ("max-consumers", json!(9), json!(1), backlog, false),
    ] {
        let stake =
            edit::stake(catalogue::find(key).unwrap(), Some("east"), Some(&from), &to, backlog);
        assert_eq!(stake.is_some(), at_stake, "{key} {from} {to}: {stake:?}");
    }
}

#[test]
fn inheriting_a_shorter_value_is_at_stake_too() {
    let before =
        settings("ttlDurationDefaultInSeconds=7200", json!({"message_ttl_in_seconds": 0}), &[]);
    let slot = slot("message-ttl", Namespace);
    let effect = edit::effect(
        &slot,
        &before,
        &slot.changed(&before, &json!(0), &Value::Null),
        Backlog::Unknown,
    );
    assert_eq!(
        (effect.from.as_str(), effect.to.as_str(), effect.stake.is_some()),
        ("never", "2 hours", true)
    );
}

#[test]
fn a_change_is_warned_of_before_it_is_sent() {
    let rate = |messages| json!({"dispatchThrottlingRateInMsg": messages, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 1});
    let before = settings(
        "",
        json!({"topicDispatchRate": {"east": rate(50)}}),
        &[(TopicLocal, "message-ttl", json!(5))],
    );
    for (key, level, value, warning) in [
        ("dispatch-rate", TopicLocal, rate(-1), "has no effect"),
        ("dispatch-rate", TopicLocal, rate(100), ""),
        ("message-ttl", TopicGlobal, json!(60), "would have no effect"),
        (
            "auto-subscription-creation",
            TopicGlobal,
            json!({"allowAutoSubscriptionCreation": false}),
            "never enforces it",
        ),
        ("schema-validation-enforced", TopicLocal, json!(true), "cannot remove"),
        (
            "offload-policies",
            TopicLocal,
            json!({"managedLedgerOffloadDriver": "filesystem"}),
            "fails to load",
        ),
        ("backlog-quota-size", Namespace, quota(0, "producer_exception"), "always exceeded"),
    ] {
        let assessment = edit::assess(&slot(key, level), &before, &Value::Null, &value);
        let told = assessment.warnings.concat();
        assert!(
            assessment.problem.is_none()
                && told.contains(warning)
                && told.is_empty() == warning.is_empty(),
            "{key}: {assessment:?}"
        );
    }
}

#[test]
fn a_change_that_can_hang_an_old_broker_says_so() {
    use pulsarscope_core::internal::version::Version;
    for (key, level, value, version, hangs) in [
        ("backlog-quota-size", TopicLocal, quota(9, "producer_exception"), Version(2, 10, 4), true),
        ("replication-clusters", TopicLocal, json!(["east"]), Version(2, 10, 4), true),
        ("backlog-quota-size", Namespace, quota(9, "producer_exception"), Version(2, 10, 4), false),
        ("backlog-quota-size", TopicLocal, quota(9, "producer_exception"), Version(3, 0, 7), false),
        ("message-ttl", TopicLocal, json!(60), Version(2, 10, 4), false),
    ] {
        let mut before = settings("", json!({}), &[]);
        before.version = Some(version);
        let told = edit::assess(&slot(key, level), &before, &Value::Null, &value).warnings.concat();
        assert_eq!(told.contains("can hang for 30 s"), hangs, "{key} on {version}: {told}");
    }
}

#[test]
fn the_brokers_rate_of_cursor_saves_is_refused_where_it_would_keep_topics_from_loading() {
    use pulsarscope_core::internal::version::Version;
    for (version, rate, breaks) in
        [(Version(4, 0, 8), -1, true), (Version(4, 0, 8), 0, false), (Version(4, 1, 0), -1, false)]
    {
        let value = json!({"bookkeeperEnsemble": 2, "bookkeeperWriteQuorum": 2, "bookkeeperAckQuorum": 2, "managedLedgerMaxMarkDeleteRate": rate});
        let (mut before, slot) = (settings("", json!({}), &[]), slot("persistence", Namespace));
        before.version = Some(version);
        assert_eq!(edit::assess(&slot, &before, &Value::Null, &value).problem.is_some(), breaks);
        let found = slot.explain(&slot.changed(&before, &Value::Null, &value)).findings;
        assert_eq!(found.iter().any(|own| own.code == "topics-cannot-load"), breaks);
    }
}

#[test]
fn the_command_is_quoted_for_a_shell() {
    let subject = Subject::Topic("a/b/it's $x".parse().unwrap());
    let command = |key, level, value| {
        edit::pulsar_admin(&slot(key, level), &subject, false, &Value::Null, &value).unwrap()
    };
    assert_eq!(
        command("retention", TopicGlobal, retention(10_080, -1)),
        r"pulsar-admin topicPolicies set-retention 'persistent://a/b/it'\''s $x' --time 10080m --size -1 --global"
    );
    assert_eq!(
        command("max-consumers", Namespace, Value::Null),
        "pulsar-admin namespaces remove-max-consumers-per-topic a/b"
    );
    assert_eq!(
        command("publish-rate", Broker, json!({"maxPublishRatePerTopicInBytes": "5"})),
        "pulsar-admin brokers update-dynamic-config --config maxPublishRatePerTopicInBytes --value 5"
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_amount_reads_back_from_its_text(amount in prop_oneof![1..5000_i64, 1..i64::from(i32::MAX)]) {
        for field in CATALOGUE.iter().flat_map(|policy| edit::fields(policy, TopicLocal)) {
            if matches!(field.unit, edit::Unit::Time(_) | edit::Unit::Size(_) | edit::Unit::Count) {
                let value = if field.name.is_empty() { json!(amount) } else { json!({field.name: amount}) };
                prop_assert_eq!(field.parse(&field.show(&value)), Ok(json!(amount)));
            }
        }
    }

    #[test]
    fn no_text_panics(text in "[-0-9., ]{0,30}[a-zéG]{0,3}[0-9 h]{0,3}|\\PC{0,12}") {
        for field in CATALOGUE.iter().flat_map(|policy| edit::fields(policy, TopicLocal)) {
            prop_assert!(field.parse(&text).err().is_none_or(|error| !error.is_empty()));
        }
    }
}
