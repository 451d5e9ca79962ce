//! Where Pulsar's algorithms would cut a bundle, and where it is best cut.

use crate::BundleRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Range,
    TopicCount,
    Positions,
    Flow,
}

impl Algorithm {
    pub const ALL: [Self; 4] = [Self::Range, Self::TopicCount, Self::Positions, Self::Flow];

    pub fn pulsar_name(self) -> &'static str {
        match self {
            Self::Range => "range_equally_divide",
            Self::TopicCount => "topic_count_equally_divide",
            Self::Positions => "specified_positions_divide",
            Self::Flow => "flow_or_qps_equally_divide",
        }
    }

    pub fn from_pulsar_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|algorithm| algorithm.pulsar_name() == name)
    }
}

/// A topic or partition in the bundle.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub hash: u32,
    /// Messages and bytes a second, in and out. `None` if it is not loaded.
    pub traffic: Option<(f64, f64)>,
}

/// The broker's limits on one bundle, by which the flow algorithm cuts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    pub messages: f64,
    pub bytes: f64,
    /// How far over a limit a bundle must be before it is cut at all, as a share.
    pub margin: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { messages: 30_000.0, bytes: f64::from(100 << 20), margin: 0.1 }
    }
}

/// The new boundaries, ascending. There are none where Pulsar would leave the bundle whole.
pub fn points(
    algorithm: Algorithm,
    range: BundleRange,
    members: &[Member],
    given: &[u32],
    thresholds: Thresholds,
) -> Vec<u32> {
    let mut members = members.to_vec();
    members.sort_by_key(|member| member.hash);
    let mut points = match (algorithm, members.get((members.len() / 2).saturating_sub(1)..)) {
        (Algorithm::Range, _) => vec![range.middle()],
        (Algorithm::TopicCount, Some([left, right, ..])) => {
            vec![left.hash + (right.hash - left.hash) / 2]
        }
        (Algorithm::Positions, Some([_, _, ..])) => given.to_vec(),
        (Algorithm::Flow, _) => by_flow(&members, thresholds),
        _ => Vec::new(),
    };
    points.retain(|point| range.lower() < *point && *point < range.upper());
    points.sort_unstable();
    points.dedup();
    points
}

/// The first hash that parts two neighbours, midway between them.
pub fn between(left: u32, right: u32) -> u32 {
    (left + (right - left) / 2).saturating_add(1)
}

fn by_flow(members: &[Member], limits: Thresholds) -> Vec<u32> {
    let busy: Vec<(u32, (f64, f64))> = members
        .iter()
        .filter_map(|member| {
            Some((member.hash, member.traffic.filter(|(messages, bytes)| messages + bytes > 0.0)?))
        })
        .collect();
    let exceeds = |(messages, bytes): (f64, f64), factor: f64| {
        messages > limits.messages * factor || bytes > limits.bytes * factor
    };
    let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    let total = busy.iter().fold((0.0, 0.0), |sum, (_, traffic)| add(sum, *traffic));
    let Some(((first, mut piece), rest)) = busy
        .split_first()
        .map(|(first, rest)| (*first, rest))
        .filter(|_| exceeds(total, 1.0 + limits.margin))
    else {
        return Vec::new();
    };
    let (mut previous, mut points) = (first, Vec::new());
    for &(hash, traffic) in rest {
        piece = add(piece, traffic);
        if exceeds(piece, 1.0) {
            points.push(between(previous, hash));
            piece = traffic;
        }
        previous = hash;
    }
    points
}

/// With this share of a bundle's throughput, a topic stays hot on whichever side it falls.
const DOMINANT: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    /// `None` if no position parts two members.
    pub point: Option<u32>,
    /// The index of a member that carries most of the throughput.
    pub dominant: Option<usize>,
}

/// Finds the cut that halves the throughput, and among equals the number of topics.
pub fn advise(members: &[Member]) -> Advice {
    let bytes = |member: &Member| member.traffic.map_or(0.0, |(_, bytes)| bytes);
    let total: f64 = members.iter().map(bytes).sum();
    let mut sorted = members.to_vec();
    sorted.sort_by_key(|member| member.hash);
    let mut left = 0.0;
    let cuts = (1..).zip(sorted.iter().zip(sorted.iter().skip(1))).filter_map(|(count, (a, b))| {
        left += bytes(a);
        let unevenness = ((total - 2.0 * left).abs() as u64, members.len().abs_diff(2 * count));
        (a.hash < b.hash).then(|| (unevenness, between(a.hash, b.hash)))
    });
    Advice {
        point: cuts.min().map(|(_, point)| point),
        dominant: members
            .iter()
            .position(|member| total > 0.0 && bytes(member) >= DOMINANT * total),
    }
}
