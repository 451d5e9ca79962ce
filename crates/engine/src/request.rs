//! Every change that can be asked for. A form, a command and the library each build one of these.

pub use pulsarscope_files::settings::Schema;

use crate::bulk::Bulk;
use crate::change::PolicyChange;
use crate::functions::Operation;
use crate::messages::drafts::Draft;
use crate::planning::OwnershipChange;
use crate::settings::Apply;
use crate::unload::UnloadRequest;
use pulsarscope_core::internal::diagnosis::TransactionId;
use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_messages::filter::Criteria;
use pulsarscope_messages::search::Id;
use pulsarscope_survey::SurveyFilter;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Ownership(OwnershipChange),
    SetPolicy {
        change: PolicyChange,
        /// What the level held when the user decided.
        shown: Option<String>,
        /// Whether to go through the topics, to see if any would lose data.
        check_topics: bool,
    },
    /// Switches the policy on, unless the namespace has a value, and marks what it requires.
    ReplicateByPolicy {
        namespace: NamespaceName,
        wake: bool,
    },
    Reconcile {
        area: SurveyFilter,
        wake: bool,
    },
    SetReplicated {
        subscription: Subscription,
        on: bool,
    },
    UnloadSubscriptions(UnloadRequest),

    /// Without clusters, it may use all.
    CreateTenant {
        tenant: String,
        roles: Vec<String>,
        clusters: Option<Vec<String>>,
    },
    /// What is not given stays.
    ChangeTenant {
        tenant: String,
        roles: Option<Vec<String>>,
        clusters: Option<Vec<String>>,
    },
    DeleteTenant {
        tenant: String,
        force: bool,
    },
    CreateNamespace {
        namespace: NamespaceName,
        bundles: Option<u32>,
    },
    DeleteNamespace {
        namespace: NamespaceName,
        force: bool,
    },
    SetProperty {
        place: Place,
        key: String,
        value: String,
    },
    RemoveProperty {
        place: Place,
        key: String,
    },
    Grant {
        place: Place,
        role: String,
        actions: Vec<String>,
    },
    Revoke {
        place: Place,
        role: String,
    },

    /// With 0 partitions it is not partitioned.
    CreateTopic {
        topic: TopicName,
        partitions: u32,
    },
    AddPartitions {
        topic: TopicName,
        total: u32,
    },
    CreateMissedPartitions {
        topic: TopicName,
    },
    LoadTopic {
        topic: TopicName,
    },
    LoadIdleTopics {
        area: SurveyFilter,
    },
    UnloadTopic {
        topic: TopicName,
    },
    Compact {
        topic: TopicName,
    },
    Offload {
        topic: TopicName,
    },
    DeleteTopic {
        topic: TopicName,
        force: bool,
    },

    CreateScalableTopic {
        topic: TopicName,
        segments: u32,
    },
    SplitSegment {
        topic: TopicName,
        segment: u32,
    },
    MergeSegments {
        topic: TopicName,
        segments: [u32; 2],
    },
    CreateScalableSubscription {
        subscription: Subscription,
        kind: SubscriptionType,
    },

    CreateSubscription {
        subscription: Subscription,
        start: Position,
        replicated: bool,
    },
    DeleteSubscription {
        subscription: Subscription,
        force: bool,
    },
    Skip {
        subscription: Subscription,
        extent: Extent,
    },
    ClearBacklog {
        subscription: Subscription,
    },
    ExpireMessages {
        subscription: Subscription,
        seconds: u32,
    },
    ResetCursor {
        subscription: Subscription,
        goal: Goal,
    },

    UploadSchema {
        topic: TopicName,
        schema: Schema,
    },
    DeleteSchema {
        topic: TopicName,
    },

    SendMessages {
        topic: TopicName,
        drafts: Vec<Draft>,
    },
    Replay(Replay),

    /// The configuration is pulsar-admin's. Its `jar`, `py`, `go` or `archive` names the code: a URL,
    /// `builtin://name`, or an upload.
    CreateFunction {
        function: FunctionName,
        config: serde_json::Value,
    },
    /// What is left out stays, and so does a secret whose mask is given.
    UpdateFunction {
        function: FunctionName,
        config: serde_json::Value,
    },
    /// Without an instance, all of them.
    OperateFunction {
        function: FunctionName,
        operation: Operation,
        instance: Option<u32>,
    },
    TriggerFunction {
        function: FunctionName,
        value: String,
        /// Which of its inputs, if it has several.
        topic: Option<TopicName>,
    },
    DeleteFunction {
        function: FunctionName,
    },

    SetIsolation {
        cluster: String,
        name: String,
        policy: IsolationPolicy,
    },
    DeleteIsolation {
        cluster: String,
        name: String,
    },
    SetSetting {
        key: String,
        value: String,
    },
    RemoveSetting {
        key: String,
    },

    /// With a limit that is not given, that stays. -1 is none.
    SetResourceGroup {
        name: String,
        messages: Option<i32>,
        bytes: Option<i64>,
    },
    DeleteResourceGroup {
        name: String,
    },
    AbortTransaction {
        transaction: TransactionId,
    },
    /// Without a broker, on all.
    CheckHealth {
        broker: Option<String>,
    },
    RestartBrokers {
        /// Those that an earlier run has restarted.
        done: Vec<String>,
        pace_ms: u64,
    },

    Apply(Apply),
    Bulk(Bulk),

    /// One after the other. All are planned first.
    Many(Vec<Request>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscription {
    /// A topic with all its partitions, or one partition.
    pub topic: TopicName,
    pub name: String,
}

/// Sends dead letters again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub topic: TopicName,
    #[serde(default)]
    pub criteria: Criteria,
    /// Without any, all that match.
    #[serde(default)]
    pub ids: Vec<Id>,
    /// In place of the topic that each came from.
    pub into: Option<TopicName>,
    /// Another value for the one that is named.
    pub edit: Option<String>,
}

