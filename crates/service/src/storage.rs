//! What each topic stores, and what holds it. No topic is loaded for it.

use pulsarscope_client::api::Api;
use pulsarscope_client::explain::{Selection, read_namespace};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::policy::{catalogue, number};
use pulsarscope_core::internal::storage::{Holder, Holding, Ledger, Retention, Stored, summed};
use pulsarscope_core::policy::Settings;
use pulsarscope_survey::ledgers::{self, Metadata};
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Batch, Listed, Partition, SurveyFilter, Surveyor};
use serde::Serialize;
use serde_json::Value;

const AT_ONCE: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub struct TopicStorage {
    pub topic: TopicName,
    /// One copy, with what is offloaded.
    pub bytes: u64,
    /// A partition that is not loaded does not show its last ledger.
    pub is_lower_bound: bool,
    pub offloaded_bytes: u64,
    /// All copies on the bookies, by the write quorum that is in force now.
    pub disk_bytes: Option<u64>,
    /// The largest first.
    pub held_by: Vec<Holding>,
}

impl TopicStorage {
    /// Of the partitions that are not loaded.
    pub fn cold_bytes(&self) -> u64 {
        self.held_by.iter().filter(|own| own.kind == Holder::NotLoaded).map(|own| own.bytes).sum()
    }
}

/// The value that the levels that were read lead to.
async fn in_force(client: &Client, shared: &Settings, listed: &Listed, key: &str) -> Option<Value> {
    let policy = catalogue::find(key).ok()?;
    let settings = read_own(client, inheriting(shared, listed), listed, policy).await;
    Some(settings.explain_one(policy, None).outcome?.0)
}

async fn of_loaded(client: &Client, part: &Partition, metadata: Metadata) -> Result<Stored, Error> {
    let internal = Api(client).internal_stats(&Target::Service, &part.name).await?;
    let open = internal.filled_ledgers().next_back().unwrap_or_default();
    let closed = |ledger: &Ledger| {
        // One that has closed between the two readings has its figures only in the second.
        let later = internal.ledgers.iter().find(|own| own.ledger_id == ledger.id);
        later.map_or(*ledger, |own| Ledger {
            entries: own.entries,
            bytes: own.size.max(0) as u64,
            ..*ledger
        })
    };
    let cursor = |name: &String| Some((name.clone(), internal.acknowledged(name)?));
    Ok(Stored {
        closed: metadata.ledgers.iter().filter(|own| own.id < open.ledger_id).map(closed).collect(),
        open: Ledger {
            id: open.ledger_id,
            entries: open.entries,
            bytes: open.size.max(0) as u64,
            ..Ledger::default()
        },
        cursors: metadata.cursors.keys().filter_map(cursor).collect(),
    })
}

async fn of_topic(
    client: &Client,
    shared: &Settings,
    listed: &Listed,
) -> Result<TopicStorage, Error> {
    let kept = in_force(client, shared, listed, "retention").await;
    // If it is not known, nothing is promised.
    let retention = kept.map_or(Retention { minutes: -1, mebibytes: -1 }, |value| Retention {
        minutes: number(&value, "retentionTimeInMinutes"),
        mebibytes: number(&value, "retentionSizeInMB"),
    });
    let (mut bytes, mut offloaded_bytes, mut holdings) = (0, 0, Vec::new());
    for part in &listed.parts {
        let metadata = Metadata::read(client, &part.name).await?;
        offloaded_bytes += metadata
            .ledgers
            .iter()
            .filter(|own| own.is_offloaded)
            .map(|own| own.bytes)
            .sum::<u64>();
        if part.loaded {
            let stored = of_loaded(client, part, metadata).await?;
            bytes += stored.bytes();
            holdings.extend(stored.holdings(retention, client.transport().now()));
        } else {
            bytes += metadata.bytes();
            let (kind, name) = (Holder::NotLoaded, String::new());
            holdings.push(Holding {
                kind,
                name,
                bytes: metadata.bytes(),
                frees_soon: 0,
                frees_later: 0,
            });
        }
    }
    let persistence = in_force(client, shared, listed, "persistence").await;
    let copies =
        persistence.and_then(|value| u64::try_from(number(&value, "bookkeeperWriteQuorum")).ok());
    Ok(TopicStorage {
        topic: listed.topic.clone(),
        bytes,
        is_lower_bound: listed.parts.iter().any(|part| !part.loaded),
        offloaded_bytes,
        disk_bytes: copies.map(|copies| bytes.saturating_sub(offloaded_bytes) * copies),
        held_by: summed(holdings),
    })
}

pub async fn batch(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    from: Option<&str>,
) -> Result<Batch<TopicStorage>, Error> {
    let (page, mut batch) = surveyor.turn(area, from).await?;
    let Some(mut page) = page.filter(|page| !page.topics.is_empty()) else { return Ok(batch) };
    let scalable = page.topics.iter().filter(|own| own.topic.is_scalable());
    batch.notes.extend(scalable.map(|own| {
        format!("Pulsar does not show the ledgers of {}, a scalable topic.", own.topic)
    }));
    page.topics.retain(|own| own.topic.kind() == Domain::Persistent);
    let selection =
        Selection { policy: Some(catalogue::find("retention")?), ..Selection::default() };
    let shared = read_namespace(client, &page.namespace, &selection).await?.settings;
    ledgers::prepare(client, &page.topics).await;
    let reads = page.topics.iter().map(|listed| boxed(of_topic(client, &shared, listed)));
    for (listed, read) in page.topics.iter().zip(bounded(AT_ONCE, reads.collect()).await) {
        match read {
            Ok(storage) => batch.rows.push(storage),
            Err(error) => batch.notes.push(format!("{} was not read: {error}.", listed.topic)),
        }
    }
    Ok(batch)
}
