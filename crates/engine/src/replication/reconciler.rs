//! Marks what the policy requires and a released broker knows nothing of. It only ever marks, so
//! any number can run at once.

use super::{FailoverStatus, Mode, Position, Sweep};
use crate::{Context, Unwatched};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::units::plural;
use pulsarscope_survey::SurveyFilter;
use std::time::Duration;

/// What a sweep did.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub marked: Vec<Position>,
    pub failed: Vec<Position>,
    /// Topics that were left alone, since they are not loaded.
    pub idle: usize,
    pub notes: Vec<String>,
    rehearsed: bool,
}

impl Tally {
    pub fn add(&mut self, rows: &[Position]) {
        self.marked.extend(rows.iter().filter(|row| row.marked).cloned());
        self.failed.extend(rows.iter().filter(|row| row.failed).cloned());
        self.idle += rows
            .iter()
            .filter(|row| row.outlook == FailoverStatus::Unchecked && !row.failed)
            .count();
    }

    pub fn join(&mut self, other: Self) {
        self.marked.extend(other.marked);
        self.failed.extend(other.failed);
        self.idle += other.idle;
        self.notes.extend(other.notes);
    }

    pub fn summary(&self) -> String {
        let mut summary = format!(
            "{} {}.",
            if self.rehearsed { "Would mark" } else { "Marked" },
            plural(self.marked.len(), "subscription")
        );
        if !self.failed.is_empty() {
            summary += &format!(" {} failed.", self.failed.len());
        }
        if self.idle > 0 {
            summary += &format!(" Left {} alone, as not loaded.", plural(self.idle, "topic"));
        }
        summary
    }
}

/// One pass over the cluster. It fails only if it could not go through the topics.
async fn reconcile(cx: &Context<'_>) -> Result<Tally, Error> {
    let report = crate::run(cx, &super::marks(&SurveyFilter::Cluster, false), &Unwatched).await;
    let tally = report.details.tally.unwrap_or_default();
    match report.error.filter(|_| tally.marked.is_empty() && tally.failed.is_empty()) {
        Some(error) => Err(error),
        None => Ok(tally),
    }
}

/// What a pass would mark.
pub async fn due(cx: &Context<'_>, area: SurveyFilter) -> Result<Tally, Error> {
    let surveyor = cx.survey(&area).await?;
    let sweep =
        Sweep { client: cx.client, surveyor: &surveyor, area, mode: Mode::Due, wake: false };
    let (mut tally, mut from) = (Tally { rehearsed: true, ..Tally::default() }, None);
    loop {
        let batch = sweep.batch(from.as_deref()).await?;
        tally.add(&batch.rows);
        tally.notes.extend(batch.notes);
        let Some(next) = batch.next else { return Ok(tally) };
        from = Some(next);
    }
}

/// Never returns. It rests for `period` after each pass over the cluster.
pub async fn keep_reconciling(
    client: &Client,
    tenants: &[String],
    period: Duration,
    mut report: impl FnMut(Result<Tally, Error>),
) {
    loop {
        report(reconcile(&Context { tenants, ..Context::new(client) }).await);
        client.transport().sleep(period).await;
    }
}
