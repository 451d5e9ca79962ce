//! The time zone in which a user reads times.

use super::parse_time;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

#[derive(Clone)]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

fn instant(time: u64) -> Option<Timestamp> {
    Timestamp::from_millisecond(time.try_into().ok()?).ok()
}

impl Zone {
    /// `minutes` ahead of UTC stand in for a name that is not known.
    pub fn of(name: Option<&str>, minutes: Option<i16>) -> Self {
        let fixed = || Offset::from_seconds(i32::from(minutes?) * 60).ok().map(TimeZone::fixed);
        let named =
            name.and_then(|name| TimeZone::get(name).ok()).filter(|zone| !zone.is_unknown());
        Self(named.or_else(fixed).unwrap_or(TimeZone::UTC))
    }

    /// UTC if it cannot be found out.
    pub fn of_machine() -> Self {
        Self(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    /// `2026-01-05 09:00:00 CET`, from milliseconds since the Unix epoch.
    pub fn show(&self, time: u64) -> String {
        self.written(time, "%Y-%m-%d %H:%M:%S")
    }

    /// The same to the millisecond.
    pub fn show_exactly(&self, time: u64) -> String {
        self.written(time, "%Y-%m-%d %H:%M:%S%.3f")
    }

    /// A time as Pulsar or the audit log writes it. Any other text stays as it is.
    pub fn show_written(&self, time: &str) -> String {
        parse_time(time, 0).map_or_else(|_| time.to_owned(), |time| self.show(time))
    }

    pub fn show_written_exactly(&self, time: &str) -> String {
        parse_time(time, 0).map_or_else(|_| time.to_owned(), |time| self.show_exactly(time))
    }

    /// With UTC beside it, for a time that something depends on.
    pub fn show_with_utc(&self, time: u64) -> String {
        match (self.show(time), Self(TimeZone::UTC).show(time)) {
            (own, utc) if own == utc => own,
            (own, utc) => format!("{own} ({utc})"),
        }
    }

    /// What to say beside a field that takes a time.
    pub fn hint(&self, now: u64) -> String {
        let name = self.0.iana_name().map_or_else(|| self.written(now, ""), str::to_owned);
        format!("A time that you type is in {}, where it is now {}.", name.trim(), self.show(now))
    }

    /// `09:00`, with the date before it unless that is the date of `beside`.
    pub fn show_beside(&self, time: u64, beside: u64) -> String {
        let is_same_day = self.bare(time, "%F") == self.bare(beside, "%F");
        self.bare(time, if is_same_day { "%H:%M" } else { "%b %-d %H:%M" })
    }

    /// For an axis: `09:00`, or at midnight the date.
    pub fn show_tick(&self, time: u64) -> String {
        Some(self.bare(time, "%H:%M"))
            .filter(|own| own != "00:00")
            .unwrap_or_else(|| self.bare(time, "%b %-d"))
    }

    /// By how many milliseconds it is ahead of UTC at that time.
    pub fn ahead(&self, time: u64) -> i64 {
        instant(time).map_or(0, |instant| i64::from(self.0.to_offset(instant).seconds()) * 1000)
    }

    fn bare(&self, time: u64, layout: &str) -> String {
        let written = instant(time).map(|own| self.0.to_datetime(own).strftime(layout).to_string());
        written.unwrap_or_default()
    }

    fn written(&self, time: u64, layout: &str) -> String {
        let Some(instant) = instant(time) else { return format!("{time} ms after 1970") };
        let zoned = instant.to_zoned_datetime(self.0.clone());
        let info = self.0.to_offset_info(instant);
        let name = match info.abbreviation() {
            short if short.starts_with(|c: char| c.is_ascii_alphabetic()) => short.to_owned(),
            _ if info.offset() == Offset::UTC => "UTC".to_owned(),
            _ => zoned.strftime("UTC%:z").to_string(),
        };
        format!("{} {name}", zoned.strftime(layout))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_shown_with_the_offset_of_its_own_day_and_the_zone_s_name() {
        for (name, minutes, written, shown) in [
            (
                Some("Europe/Berlin"),
                Some(60),
                "2026-01-05T08:00:00.250Z",
                "2026-01-05 09:00:00 CET",
            ),
            (Some("Europe/Berlin"), Some(60), "2026-07-05T08:00:00Z", "2026-07-05 10:00:00 CEST"),
            (Some("Asia/Kathmandu"), None, "2026-01-05T08:00:00Z", "2026-01-05 13:45:00 UTC+05:45"),
            (
                Some("../Nowhere"),
                Some(-210),
                "2026-01-05T08:00:00Z",
                "2026-01-05 04:30:00 UTC-03:30",
            ),
            (None, Some(i16::MAX), "2026-01-05T16:00:00.123456+08:00", "2026-01-05 08:00:00 UTC"),
            (None, None, "soon", "soon"),
        ] {
            assert_eq!(Zone::of(name, minutes).show_written(written), shown);
        }
    }
}
