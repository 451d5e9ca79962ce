//! The rules, for one subscription on one partition. The first that holds names the cause.

use super::{Look, gained, keys, segments};
use crate::internal::dead_letters::REPLAY_SUBSCRIPTION;
use crate::internal::policy::{Merge, catalogue, number};
use crate::internal::stats::{ConsumerStats, Position, SubscriptionStats};
use crate::policy::{Explanation, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    BacklogIsEstimate,
    NoConsumers,
    OnlyDelayed,
    /// With the key of the policy that is reached.
    UnackedLimit(&'static str),
    /// Blocked by that policy, although its limit is no longer reached.
    StillBlocked(&'static str),
    Throttled(&'static str),
    Redelivering,
    HotKey,
    WaitingForKeys,
    NoPermits,
    NotAcknowledging,
    OpenTransaction,
    Stalled,
    FallingBehind,
    /// With what is missing.
    CannotTell(&'static str),
}

pub const OWN_RATE: &str = "subscription-level-dispatch-rate";
/// Pulsar's rates are averages over this.
const REPORT_PERIOD_S: f64 = 60.0;
const LONG_STUCK_MS: u64 = 150_000;
pub const NEEDS_SECOND_LOOK: &str =
    "It takes a second look, a few seconds later, to see whether it moves.";

pub struct Evidence<'a> {
    pub settings: &'a Settings,
    pub name: &'a str,
    pub own: &'a SubscriptionStats,
    pub look: &'a Look,
    /// `None` without an earlier look that can be compared.
    pub movement: Option<Movement<'a>>,
}

/// What happened between two looks.
pub struct Movement<'a> {
    pub seconds: f64,
    pub arrived: i64,
    pub delivered: i64,
    pub growth: i64,
    pub own: &'a SubscriptionStats,
    look: &'a Look,
}

impl<'a> Evidence<'a> {
    pub fn new(
        settings: &'a Settings,
        name: &'a str,
        own: &'a SubscriptionStats,
        look: &'a Look,
        earlier: Option<&'a Look>,
    ) -> Self {
        let movement = earlier.and_then(|earlier| {
            let before = earlier.stats.subscriptions.get(name)?;
            let counted = gained(look.stats.msg_in_counter, earlier.stats.msg_in_counter)
                .zip(gained(own.msg_out_counter, before.msg_out_counter));
            let (arrived, delivered) = counted.or(segments::least_flow(look, own, before))?;
            Some(Movement {
                seconds: look.seconds_since(earlier)?,
                arrived,
                delivered,
                growth: own.due().saturating_sub(before.due()),
                own: before,
                look: earlier,
            })
        });
        Self { settings, name, own, look, movement }
    }

    pub fn acknowledged(&self) -> Option<Position> {
        self.look.internal.as_ref()?.acknowledged(self.name)
    }

    fn cursor_moved(&self) -> Option<bool> {
        Some(
            self.acknowledged()?
                != self.movement.as_ref()?.look.internal.as_ref()?.acknowledged(self.name)?,
        )
    }

    fn last_entry(&self) -> Option<Position> {
        self.look.internal.as_ref()?.last_entry()
    }

    pub fn policy(&self, key: &str) -> Option<Explanation> {
        let policy = catalogue::find(key).ok()?;
        match policy.merge {
            // Where no subscription can have a rate of its own, the topic's is all there is.
            Merge::Subscription(inherited)
                if self.settings.predates(policy.first_release())
                    || self.settings.topic_policies_off().is_some() =>
            {
                self.policy(inherited)
            }
            _ => {
                Some(self.settings.explain_one(policy, Some(self.name).filter(|_| key == OWN_RATE)))
            }
        }
    }

    /// The consumers that would be sent messages, but have asked for none.
    pub fn starved(&self) -> Vec<&'a ConsumerStats> {
        let is_active = |consumer: &&ConsumerStats| {
            self.own
                .active_consumer_name
                .as_ref()
                .is_none_or(|active| *active == consumer.consumer_name)
        };
        self.own
            .consumers
            .iter()
            .filter(is_active)
            .filter(|consumer| consumer.available_permits <= 0)
            .collect()
    }

    /// Any consumer of a Shared subscription can take any message.
    pub fn lacks_permits(&self) -> bool {
        let needed =
            if self.own.kind.as_deref() == Some("Shared") { self.own.consumers.len() } else { 1 };
        self.starved().len() >= needed
    }

    /// The key of the policy that blocks it or one of its consumers.
    pub fn unacked_limit(&self) -> Option<&'static str> {
        let mut consumers = self.own.consumers.iter();
        match self.own.blocked_subscription_on_unacked_msgs {
            true => Some("max-unacked-messages-per-subscription"),
            false => consumers
                .any(|consumer| consumer.blocked_consumer_on_unacked_msgs)
                .then_some("max-unacked-messages-per-consumer"),
        }
    }

    pub fn hot_key(&self) -> Option<keys::HotKey<'a>> {
        keys::hot(self.own, self.movement.as_ref()?.own)
    }

    /// Messages a second that go out again and again, while the cursor stands still.
    pub fn redelivery_rate(&self) -> Option<f64> {
        let (own, movement) = (self.own, self.movement.as_ref()?);
        let per_entry = self.look.messages_per_entry().unwrap_or(1.0);
        let waiting = own.due() as f64 * per_entry;
        let repeats = |rate: f64, seconds: f64| rate * seconds > 1.5 * waiting;
        let counted = own.msg_rate_redeliver.or_zero();
        // With the clients' usual delay of a minute, only the cursor shows that one try was not enough.
        let moved_at = own.last_mark_delete_advanced_timestamp.unsigned_abs();
        let is_long_stuck = self.look.at > moved_at + LONG_STUCK_MS;
        if counted > 0.0 && (repeats(counted, REPORT_PERIOD_S) || is_long_stuck) {
            return Some(counted);
        }
        // Pulsar counts none for Exclusive and Failover, and nothing before its first report.
        let left = movement.arrived as f64 - movement.growth as f64 * per_entry;
        let measured = (movement.delivered as f64 - left.max(0.0)) / movement.seconds;
        // A topic's first report covers only a part of the period, and new messages go out too.
        let has_repeated = own.msg_out_counter.is_some_and(|all| repeats(all as f64, 1.0));
        let unanswered = (has_repeated && own.message_ack_rate.0 == Some(0.0))
            .then(|| own.msg_rate_out.or_zero() - self.look.stats.msg_rate_in.or_zero());
        Some(measured)
            .filter(|rate| repeats(*rate, movement.seconds))
            .or(unanswered.filter(|rate| repeats(*rate, REPORT_PERIOD_S)))
    }

    /// Pulsar lifts a block only when messages are acknowledged or redelivered, not when the limit
    /// is raised. Consumers that are at work get there by themselves.
    fn blocked_by(&self, key: &'static str) -> Cause {
        let consumers = self.own.consumers.iter();
        let blocked = consumers.filter(|consumer| consumer.blocked_consumer_on_unacked_msgs);
        let held = match self.own.blocked_subscription_on_unacked_msgs {
            true => self.own.unacked_messages,
            false => blocked.map(|consumer| consumer.unacked_messages).min().unwrap_or(0),
        };
        let limit = self.policy(key).and_then(|policy| Some(number(policy.value()?, "")));
        let idle = self.movement.as_ref().is_none_or(|movement| {
            movement.delivered == 0 && movement.own.unacked_messages == self.own.unacked_messages
        });
        match limit {
            Some(limit) if idle && (limit <= 0 || held < limit) => Cause::StillBlocked(key),
            _ => Cause::UnackedLimit(key),
        }
    }

    /// Whether the rate of this policy is used up. `None` if it is not known.
    fn is_at_rate(&self, key: &'static str, movement: &Movement<'_>) -> Option<bool> {
        let limit = self.policy(key)?.outcome?.0;
        let period = number(&limit, "ratePeriodInSecond").max(1) as f64;
        let used = |of: fn(&SubscriptionStats) -> Option<i64>| {
            let names = self
                .look
                .stats
                .subscriptions
                .iter()
                .filter(|(name, _)| key != OWN_RATE || *name == self.name);
            let each = names.filter_map(|(name, now)| {
                of(now)?.checked_sub(of(movement.look.stats.subscriptions.get(name)?)?)
            });
            each.fold(0, i64::saturating_add) as f64 / movement.seconds
        };
        // Within a long period, all that is allowed may have gone before the first look.
        let unseen = movement.delivered == 0 && period > movement.seconds;
        let reached = |field, used: f64| {
            Some(number(&limit, field))
                .filter(|most| *most > 0)
                .is_some_and(|most| unseen || used >= 0.7 * most as f64 / period)
        };
        Some(
            reached("dispatchThrottlingRateInMsg", used(|own| own.msg_out_counter))
                || reached("dispatchThrottlingRateInByte", used(|own| own.bytes_out_counter)),
        )
    }
}

