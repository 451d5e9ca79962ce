//! What the user asks for. In the app it is the page's query string, and it travels as one.

use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::parse_hash;
use pulsarscope_core::internal::split::Algorithm;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::plan::{Action, Kind, OwnershipPlan};
use pulsarscope_protocol::screen::links::{bundle_key, parse_bundle_key};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Who decides where a preloaded bundle goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// pulsarscope evens out each namespace's bundles, then the brokers' totals.
    #[default]
    Spread,
    /// Pulsar's load manager.
    LoadManager,
    /// The broker that is asked takes every unowned bundle itself.
    Authoritative,
}

/// Where a bundle is split.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cut {
    /// Where the load, or without load the topics, divide most evenly.
    #[default]
    Best,
    /// Pulsar's `range_equally_divide`.
    Range,
    /// Pulsar's `topic_count_equally_divide`.
    TopicCount,
    /// Pulsar's `flow_or_qps_equally_divide`.
    Flow,
    /// Pulsar's `specified_positions_divide`, at these hashes.
    Positions(Vec<u32>),
}

/// What a rebalance evens out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Load,
    Count,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OwnershipChange {
    pub kind: Kind,
    pub namespaces: Vec<NamespaceName>,
    pub bundle: Option<BundleRange>,
    /// The destination of a move, which is chosen for the user if empty, or the broker to drain.
    pub broker: String,
    pub strategy: Strategy,
    pub load_topics: bool,
    pub cut: Cut,
    pub measure: Measure,
    pub max_moves: usize,
    pub pace: Duration,
    /// The moves of a rebalance and their brokers, once they are chosen.
    pub chosen: Vec<(NamespaceName, BundleRange, String)>,
    /// The brokers that a drain prefers, within a rolling restart.
    pub towards: Vec<String>,
}

impl TryFrom<String> for OwnershipChange {
    type Error = Error;

    fn try_from(query: String) -> Result<Self, Error> {
        Self::from_query(&View::parse(&query))
    }
}

impl From<OwnershipChange> for String {
    fn from(change: OwnershipChange) -> Self {
        let (algorithm, points) = match &change.cut {
            Cut::Best => (None, &[][..]),
            Cut::Range => (Some(Algorithm::Range), &[][..]),
            Cut::TopicCount => (Some(Algorithm::TopicCount), &[][..]),
            Cut::Flow => (Some(Algorithm::Flow), &[][..]),
            Cut::Positions(points) => (Some(Algorithm::Positions), &points[..]),
        };
        let strategy = match change.strategy {
            Strategy::Spread => "spread",
            Strategy::LoadManager => "load-manager",
            Strategy::Authoritative => "authoritative",
        };
        let joined = |words: &mut dyn Iterator<Item = Self>| words.collect::<Vec<_>>().join(",");
        let mut chosen = change
            .chosen
            .iter()
            .map(|(name, range, to)| format!("{}@{to}", bundle_key(name, *range)));
        let query = View::default()
            .with(Param::Action, serde_json::json!(change.kind).as_str().unwrap_or_default())
            .with(Param::Namespace, &joined(&mut change.namespaces.iter().map(ToString::to_string)))
            .with(Param::Range, &change.bundle.map(Self::from).unwrap_or_default())
            .with(Param::Broker, &change.broker)
            .with(Param::Strategy, strategy)
            .with(Param::Topics, &change.load_topics.to_string())
            .with(Param::Algorithm, algorithm.map_or("", Algorithm::pulsar_name))
            .with(Param::Points, &joined(&mut points.iter().map(|point| format!("{point:#010x}"))))
            .with(Param::By, if change.measure == Measure::Count { "count" } else { "load" })
            .with(Param::Moves, &change.max_moves.to_string())
            .with(Param::Pace, &change.pace.as_millis().to_string())
            .with(Param::Chosen, &joined(&mut chosen));
        query.suffix().split_off(1)
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

impl OwnershipChange {
    pub const MAX_MOVES: usize = OwnershipPlan::USUAL_MOVES;

    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            namespaces: Vec::new(),
            bundle: None,
            broker: String::new(),
            strategy: Strategy::Spread,
            load_topics: false,
            cut: Cut::Best,
            measure: Measure::Load,
            max_moves: Self::MAX_MOVES,
            pace: Duration::from_secs(1),
            chosen: Vec::new(),
            towards: Vec::new(),
        }
    }

    pub fn on(kind: Kind, namespace: NamespaceName, bundle: Option<BundleRange>) -> Self {
        Self { namespaces: vec![namespace], bundle, ..Self::new(kind) }
    }

    /// The same, with the choices that a plan made from figures, which change with every report.
    pub fn settled(&self, plan: &OwnershipPlan) -> Self {
        let mut settled = self.clone();
        for step in &plan.steps {
            let to = step.to.clone().unwrap_or_default();
            match (self.kind, &step.action) {
                (Kind::Move, _) => settled.broker = to,
                (Kind::Rebalance, _) => {
                    settled.chosen.push((step.namespace.clone(), step.range, to))
                }
                (_, Action::Split { algorithm, points }) => {
                    settled.cut = Cut::named(algorithm, "")
                        .unwrap_or_else(|_| Cut::Positions(points.clone()));
                }
                _ => {}
            }
        }
        settled
    }

