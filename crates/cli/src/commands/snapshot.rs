//! `snapshot`: the cluster in one file.

use crate::args::{Format, Global};
use crate::{output, usage};
use anyhow::Context;
use clap::Args;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::size;
use pulsarscope_files::snapshot::Writer;
use pulsarscope_service::snapshot::{self, Order};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Args)]
pub struct Options {
    /// Where to save it [default: the cluster's name and the time]
    file: Option<PathBuf>,
    /// Inspect so many topics that look wrong, the worst first
    #[arg(long, value_name = "N", default_value_t = 25)]
    inspect: usize,
    /// Inspect this topic too, and read all its policies; repeatable
    #[arg(long)]
    topic: Vec<TopicName>,
}

pub async fn run(global: &Global, tenants: Vec<String>, options: Options) -> anyhow::Result<()> {
    if let Some(file) = options.file.as_ref().filter(|file| file.is_file() && !global.yes) {
        return Err(usage(format!(
            "{} exists; choose another name, or add --yes to replace it",
            file.display()
        )));
    }
    let order = Order {
        tenants: Some(tenants).filter(|names| !names.is_empty()),
        suspects: options.inspect,
        topics: options.topic,
    };
    let (client, writer) = (global.client()?, Arc::new(Writer::default()));
    let taken =
        snapshot::take(&client, &order, &global.tenant, writer.clone(), Arc::default()).await?;
    let path = options.file.unwrap_or_else(|| snapshot::file_name(&taken).into());
    let (cluster, missing) = (taken.cluster.clone(), taken.missing.clone());
    let bytes = writer.finish(taken)?;
    if !global.dry_run {
        std::fs::write(&path, &bytes)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    missing.iter().for_each(|sentence| output::note(sentence));
    match global.output {
        Format::Json => output::json(&json!({
            "file": path.to_string_lossy(), "bytes": bytes.len(), "cluster": cluster,
            "saved": !global.dry_run, "complete": missing.is_empty(), "missing": missing,
        })),
        Format::Table => output::print(&format!(
            "{} {} ({}){}",
            if global.dry_run { "Would save" } else { "Saved" },
            path.display(),
            size(bytes.len() as f64),
            if missing.is_empty() { "" } else { ", but it is incomplete" }
        )),
    }
}
