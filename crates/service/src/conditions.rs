//! Conditions in a list's filter, such as "backlog over 1,000, no consumers".

use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::policy::edit;
use pulsarscope_survey::SubscriptionSummary;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Figure {
    Backlog,
    Consumers,
    Producers,
    Clients,
    Subscriptions,
    Storage,
    Published,
    Delivered,
    Unacked,
}

const FIGURES: [(&str, Figure); 9] = [
    ("backlog", Figure::Backlog),
    ("consumers", Figure::Consumers),
    ("producers", Figure::Producers),
    ("clients", Figure::Clients),
    ("subscriptions", Figure::Subscriptions),
    ("storage", Figure::Storage),
    ("published", Figure::Published),
    ("delivered", Figure::Delivered),
    ("unacked", Figure::Unacked),
];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Condition {
    figure: Figure,
    order: Ordering,
    bound: f64,
}

/// All must hold. A row that lacks a figure passes none, since unknown is not zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions(Vec<Condition>);

fn figure(word: &str) -> Option<Figure> {
    let is = |name: &str| name == word || name.strip_suffix('s') == Some(word);
    FIGURES.into_iter().find(|(name, _)| is(name)).map(|(_, figure)| figure)
}

fn order(word: &str) -> Option<Ordering> {
    match word {
        "over" | "above" | ">" => Some(Ordering::Greater),
        "under" | "below" | "<" => Some(Ordering::Less),
        _ => None,
    }
}

fn bound(figure: Figure, text: &str) -> Option<f64> {
    let sized = (figure == Figure::Storage).then(|| edit::bytes(text)).flatten();
    sized.or_else(|| edit::count(text)).map(|amount| amount as f64)
}

/// The condition that the words begin with, and how many of them it takes.
fn leading(words: &[&str]) -> Option<(Condition, usize)> {
    match words {
        ["no", name, ..] => {
            Some((Condition { figure: figure(name)?, order: Ordering::Equal, bound: 0.0 }, 2))
        }
        [name, comparison, amount, rest @ ..] => {
            let (figure, order) = (figure(name)?, order(comparison)?);
            let with_unit =
                rest.first().and_then(|unit| bound(figure, &format!("{amount} {unit}")));
            let (bound, taken) =
                with_unit.map(|own| (own, 4)).or_else(|| Some((bound(figure, amount)?, 3)))?;
            Some((Condition { figure, order, bound }, taken))
        }
        _ => None,
    }
}

impl Conditions {
    /// With the words that are left, to be found in names. `text` is in lower case.
    pub fn split(text: &str) -> (Self, Vec<&str>) {
        let typed = Vec::from_iter(text.split_whitespace());
        let bare = Vec::from_iter(typed.iter().map(|word| word.trim_end_matches(',')));
        let (mut conditions, mut names, mut index) = (Vec::new(), Vec::new(), 0);
        while let Some(word) = typed.get(index) {
            let (condition, taken) = leading(bare.get(index..).unwrap_or_default()).unzip();
            conditions.extend(condition);
            names.extend(taken.is_none().then_some(*word));
            index += taken.unwrap_or(1);
        }
        if !conditions.is_empty() {
            names.iter_mut().for_each(|word| *word = word.trim_end_matches(','));
            names.retain(|word| !["", "and", "with"].contains(word));
        }
        (Self(conditions), names)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn hold(&self, value_of: impl Fn(Figure) -> Option<f64>) -> bool {
        self.0.iter().all(|own| {
            value_of(own.figure).and_then(|value| value.partial_cmp(&own.bound)) == Some(own.order)
        })
    }

    /// For a topic or a namespace. `load` is `None` if no broker reports it.
    pub fn admit(&self, load: Option<Load>) -> bool {
        self.hold(|figure| {
            let load = load?;
            Some(match figure {
                Figure::Backlog => load.backlog as f64,
                Figure::Consumers => load.consumers.into(),
                Figure::Producers => load.producers.into(),
                Figure::Clients => load.clients().into(),
                Figure::Subscriptions => load.subscriptions.into(),
                Figure::Storage => load.storage_bytes as f64,
                Figure::Published => load.messages_in.into(),
                Figure::Delivered => load.messages_out.into(),
                Figure::Unacked => return None,
            })
        })
    }

    pub fn admit_subscription(&self, own: &SubscriptionSummary<'_>) -> bool {
        self.hold(|figure| match figure {
            Figure::Backlog => Some(own.backlog as f64),
            _ if !own.is_current => None,
            Figure::Consumers | Figure::Clients => Some(own.consumers.into()),
            Figure::Delivered => Some(own.rate_out.into()),
            Figure::Unacked => Some(own.unacked as f64),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_are_told_from_names() {
        let load = Load { backlog: 1001, storage_bytes: 3 << 30, producers: 1, ..Load::default() };
        for (text, names, passes) in [
            ("backlog over 1,000, no consumers", &[][..], true),
            ("shop/orders, backlog > 1001", &["shop/orders"], false),
            ("storage over 2 gib and no consumer eu", &["eu"], true),
            ("storage under 2gb", &[], false),
            ("no producers", &[], false),
            ("no unacked", &[], false),
            ("backlog over", &["backlog", "over"], true),
            ("backlog over 1,5", &["backlog", "over", "1,5"], true),
            ("no and a,", &["no", "and", "a,"], true),
        ] {
            let (conditions, left) = Conditions::split(text);
            assert_eq!((left.as_slice(), conditions.admit(Some(load))), (names, passes), "{text}");
            assert_eq!(conditions.admit(None), conditions.is_empty(), "{text}");
        }
    }
}
