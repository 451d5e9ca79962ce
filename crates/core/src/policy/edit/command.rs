//! The `pulsar-admin` command that makes the same change.

use super::Slot;
use crate::internal::text::shell_word;
use crate::policy::settings::Subject;
use crate::policy::spec::{Shape, field, number};
use crate::policy::{Level, offload, replication, wording};
use serde_json::Value;

/// A command's name after `set-` or `remove-`, and its one option, on a topic and on a namespace.
/// A policy that is not listed has its key as the name, and its shape's options.
const SPELLINGS: [(&str, [(&str, &str); 2]); 25] = [
    ("message-ttl", [("", "--ttl"), ("", "--messageTTL")]),
    ("backlog-quota-size", [("backlog-quota", ""); 2]),
    ("backlog-quota-age", [("backlog-quota", ""); 2]),
    ("subscription-level-dispatch-rate", [("subscription-dispatch-rate", ""); 2]),
    (
        "max-producers",
        [("", "--max-producers"), ("max-producers-per-topic", "--max-producers-per-topic")],
    ),
    (
        "max-consumers",
        [("", "--max-consumers"), ("max-consumers-per-topic", "--max-consumers-per-topic")],
    ),
    ("max-consumers-per-subscription", [("", "--max-consumers-per-subscription"); 2]),
    ("max-subscriptions-per-topic", [("", "--max-subscriptions-per-topic"); 2]),
    ("subscription-types-enabled", [("", "--types"); 2]),
    ("max-message-size", [("", "--max-message-size"); 2]),
    ("deduplication-snapshot-interval", [("", "--interval"); 2]),
    ("schema-compatibility-strategy", [("", "--strategy"), ("", "--compatibility")]),
    ("schema-validation-enforced", [("schema-validation-enforce", ""); 2]),
    (
        "max-unacked-messages-per-consumer",
        [("", "--maxNum"), ("", "--max-unacked-messages-per-topic")],
    ),
    (
        "max-unacked-messages-per-subscription",
        [("", "--maxNum"), ("", "--max-unacked-messages-per-subscription")],
    ),
    ("entry-filters-per-topic", [("", ""), ("entry-filters", "")]),
    ("compaction-threshold", [("", "--threshold"); 2]),
    ("subscription-expiration-time", [("", "--time"); 2]),
    ("replication-clusters", [("", "--clusters"), ("clusters", "--clusters")]),
    ("allowed-clusters", [("", "--clusters"); 2]),
    ("max-topics-per-namespace", [("", "--max-topics-per-namespace"); 2]),
    ("subscription-auth-mode", [("", "--subscription-auth-mode"); 2]),
    ("anti-affinity-group", [("", "--group"); 2]),
    ("resource-group", [("", "--resource-group-name"); 2]),
    ("allowed-topic-property-keys-for-metrics", [("", "--keys"); 2]),
];

fn line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().fold("pulsar-admin".to_owned(), |line, word| {
        format!("{line} {}", shell_word(word.as_ref()))
    })
}

/// `None` where pulsar-admin cannot say it. `in_properties` is whether pulsarscope keeps the value.
pub fn pulsar_admin(
    slot: &Slot,
    subject: &Subject,
    in_properties: bool,
    stored: &Value,
    value: &Value,
) -> Option<String> {
    if slot.level == Level::Broker {
        return Some(dynamic(slot, stored, value));
    }
    let topic = subject.topic().filter(|_| slot.level.is_topic());
    let namespace = subject.namespace().as_str();
    if in_properties {
        let key = replication::property(topic);
        return Some(match value.as_bool() {
            Some(on) => line([
                "namespaces",
                "set-property",
                namespace,
                "--key",
                &key,
                "--value",
                &on.to_string(),
            ]),
            None => line(["namespaces", "remove-property", namespace, "--key", &key]),
        });
    }
    let (key, global) = (slot.policy.key, slot.level == Level::TopicGlobal);
    let spelling = SPELLINGS.iter().find(|(known, _)| *known == key);
    let (name, option) = spelling
        .map_or(("", ""), |(_, [own, inherited])| if topic.is_some() { *own } else { *inherited });
    let older =
        ["schema-validation-enforced", "replication-clusters", "shadow-topics"].contains(&key);
    let group = match topic {
        None => "namespaces",
        Some(topic)
            if !topic.is_persistent()
                || (older && global)
                || key == "subscription-expiration-time" =>
        {
            return None;
        }
        Some(_) if older => "topics",
        Some(_) => "topicPolicies",
    };
    let (verb, mut options) = match (key, value) {
        ("dispatcher-pause-on-ack-state-persistent", _) => {
            (if *value == true { "set" } else { "remove" }, Vec::new())
        }
        ("scalable-topic-auto-scale" | "auto-update-schema-with-replicator", _) => return None,
        ("schema-validation-enforced" | "encryption-required", Value::Null) => {
            ("set", vec!["--disable".to_owned()])
        }
        ("subscription-auth-mode", Value::Null) => {
            ("set", vec![option.to_owned(), "None".to_owned()])
        }
        ("bookie-affinity-group" | "anti-affinity-group", Value::Null) => ("delete", Vec::new()),
        ("schema-validation-enforced", Value::Bool(false)) if topic.is_some() => {
            ("set", Vec::new())
        }
        ("schema-compatibility-strategy", Value::Null) if topic.is_none() => {
            ("set", vec![option.to_owned(), "UNDEFINED".to_owned()])
        }
        (_, Value::Null) => ("remove", Vec::new()),
        _ => ("set", options(slot, option, value)?),
    };
    options.extend(
        slot.policy.shape.quota_type().iter().flat_map(|kind| ["--type", kind]).map(str::to_owned),
    );
    options.extend(slot.subscription.iter().map(|name| format!("--subscription={name}")));
    options.extend(global.then(|| "--global".to_owned()));
    let command = format!("{verb}-{}", if name.is_empty() { key } else { name });
    let target = topic.map_or_else(|| namespace.to_owned(), ToString::to_string);
    Some(line([group.to_owned(), command, target].into_iter().chain(options)))
}

