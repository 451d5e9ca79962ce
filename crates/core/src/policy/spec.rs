//! The vocabulary of the policy catalogue.

use crate::internal::http::Method;
use crate::internal::version::Version;
use serde_json::{Value, json};

/// Everything that is known about one policy.
#[derive(Debug)]
pub struct Policy {
    pub key: &'static str,
    pub title: &'static str,
    pub group: Group,
    pub shape: Shape,
    pub merge: Merge,
    pub topic: Option<TopicRoute>,
    pub namespace: Option<NamespaceRoute>,
    /// Empty if the broker has no default.
    pub broker: &'static [Setting],
    pub on_system_topics: SystemRule,
    /// Whether it does anything on a non-persistent topic.
    pub without_storage: bool,
    /// Whether it does anything on a scalable topic.
    pub on_segments: bool,
    /// Whether each partition or segment counts by itself.
    pub per_partition: bool,
    /// What a value does, with `{}` for the amount.
    pub effect: &'static str,
    /// The value that switches it off, in a word, and what happens then.
    pub off: (&'static str, &'static str),
}

impl Policy {
    /// What holds where no level sets it.
    pub fn unset(&self) -> Value {
        let own = self.namespace.and_then(|route| serde_json::from_str(route.unset?).ok());
        own.unwrap_or_else(|| self.shape.off())
    }

    pub fn has_global(&self) -> bool {
        self.topic.is_some_and(|route| route.global.is_some())
    }

    pub fn applied(&self) -> Applied {
        self.topic.map_or(Applied::Missing, |route| route.applied)
    }

    /// Whether a topic that does not set it answers false.
    pub fn unset_reads_false(&self) -> bool {
        self.topic.is_some_and(|route| route.unset_reads_false)
    }

    pub fn is_kept_in(&self, place: Place) -> bool {
        self.namespace.is_some_and(|route| route.place == place)
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// The question that a policy helps to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Keeping,
    Rates,
    Clients,
    Messages,
    Delivery,
    Storage,
    Creation,
    Cleanup,
    Replication,
    Brokers,
}

impl Group {
    pub const ALL: [Self; 10] = [
        Self::Keeping,
        Self::Rates,
        Self::Clients,
        Self::Messages,
        Self::Delivery,
        Self::Storage,
        Self::Creation,
        Self::Cleanup,
        Self::Replication,
        Self::Brokers,
    ];

    pub fn question(self) -> &'static str {
        match self {
            Self::Keeping => "How long is data kept?",
            Self::Rates => "How fast may it flow?",
            Self::Clients => "Who may connect?",
            Self::Messages => "Which messages are accepted?",
            Self::Delivery => "When does delivery wait?",
            Self::Storage => "How is it stored?",
            Self::Creation => "How do topics come about?",
            Self::Cleanup => "What is deleted when idle?",
            Self::Replication => "Where is it copied?",
            Self::Brokers => "How do brokers place and report it?",
        }
    }
}

