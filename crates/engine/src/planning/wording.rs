//! A plan in words.

use super::bundle_planner::BundlePlanner;
use super::{Measure, Strategy};
use pulsarscope_core::internal::units::{age, list, plural, short_list};
use pulsarscope_protocol::plan::{Action, Kind};

impl BundlePlanner<'_> {
    pub(super) fn describe(&mut self) {
        (self.proposal.title, self.proposal.summary) = (self.title(), self.summary());
        let silent = self.names.values().filter(|name| !self.answers(name.slot));
        let silent: Vec<String> = silent.map(|name| name.label.clone()).collect();
        if !silent.is_empty() {
            self.proposal.warnings.push(format!("No answer came from {}, so the plan gives it nothing and cannot tell what it owns.", short_list(&silent)));
        }
        let notes = self.notes();
        self.proposal.notes.extend(notes);
    }

    fn title(&self) -> String {
        let intent = self.intent;
        let namespaces =
            short_list(&intent.namespaces.iter().map(ToString::to_string).collect::<Vec<_>>());
        let subject = intent
            .bundle
            .map_or_else(|| namespaces.clone(), |range| format!("{namespaces} {range}"));
        match intent.kind {
            Kind::Preload => format!("Preload {subject}"),
            Kind::Move => format!("Move {subject}"),
            Kind::Unload => format!("Unload {subject}"),
            Kind::Split => format!("Split {subject}"),
            Kind::Drain => {
                format!("Drain {}", self.named_broker().map_or("", |slot| self.label(slot)))
            }
            Kind::Rebalance if intent.measure == Measure::Count => "Rebalance by count".to_owned(),
            Kind::Rebalance => "Rebalance by load".to_owned(),
        }
    }

    fn summary(&self) -> String {
        let (plan, intent) = (&self.proposal, self.intent);
        let Some(first) = plan.steps.first() else {
            let why = match intent.kind {
                _ if plan.falls_short => "no bundle has a broker to go to",
                Kind::Preload => "it is preloaded already",
                Kind::Move => "the bundle is there already",
                Kind::Unload | Kind::Split => "no broker serves it",
                Kind::Drain => "the broker serves no bundle, and is safe to restart",
                Kind::Rebalance => "no move would make the brokers notably more even",
            };
            return format!("Nothing to do: {why}.");
        };
        let bundles = plural(plan.steps.len(), "bundle");
        let label = |id: &Option<String>| {
            self.names
                .values()
                .find(|name| Some(&name.id) == id.as_ref())
                .map_or("no owner", |name| &name.label)
        };
        let takers = self.names.values().filter(|name| {
            plan.steps
                .iter()
                .any(|step| step.action != Action::Load && step.to.as_ref() == Some(&name.id))
        });
        let takers = plural(takers.count(), "broker");
        match (&first.action, intent.kind) {
            (Action::Split { points, .. }, _) => {
                let points: Vec<String> =
                    points.iter().map(|point| format!("{point:#010x}")).collect();
                format!(
                    "Splits the bundle at {}. Its owner keeps the pieces, and bundles cannot be merged again.",
                    list(&points)
                )
            }
            (_, Kind::Preload) => {
                let assigned =
                    plan.steps.iter().filter(|step| step.action == Action::Assign).count();
                let placing = match (plural(assigned, "bundle"), intent.strategy) {
                    _ if assigned == 0 => "Every bundle has an owner.".to_owned(),
                    (bundles, Strategy::Spread) => format!("Spreads {bundles} over {takers}."),
                    (bundles, Strategy::LoadManager) => {
                        format!("Has Pulsar's load manager place {bundles}.")
                    }
                    (bundles, Strategy::Authoritative) => {
                        format!("Has the broker that is asked take {bundles}.")
                    }
                };
                let topics: usize = self.named().map(|(_, cell)| cell.topics).sum();
                match intent.load_topics && topics > 0 {
                    true => format!(
                        "{placing} Loads up to {}. No client is disconnected.",
                        plural(topics, "topic")
                    ),
                    false => {
                        format!("{placing} No topic is loaded, and no client is disconnected.")
                    }
                }
            }
            (_, Kind::Move) => format!(
                "Moves the bundle from {} to {}. {}",
                label(&first.from),
                label(&first.to),
                self.reconnections()
            ),
            (_, Kind::Unload) => format!("Unloads {bundles}. {}", self.reconnections()),
            _ => format!("Moves {bundles} to {takers}, one at a time. {}", self.reconnections()),
        }
    }

    fn reconnections(&self) -> String {
        let (steps, pace) = (&self.proposal.steps, self.proposal.way.pace_ms);
        let clients = plural(
            steps.iter().filter_map(|step| step.load).map(|load| load.clients() as usize).sum(),
            "client",
        );
        let unknown =
            steps.iter().filter(|step| step.load.is_none() && step.from.is_some()).count();
        let pauses = steps
            .iter()
            .skip(1)
            .filter(|step| step.load.is_none_or(|load| load.clients() > 0))
            .count() as u64
            * pace;
        let time =
            if pauses >= 2000 { format!(", over at least {}", age(pauses)) } else { String::new() };
        match unknown {
            0 => format!("{clients} will reconnect{time}."),
            _ if unknown == steps.len() => {
                "How many clients will reconnect is not known.".to_owned()
            }
            _ => format!(
                "{clients} will reconnect, and any in {} without figures{time}.",
                plural(unknown, "bundle")
            ),
        }
    }

    fn notes(&self) -> Vec<String> {
        let (plan, kind) = (&self.proposal, self.intent.kind);
        let (way, moves) = (plan.way, matches!(kind, Kind::Move | Kind::Drain | Kind::Rebalance));
        let placement = self.configuration.get("loadBalancerLoadPlacementStrategy");
        let places_by_chance =
            placement.is_some_and(|class| class.ends_with(".AvgShedder")) && !way.extensible;
        let notes = [
            (
                kind == Kind::Preload && way.proposed,
                "These brokers have the routes for bundle lookup (PIP-455), which are used.",
            ),
            (
                kind == Kind::Preload && !way.proposed,
                "These brokers lack the routes for bundle lookup (PIP-455). A made-up name in each bundle is looked up instead, which creates no topic.",
            ),
            (
                self.intent.bundle.is_some() && plan.steps.len() > 1,
                "Pulsar also gives an owner to the bundle of the namespace's __change_events, so that one is placed too.",
            ),
            (
                way.authoritative && way.extensible,
                "The extensible load manager ignores authoritative, and chooses the broker itself.",
            ),
            (
                moves && way.no_destination,
                "Before Pulsar 3.0 an unload takes no destination, so a client that reconnects quickly can take a bundle elsewhere.",
            ),
            (
                kind == Kind::Drain,
                "Pulsar cannot close a broker to new bundles. Those that arrive during the drain are moved too; restart it soon after.",
            ),
            (
                kind == Kind::Unload && !places_by_chance,
                "A bundle with clients gets an owner again at once, perhaps the same one. To choose the owner, move it.",
            ),
            (
                kind == Kind::Unload && places_by_chance,
                "These brokers place bundles with AvgShedder, which tends to give one back to the broker that it last chose. To choose the owner, move it.",
            ),
            (
                kind == Kind::Preload
                    && self.intent.strategy == Strategy::LoadManager
                    && places_by_chance,
                "These brokers place bundles with AvgShedder, which chooses by chance and evens out the load only later.",
            ),
            (
                (moves || kind == Kind::Preload)
                    && self.is_on("loadBalancerSheddingEnabled")
                    && self.is_on("loadBalancerEnabled"),
                "Load shedding is on, so Pulsar may move bundles again later.",
            ),
        ];
        notes
            .into_iter()
            .filter(|(applies, _)| *applies && !plan.steps.is_empty())
            .map(|(_, note)| note.to_owned())
            .collect()
    }
}