/// What the command would do besides.
pub fn pulsar_admin_caveat(slot: &Slot, value: &Value) -> Option<&'static str> {
    (slot.policy.shape == Shape::Offload && !value.is_null()).then_some(
        "pulsar-admin replaces the whole offload policy and fills in its own defaults, so add the credentials and other options that it should keep.",
    )
}

fn dynamic(slot: &Slot, stored: &Value, value: &Value) -> String {
    let changed = slot
        .dynamic_settings()
        .filter(|setting| field(stored, setting.key) != field(value, setting.key));
    let commands = changed.map(|setting| match field(value, setting.key).as_str() {
        Some(text) => {
            line(["brokers", "update-dynamic-config", "--config", setting.key, "--value", text])
        }
        None => line(["brokers", "delete-dynamic-config", "--config", setting.key]),
    });
    commands.collect::<Vec<_>>().join("\n")
}

/// The options of a `set-` command: one for each of the shape's fields, in order. A flag has one
/// option for true, and after a bar any for false.
fn options(slot: &Slot, only: &'static str, value: &Value) -> Option<Vec<String>> {
    let (shape, on_topic) = (slot.policy.shape, slot.level.is_topic());
    let names: &[&str] = match shape {
        Shape::Switch => &["--enable|--disable"],
        Shape::WrappedSwitch(_) => &["--enable|"],
        Shape::Retention => &["--time", "--size"],
        Shape::SizeQuota => &["--limit", "--policy"],
        Shape::AgeQuota => &["--limitTime", "--policy"],
        Shape::DispatchRate
            if !on_topic
                && slot.policy.key == "replicator-dispatch-rate"
                && value.get("relativeToPublishRate") == Some(&true.into()) =>
        {
            return None;
        }
        Shape::DispatchRate => &[
            "--msg-dispatch-rate",
            "--byte-dispatch-rate",
            "--dispatch-rate-period",
            "--relative-to-publish-rate|",
        ],
        Shape::PublishRate => &["--msg-publish-rate", "--byte-publish-rate"],
        Shape::SubscribeRate => &["--subscribe-rate", "--subscribe-rate-period"],
        Shape::DelayedDelivery => &["--enable|--disable", "--time", "--maxDelay"],
        Shape::Inactivity => &[
            "--enable-delete-while-inactive|--disable-delete-while-inactive",
            "--max-inactive-duration",
            "--delete-mode",
        ],
        Shape::Persistence => &[
            "--bookkeeper-ensemble",
            "--bookkeeper-write-quorum",
            "--bookkeeper-ack-quorum",
            "--ml-mark-delete-max-rate",
        ],
        Shape::Offload if on_topic => &[
            "--driver",
            "--bucket",
            "--region",
            "--endpoint",
            "--offloadThresholdInBytes",
            "--offloadThresholdInSeconds",
            "--offloadDeletionLagInMillis",
        ],
        Shape::Offload => &[
            "--driver",
            "--bucket",
            "--region",
            "--endpoint",
            "--offloadAfterThreshold",
            "--offloadAfterThresholdInSeconds",
            "--offloadAfterElapsed",
        ],
        Shape::TopicCreation => &["--enable|--disable", "--type", "--num-partitions"],
        Shape::BookieAffinity => &["--primary-group", "--secondary-group"],
        Shape::EntryFilters => &["--entry-filters-name"],
        Shape::Names if only.is_empty() => &["--topics"],
        _ => &[only],
    };
    let mut words = Vec::new();
    for ((name, _), option) in shape.fields().into_iter().zip(names) {
        let (part, amount) = (offload::own_or_drivers(value, name), number(value, name));
        let text = match (part, name) {
            (Value::Null, _) => continue,
            (Value::Bool(on), _) => {
                let (yes, no) = option.split_once('|')?;
                words.extend(
                    Some(if *on { yes } else { no })
                        .filter(|flag| !flag.is_empty())
                        .map(str::to_owned),
                );
                continue;
            }
            (_, "retentionTimeInMinutes") if amount > 0 => format!("{amount}m"),
            (_, "retentionSizeInMB") if amount > 0 => format!("{amount}M"),
            // These options take whole seconds, and no rate below 0.
            _ if shape == Shape::DelayedDelivery || *option == "--offloadAfterElapsed" => {
                (amount % 1000 == 0).then(|| format!("{}s", amount / 1000))?
            }
            (_, "managedLedgerMaxMarkDeleteRate") if part.as_f64()? < 0.0 => return None,
            (Value::Array(_), _) => wording::names(part).join(","),
            (Value::String(text), _) => text.clone(),
            (other, _) => other.to_string(),
        };
        words.extend([(*option).to_owned(), text]);
    }
    if let Some(class) = field(value, "managedLedgerStorageClassName").as_str() {
        words.extend(["--ml-storage-class".to_owned(), class.to_owned()]);
    }
    Some(words)
}
