//! One row for each bundle, with how far it has got.

use super::PlanPage;
use crate::components::controls::{Window, pager, text};
use crate::components::table::{Cell, Column, Row, table};
use crate::components::tags::Tag;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::plan::{OwnershipPlan, Step};
use std::sync::Arc;

const PAGE_SIZE: usize = pulsarscope_protocol::jobs::JobReport::STEPS;

pub(super) fn view(page: PlanPage, plan: Arc<OwnershipPlan>) -> Option<AnyView> {
    let (offset, job, planned) = (app().parameter(Param::Offset), page.job, plan.steps.len());
    let window = Memo::new(move |_| {
        Window::at(
            &offset.get(),
            PAGE_SIZE,
            job.summary().map_or(0, |summary| summary.total).max(planned),
        )
    });
    let rows = Signal::derive(move || {
        let Window { offset, size, total } = window.get();
        let (report, outcome) = (job.report.get(), page.outcome());
        let row = |(place, index): (usize, usize)| {
            let taken = report.as_ref().and_then(|report| report.steps.get(place));
            let status = taken.map(|taken| Tag::step(&taken.state));
            let mut cells =
                match plan.steps.get(index) {
                    Some(step) => {
                        // Where Pulsar chooses the broker, only the outcome tells it.
                        let reported = outcome.iter().flat_map(|own| &own.bundles).find(|own| {
                            (&own.namespace, own.range) == (&step.namespace, step.range)
                        });
                        cells(&plan, step, &step.to.clone().or_else(|| reported?.owner.clone()))
                    }
                    // A drain has found it on the broker again.
                    None => [vec![Cell::plain(&taken?.subject, "name")], vec![Cell::default(); 4]]
                        .concat(),
                };
            let verb = || Some(Tag::new(plan.steps.get(index)?.verb(), ""));
            cells.push(Cell::tags(status.or_else(verb).into_iter().collect()));
            Some(Row { key: index.to_string(), cells })
        };
        Some((offset..total).take(size).enumerate().filter_map(row).collect())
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

fn cells(plan: &OwnershipPlan, step: &Step, to: &Option<String>) -> Vec<Cell> {
    let broker = |id: &Option<String>| {
        let share = plan.brokers.iter().find(|share| Some(&share.name.id) == id.as_ref());
        share.map_or_else(
            || Cell::plain("—", "quiet"),
            |share| Cell::tags(vec![Tag::broker(&share.name)]),
        )
    };
    vec![
        Cell {
            prefix: format!("{} ", step.namespace),
            ..Cell::plain(step.range.to_string(), "name")
        },
        broker(&step.from),
        broker(to),
        Cell::metric(Metric::Clients, step.load),
        Cell::metric(Metric::Throughput, step.load),
    ]
}
