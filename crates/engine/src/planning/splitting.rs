//! The plan of a split, with the topics and load on each side.

use super::Cut;
use super::bundle_planner::BundlePlanner;
use super::intent::invalid;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::load::{Load, total};
use pulsarscope_core::internal::split::{self, Algorithm, Member, Thresholds};
use pulsarscope_core::internal::units::{plural, rate, throughput};
use pulsarscope_core::{BundleRange, TopicName};
use pulsarscope_protocol::plan::{Action, Piece};

const BUSIEST_SHOWN: usize = 4;

type Resident = (u32, TopicName, Option<Load>);

fn carried(resident: &Resident) -> f64 {
    resident.2.map_or(0.0, |load| load.throughput())
}

impl BundlePlanner<'_> {
    pub(super) fn split(&mut self) -> Result<(), Error> {
        let (row, cell) =
            self.named().next().ok_or_else(|| invalid("this bundle cannot be split"))?;
        let (range, cut) = (cell.placement.range, &self.intent.cut);
        if self.proposal.way.own_assigner && *cut != Cut::Range {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "these brokers place topics by an assigner of their own, so only range_equally_divide can be previewed",
            ));
        }
        if let Some(error) = &row.record.topics_problem {
            return Err(error.clone());
        }
        let resident = |topic: &pulsarscope_survey::TopicRecord| {
            let hash = topic.position.filter(|hash| range.contains(*hash))?;
            Some((hash, topic.name(row.name), self.survey.load_of(topic, Some(&cell.placement))))
        };
        let mut residents: Vec<Resident> =
            row.record.topics.records().iter().filter_map(resident).collect();
        residents.sort_by(|a, b| carried(b).total_cmp(&carried(a)));
        let traffic =
            |load: Load| (f64::from(load.messages_in + load.messages_out), load.throughput());
        let members: Vec<Member> = residents
            .iter()
            .map(|(hash, _, load)| Member { hash: *hash, traffic: load.map(traffic) })
            .collect();

        let advice = split::advise(&members);
        let (algorithm, given) = match cut {
            Cut::Best if advice.point.is_some() => {
                (Algorithm::Positions, Vec::from_iter(advice.point))
            }
            Cut::Best | Cut::Range => (Algorithm::Range, Vec::new()),
            Cut::TopicCount => (Algorithm::TopicCount, Vec::new()),
            Cut::Flow => (Algorithm::Flow, Vec::new()),
            Cut::Positions(points) => (Algorithm::Positions, points.clone()),
        };
        if let Some(outside) =
            given.iter().find(|point| **point <= range.lower() || **point >= range.upper())
        {
            return Err(invalid(format!("{outside:#010x} is not inside {range}")));
        }
        let limits = self.thresholds();
        let points = split::points(algorithm, range, &members, &given, limits);
        if points.is_empty() {
            let why = match algorithm {
                Algorithm::Flow => format!(
                    "it cuts only to keep bundles below {} and {}, and finds no such cut here",
                    rate(limits.messages),
                    throughput(limits.bytes)
                ),
                _ if members.len() < 2 => format!(
                    "it needs two topics, and the bundle has {}",
                    plural(members.len(), "topic")
                ),
                _ => "it finds no position inside the range".to_owned(),
            };
            return Err(Error::new(
                ErrorKind::Refused,
                format!("{} would leave this bundle whole: {why}", algorithm.pulsar_name()),
            ));
        }

        let pieces =
            range.cut(&points).into_iter().map(|piece| preview(piece, &residents)).collect();
        let dominant = advice.dominant.and_then(|index| residents.get(index)).map(|resident| {
            let share = (carried(resident) / residents.iter().map(carried).sum::<f64>() * 100.0).round();
            format!("{} carries {share}% of this bundle's traffic, and no split divides a topic. Give it more partitions, or move the bundle.", resident.1.local_name())
        });
        let better = advice.point.filter(|best| {
            let side = |point: u32| members.iter().filter(|member| member.hash < point).count();
            points.iter().all(|point| side(*point) != side(*best))
        });
        // Pulsar runs its flow algorithm only where that is the broker's default, so the positions are sent instead.
        let sent = if algorithm == Algorithm::Flow { Algorithm::Positions } else { algorithm };
        let action = Action::Split { algorithm: sent.pulsar_name().to_owned(), points };
        self.proposal.steps = vec![self.step(row, cell, action, cell.placement.owner())];
        self.proposal.pieces = pieces;
        self.proposal.warnings.extend(dominant);
        self.proposal
            .notes
            .extend(better.map(|point| format!("The most even split is at {point:#010x}.")));
        Ok(())
    }

    fn thresholds(&self) -> Thresholds {
        let setting = |key: &str| {
            self.configuration.get(key).and_then(|value| value.parse::<u32>().ok()).map(f64::from)
        };
        let usual = Thresholds::default();
        Thresholds {
            messages: setting("loadBalancerNamespaceBundleMaxMsgRate").unwrap_or(usual.messages),
            bytes: setting("loadBalancerNamespaceBundleMaxBandwidthMbytes")
                .map_or(usual.bytes, |mebibytes| mebibytes * f64::from(1 << 20)),
            margin: setting("flowOrQpsDifferenceThresholdPercentage")
                .map_or(usual.margin, |percent| percent / 100.0),
        }
    }
}

/// `residents` are ordered from the busiest.
fn preview(range: BundleRange, residents: &[Resident]) -> Piece {
    let inside = || residents.iter().filter(move |(hash, ..)| range.contains(*hash));
    Piece {
        range,
        topics: inside().count(),
        load: total(inside().map(|(.., load)| *load)),
        busiest: inside()
            .take(BUSIEST_SHOWN)
            .map(|(_, name, load)| (name.clone(), *load))
            .collect(),
    }
}
