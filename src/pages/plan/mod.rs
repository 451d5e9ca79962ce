//! A change of ownership: its plan, its run, and what the brokers report afterwards.

mod options;
mod picture;
mod steps;

use crate::components::controls::{button, dynamic, link, paragraph, text, title};
use crate::components::copy::command;
use crate::components::notices::{Tone, notice, sentence};
use crate::job::{Job, job};
use crate::live::{Role, live};
use crate::state::app;
use crate::{backend, links};
use leptos::prelude::*;
use pulsarscope_admin::internal::plan::Proposal;
use pulsarscope_core::internal::units::{capitalised, plural};
use std::sync::Arc;

const ENDANGERED_SHOWN: usize = 200;

/// What the page's parts share.
#[derive(Clone, Copy)]
struct Desk {
    job: Job,
    /// The link to this plan.
    link: Memo<String>,
    /// The last answer, which stays while the next is awaited.
    planned: RwSignal<Option<Result<Arc<Proposal>, String>>>,
    planning: RwSignal<bool>,
    /// Whether the tab's job is this plan.
    is_job: Memo<bool>,
    again: Trigger,
}

impl Desk {
    fn plan(self) -> Option<Arc<Proposal>> {
        self.planned.get()?.ok()
    }

    fn follow(self) {
        let client = app().client();
        self.again.track();
        let link = self.link.get();
        match self.job.started.get_untracked() {
            Some((running, plan)) if running == link => return self.planned.set(Some(Ok(plan))),
            _ => self.job.forget(),
        }
        self.planning.set(true);
        leptos::task::spawn_local(async move {
            let plan = backend::read(&client, format!("plan{link}")).await;
            if self.link.try_get_untracked() == Some(link) {
                self.planned.set(Some(plan.map(Arc::new).map_err(|error| error.to_string())));
                self.planning.set(false);
            }
        });
    }

    fn plan_again(self) {
        self.job.forget();
        self.again.notify();
    }
}

pub fn page() -> AnyView {
    let (app, job) = (app(), job());
    live::<()>(Role::Page, || "status".to_owned());
    let here = Memo::new(move |_| app.link_with(&[("offset", "")]));
    let is_job = Memo::new(move |_| {
        job.started.with(|started| started.as_ref().is_some_and(|(link, _)| *link == here.get()))
    });
    let desk = Desk {
        job,
        link: here,
        planned: RwSignal::new(None),
        planning: RwSignal::new(false),
        is_job,
        again: Trigger::new(),
    };
    Effect::new(move |_| desk.follow());
    on_cleanup(move || {
        if untrack(|| is_job.try_get()) != Some(false) {
            job.forget();
        }
    });

    let action = app.parameter("action");
    let heading = dynamic(move || {
        Some(title(
            &desk.plan().map_or_else(|| capitalised(&action.get()), |plan| plan.title.clone()),
        ))
    });
    let body = dynamic(move || {
        Some(match desk.planned.get() {
            None => paragraph("Planning…", "skeleton tall"),
            Some(Err(error)) => notice(
                Tone::Danger,
                "Cannot plan this.",
                sentence(&error),
                Some(button("Try again", "", move || desk.plan_again())),
            ),
            Some(Ok(plan)) => untrack(|| planned(desk, plan)),
        })
    });
    view! {
        <nav class="trail steps-up" aria-label="Breadcrumb">{link(links::page("ownership"), "ownership", "")}</nav>
        <header class="page-head">{heading}</header>
        {options::view(desk)}
        {body}
    }
    .into_any()
}

