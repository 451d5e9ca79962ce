//! What is kept of one subscription. A survey can have millions, so each takes 32 bytes.

use arcstr::ArcStr;
use bitfield_struct::bitfield;

#[derive(Clone, Debug, Default)]
pub struct SubscriptionFigures {
    /// Many topics have subscriptions of one name, and those of a report share it.
    pub name: ArcStr,
    pub backlog: u64,
    pub rate_out: f32,
    pub growth: Growth,
    pub consumers: Consumers,
    pub unacked: u32,
}

const _: () = assert!(size_of::<SubscriptionFigures>() <= 32);

/// Entries a second by which the backlog grows. It is half the size of an `Option<f32>`.
#[derive(Clone, Copy, Debug)]
pub struct Growth(f32);

impl Growth {
    pub fn of(rate: Option<f32>) -> Self {
        Self(rate.unwrap_or(f32::NAN))
    }

    /// `None` until the backlog has been seen twice.
    #[inline]
    pub fn rate(self) -> Option<f32> {
        Some(self.0).filter(|rate| !rate.is_nan())
    }
}

impl Default for Growth {
    fn default() -> Self {
        Self::of(None)
    }
}

#[bitfield(u32)]
pub struct Consumers {
    #[bits(27)]
    pub count: u32,
    #[bits(3)]
    pub kind: Kind,
    /// Whether the subscription, or one of them, is at its limit of unacknowledged messages.
    pub blocked: bool,
    /// Whether messages went out again, or went out and none was acknowledged.
    pub redelivers: bool,
}

impl Consumers {
    /// Far more than a report has room to list.
    pub(super) const MOST: u32 = (1 << Self::COUNT_BITS) - 1;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// No consumer has connected since the topic was loaded.
    #[default]
    Unknown,
    Exclusive,
    Failover,
    Shared,
    KeyShared,
}

impl Kind {
    pub(super) fn named(name: &str) -> Self {
        let known = [Self::Exclusive, Self::Failover, Self::Shared, Self::KeyShared];
        known.into_iter().find(|kind| kind.name() == Some(name)).unwrap_or_default()
    }

    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Exclusive => "Exclusive",
            Self::Failover => "Failover",
            Self::Shared => "Shared",
            Self::KeyShared => "Key_Shared",
            Self::Unknown => return None,
        })
    }

    const fn into_bits(self) -> u8 {
        self as u8
    }

    const fn from_bits(bits: u8) -> Self {
        match bits {
            1 => Self::Exclusive,
            2 => Self::Failover,
            3 => Self::Shared,
            4 => Self::KeyShared,
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_keeps_its_name_beside_the_largest_count() {
        for name in ["Exclusive", "Failover", "Shared", "Key_Shared", "None"] {
            let own = Consumers::new().with_kind(Kind::named(name)).with_count(Consumers::MOST);
            assert_eq!(own.kind().name().unwrap_or("None"), name);
            assert_eq!((own.count(), own.blocked(), own.redelivers()), (134_217_727, false, false));
        }
    }
}
