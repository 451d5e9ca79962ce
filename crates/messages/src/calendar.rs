//! Avro's logical types for dates and times, in RFC 3339.

const DAY_SECONDS: i64 = 86_400;
/// The first and last day of the years 1 to 9999, counted from 1970.
const DAYS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;

/// `None` for another logical type, and for a number that is no such moment.
pub fn show(logical_type: &str, number: i64) -> Option<String> {
    if logical_type == "date" {
        return date(number);
    }
    let (kind, unit) = logical_type.rsplit_once('-')?;
    let digits = match unit {
        "millis" => 3,
        "micros" => 6,
        "nanos" => 9,
        _ => return None,
    };
    let per_second = 10_i64.pow(digits);
    let (seconds, fraction) = (number.div_euclid(per_second), number.rem_euclid(per_second));
    let (day, second) = (seconds.div_euclid(DAY_SECONDS), seconds.rem_euclid(DAY_SECONDS));
    let (hour, minute, width) = (second / 3600, second / 60 % 60, digits as usize);
    let time = format!("{hour:02}:{minute:02}:{:02}.{fraction:0width$}", second % 60);
    match kind {
        "time" if day == 0 => Some(time),
        "timestamp" => Some(format!("{}T{time}Z", date(day)?)),
        "local-timestamp" => Some(format!("{}T{time}", date(day)?)),
        _ => None,
    }
}

fn date(day: i64) -> Option<String> {
    let since_year_one = DAYS.contains(&day).then(|| day - DAYS.start())?;
    let days_in = |years: i64| years * 365 + years / 4 - years / 100 + years / 400;
    // No year is longer than 366 days, so this begins at or just before the year.
    let years = (since_year_one / 366..).find(|years| days_in(years + 1) > since_year_one)?;
    let february = 28 + days_in(years + 1) - days_in(years) - 365;
    let mut rest = since_year_one - days_in(years);
    for (month, length) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
        if rest < length {
            return Some(format!("{:04}-{month:02}-{:02}", years + 1, rest + 1));
        }
        rest -= length;
    }
    None
}
