//! A policy's form, derived from its shape: the fields, their units and their named choices.

use super::{Slot, amounts};
use crate::internal::units::list;
use crate::policy::spec::{self, Kind, Policy, Shape, put};
use crate::policy::{Level, Settings, offload, wording};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Stored in units of so many milliseconds.
    Time(i64),
    /// Stored in units of so many bytes.
    Size(i64),
    Count,
    Decimal,
    Text,
    /// One of the field's words.
    Choice,
    /// Names, which must be among the field's words if it has any.
    List,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Its name on the command line and in a link.
    pub key: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    /// Words that stand for values, such as `unlimited` for -1.
    pub words: Vec<(&'static str, Value)>,
    /// Its name in Pulsar's JSON; empty for the whole value.
    pub name: &'static str,
    kind: Kind,
}

/// What is wrong with a value, and the key of the field to blame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub field: &'static str,
    pub reason: String,
}

const SECONDS: Unit = Unit::Time(1000);
const MINUTES: Unit = Unit::Time(60_000);
const BYTES: Unit = Unit::Size(1);
const UNLIMITED: &[(&str, i64)] = &[("unlimited", -1)];
/// Two unlimited rates count as unset, so only a very high one lifts an inherited limit.
const MESSAGE_RATE: &[(&str, i64)] = &[("unlimited", -1), ("highest", i32::MAX as i64)];
const KEPT: &[(&str, i64)] = &[("unlimited", -1), ("none", 0)];
const NEVER: &[(&str, i64)] = &[("never", -1), ("at once", 0)];

type Entry = (&'static str, &'static str, Unit, &'static [(&'static str, i64)]);

/// The key, label, unit and named amounts of a field of Pulsar's JSON.
fn entry(name: &str, shape: Shape) -> Entry {
    use Unit::{Choice, Count, Decimal, Text};
    match (name, shape) {
        ("", Shape::Seconds) => ("value", "Time", SECONDS, &[("off", 0)]),
        ("", Shape::Minutes) => ("value", "Time", MINUTES, &[("off", 0)]),
        ("", Shape::Bytes) => ("value", "Size", BYTES, &[("off", 0)]),
        ("", Shape::Count(_)) => ("value", "At most", Count, &[("unlimited", 0)]),
        ("", Shape::Name) => ("value", "Name", Text, &[]),
        ("", Shape::Names) => ("value", "Names", Unit::List, &[]),
        ("", Shape::SubscriptionTypes) => ("value", "Types", Unit::List, &[]),
        ("entryFilterNames", _) => ("value", "Filters", Text, &[]),
        ("retentionTimeInMinutes", _) => ("time", "Time", MINUTES, KEPT),
        ("retentionSizeInMB", _) => ("size", "Size", Unit::Size(1 << 20), KEPT),
        ("limitSize", _) => ("limit", "Limit", BYTES, UNLIMITED),
        ("limitTime", _) => ("limit", "Limit", SECONDS, UNLIMITED),
        ("policy", _) => ("action", "Then", Choice, &[]),
        ("dispatchThrottlingRateInMsg" | "publishThrottlingRateInMsg", _) => {
            ("messages", "Messages", Count, MESSAGE_RATE)
        }
        ("dispatchThrottlingRateInByte" | "publishThrottlingRateInByte", _) => {
            ("bytes", "Bytes", BYTES, UNLIMITED)
        }
        ("subscribeThrottlingRatePerConsumer", _) => ("times", "Times", Count, MESSAGE_RATE),
        ("ratePeriodInSecond", _) => ("period", "In every", SECONDS, &[]),
        ("relativeToPublishRate", _) => ("relative", "On top of the publish rate", Choice, &[]),
        ("active", _) => ("enabled", "Delay messages", Choice, &[]),
        ("tickTime", _) => ("tick", "Check every", Unit::Time(1), &[]),
        ("maxDeliveryDelayInMillis", _) => {
            ("max-delay", "Longest delay", Unit::Time(1), &[("unlimited", 0)])
        }
        ("deleteWhileInactive", _) => ("enabled", "Delete idle topics", Choice, &[]),
        ("maxInactiveDurationSeconds", _) => ("after", "After", SECONDS, &[]),
        ("inactiveTopicDeleteMode", _) => ("mode", "If they have", Choice, &[]),
        ("bookkeeperEnsemble", _) => ("ensemble", "Bookies", Count, &[]),
        ("bookkeeperWriteQuorum", _) => ("write-quorum", "Copies", Count, &[]),
        ("bookkeeperAckQuorum", _) => ("ack-quorum", "Copies to confirm", Count, &[]),
        ("managedLedgerMaxMarkDeleteRate", _) => (
            "mark-delete-rate",
            "Cursor saves a second",
            Decimal,
            &[("unlimited", 0), ("broker", -1)],
        ),
        (offload::DRIVER, _) => ("driver", "Driver", Text, &[]),
        ("managedLedgerOffloadBucket", _) => ("bucket", "Bucket", Text, &[]),
        ("managedLedgerOffloadRegion", _) => ("region", "Region", Text, &[]),
        ("managedLedgerOffloadServiceEndpoint", _) => ("endpoint", "Endpoint", Text, &[]),
        (offload::THRESHOLD_BYTES, _) => ("size", "Offload beyond", BYTES, NEVER),
        (offload::THRESHOLD_SECONDS, _) => ("age", "Offload after", SECONDS, NEVER),
        (offload::DELETION_LAG, _) => {
            ("deletion-lag", "Keep on bookies for", Unit::Time(1), &[("none", 0)])
        }
        ("allowAutoTopicCreation", _) => ("enabled", "Create on demand", Choice, &[]),
        ("topicType", _) => ("type", "Kind", Choice, &[]),
        ("defaultNumPartitions", _) => ("partitions", "Partitions", Count, &[]),
        (spec::PRIMARY_BOOKIES, _) => ("primary", "Primary groups", Text, &[]),
        (spec::SECONDARY_BOOKIES, _) => ("secondary", "Secondary groups", Text, &[]),
        (_, Shape::AutoScale) => of_auto_scale(name),
        _ => ("value", "Value", Choice, &[]),
    }
}

