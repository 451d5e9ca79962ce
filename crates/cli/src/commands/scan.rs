//! Work that goes topic by topic: its progress, and stopping it.

use super::stop_requested;
use crate::output;
use indicatif::{ProgressBar, ProgressStyle};
use pulsarscope_client::Error;
use pulsarscope_survey::Batch;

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