/// Of a scalable topic's subscription.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SubscriptionType {
    Stream,
    Queue,
}

impl SubscriptionType {
    /// As Pulsar writes it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Stream => "STREAM",
            Self::Queue => "QUEUE",
        }
    }
}

/// What has properties and grants.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Namespace(NamespaceName),
    Topic(TopicName),
}

/// How much a skip drops.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    /// So many entries of each partition.
    Count(u32),
    Through(Position),
}

/// Where a cursor is to go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// In milliseconds since the Unix epoch.
    Time(u64),
    Id(Position),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IsolationPolicy {
    pub namespaces: Vec<String>,
    pub primary: Vec<String>,
    pub secondary: Vec<String>,
    /// Of the failover policy. Those that are not given stay.
    pub parameters: BTreeMap<String, String>,
}

impl Place {
    pub fn namespace(&self) -> &NamespaceName {
        match self {
            Self::Namespace(name) => name,
            Self::Topic(name) => name.namespace(),
        }
    }
}

impl From<NamespaceName> for Place {
    fn from(name: NamespaceName) -> Self {
        Self::Namespace(name)
    }
}

impl From<TopicName> for Place {
    fn from(name: TopicName) -> Self {
        Self::Topic(name)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Namespace(name) => name.fmt(f),
            Self::Topic(name) => name.fmt(f),
        }
    }
}

impl std::fmt::Display for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} on {}", self.name, self.topic)
    }
}

