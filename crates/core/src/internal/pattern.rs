//! Regular expressions that users and clusters write, within limits of memory and time.

use super::units::count;
use regex_lite::{Regex, RegexBuilder};

const MAX_CHARACTERS: usize = 4000;
/// A search holds a table of states times groups, which the library's own limit does not count.
const MAX_GROUPS: usize = 64;
/// The library limits the bytes of its states, which have about this many each.
const STATE_BYTES: usize = 32;
const MAX_STATES: usize = 8000;
/// Enough for a plain pattern, however many names there are.
const MIN_STATES: usize = 200;
/// At worst, a search visits each state for each byte.
const MAX_STEPS: usize = 50_000_000;

/// A pattern that must match a whole name. `searched` is the length of all the names that it is
/// for. The error is a clause about the pattern.
pub fn whole_name(pattern: &str, searched: usize) -> Result<Regex, String> {
    if pattern.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(format!("it is over the limit of {} characters", count(MAX_CHARACTERS as u64)));
    }
    let states = (MAX_STEPS / searched.max(1)).clamp(MIN_STATES, MAX_STATES);
    let compile = |text: &str| {
        RegexBuilder::new(text).size_limit(states * STATE_BYTES).build().map_err(
            |error| match error.to_string() {
                problem if problem.contains("size limit") => format!(
                    "with its repetitions written out, it is over the limit of about {} parts",
                    count(states as u64)
                ),
                problem => problem,
            },
        )
    };
    // Checked by itself first, since brackets around `a)|(b` would make it valid.
    if compile(pattern)?.captures_len() > MAX_GROUPS + 1 {
        return Err(format!("it is over the limit of {MAX_GROUPS} groups"));
    }
    compile(&format!("^(?s:{pattern})$"))
}
