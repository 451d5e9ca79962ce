//! Figures as people read them. Settings are shown exactly; measurements are rounded.

/// `1234567` as `1,234,567`.
pub fn count(number: impl Into<i128>) -> String {
    let number: i128 = number.into();
    let digits = u64::try_from(number.unsigned_abs()).unwrap_or(u64::MAX).to_string();
    let mut grouped = String::from(if number < 0 { "−" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 topic`, `2 topics`.
pub fn plural(number: usize, noun: &str) -> String {
    counted(i64::try_from(number).unwrap_or(i64::MAX), noun)
}

pub fn counted(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn entries(number: impl Into<i128>) -> String {
    let number: i128 = number.into();
    format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
}

/// `85%`, from a share of 0.85.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).round() as i64)
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Like [`list`], but names three at most.
pub fn short_list(items: &[String]) -> String {
    match items {
        [first, second, rest @ ..] if rest.len() > 1 => {
            format!("{first}, {second} and {} more", rest.len())
        }
        _ => list(items),
    }
}

/// The text with a capital first letter.
pub fn capitalised(text: &str) -> String {
    // An address keeps its spelling.
    if text.split(' ').next().is_some_and(|word| word.contains(':')) {
        return text.to_owned();
    }
    let mut chars = text.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// A configured size: `50 GiB`, `1.5 MiB`, or `50,000 bytes` where no larger unit is exact.
pub fn exact_size(bytes: i64) -> String {
    for (name, shift) in [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)] {
        let unit = 1_i64 << shift;
        if bytes >= unit && bytes % (unit / 4) == 0 && (shift > 10 || bytes % unit == 0) {
            let quarters = ["", ".25", ".5", ".75"].get((bytes % unit / (unit / 4)) as usize);
            return format!("{}{} {name}", count(bytes / unit), quarters.unwrap_or(&""));
        }
    }
    counted(bytes, "byte")
}

/// A configured time: `7 days`, `1 hour 30 minutes`, `500 ms`.
pub fn exact_duration(milliseconds: i64) -> String {
    const UNITS: [(&str, i64); 4] =
        [("day", 86_400_000), ("hour", 3_600_000), ("minute", 60_000), ("second", 1000)];
    if milliseconds <= 0 || milliseconds % 1000 != 0 {
        return format!("{} ms", count(milliseconds));
    }
    let mut left = milliseconds;
    let mut parts = Vec::new();
    for (name, unit) in UNITS {
        if left >= unit {
            parts.push(counted(left / unit, name));
            left %= unit;
        }
    }
    parts.join(" ")
}

/// One decimal below ten, none above. Integer arithmetic keeps float formatting out of the app.
pub fn rounded(value: f64) -> String {
    let tenths = (value * 10.0).round() as i64;
    match tenths {
        0 if value > 0.0 => "<0.1".to_owned(),
        1..100 if tenths % 10 != 0 => format!("{}.{}", tenths / 10, tenths % 10),
        _ => count(value.round() as i64),
    }
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = "";
    for (index, name) in units.iter().enumerate() {
        unit = name;
        if value < 999.5 || index + 1 == units.len() {
            break;
        }
        value /= step;
    }
    format!("{}{unit}", rounded(value))
}

/// A measured size: `1.2 GiB`.
pub fn size(bytes: f64) -> String {
    scaled(bytes, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB"])
}

/// `71 MB/s`.
pub fn throughput(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1000.0, &[" B/s", " kB/s", " MB/s", " GB/s"])
}

/// `4.2k msg/s`.
pub fn rate(per_second: f64) -> String {
    scaled(per_second, 1000.0, &[" msg/s", "k msg/s", "M msg/s"])
}

/// How old something is: `4 s`, `3 min`, `2 h`.
pub fn age(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..259_200 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", count(seconds / 86_400)),
    }
}

/// An error's message as a sentence.
pub fn sentence(message: &str) -> String {
    let end = if message.ends_with('?') { "" } else { "." };
    format!("{}{end}", capitalised(message).trim_end_matches('.'))
}
