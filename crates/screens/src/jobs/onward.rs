//! Where to go once a job has ended.

use crate::topic::messages::link_to;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_engine::Request;
use pulsarscope_engine::request::Place;
use pulsarscope_protocol::jobs::Verdict;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::links;

fn tab(place: &Place, tab: &str) -> String {
    match place {
        Place::Namespace(name) => links::namespace_tab(name, tab),
        Place::Topic(name) => links::topic_tab(name, tab, &[]),
    }
}

/// The form of a rolling restart that ended early, with what is done left out.
pub fn resume(request: &Request) -> Option<(&'static str, String)> {
    let Request::RestartBrokers { done, pace_ms } = request else { return None };
    let fields = [
        (Param::Field("skip"), &*done.join("\n")),
        (Param::Field("pace"), &format!("{pace_ms}ms")),
    ];
    Some(("Resume…", links::task("restart-brokers", &fields)))
}

pub fn sent((part, position): &(TopicName, Position)) -> Option<(&'static str, String)> {
    part.is_persistent().then(|| ("Show the message", link_to(part, &position.to_string())))
}

/// A label and a link. After a failure the form is still there instead.
pub fn of(request: &Request, verdict: Verdict) -> Option<(&'static str, String)> {
    use Request::*;
    let of_topic = |topic, tab| links::topic_tab(topic, tab, &[]);
    let of_brokers =
        |tab, show| links::to(Page::Brokers, &[(Param::Tab, tab), (Param::Show, show)]);
    Some(match request {
        _ if verdict == Verdict::Failed => return None,
        CreateTenant { tenant, .. } | ChangeTenant { tenant, .. } => {
            ("Open the tenant", links::tenant(tenant))
        }
        DeleteTenant { .. } => ("All tenants", links::page(Page::Tenants)),
        CreateNamespace { namespace, .. } => {
            ("Open the namespace", links::namespace_tab(namespace, "manage"))
        }
        DeleteNamespace { namespace, .. } => ("Open the tenant", links::tenant(namespace.tenant())),
        SetProperty { place, .. } | RemoveProperty { place, .. } => {
            ("Show the properties", tab(place, "manage"))
        }
        Grant { place, .. } | Revoke { place, .. } => ("Show the grants", tab(place, "access")),
        CreateTopic { topic, .. } => ("Open the topic", links::topic(topic)),
        AddPartitions { topic, .. } | CreateMissedPartitions { topic } => {
            ("Show the partitions", of_topic(topic, "partitions"))
        }
        LoadTopic { topic } | UnloadTopic { topic } => {
            ("Open the topic", of_topic(topic, "traffic"))
        }
        Compact { topic } | Offload { topic } => ("Show its storage", of_topic(topic, "storage")),
        DeleteTopic { topic, .. } => {
            ("Open the namespace", links::namespace_tab(topic.namespace(), "manage"))
        }
        DeleteSubscription { subscription, .. } => {
            ("Show the others", of_topic(&subscription.topic, "subscriptions"))
        }
        CreateSubscription { subscription, .. }
        | Skip { subscription, .. }
        | ClearBacklog { subscription }
        | ExpireMessages { subscription, .. }
        | ResetCursor { subscription, .. } => {
            ("Open the subscription", links::subscription(&subscription.topic, &subscription.name))
        }
        SendMessages { topic, .. } => ("Show the messages", of_topic(topic, "messages")),
        Replay(replay) => ("Back to the letters", of_topic(&replay.topic, "messages")),
        UploadSchema { topic, .. } => ("Show the versions", of_topic(topic, "schema")),
        DeleteSchema { topic } => ("Open the topic", of_topic(topic, "schema")),
        DeleteFunction { .. } => ("All functions", links::page(Page::Functions)),
        _ if let Some(function) = request.function() => ("Open it", links::function(function)),
        SetIsolation { .. } | DeleteIsolation { .. } => {
            ("Show the policies", of_brokers("isolation", ""))
        }
        SetSetting { .. } => ("Show the settings", of_brokers("settings", "overridden")),
        RemoveSetting { .. } => ("Show the settings", of_brokers("settings", "")),
        SetResourceGroup { .. } | DeleteResourceGroup { .. } => {
            ("Show the groups", links::brokers_tab("resource-groups"))
        }
        AbortTransaction { .. } => ("Back to the Overview", links::page(Page::Overview)),
        CheckHealth { .. } | RestartBrokers { .. } => {
            ("Show the brokers", links::page(Page::Brokers))
        }
        _ => return None,
    })
}
