//! How a run ended, and whether a broker that was found empty still is.

use super::PlanPage;
use crate::components::controls::{actions, dynamic, link, text};
use crate::components::notices::{Tone, notice};
use crate::state::{App, app};
use crate::{backend, links};
use leptos::prelude::*;
use pulsarscope_core::internal::units::age;
use pulsarscope_protocol::jobs::JobReport;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::plan::{Kind, Outcome, OwnershipPlan};
use std::sync::Arc;

pub(super) fn view(page: PlanPage, plan: Arc<OwnershipPlan>) -> AnyView {
    let (app, job) = (app(), page.job);
    let outcome = Memo::new(move |_| page.outcome().filter(|_| !page.planning.get()));
    dynamic(move || {
        let Some(outcome) = outcome.get() else {
            let detail = "It has been given bundles since it was found empty. Drain it again before a restart.";
            return page
                .refilled
                .get()
                .then(|| notice(Tone::Warning, "This broker is serving again.", detail, None));
        };
        let tone = if outcome.complete { Tone::Good } else { Tone::Danger };
        let when = text(move || {
            format!("as of {} ago", age(app.clock.get().saturating_sub(job.ended_at.get_value())))
        });
        let when = view! { <span class="quiet" aria-live="off">{when}</span> }.into_any();
        let departures =
            outcome.departures.iter().map(|departure| notice(Tone::Warning, "", departure, None));
        let notices = [notice(tone, &outcome.summary, "", Some(when))]
            .into_iter()
            .chain(departures)
            .chain(after_split(&plan, &outcome));
        Some(notices.collect::<Vec<_>>().into_any())
    })
}

/// A drain that ended a while ago is believed only if the broker is still empty.
pub(super) async fn plan_of_job(
    page: PlanPage,
    app: App,
    link: &str,
    id: &str,
) -> Result<Arc<OwnershipPlan>, String> {
    const JUST_ENDED_MS: u64 = 2_000;
    let client = app.client();
    let plan = backend::read::<Option<OwnershipPlan>>(&client, format!("jobs/{id}/plan")).await;
    let plan =
        Arc::new(plan.map_err(|error| error.to_string())?.ok_or("that job changes no ownership")?);
    let report = backend::read::<JobReport>(&client, format!("jobs/{id}")).await;
    let ended = report.map_err(|error| error.to_string())?.summary.ended;
    if plan.drained.is_none()
        || !ended.is_some_and(|(verdict, ago)| verdict.is_success() && ago > JUST_ENDED_MS)
    {
        return Ok(plan);
    }
    let now = super::read(app, link).await?;
    if is_idle(&now) {
        return Ok(plan);
    }
    if page.refilled.try_set(true).is_none() {
        page.job.forget();
    }
    Ok(now)
}

/// A split takes no load off a broker. It only lets the pieces go separate ways.
fn after_split(plan: &OwnershipPlan, outcome: &Outcome) -> Option<AnyView> {
    let step = plan.steps.first().filter(|_| plan.kind == Kind::Split && outcome.complete)?;
    let piece = plan.pieces.last()?.range.to_string();
    let piece =
        links::plan("move", &[(Param::Namespace, step.namespace.as_str()), (Param::Range, &piece)]);
    let ways = vec![
        link(links::plan("rebalance", &[]), "Rebalance…", "button primary"),
        link(piece, "Move a piece…", "button"),
    ];
    let detail = "Their broker carries as much as before, until one of them moves.";
    Some(notice(Tone::Info, "The pieces can now be parted.", detail, Some(actions(ways))))
}

/// The broker that the page calls safe to restart.
pub(super) fn emptied(page: PlanPage) -> Option<String> {
    let plan = page.plan()?;
    let is_empty = page.outcome().map_or_else(|| is_idle(&plan), |outcome| outcome.complete);
    plan.drained.clone().filter(|_| is_empty)
}

/// Whether a plan found nothing to move.
pub(super) fn is_idle(plan: &OwnershipPlan) -> bool {
    plan.steps.is_empty() && !plan.falls_short
}

/// Takes "safe to restart" back when the broker gets a bundle. The map can lag behind a drain, so
/// it only gives the reason to plan again.
pub(super) fn watch(page: PlanPage) {
    let (app, asking) = (app(), StoredValue::new(false));
    let is_suspect = move || {
        let (broker, picture) = (emptied(page)?, page.picture.data.get()?);
        let index = picture.map.brokers.iter().position(|own| own.name.id == broker)?;
        let served = picture.map.namespaces.iter().filter(|strip| !strip.name.is_heartbeat());
        served.flat_map(|strip| &strip.bundles).find(|bundle| bundle.broker == Some(index))?;
        Some(())
    };
    Effect::new(move |_| {
        app.refresh.track();
        if is_suspect().is_none() || asking.get_value() {
            return;
        }
        asking.set_value(true);
        let link = page.link.get_untracked();
        leptos::task::spawn_local(async move {
            let plan = super::read(app, &link).await.ok().filter(|plan| !is_idle(plan));
            asking.try_set_value(false);
            if let Some(plan) = plan
                && page.link.try_get_untracked() == Some(link)
                && untrack(|| emptied(page)).is_some()
            {
                page.job.forget();
                page.refilled.set(true);
                page.planned.set(Some(Ok(plan)));
            }
        });
    });
}
