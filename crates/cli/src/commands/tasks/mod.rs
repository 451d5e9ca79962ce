//! The everyday tasks as commands, under pulsar-admin's names. Each only builds a request.

pub mod cluster;
pub mod labels;
pub mod scalable;
pub mod subscriptions;
pub mod tenancy;
pub mod topics;

use super::change;
use crate::args::Global;
use pulsarscope_engine::Request;

pub trait Task {
    fn request(self) -> anyhow::Result<Request>;

    /// Whether its dry run may load an idle topic.
    fn wakes(&self) -> bool {
        false
    }
}

pub async fn run(global: &Global, task: impl Task) -> anyhow::Result<()> {
    let wake = task.wakes();
    change::carry_out(global, &task.request()?, wake).await
}

/// A list that was given between commas, without its blanks.
fn items(given: Vec<String>) -> Vec<String> {
    given
        .iter()
        .map(|item| item.trim())
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
