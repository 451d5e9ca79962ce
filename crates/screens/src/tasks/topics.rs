//! A topic as a whole.

use super::form::{Form, number_in};
use super::{Asked, filled};
use pulsarscope_client::api::Api;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_engine::scalable::SEGMENTS;
use pulsarscope_engine::topic::MAX_PARTITIONS;
use pulsarscope_engine::{Request, names};
use pulsarscope_protocol::page::Param;

pub async fn create(form: &mut Form<'_>) -> Asked {
    let namespace = form.namespace();
    let local = form.ask("name", "Name").required(names::topic);
    let has_scalable = form.cx.surveyor().survey().may_have_scalable_topics();
    let kinds: &[&str] = match has_scalable {
        true => &["persistent", "non-persistent", "scalable"],
        false => &["persistent", "non-persistent"],
    };
    if has_scalable && form.cx.text(Param::Field("kind")) == "scalable" {
        let segments = form.ask("segments", "Segments").start("1").number(SEGMENTS);
        form.ask("kind", "Kind").one(kinds);
        filled!(namespace, local, segments);
        let topic = TopicName::in_domain(Domain::Scalable, &namespace, local);
        return Ok(Some(Request::CreateScalableTopic { topic, segments }));
    }
    let partitions = form
        .ask("partitions", "Partitions")
        .example("none")
        .optional(|typed| number_in(typed, 0..=MAX_PARTITIONS));
    let kind = form.ask("kind", "Kind").one(kinds);
    filled!(namespace, local, partitions, kind);
    let topic = TopicName::from_parts(kind == "persistent", &namespace, local);
    Ok(Some(Request::CreateTopic { topic, partitions: partitions.unwrap_or(0) }))
}

pub async fn add_partitions(form: &mut Form<'_>) -> Asked {
    let topic = form.whole_topic();
    filled!(topic);
    let now =
        if topic.is_scalable() { 0 } else { Api(form.cx.client()).partitions(&topic).await? };
    let total = match now {
        // Its plan says why it can have none.
        0 => Some(0),
        now => form
            .ask("partitions", "Partitions in all")
            .example(&format!("more than {now}"))
            .number(now + 1..=MAX_PARTITIONS),
    };
    Ok(total.map(|total| Request::AddPartitions { topic, total }))
}

pub async fn create_missed_partitions(form: &mut Form<'_>) -> Asked {
    Ok(form.whole_topic().map(|topic| Request::CreateMissedPartitions { topic }))
}

pub async fn load(form: &mut Form<'_>) -> Asked {
    Ok(form.topic().map(|topic| Request::LoadTopic { topic }))
}

pub async fn unload(form: &mut Form<'_>) -> Asked {
    Ok(form.topic().map(|topic| Request::UnloadTopic { topic }))
}

pub async fn compact(form: &mut Form<'_>) -> Asked {
    Ok(form.topic().map(|topic| Request::Compact { topic }))
}

pub async fn offload(form: &mut Form<'_>) -> Asked {
    Ok(form.topic().map(|topic| Request::Offload { topic }))
}

pub async fn delete(form: &mut Form<'_>) -> Asked {
    let topic = form.whole_topic();
    filled!(topic);
    Ok(Some(Request::DeleteTopic {
        topic,
        force: form.ask("force", "Disconnect its clients").flag(),
    }))
}
