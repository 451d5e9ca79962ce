//! The list of subscriptions.

use crate::ranking::{ListQuery, Ranking, Rows};
use crate::search::Search;
use compact_str::CompactString;
use pulsarscope_core::NamespaceName;
use pulsarscope_survey::{
    SortFigures, SubscriptionSummary, Survey, SurveyFilter, Surveyor, TopicKey,
};
use std::collections::BTreeMap;

pub type Figure = fn(&SubscriptionSummary<'_>) -> Option<f64>;

/// Each sortable column's key and figure.
pub const FIGURES: [(&str, Figure); 5] = [
    ("backlog", |own| Some(own.backlog as f64)),
    ("growth", |own| own.growth.map(f64::from)),
    ("rate", |own| own.is_current.then(|| own.rate_out.into())),
    ("unacked", |own| own.is_current.then_some(own.unacked as f64)),
    ("consumers", |own| own.is_current.then(|| own.consumers.into())),
];

/// The index of its namespace, its topic, and its name.
type Key = (u32, TopicKey, CompactString);

/// Only the order is taken at once. A subscription that is gone before its row is made is left out.
pub fn ranked<'a, R: 'a>(
    surveyor: &'a Surveyor,
    area: &SurveyFilter,
    query: &ListQuery,
    row: impl Fn(&Survey, &SubscriptionSummary<'_>) -> R + 'a,
) -> Rows<'a, R> {
    let (namespaces, keys) = ordered(&surveyor.survey(), area, query);
    let only = if let SurveyFilter::Topic(topic) = area { Some(topic.clone()) } else { None };
    keys.in_chunks(move |keys| {
        // A topic's subscriptions are added up together, so each topic is visited once.
        let mut places = BTreeMap::<_, BTreeMap<&str, usize>>::new();
        for (place, (index, topic, name)) in keys.iter().enumerate() {
            places.entry((*index, topic)).or_default().insert(name, place);
        }
        let (survey, mut rows) = (surveyor.survey(), BTreeMap::new());
        for ((index, topic), places) in places {
            let entry = namespaces.get(index as usize);
            let Some((name, record)) = entry.and_then(|name| survey.namespaces.get_key_value(name))
            else {
                continue;
            };
            let parts =
                only.as_ref().map_or(record.topics.at(topic), |only| record.topics.find(only));
            survey.each_subscription_on(name, parts, |own| {
                rows.extend(places.get(own.name).map(|place| (*place, row(&survey, &own))));
            });
        }
        rows.into_values().collect()
    })
}

/// A value that the figure of this key passes in none of a record's subscriptions.
fn most(sort: &str) -> fn(&SortFigures) -> f64 {
    match sort {
        "backlog" => |brief| brief.backlog() as f64,
        "consumers" => |brief| brief.clients().into(),
        _ => |_| f64::INFINITY,
    }
}

fn ordered<'a>(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
) -> (Vec<NamespaceName>, Rows<'a, Key>) {
    let figure = FIGURES.iter().find(|(key, _)| *key == query.sort).map(|(_, figure)| *figure);
    let (mut ranking, most) = (Ranking::new(query, figure.is_some()), most(&query.sort));
    let covered = || survey.namespaces.iter().filter(|(name, _)| area.covers(name));
    for (index, (name, record)) in (0..).zip(covered()) {
        let [search, mut of_topics] = [(); 2].map(|()| Search::new(&query.words, name.as_str()));
        let offer = |ranking: &mut Ranking<_>, parts, is_found: bool| {
            survey.each_subscription_on(name, parts, |own| {
                if (is_found || search.finds(own.record, own.name))
                    && query.conditions.admit_subscription(&own)
                {
                    ranking.offer(|_| figure?(&own), (index, own.record, own.name));
                }
            });
        };
        if let SurveyFilter::Topic(topic) = area {
            offer(&mut ranking, record.topics.find(topic), false);
            continue;
        }
        // Most topics are settled by their digests, and their records are never read.
        for (head, parts, briefs) in record.topics.briefed() {
            let is_found = of_topics.finds_next(head, parts);
            let is_settled = match briefs {
                _ if head.internal => true,
                [only] if is_found && query.conditions.is_empty() => {
                    only.subscriptions().is_some_and(|count| ranking.pass_over(count, most(only)))
                }
                _ => !is_found && !briefs.iter().any(|own| search.may_find_any(own.pairs)),
            };
            if !is_settled {
                offer(&mut ranking, parts, is_found);
            }
        }
    }
    if let Some(offset) = ranking.last_page() {
        return ordered(survey, area, &ListQuery { offset, ..query.clone() });
    }
    let keys = ranking
        .finish()
        .detached(|(index, record, name)| Some((index, record.topic_key(), name.into())));
    (covered().map(|(name, _)| name.clone()).collect(), keys)
}
