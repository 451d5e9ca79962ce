//! Picks values out of JSON, and jumps over the rest without checking it. Most of a report is not
//! wanted, and serde_json and sonic-rs spend more than its whole time budget on checking that.

use memchr::{memchr_iter, memchr2, memchr3};
use pulsarscope_core::internal::stats::Figure;
use std::borrow::Cow;

/// Each method gives `None` if the text is not as it expects.
pub struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { rest: json }
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.bytes().next()
    }

    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    #[inline]
    fn accept(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.take(1).is_some()
    }

    /// `item` must read or skip each. A null counts as empty.
    fn each(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if !self.accept(open) {
            return (self.value()? == "null").then_some(());
        }
        if self.accept(close) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.accept(b',') {
                return self.accept(close).then_some(());
            }
        }
    }

    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.each(*b"[]", item)
    }

    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>,
    ) -> Option<()> {
        self.each(*b"{}", |json| {
            let key = json.string()?;
            json.accept(b':').then_some(())?;
            member(json, key)
        })
    }

    #[inline]
    fn string(&mut self) -> Option<Cow<'a, str>> {
        (self.peek()? == b'"').then_some(())?;
        let (length, has_escapes) = string_length(self.rest.as_bytes())?;
        let quoted = self.take(length)?;
        match has_escapes {
            true => serde_json::from_str(quoted).ok().map(Cow::Owned),
            false => quoted.get(1..length - 1).map(Cow::Borrowed),
        }
    }

    /// The next value of any kind, as it is written.
    pub fn value(&mut self) -> Option<&'a str> {
        let (first, bytes) = (self.peek()?, self.rest.as_bytes());
        let length = match first {
            b'"' => string_length(bytes)?.0,
            b'{' => nested_length(bytes, *b"{}")?,
            b'[' => nested_length(bytes, *b"[]")?,
            b',' | b'}' | b']' => return None,
            _ => bytes.iter().position(|byte| matches!(byte, b',' | b'}' | b']'))?,
        };
        self.take(length).map(str::trim_ascii_end)
    }

    /// Zero for what is not a measurement.
    pub fn figure(&mut self) -> Option<f64> {
        Some(self.value()?.parse().map_or(0.0, |number| Figure::of(number).or_zero()))
    }
}

/// With its quotes, and whether it has escapes.
#[inline]
fn string_length(bytes: &[u8]) -> Option<(usize, bool)> {
    let mut from = 1;
    loop {
        let found = from + memchr2(b'"', b'\\', bytes.get(from..)?)?;
        if bytes.get(found) == Some(&b'"') {
            return Some((found + 1, from > 1));
        }
        from = found + 2;
    }
}

/// Goes from bracket to bracket. One that follows an odd number of quotes is part of a string.
fn nested_length(bytes: &[u8], [open, close]: [u8; 2]) -> Option<usize> {
    let (mut from, mut depth, mut in_string) = (1, 1_usize, false);
    while depth > 0 {
        let rest = bytes.get(from..)?;
        let (passed, found) = rest.split_at_checked(memchr3(open, close, b'\\', rest)?)?;
        in_string ^= memchr_iter(b'"', passed).count() % 2 == 1;
        from += passed.len() + 1;
        match *found.first()? {
            b'\\' => from += 1,
            _ if in_string => {}
            bracket if bracket == open => depth += 1,
            _ => depth -= 1,
        }
    }
    Some(from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Map, Value};

    const AWKWARD: &str = r#"[a"\\{}\[\],: é\n]{0,6}"#;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            AWKWARD.prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((AWKWARD, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    fn members(text: &str) -> Option<Value> {
        let (mut json, mut found) = (Scanner::new(text), Map::new());
        json.object(|json, key| {
            found.insert(key.into_owned(), serde_json::from_str(json.value()?).ok()?);
            Some(())
        })?;
        json.is_at_end().then(|| found.into())
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_finds_what_serde_finds_and_nothing_in_a_part(own in prop::collection::vec((AWKWARD, any_json()), 0..4)) {
            let whole = Value::from_iter(own);
            for text in [format!("{whole}"), format!("{whole:#}")] {
                prop_assert_eq!(members(&text), Some(whole.clone()));
                for (end, _) in text.char_indices() {
                    prop_assert_eq!(text.get(..end).and_then(members), None);
                }
            }
        }
    }
}
