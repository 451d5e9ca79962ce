//! Whether the brokers carry similar shares, by bundle count and by load.

use super::units;
use serde::{Deserialize, Serialize};

/// Below this many bytes a second on the busiest broker, differences do not matter.
const NEGLIGIBLE_THROUGHPUT: f64 = 100_000.0;
/// A broker with this multiple of the mean is out of balance.
const UNEVEN: f64 = 1.5;

/// What one broker that answered carries.
pub struct Share<'a> {
    pub broker: &'a str,
    pub bundles: usize,
    /// Bytes a second, in and out.
    pub throughput: Option<f64>,
    /// Its busiest bundles and their throughput, busiest first.
    pub busiest: Vec<(String, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// `None` if it cannot be told.
    pub uneven: Option<bool>,
    pub headline: String,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Balance {
    pub by_count: Statement,
    pub by_load: Statement,
}

fn statement(uneven: Option<bool>, headline: impl Into<String>, detail: String) -> Statement {
    Statement { uneven, headline: headline.into(), detail }
}

/// `None` with fewer than two brokers, where there is nothing to balance.
pub fn assess(shares: &[Share<'_>]) -> Option<Balance> {
    if shares.len() < 2 {
        return None;
    }
    Some(Balance { by_count: by_count(shares)?, by_load: by_load(shares) })
}

fn by_count(shares: &[Share<'_>]) -> Option<Statement> {
    let fewest = shares.iter().min_by_key(|share| share.bundles)?;
    let most = shares.iter().rev().max_by_key(|share| share.bundles)?;
    let mean = shares.iter().map(|share| share.bundles).sum::<usize>() as f64 / shares.len() as f64;
    let lopsided = most.bundles as f64 >= mean * UNEVEN || fewest.bundles as f64 <= mean / 2.0;
    if most.bundles - fewest.bundles < 2 || !lopsided {
        let spread = match fewest.bundles == most.bundles {
            true => format!("Each broker owns {}.", units::plural(most.bundles, "bundle")),
            false => format!(
                "Brokers own {} to {}.",
                fewest.bundles,
                units::plural(most.bundles, "bundle")
            ),
        };
        return Some(statement(Some(false), "Even by count.", spread));
    }
    let empty: Vec<String> = shares
        .iter()
        .filter(|share| share.bundles == 0)
        .map(|share| share.broker.to_owned())
        .collect();
    let headline = match empty.len() {
        0 => format!("{} owns {}", fewest.broker, units::plural(fewest.bundles, "bundle")),
        1 => format!("{} owns nothing", fewest.broker),
        _ => format!("{} own nothing", units::short_list(&empty)),
    };
    let detail = format!(
        "while {} owns {}. Ownership moves only when a bundle is unloaded or shed.",
        most.broker,
        units::plural(most.bundles, "bundle")
    );
    Some(statement(Some(true), headline, detail))
}

fn by_load(shares: &[Share<'_>]) -> Statement {
    let known: Vec<(&Share<'_>, f64)> =
        shares.iter().filter_map(|share| Some((share, share.throughput?))).collect();
    let busiest = known.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| known.len() > 1);
    let Some(&(share, throughput)) = busiest else {
        let detail = "Fewer than two brokers have given their figures.".to_owned();
        return statement(None, "Balance by load is unknown.", detail);
    };
    let mean = known.iter().map(|(_, throughput)| throughput).sum::<f64>() / known.len() as f64;
    let carried = units::throughput(throughput);
    if throughput < NEGLIGIBLE_THROUGHPUT {
        return statement(
            Some(false),
            "Little traffic.",
            format!("The busiest broker carries {carried}."),
        );
    }
    let multiple = units::rounded(throughput / mean);
    if throughput < mean * UNEVEN {
        let detail = format!("The busiest broker carries {carried}, {multiple}× the mean.");
        return statement(Some(false), "Even by load.", detail);
    }
    // Name as few bundles as explain the excess.
    let mut unexplained = throughput - mean;
    let mut hot = Vec::new();
    for (bundle, load) in share.busiest.iter().take(3) {
        if unexplained > 0.0 {
            hot.push(format!("{bundle} ({})", units::throughput(*load)));
            unexplained -= load;
        }
    }
    let detail = match hot.len() {
        0 => format!("at {carried}."),
        1 => format!("at {carried}. Its hottest bundle is {}.", units::list(&hot)),
        _ => format!("at {carried}. Its hottest bundles are {}.", units::list(&hot)),
    };
    statement(
        Some(true),
        format!("{} carries {multiple}× the mean throughput", share.broker),
        detail,
    )
}
