//! What the brokers on a map carry, and how even that is.

use crate::views::Map;
use pulsarscope_core::internal::balance::{self, Share};
use pulsarscope_core::internal::ownership::BundleState;

impl Map {
    /// Gives each broker the number of its bundles and, if it has figures, the sum of their loads.
    pub fn add_up(&mut self) {
        for broker in &mut self.brokers {
            (broker.bundles, broker.load) = (0, broker.load.map(|_| Default::default()));
        }
        for bundle in self.namespaces.iter().flat_map(|strip| &strip.bundles) {
            if let Some(broker) = bundle.broker.and_then(|index| self.brokers.get_mut(index)) {
                broker.bundles += 1;
                if let Some((sum, load)) = broker.load.as_mut().zip(bundle.load) {
                    *sum += load;
                }
            }
        }
    }

    /// The balance among the brokers that answered.
    pub fn assess(&self) -> Option<balance::Balance> {
        let mut busiest = vec![Vec::new(); self.brokers.len()];
        for strip in &self.namespaces {
            for bundle in strip.bundles.iter().filter(|bundle| bundle.state == BundleState::Owned) {
                if let Some((list, load)) =
                    bundle.broker.and_then(|index| busiest.get_mut(index)).zip(bundle.load)
                {
                    list.push((&strip.name, bundle.range, load.throughput()));
                }
            }
        }
        let answering =
            self.brokers.iter().zip(busiest).filter(|(broker, _)| broker.silence.is_none());
        let shares = answering.map(|(broker, mut bundles)| {
            bundles.sort_by(|a, b| b.2.total_cmp(&a.2));
            Share {
                broker: &broker.name.label,
                bundles: broker.bundles,
                throughput: broker.load.map(|load| load.throughput()),
                busiest: bundles
                    .iter()
                    .take(3)
                    .map(|(namespace, range, load)| (format!("{namespace} {range}"), *load))
                    .collect(),
            }
        });
        balance::assess(&shares.collect::<Vec<_>>())
    }
}
