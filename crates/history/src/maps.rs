//! The ownership map as it was: each minute for two days, and for thirty each hour and after moves.

use crate::history::{deflate, inflate};
use crate::store::{Kind, Row};
use crate::{Figure, Figures, HOUR, History};
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{BundleRange, Bundles, NamespaceName};
use pulsarscope_protocol::views::{Broker, BrokerName, Bundle, Map, Strip};
use serde::{Deserialize, Serialize};

/// Their order is part of the stored format.
const STATES: [BundleState; 4] =
    [BundleState::Owned, BundleState::Unowned, BundleState::Unloading, BundleState::Unknown];
/// The figures of a load, which come first in `Figure::ALL`.
const OF_LOAD: usize = 9;

/// One column for each field of the bundles, since like values pack far better together.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    brokers: Vec<StoredBroker>,
    /// With the points between its bundles.
    namespaces: Vec<(String, Vec<u32>)>,
    states: Vec<u8>,
    owners: Vec<Option<usize>>,
    has_load: Vec<bool>,
    /// Of the bundles that have a load.
    figures: [Vec<u64>; OF_LOAD],
}

#[derive(Serialize, Deserialize)]
struct StoredBroker {
    id: String,
    label: String,
    mark: usize,
    slot: usize,
    is_leader: bool,
    silence: Option<String>,
    has_figures: bool,
    cpu: Option<f32>,
    memory: Option<f32>,
}

fn pack(map: &Map) -> Vec<u8> {
    let broker = |own: &Broker| {
        let BrokerName { id, label, mark, slot } = own.name.clone();
        let (is_leader, silence, has_figures) =
            (own.leader, own.silence.clone(), own.load.is_some());
        let Broker { cpu, memory, .. } = *own;
        StoredBroker { id, label, mark, slot, is_leader, silence, has_figures, cpu, memory }
    };
    let mut stored =
        Stored { brokers: map.brokers.iter().map(broker).collect(), ..Stored::default() };
    for strip in map.namespaces.iter().filter(|strip| !strip.bundles.is_empty()) {
        let points = strip.bundles.iter().skip(1).map(|bundle| bundle.range.lower());
        stored.namespaces.push((strip.name.to_string(), points.collect()));
        for bundle in &strip.bundles {
            stored
                .states
                .push(STATES.iter().position(|own| *own == bundle.state).unwrap_or(0) as u8);
            stored.owners.push(bundle.broker);
            stored.has_load.push(bundle.load.is_some());
            let Some(figures) = bundle.load.as_ref().map(Figures::of) else { continue };
            for (column, figure) in stored.figures.iter_mut().zip(Figure::ALL) {
                column.push(figure.pack(figures.get(figure).unwrap_or(0.0)));
            }
        }
    }
    deflate(&postcard::to_allocvec(&stored).unwrap_or_default())
}

/// The brokers' counts and loads are those of the namespaces that are wanted.
fn unpack(data: &[u8], is_wanted: impl Fn(&NamespaceName) -> bool) -> Option<Map> {
    let stored: Stored = postcard::from_bytes(&inflate(data)?).ok()?;
    let broker = |own: StoredBroker| Broker {
        name: BrokerName { id: own.id, label: own.label, mark: own.mark, slot: own.slot },
        leader: own.is_leader,
        silence: own.silence,
        bundles: 0,
        load: own.has_figures.then(Load::default),
        cpu: own.cpu,
        memory: own.memory,
    };
    let mut map =
        Map { brokers: stored.brokers.into_iter().map(broker).collect(), ..Map::default() };
    let mut places = stored.states.into_iter().zip(stored.owners).zip(stored.has_load);
    let mut columns = stored.figures.map(Vec::into_iter);
    for (name, points) in stored.namespaces {
        let (name, mut layout, mut bundles) = (name.parse().ok()?, Bundles::even(1), Vec::new());
        points.into_iter().for_each(|point| layout.split_at(point));
        for range in layout.ranges() {
            let ((state, broker), has_load) = places.next()?;
            let mut figures = Figures::default();
            for (column, figure) in columns.iter_mut().zip(Figure::ALL).filter(|_| has_load) {
                figures = figures.with(figure, figure.unpack(column.next()?));
            }
            let (state, load) =
                (*STATES.get(usize::from(state))?, has_load.then(|| figures.load()));
            let broker = broker.filter(|index| *index < map.brokers.len());
            bundles.push(Bundle { range, state, broker, load });
        }
        if is_wanted(&name) {
            map.namespaces.push(Strip { name, problem: None, bundles });
        }
    }
    map.add_up();
    Some(map)
}

impl History {
    /// A map with new owners is kept for long too, unless one was within the last quarter of an hour.
    pub fn add_map(&self, now: u64, map: &Map, moved_at: u64) {
        let row = Row { kind: Kind::MAPS, at: now, data: pack(map) };
        let is_due = self.latest(Kind::OLD_MAPS, now).is_none_or(|(at, _)| {
            now / HOUR != at / HOUR || (moved_at > at && now >= at + HOUR / 4)
        });
        let old = is_due.then(|| Row { kind: Kind::OLD_MAPS, ..row.clone() });
        self.add([row].into_iter().chain(old).collect(), now);
    }

    /// The last one that was kept by then, with its time.
    pub fn map_at(
        &self,
        at: u64,
        is_wanted: impl Fn(&NamespaceName) -> bool,
    ) -> Option<(u64, Map)> {
        let (at, data) = self.latest(Kind::MAPS, at).or_else(|| self.latest(Kind::OLD_MAPS, at))?;
        Some((at, unpack(&data, is_wanted)?))
    }

    /// The time of the first map, which is when the history begins.
    pub fn begins_at(&self) -> Option<u64> {
        [Kind::MAPS, Kind::OLD_MAPS].into_iter().filter_map(|kind| self.oldest(kind)).min()
    }
}

/// A bundle that two maps do not have in the same place.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub namespace: NamespaceName,
    pub range: BundleRange,
    /// In each map, its state and owner. `None` where there is no such bundle.
    pub places: [Option<(BundleState, Option<BrokerName>)>; 2],
}

pub fn differences(maps: [&Map; 2]) -> Vec<Difference> {
    let mut all = std::collections::BTreeMap::<_, [Option<_>; 2]>::new();
    for (side, map) in maps.into_iter().enumerate() {
        for strip in map.namespaces.iter().filter(|strip| !strip.name.is_heartbeat()) {
            for bundle in &strip.bundles {
                let owner = bundle.broker.filter(|_| bundle.state != BundleState::Unknown);
                let owner = owner.and_then(|index| map.brokers.get(index)).map(|own| &own.name);
                if let Some(place) =
                    all.entry((&strip.name, bundle.range)).or_default().get_mut(side)
                {
                    *place = Some((bundle.state, owner));
                }
            }
        }
    }
    let id = |place: Option<(BundleState, Option<&BrokerName>)>| {
        place.map(|(state, owner)| (state, owner.map(|own| own.id.clone())))
    };
    let differing = all.into_iter().filter(|(_, [first, second])| id(*first) != id(*second));
    differing
        .map(|((namespace, range), places)| Difference {
            namespace: namespace.clone(),
            range,
            places: places.map(|place| place.map(|(state, owner)| (state, owner.cloned()))),
        })
        .collect()
}
