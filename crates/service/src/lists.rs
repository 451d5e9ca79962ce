//! The lists of topics, namespaces and tenants.

use crate::ranking::{ListQuery, Ranking, Rows};
use crate::search::Search;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::{self, Load, Metric};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_engine::broker_names;
use pulsarscope_protocol::views::{BrokerName, Loaded, NamespaceRow, TopicRow};
use pulsarscope_survey::{
    NamespaceRecord, Numbering, Placement, Presence, Survey, SurveyFilter, Surveyor, TopicKey,
    TopicRecord, TopicTable,
};
use std::collections::{BTreeMap, BTreeSet};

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

    pub fn coverage(&self, parts: &[TopicRecord]) -> Coverage {
        self.survey.coverage_of_parts(parts.iter().map(|part| (part, self.placement(part))))
    }

    pub fn loaded(&self, parts: &[TopicRecord]) -> Loaded {
        let presence = |part| self.survey.presence(self.name, part, self.placement(part));
        let all: Vec<Presence> = parts.iter().map(presence).collect();
        match all.iter().filter(|own| **own == Presence::Loaded).count() {
            0 if parts.first().is_some_and(|own| own.is_emptied() && own.is_scalable()) => {
                Loaded::Unknown
            }
            0 if parts.first().is_some_and(|first| first.is_emptied()) => Loaded::Missing,
            0 if all.contains(&Presence::Unknown) => Loaded::Unknown,
            0 if all.contains(&Presence::Unreported) => Loaded::Unreported,
            0 => Loaded::No,
            loaded if loaded < parts.len() => Loaded::Partly,
            _ => Loaded::Yes,
        }
    }
}

/// Which topics a list covers.
pub struct TopicFilter {
    pub area: SurveyFilter,
    /// With a bundle, partitions are listed singly.
    pub bundle: Option<BundleRange>,
    /// What the broker says the bundle holds, where that cannot be computed.
    pub members: Option<BTreeSet<String>>,
}

impl TopicFilter {
    fn first_row<'a>(&self, records: &'a [TopicRecord]) -> Option<&'a [TopicRecord]> {
        records.chunk_by(|a, b| b.continues(a) && self.bundle.is_none()).next()
    }

    fn has(&self, namespace: &NamespaceName, part: &TopicRecord) -> bool {
        self.bundle.is_none_or(|range| match &self.members {
            Some(members) if part.kind == Domain::Persistent => {
                members.contains(&part.name(namespace).to_string())
            }
            _ => part.position.is_some_and(|position| range.contains(position)),
        })
    }
}

/// Besides the metrics, topics sort by this.
pub const BY_PARTITIONS: &str = "partitions";

/// Only the order is taken at once. A topic that is deleted before its row is made is left out.
pub fn topics<'a>(
    surveyor: &'a Surveyor,
    query: &ListQuery,
    filter: &'a TopicFilter,
) -> Rows<'a, TopicRow> {
    let (numbering, numbers) = ordered_topics(&surveyor.survey(), query, filter);
    numbers.in_chunks(move |numbers| {
        let survey = &*surveyor.survey();
        let (brokers, mut located) = (broker_names(survey), BTreeMap::new());
        let row = |number: &u32| {
            let (entry, key) = numbering.find(survey, *number)?;
            let key = if filter.bundle.is_some() { key } else { key.whole() };
            let namespace = located.entry(entry.0).or_insert_with(|| Located::new(survey, entry));
            topic_row(namespace, filter, &key, &brokers)
        };
        numbers.iter().filter_map(row).collect()
    })
}

/// Each topic is given by the number of its first record.
fn ordered_topics<'a>(
    survey: &Survey,
    query: &ListQuery,
    filter: &TopicFilter,
) -> (Numbering, Rows<'a, u32>) {
    let wanted = survey.namespaces.iter().filter(|(name, _)| filter.area.contains(name));
    let wanted = Vec::from_iter(wanted);
    let numbering = Numbering::of(&wanted);
    let namespaces = Vec::from_iter(wanted.into_iter().map(|entry| Located::new(survey, entry)));
    let by_figure = Metric::parse(&query.sort).is_some() || query.sort == BY_PARTITIONS;
    let ranking = Ranking::of_long(query, by_figure, |ranking| {
        for (namespace, first) in namespaces.iter().zip(numbering.firsts()) {
            rank_topics(namespace, query, filter, first, ranking);
        }
    });
    (numbering, ranking.finish().detached(Some))
}

