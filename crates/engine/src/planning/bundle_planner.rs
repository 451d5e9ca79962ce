//! The survey, arranged for planning.

use super::{Measure, OwnershipChange, Strategy};
use crate::broker_names;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::load::{Load, total};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::planner::{Board, Group, Piece};
use pulsarscope_core::internal::units::short_list;
use pulsarscope_protocol::plan::{Action, Kind, OwnershipPlan, RunOptions, Share, Step};
use pulsarscope_protocol::views::BrokerName;
use pulsarscope_survey::{NamespaceRecord, Placement, Survey};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct BundlePlanner<'a> {
    pub survey: &'a Survey,
    pub intent: &'a OwnershipChange,
    pub configuration: &'a BTreeMap<String, String>,
    isolation: Result<Isolation, Error>,
    pub names: BTreeMap<usize, BrokerName>,
    /// The board's namespaces, in its order. Its brokers are the survey's slots.
    pub rows: Vec<Row<'a>>,
    pub proposal: OwnershipPlan,
}

pub(super) struct Row<'a> {
    pub name: &'a NamespaceName,
    pub record: &'a NamespaceRecord,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub placement: Placement,
    pub load: Option<Load>,
    pub topics: usize,
    pub holds_events: bool,
}

impl<'a> Row<'a> {
    fn new(survey: &Survey, name: &'a NamespaceName, record: &'a NamespaceRecord) -> Self {
        let placements = survey.placements(record);
        let events = record.bundles().map(|bundles| bundles.range_of(&name.policy_events()));
        let cell = |(placement, load): (&Placement, Option<Load>)| Cell {
            placement: *placement,
            load,
            topics: 0,
            holds_events: events == Some(placement.range),
        };
        let mut cells: Vec<Cell> =
            placements.iter().zip(survey.bundle_loads(record, &placements)).map(cell).collect();
        for index in record.topics.records().iter().filter_map(|topic| record.index_of(topic)) {
            cells.get_mut(index).into_iter().for_each(|cell| cell.topics += 1);
        }
        Self { name, record, cells }
    }
}

impl<'a> BundlePlanner<'a> {
    pub fn new(
        survey: &'a Survey,
        intent: &'a OwnershipChange,
        way: RunOptions,
        configuration: &'a BTreeMap<String, String>,
        isolation: Result<Isolation, Error>,
    ) -> Self {
        // A heartbeat belongs to its broker, and goes where that goes.
        let rows = survey.namespaces.iter();
        let rows = rows.filter(|(name, record)| !name.is_heartbeat() && !record.is_deleted());
        let proposal = OwnershipPlan {
            kind: intent.kind,
            title: String::new(),
            summary: String::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            steps: Vec::new(),
            falls_short: false,
            before: Vec::new(),
            brokers: Vec::new(),
            drained: None,
            leftovers: Vec::new(),
            pieces: Vec::new(),
            endangered: Vec::new(),
            way,
            command: String::new(),
            barred: None,
            start: serde_json::Value::Null,
        };
        let rows = rows.map(|(name, record)| Row::new(survey, name, record)).collect();
        Self {
            survey,
            intent,
            configuration,
            isolation,
            names: broker_names(survey),
            rows,
            proposal,
        }
    }

    pub fn propose(mut self) -> Result<OwnershipPlan, Error> {
        let by_lookup_alone =
            self.intent.kind == Kind::Preload && self.intent.strategy != Strategy::Spread;
        match &self.survey.brokers_problem {
            Some(error) if error.kind() != ErrorKind::Forbidden => return Err(error.clone()),
            Some(error) if !by_lookup_alone => {
                let other = if self.intent.kind == Kind::Preload {
                    "; the strategy load-manager does not"
                } else {
                    ""
                };
                return Err(Error::new(
                    error.kind(),
                    format!("{error}: this needs a superuser's token{other}"),
                ));
            }
            _ => {}
        }
        match self.intent.kind {
            Kind::Preload => self.preload()?,
            Kind::Move => self.move_bundle()?,
            Kind::Unload => self.unload(),
            Kind::Split => self.split()?,
            Kind::Drain => self.drain()?,
            Kind::Rebalance => self.rebalance()?,
        }
        let stepped = self.proposal.steps.iter().map(|step| &step.namespace);
        let concerned: BTreeSet<&NamespaceName> = stepped.chain(&self.intent.namespaces).collect();
        let mut before = self.survey.ownership(true);
        before.retain(|bundle| concerned.contains(&bundle.namespace));
        self.proposal.before = before;
        self.proposal.brokers = self.shares();
        self.describe();
        Ok(self.proposal)
    }

    /// The bundles that the intent names.
    pub fn named(&self) -> impl Iterator<Item = (&Row<'a>, &Cell)> {
        self.cells().filter(|(row, cell)| self.is_named(row, cell))
    }