fn of_auto_scale(name: &str) -> Entry {
    use Unit::{Choice, Count, Decimal};
    let (key, label, unit) = match name {
        "minSegments" => ("min", "Fewest segments", Count),
        "maxSegments" => ("max", "Most segments", Count),
        "splitMsgRateInThreshold" => ("split-messages-in", "Split: msg/s in", Decimal),
        "splitBytesRateInThreshold" => ("split-bytes-in", "Split: bytes/s in", BYTES),
        "splitMsgRateOutThreshold" => ("split-messages-out", "Split: msg/s out", Decimal),
        "splitBytesRateOutThreshold" => ("split-bytes-out", "Split: bytes/s out", BYTES),
        "splitCooldownSeconds" => ("split-cooldown", "Between splits", SECONDS),
        "mergeMsgRateInThreshold" => ("merge-messages-in", "Merge: msg/s in", Decimal),
        "mergeBytesRateInThreshold" => ("merge-bytes-in", "Merge: bytes/s in", BYTES),
        "mergeMsgRateOutThreshold" => ("merge-messages-out", "Merge: msg/s out", Decimal),
        "mergeBytesRateOutThreshold" => ("merge-bytes-out", "Merge: bytes/s out", BYTES),
        "mergeWindowSeconds" => ("merge-window", "Quiet before a merge", SECONDS),
        "mergeCooldownSeconds" => ("merge-cooldown", "Between merges", SECONDS),
        "maxDagDepth" => ("max-depth", "Most merges in a line", Count),
        "splitVsRebucketMinMsgRateInThreshold" => {
            ("rebucket-below", "Rebucket below msg/s", Decimal)
        }
        "rebucketCooldownSeconds" => ("rebucket-cooldown", "Between rebuckets", SECONDS),
        _ => ("enabled", "Split and merge", Choice),
    };
    (key, label, unit, &[])
}

