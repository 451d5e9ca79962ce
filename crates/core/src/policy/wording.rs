//! Policy values in plain words.

use super::explanation::Standing;
use super::spec::{
    Merge, PRIMARY_BOOKIES, Policy, SECONDARY_BOOKIES, SUBSCRIPTION_TYPES, Shape, field, is_true,
    number, text,
};
use super::{Explanation, Source, auto_scale, offload};
use crate::internal::units::{self, counted, exact_duration, exact_size};
use serde_json::Value;

/// A value's amount, for a table and for the gap in the policy's sentence.
pub struct Amount {
    pub short: String,
    pub long: String,
    /// What follows the amount in each, such as a quota's action.
    pub short_tail: String,
    pub long_tail: String,
}

impl Amount {
    pub(super) fn new(short: impl Into<String>, long: impl Into<String>) -> Self {
        Self {
            short: short.into(),
            long: long.into(),
            short_tail: String::new(),
            long_tail: String::new(),
        }
    }

    fn same(words: String) -> Self {
        Self::new(words.clone(), words)
    }

    fn then(self, short: &str, long: &str) -> Self {
        Self { short_tail: format!(", {short}"), long_tail: format!(", {long}"), ..self }
    }
}

pub fn seconds(seconds: i64) -> String {
    exact_duration(seconds.saturating_mul(1000))
}

