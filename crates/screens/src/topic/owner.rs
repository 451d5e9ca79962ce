//! Confirms a bundle's owner, with the caller's rights, before a read that would give it one.

use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::owner;
use pulsarscope_core::TopicName;

pub async fn is_confirmed(visit: &Visit<'_>, name: &TopicName) -> Result<bool, Error> {
    owner::is_confirmed(visit.client(), name).await
}

pub async fn of_schema(visit: &Visit<'_>, topic: &TopicName) -> Result<Option<TopicName>, Error> {
    // A schema can exist before its topic does.
    let parts = visit.parts(topic).await.unwrap_or_default();
    owner::of_schema(visit.client(), topic, parts).await
}
