//! A made-up topic name for any bundle. Looking it up gives the bundle an owner and creates nothing.

use super::topic_hash;
use crate::{BundleRange, NamespaceName, TopicName};

/// Non-persistent, so that Pulsar does not ask whether it exists.
pub fn named(namespace: &NamespaceName, number: u32) -> TopicName {
    TopicName::from_parts(false, namespace, format!("pulsarscope-probe-{number:032b}"))
}

/// A name that hashes to the middle of `range`.
///
/// Repeated splits leave ranges too narrow for trial and error. CRC-32 is linear, so the digits
/// can be solved for: each flips a fixed set of the hash's bits, and the 32 sets are independent.
pub fn within(namespace: &NamespaceName, range: BundleRange) -> TopicName {
    let hash = |digits: u32| topic_hash(&named(namespace, digits).to_string());
    let start = hash(0);
    // Each entry is a change of the hash and the digits that cause it. No two changes share
    // their highest bit.
    let mut basis: Vec<(u32, u32)> = Vec::new();
    let reduce = |basis: &[(u32, u32)], row: (u32, u32)| {
        basis.iter().fold(row, |row, entry| row.min((row.0 ^ entry.0, row.1 ^ entry.1)))
    };
    for digit in (0..32).map(|bit| 1 << bit) {
        basis.push(reduce(&basis, (hash(digit) ^ start, digit)));
    }
    named(namespace, reduce(&basis, (range.middle() ^ start, 0)).1)
}
