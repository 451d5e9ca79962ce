//! `storage`: what each topic stores, and what holds it.

use super::scan;
use crate::args::{Format, Global};
use crate::output;
use clap::Args;
use pulsarscope_core::internal::units::{plural, size};
use pulsarscope_engine::settings::Selected;
use pulsarscope_service::storage::{self, TopicStorage};
use serde_json::json;

#[derive(Args)]
pub struct Options {
    /// Without one, the whole cluster
    #[arg(value_name = "TENANT|NAMESPACE|TOPIC")]
    only: Option<Selected>,
}

/// One line for each holder.
fn lines(own: &TopicStorage) -> Vec<Vec<String>> {
    let least = if own.is_lower_bound { "≥ " } else { "" };
    let first = [own.topic.to_string(), format!("{least}{}", size(own.bytes as f64))];
    let mut lines = Vec::from_iter(own.held_by.iter().map(|holding| {
        vec![
            String::new(),
            String::new(),
            holding.holder(),
            size(holding.bytes as f64),
            holding.remedy(),
        ]
    }));
    lines.resize(lines.len().max(1), vec![String::new(); 2]);
    if let Some(line) = lines.first_mut() {
        line.splice(..2, first);
    }
    lines
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let (area, surveyor) = scan::survey(global, &client, options.only).await?;
    let mut found =
        scan::all(async |from| storage::batch(&client, &surveyor, &area, from).await).await?;
    found.rows.sort_by_key(|own| std::cmp::Reverse(own.bytes));
    let (topics, missing) = (&found.rows, scan::lacking(&found));
    if global.output == Format::Json {
        return output::json(
            &json!({"topics": topics, "complete": missing.is_empty(), "missing": missing}),
        );
    }
    scan::print(
        &["TOPIC", "STORED", "HELD BY", "HOLDS", "WHAT WOULD FREE IT"],
        topics.iter().flat_map(lines),
    )?;
    let sum = |bytes: fn(&TopicStorage) -> u64| size(topics.iter().map(bytes).sum::<u64>() as f64);
    let least = if !missing.is_empty() || topics.iter().any(|own| own.is_lower_bound) {
        "At least "
    } else {
        ""
    };
    let on_disk = topics.iter().all(|own| own.disk_bytes.is_some()).then(|| {
        format!(
            " With every copy, the bookies hold about {}.",
            sum(|own| own.disk_bytes.unwrap_or(0))
        )
    });
    let total = format!(
        "{least}{} in {}, counting one copy; {} of that is offloaded.{}",
        sum(|own| own.bytes),
        plural(topics.len(), "topic"),
        sum(|own| own.offloaded_bytes),
        on_disk.unwrap_or_default()
    );
    eprintln!("{}", output::wrapped(&total, ""));
    Ok(())
}
