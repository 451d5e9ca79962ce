//! The list of subscriptions.

use crate::ranking::{ListQuery, Ranking, Rows};
use crate::search::Search;
use arcstr::ArcStr;
use pulsarscope_survey::{
    Namespace, Numbering, SubscriptionSummary, Survey, SurveyFilter, Surveyor, TopicRecord,
};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub enum Figure {
    Backlog,
    Growth,
    Rate,
    Unacked,
    Consumers,
}

/// Each sortable column's key and figure.
pub const FIGURES: [(&str, Figure); 5] = [
    ("backlog", Figure::Backlog),
    ("growth", Figure::Growth),
    ("rate", Figure::Rate),
    ("unacked", Figure::Unacked),
    ("consumers", Figure::Consumers),
];

impl Figure {
    fn sorted_by(query: &ListQuery) -> Option<Self> {
        FIGURES.into_iter().find(|(key, _)| *key == query.sort).map(|(_, figure)| figure)
    }

    #[inline(always)]
    pub fn of(self, own: &SubscriptionSummary<'_>) -> Option<f64> {
        match self {
            Self::Backlog => Some(own.backlog as f64),
            Self::Growth => own.growth.map(f64::from),
            Self::Rate => own.is_current.then(|| own.rate_out.into()),
            Self::Unacked => own.is_current.then_some(own.unacked as f64),
            Self::Consumers => own.is_current.then(|| own.consumers.into()),
        }
    }
}

/// Only the order is taken at once. A subscription that is gone before its row is made is left out.
pub fn ranked<'a, R: 'a>(
    surveyor: &'a Surveyor,
    area: &SurveyFilter,
    query: &ListQuery,
    row: impl Fn(&Survey, &SubscriptionSummary<'_>) -> R + 'a,
) -> Rows<'a, R> {
    let (numbering, keys) = ordered(&surveyor.survey(), area, query);
    let only = if let SurveyFilter::Topic(topic) = area { Some(topic.clone()) } else { None };
    keys.in_chunks(move |keys| {
        let (survey, mut rows) = (surveyor.survey(), BTreeMap::new());
        // A topic's subscriptions are added up together, so each topic is visited once.
        let mut topics = BTreeMap::new();
        for (place, (number, subscription)) in keys.iter().enumerate() {
            let Some(((name, record), key)) = numbering.find(&survey, *number) else { continue };
            let (_, places) =
                topics.entry((name, key.whole())).or_insert((&record.topics, BTreeMap::new()));
            places.insert(subscription.as_str(), place);
        }
        for ((name, key), (table, places)) in topics {
            let parts = only.as_ref().map_or(table.at(&key), |only| table.find(only));
            survey.each_subscription_on(name, parts, |own| {
                rows.extend(places.get(own.name).map(|place| (*place, row(&survey, &own))));
            });
        }
        rows.into_values().collect()
    })
}

/// Each subscription is given by the number of a record that has it, and its name.
fn ordered<'a>(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
) -> (Numbering, Rows<'a, (u32, ArcStr)>) {
    let covered = Vec::from_iter(survey.namespaces.iter().filter(|(name, _)| area.covers(name)));
    let numbering = Numbering::of(&covered);
    let ranking = Ranking::of_long(query, Figure::sorted_by(query).is_some(), |ranking| {
        for (namespace, first) in covered.iter().zip(numbering.firsts()) {
            rank(survey, *namespace, area, query, first, ranking);
        }
    });
    let keys = ranking.finish().detached(|(number, index)| {
        let (namespace, at) = numbering.indexes(number)?;
        let record = covered.get(namespace)?.1.topics.records().get(at)?;
        Some((number, record.subscriptions().get(index as usize)?.name.clone()))
    });
    (numbering, keys)
}

/// Offers each of a namespace's subscriptions as its record's number, and its index there.
fn rank(
    survey: &Survey,
    (name, record): Namespace<'_>,
    area: &SurveyFilter,
    query: &ListQuery,
    first: u32,
    ranking: &mut Ranking<(u32, u32)>,
) {
    let (table, figure) = (&record.topics, Figure::sorted_by(query));
    let [search, mut of_topics] = [(); 2].map(|()| Search::new(&query.words, name.as_str()));
    let offer_matches = |ranking: &mut Ranking<_>, start: u32, parts: &[TopicRecord], is_found| {
        survey.each_subscription_on(name, parts, |own| {
            if (is_found || search.finds(own.record, own.name))
                && query.conditions.admit_subscription(&own)
            {
                let before = parts.iter().take_while(|part| !std::ptr::eq(*part, own.record));
                let number = first + start + before.count() as u32;
                ranking.offer(|_| figure?.of(&own), (number, own.index));
            }
        });
    };
    if let SurveyFilter::Topic(topic) = area {
        return offer_matches(ranking, table.start_of(topic), table.find(topic), false);
    }
    let mut beyond = search.beyond_subscriptions(table);
    let has_conditions = !query.conditions.is_empty();
    for topic in table.indexed_to_read(ranking.reads_all() && search.finds_all()) {
        let is_found = of_topics.finds_next(&topic);
        let may_be_found = beyond.as_mut().map_or(is_found, |beyond| beyond.finds_next(&topic));
        match (topic.parts, topic.subscriptions) {
            _ if topic.internal || !may_be_found => {}
            // Its record is read only if the ranking asks for a figure.
            ([only], Some(count)) if is_found && !has_conditions => {
                for index in 0..u32::from(count) {
                    let own = |_: &_| figure?.of(&survey.subscription_at(name, only, index)?);
                    ranking.offer(own, (first + topic.start, index));
                }
            }
            _ => offer_matches(ranking, topic.start, topic.parts, is_found),
        }
    }
}