pub fn cause(evidence: &Evidence<'_>) -> Option<Cause> {
    let (own, movement) = (evidence.own, evidence.movement.as_ref());
    if own.msg_backlog <= 0 {
        return None;
    }
    if evidence
        .acknowledged()
        .zip(evidence.last_entry())
        .is_some_and(|(acknowledged, last)| acknowledged >= last)
    {
        // The two figures are read a moment apart, so on a busy topic they disagree all the time.
        return match movement {
            Some(movement) => {
                (movement.arrived == 0 && movement.growth == 0).then_some(Cause::BacklogIsEstimate)
            }
            None => Some(Cause::CannotTell(NEEDS_SECOND_LOOK)),
        };
    }
    if own.consumers.is_empty() {
        // A replay's subscription only records, and is meant to keep what is left.
        return (!evidence.name.starts_with(REPLAY_SUBSCRIPTION)).then_some(Cause::NoConsumers);
    }
    if own.msg_delayed > 0
        && own.msg_backlog.saturating_sub(own.msg_delayed) <= own.msg_backlog / 20
    {
        return Some(Cause::OnlyDelayed);
    }
    let unacked_limit = evidence.unacked_limit();
    let Some(movement) = movement else {
        return Some(
            unacked_limit
                .map_or(Cause::CannotTell(NEEDS_SECOND_LOOK), |key| evidence.blocked_by(key)),
        );
    };
    // A backlog that was not there at the first look is on its way.
    if movement.own.msg_backlog <= 0 {
        return None;
    }
    let falling_behind =
        movement.growth > 10 && movement.growth > movement.arrived / 10 && own.msg_backlog >= 100;
    let moved = evidence.cursor_moved();
    if moved == Some(false) && unacked_limit.is_none() && evidence.redelivery_rate().is_some() {
        return Some(Cause::Redelivering);
    }
    let throttle = [OWN_RATE, "dispatch-rate"]
        .into_iter()
        .find(|key| evidence.is_at_rate(key, movement) == Some(true));
    let throttle = throttle.filter(|_| {
        unacked_limit.is_none()
            && !evidence.lacks_permits()
            && own.msg_backlog > movement.delivered.max(10)
    });
    if let Some(key) = throttle {
        return Some(Cause::Throttled(key));
    }
    if !falling_behind
        && (moved == Some(true)
            || (moved.is_none() && movement.delivered > 0)
            || movement.growth < 0)
    {
        return None;
    }
    held_up_by(evidence, movement, moved, unacked_limit)
        .or(falling_behind.then_some(Cause::FallingBehind))
        .map(|cause| match cause {
            Cause::NoPermits | Cause::NotAcknowledging | Cause::FallingBehind
                if falling_behind && moved == Some(true) && evidence.hot_key().is_some() =>
            {
                Cause::HotKey
            }
            other => other,
        })
}

