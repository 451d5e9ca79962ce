//! Searching, sorting and paging topics and namespaces.

use super::status::broker_names;
use super::views::{Loaded, NamespaceRow, Page, TopicRow};
use crate::BundleState;
use crate::internal::survey::{NamespaceRecord, Placement, Survey, TopicRecord};
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::internal::load::{self, Load, Metric};
use pulsarscope_core::internal::{is_internal_topic, split_partition};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use std::cmp::Ordering;
use std::collections::BTreeSet;

const PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 1000;

/// The parameters that all lists share.
pub struct ListQuery {
    /// Lower-case words, all of which must occur in the name.
    words: Vec<String>,
    /// Largest first, and unknown last. Without one, by name.
    metric: Option<Metric>,
    reversed: bool,
    offset: usize,
    limit: usize,
    with_system: bool,
}

impl ListQuery {
    pub fn of(query: &Query) -> Self {
        let number = |name| query.get(name).and_then(|text| text.parse::<usize>().ok());
        // A pasted full name, or a partition's, finds its topic.
        let bare =
            |word: &str| split_partition(word.rsplit("://").next().unwrap_or(word)).0.to_owned();
        Self {
            words: query
                .get("q")
                .unwrap_or_default()
                .to_lowercase()
                .split_whitespace()
                .map(bare)
                .collect(),
            metric: query.get("sort").and_then(Metric::parse),
            reversed: query.flag("reverse"),
            offset: number("offset").unwrap_or(0),
            limit: number("limit").unwrap_or(PAGE_SIZE).clamp(1, MAX_PAGE_SIZE),
            with_system: query.flag("system"),
        }
    }

    fn matches(&self, lower_case_name: &str) -> bool {
        self.words.iter().all(|word| lower_case_name.contains(word.as_str()))
    }

    /// `items` come in name order. Only the page itself is sorted in full.
    fn page<T, R>(
        &self,
        items: Vec<(Option<f64>, T)>,
        hidden: usize,
        row: impl FnMut(T) -> R,
    ) -> Page<R> {
        let total = items.len();
        let offset = self.offset.min(total.saturating_sub(1) / self.limit * self.limit);
        let mut items: Vec<(usize, (Option<f64>, T))> = items.into_iter().enumerate().collect();
        let direction = |order: Ordering| if self.reversed { order.reverse() } else { order };
        let order = |a: &(usize, (Option<f64>, T)), b: &(usize, (Option<f64>, T))| match (
            self.metric,
            a.1.0,
            b.1.0,
        ) {
            (None, ..) => direction(a.0.cmp(&b.0)),
            (_, Some(x), Some(y)) => direction(y.total_cmp(&x)).then(a.0.cmp(&b.0)),
            (_, x, y) => x.is_none().cmp(&y.is_none()).then(a.0.cmp(&b.0)),
        };
        if offset + self.limit < total {
            items.select_nth_unstable_by(offset + self.limit, order);
            items.truncate(offset + self.limit);
        }
        if offset > 0 {
            items.select_nth_unstable_by(offset, order);
            items.drain(..offset);
        }
        items.sort_unstable_by(order);
        Page {
            rows: items.into_iter().map(|(_, (_, item))| item).map(row).collect(),
            offset,
            total,
            hidden,
        }
    }
}

/// A namespace with its bundles' owners worked out.
pub struct Located<'a> {
    pub survey: &'a Survey,
    pub name: &'a NamespaceName,
    pub record: &'a NamespaceRecord,
    pub placements: Vec<Placement>,
}

impl<'a> Located<'a> {
    pub fn new(
        survey: &'a Survey,
        (name, record): (&'a NamespaceName, &'a NamespaceRecord),
    ) -> Self {
        Self { survey, name, record, placements: survey.placements(record) }
    }

    pub fn placement(&self, topic: &TopicRecord) -> Option<&Placement> {
        self.placements.get(self.record.index_of(topic)?)
    }

    pub fn load(&self, parts: &[TopicRecord]) -> Option<Load> {
        load::total(parts.iter().map(|part| self.survey.load_of(part, self.placement(part))))
    }

    pub fn loaded(&self, parts: &[TopicRecord]) -> Loaded {
        let loaded = self.load(parts).map_or(0, |load| load.topics as usize);
        match loaded {
            0 if parts.iter().all(|part| self.survey.is_reported(self.placement(part))) => {
                Loaded::No
            }
            0 => Loaded::Unknown,
            _ if loaded < parts.len() => Loaded::Partly,
            _ => Loaded::Yes,
        }
    }
}

