//! A scalable topic's segments.

use super::form::Form;
use super::{Asked, filled};
use pulsarscope_core::TopicName;
use pulsarscope_engine::Request;

fn topic(form: &mut Form<'_>) -> Option<TopicName> {
    let cx = form.cx;
    form.subject("topic", "Topic", "topic://tenant/namespace/topic", |text| {
        Some(super::form::topic_in_sight(cx, text)?.base())
            .filter(TopicName::is_scalable)
            .ok_or_else(|| "a scalable topic's name begins with topic://".to_owned())
    })
}

pub async fn split(form: &mut Form<'_>) -> Asked {
    let (topic, segment) = (topic(form), form.ask("segment", "Segment").number(0..=u32::MAX));
    filled!(topic, segment);
    Ok(Some(Request::SplitSegment { topic, segment }))
}

pub async fn merge(form: &mut Form<'_>) -> Asked {
    let topic = topic(form);
    let first = form.ask("first", "Segment").number(0..=u32::MAX);
    let second = form.ask("second", "Its neighbour").number(0..=u32::MAX);
    filled!(topic, first, second);
    Ok(Some(Request::MergeSegments { topic, segments: [first, second] }))
}
