//! Confirms a bundle's owner, with the caller's rights, before a read that would give it one.

use crate::context::ScreenContext;
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_survey::owner;

pub async fn is_confirmed(cx: &ScreenContext<'_>, name: &TopicName) -> Result<bool, Error> {
    owner::is_confirmed(cx.client(), name).await
}

pub async fn of_schema(
    cx: &ScreenContext<'_>,
    topic: &TopicName,
) -> Result<Option<TopicName>, Error> {
    // A schema can exist before its topic does.
    let parts = cx.parts(topic).await.unwrap_or_default();
    owner::of_schema(cx.client(), topic, parts).await
}