fn topic_row(
    namespace: &Located<'_>,
    filter: &TopicFilter,
    key: &TopicKey,
    brokers: &BTreeMap<usize, BrokerName>,
) -> Option<TopicRow> {
    let parts = filter.first_row(namespace.record.topics.at(key))?;
    let first = parts.first()?;
    let partitions =
        namespace.record.topics.partition_count(parts).filter(|_| filter.bundle.is_none());
    let slots: BTreeSet<usize> =
        parts.iter().filter_map(|part| namespace.placement(part)?.owner()).collect();
    let is_whole = filter.bundle.is_none();
    Some(TopicRow {
        name: if is_whole { first.topic(namespace.name) } else { first.name(namespace.name) },
        segments: namespace.record.topics.active_segments(first).filter(|_| is_whole),
        partitions: partitions.map_or(0, |count| count.declared),
        missing_partitions: partitions.map_or(0, |count| count.missing),
        may_have_more: partitions.is_some_and(|count| !count.exact),
        loaded: namespace.loaded(parts),
        load: namespace.load(parts),
        coverage: namespace.coverage(parts),
        brokers: slots.iter().filter_map(|slot| brokers.get(slot).cloned()).collect(),
    })
}

fn rank_topics(
    namespace: &Located<'_>,
    query: &ListQuery,
    filter: &TopicFilter,
    first: u32,
    ranking: &mut Ranking<u32>,
) {
    let Located { survey, name, record, placements } = namespace;
    let (table, metric) = (&record.topics, Metric::parse(&query.sort));
    let (system, search) = (name.is_system(), Search::new(&query.words, name.as_str()));
    let is_hidden = |internal: bool| !query.with_system && (system || internal);
    // Then no topic's figures depend on which bundle it is in.
    let all_served = placements.iter().all(|placement| placement.state != BundleState::Unowned);
    let declared = |parts: &[TopicRecord]| {
        let partitions = table.partition_count(parts).map(|count| count.declared);
        Some(partitions.or_else(|| table.active_segments(parts.first()?))? as f64)
    };
    let figure = |parts: &[TopicRecord]| match metric {
        None => parts.first()?.partition.map(|_| parts.len() as f64),
        Some(metric) => {
            Some(metric.of(&namespace.coverage(parts).complete(namespace.load(parts), metric)?))
        }
    };
    let passes = |parts: &[TopicRecord]| {
        let load = || namespace.coverage(parts).complete(namespace.load(parts), Metric::Clients);
        query.conditions.is_empty() || query.conditions.admit(load())
    };
    if filter.bundle.is_some() {
        for (index, part) in (first..)
            .zip(table.records())
            .filter(|(_, part)| filter.has(name, part) && query.admits(part.partition))
            .filter(|(_, part)| search.finds(part, "") && passes(std::slice::from_ref(part)))
        {
            match is_hidden(part.internal) {
                true => ranking.hidden += 1,
                false => ranking.offer(|_| figure(std::slice::from_ref(part)), index),
            }
        }
        return;
    }
    let passes: Option<Test<'_>> = if query.conditions.is_empty() { None } else { Some(&passes) };
    let sieve = Sieve { table, search, passes, hidden: [false, true].map(is_hidden), first };
    match metric {
        Some(metric) if all_served || Coverage::is_kept(metric) => {
            sieve.offer_each(ranking, |parts| match parts {
                [only] => survey.figure_of(only, metric),
                all => survey.figure_of_parts(all, metric),
            })
        }
        Some(_) => sieve.offer_each(ranking, figure),
        None => sieve.offer_each(ranking, |parts| {
            parts.first()?.is_partitioned().then(|| declared(parts))?
        }),
    }
}

