//! Points in a topic as people type and read them: a time, or a message id.

mod zone;

pub use zone::Zone;

use crate::request::Goal;
use pulsarscope_core::internal::policy::edit;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_messages::search::Id;
use std::time::{Duration, UNIX_EPOCH};

/// `ledger:entry`. Clients print a partition and a place in the batch after that, which are not needed.
pub fn parse_id(text: &str) -> Result<Position, String> {
    let numbers: Option<Vec<i64>> = text
        .trim_matches(['(', ')'])
        .split([':', ','])
        .map(|part| part.trim().parse().ok())
        .collect();
    match numbers.as_deref() {
        Some(&[ledger, entry, ref rest @ ..]) if ledger >= 0 && entry >= 0 && rest.len() <= 2 => {
            Ok(Position { ledger, entry })
        }
        _ => Err("give a message id such as 1204:17".to_owned()),
    }
}

/// The same with its place in a batch, if it has one.
pub fn parse_message_id(text: &str) -> Result<Id, String> {
    let index = text.trim_matches(['(', ')']).split([':', ',']).nth(3);
    Ok(Id { position: parse_id(text)?, index: index.and_then(|own| own.trim().parse().ok()) })
}

/// Milliseconds since the Unix epoch. A time without an offset is UTC: the app adds its user's
/// offset to what is typed, so that a link means the same to everyone.
pub fn parse_time(text: &str, now: u64) -> Result<u64, String> {
    let ago =
        || now.checked_sub(edit::milliseconds(text.trim_end_matches("ago"))?.try_into().ok()?);
    let epoch = || text.parse().ok().filter(|_| text.len() == 13);
    ago().or_else(epoch).or_else(|| dated(text)).ok_or_else(|| match text.rsplit_once(' ') {
        Some((time, zone))
            if zone.chars().all(|c| c.is_ascii_uppercase()) && dated(time).is_some() =>
        {
            format!("leave out “{zone}” for your own zone, or give an offset such as +01:00")
        }
        None if dated(&format!("2026-01-05 {text}")).is_some() && text.contains(':') => {
            format!(
                "give a date with the time, such as {} {text}",
                rfc3339(now).get(..10).unwrap_or_default()
            )
        }
        _ => "give an age such as 2h ago, or a date and time such as 2026-01-05 08:00".to_owned(),
    })
}

/// Where a cursor is to go: `earliest`, `latest`, a message id or a time.
pub fn parse_goal(typed: &str, now: u64) -> Result<Goal, String> {
    match (typed, parse_id(typed)) {
        ("earliest", _) => Ok(Goal::Id(Position::EARLIEST)),
        ("latest", _) => Ok(Goal::Id(Position::LATEST)),
        // No id is written with a leading zero.
        (_, Ok(_)) if typed.starts_with('0') && !typed.starts_with("0:") => {
            Err(format!("give a date with the time, such as 2026-01-05 {typed}"))
        }
        (_, Ok(position)) => Ok(Goal::Id(position)),
        _ => parse_time(typed, now)
            .map(Goal::Time)
            .map_err(|problem| format!("{problem}, or a message id such as 1204:17")),
    }
}

/// An age such as `2h`, in seconds.
pub fn parse_age(typed: &str) -> Result<u32, String> {
    let seconds = edit::milliseconds(typed).and_then(|time| i32::try_from(time / 1000).ok());
    let seconds =
        seconds.and_then(|seconds| u32::try_from(seconds).ok()).filter(|seconds| *seconds > 0);
    seconds.ok_or_else(|| "give an age such as 90s, 2h or 7d".to_owned())
}

/// A delay such as `30s`, in milliseconds.
pub fn parse_delay(typed: &str) -> Result<u64, String> {
    let delay = edit::milliseconds(typed).and_then(|time| u64::try_from(time).ok());
    delay.filter(|delay| *delay > 0).ok_or_else(|| "give a delay such as 30s or 2h".to_owned())
}

/// `2026-01-05T08:00:00.000Z`.
pub fn rfc3339(milliseconds: u64) -> String {
    const YEAR_9999_MS: u64 = 253_370_764_800_000;
    let time = UNIX_EPOCH + Duration::from_millis(milliseconds.min(YEAR_9999_MS));
    humantime::format_rfc3339_millis(time).to_string()
}

fn dated(text: &str) -> Option<u64> {
    // `UTC+05:45` is how a zone without a short name is shown.
    let text = text.replacen("UTC", "", 1);
    let (date, time) = text.trim_end_matches('Z').trim().split_at_checked(10)?;
    let time = time.trim_start_matches(['T', ' ']);
    let (time, offset) = time.split_at(time.find(['+', '-']).unwrap_or(time.len()));
    let filling = match time.trim().len() {
        0 => "00:00:00",
        5 => ":00",
        _ => "",
    };
    let local = humantime::parse_rfc3339_weak(&format!("{date} {}{filling}", time.trim())).ok()?;
    let ahead = match offset.replace(':', "") {
        none if none.is_empty() => 0,
        digits => digits
            .parse::<i64>()
            .ok()
            .filter(|_| digits.len() == 5)
            .map(|number| number / 100 * 60 + number % 100)?,
    };
    u64::try_from(local.duration_since(UNIX_EPOCH).ok()?.as_millis())
        .ok()?
        .checked_add_signed(-ahead * 60_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EIGHT: u64 = 1_767_600_000_000;

    #[test]
    fn times_are_read_as_people_and_pulsar_write_them() {
        for text in [
            "2026-01-05 08:00",
            "2026-01-05T08:00:00.000Z",
            "2026-01-05 08:00:00 UTC",
            "2026-01-05T10:30:00+02:30",
            "2026-01-05 03:00 -0500",
            "2026-01-05 13:45:00 UTC+05:45",
            "1767600000000",
            "90m ago",
            "1h 30m",
        ] {
            assert_eq!(parse_time(text, EIGHT + 5_400_000), Ok(EIGHT), "{text}");
        }
        for text in [
            "",
            "yesterday",
            "05/01/2026",
            "1767600000",
            "2026-13-05",
            "2026-01-05 08:00 +2",
            "2026-01-05 08:00 CST",
            "999y",
            "2026-01-0é",
        ] {
            assert!(parse_time(text, EIGHT).is_err(), "{text}");
        }
    }

    #[test]
    fn ids_keep_all_64_bits() {
        for text in
            ["9007199254740993:17", "9007199254740993:17:-1:3", "(9007199254740993,17,-1,-1)"]
        {
            assert_eq!(parse_id(text), Ok(Position { ledger: 9_007_199_254_740_993, entry: 17 }));
        }
        assert!(["17", "-1:4", "1:2:3:4:5", "a:b"].iter().all(|text| parse_id(text).is_err()));
    }
}
