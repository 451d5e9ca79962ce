//! The schema types that are one number or one moment. All are big-endian.

use crate::avro::float;
use crate::{calendar, json};

const DAY_NANOS: i64 = 86_400_000_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Primitive {
    Boolean,
    /// Of so many bytes.
    Integer(usize),
    Float,
    Double,
    /// Eight bytes, which mean what Avro's logical type of this name does.
    Moment(&'static str),
    /// Seconds, then nanoseconds.
    Instant,
    /// Days, then nanoseconds.
    LocalDateTime,
}

fn integer(bytes: &[u8]) -> i64 {
    let sign = if bytes.first() >= Some(&0x80) { -1 } else { 0 };
    bytes.iter().fold(sign, |number, byte| number << 8 | i64::from(*byte))
}

impl Primitive {
    pub fn named(kind: &str) -> Option<Self> {
        Some(match kind {
            "BOOLEAN" => Self::Boolean,
            "INT8" => Self::Integer(1),
            "INT16" => Self::Integer(2),
            "INT32" => Self::Integer(4),
            "INT64" => Self::Integer(8),
            "FLOAT" => Self::Float,
            "DOUBLE" => Self::Double,
            "DATE" | "TIME" | "TIMESTAMP" => Self::Moment("timestamp-millis"),
            "LOCAL_DATE" => Self::Moment("date"),
            "LOCAL_TIME" => Self::Moment("time-nanos"),
            "INSTANT" => Self::Instant,
            "LOCAL_DATE_TIME" => Self::LocalDateTime,
            _ => return None,
        })
    }

    fn size(self) -> usize {
        match self {
            Self::Boolean => 1,
            Self::Integer(size) => size,
            Self::Float => 4,
            Self::Double | Self::Moment(_) => 8,
            Self::Instant => 12,
            Self::LocalDateTime => 16,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String, String> {
        if bytes.len() != self.size() {
            return Err(format!(
                "it has {} bytes, and its type takes {}",
                bytes.len(),
                self.size()
            ));
        }
        let (first, second) = bytes.split_at(bytes.len().min(8));
        let (first, second) = (integer(first), integer(second));
        // Days and nanoseconds apart reach further than nanoseconds alone.
        let dated = |day: i64, nanos: i64, zone: &str| {
            let both = calendar::show("date", day).zip(calendar::show("time-nanos", nanos));
            both.map(|(date, time)| format!("\"{date}T{time}{zone}\""))
        };
        let shown = match self {
            Self::Boolean => Some((first != 0).to_string()),
            Self::Integer(_) => Some(first.to_string()),
            Self::Float => {
                let number = f32::from_bits(first as u32);
                Some(float(number, number.is_finite()))
            }
            Self::Double => {
                let number = f64::from_bits(first as u64);
                Some(float(number, number.is_finite()))
            }
            Self::Moment(kind) => Some(
                calendar::show(kind, first).map_or(first.to_string(), |own| json::quoted(&own)),
            ),
            Self::Instant => {
                let nanos = first.rem_euclid(86_400) * 1_000_000_000 + second;
                dated(first.div_euclid(86_400), nanos, "Z")
            }
            Self::LocalDateTime => dated(first, second, ""),
        };
        shown.ok_or_else(|| "it is no time of the years 1 to 9999".to_owned())
    }

    pub fn encode(self, value: &str) -> Result<Vec<u8>, String> {
        let text = json::unquoted(value).unwrap_or_else(|| value.to_owned());
        let pair = |first: i64, second: i64| {
            let second = second.to_be_bytes().into_iter().skip(16 - self.size());
            first.to_be_bytes().into_iter().chain(second).collect()
        };
        let bytes: Option<Vec<u8>> = match self {
            Self::Boolean => text.parse::<bool>().ok().map(|own| vec![own.into()]),
            Self::Integer(size) => text.parse::<i64>().ok().and_then(|number| {
                let bytes = Vec::from_iter(number.to_be_bytes().into_iter().skip(8 - size));
                (integer(&bytes) == number).then_some(bytes)
            }),
            Self::Float => text.parse::<f32>().ok().map(|own| own.to_be_bytes().into()),
            Self::Double => text.parse::<f64>().ok().map(|own| own.to_be_bytes().into()),
            Self::Moment(kind) => calendar::parse(kind, &text)
                .or(text.parse().ok())
                .map(|own| own.to_be_bytes().into()),
            Self::Instant => chrono::DateTime::parse_from_rfc3339(&text)
                .ok()
                .map(|own| pair(own.timestamp(), own.timestamp_subsec_nanos().into())),
            Self::LocalDateTime => text.split_once('T').and_then(|(date, time)| {
                let nanos = calendar::parse("time-nanos", time).filter(|own| *own < DAY_NANOS);
                Some(pair(calendar::parse("date", date)?, nanos?))
            }),
        };
        bytes.ok_or_else(|| format!("the value must fit its type, like {}", self.example()))
    }

    pub fn example(self) -> String {
        self.decode(&vec![0; self.size()]).unwrap_or_default()
    }
}