/// How the levels combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The first level that is set wins, whole.
    First,
    /// As `First`, but a negative number counts as unset.
    FirstNotNegative,
    /// As `First`, but a rate that limits nothing counts as unset.
    FirstLimiting,
    /// As `First`, but the broker never consults the global value.
    FirstSkippingGlobal,
    /// As `FirstNotNegative`, but the topic can only lower the broker's value.
    BelowBroker,
    /// As `First`, but a broker's true cannot be overridden.
    OrBroker,
    /// As `First` if this broker setting is true; otherwise the broker's value stands.
    IfBrokerAllows(&'static str),
    /// As `First` if this broker setting is true; otherwise no level counts.
    OnlyIf(&'static str),
    /// As `First`, but where this field is negative, the broker's takes its place.
    BrokerFills(&'static str),
    /// Field by field.
    Fields,
    /// One subscription's own value, and failing that the policy with this key.
    Subscription(&'static str),
}

/// How a policy treats Pulsar's own topics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemRule {
    Same,
    Off,
    On,
    IgnoresNamespace,
    IgnoresTopic,
    /// This broker setting applies instead of any level.
    OwnSetting(&'static str),
    /// Off for event and transaction topics, unless the topic itself sets it.
    OffUnlessOnTopic,
    OffForChangeEvents,
}

#[derive(Clone, Copy, Debug)]
pub struct TopicRoute {
    pub read: &'static str,
    pub write: &'static str,
    pub method: Method,
    pub send: Payload,
    pub remove: Removal,
    /// The first releases that keep a global value. `None` if there is no global value.
    pub global: Option<&'static [Version]>,
    pub applied: Applied,
    /// Whether an unset value reads as false.
    pub unset_reads_false: bool,
    /// Whether it is a route of scalable topics, which have none of the others.
    pub scalable: bool,
    /// The first release with this route.
    pub since: Version,
}

#[derive(Clone, Copy, Debug)]
pub struct NamespaceRoute {
    /// The field in the namespace's policies.
    pub field: &'static str,
    pub place: Place,
    /// Empty if only the whole of the namespace's policies can be read.
    pub read: &'static str,
    pub write: &'static str,
    pub method: Method,
    pub send: Payload,
    pub remove: Removal,
    /// For a field that is never absent: the JSON that it holds until it is set.
    pub unset: Option<&'static str>,
    /// The first release with this route.
    pub since: Version,
}

/// Where in its field a namespace keeps the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Field,
    /// Under the cluster's name.
    ByCluster,
    /// Under the cluster's name, or else there in this older field.
    ByClusterOr(&'static str),
    /// Under this key.
    Entry(&'static str),
    /// In the field, which Pulsar fills with the broker's value while it is not set.
    FilledByBroker,
    /// Among this cluster's local policies, which only the policy's own route gives.
    Local,
}

/// How a write carries its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    Body,
    /// As the body, without JSON's quotes.
    Text,
    /// As the last part of the path.
    Path,
    Parameter(&'static str),
    /// As this parameter of a write that switches another policy off.
    BesideFalse(&'static str),
    /// No value: the write means true, and DELETE means false.
    Nothing,
}

/// How a level goes back to inheriting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Delete,
    DeleteAt(&'static str),
    /// By writing this JSON.
    Write(&'static str),
    Impossible,
}

/// What `?applied=true` does on the topic's route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applied {
    /// The flag is ignored.
    Missing,
    /// One topic scope, then the namespace, then the broker.
    OneScope,
    BothScopes,
    /// The first level that has either quota answers for both. Asking can change the namespace.
    WholeMap,
}

/// One key of the broker's configuration.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub kind: Kind,
    pub default: &'static str,
    /// The field of the policy's value that it fills. Empty for the whole value, or for a helper.
    pub field: &'static str,
    pub dynamic: bool,
    /// The first release with this key, and so with its field at every level.
    pub since: Version,
    /// The first release in which a dynamic key is dynamic.
    pub dynamic_since: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Long,
    Float,
    Flag,
    Text,
    Choice(&'static [&'static str]),
    /// A list of these words, or of any if none is given.
    List(&'static [&'static str]),
}

impl Kind {
    pub fn accepts(self, value: &Value) -> bool {
        let among = |words: &[&str], value: &Value| {
            value.as_str().is_some_and(|word| words.is_empty() || words.contains(&word))
        };
        match self {
            Self::Int => value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()),
            Self::Long => value.is_i64(),
            Self::Float => value.is_number(),
            Self::Flag => value.is_boolean(),
            Self::Text => value.is_string(),
            Self::Choice(words) => among(words, value),
            Self::List(words) => {
                value.as_array().is_some_and(|items| items.iter().all(|item| among(words, item)))
            }
        }
    }

    pub fn expectation(self) -> String {
        match self {
            Self::Int => "a whole number up to 2147483647".to_owned(),
            Self::Long => "a whole number".to_owned(),
            Self::Float => "a number".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Text => "text".to_owned(),
            Self::Choice(words) => format!("one of {}", words.join(", ")),
            Self::List([]) => "a list of names".to_owned(),
            Self::List(words) => format!("a list from {}", words.join(", ")),
        }
    }
}

pub const QUOTA_ACTIONS: &[&str] =
    &["producer_request_hold", "producer_exception", "consumer_backlog_eviction"];
pub const DELETE_MODES: &[&str] =
    &["delete_when_no_subscriptions", "delete_when_subscriptions_caught_up"];
pub const SUBSCRIPTION_TYPES: &[&str] = &["Exclusive", "Shared", "Failover", "Key_Shared"];
pub const TOPIC_TYPES: &[&str] = &["non-partitioned", "partitioned"];
pub const PRIMARY_BOOKIES: &str = "bookkeeperAffinityGroupPrimary";
pub const SECONDARY_BOOKIES: &str = "bookkeeperAffinityGroupSecondary";
pub const READ_PRIORITIES: &[&str] = &["tiered-storage-first", "bookkeeper-first"];
pub const SCHEMA_STRATEGIES: &[&str] = &[
    "UNDEFINED",
    "ALWAYS_INCOMPATIBLE",
    "ALWAYS_COMPATIBLE",
    "BACKWARD",
    "FORWARD",
    "FULL",
    "BACKWARD_TRANSITIVE",
    "FORWARD_TRANSITIVE",
    "FULL_TRANSITIVE",
];

/// The JSON form and the units of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Seconds,
    Minutes,
    Bytes,
    /// A number of these.
    Count(&'static str),
    Switch,
    /// A switch in an object with this one field.
    WrappedSwitch(&'static str),
    Retention,
    SizeQuota,
    AgeQuota,
    DispatchRate,
    PublishRate,
    SubscribeRate,
    DelayedDelivery,
    Inactivity,
    Persistence,
    Offload,
    SubscriptionTypes,
    SchemaStrategy,
    EntryFilters,
    TopicCreation,
    AuthMode,
    BookieAffinity,
    AutoScale,
    Name,
    Names,
}

impl Shape {
    /// The fields that matter, or one unnamed field for a value that is no object.
    pub fn fields(self) -> Vec<(&'static str, Kind)> {
        use Kind::{Choice, Flag, Float, Int, List, Long, Text};
        let fields: &[(&str, Kind)] = match self {
            Self::Seconds | Self::Minutes | Self::Count(_) => &[("", Int)],
            Self::Bytes => &[("", Long)],
            Self::Switch => &[("", Flag)],
            Self::WrappedSwitch(field) => return vec![(field, Flag)],
            Self::Retention => &[("retentionTimeInMinutes", Int), ("retentionSizeInMB", Long)],
            Self::SizeQuota => &[("limitSize", Long), ("policy", Choice(QUOTA_ACTIONS))],
            Self::AgeQuota => &[("limitTime", Int), ("policy", Choice(QUOTA_ACTIONS))],
            Self::DispatchRate => &[
                ("dispatchThrottlingRateInMsg", Int),
                ("dispatchThrottlingRateInByte", Long),
                ("ratePeriodInSecond", Int),
                ("relativeToPublishRate", Flag),
            ],
            Self::PublishRate => {
                &[("publishThrottlingRateInMsg", Int), ("publishThrottlingRateInByte", Long)]
            }
            Self::SubscribeRate => {
                &[("subscribeThrottlingRatePerConsumer", Int), ("ratePeriodInSecond", Int)]
            }
            Self::DelayedDelivery => {
                &[("active", Flag), ("tickTime", Long), ("maxDeliveryDelayInMillis", Long)]
            }
            Self::Inactivity => &[
                ("deleteWhileInactive", Flag),
                ("maxInactiveDurationSeconds", Int),
                ("inactiveTopicDeleteMode", Choice(DELETE_MODES)),
            ],
            Self::Persistence => &[
                ("bookkeeperEnsemble", Int),
                ("bookkeeperWriteQuorum", Int),
                ("bookkeeperAckQuorum", Int),
                ("managedLedgerMaxMarkDeleteRate", Float),
            ],
            Self::Offload => &[
                ("managedLedgerOffloadDriver", Text),
                ("managedLedgerOffloadBucket", Text),
                ("managedLedgerOffloadRegion", Text),
                ("managedLedgerOffloadServiceEndpoint", Text),
                ("managedLedgerOffloadThresholdInBytes", Long),
                ("managedLedgerOffloadThresholdInSeconds", Long),
                ("managedLedgerOffloadDeletionLagInMillis", Long),
            ],
            Self::SubscriptionTypes => &[("", List(SUBSCRIPTION_TYPES))],
            Self::SchemaStrategy => &[("", Choice(SCHEMA_STRATEGIES))],
            Self::EntryFilters => &[("entryFilterNames", Text)],
            Self::TopicCreation => &[
                ("allowAutoTopicCreation", Flag),
                ("topicType", Choice(TOPIC_TYPES)),
                ("defaultNumPartitions", Int),
            ],
            Self::AuthMode => &[("", Choice(&["None", "Prefix"]))],
            Self::BookieAffinity => &[(PRIMARY_BOOKIES, Text), (SECONDARY_BOOKIES, Text)],
            Self::AutoScale => {
                return super::auto_scale::SETTINGS
                    .iter()
                    .map(|own| (own.field, own.kind))
                    .collect();
            }
            Self::Name => &[("", Text)],
            Self::Names => &[("", List(&[]))],
        };
        fields.to_vec()
    }

    /// Says what is wrong with a value that does not have this shape. Fields may be missing.
    pub fn check(self, value: &Value) -> Result<(), String> {
        for (name, kind) in self.fields() {
            if !name.is_empty() && !value.is_object() {
                return Err(format!("must be an object with `{name}`, not {value}"));
            }
            let part = field(value, name);
            if !part.is_null() && !kind.accepts(part) {
                let owner =
                    if name.is_empty() { String::new() } else { format!("has a `{name}` that ") };
                return Err(format!("{owner}must be {}, not {part}", kind.expectation()));
            }
        }
        Ok(())
    }

    /// The `backlogQuotaType` of a quota.
    pub fn quota_type(self) -> Option<&'static str> {
        match self {
            Self::SizeQuota => Some("destination_storage"),
            Self::AgeQuota => Some("message_age"),
            _ => None,
        }
    }

    /// The value that stands for "this is allowed".
    pub fn on(self) -> Value {
        match self {
            Self::TopicCreation => json!({"allowAutoTopicCreation": true}),
            _ => json!(true),
        }
    }

    /// Whether Pulsar stores a value without the fields that were left out, instead of with zeros.
    pub fn keeps_gaps(self) -> bool {
        matches!(self, Self::Offload | Self::AutoScale | Self::TopicCreation | Self::BookieAffinity)
    }

    /// The value that stands for "this policy does nothing".
    pub fn off(self) -> Value {
        match self {
            Self::SubscriptionTypes => json!(SUBSCRIPTION_TYPES),
            Self::Names => json!([]),
            Self::Name => json!(""),
            Self::AuthMode => json!("None"),
            Self::AutoScale => json!({"enabled": false}),
            Self::TopicCreation => json!({"allowAutoTopicCreation": false}),
            Self::Switch => json!(false),
            Self::Seconds | Self::Minutes | Self::Bytes | Self::Count(_) => json!(0),
            _ => {
                let none = if self == Self::Retention { 0 } else { -1 };
                let entry = |(name, kind): (&str, Kind)| match kind {
                    _ if name == "ratePeriodInSecond" => Some((name.to_owned(), json!(1))),
                    Kind::Int | Kind::Long => Some((name.to_owned(), json!(none))),
                    Kind::Flag => Some((name.to_owned(), json!(false))),
                    _ => None,
                };
                Value::Object(self.fields().into_iter().filter_map(entry).collect())
            }
        }
    }
}

/// A field of a value, the value itself for an empty name, or null.
pub fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    if name.is_empty() { value } else { value.get(name).unwrap_or(&Value::Null) }
}

/// A whole-number field. Like Pulsar, it reads a missing one as 0.
pub fn number(value: &Value, name: &str) -> i64 {
    field(value, name).as_i64().unwrap_or(0)
}

pub fn is_true(value: &Value, name: &str) -> bool {
    field(value, name).as_bool() == Some(true)
}

pub fn text<'a>(value: &'a Value, name: &str) -> &'a str {
    field(value, name).as_str().unwrap_or_default()
}

/// Sets a field of an object.
pub fn put(object: &mut Value, name: &str, value: Value) {
    if let Value::Object(fields) = object {
        fields.insert(name.to_owned(), value);
    }
}
