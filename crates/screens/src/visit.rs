//! One question or action: what it asks for, and links that vary it.

use crate::Desk;
use crate::parts::{group, link, text};
use pulsarscope_admin::Client;
use pulsarscope_admin::internal::screen::{Block, links};
use pulsarscope_admin::internal::survey::Surveyor;
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::internal::units::count;

pub const PAGE_SIZE: usize = 50;

pub struct Visit<'a> {
    pub desk: &'a Desk,
    /// The view, or the action.
    pub query: Query,
    /// What the screen's last answer asked to be reminded of.
    pub memory: Query,
}

impl<'a> Visit<'a> {
    pub fn new(desk: &'a Desk, query: Query) -> Self {
        let memory = Query::parse(query.get("memory").unwrap_or_default());
        Self { desk, query: query.with("memory", ""), memory }
    }

    pub fn client(&self) -> &'a Client {
        self.desk.console.client()
    }

    pub fn surveyor(&self) -> &'a Surveyor {
        self.desk.console.surveyor()
    }

    pub fn now(&self) -> u64 {
        self.client().transport().now()
    }

    pub fn may_change(&self) -> bool {
        !self.desk.console.session.read_only
    }

    /// A parameter; empty if it is not given.
    pub fn text(&self, name: &str) -> &str {
        self.query.get(name).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> usize {
        self.text(name).parse().unwrap_or(0)
    }

    /// Only these parameters.
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Query {
        Query(self.query.0.iter().filter(|(name, _)| keep(name)).cloned().collect())
    }

    /// The link to this view with some parameters changed. An empty value removes one.
    pub fn with(&self, changes: &[(&str, &str)]) -> String {
        links::href(
            changes.iter().fold(self.query.clone(), |query, (name, value)| query.with(name, value)),
        )
    }

    /// Links to the choices of a parameter, and which is chosen. The first is the default.
    pub fn switcher(
        &self,
        label: &str,
        parameter: &str,
        choices: &[(&str, String)],
    ) -> (Block, usize) {
        let chosen =
            choices.iter().position(|(value, _)| *value == self.text(parameter)).unwrap_or(0);
        let choice = |(index, (value, text)): (usize, &(&str, String))| Block::Link {
            text: text.clone(),
            href: self.with(&[(parameter, value), ("offset", "")]),
            class: String::new(),
            current: index == chosen,
        };
        (
            crate::parts::navigation(
                "segments",
                label,
                choices.iter().enumerate().map(choice).collect(),
            ),
            chosen,
        )
    }

    /// Where the page that the view asks for begins, and the links to the others.
    pub fn pager(&self, total: usize) -> (usize, Option<Block>) {
        let offset = self.number("offset").min(total.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE);
        let step = |label, to: Option<usize>| {
            to.map_or_else(
                || text(label, "button disabled"),
                |to| link(label, self.with(&[("offset", &to.to_string())]), "button"),
            )
        };
        let range = format!(
            "{}–{} of {}",
            count(offset as u64 + 1),
            count((offset + PAGE_SIZE).min(total) as u64),
            count(total as u64)
        );
        let (back, on) = (
            (offset > 0).then(|| offset.saturating_sub(PAGE_SIZE)),
            Some(offset + PAGE_SIZE).filter(|next| *next < total),
        );
        (
            offset,
            (total > PAGE_SIZE).then(|| {
                group("pager", vec![text(range, ""), step("Previous", back), step("Next", on)])
            }),
        )
    }
}