impl Request {
    /// The tenants that it concerns. `None` for the whole cluster.
    pub fn tenants(&self) -> Option<BTreeSet<&str>> {
        let area = match self {
            Self::SetPolicy { change, .. } => &change.area,
            Self::Reconcile { area, .. } | Self::LoadIdleTopics { area } => area,
            Self::Replay(Replay { topic, into, .. }) => {
                return Some(
                    [topic].into_iter().chain(into).map(|own| own.namespace().tenant()).collect(),
                );
            }
            Self::Apply(apply) => return Some(apply.tenants()),
            Self::Bulk(bulk) => {
                return Some(bulk.items.iter().map(|item| item.namespace().tenant()).collect());
            }
            Self::Many(all) => {
                let each: Option<Vec<_>> = all.iter().map(Self::tenants).collect();
                return Some(each?.into_iter().flatten().collect());
            }
            _ => return Some(BTreeSet::from([self.namespace()?.tenant()])),
        };
        match area {
            SurveyFilter::Tenants(tenants) => Some(tenants.iter().map(String::as_str).collect()),
            _ => Some(BTreeSet::from([area.namespace()?.tenant()])),
        }
    }

    /// Whether it takes the right to messages.
    pub fn concerns_messages(&self) -> bool {
        match self {
            Self::Many(all) => all.iter().any(Self::concerns_messages),
            _ => matches!(
                self,
                Self::SendMessages { .. } | Self::Replay(_) | Self::TriggerFunction { .. }
            ),
        }
    }

    fn namespace(&self) -> Option<&NamespaceName> {
        match self {
            Self::ReplicateByPolicy { namespace, .. }
            | Self::CreateNamespace { namespace, .. }
            | Self::DeleteNamespace { namespace, .. } => Some(namespace),
            Self::SetProperty { place, .. }
            | Self::RemoveProperty { place, .. }
            | Self::Grant { place, .. }
            | Self::Revoke { place, .. } => Some(place.namespace()),
            _ if let Some(function) = self.function() => Some(&function.namespace),
            // What has no topic either takes a role on the whole cluster.
            _ => self.topic().map(TopicName::namespace),
        }
    }

    /// Whether its report holds a message's contents.
    pub fn reveals(&self) -> bool {
        match self {
            Self::Many(all) => all.iter().any(Self::reveals),
            _ => matches!(self, Self::TriggerFunction { .. }),
        }
    }

    pub fn function(&self) -> Option<&FunctionName> {
        match self {
            Self::CreateFunction { function, .. }
            | Self::UpdateFunction { function, .. }
            | Self::OperateFunction { function, .. }
            | Self::TriggerFunction { function, .. }
            | Self::DeleteFunction { function } => Some(function),
            _ => None,
        }
    }

    /// The one topic, partition or segment that it names, unless it changes a policy.
    pub fn topic(&self) -> Option<&TopicName> {
        match self {
            Self::SetProperty { place: Place::Topic(topic), .. }
            | Self::RemoveProperty { place: Place::Topic(topic), .. }
            | Self::Grant { place: Place::Topic(topic), .. }
            | Self::Revoke { place: Place::Topic(topic), .. }
            | Self::CreateScalableTopic { topic, .. }
            | Self::SplitSegment { topic, .. }
            | Self::MergeSegments { topic, .. }
            | Self::UnloadSubscriptions(UnloadRequest { topic, .. })
            | Self::CreateTopic { topic, .. }
            | Self::AddPartitions { topic, .. }
            | Self::CreateMissedPartitions { topic }
            | Self::LoadTopic { topic }
            | Self::UnloadTopic { topic }
            | Self::Compact { topic }
            | Self::Offload { topic }
            | Self::DeleteTopic { topic, .. }
            | Self::SendMessages { topic, .. }
            | Self::Replay(Replay { topic, .. })
            | Self::UploadSchema { topic, .. }
            | Self::DeleteSchema { topic } => Some(topic),
            Self::CreateScalableSubscription { subscription, .. }
            | Self::SetReplicated { subscription, .. }
            | Self::CreateSubscription { subscription, .. }
            | Self::DeleteSubscription { subscription, .. }
            | Self::Skip { subscription, .. }
            | Self::ClearBacklog { subscription }
            | Self::ExpireMessages { subscription, .. }
            | Self::ResetCursor { subscription, .. } => Some(&subscription.topic),
            _ => None,
        }
    }
}
