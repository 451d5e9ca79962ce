//! A change of ownership: its plan, its run, and what the brokers report afterwards.

mod job;
mod options;
mod outcome;
mod picture;
mod steps;

use crate::components::controls::{button, dynamic, link, paragraph, text, title};
use crate::components::copy::command;
use crate::components::notices::{Tone, notice, sentence};
use crate::live::{Live, Role, live};
use crate::state::{App, app};
use crate::{backend, links};
use job::Job;
use leptos::prelude::*;
use pulsarscope_core::internal::units::{capitalised, plural};
use pulsarscope_protocol::page::{Page, Param};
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
    again: Trigger,
    /// What must be chosen before there is a plan.
    missing: Memo<Option<&'static str>>,
    /// The brokers to choose from and, after a drain, what the emptied one owns.
    picture: Live<Picture>,
    /// Whether the broker got bundles after the page called it safe to restart.
    refilled: RwSignal<bool>,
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
    fn outcome(self) -> Option<Outcome> {
        self.job.report.with(|report| report.as_ref()?.outcome.clone())
    }

    fn is_job(self) -> bool {
        !self.job.id.with(String::is_empty)
    }

    fn follow(self) {
        let app = app();
        self.again.track();
        let (link, id) = (self.link.get(), self.job.id.get());
        let is_missing = self.missing.get_untracked().is_some();
        self.planning.set(!is_missing);
        if is_missing {
            return self.planned.set(None);
        }
        leptos::task::spawn_local(async move {
            let plan = match id.is_empty() {
                true => read(app, &link).await,
                false => outcome::plan_of_job(self, app, &link, &id).await,
            };
            if self.link.try_get_untracked() == Some(link) && self.job.id.get_untracked() == id {
                self.planned.set(Some(plan));
                self.planning.set(false);
            }
        });
    }

    fn plan_again(self) {
        self.refilled.set(false);
        self.job.problem.set(None);
        self.job.forget();
        self.again.notify();
    }
}

pub fn page() -> AnyView {
    let (app, job) = (app(), Job::new());
    let emptied = RwSignal::new(None::<String>);
    let picture = live(Role::Page, move || match emptied.get() {
        Some(id) => {
            let view = [(Param::View, "brokers"), (Param::Broker, &id), (Param::System, "true")];
            format!("picture{}", links::query(&view))
        }
        None => "picture?view=table".to_owned(),
    });
    let here = Memo::new(move |_| app.link_with(&[(Param::Offset, ""), (Param::Job, "")]));
    let page = PlanPage {
        job,
        link: here,
        planned: RwSignal::new(None),
        planning: RwSignal::new(false),
        again: Trigger::new(),
        missing: Memo::new(move |_| app.location.with(options::missing)),
        picture,
        refilled: RwSignal::new(false),
    };
    Effect::new(move |_| page.follow());
    Effect::new(move |_| emptied.set(outcome::emptied(page)));
    outcome::watch(page);
    // Other options make another plan, which is not the job's.
    Effect::new(move |before: Option<(String, String)>| {
        let (link, id) = (here.get(), job.id.get());
        if let Some((_, was)) = before.filter(|(was, _)| *was != link) {
            page.refilled.set(false);
            job.problem.set(None);
            (was == id && !id.is_empty()).then(|| job.forget());
        }
        (link, id)
    });

    let action = app.parameter(Param::Action);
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
        <nav class="trail steps-up" aria-label="Breadcrumb">{link(links::page(Page::Ownership), "ownership", "")}</nav>
        <header class="page-head">{heading}</header>
        {options::view(page)}
        {dynamic(move || job.problem.get().map(|(headline, why)| notice(Tone::Danger, headline, sentence(&why), None)))}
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
    let job = page.job;
    let is_running = Memo::new(move |_| job.is_running());
    let buttons = dynamic(move || {
        let again = button("Plan again", "", move || page.plan_again());
        let plan = plan.clone();
        let views = match (page.is_job(), is_running.get()) {
            (true, true) => {
                let share = text(move || {
                    format!("{}%", job.summary().map_or(0, |own| own.sent * 100 / own.total.max(1)))
                });
                let words = text(move || {
                    job.summary().map(|own| capitalised(&own.state())).unwrap_or_default()
                });
                let bar = view! { <span class="bar progress" style=("--share", share)></span><span role="status">{words}</span> };
                let may_stop = untrack(|| job.summary()).is_some_and(|own| own.stoppable);
                [bar.into_any()]
                    .into_iter()
                    .chain(may_stop.then(|| button("Stop", "", move || job.stop())))
                    .collect()
            }
            (true, false) => {
                let map = match plan.before.first().zip(plan.before.last()) {
                    Some((first, last)) if first.namespace == last.namespace => {
                        links::strip(&first.namespace)
                    }
                    _ => links::page(Page::Ownership),
                };
                vec![again, link(map, "Show on the map", "button")]
            }
            _ if job.starting.get() => vec![paragraph("Starting…", "quiet")],
            _ if page.planning.get() => vec![paragraph("Planning…", "quiet")],
            _ if plan.steps.is_empty() => vec![again],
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
                        job.start(&plan, move || page.again.notify())
                    }),
                    crate::components::top_bar::cluster_label(),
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
