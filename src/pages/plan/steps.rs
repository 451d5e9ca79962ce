//! One row for each bundle, with how far it has got.

use super::PlanPage;
use crate::components::controls::{Window, pager, text};
use crate::components::table::{Cell, Column, Row, table};
use crate::components::tags::Tag;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_engine::running::State;
use pulsarscope_protocol::plan::{OwnershipPlan, Step};
use std::sync::Arc;

const PAGE_SIZE: usize = 100;

pub(super) fn view(page: PlanPage, plan: Arc<OwnershipPlan>) -> Option<AnyView> {
    let (offset, job, planned) = (app().parameter("offset"), page.job, plan.steps.len());
    let window = Memo::new(move |_| {
        Window::at(
            &offset.get(),
            PAGE_SIZE,
            if page.is_job.get() { job.items.with(Vec::len) } else { planned },
        )
    });
    let rows = Signal::derive(move || {
        let (first, ended) = (window.get().offset, !job.is_running());
        Some(job.items.with(|items| {
            let steps: Vec<(&Step, Option<&State>)> = match page.is_job.get() {
                true => items
                    .iter()
                    .skip(first)
                    .take(PAGE_SIZE)
                    .map(|item| (&item.step, Some(&item.state)))
                    .collect(),
                false => {
                    plan.steps.iter().skip(first).take(PAGE_SIZE).map(|step| (step, None)).collect()
                }
            };
            (first..)
                .zip(steps)
                .map(|(index, (step, state))| row(&plan, index, step, status(step, state, ended)))
                .collect()
        }))
    });
    let columns = [
        Column::plain("Bundle"),
        Column::plain("From"),
        Column::plain("To"),
        Column::figure("Clients"),
        Column::figure("Throughput"),
        Column::plain("Step"),
    ];
    let listed = table("Steps", columns.to_vec(), rows, offset.into(), text(String::new), None);
    (planned > 0).then(|| {
        view! { <section class="card flush steps">{listed}{pager(window)}</section> }.into_any()
    })
}

fn status(step: &Step, state: Option<&State>, ended: bool) -> Tag {
    match state {
        None => Tag::new(step.verb(), ""),
        Some(State::Waiting) => Tag::new(if ended { "not tried" } else { "waiting" }, ""),
        Some(State::Running) => Tag::new("running", "from-topic-local"),
        Some(State::Done { .. }) => Tag::new("done", "good"),
        Some(State::Failed { .. }) => Tag::new("failed", "danger"),
    }
}

fn row(plan: &OwnershipPlan, index: usize, step: &Step, status: Tag) -> Row {
    let broker = |id: &Option<String>| {
        let share = plan.brokers.iter().find(|share| Some(&share.name.id) == id.as_ref());
        share.map_or_else(
            || Cell::plain("—", "quiet"),
            |share| Cell::tags(vec![Tag::broker(&share.name)]),
        )
    };
    let cells = vec![
        Cell {
            prefix: format!("{} ", step.namespace),
            ..Cell::plain(step.range.to_string(), "name")
        },
        broker(&step.from),
        broker(&step.to),
        Cell::metric(Metric::Clients, step.load),
        Cell::metric(Metric::Throughput, step.load),
        Cell::tags(vec![status]),
    ];
    Row { key: index.to_string(), cells }
}
