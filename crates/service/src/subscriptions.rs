//! The list of subscriptions.

use crate::ranking::{ListQuery, Ranking, Rows};
use crate::search::Search;
use pulsarscope_survey::{SubscriptionSummary, Survey, SurveyFilter};

pub type Figure = fn(&SubscriptionSummary<'_>) -> Option<f64>;

/// Each sortable column's key, title and figure.
pub const FIGURES: [(&str, &str, Figure); 5] = [
    ("backlog", "Backlog", |own| Some(own.backlog as f64)),
    ("growth", "Trend", |own| own.growth.map(f64::from)),
    ("rate", "Delivered", |own| own.is_current.then(|| own.rate_out.into())),
    ("unacked", "Unacked", |own| own.is_current.then_some(own.unacked as f64)),
    ("consumers", "Consumers", |own| own.is_current.then(|| own.consumers.into())),
];

pub fn ranked<'a>(
    survey: &'a Survey,
    area: &SurveyFilter,
    query: &ListQuery,
) -> Rows<'a, SubscriptionSummary<'a>> {
    let figure = FIGURES.iter().find(|(key, ..)| *key == query.sort).map(|(.., figure)| *figure);
    let mut ranking = Ranking::new(query, figure.is_some());
    for (name, record) in survey.namespaces.iter().filter(|(name, _)| area.covers(name)) {
        let search = Search::new(&query.words, name.as_str());
        survey.each_subscription_of(
            (name, record),
            area,
            |names| search.may_find(names),
            |own| {
                if search.finds(own.record, own.name) {
                    ranking.offer(|own| figure?(own), own);
                }
            },
        );
    }
    ranking.finish()
}
