//! Changes that find their steps as they go, a page of topics at a time: marking what the policy
//! requires, and loading what is idle.

use super::mark::marking;
use super::{Mode, Sweep, Tally};
use crate::calls::{self, CallStep};
use crate::change::{self, PolicyChange, Wanted};
use crate::plan::Planned;
use crate::request::Subscription;
use crate::runner::Runner;
use crate::topic::{LOADING_RISK, loading};
use crate::{Context, Details, Plan, Report, Work};
use pulsarscope_client::Error;
use pulsarscope_client::explain::{Selection, read_namespace};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{Reading, catalogue, replication};
use pulsarscope_core::internal::units::{count, sentence};
use pulsarscope_core::policy::Level;
use pulsarscope_protocol::jobs::{StepResult, Verdict};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use std::time::Duration;

const BETWEEN_PAGES: Duration = Duration::from_millis(200);
const MARKING_RISK: &str = "A replicated subscription never expires, and switching the policy off again does not unmark it.";

pub enum Sweeping {
    Mark { area: SurveyFilter, wake: bool },
    Load { area: SurveyFilter },
}

fn named(area: &SurveyFilter) -> String {
    match area {
        SurveyFilter::Cluster => "the cluster".to_owned(),
        SurveyFilter::Tenants(tenants) => tenants.join(", "),
        SurveyFilter::Namespace(name) => name.to_string(),
        SurveyFilter::Topic(name) => name.to_string(),
    }
}

pub fn marks(area: &SurveyFilter, wake: bool) -> Plan {
    let summary =
        format!("Every subscription that the policy requires is marked, in {}.", named(area));
    let plan =
        Plan::new("Mark", format!("Mark subscriptions in {}", named(area)), summary, String::new());
    Plan {
        work: Work::Sweep(Sweeping::Mark { area: area.clone(), wake }),
        ..plan.warning(Some(MARKING_RISK))
    }
}

pub fn loads(area: &SurveyFilter) -> Plan {
    let summary = format!("The idle topics of {} are loaded.", named(area));
    let plan = Plan::new(
        "Load",
        format!("Load the idle topics of {}", named(area)),
        summary,
        String::new(),
    );
    Plan {
        work: Work::Sweep(Sweeping::Load { area: area.clone() }),
        ..plan.warning(Some(LOADING_RISK))
    }
}

pub async fn by_policy(cx: &Context<'_>, namespace: &NamespaceName, wake: bool) -> Planned {
    let policy = catalogue::find(replication::KEY).map_err(Error::from)?;
    let settings = read_namespace(cx.client, namespace, &Selection::default()).await?.settings;
    let area = SurveyFilter::Namespace(namespace.clone());
    if settings.reading(policy, Level::Namespace) != Some(Reading::Unset) {
        return Ok(marks(&area, wake));
    }
    let slot = Slot { policy, level: Level::Namespace, subscription: None };
    let change = PolicyChange::new(slot, area, Wanted::Json(true.into()))?;
    let mut plan = change::plan(cx, &change, Some("null"), false).await?;
    if let Work::Policy(work) = &mut plan.work {
        work.marks_idle_topics = wake;
    }
    Ok(Plan { command: None, ..plan })
}

pub async fn run(runner: &Runner<'_>, sweeping: &Sweeping) -> Report {
    let (mut tally, mut results) = (Tally::default(), Vec::new());
    let swept = through_pages(runner, sweeping, &mut tally, &mut results).await;
    let words = match sweeping {
        Sweeping::Mark { .. } => tally.summary(),
        Sweeping::Load { .. } => format!(
            "Topics and partitions loaded: {}. Their figures show with the next report, usually within a minute.",
            count(results.iter().filter(|result| result.is_done()).count() as u64)
        ),
    };
    let mut report = Report::of_steps(&words, &results);
    match swept {
        Ok(true) if report.verdict.is_success() && tally.failed.is_empty() => {
            (report.headline, report.detail) = (words, String::new());
        }
        Ok(true) if report.verdict.is_success() => {
            report = Report::new(Verdict::PartlyDone, "Partly done.", words)
        }
        Ok(true) => report.detail = format!("{words} {}", report.detail),
        Ok(false) => report = Report::new(Verdict::Stopped, "Stopped.", words),
        Err(error) if results.is_empty() => report = Report::failed(error),
        Err(error) => {
            let detail = format!("{words} {}", sentence(&error.to_string()));
            report = Report {
                error: Some(error),
                ..Report::new(Verdict::PartlyDone, "Partly done.", detail)
            };
        }
    }
    let tally = matches!(sweeping, Sweeping::Mark { .. }).then_some(tally);
    Report { details: Details { tally, ..Details::default() }, ..report }
}

/// Whether it came to the last page.
async fn through_pages(
    runner: &Runner<'_>,
    sweeping: &Sweeping,
    tally: &mut Tally,
    results: &mut Vec<StepResult>,
) -> Result<bool, Error> {
    let (Sweeping::Mark { area, .. } | Sweeping::Load { area }) = sweeping;
    let (surveyor, mut from) = (runner.cx.survey(area).await?, None);
    while !runner.stopped() {
        let taken = results.len();
        from = match sweeping {
            Sweeping::Mark { wake, .. } => {
                let (client, area) = (runner.cx.client, area.clone());
                let sweep =
                    Sweep { client, surveyor: &surveyor, area, mode: Mode::Due, wake: *wake };
                mark_page(runner, &sweep, from.as_deref(), tally, results).await?
            }
            Sweeping::Load { .. } => {
                load_page(runner, &surveyor, area, from.as_deref(), results).await?
            }
        };
        if from.is_none() {
            return Ok(true);
        }
        if results.len() > taken {
            runner.pause(BETWEEN_PAGES).await;
        }
    }
    Ok(false)
}

async fn mark_page(
    runner: &Runner<'_>,
    sweep: &Sweep<'_>,
    from: Option<&str>,
    tally: &mut Tally,
    results: &mut Vec<StepResult>,
) -> Result<Option<String>, Error> {
    let mut batch = sweep.batch(from).await?;
    let mut steps: Vec<CallStep> = Vec::new();
    for row in &batch.rows {
        let Some((name, due)) = row.subscription.as_ref().zip(row.due.as_ref()) else { continue };
        let on = |topic: &_| Subscription { topic: Clone::clone(topic), name: name.clone() };
        steps.extend(due.parts.iter().map(|part| marking(&on(part), true)));
    }
    let taken = calls::take(runner, &steps).await;
    let mut left = taken.iter();
    for row in &mut batch.rows {
        let Some(due) = row.due.take() else { continue };
        let own: Vec<&StepResult> = left.by_ref().take(due.parts.len()).collect();
        if let Some(result) = own.into_iter().find(|result| !result.is_done()) {
            *row = due.unmarked;
            row.why += &format!(" Marking it failed: {}.", result.remark());
            row.failed = true;
        }
    }
    tally.add(&batch.rows);
    tally.notes.extend(batch.notes);
    results.extend(taken);
    Ok(batch.next)
}

async fn load_page(
    runner: &Runner<'_>,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    from: Option<&str>,
    results: &mut Vec<StepResult>,
) -> Result<Option<String>, Error> {
    let (page, batch) = surveyor.turn::<()>(area, from).await?;
    let parts = page.iter().flat_map(|page| &page.topics).flat_map(|listed| &listed.parts);
    let idle = parts.filter(|part| !part.loaded && part.name.is_persistent());
    let steps: Vec<CallStep> = idle.map(|part| loading(&part.name)).collect();
    results.extend(calls::take(runner, &steps).await);
    Ok(batch.next)
}