/// For a subscription that stands still, or falls behind.
fn held_up_by(
    evidence: &Evidence<'_>,
    movement: &Movement<'_>,
    moved: Option<bool>,
    unacked_limit: Option<&'static str>,
) -> Option<Cause> {
    let own = evidence.own;
    let draining =
        own.draining_hashes_count > 0 || !own.consumers_after_mark_delete_position.is_empty();
    let next_read =
        evidence.look.internal.as_ref().and_then(|internal| internal.next_read(evidence.name));
    let all_sent = next_read.zip(evidence.last_entry()).is_some_and(|(next, last)| next > last);
    // A Shared dispatcher reads ahead, so only its count says what consumers hold.
    let counts_unacked = own.kind.as_deref().is_some_and(|kind| kind.ends_with("Shared"));
    let holding = if counts_unacked {
        own.unacked_messages > 0
            && (movement.delivered > 0 || own.unacked_messages >= own.msg_backlog - own.msg_delayed)
    } else {
        all_sent || movement.delivered > 0
    };
    Some(match unacked_limit {
        Some(key) => evidence.blocked_by(key),
        None if draining => Cause::WaitingForKeys,
        None if evidence.lacks_permits() => Cause::NoPermits,
        None if moved == Some(true) => return None,
        None if moved.is_none() => {
            Cause::CannotTell("The subscription's cursor could not be read.")
        }
        None if holding => Cause::NotAcknowledging,
        None if movement.delivered > 0 => return None,
        None if evidence.look.stats.ongoing_txn_count > 0 => Cause::OpenTransaction,
        None if [OWN_RATE, "dispatch-rate"]
            .iter()
            .any(|key| evidence.policy(key).is_none_or(|policy| policy.outcome.is_none())) =>
        {
            Cause::CannotTell(
                "Nothing is delivered, but the dispatch rates in force could not be read.",
            )
        }
        None => Cause::Stalled,
    })
}
