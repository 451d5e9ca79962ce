//! Amounts as people type them: `7d`, `1h 30m`, `50 GiB`, `5,000`.

const TIME_UNITS: [(&[&str], i64); 7] = [
    (&["y", "year", "years"], 365 * 86_400_000),
    (&["w", "week", "weeks"], 7 * 86_400_000),
    (&["d", "day", "days"], 86_400_000),
    (&["h", "hr", "hour", "hours"], 3_600_000),
    (&["m", "min", "mins", "minute", "minutes"], 60_000),
    (&["s", "sec", "secs", "second", "seconds"], 1000),
    (&["ms", "millisecond", "milliseconds"], 1),
];

/// As in Pulsar, `GB` and `G` mean `GiB`.
const SIZE_UNITS: [(&[&str], i64); 5] = [
    (&["TiB", "TB", "T"], 1 << 40),
    (&["GiB", "GB", "G"], 1 << 30),
    (&["MiB", "MB", "M"], 1 << 20),
    (&["KiB", "KB", "K"], 1 << 10),
    (&["bytes", "byte", "B"], 1),
];

type Units = [(&'static [&'static str], i64)];

/// A decimal number times `scale`, if that is whole. Commas may only group thousands, since
/// `1,5` is one and a half to many.
fn scaled(number: &str, scale: i64) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3) && !whole.starts_with(',');
    let digits: u64 =
        format!("{}{fraction}", whole.replace(',', "")).parse().ok().filter(|_| grouped)?;
    let (product, divisor) =
        (i128::from(digits) * i128::from(scale), 10_i128.checked_pow(fraction.len() as u32)?);
    (product % divisor == 0).then_some(product / divisor)
}

/// The sum of one or more numbers, each with its unit.
fn sum(text: &str, units: &Units) -> Option<i128> {
    let (mut rest, mut total) = (text.trim(), None);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| c.is_alphabetic())?);
        let (unit, tail) =
            tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let named = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(unit));
        let (_, scale) = units.iter().find(|(names, _)| named(names))?;
        total = Some(total.unwrap_or(0_i128).checked_add(scaled(number.trim(), *scale)?)?);
        rest = tail.trim_start();
    }
    total
}

pub fn count(text: &str) -> Option<i128> {
    scaled(text, 1).filter(|_| !text.contains('.'))
}

pub fn milliseconds(text: &str) -> Option<i128> {
    sum(text, &TIME_UNITS)
}

pub fn bytes(text: &str) -> Option<i128> {
    sum(text, &SIZE_UNITS)
}

/// In the largest unit that is exact.
fn shortest(amount: i128, units: &Units, gap: &str) -> String {
    let exact = units.iter().find(|(_, scale)| amount % i128::from(*scale) == 0);
    let (names, scale) = exact.copied().unwrap_or((&[], 1));
    format!("{}{gap}{}", amount / i128::from(scale), names.first().unwrap_or(&""))
}

pub fn show_time(milliseconds: i128) -> String {
    // Weeks and years are understood, but days are easier to compare.
    shortest(milliseconds, TIME_UNITS.get(2..).unwrap_or_default(), "")
}

pub fn show_size(bytes: i128) -> String {
    shortest(bytes, &SIZE_UNITS, " ")
}
