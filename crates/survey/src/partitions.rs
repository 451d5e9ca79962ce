//! How many partitions a topic is declared with. Pulsar deletes idle partitions one by one and keeps
//! the partitioned topic, so its list of topics does not tell.

use crate::{Survey, Surveyor};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::units::{count, list, plural};
use pulsarscope_core::{NamespaceName, TopicName};

/// Each count takes a call, so one listing asks for no more than this. A count is asked for once,
/// and again when the topic's partitions come or go.
const COUNTS_PER_LISTING: usize = 250;
const COUNTS_AT_ONCE: usize = 8;
/// How long the count of a topic whose page is open is trusted.
const TRUSTED_MS: u64 = 30_000;
const INDEXES_NAMED: usize = 8;

/// What was last learnt of one partitioned topic.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Declared {
    pub count: Option<u32>,
    pub asked_at: Option<u64>,
    /// How many of its partitions existed when the count came.
    pub existing: usize,
}

/// A partitioned topic's size, and how much of it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionCount {
    /// Without `exact`, the least that its partitions' names prove.
    pub declared: usize,
    pub exact: bool,
    pub missing: usize,
}

/// The same, with the indexes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitions {
    pub count: PartitionCount,
    /// In order.
    existing: Vec<u32>,
}

impl Partitions {
    pub fn missing(&self) -> impl Iterator<Item = u32> {
        (0..=u32::MAX)
            .take(self.count.declared)
            .filter(|index| self.existing.binary_search(index).is_err())
    }

    /// `partition 2`, or `partitions 0, 1 and 3`.
    pub fn missing_named(&self) -> String {
        let mut names: Vec<String> =
            self.missing().take(INDEXES_NAMED).map(|index| index.to_string()).collect();
        let more = self.count.missing.saturating_sub(names.len());
        names.extend((more > 0).then(|| format!("{} more", count(more as u64))));
        format!("partition{} {}", if self.count.missing == 1 { "" } else { "s" }, list(&names))
    }

    /// `3 of 4 partitions are missing`.
    pub fn shortage(&self) -> String {
        let PartitionCount { declared, exact, missing } = self.count;
        if self.existing.is_empty() && !exact {
            return "All its partitions are missing".to_owned();
        }
        let verb = if missing == 1 { "is" } else { "are" };
        format!("{} of {} {verb} missing", count(missing as u64), plural(declared, "partition"))
    }
}

impl Survey {
    /// `None` unless the name is a partitioned topic's.
    pub fn partitions(&self, topic: &TopicName) -> Option<Partitions> {
        let table = &self.namespaces.get(topic.namespace())?.topics;
        let records = table.find(topic);
        Some(Partitions {
            count: table.partition_count(records).filter(|_| topic.partition_index().is_none())?,
            existing: records
                .iter()
                .filter(|own| own.exists())
                .filter_map(|own| own.partition)
                .collect(),
        })
    }

    fn declared(&self, topic: &TopicName) -> Option<Declared> {
        let table = &self.namespaces.get(topic.namespace())?.topics;
        table
            .declared
            .get(topic.local_name())
            .copied()
            .filter(|_| topic.kind() == Domain::Persistent)
    }
}

impl Surveyor {
    /// `None` if they cannot be listed, as in an older snapshot.
    pub(super) async fn list_partitioned(&self, namespace: &NamespaceName) -> Option<Vec<String>> {
        let call = Call::on_namespace(routes::PARTITIONED_TOPICS, namespace);
        self.client.get(&Target::Service, &call).await.ok()
    }

    /// Those that visibly lack partitions come first, and those that were asked about in vain last.
    pub(super) async fn read_partition_counts(&self, namespaces: &[NamespaceName]) {
        let mut due = Vec::new();
        {
            let survey = self.survey();
            for (name, record) in
                namespaces.iter().filter_map(|name| survey.namespaces.get_key_value(name))
            {
                due.extend(record.topics.uncounted().map(|(local, declared, has_gaps)| {
                    let failed_at = declared.asked_at.filter(|_| declared.count.is_none());
                    ((failed_at, !has_gaps), TopicName::from_parts(true, name, local))
                }));
            }
        }
        due.sort_by_key(|(order, _)| *order);
        let reads = due.iter().take(COUNTS_PER_LISTING);
        bounded(COUNTS_AT_ONCE, reads.map(|(_, topic)| boxed(self.read_count(topic))).collect())
            .await;
    }

    async fn read_count(&self, topic: &TopicName) {
        let count = Api(&self.client).partitions(topic).await.ok().filter(|count| *count > 0);
        if let Some(record) = self.survey().namespaces.get_mut(topic.namespace()) {
            record.topics.set_count(topic, count, self.now());
        }
    }

    /// Makes sure of the count, or the segments, of a topic that someone is looking at.
    pub async fn confirm_partition_count(&self, topic: &TopicName) {
        if topic.is_scalable() {
            return self.confirm_layout(&topic.base()).await;
        }
        let Some(before) = self.survey().declared(topic) else { return };
        if before.asked_at.is_some_and(|at| self.now() < at + TRUSTED_MS) {
            return;
        }
        self.read_count(topic).await;
        // Partitions that were added since the last listing are not missing.
        if self.survey().declared(topic).is_some_and(|now| now.count != before.count) {
            self.read_topic_lists(std::slice::from_ref(topic.namespace())).await;
        }
    }
}
