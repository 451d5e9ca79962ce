//! All functions, sources and sinks, the worst first.

use super::{findings, worker_notice, worst_problem};
use crate::columns::ListColumn;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, head, link, rows, text};
use pulsarscope_client::Error;
use pulsarscope_core::internal::functions::{FunctionName, Rates, State};
use pulsarscope_core::internal::units::{count, rate};
use pulsarscope_protocol::screen::{
    Block, Cell, LinkStyle, Refresh, Screen, Tag, TextStyle, links,
};
use pulsarscope_service::functions::{Entry, Worker, backlog};

fn columns() -> Vec<ListColumn> {
    vec![
        ListColumn::text("name", "Name"),
        ListColumn::text("kind", "Kind"),
        ListColumn::figure("running", "Running"),
        ListColumn::figure("instances", "Instances"),
        ListColumn::figure("received", "Received"),
        ListColumn::figure("done", "Done"),
        ListColumn::figure("exceptions", "Exceptions"),
        ListColumn::figure("backlog", "Input backlog"),
        ListColumn::text("problem", "Problem"),
    ]
}

/// With its place among the worst.
fn row(
    cx: &ScreenContext<'_>,
    name: &FunctionName,
    entry: &Entry,
) -> (impl Ord + use<>, Vec<Cell>) {
    let observed = entry.observed.as_deref();
    let found = observed.map(|own| findings(cx, own)).unwrap_or_default();
    let problem = worst_problem(&found);
    let number =
        |value: Option<u64>| Cell::measure(value.map(|own| own as f64), |own| count(own as u64));
    let pace =
        |of: fn(Rates) -> f64| Cell::measure(observed.and_then(|own| own.rates).map(of), rate);
    let tags = [
        problem.map(|own| crate::findings::tag(own, &own.headline)),
        entry.failure.as_ref().map(|_| Tag::new("cannot be read now", "from-unknown")),
    ];
    let cells = vec![
        Cell {
            prefix: format!("{}/", name.namespace),
            full_name: Some(name.to_string()),
            ..Cell::link(&name.name, links::function(name))
        },
        Cell::plain(name.kind.key(), ""),
        number(observed.map(|own| own.status.count(State::Running) as u64)),
        number(observed.map(|own| own.status.instances.len() as u64)),
        pace(|own| own.received),
        pace(|own| own.done),
        number(observed.map(|own| own.status.sum(|own| own.exceptions))),
        number(observed.and_then(|own| backlog(&cx.surveyor().survey(), own))),
        Cell::tags(tags.into_iter().flatten().collect()),
    ];
    ((problem.is_none(), problem.map(|own| own.severity)), cells)
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (console, area) = (&cx.screens.console, cx.area_or_tenant()?);
    console.await_functions().await;
    let (directory, entries) = (console.functions(), console.functions().entries(&area));
    let is_present = directory.worker() == Worker::Present;
    let create =
        is_present.then(|| link("Create…", links::task("create-function", &[]), LinkStyle::Button));
    let beside = [text("with sources and sinks", TextStyle::Lead)].into_iter().chain(create);
    let mut blocks = vec![head("Functions", beside.collect()), Block::Result];
    blocks.extend(worker_notice(cx, &area));
    if is_present || !entries.is_empty() {
        let mut all = Vec::from_iter(entries.iter().map(|(name, entry)| row(cx, name, entry)));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        let empty = match directory.is_complete() {
            true if directory.withheld(&area).is_some() => "None could be listed.",
            true => {
                "There is none. A source brings messages in, a function works on them, and a sink takes them out."
            }
            false => "They are still being listed.",
        };
        let list = ListView::new("Functions", columns(), empty);
        blocks.push(list.of_all(cx, rows(all.into_iter().map(|(_, cells)| cells))));
        let hint = "Rates are between the last two readings. Exceptions are counted from each instance's start. The backlog is from the brokers' last reports.";
        blocks.push(text(hint, TextStyle::Caption));
    }
    Ok(parts::screen(Refresh::Live, blocks))
}