/// Which topics a list covers.
#[derive(Default)]
pub struct TopicFilter {
    pub namespace: Option<NamespaceName>,
    /// With a bundle, partitions are listed singly.
    pub bundle: Option<BundleRange>,
    /// What the broker says the bundle holds, where that cannot be computed.
    pub members: Option<BTreeSet<String>>,
}

pub fn topics(survey: &Survey, query: &ListQuery, filter: &TopicFilter) -> Page<TopicRow> {
    let wanted = survey
        .namespaces
        .iter()
        .filter(|(name, _)| filter.namespace.as_ref().is_none_or(|only| only == *name));
    let namespaces: Vec<Located<'_>> = wanted.map(|entry| Located::new(survey, entry)).collect();
    let (mut found, mut hidden, mut name) = (Vec::new(), 0, String::new());
    for namespace in &namespaces {
        let system = namespace.name.is_system();
        let prefix = format!("{}/", namespace.name).to_lowercase();
        let in_bundle = |part: &TopicRecord, range: BundleRange| match &filter.members {
            Some(members) if part.persistent => {
                members.contains(&part.name(namespace.name).to_string())
            }
            _ => part.position.is_some_and(|position| range.contains(position)),
        };
        let groups: Box<dyn Iterator<Item = &[TopicRecord]>> = match filter.bundle {
            Some(range) => Box::new(
                namespace
                    .record
                    .topics
                    .records()
                    .iter()
                    .filter(move |part| in_bundle(part, range))
                    .map(std::slice::from_ref),
            ),
            None => Box::new(namespace.record.topics.topics()),
        };
        for parts in groups {
            let Some(first) = parts.first() else { continue };
            if !query.words.is_empty() && !query.matches(searchable(&mut name, &prefix, first)) {
                continue;
            }
            if !query.with_system && (system || is_internal_topic(&first.base)) {
                hidden += 1;
                continue;
            }
            found.push((
                query.metric.and_then(|metric| Some(metric.of(&namespace.load(parts)?))),
                (namespace, first, parts),
            ));
        }
    }
    let names = broker_names(survey);
    query.page(found, hidden, |(namespace, first, parts)| {
        let whole = filter.bundle.is_none() && first.partition.is_some();
        let slots: BTreeSet<usize> =
            parts.iter().filter_map(|part| namespace.placement(part)?.owner()).collect();
        TopicRow {
            name: if whole {
                TopicName::from_parts(first.persistent, namespace.name, &*first.base)
            } else {
                first.name(namespace.name)
            },
            partitions: if whole { parts.len() } else { 0 },
            loaded: namespace.loaded(parts),
            load: namespace.load(parts),
            brokers: slots.iter().filter_map(|slot| names.get(slot).cloned()).collect(),
        }
    })
}

/// `tenant/namespace/topic` in lower case, in a buffer that a million topics share.
fn searchable<'a>(buffer: &'a mut String, prefix: &str, topic: &TopicRecord) -> &'a str {
    buffer.clear();
    buffer.push_str(prefix);
    if topic.base.is_ascii() {
        buffer.push_str(&topic.base);
        buffer.make_ascii_lowercase();
    } else {
        buffer.push_str(&topic.base.to_lowercase());
    }
    buffer
}

pub fn namespaces(survey: &Survey, query: &ListQuery) -> Page<NamespaceRow> {
    let matching =
        survey.namespaces.iter().filter(|(name, _)| query.matches(&name.as_str().to_lowercase()));
    let (shown, hidden): (Vec<_>, Vec<_>) =
        matching.partition(|(name, _)| query.with_system || !name.is_system());
    let rows = shown.into_iter().map(|(name, record)| {
        let placements = survey.placements(record);
        let own = record
            .topics
            .topics()
            .filter_map(<[_]>::first)
            .filter(|topic| query.with_system || !is_internal_topic(&topic.base));
        let known = placements.iter().all(|placement| placement.state != BundleState::Unknown);
        let row = NamespaceRow {
            name: name.clone(),
            topics: record.topics.is_listed.then(|| own.count()),
            bundles: placements.len(),
            owned: known
                .then(|| placements.iter().filter(|placement| placement.owner().is_some()).count()),
            load: load::total(survey.bundle_loads(record, &placements)),
            overrides: record.overrides.iter().map(|title| (*title).to_owned()).collect(),
            problem: record
                .problem
                .as_ref()
                .or(record.topics_problem.as_ref())
                .map(ToString::to_string),
        };
        let figure = match query.metric {
            Some(Metric::Topics) => row.topics.map(|count| count as f64),
            metric => metric.zip(row.load).map(|(metric, load)| metric.of(&load)),
        };
        (figure, row)
    });
    query.page(rows.collect(), hidden.len(), |row| row)
}