fn planned(desk: Desk, plan: Arc<Proposal>) -> AnyView {
    let warnings: Vec<AnyView> =
        plan.warnings.iter().map(|warning| notice(Tone::Warning, "", warning, None)).collect();
    let notes: Vec<AnyView> = plan.notes.iter().map(|note| paragraph(note, "quiet")).collect();
    let barred = plan.barred.as_ref().filter(|_| !plan.steps.is_empty()).map(|why| {
        vec![
            notice(
                Tone::Info,
                "You cannot run this:",
                format!("{why}. Pass the command, or this page's link, to an administrator."),
                None,
            ),
            command(plan.command.clone(), None),
        ]
    });
    let result = dynamic(move || {
        let outcome = desk.job.outcome.get().filter(|_| desk.is_job.get())?;
        let tone = if outcome.complete { Tone::Good } else { Tone::Danger };
        let departures =
            outcome.departures.iter().map(|departure| notice(Tone::Warning, "", departure, None));
        Some(
            [notice(tone, &outcome.summary, "", None)]
                .into_iter()
                .chain(departures)
                .collect::<Vec<_>>()
                .into_any(),
        )
    });
    view! {
        <section class="card summary" aria-label="Plan">
            <div>{paragraph(&plan.summary, "sentence")}{notes}</div>
            {controls(desk, plan.clone())}
        </section>
        {result}{warnings}{barred}{endangered(&plan)}
        <div class="ownership">
            <div class="stack">{picture::pieces(&plan)}{picture::strips(desk, plan.clone())}{steps::view(desk, plan.clone())}</div>
            <aside>{picture::brokers(&plan)}</aside>
        </div>
    }
    .into_any()
}

fn controls(desk: Desk, plan: Arc<Proposal>) -> AnyView {
    let (app, job) = (app(), desk.job);

    let buttons = dynamic(move || {
        let again = button("Plan again", "", move || desk.plan_again());
        let plan = plan.clone();
        let views = match (desk.is_job.get(), job.is_running()) {
            (true, true) => {
                let share = text(move || {
                    let (done, all) = job.progress();
                    format!("{}%", done * 100 / all.max(1))
                });
                let words = text(move || match job.progress() {
                    _ if job.stopping.get() => "Stopping…".to_owned(),
                    (done, all) if done == all => "Checking…".to_owned(),
                    (done, all) => format!("{done} of {all}"),
                });
                let bar = view! { <span class="bar progress" style=("--share", share)></span><span role="status">{words}</span> };
                vec![bar.into_any(), button("Stop", "", move || job.stopping.set(true))]
            }
            (true, false) => {
                let map = match plan.before.first().zip(plan.before.last()) {
                    Some((first, last)) if first.namespace == last.namespace => {
                        links::strip(&first.namespace)
                    }
                    _ => links::page("ownership"),
                };
                vec![again, link(map, "Show on the map", "button")]
            }
            _ if desk.planning.get() => vec![paragraph("Planning…", "quiet")],
            _ if plan.steps.is_empty() => vec![again],
            (false, true) => vec![paragraph("Another operation is running in this tab.", "quiet")],
            _ if plan.barred.is_some() => vec![again],
            _ => {
                let label = format!(
                    "{} {}",
                    plan.title.split(' ').next().unwrap_or_default(),
                    plural(plan.steps.len(), "bundle")
                );
                vec![
                    again,
                    button(label, "primary", move || {
                        job.start(app, desk.link.get_untracked(), plan.clone())
                    }),
                ]
            }
        };
        Some(views.into_any())
    });
    view! { <div class="actions">{buttons}</div> }.into_any()
}

fn endangered(plan: &Proposal) -> Option<AnyView> {
    let names = plan
        .endangered
        .iter()
        .take(ENDANGERED_SHOWN)
        .map(|topic| link(links::topic(topic), topic.local_name(), "name"));
    let more = plan
        .endangered
        .len()
        .checked_sub(ENDANGERED_SHOWN + 1)
        .map(|more| paragraph(format!("and {} more", more + 1), "quiet"));
    let list: Vec<AnyView> = names.chain(more).collect();
    (!list.is_empty()).then(|| view! { <section class="card" aria-label="Idle topics"><h2>"Idle topics that could be deleted once loaded"</h2><div class="names">{list}</div></section> }.into_any())
}
