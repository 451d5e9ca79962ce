//! What a file that is made from the survey now would lack. A page fills in later, but a file cannot.

use crate::status::status;
use pulsarscope_core::internal::units::{sentence, short_list};
use pulsarscope_engine::broker_names;
use pulsarscope_survey::{BrokerRecord, Survey, SurveyFilter};

/// As sentences. There are none if the survey is complete.
pub fn missing(survey: &Survey, area: &SurveyFilter, now: u64) -> Vec<String> {
    let (status, names) = (status(survey, area, now), broker_names(survey));
    // The status itself names a broker whose report could not be read.
    let is_unheard = |broker: &BrokerRecord| {
        broker.silence.is_some()
            || (broker.figures_at.is_none() && broker.figures_problem.is_none())
    };
    let unheard = survey.live_brokers().filter(|(_, broker)| is_unheard(broker));
    let unheard: Vec<String> =
        unheard.filter_map(|(slot, _)| Some(names.get(&slot)?.label.clone())).collect();
    let figures = (!unheard.is_empty()).then(|| {
        format!("The subscriptions and figures on {} are missing or old.", short_list(&unheard))
    });
    let failure = status.failure.as_deref().map(sentence);
    failure.into_iter().chain(status.gaps.into_iter().map(|gap| gap.what)).chain(figures).collect()
}
