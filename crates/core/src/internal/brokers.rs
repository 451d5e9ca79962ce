//! Short names for brokers, whose ids are long and differ in one digit.

/// The host of a `host:port` broker id.
pub fn host(id: &str) -> &str {
    id.rsplit_once(':').map_or(id, |(host, _)| host)
}

/// A key that orders `broker-2` before `broker-10`.
pub fn natural_key(id: &str) -> String {
    let runs = id.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = |run: &[u8]| match run.first() {
        Some(first) if first.is_ascii_digit() => format!("{:0>10}", String::from_utf8_lossy(run)),
        _ => String::from_utf8_lossy(run).into_owned(),
    };
    runs.map(padded).collect()
}

fn all_differ<T: Ord>(items: &[T]) -> bool {
    items.iter().collect::<std::collections::BTreeSet<_>>().len() == items.len()
}

/// The first label of each host name if that tells the brokers apart, else the whole ids.
pub fn labels<'a>(ids: &[&'a str]) -> Vec<&'a str> {
    let first_label = |id: &&'a str| {
        let label = host(id).split('.').next()?;
        label.starts_with(|c: char| c.is_ascii_alphabetic()).then_some(label)
    };
    let short: Option<Vec<&str>> = ids.iter().map(first_label).collect();
    short.filter(|short| all_differ(short)).unwrap_or_else(|| ids.to_vec())
}

/// The small number that each label ends in, if that tells the brokers apart. A map that marked
/// `broker-0` with a 1 would mislead.
pub fn own_numbers(labels: &[&str]) -> Option<Vec<usize>> {
    let number = |label: &&str| {
        let digits = label.get(label.trim_end_matches(|c: char| c.is_ascii_digit()).len()..)?;
        digits.parse().ok().filter(|number| *number < 1000)
    };
    labels.iter().map(number).collect::<Option<Vec<_>>>().filter(|numbers| all_differ(numbers))
}
