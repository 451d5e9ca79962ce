//! How often each value occurs, in bounded memory.

use std::collections::HashMap;

const MOST_VALUES: usize = 40_000;
/// A longer one counts by its beginning.
const MAX_VALUE_BYTES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By each value's JSON.
    counts: HashMap<String, u64>,
    pub total: u64,
    /// How much too low a count can be, since rare values were forgotten.
    pub error: u64,
}

impl Tally {
    pub fn add(&mut self, json: String) {
        let value = match json.len() > MAX_VALUE_BYTES {
            true => json.chars().take(MAX_VALUE_BYTES).chain("…\"".chars()).collect(),
            false => json,
        };
        self.total += 1;
        self.raise(value, 1);
    }

    fn raise(&mut self, value: String, count: u64) {
        *self.counts.entry(value).or_default() += count;
        if self.counts.len() > MOST_VALUES {
            let mut all = Vec::from_iter(self.counts.values().copied());
            let median = *all.select_nth_unstable(MOST_VALUES / 2).1;
            self.counts.retain(|_, count| *count > median);
            self.error += median;
        }
    }

    pub fn join(&mut self, other: Self) {
        self.total += other.total;
        self.error += other.error;
        other.counts.into_iter().for_each(|(value, count)| self.raise(value, count));
    }

    /// How many different values there are, if that is known.
    pub fn distinct(&self) -> Option<usize> {
        (self.error == 0).then_some(self.counts.len())
    }

    /// The most frequent first.
    pub fn top(&self, most: usize) -> Vec<(&str, u64)> {
        let mut all = Vec::from_iter(self.counts.iter().map(|(value, count)| (&**value, *count)));
        all.sort_unstable_by_key(|(value, count)| (std::cmp::Reverse(*count), *value));
        all.truncate(most);
        all
    }
}