/// Pulsar's constants, in plain words where they have some.
fn plain(constant: &'static str) -> &'static str {
    match constant {
        "producer_request_hold" => "hold producers",
        "producer_exception" => "refuse producers",
        "consumer_backlog_eviction" => "drop oldest",
        "delete_when_no_subscriptions" => "no subscriptions",
        "delete_when_subscriptions_caught_up" => "no backlog",
        "None" => "any name",
        "Prefix" => "begin with the role",
        other => other,
    }
}

/// The fields that can be set at a level. The broker has those with a dynamic key.
pub fn fields(policy: &Policy, level: Level) -> Vec<Field> {
    let is_dynamic = |name: &str| policy.broker.iter().any(|key| key.dynamic && key.field == name);
    let field = |(name, kind): (&'static str, Kind)| {
        let (key, label, unit, amounts) = entry(name, policy.shape);
        let words = match kind {
            Kind::Flag => vec![("on", json!(true)), ("off", json!(false))],
            Kind::Choice(constants) | Kind::List(constants) => {
                let meant = constants.iter().filter(|constant| **constant != "UNDEFINED");
                meant.map(|constant| (plain(constant), json!(constant))).collect()
            }
            _ => amounts.iter().map(|(word, amount)| (*word, json!(amount))).collect(),
        };
        Field { key, label, unit, words, name, kind }
    };
    let settable = |(name, _): &(&str, Kind)| level != Level::Broker || is_dynamic(name);
    policy.shape.fields().into_iter().filter(settable).map(field).collect()
}

/// Why the broker's release does not have the field with this name in Pulsar's JSON.
pub fn why_field_lacks(settings: &Settings, policy: &Policy, name: &str) -> Option<String> {
    let setting = settings.lacking_fields(policy).into_iter().find(|own| own.field == name)?;
    let (_, label, ..) = entry(name, policy.shape);
    settings.needs(&format!("“{label}”"), setting.since)
}

fn letters(word: &str) -> String {
    word.trim().to_ascii_lowercase().replace(['-', '_'], " ")
}

impl Field {
    pub fn example(&self) -> &'static str {
        match self.unit {
            Unit::Time(1) => "500ms or 4h",
            Unit::Time(_) => "90m or 7d",
            Unit::Size(_) => "512 MiB or 50 GiB",
            Unit::Count => "3 or 5,000",
            Unit::Decimal => "0.5",
            Unit::List if self.words.is_empty() => "first, second",
            _ => "",
        }
    }

    /// What it takes, to complete "give ...".
    pub fn expectation(&self) -> String {
        let amount = match self.unit {
            Unit::Time(_) => "a time",
            Unit::Size(_) => "a size",
            Unit::Count => "a whole number",
            Unit::Decimal => "a number",
            Unit::Text => return "text".to_owned(),
            Unit::List if self.words.is_empty() => return "names, parted by commas".to_owned(),
            Unit::List | Unit::Choice => "",
        };
        let words: Vec<&str> = self.words.iter().map(|(word, _)| *word).collect();
        match (amount, self.unit) {
            ("", Unit::List) => format!("any of {}", words.join(", ")),
            ("", _) => format!("one of {}", words.join(", ")),
            _ if words.is_empty() => format!("{amount} such as {}", self.example()),
            _ => format!("{amount} such as {}, or “{}”", self.example(), words.join("” or “")),
        }
    }

    /// The field of a value, as text that reads back to the same effect.
    pub fn show(&self, value: &Value) -> String {
        let own = offload::own_or_drivers(value, self.name);
        let same = |(_, named): &&(&str, Value)| {
            named == own || named.as_f64().is_some_and(|named| Some(named) == own.as_f64())
        };
        // To a rate or an age quota, 0 is no limit either.
        let lifted = *own == 0
            && self.name != "limitSize"
            && self.words.first().is_some_and(|(_, v)| *v == -1);
        let word = self.words.iter().find(same).or(self.words.first().filter(|_| lifted));
        match (word, own.as_i64().map(i128::from), self.unit) {
            (Some((word, _)), ..) => (*word).to_owned(),
            (_, Some(amount @ 1..), Unit::Time(scale)) => {
                amounts::show_time(amount * i128::from(scale))
            }
            (_, Some(amount @ 1..), Unit::Size(scale)) => {
                amounts::show_size(amount * i128::from(scale))
            }
            (.., Unit::List) => wording::names(own).join(", "),
            _ if own.is_null() => String::new(),
            _ => own.as_str().map_or_else(|| own.to_string(), str::to_owned),
        }
    }

    fn word(&self, text: &str) -> Option<Value> {
        let synonym = match letters(text).as_str() {
            "true" | "yes" | "enable" | "enabled" => "on".to_owned(),
            "false" | "no" | "disable" | "disabled" => "off".to_owned(),
            other => other.to_owned(),
        };
        let is = |(word, value): &&(&str, Value)| {
            letters(word) == synonym || value.as_str().is_some_and(|own| letters(own) == synonym)
        };
        // The words for "no limit" stand for each other, except where "none" keeps nothing.
        let is_lifting = |word: &str| ["unlimited", "no limit", "never", "off"].contains(&word);
        let lifting = self.words.first().filter(|(first, value)| {
            value.is_number() && is_lifting(first) && is_lifting(&synonym)
        });
        let keeps = self.words.iter().find(|(word, _)| *word == "none" && synonym == "off");
        self.words.iter().find(is).or(keeps).or(lifting).map(|(_, value)| value.clone())
    }

    /// The error completes a sentence.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        let misfit = || match text {
            "" => format!("give {}", self.expectation()),
            _ => format!("“{text}” is not understood; give {}", self.expectation()),
        };
        if self.unit == Unit::List {
            let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
            let known =
                |name| if self.words.is_empty() { Some(json!(name)) } else { self.word(name) };
            let names: Option<Vec<Value>> = names.map(known).collect();
            return names.filter(|names| !names.is_empty()).map(Value::Array).ok_or_else(misfit);
        }
        if let Some(value) = self.word(text) {
            return Ok(value);
        }
        let bare = amounts::count(text);
        let (amount, scale, whole) = match self.unit {
            Unit::Text => return Ok(json!(text)),
            Unit::Choice | Unit::List => return Err(misfit()),
            Unit::Decimal => {
                let rate = text.parse::<f64>().ok().filter(|rate| rate.is_finite());
                return rate.map(Value::from).ok_or_else(misfit);
            }
            _ if text == "-1" && self.words.iter().any(|(_, value)| *value == -1) => {
                return Ok(json!(-1));
            }
            _ if bare == Some(0) => return Ok(json!(0)),
            Unit::Count => (bare, 1, ""),
            // Elsewhere Pulsar's own tools disagree on what a bare number means.
            SECONDS | BYTES if bare.is_some() => (bare, 1, ""),
            _ if bare.is_some() => {
                return Err(format!("{text} needs a unit, as in {}", self.example()));
            }
            Unit::Time(scale) => (
                amounts::milliseconds(text),
                scale,
                if scale > 1000 { "minutes" } else { "seconds" },
            ),
            Unit::Size(scale) => (amounts::bytes(text), scale, "MiB"),
        };
        let (amount, scale) = (amount.ok_or_else(misfit)?, i128::from(scale));
        if amount % scale != 0 {
            return Err(format!("Pulsar keeps this in whole {whole}"));
        }
        let value = i64::try_from(amount / scale).ok().map(Value::from);
        value
            .filter(|value| self.kind.accepts(value))
            .ok_or_else(|| format!("{text} is more than Pulsar can store"))
    }
}

