//! Work that goes topic by topic: its progress, and stopping it.

use super::stop_requested;
use crate::args::Global;
use crate::output;
use indicatif::{ProgressBar, ProgressStyle};
use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::settings::Selected;
use pulsarscope_survey::{Batch, SurveyFilter, Surveyor};

/// Joins the batches until the last, or until Ctrl-C. `next` is left set if some were not read.
pub async fn all<T>(
    batch: impl AsyncFn(Option<&str>) -> Result<Batch<T>, Error>,
) -> anyhow::Result<Batch<T>> {
    let style = ProgressStyle::with_template("{bar:32} checked {pos} of {len} topics")?;
    let bar = ProgressBar::new(0).with_style(style);
    let mut whole = batch(None).await?;
    bar.set_length(whole.total.unwrap_or(0) as u64);
    while let Some(from) = whole.next.clone() {
        bar.set_position(whole.checked as u64);
        let more = tokio::select! {
            more = batch(Some(&from)) => more?,
            () = stop_requested() => break,
        };
        whole.rows.extend(more.rows);
        whole.notes.extend(more.notes);
        (whole.checked, whole.next) = (whole.checked + more.checked, more.next);
    }
    bar.finish_and_clear();
    whole.notes.iter().for_each(|note| output::note(note));
    Ok(whole)
}

/// A tenant, a namespace or a topic, or else the whole cluster, with a survey of it.
pub async fn survey(
    global: &Global,
    client: &Client,
    only: Option<Selected>,
) -> anyhow::Result<(SurveyFilter, Surveyor)> {
    let (area, tenants) = match only {
        Some(Selected::Tenant(name)) => {
            Api(client).namespaces(&name).await?;
            (SurveyFilter::Tenants(vec![name.clone()]), vec![name])
        }
        Some(Selected::Namespace(name)) => (SurveyFilter::Namespace(name), Vec::new()),
        Some(Selected::Topic(name)) => (SurveyFilter::Topic(name), Vec::new()),
        None => (SurveyFilter::Cluster, global.tenant.clone()),
    };
    let surveyor = Surveyor::of_area(client, &area, &tenants).await?;
    Ok((area, surveyor))
}

/// Why a scan's rows are not all, as sentences.
pub fn lacking<T>(found: &Batch<T>) -> Vec<String> {
    let stopped = found
        .next
        .is_some()
        .then(|| format!("It was stopped after {}.", plural(found.checked, "topic")));
    found.notes.iter().cloned().chain(stopped).collect()
}

/// A table, unless there is no row.
pub fn print(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> anyhow::Result<()> {
    let lines = Vec::from_iter([output::heading(heading)].into_iter().chain(rows));
    if lines.len() > 1 { output::print(&output::table(&lines)) } else { Ok(()) }
}
