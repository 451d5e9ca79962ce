//! Why a bundle moved or was split, from the loads just before and the brokers' thresholds.

use crate::Cause;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::units::{count, list, percent, rate, throughput};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_protocol::views::Map;
use std::collections::BTreeMap;

/// Pulsar smooths a broker's usage over some minutes, and we have one reading. So a gap counts
/// from this share of its threshold.
const NEARLY: f64 = 0.8;
/// Without usages, a broker with so many times the mean throughput may have been shed.
const BUSY: f64 = 1.5;

/// An unload or a split that this gateway sent.
#[derive(Clone, Debug)]
pub struct OwnMove {
    pub at: u64,
    pub namespace: NamespaceName,
    /// `None` for all its bundles.
    pub range: Option<BundleRange>,
    pub is_split: bool,
    pub cause: Cause,
}

/// The brokers' loads at one time.
#[derive(Clone, Debug, Default)]
pub struct Loads {
    pub map: Map,
    /// By id: the greatest share of its CPU and its network in use, which is what Pulsar sheds by.
    pub usage: BTreeMap<String, f64>,
}

type Settings = BTreeMap<String, String>;

fn number(settings: &Settings, key: &str) -> Option<f64> {
    settings.get(key)?.parse().ok().filter(|number| *number > 0.0)
}

fn is_off(settings: &Settings, key: &str) -> bool {
    ["loadBalancerEnabled", key]
        .iter()
        .any(|key| settings.get(*key).is_some_and(|on| on == "false"))
}

fn unexplained(evidence: &str) -> Cause {
    Cause::Unexplained { evidence: evidence.to_owned() }
}

fn verdict(is_passed: bool, evidence: String) -> Cause {
    if is_passed { Cause::LoadManager { evidence } } else { Cause::Unexplained { evidence } }
}

pub(super) fn of_move(from: &str, before: Option<&Loads>, settings: &Settings) -> Cause {
    if is_off(settings, "loadBalancerSheddingEnabled") {
        return unexplained("Load shedding is switched off.");
    }
    let owner = before.and_then(|loads| loads.map.brokers.iter().find(|own| own.name.id == from));
    let Some((loads, owner)) = before.zip(owner) else {
        return unexplained("The loads of that minute were not recorded.");
    };
    if loads.map.brokers.len() < 2 {
        return unexplained("Pulsar sheds nothing from its only broker.");
    }
    let (label, carried) = (&owner.name.label, owner.load.map(|load| load.throughput()));
    let strategy =
        settings.get("loadBalancerLoadSheddingStrategy").and_then(|own| own.rsplit('.').next());
    let usages = || loads.usage.values().copied();
    let gap = match strategy {
        Some("ThresholdShedder") => {
            number(settings, "loadBalancerBrokerThresholdShedderPercentage").map(|points| {
                ("the mean", usages().sum::<f64>() / loads.usage.len() as f64, points)
            })
        }
        Some("AvgShedder") => number(settings, "loadBalancerAvgShedderLowThreshold")
            .map(|points| ("the idlest", usages().fold(f64::MAX, f64::min), points)),
        _ => None,
    };
    if let Some(((base, other, points), usage)) = gap.zip(loads.usage.get(from)) {
        // With less to move than this, that shedder leaves a broker alone.
        let least = number(settings, "loadBalancerBundleUnloadMinThroughputThreshold")
            .filter(|_| strategy == Some("ThresholdShedder"))
            .map(|megabytes| megabytes * 1_048_576.0)
            .filter(|least| carried.is_some_and(|carried| carried < *least));
        let evidence = format!(
            "{label} used {} of its CPU or network{}, and {base} was {}. {} acts from {} points over {base}{}.",
            percent(*usage),
            carried.map(|bytes| format!(" and carried {}", throughput(bytes))).unwrap_or_default(),
            percent(other),
            strategy.unwrap_or_default(),
            count(points as u64),
            least.map(|own| format!(", with {} to move", throughput(own))).unwrap_or_default(),
        );
        return verdict((usage - other) * 100.0 >= points * NEARLY && least.is_none(), evidence);
    }
    let all =
        Vec::from_iter(loads.map.brokers.iter().filter_map(|own| Some(own.load?.throughput())));
    let Some(carried) = carried else { return unexplained("Its broker had given no figures.") };
    let mean = all.iter().sum::<f64>() / all.len() as f64;
    let evidence = format!(
        "{label} carried {}, and the mean was {}. What {} goes by could not be read.",
        throughput(carried),
        throughput(mean),
        strategy.unwrap_or("the shedder")
    );
    // An all but idle cluster has such ratios by chance.
    verdict(carried >= BUSY * mean && carried >= 1e6, evidence)
}

pub(super) fn of_split(load: Option<Load>, settings: &Settings) -> Cause {
    if is_off(settings, "loadBalancerAutoBundleSplitEnabled") {
        return unexplained("Automatic splitting is switched off.");
    }
    let Some(load) = load else { return unexplained("Its load was not recorded.") };
    let whole: fn(f64) -> String = |value| count(value as u64);
    let measures = [
        ("topics", "Topics", f64::from(load.topics), 1.0, whole),
        ("clients", "Sessions", load.clients().into(), 1.0, whole),
        ("messages", "MsgRate", (load.messages_in + load.messages_out).into(), 1.0, rate),
        ("throughput", "BandwidthMbytes", load.throughput(), 1_048_576.0, throughput),
    ];
    let (mut told, mut is_passed) = (Vec::new(), false);
    for (name, key, value, unit, show) in measures {
        let limit = number(settings, &format!("loadBalancerNamespaceBundleMax{key}"));
        let Some(limit) = limit.map(|limit| limit * unit) else { continue };
        is_passed |= value >= limit * NEARLY;
        told.push(format!("{name} {} of {}", show(value), show(limit)));
    }
    match told.is_empty() {
        true => unexplained("The thresholds for splitting could not be read."),
        false => {
            verdict(is_passed, format!("Against the thresholds for splitting: {}.", list(&told)))
        }
    }
}
