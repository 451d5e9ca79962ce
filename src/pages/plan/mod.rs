//! A change of ownership: its plan, its run, and what the brokers report afterwards.

mod options;
mod outcome;
mod picture;
mod steps;

use crate::components::controls::{button, dynamic, link, paragraph, text, title};
use crate::components::copy::command;
use crate::components::notices::{Tone, notice, sentence};
use crate::job::{Job, job};
use crate::live::{Live, Role, live};
use crate::state::{App, app};
use crate::{backend, links};
use leptos::prelude::*;
use pulsarscope_core::internal::units::{capitalised, plural};
use pulsarscope_protocol::plan::{Outcome, OwnershipPlan};
use pulsarscope_protocol::views::Picture;
use std::sync::Arc;

const ENDANGERED_SHOWN: usize = 200;

/// What the page's parts share.
#[derive(Clone, Copy)]
struct PlanPage {
    job: Job,
    /// The link to this plan.
    link: Memo<String>,
    /// The last answer, which stays while the next is awaited.
    planned: RwSignal<Option<Result<Arc<OwnershipPlan>, String>>>,
    planning: RwSignal<bool>,
    /// Whether the tab's job is this plan.
    is_job: Memo<bool>,
    again: Trigger,
    /// What must be chosen before there is a plan.
    missing: Memo<Option<&'static str>>,
    /// The brokers to choose from and, after a drain, what the emptied one owns.
    picture: Live<Picture>,
    /// Whether the broker got bundles after the page called it safe to restart.
    refilled: RwSignal<bool>,
    /// Whether a run's outcome has been on this page.
    shown: StoredValue<bool>,
}

async fn read(app: App, link: &str) -> Result<Arc<OwnershipPlan>, String> {
    let plan = backend::read(&app.client(), format!("plan{link}")).await;
    plan.map(Arc::new).map_err(|error| error.to_string())
}

impl PlanPage {
    fn plan(self) -> Option<Arc<OwnershipPlan>> {
        self.planned.get()?.ok()
    }

    /// How this plan's run ended.
    fn outcome(self) -> Option<Arc<Outcome>> {
        self.job.outcome.get().filter(|_| self.is_job.get())
    }

    fn follow(self) {
        let app = app();
        self.again.track();
        let link = self.link.get();
        self.refilled.set(false);
        self.planning.set(false);
        let ran = self.job.started.get_untracked().filter(|(running, _)| *running == link);
        let is_complete = self.job.outcome.get_untracked().is_some_and(|outcome| outcome.complete);
        let ran = match ran {
            // A drain that ended behind another page is believed only if the broker is still empty.
            Some((_, plan)) if plan.drained.is_some() && is_complete => {
                self.planned.set(None);
                Some(plan)
            }
            Some((_, plan)) => return self.planned.set(Some(Ok(plan))),
            None => {
                self.job.forget();
                None
            }
        };
        if self.missing.get_untracked().is_some() {
            return self.planned.set(None);
        }
        self.planning.set(true);
        leptos::task::spawn_local(async move {
            let mut plan = read(app, &link).await;
            if self.link.try_get_untracked() != Some(link) {
                return;
            }
            match ran {
                Some(ran) if plan.as_deref().is_ok_and(outcome::is_idle) => plan = Ok(ran),
                Some(_) => {
                    self.job.forget();
                    self.refilled.set(true);
                }
                None => {}
            }
            self.planned.set(Some(plan));
            self.planning.set(false);
        });
    }

    fn plan_again(self) {
        self.job.forget();
        self.again.notify();
    }
}

