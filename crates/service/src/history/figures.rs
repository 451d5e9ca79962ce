//! One minute's figures: of the cluster and all its brokers, tenants and namespaces, and of as many
//! topics and subscriptions as the budget has room for.

use crate::ranking::{ListQuery, Ranking};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::functions::{Observed, Rates, State};
use pulsarscope_core::internal::load::{self, Load, Metric};
use pulsarscope_history::{Figure, Figures, Subject};
use pulsarscope_protocol::views::Map;
use pulsarscope_survey::{
    BrokerRecord, IndexedTopic, Replication, SubscriptionSummary, Survey, SurveyFilter,
};
use std::collections::{BTreeMap, BTreeSet};

const TOPICS: usize = 1000;
const SUBSCRIPTIONS: usize = 2000;
/// Of those, so many for what was opened or has a finding, and for the largest backlogs.
const NAMED: usize = 500;
const BY_BACKLOG: usize = 100;
/// So that one topic's subscriptions do not take all the room.
const OF_ONE_TOPIC: usize = 20;

type All = Vec<(Subject, Figures)>;

/// The survey keeps a broker's last report for as long as it gives no other.
fn is_fresh(survey: &Survey, broker: &BrokerRecord, now: u64) -> bool {
    let oldest = now.saturating_sub(2 * survey.facts.figures_period().max(60_000));
    broker.silence.is_none() && broker.figures_at >= Some(oldest)
}

#[derive(Clone, Copy, Default)]
struct Sum {
    load: Load,
    is_known: bool,
    is_partial: bool,
}

fn of_subscription(own: &SubscriptionSummary<'_>) -> Figures {
    let figures = Figures::default().with(Figure::Backlog, own.backlog as f64);
    figures.with(Figure::Delivered, own.rate_out).with(Figure::Consumers, own.consumers)
}

pub fn of_remote(own: &Replication) -> Figures {
    let figures = Figures::default().with(Figure::Backlog, own.backlog as f64);
    figures.with(Figure::Delivered, own.rate_out).with(Figure::Published, own.rate_in)
}

pub fn of_function(survey: &Survey, own: &Observed) -> Figures {
    let rate = |of: fn(Rates) -> f64| own.rates.map_or(f64::NAN, of);
    let backlog = crate::functions::backlog(survey, own).map_or(f64::NAN, |count| count as f64);
    Figures::default()
        .with(Figure::Backlog, backlog)
        .with(Figure::Consumers, own.status.count(State::Running) as f64)
        .with(Figure::Published, rate(|own| own.received))
        .with(Figure::Delivered, rate(|own| own.done))
        .with(Figure::Exceptions, rate(|own| own.exceptions))
}

fn of_broker(load: &Load, cpu: Option<f64>, heap: Option<f64>) -> Figures {
    let percent = |share: Option<f64>| share.map_or(f64::NAN, |share| share * 100.0);
    Figures::of(load).with(Figure::Cpu, percent(cpu)).with(Figure::Heap, percent(heap))
}

/// One subject's, by the brokers' last reports.
pub fn present(survey: &Survey, subject: &Subject) -> Option<Figures> {
    let load = match subject {
        Subject::Cluster => survey.total(|_| true),
        Subject::Tenant(tenant) => survey.total(|name| name.tenant() == tenant),
        Subject::Namespace(only) => survey.total(|name| name == only),
        Subject::Topic(topic) => {
            let parts = survey.namespaces.get(topic.namespace())?.topics.find(topic);
            load::total(parts.iter().map(|part| survey.load_of(part, None)))
        }
        Subject::Broker(id) => {
            let (slot, broker) =
                survey.live_brokers().find(|(_, own)| own.id == *id && own.silence.is_none())?;
            let (load, report) =
                (survey.total_of_broker(slot).unwrap_or_default(), broker.resources.as_ref());
            let shares =
                (report.and_then(|own| own.cpu.share()), report.and_then(|own| own.memory.share()));
            return broker.figures_at.map(|_| of_broker(&load, shares.0, shares.1));
        }
        Subject::Subscription(topic, name) => {
            let mut found = None;
            survey.each_subscription(&SurveyFilter::Topic(topic.clone()), |own| {
                found = found.or((own.name == name).then(|| of_subscription(&own)));
            });
            return found;
        }
        Subject::Bookie(_) | Subject::Bundle(..) | Subject::Remote(_) | Subject::Function(_) => {
            None
        }
    };
    load.as_ref().map(Figures::of)
}

fn of_map(map: &Map, fresh: &[bool]) -> All {
    let is_fresh = |index: usize| {
        map.brokers.get(index).is_some_and(|own| fresh.get(own.name.slot) == Some(&true))
    };
    let mut sums = BTreeMap::<Subject, Sum>::new();
    for strip in map.namespaces.iter().filter(|strip| !strip.name.is_heartbeat()) {
        let held = || strip.bundles.iter().filter_map(|own| Some((own.broker?, own.load)));
        let loads = || held().map(|(index, load)| load.filter(|_| is_fresh(index)));
        let (load, is_partial) = (load::total(loads()), loads().any(|load| load.is_none()));
        let tenant = Subject::Tenant(strip.name.tenant().to_owned());
        for subject in [Subject::Cluster, tenant, Subject::Namespace(strip.name.clone())] {
            let sum = sums.entry(subject).or_default();
            sum.load += load.unwrap_or_default();
            // Where no bundle has an owner, nothing flows.
            sum.is_known |= load.is_some() || !is_partial;
            sum.is_partial |= is_partial;
        }
    }
    let known = sums.into_iter().filter(|(_, sum)| sum.is_known);
    let mut all: All =
        known.map(|(own, sum)| (own, Figures::of(&sum.load).partial(sum.is_partial))).collect();
    let brokers = map.brokers.iter().enumerate().filter(|(index, _)| is_fresh(*index));
    let brokers = brokers.filter_map(|(_, broker)| {
        let figures =
            of_broker(&broker.load?, broker.cpu.map(f64::from), broker.memory.map(f64::from));
        Some((Subject::Broker(broker.name.id.clone()), figures))
    });
    all.splice(..0, brokers);
    all
}

