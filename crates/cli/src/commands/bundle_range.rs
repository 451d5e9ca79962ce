//! `topics bundle-range`: the bundle of a topic, or of each of its partitions.

use crate::args::{Format, Global};
use crate::output;
use pulsarscope_client::api::{Api, uses_default_assigner};
use pulsarscope_client::{ErrorKind, Target};
use pulsarscope_core::TopicName;
use serde_json::json;

pub async fn run(global: &Global, topic: &TopicName) -> anyhow::Result<()> {
    let client = global.client()?;
    let api = Api(&client);
    let bundles = api.bundles(topic.namespace()).await?;
    let mut segments = Vec::new();
    let partitions = match topic.is_persistent() {
        true if topic.is_scalable() => {
            if topic.part_number().is_none() {
                segments
                    .extend(api.layout(topic).await?.segments.values().map(|own| own.name(topic)));
            }
            segments.len() as u32
        }
        true => match api.partitions(topic).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                output::note(&format!(
                    "{topic} does not exist; this is the bundle that it would be in"
                ));
                0
            }
            count => count?,
        },
        false if api.is_partitioned(topic).await? => {
            let first = topic.partition(0);
            anyhow::bail!(
                "{topic} is partitioned, and counting its partitions would assign a bundle; name one, such as {first}"
            )
        }
        false => 0,
    };
    let names: Vec<TopicName> = if partitions == 0 {
        vec![topic.clone()]
    } else if topic.is_scalable() {
        segments
    } else {
        (0..partitions).map(|index| topic.partition(index)).collect()
    };
    let computable = api
        .configuration(&Target::Service)
        .await
        .is_ok_and(|configuration| uses_default_assigner(&configuration));
    let ranges = api.bundles_of(&names, computable.then_some(&bundles)).await?;
    let placed = names.iter().zip(&ranges);
    let only = ranges.first().filter(|_| partitions == 0);
    match (global.output, only) {
        (Format::Json, _) => {
            let parts = placed
                .filter(|_| partitions > 0)
                .map(|(name, range)| json!({"topic": name, "range": range}));
            output::json(
                &json!({"topic": topic, "range": only, "partitions": parts.collect::<Vec<_>>()}),
            )
        }
        // Just the range, as pulsar-admin prints it.
        (Format::Table, Some(range)) => output::print(&range.to_string()),
        (Format::Table, None) => {
            let rows = placed.map(|(name, range)| vec![name.to_string(), range.to_string()]);
            output::print(&output::table(
                &[output::heading(&[&topic.part_noun().to_uppercase(), "BUNDLE"])]
                    .into_iter()
                    .chain(rows)
                    .collect::<Vec<_>>(),
            ))
        }
    }
}
