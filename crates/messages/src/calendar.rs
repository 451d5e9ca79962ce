//! Avro's logical types for dates and times, in RFC 3339.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

const DAY_SECONDS: i64 = 86_400;

/// A type's kind, and the digits that its seconds have after the point.
fn parts(logical_type: &str) -> Option<(&str, u32)> {
    let (kind, unit) = logical_type.rsplit_once('-')?;
    let digits = [("millis", 3), ("micros", 6), ("nanos", 9)].into_iter().find(|own| own.0 == unit);
    Some((kind, digits?.1))
}

/// `None` for another logical type, and for a number that is no moment of the years 1 to 9999.
pub fn show(logical_type: &str, number: i64) -> Option<String> {
    let moment = |seconds| {
        DateTime::from_timestamp(seconds, 0).filter(|own| (1..=9999).contains(&own.year()))
    };
    if logical_type == "date" {
        return Some(moment(number.checked_mul(DAY_SECONDS)?)?.date_naive().to_string());
    }
    let (kind, digits) = parts(logical_type)?;
    let per_second = 10_i64.pow(digits);
    let (seconds, fraction) = (number.div_euclid(per_second), number.rem_euclid(per_second));
    let (moment, width) = (moment(seconds)?, digits as usize);
    let time = format!("{}.{fraction:0width$}", moment.time());
    match kind {
        "time" if (0..DAY_SECONDS).contains(&seconds) => Some(time),
        "timestamp" => Some(format!("{}T{time}Z", moment.date_naive())),
        "local-timestamp" => Some(format!("{}T{time}", moment.date_naive())),
        _ => None,
    }
}

/// The other way round. Digits that the type has no room for are dropped.
pub fn parse(logical_type: &str, text: &str) -> Option<i64> {
    if logical_type == "date" {
        let midnight = text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN);
        return Some(midnight.and_utc().timestamp() / DAY_SECONDS);
    }
    let (kind, digits) = parts(logical_type)?;
    let moment = match kind {
        "time" => DateTime::UNIX_EPOCH.date_naive().and_time(text.parse().ok()?),
        "timestamp" => DateTime::parse_from_rfc3339(text).ok()?.naive_utc(),
        "local-timestamp" => text.parse::<NaiveDateTime>().ok()?,
        _ => return None,
    };
    let fraction = i64::from(moment.nanosecond()) / 10_i64.pow(9 - digits);
    moment.and_utc().timestamp().checked_mul(10_i64.pow(digits))?.checked_add(fraction)
}