    pub fn cells(&self) -> impl Iterator<Item = (&Row<'a>, &Cell)> {
        self.rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row, cell)))
    }

    pub fn is_named(&self, row: &Row<'_>, cell: &Cell) -> bool {
        self.intent.namespaces.contains(row.name)
            && self.intent.bundle.is_none_or(|range| range == cell.placement.range)
    }

    pub fn is_on(&self, setting: &str) -> bool {
        self.configuration.get(setting).is_some_and(|value| value == "true")
    }

    pub fn label(&self, slot: usize) -> &str {
        self.names.get(&slot).map_or("", |name| &name.label)
    }

    pub fn answers(&self, slot: usize) -> bool {
        self.survey
            .brokers
            .get(slot)
            .is_some_and(|broker| broker.left_at.is_none() && broker.silence.is_none())
    }

    /// The slot of the broker that the intent names, by its id or its short name.
    pub fn named_broker(&self) -> Result<usize, Error> {
        let given =
            self.intent.broker.rsplit("://").next().unwrap_or_default().trim_end_matches('/');
        let Some(name) = self.names.values().find(|name| name.id == given || name.label == given)
        else {
            let ids: Vec<String> = self.names.values().map(|name| name.id.clone()).collect();
            return Err(Error::new(
                ErrorKind::NotFound,
                format!(
                    "`{given}` is not a broker of this cluster, which has {}",
                    short_list(&ids)
                ),
            ));
        };
        match self.survey.brokers.get(name.slot).and_then(|broker| broker.silence.as_ref()) {
            Some(error) => {
                Err(Error::new(error.kind(), format!("{} does not answer: {error}", name.id)))
            }
            None => Ok(name.slot),
        }
    }

    /// The slots that isolation allows for a namespace, as it would once `without` has stopped.
    pub fn allowed(
        &self,
        namespace: &NamespaceName,
        without: Option<usize>,
    ) -> Result<Vec<usize>, Error> {
        let usable = self
            .names
            .values()
            .filter(|name| self.answers(name.slot) && Some(name.slot) != without);
        let (slots, ids): (Vec<usize>, Vec<&str>) =
            usable.map(|name| (name.slot, name.id.as_str())).unzip();
        let allowed = self.isolation.as_ref().map_err(Error::clone)?.allowed(namespace, &ids);
        Ok(allowed.into_iter().filter_map(|index| slots.get(index).copied()).collect())
    }

    pub fn board(
        &self,
        without: Option<usize>,
        selected: impl Fn(&Row<'_>, &Cell) -> bool,
    ) -> Result<Board, Error> {
        let all = total(self.cells().map(|(_, cell)| cell.load)).unwrap_or_default();
        let per_topic = all.throughput() / f64::from(all.topics.max(1));
        // In units of the average topic, so that cold bundles and busy ones can be compared.
        let weight = |cell: &Cell| match cell.load {
            _ if self.intent.kind == Kind::Rebalance && self.intent.measure == Measure::Count => {
                1.0
            }
            Some(load) if per_topic > 0.0 => 0.1 + load.throughput() / per_topic,
            _ => 0.1 + cell.topics as f64,
        };
        let group = |row: &Row<'_>| {
            let piece = |cell: &Cell| Piece {
                owner: cell
                    .placement
                    .owner()
                    .filter(|_| cell.placement.state == BundleState::Owned || without.is_some()),
                weight: weight(cell),
                selected: selected(row, cell),
            };
            let counted = row
                .cells
                .iter()
                .filter(|_| !row.name.is_system() || self.intent.kind != Kind::Rebalance);
            Ok(Group {
                allowed: self.allowed(row.name, without)?,
                bundles: counted.map(piece).collect(),
            })
        };
        Ok(Board {
            brokers: self.survey.brokers.len(),
            namespaces: self.rows.iter().map(group).collect::<Result<_, Error>>()?,
        })
    }

    pub fn step(&self, row: &Row<'_>, cell: &Cell, action: Action, to: Option<usize>) -> Step {
        let id = |slot: Option<usize>| Some(self.names.get(&slot?)?.id.clone());
        Step {
            namespace: row.name.clone(),
            range: cell.placement.range,
            first: cell.holds_events && action == Action::Assign,
            action,
            from: id(cell.placement.owner()),
            to: id(to),
            load: cell.load,
        }
    }

    /// As on the map, Pulsar's own namespaces are not counted, unless the plan moves them.
    fn shares(&self) -> Vec<Share> {
        let steps = &self.proposal.steps;
        let with_system = steps.iter().any(|step| step.namespace.is_system());
        let mut shares: BTreeMap<&str, Share> = BTreeMap::new();
        for name in self.names.values() {
            let reported = self
                .survey
                .brokers
                .get(name.slot)
                .is_some_and(|broker| broker.figures_at.is_some());
            let share = Share {
                name: name.clone(),
                answered: self.answers(name.slot),
                bundles: [0; 2],
                throughput: reported.then_some([0.0; 2]),
            };
            shares.insert(&name.id, share);
        }
        let mut add = |id: Option<&String>, [old, new]: [isize; 2], load: Option<Load>| {
            let Some(share) = id.and_then(|id| shares.get_mut(id.as_str())) else { return };
            let carried = load.map_or(0.0, |load| load.throughput());
            let [before, after] = share.bundles;
            share.bundles = [before.saturating_add_signed(old), after.saturating_add_signed(new)];
            share.throughput = share.throughput.map(|[before, after]| {
                [before + carried * old as f64, (after + carried * new as f64).max(0.0)]
            });
        };
        for (_, cell) in self.cells().filter(|(row, _)| with_system || !row.name.is_system()) {
            add(
                cell.placement.owner().and_then(|slot| Some(&self.names.get(&slot)?.id)),
                [1, 1],
                cell.load,
            );
        }
        for step in steps {
            match &step.action {
                Action::Split { points, .. } => {
                    add(step.to.as_ref(), [0, points.len() as isize], None)
                }
                _ => {
                    add(step.from.as_ref(), [0, -1], step.load);
                    add(step.to.as_ref(), [0, 1], step.load);
                }
            }
        }
        let mut shares: Vec<Share> = shares.into_values().collect();
        shares.sort_by_key(|share| share.name.mark);
        shares
    }
}
