//! The bookies, and their own HTTP service.

use crate::cluster::Cluster;
use pulsarscope_core::internal::http::Response;
use serde_json::{Map, Value, json};

const DISK_BYTES: u64 = 2 << 40;

pub struct Bookie {
    pub host: String,
    pub rack: &'static str,
    /// The share of its disks. From 0.95 it is read-only.
    pub used: f64,
}

impl Bookie {
    pub fn numbered(number: usize, rack: &'static str, used: f64) -> Self {
        Self { host: format!("bookie-{number}.us-east.example"), rack, used }
    }

    pub fn id(&self) -> String {
        format!("{}:3181", self.host)
    }

    pub fn is_writable(&self) -> bool {
        self.used < 0.95
    }
}

/// `None` if no bookie has that address.
pub fn handle(cluster: &Cluster, address: &str, target: &str) -> Option<Response> {
    let own = cluster
        .bookies
        .iter()
        .find(|bookie| address.strip_suffix(":8000") == Some(&bookie.host))?;
    let listed = |writable: bool| {
        let all = cluster.bookies.iter().filter(|bookie| bookie.is_writable() == writable);
        json!(all.map(|bookie| (bookie.id(), Value::Null)).collect::<Map<_, _>>())
    };
    let reply = match target.strip_prefix("/api/v1/").unwrap_or_default() {
        "bookie/list_bookies?type=rw" => listed(true),
        "bookie/list_bookies?type=ro" => listed(false),
        "bookie/info" => {
            json!({"freeSpace": (DISK_BYTES as f64 * (1.0 - own.used)) as u64, "totalSpace": DISK_BYTES})
        }
        "autorecovery/list_under_replicated_ledger" => {
            return Some(Response::json(404, "No under replicated ledgers found"));
        }
        _ => return Some(Response::empty(404)),
    };
    Some(Response::json(200, reply.to_string()))
}
