//! What is kept of one subject at one time.

use pulsarscope_core::internal::load::Load;

/// Their order is part of the stored format. A subscription has only the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Backlog,
    Delivered,
    Consumers,
    Published,
    BytesIn,
    BytesOut,
    Storage,
    Producers,
    Topics,
    /// In percent.
    Cpu,
    Heap,
    /// In a second.
    Exceptions,
}

impl Figure {
    pub const ALL: [Self; 12] = [
        Self::Backlog,
        Self::Delivered,
        Self::Consumers,
        Self::Published,
        Self::BytesIn,
        Self::BytesOut,
        Self::Storage,
        Self::Producers,
        Self::Topics,
        Self::Cpu,
        Self::Heap,
        Self::Exceptions,
    ];

    fn is_count(self) -> bool {
        matches!(self, Self::Backlog | Self::Consumers | Self::Producers | Self::Topics)
    }

    /// A count stays exact. Anything else keeps three digits, down to 0.01, which takes two bytes.
    pub(crate) fn pack(self, value: f64) -> u64 {
        if self.is_count() {
            return (value.round() as u64).min(u64::MAX / 2);
        }
        let (mut digits, mut tens) = (value * 100.0, 0);
        while digits >= 999.5 && tens < 15 {
            (digits, tens) = (digits / 10.0, tens + 1);
        }
        (digits.round() as u64).min(u64::MAX / 32) * 16 + tens
    }

    pub(crate) fn unpack(self, code: u64) -> f64 {
        match self.is_count() {
            true => code as f64,
            false => (code / 16) as f64 * 10_f64.powi((code % 16) as i32) / 100.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    values: [Option<f64>; Figure::ALL.len()],
    /// Whether a broker's figures were missing, so that a sum is too low.
    pub is_partial: bool,
}

impl Figures {
    pub fn of(load: &Load) -> Self {
        Self::default()
            .with(Figure::Backlog, load.backlog as f64)
            .with(Figure::Delivered, load.messages_out)
            .with(Figure::Consumers, load.consumers)
            .with(Figure::Published, load.messages_in)
            .with(Figure::BytesIn, load.bytes_in)
            .with(Figure::BytesOut, load.bytes_out)
            .with(Figure::Storage, load.storage_bytes as f64)
            .with(Figure::Producers, load.producers)
            .with(Figure::Topics, load.topics)
    }

    pub(crate) fn load(&self) -> Load {
        let of = |figure| self.get(figure).unwrap_or(0.0);
        Load {
            messages_in: of(Figure::Published) as f32,
            messages_out: of(Figure::Delivered) as f32,
            bytes_in: of(Figure::BytesIn) as f32,
            bytes_out: of(Figure::BytesOut) as f32,
            storage_bytes: of(Figure::Storage) as u64,
            backlog: of(Figure::Backlog) as u64,
            topics: of(Figure::Topics) as u32,
            producers: of(Figure::Producers) as u32,
            consumers: of(Figure::Consumers) as u32,
            subscriptions: 0,
        }
    }

    pub fn get(&self, figure: Figure) -> Option<f64> {
        *self.values.get(figure as usize)?
    }

    /// What is no number, or is below zero, is not known.
    pub fn with(mut self, figure: Figure, value: impl Into<f64>) -> Self {
        if let Some(place) = self.values.get_mut(figure as usize) {
            *place = Some(value.into()).filter(|value| value.is_finite() && *value >= 0.0);
        }
        self
    }

    pub fn partial(self, is_partial: bool) -> Self {
        Self { is_partial, ..self }
    }

    fn combined(all: &[Self], combine: fn(f64, usize) -> f64) -> Option<Self> {
        let start = Self::default().partial(all.iter().any(|own| own.is_partial));
        let add = |whole: Self, figure| {
            let known = || all.iter().filter_map(|own| own.get(figure));
            match known().count() {
                0 => whole,
                count => whole.with(figure, combine(known().sum(), count)),
            }
        };
        (!all.is_empty()).then(|| Figure::ALL.into_iter().fold(start, add))
    }

    pub fn mean(all: &[Self]) -> Option<Self> {
        Self::combined(all, |sum, count| sum / count as f64)
    }

    pub fn sum(all: &[Self]) -> Option<Self> {
        Self::combined(all, |sum, _| sum)
    }

    /// The flag, then each figure plus one, or 0 if it is not known.
    pub(crate) fn codes(&self) -> Vec<u64> {
        let code = |figure: Figure| self.get(figure).map_or(0, |value| figure.pack(value) + 1);
        let mut codes = Vec::with_capacity(1 + Figure::ALL.len());
        codes.push(u64::from(self.is_partial));
        codes.extend(Figure::ALL.map(code));
        while codes.len() > 1 && codes.last() == Some(&0) {
            codes.pop();
        }
        codes
    }

    pub(crate) fn from_codes(codes: &[u64]) -> Self {
        let start = Self::default().partial(codes.first() == Some(&1));
        let known =
            Figure::ALL.into_iter().zip(codes.iter().skip(1)).filter(|(_, code)| **code > 0);
        known.fold(start, |all, (figure, code)| all.with(figure, figure.unpack(code - 1)))
    }
}
