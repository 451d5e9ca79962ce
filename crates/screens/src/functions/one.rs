//! One function: what is wrong with it, its place in the flow, its instances and its charts.

use super::{findings, named, settings, worker_notice};
use crate::context::ScreenContext;
use crate::flow;
use crate::history::charts::{self, Now};
use crate::parts::{
    self, columns, group, head, link, notice, row_action, rows, sentence, table, table_card, text,
    trail,
};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::functions::{Instance, Kind, Observed, State};
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::units::age;
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::functions::Worker;
use pulsarscope_service::history::of_function;
use pulsarscope_survey::SurveyFilter;

const EXCEPTIONS_SHOWN: usize = 10;
const EXCEPTION_CHARS: usize = 600;

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (name, console) = (named(cx)?, &cx.screens.console);
    console.await_functions().await;
    let entry = console.functions().entry(&name);
    let observed = entry.as_ref().and_then(|own| own.observed.clone());
    let steps = vec![
        ("functions".to_owned(), links::page(Page::Functions)),
        (name.namespace.to_string(), links::namespace(&name.namespace)),
    ];
    let kind = Block::Tag(Tag::new(name.kind.key(), ""));
    let beside = [kind].into_iter().chain(observed.iter().flat_map(|own| tools(own)));
    let mut blocks = vec![trail(steps), head(&name.name, beside.collect()), Block::Result];
    let is_read = entry.is_some() && console.functions().worker() == Worker::Present;
    let worker =
        worker_notice(cx, &SurveyFilter::Namespace(name.namespace.clone())).filter(|_| !is_read);
    if entry.is_none() && worker.is_none() && console.functions().is_complete() {
        let why = format!("there is no {} {name}", name.kind.key());
        return Err(Error::new(ErrorKind::NotFound, why));
    }
    let is_waiting = worker.is_none() && entry.iter().all(|own| own.failure.is_none());
    blocks.extend(worker);
    blocks.extend(entry.and_then(|own| own.failure).map(|error| {
        let old = observed
            .as_ref()
            .map(|own| format!("What follows is {} old. ", age(cx.now().saturating_sub(own.at))));
        notice(
            Tone::Warning,
            "It cannot be read now.",
            old.unwrap_or_default() + &sentence(&error.to_string()),
        )
    }));
    let Some(function) = observed else {
        blocks.extend(is_waiting.then(|| text("Reading it…", TextStyle::Loading)));
        return Ok(parts::screen(Refresh::Live, blocks));
    };
    let all =
        [("", "Status"), ("configuration", "Configuration"), ("log", "Log"), ("state", "State")];
    let offered = all.into_iter().take(if name.kind == Kind::Function { 4 } else { 3 });
    let (tabs, chosen) =
        cx.tabs("Function", &Vec::from_iter(offered.map(|(key, title)| (key, title.to_owned()))));
    blocks.push(tabs);
    blocks.extend(match chosen {
        1 => settings::configuration(&function),
        2 => settings::log(cx, &function),
        // Each reading of its state is a line in the audit log, so it is not repeated.
        3 => {
            blocks.push(settings::state(cx, &function).await);
            return Ok(parts::screen(Refresh::Never, blocks));
        }
        _ => status(cx, &function).await,
    });
    Ok(parts::screen(Refresh::Live, blocks))
}

fn tools(function: &Observed) -> Vec<Block> {
    let has_stopped = function.status.count(State::Stopped) > 0;
    let has_others = function.status.count(State::Stopped) < function.status.instances.len();
    let tasks = [
        (has_stopped, "start-function", "Start…"),
        (true, "update-function", "Update…"),
        (has_others, "stop-function", "Stop…"),
        (has_others, "restart-function", "Restart…"),
        (true, "scale-function", "Scale…"),
        (function.name.kind == Kind::Function, "trigger-function", "Trigger…"),
        (true, "delete-function", "Delete…"),
    ];
    let mut offered =
        tasks.into_iter().filter(|(is_offered, ..)| *is_offered).map(|(_, task, label)| {
            link(label, links::function_task(task, &function.name, &[]), LinkStyle::Button)
        });
    parts::actions(offered.next(), offered.collect())
}

async fn status(cx: &ScreenContext<'_>, function: &Observed) -> Vec<Block> {
    let mut found = Vec::from_iter(findings(cx, function).iter().map(crate::findings::on_own_page));
    if found.is_empty() {
        let words = format!("{}, and none has thrown lately.", function.status.words());
        found.push(text(words, TextStyle::AllWell));
    }
    let read = text(
        format!("Read {} ago", age(cx.now().saturating_sub(function.at))),
        TextStyle::Trailing,
    );
    let figures = Some(of_function(&cx.surveyor().survey(), function));
    let (subject, now) = (Subject::Function(function.name.clone()), Now { figures, trend: None });
    let blocks = [
        Some(table_card("Diagnosis", vec![read], group(Layout::Findings, found), None)),
        Some(flow::of_function(cx, function)),
        Some(instances(function)),
        exceptions(cx, function),
        Some(charts::section(cx, &subject, now, None).await),
    ];
    blocks.into_iter().flatten().collect()
}

fn instances(function: &Observed) -> Block {
    let row = |own: &Instance| {
        let id = own.id.to_string();
        let task = |task, label| {
            row_action(
                label,
                links::function_task(task, &function.name, &[(Param::Field("instance"), &id)]),
            )
        };
        let (state, actions) = match own.state {
            State::Stopped => {
                ("warning flagged", [task("start-function", "Start…"), Cell::default()])
            }
            other => (
                if other == State::Down { "danger flagged" } else { "" },
                [task("stop-function", "Stop…"), task("restart-function", "Restart…")],
            ),
        };
        let cells = [
            Cell::plain(&id, "name"),
            Cell::tags(vec![Tag::new(own.state.key(), state)]),
            Cell::plain(&own.worker, "name quiet"),
            Cell::count(own.received),
            Cell::count(own.done),
            Cell::count(own.exceptions),
            Cell::count(own.restarts),
            Cell::wrapped(clipped(&own.error, EXCEPTION_CHARS), ""),
        ];
        cells.into_iter().chain(actions).collect()
    };
    let columns = columns(
        &["Instance", "State", "Worker"],
        &["Received", "Done", "Exceptions", "Restarts"],
        &["Error", "Switch", "Restart"],
    );
    let all = rows(function.status.instances.iter().map(row));
    table_card("Instances", Vec::new(), table("Instances", columns, all, "It has none yet."), None)
}

/// Those with the same text are one row.
fn exceptions(cx: &ScreenContext<'_>, function: &Observed) -> Option<Block> {
    let mut kinds: Vec<(&str, u64, u64)> = Vec::new();
    for (_, exception) in function.status.exceptions() {
        match kinds.iter_mut().find(|(text, ..)| *text == exception.text) {
            Some((.., times)) => *times += 1,
            None => kinds.push((&exception.text, exception.at, 1)),
        }
    }
    kinds.first()?;
    let row = |(words, at, times): &(&str, u64, u64)| {
        let when = Cell::plain(cx.zone().show(*at), "name quiet");
        vec![Cell::wrapped(clipped(words, EXCEPTION_CHARS), ""), when, Cell::count(*times)]
    };
    let all = rows(kinds.iter().take(EXCEPTIONS_SHOWN).map(row));
    let table = table(
        "Latest exceptions",
        columns(&["Exception", "Last thrown"], &["Times"], &[]),
        all,
        "",
    );
    let remark = text("Pulsar keeps ten for each instance.", TextStyle::Trailing);
    Some(table_card("Latest exceptions", vec![remark], table, None))
}
