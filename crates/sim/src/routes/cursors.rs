//! Moving a subscription's cursor.

use super::{Exchange, subscriptions, topics};
use crate::flow::Flow;
use crate::ledgers;
use crate::namespace::{Namespace, Part};
use crate::reply::{Reply, done, error_page, require};
use crate::topic::Trouble;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::number;
use pulsarscope_core::internal::stats::Position;
use serde_json::Value;

/// How many entries come before the id in a request's body. Without one, all.
pub fn before_id(part: &Part<'_>, body: &Value) -> u64 {
    match body.as_str() {
        Some("earliest") => 0,
        _ if body.is_object() => ledgers::number(
            part,
            Position { ledger: number(body, "ledgerId"), entry: number(body, "entryId") },
        ),
        _ => u64::MAX,
    }
}

pub fn route(exchange: &mut Exchange<'_>, name: &TopicName, own: &str, segments: &[&str]) -> Reply {
    let parts = Namespace::names_of(name, &topics::wake_all(exchange, name)?);
    require(name.is_persistent(), 405, "Not allowed on a non-persistent topic")?;
    require(
        parts == [name.clone()] || !matches!(segments, ["resetcursor"] | ["skip", _]),
        405,
        "This is not allowed on a partitioned topic",
    )?;
    let (now, argument) = (
        exchange.cluster.now,
        segments.get(1).map_or(Ok(0), |text| text.parse::<u64>()).map_err(|_| error_page(404))?,
    );
    for name in &parts {
        let (part, subscription) =
            (topics::wake(exchange, name)?, subscriptions::find(exchange, name, own)?.clone());
        let flow = Flow::new(exchange.cluster, &part);
        let (index, acknowledged) = (flow.index(), flow.acknowledged(&subscription));
        let moved = flow.moving_to(match segments {
            ["resetcursor"] => before_id(&part, &exchange.body),
            ["resetcursor", _] => flow.written_before(argument),
            ["skip", _] => acknowledged.saturating_add(argument),
            ["skip_all"] => u64::MAX,
            ["expireMessages", _] => {
                require(flow.lag(&subscription) > 0, 409, "Expire message by timestamp not issued: an expiry is running, or the subscription has almost caught up")?;
                acknowledged.max(flow.written_before(now.saturating_sub(argument.saturating_mul(1000))))
            }
            _ => return exchange.no_route(),
        });
        let subscription = subscriptions::find(exchange, name, own)?;
        subscription.moved.insert(index, moved);
        subscription.acknowledged_singly.remove(&index);
        if segments.first() == Some(&"resetcursor") {
            subscription.reconnect(index, now);
            subscription.marked.remove(&index);
        } else if subscription.trouble == Some(Trouble::WaitingForKeys) {
            subscription.cured.entry(index).or_insert(now);
        }
    }
    done()
}
