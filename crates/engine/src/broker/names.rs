//! What brokers are called in plans and on pages.

use pulsarscope_core::internal::brokers;
use pulsarscope_protocol::views::BrokerName;
use pulsarscope_survey::Survey;
use std::collections::BTreeMap;

/// The names of the brokers in the cluster, by slot.
pub fn broker_names(survey: &Survey) -> BTreeMap<usize, BrokerName> {
    let (slots, ids): (Vec<usize>, Vec<&str>) =
        survey.live_brokers().map(|(slot, broker)| (slot, broker.id.as_str())).unzip();
    let labels = brokers::labels(&ids);
    let marks = brokers::own_numbers(&labels)
        .unwrap_or_else(|| slots.iter().map(|slot| slot + 1).collect());
    let named = slots.into_iter().zip(ids).zip(labels).zip(marks);
    named
        .map(|(((slot, id), label), mark)| {
            (slot, BrokerName { id: id.to_owned(), label: label.to_owned(), mark, slot })
        })
        .collect()
}
