//! For `cargo xtask bench`: makes thirty days of a history's last minute. It takes the file, and
//! prints JSON.

use anyhow::{Context, Result, anyhow};
use pulsarscope_gateway::HistoryFile;
use pulsarscope_history::{DAY, HOUR, Kind, MINUTE, Row, SHARDS, Store};

fn latest(file: &HistoryFile, kind: Kind) -> Result<(u64, Vec<u8>)> {
    let mut found = None;
    let mut take = |at, data: &[u8]| found.replace((at, data.to_vec())).is_some();
    file.read(kind, 0..u64::MAX, &mut take).map_err(|problem| anyhow!(problem))?;
    found.context("nothing has been recorded")
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("give a history's file")?;
    let file = HistoryFile::new(path.clone().into());
    // Each kind with its data, how often it is written and how long it is kept.
    let mut kinds = Vec::new();
    for shard in 0..SHARDS {
        let (_, data) = latest(&file, Kind::minutes(shard))?;
        kinds.push((Kind::minutes(shard), data.clone(), MINUTE, 2 * DAY));
        kinds.push((Kind::half_hours(shard), data, HOUR / 2, 30 * DAY));
    }
    let (_, map) = latest(&file, Kind::MAPS)?;
    kinds.push((Kind::MAPS, map.clone(), MINUTE, 2 * DAY));
    // As if a bundle moved in every hour.
    kinds.push((Kind::OLD_MAPS, map, HOUR / 2, 30 * DAY));
    let end =
        file.oldest(Kind::MAPS).map_err(|problem| anyhow!(problem))?.unwrap_or(0) / MINUTE * MINUTE;
    for at in (end - 30 * DAY..end).step_by(MINUTE as usize) {
        let due = kinds.iter().filter(|(.., every, kept)| at % every == 0 && at + kept >= end);
        let rows =
            Vec::from_iter(due.map(|(kind, data, ..)| Row { kind: *kind, at, data: data.clone() }));
        file.add(&rows).map_err(|problem| anyhow!(problem))?;
    }
    drop(file);
    println!("{}", serde_json::json!({"bytes": std::fs::metadata(path)?.len()}));
    Ok(())
}