    /// The command line for the same.
    pub fn command(&self) -> String {
        let mut words: Vec<String> = Vec::new();
        let mut add = |more: &[&str]| words.extend(more.iter().map(|word| shell_word(word)));
        add(match (self.kind, self.bundle) {
            (Kind::Preload, None) => &["namespaces", "lookup"],
            (Kind::Preload, Some(_)) => &["namespaces", "lookup-bundle"],
            (Kind::Move | Kind::Unload, _) => &["namespaces", "unload"],
            (Kind::Split, _) => &["namespaces", "split-bundle"],
            (Kind::Drain, _) => &["brokers", "drain"],
            (Kind::Rebalance, _) => &["brokers", "rebalance"],
        });
        if !matches!(self.kind, Kind::Drain | Kind::Rebalance) {
            self.namespaces.iter().for_each(|name| add(&[name.as_str()]));
            self.bundle.iter().for_each(|range| add(&["--bundle", &range.to_string()]));
        }
        match (self.kind, self.strategy, &self.cut) {
            (Kind::Preload, Strategy::LoadManager, _) => add(&["--strategy", "load-manager"]),
            (Kind::Preload, Strategy::Authoritative, _) => add(&["--authoritative"]),
            (Kind::Move, ..) => add(&["--destination-broker", &self.broker]),
            (Kind::Drain, ..) => add(&[&self.broker]),
            (Kind::Rebalance, ..) => {
                let by = if self.measure == Measure::Count { "count" } else { "load" };
                add(&["--by", by, "--max-moves", &self.max_moves.to_string()]);
            }
            (Kind::Split, _, Cut::Positions(points)) => {
                let points: Vec<String> =
                    points.iter().map(|point| format!("{point:#010x}")).collect();
                add(&["--split-boundaries", &points.join(",")]);
            }
            (Kind::Split, _, Cut::Range) => {
                add(&["--split-algorithm-name", Algorithm::Range.pulsar_name()])
            }
            (Kind::Split, _, Cut::TopicCount) => {
                add(&["--split-algorithm-name", Algorithm::TopicCount.pulsar_name()])
            }
            (Kind::Split, _, Cut::Flow) => {
                add(&["--split-algorithm-name", Algorithm::Flow.pulsar_name()])
            }
            _ => {}
        }
        if self.kind == Kind::Preload && self.load_topics {
            add(&["--load-topics"]);
        }
        let is_paced = matches!(self.kind, Kind::Unload | Kind::Drain | Kind::Rebalance);
        if is_paced && self.pace != Self::new(self.kind).pace {
            add(&["--pace", &self.pace.as_secs_f64().to_string()]);
        }
        format!("pulsarscope {}", words.join(" "))
    }

    pub fn from_query(query: &View) -> Result<Self, Error> {
        let given = |param| query.text(param).trim();
        let unknown =
            |param| invalid(format!("`{}` is not a valid {}", given(param), param.name()));
        let kind = Kind::deserialize(serde_json::Value::from(given(Param::Action)))
            .map_err(|_| unknown(Param::Action))?;
        let number = |param, default: u32| match given(param) {
            "" => Ok(default),
            text => text.parse().map_err(|_| {
                invalid(format!("`{text}` is not a whole number, as {} must be", param.name()))
            }),
        };
        let chosen = |word: &str| {
            let (bundle, to) = word.split_once('@')?;
            parse_bundle_key(bundle).map(|(name, range)| (name, range, to.to_owned()))
        };
        Ok(Self {
            kind,
            namespaces: words(given(Param::Namespace)).map(str::parse).collect::<Result<_, _>>()?,
            bundle: query.get(Param::Range).map(str::parse).transpose()?,
            broker: given(Param::Broker).to_owned(),
            strategy: match given(Param::Strategy) {
                "" | "spread" => Strategy::Spread,
                "load-manager" => Strategy::LoadManager,
                "authoritative" => Strategy::Authoritative,
                _ => return Err(unknown(Param::Strategy)),
            },
            load_topics: query.flag(Param::Topics),
            cut: Cut::named(given(Param::Algorithm), given(Param::Points))?,
            measure: match given(Param::By) {
                "" | "load" => Measure::Load,
                "count" => Measure::Count,
                _ => return Err(unknown(Param::By)),
            },
            max_moves: number(Param::Moves, Self::MAX_MOVES as u32)? as usize,
            pace: Duration::from_millis(number(Param::Pace, 1000)?.into()),
            chosen: words(given(Param::Chosen))
                .map(chosen)
                .collect::<Option<_>>()
                .ok_or_else(|| unknown(Param::Chosen))?,
            towards: Vec::new(),
        })
    }
}

/// The items of a list, between commas or spaces.
pub fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

impl Cut {
    /// From Pulsar's name of an algorithm, and hashes in hexadecimal or decimal. Both may be empty.
    #[doc(hidden)]
    pub fn named(algorithm: &str, points: &str) -> Result<Self, Error> {
        let point = |word: &str| {
            parse_hash(word).or_else(|| word.parse().ok()).ok_or_else(|| {
                invalid(format!(
                    "`{word}` is not a position in the hash range; write it like 0x18000000"
                ))
            })
        };
        let points: Vec<u32> = words(points).map(point).collect::<Result<_, _>>()?;
        match (Algorithm::from_pulsar_name(algorithm), points.is_empty()) {
            (None, _) if !algorithm.is_empty() => Err(invalid(format!(
                "`{algorithm}` is not a split algorithm; Pulsar has {}",
                Algorithm::ALL.map(Algorithm::pulsar_name).join(", ")
            ))),
            (None, true) => Ok(Self::Best),
            (Some(Algorithm::Positions), true) => {
                Err(invalid("give the positions to split at, such as 0x18000000"))
            }
            (None | Some(Algorithm::Positions), false) => Ok(Self::Positions(points)),
            (Some(_), false) => {
                Err(invalid(format!("{algorithm} chooses its own positions, so give none")))
            }
            (Some(Algorithm::Range), true) => Ok(Self::Range),
            (Some(Algorithm::TopicCount), true) => Ok(Self::TopicCount),
            (Some(Algorithm::Flow), true) => Ok(Self::Flow),
        }
    }
}