/// The value for what was typed, by field key. A field that was not typed keeps its part of
/// `start`, and whatever else `stored` holds stays as it is.
pub fn compose(
    slot: &Slot,
    stored: &Value,
    start: &Value,
    typed: &[(String, String)],
) -> Result<Value, Vec<Problem>> {
    let (shape, fields) = (slot.policy.shape, fields(slot.policy, slot.level));
    let mut value = match shape {
        _ if stored.is_object() && slot.level != Level::Broker => stored.clone(),
        Shape::SizeQuota | Shape::AgeQuota => json!({"limitSize": -1, "limitTime": -1}),
        _ => json!({}),
    };
    let keeps_gaps = shape.keeps_gaps() && slot.level != Level::Broker;
    let mut problems = Vec::new();
    let mut blame = |field, reason| problems.push(Problem { field, reason });
    for (key, _) in typed.iter().filter(|(key, _)| fields.iter().all(|field| field.key != key)) {
        let keys: Vec<String> = fields.iter().map(|field| format!("`{}`", field.key)).collect();
        blame("", format!("there is no field `{key}` here, only {}", list(&keys)));
    }
    for field in &fields {
        let text = typed.iter().rfind(|(key, _)| key == field.key).map(|(_, text)| text.as_str());
        let kept = offload::own_or_drivers(start, field.name);
        let part = match text.filter(|text| *text != field.show(start)) {
            Some(text) if keeps_gaps && text.trim().is_empty() => Ok(Value::Null),
            Some(text) => field.parse(text),
            // What was not typed goes on being inherited.
            None if keeps_gaps && shape == Shape::AutoScale => continue,
            // Older brokers lack the longest delay.
            None if kept.is_null() && (keeps_gaps || stored.is_object()) => continue,
            None if kept.is_null() || *kept == json!([]) => field.parse(""),
            None => Ok(kept.clone()),
        };
        match part {
            Ok(part) if field.name.is_empty() => value = part,
            Ok(part) if part == *spec::field(&value, field.name) && !part.is_null() => {}
            Ok(part) if keeps_gaps => offload::set(&mut value, field.name, &part),
            Ok(part) => put(&mut value, field.name, part),
            Err(reason) => blame(field.key, reason),
        }
    }
    // Pulsar still reads the size under its older name too.
    if let Some(size) = value.get("limit").and(value.get("limitSize")).cloned() {
        put(&mut value, "limit", size);
    }
    // Pulsar refuses a number of partitions for a topic without any.
    if keeps_gaps && spec::text(&value, "topicType") == "non-partitioned" {
        offload::set(&mut value, "defaultNumPartitions", &Value::Null);
    }
    if shape == Shape::AutoScale && value == json!({}) {
        value = Value::Null;
    }
    if problems.is_empty() { Ok(value) } else { Err(problems) }
}
