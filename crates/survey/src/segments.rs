//! Scalable topics and their segments. No list of topics names a segment, so each topic's layout
//! takes a call of its own.

use crate::{Survey, Surveyor, TopicRecord, TopicTable};
use compact_str::CompactString;
use pulsarscope_client::ErrorKind;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::scalable::{FIRST_RELEASE, Layout};
use pulsarscope_core::{NamespaceName, TopicName};

/// One listing of a namespace reads no more than this, the longest unread first.
const LAYOUTS_PER_LISTING: usize = 100;
const LAYOUTS_AT_ONCE: usize = 4;
/// Pulsar splits and merges by itself, so the layout of a topic whose page is open ages quickly.
const TRUSTED_MS: u64 = 3_000;

#[derive(Debug, Default)]
pub(super) struct KnownLayout {
    layout: Option<Layout>,
    asked_at: Option<u64>,
}

impl KnownLayout {
    /// Whether a record that the layout lacks may yet be right: a segment that is newer than it.
    pub fn may_have(&self, id: Option<u32>) -> bool {
        self.layout.as_ref().is_none_or(|layout| id > layout.segments.keys().next_back().copied())
    }
}

impl TopicTable {
    /// A segment that was a partition before a migration is listed as that.
    pub(super) fn segment_names(&self, namespace: &NamespaceName) -> Vec<String> {
        let mut names = Vec::new();
        for (local, known) in &self.layouts {
            let topic = TopicName::in_domain(Domain::Scalable, namespace, &**local);
            let segments = known.layout.iter().flat_map(|layout| layout.segments.values());
            names.extend(
                segments.filter(|own| !own.is_legacy()).map(|own| own.name(&topic).to_string()),
            );
        }
        names
    }

    fn layout(&self, local: &str) -> Option<&Layout> {
        self.layouts.get(local)?.layout.as_ref()
    }

    /// `None` unless the record is of a scalable topic whose layout has been read.
    pub fn active_segments(&self, record: &TopicRecord) -> Option<usize> {
        Some(self.layout(&record.base).filter(|_| record.is_scalable())?.active().len())
    }
}

impl Survey {
    /// For a segment, its topic's.
    pub fn layout(&self, topic: &TopicName) -> Option<&Layout> {
        let table = &self.namespaces.get(topic.namespace())?.topics;
        table.layout(topic.split().0).filter(|_| topic.is_scalable())
    }

    /// The topic, partition or segment that a call asks about.
    pub fn subject_of(&self, call: &Call) -> Option<TopicName> {
        let topic = call.topic.as_ref()?;
        let segment = call.segment_id().and_then(|id| self.layout(topic)?.segments.get(&id));
        Some(segment.map_or_else(|| topic.clone(), |own| own.name(topic)))
    }

    /// In the middle of an upgrade, some brokers can.
    pub fn may_have_scalable_topics(&self) -> bool {
        let versions = self.live_brokers().filter_map(|(_, broker)| broker.release());
        versions.chain(self.facts.release()).any(|version| version >= FIRST_RELEASE)
    }

    fn known_layout(&mut self, topic: &TopicName) -> Option<&mut KnownLayout> {
        let table = &mut self.namespaces.get_mut(topic.namespace())?.topics;
        table.layouts.get_mut(topic.split().0).filter(|_| topic.is_scalable())
    }
}

impl Surveyor {
    /// If they cannot be listed, those that were known stay.
    pub(super) async fn read_layouts(&self, namespace: &NamespaceName) {
        if namespace.is_v1() || !self.survey().may_have_scalable_topics() {
            return;
        }
        let listed = Api(&self.client).scalable_topics(namespace).await;
        let mut due = Vec::new();
        if let Some(record) = self.survey().namespaces.get_mut(namespace) {
            let table = &mut record.topics;
            if let Ok(names) = listed {
                let mut before = std::mem::take(&mut table.layouts);
                for topic in names.iter().filter_map(|name| name.parse::<TopicName>().ok()) {
                    let local = CompactString::from(topic.local_name());
                    let known = before.remove(&local).unwrap_or_default();
                    table.layouts.insert(local, known);
                }
                table.has_layouts = true;
            }
            due.extend(table.layouts.iter().map(|(local, known)| (known.asked_at, local.clone())));
        }
        due.sort();
        let read = async |(_, local): &(_, CompactString)| {
            self.read_layout(&TopicName::in_domain(Domain::Scalable, namespace, &**local)).await;
        };
        let reads = due.iter().take(LAYOUTS_PER_LISTING).map(|own| boxed(read(own)));
        bounded(LAYOUTS_AT_ONCE, reads.collect()).await;
    }

    /// Returns whether its segments are others than were known.
    async fn read_layout(&self, topic: &TopicName) -> bool {
        let (asked_at, reply) = (self.now(), Api(&self.client).layout(topic).await);
        let mut survey = self.survey();
        let Some(known) = survey.known_layout(topic) else { return reply.is_ok() };
        known.asked_at = Some(asked_at);
        match reply {
            Ok(layout) => known.layout.replace(layout) != known.layout,
            Err(error) => error.kind() == ErrorKind::NotFound && known.layout.is_some(),
        }
    }

    /// Has the next listing read it first.
    pub(super) fn doubt_layout(&self, topic: &TopicName) {
        self.survey().known_layout(topic).into_iter().for_each(|known| known.asked_at = None);
    }

    pub(super) async fn confirm_layout(&self, topic: &TopicName) {
        let asked_at = self.survey().known_layout(topic).and_then(|known| known.asked_at);
        let is_trusted = asked_at.is_some_and(|at| self.now() < at + TRUSTED_MS)
            && self.precautions.written_at() < asked_at;
        if !is_trusted && self.read_layout(topic).await {
            self.read_topic_lists(std::slice::from_ref(topic.namespace())).await;
        }
    }
}
