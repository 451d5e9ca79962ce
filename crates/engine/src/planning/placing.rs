//! The plans that give bundles an owner or take it away.

use super::bundle_planner::BundlePlanner;
use super::intent::invalid;
use super::{Measure, Strategy};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::planner::{self, Choice};
use pulsarscope_core::internal::units::{plural, short_list, throughput};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_protocol::plan::Action;

impl BundlePlanner<'_> {
    /// Adds a step for each choice, and a warning about those with nowhere to go.
    fn take(&mut self, choices: Vec<Choice>, action: &Action) {
        let mut stranded = Vec::new();
        for choice in choices {
            let Some(row) = self.rows.get(choice.namespace) else { continue };
            let Some(cell) = row.cells.get(choice.bundle) else { continue };
            let step = self.step(row, cell, action.clone(), choice.to);
            match choice.to {
                Some(_) => self.proposal.steps.push(step),
                None => stranded.push(step.bundle()),
            }
        }
        if !stranded.is_empty() {
            self.proposal.falls_short = true;
            self.proposal.warnings.push(format!(
                "No broker that answers is allowed to take {}; check the isolation policies.",
                short_list(&stranded)
            ));
        }
    }

    pub(super) fn preload(&mut self) -> Result<(), Error> {
        let is_cold = |state| state != BundleState::Owned;
        let events_follow =
            self.is_on("topicLevelPoliciesEnabled") && self.is_on("systemTopicEnabled");
        let assigns_any = self.named().any(|(_, cell)| is_cold(cell.placement.state));
        let wanted = |row: &super::bundle_planner::Row<'_>, cell: &super::bundle_planner::Cell| {
            let follows = events_follow
                && assigns_any
                && cell.holds_events
                && self.intent.namespaces.contains(row.name);
            is_cold(cell.placement.state) && (follows || self.is_named(row, cell))
        };
        if self.intent.strategy == Strategy::Spread {
            let choices = planner::spread(&self.board(None, wanted)?);
            self.take(choices, &Action::Assign);
        } else {
            let cold = self.cells().filter(|(row, cell)| wanted(row, cell));
            self.proposal.steps =
                cold.map(|(row, cell)| self.step(row, cell, Action::Assign, None)).collect();
        }
        let to_load = self
            .named()
            .filter(|(_, cell)| self.intent.load_topics && !is_cold(cell.placement.state));
        let loading: Vec<_> = to_load
            .map(|(row, cell)| self.step(row, cell, Action::Load, cell.placement.owner()))
            .collect();
        self.proposal.steps.extend(loading);
        self.proposal.steps.sort_by(|a, b| {
            (&a.namespace, !a.first, a.range).cmp(&(&b.namespace, !b.first, b.range))
        });
        Ok(())
    }

    pub(super) fn move_bundle(&mut self) -> Result<(), Error> {
        let (row, cell) =
            self.named().next().ok_or_else(|| invalid("this bundle cannot be moved"))?;
        let owner = cell.placement.owner();
        let to = match self.intent.broker.as_str() {
            "" => self.lightest(&self.allowed(row.name, owner)?)?,
            _ => self.named_broker()?,
        };
        if !self.allowed(row.name, None).is_ok_and(|allowed| allowed.contains(&to)) {
            let warning = format!(
                "The isolation policies may not allow {} on {}. Pulsar moves it all the same.",
                row.name,
                self.label(to)
            );
            self.proposal.warnings.push(warning);
        }
        let (row, cell) =
            self.named().next().ok_or_else(|| invalid("this bundle cannot be moved"))?;
        if owner != Some(to) || cell.placement.state != BundleState::Owned {
            self.proposal.steps = vec![self.step(row, cell, Action::Move, Some(to))];
        }
        Ok(())
    }

    fn lightest(&self, slots: &[usize]) -> Result<usize, Error> {
        let carried = |slot: &&usize| {
            let own = self.cells().filter(|(_, cell)| cell.placement.owner() == Some(**slot));
            own.map(|(_, cell)| 1 + cell.load.map_or(0, |load| load.throughput() as u64))
                .sum::<u64>()
        };
        let lightest = slots.iter().min_by_key(carried).copied();
        lightest.ok_or_else(|| {
            Error::new(ErrorKind::Refused, "there is no other broker that may take this bundle")
        })
    }

    pub(super) fn unload(&mut self) {
        let served = self.named().filter(|(_, cell)| cell.placement.state != BundleState::Unowned);
        let mut served: Vec<_> = served.collect();
        // While a broker serves the namespace, it would bring this bundle straight back.
        served.sort_by_key(|(_, cell)| cell.holds_events);
        self.proposal.steps = served
            .into_iter()
            .map(|(row, cell)| self.step(row, cell, Action::Unload, None))
            .collect();
    }

    pub(super) fn drain(&mut self) -> Result<(), Error> {
        let slot = self.named_broker()?;
        if !self.names.keys().any(|other| *other != slot && self.answers(*other)) {
            return Err(Error::new(
                ErrorKind::Refused,
                format!("cannot drain {}: no other broker answers", self.label(slot)),
            ));
        }
        self.proposal.drained = self.names.get(&slot).map(|name| name.id.clone());
        for name in self.survey.leftovers(slot) {
            self.proposal.leftovers.push(name.clone());
            self.proposal.notes.push(format!(
                "It also lists a bundle of {name}, which was deleted. No other broker can take that, and it goes with the restart."
            ));
        }
        let mut board = self.board(Some(slot), |_, _| true)?;
        let is_preferred = |slot: &usize| {
            self.names.get(slot).is_some_and(|name| self.intent.towards.contains(&name.id))
        };
        for group in board.namespaces.iter_mut().filter(|own| own.allowed.iter().any(is_preferred))
        {
            group.allowed.retain(is_preferred);
        }
        let choices = planner::drain(&board, slot);
        self.take(choices, &Action::Move);
        Ok(())
    }

    /// Those of the chosen moves that are still to be made.
    fn repeat(&mut self) {
        let still_due = |(name, range, to): &(NamespaceName, BundleRange, String)| {
            let slot = self.names.values().find(|own| own.id == *to)?.slot;
            let row = self.rows.iter().find(|row| row.name == name)?;
            let cell = row.cells.iter().find(|cell| cell.placement.range == *range)?;
            let owner = cell.placement.owner()?;
            (owner != slot).then(|| self.step(row, cell, Action::Move, Some(slot)))
        };
        self.proposal.steps = self.intent.chosen.iter().filter_map(still_due).collect();
    }

    pub(super) fn rebalance(&mut self) -> Result<(), Error> {
        if !self.intent.chosen.is_empty() {
            self.repeat();
            return Ok(());
        }
        let by_load = self.intent.measure == Measure::Load;
        let unreported = self
            .survey
            .live_brokers()
            .find(|(slot, broker)| by_load && self.answers(*slot) && broker.figures_at.is_none());
        if let Some((_, broker)) = unreported {
            let why = broker
                .figures_problem
                .as_ref()
                .map(|error| format!(" ({error})"))
                .unwrap_or_default();
            return Err(Error::new(
                ErrorKind::Refused,
                format!("the load of {} is not known{why}; rebalance by count instead", broker.id),
            ));
        }
        let board = self.board(None, |_, cell| cell.placement.state == BundleState::Owned)?;
        let limit = self.intent.max_moves;
        let mut choices = planner::rebalance(&board, limit.saturating_add(1));
        if choices.len() > limit {
            choices.truncate(limit);
            self.proposal.notes.push(format!(
                "More than {} would help; run it again afterwards.",
                plural(limit, "move")
            ));
        }
        self.take(choices, &Action::Move);
        let loads = || {
            self.cells().filter_map(|(row, cell)| {
                Some((row.name, cell.placement.range, cell.load?.throughput()))
            })
        };
        let mean = loads().map(|(.., load)| load).sum::<f64>() / self.names.len().max(1) as f64;
        let hottest =
            loads().max_by(|a, b| a.2.total_cmp(&b.2)).filter(|(.., load)| by_load && *load > mean);
        let warning = hottest.map(|(name, range, load)| {
            format!("{name} {range} alone carries {}, more than a broker's even share of {}. No move can mend that; split it.", throughput(load), throughput(mean))
        });
        self.proposal.warnings.extend(warning);
        Ok(())
    }
}