type Test<'a> = &'a dyn Fn(&[TopicRecord]) -> bool;

/// Which of a namespace's topics are in the list.
struct Sieve<'a> {
    table: &'a TopicTable,
    search: Search<'a>,
    passes: Option<Test<'a>>,
    /// Whether the users' topics are hidden, and whether Pulsar's own are.
    hidden: [bool; 2],
    /// The number of the namespace's first record.
    first: u32,
}

impl Sieve<'_> {
    /// Generic, so that each kind of figure gets a tight loop of its own.
    #[inline(never)]
    fn offer_each(
        self,
        ranking: &mut Ranking<u32>,
        figure: impl Fn(&[TopicRecord]) -> Option<f64>,
    ) {
        let Self { table, mut search, passes, hidden: [hides_users, hides_internal], first } = self;
        for topic in table.indexed_to_read(ranking.reads_all() && search.finds_all()) {
            if !search.finds_next(&topic) || passes.is_some_and(|passes| !passes(topic.parts)) {
                continue;
            }
            if hides_users || (hides_internal && topic.internal) {
                ranking.hidden += 1;
            } else {
                ranking.offer(|_| figure(topic.parts), first + topic.start);
            }
        }
    }
}

/// Besides the metrics, namespaces sort by this.
pub const BY_BUNDLES: &str = "bundles";

pub fn namespaces(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
) -> Rows<'static, NamespaceRow> {
    let metric = Metric::parse(&query.sort);
    let mut ranking = Ranking::new(query, metric.is_some() || query.sort == BY_BUNDLES);
    for (name, record) in survey
        .namespaces
        .iter()
        .filter(|(name, _)| area.contains(name) && query.matches(name.as_str()))
    {
        if name.is_system() && !query.with_system {
            ranking.hidden += 1;
            continue;
        }
        let placements = survey.placements(record);
        let known = placements.iter().all(|placement| placement.state != BundleState::Unknown);
        let topics =
            || if query.with_system { record.topics.topics().count() } else { record.topics.own };
        let row = NamespaceRow {
            name: name.clone(),
            topics: record.topics.is_listed.then(topics),
            bundles: placements.len(),
            owned: known
                .then(|| placements.iter().filter(|placement| placement.owner().is_some()).count()),
            load: load::total(survey.bundle_loads(record, &placements)),
            coverage: survey.coverage_of(record, &placements),
            overrides: record.overrides.iter().map(|title| (*title).to_owned()).collect(),
            problem: record
                .problem
                .as_ref()
                .or(record.topics_problem.as_ref())
                .map(ToString::to_string),
        };
        if !query.conditions.admit(row.coverage.complete(row.load, Metric::Clients)) {
            continue;
        }
        let figure = |row: &NamespaceRow| match metric {
            None => row.owned.map(|count| count as f64),
            Some(Metric::Topics) => row.topics.map(|count| count as f64),
            Some(metric) => row.coverage.complete(row.load, metric).map(|load| metric.of(&load)),
        };
        ranking.offer(figure, row);
    }
    ranking.finish()
}

/// Of one tenant's namespaces.
#[derive(Clone, Copy, Default)]
pub struct TenantTotals {
    pub namespaces: u64,
    pub topics: u64,
    /// Whether the topics of some are not known.
    pub has_unlisted: bool,
    pub load: Option<Load>,
    pub coverage: Coverage,
}

pub fn tenants(survey: &Survey, area: &SurveyFilter) -> BTreeMap<String, TenantTotals> {
    let all = ListQuery { limit: usize::MAX, with_system: true, ..ListQuery::default() };
    let mut totals = BTreeMap::<String, TenantTotals>::new();
    for row in namespaces(survey, area, &all).rows {
        let own = totals.entry(row.name.tenant().to_owned()).or_default();
        own.load = load::total([own.load, row.load]);
        own.coverage.add(row.coverage);
        if let Some(record) = survey.namespaces.get(&row.name).filter(|record| record.listed) {
            own.namespaces += 1;
            own.topics += record.topics.own as u64;
            own.has_unlisted |= !record.topics.is_listed;
        }
    }
    totals
}