pub fn names(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// `None` if the value switches the policy off.
pub fn amount(policy: &Policy, value: &Value) -> Option<Amount> {
    let positive = |name| Some(number(value, name)).filter(|number| *number > 0);
    Some(match policy.shape {
        Shape::Seconds => Amount::same(seconds(positive("")?)),
        Shape::Minutes => Amount::same(seconds(positive("")?.saturating_mul(60))),
        Shape::Bytes => Amount::same(exact_size(positive("")?)),
        Shape::Count(noun) => {
            Amount::new(units::count(positive("")?), counted(positive("")?, noun))
        }
        Shape::Switch => is_true(value, "").then(|| Amount::new("on", ""))?,
        Shape::WrappedSwitch(name) => is_true(value, name).then(|| Amount::new("on", ""))?,
        Shape::Retention => retention(value)?,
        Shape::SizeQuota => {
            quota(value, exact_size(Some(number(value, "limitSize")).filter(|size| *size >= 0)?))
        }
        Shape::AgeQuota => quota(value, seconds(positive("limitTime")?)),
        Shape::DispatchRate => {
            let period = positive("ratePeriodInSecond").unwrap_or(1);
            let limit = rate(
                positive("dispatchThrottlingRateInMsg"),
                positive("dispatchThrottlingRateInByte"),
                period,
            )?;
            let relative = if is_true(value, "relativeToPublishRate") {
                " above the publish rate"
            } else {
                ""
            };
            Amount::same(limit + relative)
        }
        Shape::PublishRate => Amount::same(rate(
            positive("publishThrottlingRateInMsg"),
            positive("publishThrottlingRateInByte"),
            1,
        )?),
        Shape::SubscribeRate => {
            let times = counted(positive("subscribeThrottlingRatePerConsumer")?, "time");
            Amount::same(format!("{times} in {}", seconds(positive("ratePeriodInSecond")?)))
        }
        Shape::DelayedDelivery => {
            let tick = exact_duration(number(value, "tickTime"));
            let on = is_true(value, "active").then(|| {
                Amount::new(format!("on, tick {tick}"), format!("checked every {tick}"))
            })?;
            match positive("maxDeliveryDelayInMillis").map(exact_duration) {
                Some(most) => on.then(
                    &format!("at most {most}"),
                    &format!("and a delay over {most} is refused"),
                ),
                None => on,
            }
        }
        Shape::Inactivity => {
            let after = is_true(value, "deleteWhileInactive")
                .then(|| seconds(number(value, "maxInactiveDurationSeconds")))?;
            let when = match text(value, "inactiveTopicDeleteMode") {
                "delete_when_subscriptions_caught_up" => "no clients or backlog",
                _ => "no producers or subscriptions",
            };
            Amount::same(format!("after {after} with {when}"))
        }
        Shape::Persistence => persistence(value, positive("bookkeeperEnsemble")?),
        Shape::Offload => offloading(value)?,
        Shape::SubscriptionTypes => {
            let enabled = names(value);
            let types: Vec<&str> = SUBSCRIPTION_TYPES
                .iter()
                .copied()
                .filter(|kind| enabled.iter().any(|e| e == kind))
                .collect();
            match types.len() {
                0 => Amount::new("none", "no type at all"),
                4 => return None,
                _ => Amount::new(types.join(", "), types.join(" or ")),
            }
        }
        Shape::SchemaStrategy => schema_strategy(text(value, ""))?,
        Shape::EntryFilters => Amount::same(
            Some(text(value, "entryFilterNames"))
                .filter(|names| !names.is_empty())?
                .replace(',', ", "),
        ),
        Shape::TopicCreation => topic_creation(value)?,
        Shape::AuthMode => (*value == "Prefix").then(|| Amount::new("begin with the role", ""))?,
        Shape::BookieAffinity => bookie_affinity(value)?,
        Shape::AutoScale => auto_scale::amount(value)?,
        Shape::Name => Amount::same(Some(text(value, "")).filter(|name| !name.is_empty())?.into()),
        Shape::Names => {
            let names = Some(names(value)).filter(|names| !names.is_empty())?;
            Amount::new(names.join(", "), units::list(&names))
        }
    })
}

fn topic_creation(value: &Value) -> Option<Amount> {
    let kind = match text(value, "topicType") {
        _ if !is_true(value, "allowAutoTopicCreation") => return None,
        "" => String::new(),
        "partitioned" => {
            format!(", with {}", counted(number(value, "defaultNumPartitions"), "partition"))
        }
        _ => ", without partitions".to_owned(),
    };
    Some(Amount::new(format!("on{kind}"), kind))
}

fn bookie_affinity(value: &Value) -> Option<Amount> {
    let primary = Some(text(value, PRIMARY_BOOKIES)).filter(|groups| !groups.is_empty())?;
    Some(match text(value, SECONDARY_BOOKIES) {
        "" => Amount::same(primary.to_owned()),
        secondary => Amount::new(
            format!("{primary}, then {secondary}"),
            format!("{primary}, or of {secondary} when those are too few"),
        ),
    })
}

/// Retention's time and size, each `None` for no limit. A 0 on either axis keeps nothing.
pub fn retention_limits(value: &Value) -> Option<(Option<String>, Option<String>)> {
    let (minutes, megabytes) =
        (number(value, "retentionTimeInMinutes"), number(value, "retentionSizeInMB"));
    let time = (minutes > 0).then(|| seconds(minutes.saturating_mul(60)));
    let size = (megabytes > 0).then(|| exact_size(megabytes.saturating_mul(1 << 20)));
    (minutes != 0 && megabytes != 0).then_some((time, size))
}

fn retention(value: &Value) -> Option<Amount> {
    Some(match retention_limits(value)? {
        (Some(time), Some(size)) => {
            Amount::new(format!("{time} or {size}"), format!("for {time} or up to {size}"))
        }
        (Some(time), None) => Amount::new(time.clone(), format!("for {time}")),
        (None, Some(size)) => Amount::new(size.clone(), format!("up to {size}")),
        (None, None) => Amount::same("forever".to_owned()),
    })
}

fn quota(value: &Value, limit: String) -> Amount {
    let (short, long) = match text(value, "policy") {
        "producer_exception" => ("refuse producers", "producers are refused"),
        "consumer_backlog_eviction" => ("drop oldest", "its oldest messages are dropped"),
        _ => ("hold producers", "producers are held back"),
    };
    Amount::same(limit).then(short, long)
}

pub(super) fn rate(messages: Option<i64>, bytes: Option<i64>, period: i64) -> Option<String> {
    let per = if period == 1 { "/s".to_owned() } else { format!(" in {}", seconds(period)) };
    let messages = messages.map(|count| format!("{} msg{per}", units::count(count)));
    let limits: Vec<String> =
        messages.into_iter().chain(bytes.map(|bytes| exact_size(bytes) + &per)).collect();
    (!limits.is_empty()).then(|| limits.join(" or "))
}

fn persistence(value: &Value, ensemble: i64) -> Amount {
    let (write, ack) =
        (number(value, "bookkeeperWriteQuorum"), number(value, "bookkeeperAckQuorum"));
    let copies = if write == 1 { "1 copy".to_owned() } else { format!("{write} copies") };
    let bookies = counted(ensemble, "bookie");
    let cursors = match field(value, "managedLedgerMaxMarkDeleteRate").as_f64().unwrap_or(0.0) {
        rate if rate > 0.0 => {
            format!("cursors are saved at most {}× a second", units::rounded(rate))
        }
        rate if rate < 0.0 => "cursors are saved at the broker's rate".to_owned(),
        _ => "cursors are saved without delay".to_owned(),
    };
    Amount::new(
        format!("{copies} on {bookies}, {ack} to confirm"),
        format!(
            "{copies} of each message across {bookies}, a write waits for {ack} of them, and {cursors}"
        ),
    )
}

/// When offloading would start, whether or not there is a driver to do it.
pub fn offload_trigger(value: &Value) -> Option<String> {
    let threshold = |name| field(value, name).as_i64().filter(|threshold| *threshold >= 0);
    let (bytes, age) = (threshold(offload::THRESHOLD_BYTES), threshold(offload::THRESHOLD_SECONDS));
    if bytes == Some(0) || age == Some(0) {
        return Some("at once".to_owned());
    }
    let age = age.map(|age| format!("after {}", seconds(age)));
    let triggers: Vec<String> =
        age.into_iter().chain(bytes.map(|bytes| format!("beyond {}", exact_size(bytes)))).collect();
    (!triggers.is_empty()).then(|| triggers.join(" or "))
}

fn offloading(value: &Value) -> Option<Amount> {
    let trigger = offload_trigger(value)?;
    Some(match text(value, offload::DRIVER) {
        "" => Amount::new(trigger.clone(), format!("are due for offloading {trigger}")),
        driver => {
            Amount::new(format!("to {driver} {trigger}"), format!("move to {driver} {trigger}"))
        }
    })
}

fn schema_strategy(name: &str) -> Option<Amount> {
    let (direction, transitive) =
        name.strip_suffix("_TRANSITIVE").map_or((name, false), |direction| (direction, true));
    let earlier = if transitive { "every earlier one" } else { "the last one" };
    let rule = match direction {
        "ALWAYS_COMPATIBLE" => return None,
        "ALWAYS_INCOMPATIBLE" => return Some(Amount::new("no change", "is always refused")),
        "BACKWARD" => format!("must read data written with {earlier}"),
        "FORWARD" => format!("must write data that {earlier} can read"),
        _ => format!("must be compatible both ways with {earlier}"),
    };
    Some(Amount::new(name.to_ascii_lowercase().replace('_', ", "), rule))
}

/// A value in human units, such as `7 days or 50 GiB`.
pub fn describe(policy: &Policy, value: &Value) -> String {
    describe_in_force(policy, value, "")
}

pub fn describe_in_force(policy: &Policy, value: &Value, per_part: &'static str) -> String {
    match amount(policy, value) {
        Some(amount) => {
            format!("{}{}{}", amount.short, scope(policy, value, per_part), amount.short_tail)
        }
        None => policy.off.0.to_owned(),
    }
}

/// `per_part`, unless the value has no size or count for that to apply to.
pub fn scope(policy: &Policy, value: &Value, per_part: &'static str) -> &'static str {
    let sized = match policy.shape {
        Shape::Retention => number(value, "retentionSizeInMB") > 0,
        Shape::Offload => offload_trigger(value).is_some_and(|trigger| trigger.contains("beyond")),
        _ => true,
    };
    if sized { per_part } else { "" }
}

/// The numbers as they were typed, for a value that does not do what it seems to say.
pub fn literal(policy: &Policy, value: &Value) -> Option<String> {
    if policy.shape == Shape::Retention {
        return match (number(value, "retentionTimeInMinutes"), number(value, "retentionSizeInMB")) {
            (minutes @ 1.., 0) => {
                Some(format!("{}, but size 0", seconds(minutes.saturating_mul(60))))
            }
            (0, megabytes @ 1..) => {
                Some(format!("{}, but time 0", exact_size(megabytes.saturating_mul(1 << 20))))
            }
            _ => None,
        };
    }
    let numbers = || {
        policy.shape.fields().into_iter().take(2).map(|(name, _)| units::count(number(value, name)))
    };
    let deceptive = match policy.merge {
        Merge::FirstLimiting | Merge::Subscription(_) => amount(policy, value).is_none(),
        Merge::FirstNotNegative => number(value, "") < 0,
        Merge::BelowBroker => number(value, "") <= 0,
        _ => false,
    };
    deceptive.then(|| numbers().collect::<Vec<_>>().join(" / "))
}

/// The one sentence: what happens, and who decided it.
pub fn sentence(
    explanation: &Explanation,
    per_part: &'static str,
    doubt: Option<&str>,
    rule: Option<&str>,
) -> String {
    let policy = explanation.policy;
    let Some((value, source)) = &explanation.outcome else {
        return format!(
            "It is not known what applies, because {}.",
            doubt.unwrap_or("no level was read")
        );
    };
    let effect = match amount(policy, value) {
        Some(amount) => {
            let filling =
                format!("{}{}{}", amount.long, scope(policy, value, per_part), amount.long_tail);
            policy.effect.replace("{}", &filling)
        }
        None => policy.off.1.to_owned(),
    };
    let deciders = || {
        explanation.levels.iter().filter(|report| {
            matches!(report.standing, Standing::InForce | Standing::Merged | Standing::Presumed)
        })
    };
    let origin = match (source, rule) {
        (Source::System, Some(rule)) => format!(", because {rule}"),
        (Source::System, None) => String::new(),
        _ if deciders().any(|report| report.of_subscription) => {
            ", as set for this subscription".to_owned()
        }
        (Source::TopicLocal, _) => ", as set on the topic".to_owned(),
        (Source::TopicGlobal, _) => ", as set on the topic for all clusters".to_owned(),
        (Source::Namespace, _) => ", as set on the namespace".to_owned(),
        (Source::Merged, _) => {
            let parts: Vec<String> =
                deciders().map(|report| report.level.value_name().to_owned()).collect();
            format!(", merged from {}", units::list(&parts))
        }
        _ => ", by the broker's default".to_owned(),
    };
    match doubt {
        Some(why) => {
            format!("{effect}{origin}, unless a level that was not read says otherwise ({why}).")
        }
        None => format!("{effect}{origin}."),
    }
}
