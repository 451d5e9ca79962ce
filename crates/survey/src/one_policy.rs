//! One policy of many topics: the levels that they share are read once, and each topic's own beside them.

use crate::Listed;
use pulsarscope_client::Client;
use pulsarscope_client::api::Api;
use pulsarscope_client::explain::reading_of;
use pulsarscope_client::policy_calls::TopicScope;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{Policy, Reading, Subject};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::{Level, Settings};

/// A topic's settings as if it set nothing. `shared` are its namespace's.
pub fn inheriting(shared: &Settings, listed: &Listed) -> Settings {
    let partitioned = listed.parts.iter().any(|part| part.name.partition_index().is_some());
    let mut settings = shared.clone();
    (settings.subject, settings.partitioned) = (Subject::Topic(listed.topic.clone()), partitioned);
    settings
}

/// Adds the topic's own values of one policy, unless asking would give its bundle an owner.
/// `listed` must be from just after `Surveyor::confirm`.
pub async fn read_own(
    client: &Client,
    mut settings: Settings,
    listed: &Listed,
    policy: &'static Policy,
) -> Settings {
    let is_due = |level: &Level| {
        !Slot { policy, level: *level, subscription: None }.is_property(&settings)
            && settings.reading(policy, *level) == Some(Reading::Unset)
    };
    let levels: Vec<Level> =
        [Level::TopicLocal, Level::TopicGlobal].into_iter().filter(is_due).collect();
    let Some(anchor) = listed.parts.first().filter(|_| !levels.is_empty()) else { return settings };
    let owned = match (anchor.state, anchor.range) {
        _ if anchor.loaded => true,
        // No list of loaded topics vouches for this owner, which may have let go since it was seen.
        (BundleState::Owned | BundleState::Unknown, Some(range)) => {
            Api(client).is_owned(listed.topic.namespace(), range).await == Ok(true)
        }
        _ => false,
    };
    for level in levels {
        let scope = TopicScope { topic: &listed.topic, level, subscription: None };
        let Some(call) = scope.read(policy) else { continue };
        let reading = if owned || !call.effects().assigns {
            let reply =
                client.value(&anchor.target(), &call).await.map(|value| secrets::masked(&value));
            reading_of(policy, reply).unwrap_or_else(|error| Reading::Unreadable(error.to_string()))
        } else {
            Reading::Unreadable("its bundle has no owner, and asking would give it one".to_owned())
        };
        settings.topic.values.insert((policy.key, level), reading);
    }
    settings
}
