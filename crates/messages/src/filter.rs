//! Which messages are wanted.

use crate::expression::{Expression, Mistake};
use crate::json;
use crate::record::Candidate;
use pulsarscope_core::internal::input::clipped;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

const MAX_TEXT_CHARACTERS: usize = 1000;

/// As someone gave it. All of its parts must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// Within the key, a property or the decoded value, in any case.
    pub text: Option<String>,
    pub key: Option<String>,
    #[serde(rename = "where")]
    pub expression: Option<String>,
    /// Publish times, in milliseconds. Both ends count.
    pub since: Option<u64>,
    pub until: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub criteria: Criteria,
    text: Option<Regex>,
    expression: Option<Expression>,
}

#[derive(Debug)]
pub enum Wrong {
    Text(String),
    Expression(Mistake),
    Times,
}

/// Whether an expression has fitted any message. One that never does has most likely a typing error.
#[derive(Clone, Debug, Default)]
pub struct Fit {
    has_fitted: bool,
    first_failure: Option<String>,
}

impl Fit {
    pub fn note<T>(&mut self, result: Result<T, impl FnOnce() -> String>) -> Option<T> {
        match result {
            Ok(_) => self.has_fitted = true,
            Err(why) if !self.has_fitted && self.first_failure.is_none() => {
                self.first_failure = Some(clipped(&why(), 200));
                return None;
            }
            Err(_) => return None,
        }
        result.ok()
    }

    pub fn join(&mut self, other: Self) {
        self.has_fitted |= other.has_fitted;
        self.first_failure = self.first_failure.take().or(other.first_failure);
    }

    /// Why it failed on the first, if it has failed on all.
    pub fn failure(&self) -> Option<&str> {
        self.first_failure.as_deref().filter(|_| !self.has_fitted)
    }
}

/// JSON can spell a text in several ways, and payloads are searched as they are.
fn spellings(text: &str) -> [String; 3] {
    let quoted = json::quoted(text);
    let escaped = quoted.get(1..quoted.len() - 1).unwrap_or_default();
    let unit = |unit: u16| match char::from_u32(unit.into()).filter(char::is_ascii) {
        Some(plain) => plain.to_string(),
        None => format!("\\u{unit:04x}"),
    };
    [text.to_owned(), escaped.to_owned(), escaped.encode_utf16().map(unit).collect()]
}

impl Filter {
    pub fn new(criteria: Criteria) -> Result<Self, Wrong> {
        let pattern = |text: &String| {
            if text.chars().nth(MAX_TEXT_CHARACTERS).is_some() {
                return Err(format!("it is over the limit of {MAX_TEXT_CHARACTERS} characters"));
            }
            let mut all = spellings(text).map(|own| regex::escape(&own)).to_vec();
            all.dedup();
            RegexBuilder::new(&all.join("|"))
                .case_insensitive(true)
                .build()
                .map_err(|own| own.to_string())
        };
        if criteria.since.zip(criteria.until).is_some_and(|(since, until)| since > until) {
            return Err(Wrong::Times);
        }
        let text = criteria.text.as_ref().map(pattern).transpose().map_err(Wrong::Text)?;
        let expression = criteria.expression.as_deref().map(Expression::parse).transpose();
        Ok(Self { text, expression: expression.map_err(Wrong::Expression)?, criteria })
    }

    pub fn is_empty(&self) -> bool {
        self.criteria == Criteria::default()
    }

    /// The cheapest tests come first.
    pub fn matches(&self, message: Candidate<'_>, fit: &mut Fit) -> bool {
        let Criteria { key, since, until, .. } = &self.criteria;
        let has_text = |text: &Regex| {
            let has = |own: &str| text.is_match(own.as_bytes());
            text.is_match(&message.searchable())
                || message.key().is_some_and(|key| has(&key))
                || message.properties().any(|(name, value)| {
                    match self.criteria.text.iter().any(|own| own.contains('=')) {
                        true => has(&format!("{name}={value}")),
                        false => has(&name) || has(&value),
                    }
                })
        };
        let holds = |expression: &Expression| {
            let result = match expression.evaluate(message) {
                Ok(cel::Value::Bool(holds)) => Ok(holds),
                other => Err(|| {
                    other
                        .err()
                        .map_or("it is neither true nor false".to_owned(), |own| own.to_string())
                }),
            };
            fit.note(result) == Some(true)
        };
        (since.unwrap_or(0)..=until.unwrap_or(u64::MAX)).contains(&message.entry.published)
            && key.as_ref().is_none_or(|key| message.key().is_some_and(|own| own == *key))
            && self.text.as_ref().is_none_or(has_text)
            && self.expression.as_ref().is_none_or(holds)
    }
}

impl std::fmt::Display for Wrong {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(why) => write!(f, "the text cannot be searched for: {why}"),
            Self::Expression(mistake) => write!(f, "the expression is wrong {mistake}"),
            Self::Times => f.write_str("the range of times ends before it begins"),
        }
    }
}