pub fn page() -> AnyView {
    let (app, job) = (app(), job());
    let emptied = RwSignal::new(None::<String>);
    let picture = live(Role::Page, move || match emptied.get() {
        Some(id) => {
            let view = [("view", "brokers"), ("broker", &id), ("system", "true")];
            format!("picture{}", links::query(&view))
        }
        None => "picture?view=table".to_owned(),
    });
    let here = Memo::new(move |_| app.link_with(&[("offset", "")]));
    let is_job = Memo::new(move |_| {
        job.started.with(|started| started.as_ref().is_some_and(|(link, _)| *link == here.get()))
    });
    let page = PlanPage {
        job,
        link: here,
        planned: RwSignal::new(None),
        planning: RwSignal::new(false),
        is_job,
        again: Trigger::new(),
        missing: Memo::new(move |_| app.location.with(options::missing)),
        picture,
        refilled: RwSignal::new(false),
        shown: StoredValue::new(false),
    };
    Effect::new(move |_| page.follow());
    Effect::new(move |_| emptied.set(outcome::emptied(page)));
    outcome::watch(page);
    // An outcome is told once. The next visit plans from the cluster as it is then.
    on_cleanup(move || {
        if page.shown.try_get_value() == Some(true) {
            job.forget();
        }
    });

    let action = app.parameter("action");
    let heading = dynamic(move || {
        Some(title(&page.plan().map_or_else(|| untitled(&action.get()), |plan| plan.title.clone())))
    });
    let body = dynamic(move || {
        if let Some(question) = page.missing.get() {
            return Some(options::prompt(page, question));
        }
        Some(match page.planned.get() {
            None => paragraph("Planning…", "skeleton tall"),
            Some(Err(error)) => notice(
                Tone::Danger,
                "Cannot plan this.",
                sentence(&error),
                Some(button("Try again", "", move || page.plan_again())),
            ),
            Some(Ok(plan)) => untrack(|| planned(page, plan)),
        })
    });
    view! {
        <nav class="trail steps-up" aria-label="Breadcrumb">{link(links::page("ownership"), "ownership", "")}</nav>
        <header class="page-head">{heading}</header>
        {options::view(page)}
        {body}
    }
    .into_any()
}

fn untitled(action: &str) -> String {
    match action {
        "" => "Plan".to_owned(),
        "drain" => "Drain a broker".to_owned(),
        "preload" => "Preload bundles".to_owned(),
        other => capitalised(other),
    }
}

fn planned(page: PlanPage, plan: Arc<OwnershipPlan>) -> AnyView {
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
    let result = outcome::view(page, plan.clone());
    view! {
        <section class="card summary" aria-label="Plan">
            <div>{paragraph(&plan.summary, "sentence")}{notes}</div>
            {controls(page, plan.clone())}
        </section>
        {result}{warnings}{barred}{endangered(&plan)}
        <div class="ownership">
            <div class="stack">{picture::pieces(&plan)}{picture::strips(page, plan.clone())}</div>
            <aside>{picture::brokers(&plan)}</aside>
        </div>
        {steps::view(page, plan.clone())}
    }
    .into_any()
}

fn controls(page: PlanPage, plan: Arc<OwnershipPlan>) -> AnyView {
    let (app, job) = (app(), page.job);

    let buttons = dynamic(move || {
        let again = button("Plan again", "", move || page.plan_again());
        let plan = plan.clone();
        let views = match (page.is_job.get(), job.is_running()) {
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
            _ if page.planning.get() => vec![paragraph("Planning…", "quiet")],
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
                        page.refilled.set(false);
                        job.start(app, page.link.get_untracked(), plan.clone())
                    }),
                ]
            }
        };
        Some(views.into_any())
    });
    view! { <div class="actions">{buttons}</div> }.into_any()
}

fn endangered(plan: &OwnershipPlan) -> Option<AnyView> {
    let names = plan
        .endangered
        .iter()
        .take(ENDANGERED_SHOWN)
        .map(|topic| link(links::topic(topic), links::whole_name(topic), "name"));
    let more = plan
        .endangered
        .len()
        .checked_sub(ENDANGERED_SHOWN + 1)
        .map(|more| paragraph(format!("and {} more", more + 1), "quiet"));
    let list: Vec<AnyView> = names.chain(more).collect();
    (!list.is_empty()).then(|| view! { <section class="card" aria-label="Idle topics"><h2>"Idle topics that could be deleted once loaded"</h2><div class="names">{list}</div></section> }.into_any())
}
