//! What holds up a subscription of a scalable topic. A segment's stats have no counters and no
//! cursor, so less can be told than of a partition.

use super::causes::{Cause, Evidence, NEEDS_SECOND_LOOK};
use super::{Case, Look};
use crate::internal::stats::SubscriptionStats;

/// Consumers get to a segment only once they have drained its parents.
fn has_consumers(case: &Case<'_>, name: &str) -> bool {
    let mut own = case.looks.iter().filter_map(|(look, _)| look.stats.subscriptions.get(name));
    own.any(|subscription| !subscription.consumers.is_empty())
}

pub fn cause(case: &Case<'_>, evidence: &Evidence<'_>) -> Option<Cause> {
    let own = evidence.own;
    if own.msg_backlog <= 0 {
        return None;
    }
    if own.consumers.is_empty() {
        return (!has_consumers(case, evidence.name)).then_some(Cause::NoConsumers);
    }
    if let Some(key) = evidence.unacked_limit() {
        return Some(Cause::UnackedLimit(key));
    }
    let Some(movement) = &evidence.movement else {
        return Some(Cause::CannotTell(NEEDS_SECOND_LOOK));
    };
    let acknowledges = own.last_acked_time != movement.own.last_acked_time;
    let falls_behind = movement.growth > 10 && own.msg_backlog >= 100;
    Some(match () {
        () if movement.own.msg_backlog <= 0 || movement.growth < 0 => return None,
        () if acknowledges && !falls_behind => return None,
        () if evidence.lacks_permits() => Cause::NoPermits,
        () if acknowledges => Cause::FallingBehind,
        () if own.unacked_messages > 0 => Cause::NotAcknowledging,
        () => Cause::CannotTell(
            "Nothing was acknowledged between two looks, and a segment's stats do not tell why.",
        ),
    })
}

/// In place of the counters: how many arrived at least, and 1 if any went out.
pub fn least_flow(
    look: &Look,
    now: &SubscriptionStats,
    then: &SubscriptionStats,
) -> Option<(i64, i64)> {
    let arrived = now.msg_backlog.saturating_sub(then.msg_backlog).max(0);
    look.name
        .is_scalable()
        .then_some((arrived, (now.last_consumed_time != then.last_consumed_time).into()))
}
