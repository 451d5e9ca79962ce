//! The command line that asks for a request. Where pulsar-admin has the command, the words are its.

use crate::Request;
use crate::functions::{self, Operation};
use crate::messages::drafts::{Draft, Value};
use crate::moments::rfc3339;
use crate::request::{Extent, Goal, Place, Subscription};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_messages::filter::Criteria;
use pulsarscope_survey::SurveyFilter;

/// A longer message goes into a file.
const LONGEST_VALUE: usize = 2000;

#[derive(Default)]
pub struct Line {
    words: Vec<String>,
    /// Whether pulsar-admin would not take these words, or do something else with them.
    is_ours_alone: bool,
}

impl Line {
    /// `command` is its words, such as `topics skip`.
    pub fn new(command: &str) -> Self {
        Self { words: vec![command.to_owned()], is_ours_alone: false }
    }

    pub fn on(command: &str, subscription: &Subscription) -> Self {
        Self::new(command).argument(&subscription.topic).option("subscription", &subscription.name)
    }

    pub fn argument(mut self, argument: impl ToString) -> Self {
        self.words.push(shell_word(&argument.to_string()));
        self
    }

    pub fn option(mut self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        // Joined by `=`, a value can begin with a dash.
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        self.words.push(format!("--{name}{joint}{}", shell_word(&value)));
        self
    }

    pub fn optional(self, name: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |line, value| line.option(name, value))
    }

    /// An empty list is left out.
    pub fn list(self, name: &str, items: &[String]) -> Self {
        self.optional(name, (!items.is_empty()).then(|| items.join(",")))
    }

    pub fn flag(mut self, name: &str, on: bool) -> Self {
        self.words.extend(on.then(|| format!("--{name}")));
        self
    }

    pub fn criteria(self, criteria: &Criteria) -> Self {
        self.optional("text", criteria.text.as_ref())
            .optional("key", criteria.key.as_ref())
            .optional("where", criteria.expression.as_ref())
            .optional("from", criteria.since.map(rfc3339))
            .optional("to", criteria.until.map(rfc3339))
    }

    fn ours_alone(self) -> Self {
        Self { is_ours_alone: true, ..self }
    }

    pub fn of(&self, program: &str) -> String {
        format!("{program} {}", self.words.join(" "))
    }

    pub fn for_pulsarscope(&self) -> String {
        self.of("pulsarscope")
    }

    pub fn for_pulsar_admin(&self) -> Option<String> {
        (!self.is_ours_alone).then(|| self.of("pulsar-admin"))
    }
}

pub fn at(place: &Place, word: &str) -> Line {
    let group = if matches!(place, Place::Topic(_)) { "topics" } else { "namespaces" };
    Line::new(&format!("{group} {word}")).argument(place)
}

pub fn on_topic(word: &str, topic: &TopicName) -> Line {
    Line::new(&format!("topics {word}")).argument(topic)
}

pub fn on_scalable(word: &str, topic: &TopicName) -> Line {
    Line::new(&format!("scalable-topics {word}")).argument(topic)
}

fn on_function(word: &str, function: &FunctionName) -> Line {
    let (tenant, namespace) = function.namespace.as_str().split_once('/').unwrap_or_default();
    Line::new(&format!("{} {word}", function.kind.plural()))
        .option("tenant", tenant)
        .option("namespace", namespace)
        .option("name", &function.name)
}

/// A configuration can hold a secret, so the command has it in a file.
fn with_config_file(word: &str, function: &FunctionName) -> Line {
    let option = format!("{}-config-file", function.kind.key());
    on_function(word, function).option(&option, "config.yaml")
}

pub fn message_id(position: Position) -> String {
    match position {
        Position::EARLIEST => "earliest".to_owned(),
        Position::LATEST => "latest".to_owned(),
        _ => position.to_string(),
    }
}

fn sending(topic: &TopicName, drafts: &[Draft]) -> Line {
    let line = Line::new("messages send").argument(topic);
    let [draft] = drafts else { return line.option("file", "messages.jsonl") };
    let properties = draft.properties.iter().map(|(name, value)| format!("{name}={value}"));
    let line = properties
        .fold(line.optional("key", draft.key.as_ref()), |line, own| line.option("property", own))
        .optional("partition", draft.partition)
        .optional("event-time", draft.event_time.map(rfc3339))
        .optional("delay", draft.delay_ms.map(|delay| format!("{delay}ms")));
    match &draft.value {
        Value::Null => line.flag("null", true),
        Value::Text(text) if text.len() <= LONGEST_VALUE => line.option("value", text),
        _ => line.option("file", "messages.jsonl"),
    }
}

