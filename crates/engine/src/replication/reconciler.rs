//! Marks what the policy requires and a released broker knows nothing of. It only ever marks, so
//! any number can run at once.

use super::{FailoverStatus, Mode, Position, Sweep};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::units::plural;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use std::time::Duration;

const BETWEEN_PAGES: Duration = Duration::from_millis(200);

/// What a sweep did.
#[derive(Debug, Default)]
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

/// One pass over an area.
pub async fn reconcile(
    client: &Client,
    area: SurveyFilter,
    tenants: &[String],
    wake: bool,
) -> Result<Tally, Error> {
    pass(client, area, tenants, Mode::Reconcile, wake).await
}

/// What a pass would mark.
pub async fn due(client: &Client, area: SurveyFilter, tenants: &[String]) -> Result<Tally, Error> {
    pass(client, area, tenants, Mode::Rehearse, false).await
}

async fn pass(
    client: &Client,
    area: SurveyFilter,
    tenants: &[String],
    mode: Mode,
    wake: bool,
) -> Result<Tally, Error> {
    // Nobody is watching, so no warning of the call that can hang a broker would be read.
    let surveyor = Surveyor::of_area(&client.clone().taking_no_risk(), &area, tenants).await?;
    let sweep = Sweep { client, surveyor: &surveyor, area, mode, wake };
    let (mut tally, mut from) =
        (Tally { rehearsed: mode == Mode::Rehearse, ..Tally::default() }, None);
    loop {
        let batch = sweep.batch(from.as_deref()).await?;
        tally.add(&batch.rows);
        tally.notes.extend(batch.notes);
        let Some(next) = batch.next else { return Ok(tally) };
        if !batch.rows.is_empty() {
            client.transport().sleep(BETWEEN_PAGES).await;
        }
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
        report(reconcile(client, SurveyFilter::Cluster, tenants, false).await);
        client.transport().sleep(period).await;
    }
}
