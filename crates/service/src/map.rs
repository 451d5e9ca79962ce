//! The ownership map.

use pulsarscope_client::wire::Usage;
use pulsarscope_core::internal::brokers::natural_key;
use pulsarscope_core::internal::load::Load;
use pulsarscope_engine::broker_names;
use pulsarscope_protocol::views::{Broker, Bundle, Map, Strip};
use pulsarscope_survey::{Survey, SurveyFilter};

/// Counts and balance cover the namespaces shown.
pub fn map(survey: &Survey, area: &SurveyFilter, with_system: bool) -> Map {
    let mut brokers: Vec<Broker> = Vec::new();
    for (slot, name) in broker_names(survey) {
        let Some(record) = survey.brokers.get(slot) else { continue };
        let share = |usage: Option<Usage>| usage.and_then(Usage::share).map(|share| share as f32);
        brokers.push(Broker {
            leader: survey.leader.as_ref() == Some(&name.id),
            name,
            silence: record.silence.as_ref().map(ToString::to_string),
            bundles: 0,
            load: record.figures_at.map(|_| Load::default()),
            cpu: share(record.resources.as_ref().map(|resources| resources.cpu)),
            memory: share(record.resources.as_ref().map(|resources| resources.memory)),
        });
    }
    brokers.sort_by_cached_key(|broker| natural_key(&broker.name.id));
    let index_of_slot: Vec<Option<usize>> = (0..survey.brokers.len())
        .map(|slot| brokers.iter().position(|broker| broker.name.slot == slot))
        .collect();

    let mut namespaces = Vec::new();
    let visible = || survey.namespaces.iter().filter(|(name, _)| area.contains(name));
    for (name, record) in visible().filter(|(name, _)| with_system || !name.is_system()) {
        let placements = survey.placements(record);
        let mut bundles = Vec::new();
        for (placement, load) in placements.iter().zip(survey.bundle_loads(record, &placements)) {
            let index = placement.slot.and_then(|slot| *index_of_slot.get(slot)?);
            bundles.push(Bundle {
                range: placement.range,
                state: placement.state,
                broker: index,
                load,
            });
        }
        namespaces.push(Strip {
            name: name.clone(),
            problem: record.problem.as_ref().map(ToString::to_string),
            bundles,
        });
    }
    let mut map = Map {
        hidden_namespaces: visible().count() - namespaces.len(),
        brokers,
        namespaces,
        balance: None,
    };
    map.add_up();
    // One tenant's share says nothing about how even the brokers are.
    map.balance = map.assess().filter(|_| *area == SurveyFilter::Cluster);
    map
}