/// `None` where there is no such command, or where the family words its own.
pub fn of(request: &Request) -> Option<Line> {
    use Request::*;
    Some(match request {
        Ownership(_) | SetPolicy { .. } | Apply(_) | Bulk(_) | Many(_) => return None,
        ReplicateByPolicy { namespace, wake } => Line::new("failover")
            .argument(namespace)
            .flag("fix", true)
            .flag("wake", *wake)
            .ours_alone(),
        Reconcile { area: SurveyFilter::Namespace(namespace), wake } => {
            Line::new("reconcile").argument(namespace).flag("wake", *wake).ours_alone()
        }
        Reconcile { .. } | LoadIdleTopics { .. } => return None,
        SetReplicated { subscription, on } => {
            Line::on("topics set-replicated-subscription-status", subscription)
                .flag(if *on { "enable" } else { "disable" }, true)
        }
        UnloadSubscriptions(unload) => on_topic("unload", &unload.topic)
            .option("subscription", &unload.selector)
            .optional("fallback", unload.fallback.map(|fallback| fallback.key()))
            .ours_alone(),
        CreateTenant { tenant, roles, clusters } => Line::new("tenants create")
            .argument(tenant)
            .list("admin-roles", roles)
            .list("allowed-clusters", clusters.as_deref().unwrap_or_default()),
        ChangeTenant { tenant, roles, clusters } => Line::new("tenants update")
            .argument(tenant)
            .optional("admin-roles", roles.as_ref().map(|roles| roles.join(",")))
            .list("allowed-clusters", clusters.as_deref().unwrap_or_default()),
        DeleteTenant { tenant, force } => {
            Line::new("tenants delete").argument(tenant).flag("force", *force)
        }
        CreateNamespace { namespace, bundles } => {
            Line::new("namespaces create").argument(namespace).optional("bundles", *bundles)
        }
        DeleteNamespace { namespace, force } => {
            Line::new("namespaces delete").argument(namespace).flag("force", *force)
        }
        SetProperty { place, key, value } => {
            at(place, "set-property").option("key", key).option("value", value)
        }
        RemoveProperty { place, key } => at(place, "remove-property").option("key", key),
        Grant { place, role, actions } => {
            at(place, "grant-permission").option("role", role).list("actions", actions)
        }
        Revoke { place, role } => at(place, "revoke-permission").option("role", role),
        CreateTopic { topic, partitions: 0 } => on_topic("create", topic),
        CreateTopic { topic, partitions } => {
            on_topic("create-partitioned-topic", topic).option("partitions", partitions)
        }
        AddPartitions { topic, total } => {
            on_topic("update-partitioned-topic", topic).option("partitions", total)
        }
        CreateMissedPartitions { topic } => on_topic("create-missed-partitions", topic),
        LoadTopic { topic } => on_topic("load", topic).ours_alone(),
        UnloadTopic { topic } => on_topic("unload", topic),
        Compact { topic } => on_topic("compact", topic),
        Offload { topic } => on_topic("offload", topic).ours_alone(),
        DeleteTopic { topic, force } => on_topic("delete", topic).flag("force", *force),
        CreateScalableTopic { topic, segments } => {
            on_scalable("create", topic).option("segments", segments)
        }
        SplitSegment { topic, segment } => {
            on_scalable("split-segment", topic).option("segment-id", segment)
        }
        MergeSegments { topic, segments: [first, second] } => on_scalable("merge-segments", topic)
            .option("segment-id-1", first)
            .option("segment-id-2", second),
        CreateScalableSubscription { subscription, kind } => {
            Line::on("scalable-topics create-subscription", subscription)
                .option("type", kind.key())
                .ours_alone()
        }
        CreateSubscription { subscription, start, replicated } => {
            Line::on("topics create-subscription", subscription)
                .option("messageId", message_id(*start))
                .flag("replicated", *replicated)
        }
        DeleteSubscription { subscription, force } => {
            Line::on("topics unsubscribe", subscription).flag("force", *force)
        }
        Skip { subscription, extent } => match extent {
            Extent::Count(count) => Line::on("topics skip", subscription).option("count", count),
            Extent::Through(last) => Line::on("topics skip", subscription).option("through", last),
        }
        .ours_alone(),
        ClearBacklog { subscription } => Line::on("topics clear-backlog", subscription),
        ExpireMessages { subscription, seconds } => {
            Line::on("topics expire-messages", subscription)
                .option("expireTime", format!("{seconds}s"))
        }
        ResetCursor { subscription, goal } => {
            let line = Line::on("topics reset-cursor", subscription).ours_alone();
            match goal {
                Goal::Time(time) => line.option("time", rfc3339(*time)),
                Goal::Id(position) => line.option("messageId", message_id(*position)),
            }
        }
        UploadSchema { topic, .. } => {
            Line::new("schemas upload").argument(topic).option("filename", "schema.json")
        }
        DeleteSchema { topic } => Line::new("schemas delete").argument(topic),
        SendMessages { topic, drafts } => sending(topic, drafts).ours_alone(),
        Replay(replay) => {
            let line =
                Line::new("messages replay").argument(&replay.topic).criteria(&replay.criteria);
            let line = replay.ids.iter().fold(line, |line, id| line.option("id", id));
            line.optional("into", replay.into.as_ref())
                .optional("value", replay.edit.as_ref())
                .ours_alone()
        }
        CreateFunction { function, .. } => with_config_file("create", function),
        UpdateFunction { function, config } => match functions::only_parallelism(config) {
            Some(count) => on_function("update", function).option("parallelism", count),
            None => with_config_file("update", function),
        },
        // pulsar-admin would restart all instances in one call, which can hang the worker.
        OperateFunction { function, operation: Operation::Restart, instance: None } => {
            on_function("restart", function).ours_alone()
        }
        OperateFunction { function, operation, instance } => {
            on_function(operation.key(), function).optional("instance-id", *instance)
        }
        TriggerFunction { function, value, topic } => {
            let line = on_function("trigger", function).optional("topic", topic.as_ref());
            match value.len() <= LONGEST_VALUE {
                true => line.option("trigger-value", value),
                false => line.option("trigger-file", "value.txt"),
            }
        }
        DeleteFunction { function } => on_function("delete", function),
        SetIsolation { cluster, name, policy } => {
            let lists = [&policy.namespaces, &policy.primary, &policy.secondary];
            // Both command lines split their lists at commas.
            if lists.into_iter().flatten().any(|pattern| pattern.contains(',')) {
                return None;
            }
            let parameters: Vec<String> =
                policy.parameters.iter().map(|(key, value)| format!("{key}={value}")).collect();
            Line::new("ns-isolation-policy set")
                .argument(cluster)
                .argument(name)
                .list("namespaces", &policy.namespaces)
                .list("primary", &policy.primary)
                .list("secondary", &policy.secondary)
                .option("auto-failover-policy-type", "min_available")
                .list("auto-failover-policy-params", &parameters)
        }
        DeleteIsolation { cluster, name } => {
            Line::new("ns-isolation-policy delete").argument(cluster).argument(name)
        }
        SetSetting { key, value } => {
            Line::new("brokers update-dynamic-config").option("key", key).option("value", value)
        }
        RemoveSetting { key } => Line::new("brokers delete-dynamic-config").option("key", key),
        SetResourceGroup { name, messages, bytes } => Line::new("resourcegroups update")
            .argument(name)
            .optional("msg-publish-rate", *messages)
            .optional("byte-publish-rate", *bytes),
        DeleteResourceGroup { name } => Line::new("resourcegroups delete").argument(name),
        AbortTransaction { transaction } => Line::new("transactions abort-transaction")
            .option("most-sig-bits", transaction.coordinator)
            .option("least-sig-bits", transaction.number),
        CheckHealth { broker } => {
            broker.iter().fold(Line::new("brokers healthcheck"), Line::argument).ours_alone()
        }
        RestartBrokers { done, pace_ms } => Line::new("brokers restart")
            .list("skip", done)
            .optional("pace", (*pace_ms != 1000).then_some(*pace_ms as f64 / 1000.0))
            .ours_alone(),
    })
}

/// pulsar-admin puts some names into a path that Pulsar decodes in another way.
pub fn misspelt(name: &str) -> Option<&'static str> {
    name.contains([' ', '+', '%'])
        .then_some("pulsar-admin can misspell a name with a space, a plus or a percent sign.")
}

/// pulsarscope's command for a request, where it has one.
pub fn line_of(request: &Request) -> Option<String> {
    of(request).map(|line| line.for_pulsarscope())
}