/// The reported topics with most of a figure, the first with most.
fn largest(survey: &Survey, metric: Metric, limit: usize) -> Vec<TopicName> {
    let mut ranking = Ranking::new(&ListQuery { limit, ..ListQuery::default() }, true);
    for (name, record) in survey.namespaces.iter().filter(|(name, _)| !name.is_system()) {
        for IndexedTopic { parts, .. } in
            record.topics.indexed_to_read(true).filter(|own| !own.internal)
        {
            let current = parts.iter().filter_map(|part| survey.figures_of(part));
            let sum = current.map(|own| own.topic.figure(metric)).reduce(|a, b| a + b);
            if let Some((sum, first)) = sum.zip(parts.first()) {
                ranking.offer(|_| Some(sum), (name, first));
            }
        }
    }
    ranking.finish().rows.map(|(name, first)| first.topic(name)).collect()
}

/// A busy topic keeps its place while it is among twice as many, so that its line is not in pieces.
fn chosen(survey: &Survey, named: &[Subject], before: &BTreeSet<Subject>) -> Vec<TopicName> {
    let busiest = largest(survey, Metric::Messages, 2 * TOPICS).into_iter();
    let (staying, new): (Vec<_>, Vec<_>) =
        busiest.partition(|own| before.contains(&Subject::Topic(own.clone())));
    let named = named.iter().filter_map(Subject::topic).cloned();
    // A topic that has become one of the very busiest does not wait for a place.
    let (rising, rest) = new.split_at(new.len().min(BY_BACKLOG));
    let all = named.chain(rising.to_vec()).chain(largest(survey, Metric::Backlog, BY_BACKLOG));
    let mut seen = BTreeSet::new();
    all.chain(staying)
        .chain(rest.to_vec())
        .filter(|own| seen.insert(own.clone()))
        .take(TOPICS)
        .collect()
}

/// Its own figures first, and then its subscriptions', the largest backlog first.
fn of_topic(survey: &Survey, topic: &TopicName, fresh: &[bool]) -> Option<(Figures, All)> {
    let parts = survey.namespaces.get(topic.namespace())?.topics.find(topic);
    let current = || parts.iter().filter_map(|part| survey.figures_of(part));
    // A sum could hold figures that have long ceased to be true.
    current().all(|own| fresh.get(own.slot()) == Some(&true)).then_some(())?;
    let load = load::total(current().map(|own| Some(own.topic.load())))?;
    let is_partial = current().count() < parts.iter().filter(|part| part.figures.is_some()).count();
    let mut subscriptions = Vec::new();
    survey.each_subscription(&SurveyFilter::Topic(topic.clone()), |own| subscriptions.push(own));
    subscriptions.sort_by_key(|own| std::cmp::Reverse(own.backlog));
    let each = subscriptions.iter().map(|own| {
        (
            Subject::Subscription(topic.clone(), own.name.to_owned()),
            of_subscription(own).partial(is_partial),
        )
    });
    Some((Figures::of(&load).partial(is_partial), each.collect()))
}

/// `named` are topics and subscriptions, the most wanted first. `sampled` has the topics of the last
/// call, and gets those of this one.
pub fn of(
    survey: &Survey,
    map: &Map,
    named: impl Iterator<Item = Subject>,
    sampled: &mut BTreeSet<Subject>,
    now: u64,
) -> All {
    let fresh = Vec::from_iter(survey.brokers.iter().map(|broker| is_fresh(survey, broker, now)));
    if survey.brokers_problem.is_some() || !fresh.contains(&true) {
        return Vec::new();
    }
    let (mut all, named) = (of_map(map, &fresh), Vec::from_iter(named.take(NAMED)));
    for remote in survey.remotes(&SurveyFilter::Cluster) {
        all.push((Subject::Remote(remote.cluster.clone()), of_remote(&remote)));
    }
    let topics = chosen(survey, &named, &std::mem::take(sampled));
    let (named, mut room) = (BTreeSet::from_iter(named), SUBSCRIPTIONS);
    for topic in topics {
        let Some((figures, subscriptions)) = of_topic(survey, &topic, &fresh) else { continue };
        sampled.insert(Subject::Topic(topic.clone()));
        all.push((Subject::Topic(topic), figures));
        let (wanted, others): (All, All) =
            subscriptions.into_iter().partition(|(own, _)| named.contains(own));
        // Room is kept for the named ones of later topics.
        let others = others.into_iter().take(OF_ONE_TOPIC.min(room.saturating_sub(named.len())));
        let taken = Vec::from_iter(wanted.into_iter().chain(others).take(room));
        room -= taken.len();
        all.extend(taken);
    }
    all
}
