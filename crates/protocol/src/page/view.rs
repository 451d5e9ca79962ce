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
            "" => Some(Page::Ownership),
            key => Page::parse(key),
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
