//! Open transactions. Each belongs to one topic, and to the first coordinator.

use super::Exchange;
use crate::namespace::Namespace;
use crate::reply::{Reply, done, ok, refusal};
use pulsarscope_core::internal::http::Method::{Get, Post};
use serde_json::{Map, json};

const OPEN_FOR_MS: u64 = 1_500_000;
const TIMEOUT_MS: u64 = 86_400_000;

pub fn route(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    exchange.require_superuser()?;
    let cluster = &mut *exchange.cluster;
    let (now, opened) = (cluster.now, cluster.started.saturating_sub(OPEN_FOR_MS));
    let mut topics = cluster.namespaces.values_mut().flat_map(|own| &mut own.topics);
    match (exchange.method, segments) {
        (Get, ["slowTransactions", _]) => {
            let is_asked = exchange.query.get("coordinatorId").is_none_or(|id| id == "0");
            let open = topics.filter(|_| is_asked).filter_map(|(name, topic)| {
                let id = format!("(0,{})", topic.transaction?);
                let parts = Namespace::names_of(name, topic).into_iter();
                let parts: Map<_, _> = parts.map(|part| (part.to_string(), json!({}))).collect();
                let about = json!({"txnId": id, "status": "OPEN", "openTimestamp": opened, "timeoutAt": TIMEOUT_MS, "producedPartitions": parts});
                Some((id, about))
            });
            ok(open.collect::<Map<_, _>>())
        }
        (Post, ["abortTransaction", "0", number]) => {
            let found = topics.find(|(_, own)| {
                own.transaction.is_some() && own.transaction == number.parse().ok()
            });
            let (_, topic) = found.ok_or_else(|| refusal(404, "Transaction not found"))?;
            topic.transaction = None;
            for subscription in &mut topic.subscriptions {
                subscription.cured.extend((0..topic.partitions.max(1)).map(|index| (index, now)));
            }
            done()
        }
        _ => exchange.no_route(),
    }
}
