//! All of the gateway's clusters that the caller may open, one line each.

use crate::Screens;
use crate::context::ScreenContext;
use crate::overview::stages::verdict;
use crate::parts::{self, columns, head, rows, sentence, table, table_card, text};
use futures_util::future::{join_all, select};
use pulsarscope_client::transport::boxed;
use pulsarscope_core::internal::access::Scope;
use pulsarscope_core::internal::diagnosis::Stage;
use pulsarscope_core::internal::units::{list, plural};
use pulsarscope_protocol::page::{Page, View};
use pulsarscope_protocol::screen::{Cell, Refresh, Screen, Tag, TextStyle, links};
use pulsarscope_service::guard::Guard;
use std::time::Duration;

/// One that is down must not keep the page waiting.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Troubled,
    Unknown,
    Well,
}

pub async fn screen(cx: &ScreenContext<'_>) -> Screen {
    let guard = |screens: &Screens| Guard::new(screens.console.clone(), (*cx.guard.caller).clone());
    let guards: Vec<Guard> = cx
        .clusters
        .iter()
        .map(guard)
        .filter(|own| own.rights.role(Scope::Shared).is_some())
        .collect();
    let surveyed = boxed(join_all(guards.iter().map(|own| own.console.await_bundles())));
    select(surveyed, cx.client().transport().sleep(PATIENCE)).await;
    let (states, cells): (Vec<State>, Vec<Vec<Cell>>) = guards.iter().map(row).unzip();
    let named = |wanted: State| {
        let names = guards.iter().zip(&states).filter(|(_, state)| **state == wanted);
        Some(list(&Vec::from_iter(names.map(|(own, _)| own.console.name.clone()))))
            .filter(|names| !names.is_empty())
    };
    let sentences = [
        named(State::Troubled).map(|names| format!("Needs attention: {names}.")),
        named(State::Unknown).map(|names| format!("Not known yet: {names}.")),
        named(State::Well).map(|names| format!("Nothing found in {names}.")),
    ];
    let summary = text(Vec::from_iter(sentences.into_iter().flatten()).join(" "), TextStyle::Lead);
    let titles =
        ["Cluster", "Brokers", "Bookies", "Replication", "Producers", "Consumers", "Worst"];
    let table = table("Clusters", columns(&titles, &[], &[]), rows(cells), "");
    let card = table_card(&plural(guards.len(), "cluster"), vec![summary], table, None);
    parts::screen(Refresh::Live, vec![head("All clusters", Vec::new()), card])
}

fn row(guard: &Guard) -> (State, Vec<Cell>) {
    let (console, status) = (&guard.console, guard.status());
    let colour = console
        .colour
        .map(|own| Tag { text: String::new(), class: format!("dot colour-{}", own.key()) });
    let name = Cell {
        tags: Vec::from_iter(colour),
        ..Cell::link(&console.name, links::in_cluster(&console.name, View::of(Page::Overview)))
    };
    let checkup = console.checkup(guard.area());
    let checkup = checkup.as_deref().filter(|_| status.failure.is_none());
    let stage = |stage: Stage| {
        let report = checkup
            .and_then(|own| Some((own, own.stages.iter().find(|report| report.stage == stage)?)));
        report.map_or_else(
            || Cell::plain("—", "quiet"),
            |(own, report)| Cell::tags(vec![verdict(own, report)]),
        )
    };
    let worst = checkup.and_then(|own| own.findings.first()).filter(|own| own.is_problem());
    let (state, words) = match (&status.failure, worst, checkup) {
        (Some(why), ..) => (State::Troubled, Cell::plain(sentence(why), "problem prose")),
        (_, Some(worst), _) => {
            let words = [worst.headline.clone(), worst.subject()];
            (State::Troubled, Cell::plain(words.join(": ").trim_end_matches(": "), "prose"))
        }
        (.., Some(checkup))
            if !checkup.is_open()
                && checkup.gaps.is_empty()
                && checkup.figures_age_ms.is_some() =>
        {
            (State::Well, Cell::plain(checkup.all_clear(), "quiet prose"))
        }
        _ => (State::Unknown, Cell::plain("It is not examined yet.", "quiet prose")),
    };
    (state, [name].into_iter().chain(Stage::PATH.map(stage)).chain([words]).collect())
}
