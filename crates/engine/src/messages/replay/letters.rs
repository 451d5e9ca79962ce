//! The letters of one partition that are wanted and not yet replayed.

use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error, ErrorKind, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_messages::cursors::Acknowledged;
use pulsarscope_messages::filter::Filter;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::{Extent, Id, Query, Search};
use std::collections::{BTreeMap, BTreeSet};

/// Pulsar does not show what is acknowledged within a batch, so this property of the subscription
/// lists it, as `ledger:entry=0,2;…`.
const PARTLY_REPLAYED: &str = "pulsarscope.v1.replayed";
const WINDOW_BYTES: usize = 8 << 20;

/// What the subscription has recorded.
#[derive(Default)]
pub struct Recorded {
    /// `None` if there is no subscription yet.
    pub acknowledged: Option<Acknowledged>,
    pub in_batches: BTreeMap<Position, BTreeSet<usize>>,
    others: BTreeMap<String, String>,
}

impl Recorded {
    pub async fn read(client: &Client, part: &TopicName, name: &str) -> Result<Self, Error> {
        let internal = Api(client).internal_stats(&Target::Service, part).await?;
        let Some(acknowledged) = internal.cursor(name).and_then(Acknowledged::of) else {
            return Ok(Self::default());
        };
        let mut stats = Api(client).stats(&Target::Service, part).await?;
        let mut others =
            stats.subscriptions.remove(name).unwrap_or_default().subscription_properties;
        let batch = |text: &str| {
            let (position, indexes) = text.split_once('=')?;
            let indexes = indexes.split(',').filter_map(|own| own.parse().ok()).collect();
            Some((Position::parse(Some(&position.to_owned()))?, indexes))
        };
        let listed = others.remove(PARTLY_REPLAYED).unwrap_or_default();
        let mut in_batches: BTreeMap<_, _> = listed.split(';').filter_map(batch).collect();
        in_batches.retain(|position, _| !acknowledged.has(*position));
        Ok(Self { acknowledged: Some(acknowledged), in_batches, others })
    }

    pub fn has(&self, id: Id) -> bool {
        let in_batch = self.in_batches.get(&id.position).zip(id.index);
        self.acknowledged.as_ref().is_some_and(|own| own.has(id.position))
            || in_batch.is_some_and(|(done, index)| done.contains(&index))
    }

    /// All of the subscription's, since Pulsar replaces them together.
    pub fn properties(&self) -> BTreeMap<String, String> {
        let batch = |(position, indexes): (&Position, &BTreeSet<usize>)| {
            format!("{position}={}", Vec::from_iter(indexes.iter().map(usize::to_string)).join(","))
        };
        let listed = Vec::from_iter(self.in_batches.iter().map(batch)).join(";");
        let own = (!listed.is_empty()).then(|| (PARTLY_REPLAYED.to_owned(), listed));
        self.others.clone().into_iter().chain(own).collect()
    }
}

pub struct Letters {
    pub recorded: Recorded,
    /// `None` if the partition has none of the named ones.
    search: Option<Search>,
}

impl Letters {
    pub async fn begin(
        client: &Client,
        part: &TopicName,
        subscription: &str,
        ids: &[Id],
        filter: &Filter,
    ) -> Result<Self, Error> {
        let recorded = Recorded::read(client, part, subscription).await?;
        let extent = match &recorded.acknowledged {
            _ if !ids.is_empty() => Extent::Only(ids.to_vec()),
            Some(_) => Extent::Backlog(subscription.to_owned()),
            None => Extent::All,
        };
        let query = Query { filter: filter.clone(), extent, ..Query::default() };
        let search = match Search::begin(client, std::slice::from_ref(part), query).await {
            Err(error) if error.kind() == ErrorKind::NotFound && !ids.is_empty() => None,
            search => Some(search?),
        };
        if search.as_ref().is_some_and(|own| own.is_masked) {
            let why = format!("cannot replay {}: its messages are masked for you", part.base());
            return Err(Error::new(ErrorKind::Forbidden, why));
        }
        Ok(Self { recorded, search })
    }

    pub fn is_over(&self) -> bool {
        self.search.as_ref().is_none_or(Search::is_over)
    }

    /// The oldest first. It reads only if it has none at hand, and may then find none.
    pub async fn next_window(&mut self, most: usize) -> Result<Vec<Record>, Error> {
        let (mut window, mut weight) = (Vec::new(), 0);
        let Some(search) = &mut self.search else { return Ok(window) };
        let mut has_taken = false;
        while window.len() < most
            && weight < WINDOW_BYTES
            && let Some(letter) = search.take()
        {
            has_taken = true;
            if !self.recorded.has(Id::of(&letter)) {
                weight += letter.weight();
                window.push(letter);
            }
        }
        if !has_taken && !search.is_over() {
            search.step().await?;
        }
        Ok(window)
    }
}
