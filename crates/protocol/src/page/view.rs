//! A page with all its parameters.

use super::{Page, Param};
use pulsarscope_core::internal::http::Query;

/// Values stay text, since a link must keep what is half typed or wrong, for its page to say so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct View(Query);

impl View {
    pub fn of(page: Page) -> Self {
        Self::default().with(Param::Page, page.key())
    }

    /// From a query string without its question mark.
    pub fn parse(text: &str) -> Self {
        Self(Query::parse(text))
    }

    /// From anything that ends in a query string.
    pub fn of_link(link: &str) -> Self {
        Self(Query::split(link).1)
    }

    /// `None` if there is no such page.
    pub fn page(&self) -> Option<Page> {
        match self.text(Param::Page) {
            // The map was the first page once, and its links of that time name no page.
            "" if self.params().any(|(param, _)| !matches!(param, Param::Unknown(_))) => {
                Some(Page::Ownership)
            }
            "" => Some(Page::Overview),
            key => Page::parse(key),
        }
    }

    /// The same with its page and tab named, so that it stays there whichever parameters go.
    pub fn named(self) -> Self {
        // Policies were the first tab once, and their links of that time name no tab.
        let of_policies = [Param::Open, Param::With, Param::Show, Param::Filter];
        match (self.get(Param::Page), self.page()) {
            (None, Some(page)) => self.with(Param::Page, page.key()),
            (_, Some(Page::Topic | Page::Namespace))
                if self.text(Param::Tab).is_empty()
                    && of_policies.iter().any(|own| !self.text(*own).is_empty()) =>
            {
                self.with(Param::Tab, "policies")
            }
            _ => self,
        }
    }

    /// What another cluster can show of it: all but a job, a place in a list, and what is only here.
    pub fn elsewhere(&self) -> Self {
        use Param::*;
        let is_local = |param: Param<'_>| {
            matches!(
                param,
                Job | Offset
                    | Broker
                    | Bundle
                    | Range
                    | Chosen
                    | Points
                    | Entry
                    | At
                    | Older
                    | Through
                    | Remote
                    | Run
                    | Wake
            )
        };
        match self.page() {
            Some(super::Page::Broker) => Self::of(super::Page::Brokers),
            Some(super::Page::Plan) => Self::of(super::Page::Ownership),
            _ => self.only(|param| !is_local(param)).named(),
        }
    }

    pub fn get(&self, param: Param<'_>) -> Option<&str> {
        match param.spelling() {
            ["", name] => self.0.get(name),
            _ => self.0.get(&param.name()),
        }
    }

    /// Empty if it is not given.
    pub fn text(&self, param: Param<'_>) -> &str {
        self.get(param).unwrap_or_default()
    }

    pub fn flag(&self, param: Param<'_>) -> bool {
        self.0.flag(&param.name())
    }

    pub fn params(&self) -> impl Iterator<Item = (Param<'_>, &str)> {
        self.0.0.iter().map(|(name, value)| (Param::parse(name), value.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }

    /// An empty value removes the parameter.
    pub fn with(self, param: Param<'_>, value: &str) -> Self {
        Self(self.0.with(&param.name(), value))
    }

    pub fn with_all(self, changes: &[(Param<'_>, &str)]) -> Self {
        changes.iter().fold(self, |view, (param, value)| view.with(*param, value))
    }

    /// An empty value stays, as that of a field that was cleared must.
    pub fn keeping(self, param: Param<'_>, value: &str) -> Self {
        let mut view = self.with(param, "");
        view.0.0.push((param.name(), value.to_owned()));
        view
    }

    pub fn only(&self, keep: impl Fn(Param<'_>) -> bool) -> Self {
        let kept = self.0.0.iter().filter(|(name, _)| keep(Param::parse(name)));
        Self(Query(kept.cloned().collect()))
    }

    /// `?a=1&b=2`, or nothing if there is no parameter.
    pub fn suffix(&self) -> String {
        self.0.suffix()
    }
}
