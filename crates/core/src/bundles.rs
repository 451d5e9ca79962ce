//! How a namespace's topics divide into bundles.

use crate::{NameError, TopicName};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Where a topic lies on its namespace's hash range, under Pulsar's default assigner.
pub fn topic_hash(full_name: &str) -> u32 {
    crc32fast::hash(full_name.as_bytes())
}

/// Reads a boundary such as `0x40000000`.
pub fn parse_hash(text: &str) -> Option<u32> {
    let digits =
        text.strip_prefix("0x").filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()))?;
    u32::from_str_radix(digits, 16).ok()
}

/// One bundle's share of the hash range, written `0x00000000_0x40000000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BundleRange {
    lower: u32,
    upper: u32,
}

impl BundleRange {
    #[doc(hidden)]
    pub const FULL: Self = Self { lower: 0, upper: u32::MAX };

    /// The first hash in the bundle.
    pub fn lower(self) -> u32 {
        self.lower
    }

    /// The first hash after the bundle. Only `0xffffffff` belongs to the bundle that it ends.
    pub fn upper(self) -> u32 {
        self.upper
    }

    #[doc(hidden)]
    pub fn contains(self, hash: u32) -> bool {
        self.lower <= hash && (hash < self.upper || self.upper == u32::MAX)
    }

    #[doc(hidden)]
    pub fn overlaps(self, other: Self) -> bool {
        self.lower < other.upper && other.lower < self.upper
    }

    /// Where Pulsar's even split cuts.
    #[doc(hidden)]
    pub fn middle(self) -> u32 {
        self.lower + (self.upper - self.lower) / 2
    }

    /// The pieces between these ascending points.
    #[doc(hidden)]
    pub fn cut(self, points: &[u32]) -> Vec<Self> {
        let lowers = [&self.lower].into_iter().chain(points);
        let bounds = lowers.zip(points.iter().chain([&self.upper]));
        bounds.map(|(&lower, &upper)| Self { lower, upper }).collect()
    }
}

impl FromStr for BundleRange {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let error = |problem| NameError::new("bundle range", text, problem);
        let bounds = text
            .split_once('_')
            .and_then(|(lower, upper)| parse_hash(lower).zip(parse_hash(upper)));
        match bounds {
            Some((lower, upper)) if lower < upper => Ok(Self { lower, upper }),
            Some(_) => Err(error("its lower bound is not below its upper bound")),
            None => Err(error("write it like 0x00000000_0x40000000")),
        }
    }
}

impl TryFrom<String> for BundleRange {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        text.parse()
    }
}

impl From<BundleRange> for String {
    fn from(range: BundleRange) -> Self {
        range.to_string()
    }
}

impl fmt::Display for BundleRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}_{:#010x}", self.lower, self.upper)
    }
}

/// All the bundles of one namespace. Deserializes from the admin API's `{"boundaries": [..]}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Boundaries")]
pub struct Bundles {
    // INVARIANT: strictly ascending, from 0 to `u32::MAX`.
    boundaries: Vec<u32>,
}

#[derive(Deserialize)]
struct Boundaries {
    boundaries: Vec<String>,
}

impl Bundles {
    /// The bundles of a namespace that was created with `count` of them, at least one.
    pub fn even(count: u32) -> Self {
        let width = (1_u64 << 32) / u64::from(count.max(1));
        let starts = (0..u64::from(count.max(1))).map(|index| (index * width) as u32);
        Self { boundaries: starts.chain([u32::MAX]).collect() }
    }

    /// The bundles, in hash order.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = BundleRange> + '_ {
        let uppers = self.boundaries.iter().skip(1);
        self.boundaries.iter().zip(uppers).map(|(&lower, &upper)| BundleRange { lower, upper })
    }

    /// The bundle of a topic or partition, under Pulsar's default assigner.
    pub fn range_of(&self, topic: &TopicName) -> BundleRange {
        self.range_at(topic_hash(&topic.to_string()))
    }

    #[doc(hidden)]
    pub fn index_at(&self, hash: u32) -> usize {
        (self.boundaries.partition_point(|&boundary| boundary <= hash) - 1)
            .min(self.boundaries.len() - 2)
    }

    #[doc(hidden)]
    pub fn range_at(&self, hash: u32) -> BundleRange {
        match self.boundaries.get(self.index_at(hash)..) {
            Some(&[lower, upper, ..]) => BundleRange { lower, upper },
            _ => BundleRange::FULL,
        }
    }

    #[doc(hidden)]
    pub fn has(&self, range: BundleRange) -> bool {
        self.range_at(range.lower) == range
    }

    /// Adds a boundary, unless it is one already.
    #[doc(hidden)]
    pub fn split_at(&mut self, hash: u32) {
        if let Err(index) = self.boundaries.binary_search(&hash) {
            self.boundaries.insert(index, hash);
        }
    }
}

impl TryFrom<Boundaries> for Bundles {
    type Error = &'static str;

    fn try_from(raw: Boundaries) -> Result<Self, Self::Error> {
        let boundaries: Option<Vec<u32>> =
            raw.boundaries.iter().map(|text| parse_hash(text)).collect();
        let boundaries = boundaries.ok_or("a bundle boundary is not of the form 0x40000000")?;
        let whole = boundaries.first() == Some(&0) && boundaries.last() == Some(&u32::MAX);
        if whole && boundaries.is_sorted_by(|a, b| a < b) {
            Ok(Self { boundaries })
        } else {
            Err("bundle boundaries must ascend from 0x00000000 to 0xffffffff")
        }
    }
}
