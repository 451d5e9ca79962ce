//! What a broker's setting takes. Pulsar does not say, so it is told from the value that runs.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SettingKind {
    Boolean,
    Whole,
    Decimal,
    List,
    Text,
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.trim_matches(['[', ']']).split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl SettingKind {
    /// `running` is as Java prints it.
    pub fn of(running: &str) -> Self {
        match running {
            "true" | "false" => Self::Boolean,
            _ if running.parse::<i64>().is_ok() => Self::Whole,
            _ if is_number(running) => Self::Decimal,
            _ if running.starts_with('[') && running.ends_with(']') => Self::List,
            _ => Self::Text,
        }
    }

    pub fn words(self) -> &'static [&'static str] {
        if self == Self::Boolean { &["true", "false"] } else { &[] }
    }

    /// A running value in the form that sets it. A broker would take a list's brackets for part of its items.
    pub fn as_typed(self, running: &str) -> String {
        match self {
            Self::List => items(running).collect::<Vec<_>>().join(","),
            _ => running.to_owned(),
        }
    }

    /// What to send. A broker ignores a number that it cannot read, and takes any other word for `false`.
    pub fn read(self, typed: &str) -> Result<String, String> {
        let lower = typed.to_ascii_lowercase();
        let problem = match self {
            Self::Boolean if self.words().contains(&lower.as_str()) => return Ok(lower),
            Self::Boolean => "give true or false",
            Self::Whole if typed.parse::<i64>().is_err() => {
                "give a whole number in digits alone, such as 50000"
            }
            Self::Decimal if !is_number(typed) => {
                "give a number in digits and a point alone, such as 0.5 or 50000"
            }
            Self::List if items(typed).next().is_none() => "give one item at least",
            _ => return Ok(self.as_typed(typed)),
        };
        Err(problem.to_owned())
    }

    /// Whether a broker that runs with one value has taken the other.
    pub fn is_same(running: &str, sent: &str) -> bool {
        let sent = sent.trim();
        match Self::of(running) {
            Self::Boolean => running.eq_ignore_ascii_case(sent),
            Self::Whole => running.parse::<i64>() == sent.parse(),
            Self::Decimal => running.parse::<f64>() == sent.parse(),
            Self::List => items(running).collect::<BTreeSet<_>>() == items(sent).collect(),
            Self::Text => running.trim() == sent,
        }
    }
}
