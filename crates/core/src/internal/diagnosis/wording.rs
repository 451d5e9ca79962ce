//! A cause as a finding: its evidence, and the smallest fix.

use super::causes::{Cause, Evidence, OWN_RATE};
use super::{Case, Finding, Remedy, Severity};
use crate::internal::policy::Standing;
use crate::internal::stats::ConsumerStats;
use crate::internal::units::{count, counted, plural, rounded, short_list};
use crate::policy::{Explanation, Level};

fn named<'a>(consumers: impl IntoIterator<Item = &'a ConsumerStats>) -> String {
    let name = |consumer: &ConsumerStats| match &consumer.address {
        Some(address) => {
            format!("{} ({})", consumer.consumer_name, address.trim_start_matches('/'))
        }
        None => consumer.consumer_name.clone(),
    };
    short_list(&consumers.into_iter().map(name).collect::<Vec<_>>())
}

pub fn entries(number: i64) -> String {
    format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
}

/// The level to change: the topic's that sets the value, or else the narrowest that there is.
pub fn change(policy: &Explanation) -> Remedy {
    let winner = policy
        .levels
        .iter()
        .find(|report| matches!(report.standing, Standing::InForce | Standing::Presumed));
    let narrowest = || policy.levels.iter().find(|report| report.standing != Standing::Absent);
    let level = winner
        .filter(|report| report.level.is_topic())
        .or_else(narrowest)
        .map_or(Level::TopicLocal, |report| report.level);
    Remedy::ChangePolicy { policy: policy.key(), level }
}

/// `all` are the partitions on which one subscription has this cause.
pub fn finding(case: &Case<'_>, cause: Cause, all: &[Evidence<'_>]) -> Option<Finding> {
    let worst = all.iter().max_by_key(|evidence| evidence.own.msg_backlog)?;
    let total =
        all.iter().fold(0_i64, |sum, evidence| sum.saturating_add(evidence.own.msg_backlog));
    let partitions: Vec<u32> =
        all.iter().filter_map(|evidence| evidence.look.name.partition_index()).collect();
    let some_only = all.len() < case.partitions && !case.sampled;
    let place =
        if some_only && all.len() == 1 { worst.look.name.clone() } else { case.topic.clone() };
    let mut finding =
        words(cause, worst, &entries(total), some_only.then_some((&partitions, case.partitions)));
    finding.remedy = match cause {
        Cause::Stalled | Cause::WaitingForKeys | Cause::StillBlocked(_) => {
            Some(Remedy::Unload { topic: place })
        }
        Cause::UnackedLimit(key) | Cause::Throttled(key) => worst.policy(key).as_ref().map(change),
        _ => None,
    };
    Some(Finding {
        subscription: Some(worst.name.to_owned()),
        partitions,
        backlog: total.unsigned_abs(),
        ..finding.about(case.topic)
    })
}

fn words(
    cause: Cause,
    evidence: &Evidence<'_>,
    backlog: &str,
    some_only: Option<(&Vec<u32>, usize)>,
) -> Finding {
    use Severity::{Danger, Note, Warning};
    let own = evidence.own;
    let (seconds, delivered, arrived) = evidence
        .movement
        .as_ref()
        .map_or((0.0, 0, 0), |movement| (movement.seconds, movement.delivered, movement.arrived));
    let on = evidence
        .look
        .name
        .partition_index()
        .map(|index| format!(" on partition {index}"))
        .unwrap_or_default();
    let flow = format!(
        "In {} s{on}, {} arrived and {} went out.",
        rounded(seconds),
        counted(arrived, "message"),
        count(delivered)
    );
    let policy =
        |key| evidence.policy(key).map(|policy| policy.sentence().to_owned()).unwrap_or_default();
    let standing = if delivered == 0 { Danger } else { Warning };
    let cursor = evidence
        .acknowledged()
        .map(|position| format!(" The cursor stays at {position}."))
        .unwrap_or_default();
    let unacknowledged = |key| {
        let blocked = own.consumers.iter().filter(|consumer| {
            consumer.blocked_consumer_on_unacked_msgs
                || (own.blocked_subscription_on_unacked_msgs && consumer.unacked_messages > 0)
        });
        let held = counted(own.unacked_messages, "message");
        format!("{held} unacknowledged{on}, with {}. {}", named(blocked), policy(key))
    };
    match cause {
        Cause::NoConsumers => Finding::new(
            "no-consumers",
            Warning,
            "No consumer is connected",
            format!("Its backlog is {backlog}."),
            "Start its consumers. If it is abandoned, delete it, since its backlog keeps data stored.",
        ),
        Cause::BacklogIsEstimate => Finding::new(
            "backlog-is-estimate",
            Note,
            "Caught up; the backlog is only an estimate",
            format!("The broker counts {backlog}, but the last entry is acknowledged."),
            "Nothing needs doing.",
        ),
        Cause::OnlyDelayed => Finding::new(
            "only-delayed",
            Note,
            "Only delayed messages wait",
            format!(
                "Of a backlog of {}{on}, {} are not due yet.",
                entries(own.msg_backlog),
                count(own.msg_delayed)
            ),
            "Nothing needs doing.",
        ),
        Cause::UnackedLimit(key) => Finding::new(
            "unacked-limit",
            standing,
            "At the limit of unacknowledged messages",
            unacknowledged(key),
            "Have the consumers acknowledge what they hold. If they need that many at once, raise the limit and then unload the subscription: a higher limit alone does not free them.",
        ),
        Cause::StillBlocked(key) => Finding::new(
            "still-blocked",
            standing,
            "Still blocked, although below the limit",
            unacknowledged(key),
            "Unload the subscription, which hands its unacknowledged messages out again. Otherwise Pulsar lifts the block only at an acknowledgement that brings them down to half the limit.",
        ),
        Cause::Throttled(key) => Finding::new(
            "throttled",
            Warning,
            if key == OWN_RATE {
                "Held to its dispatch rate"
            } else {
                "Held to the topic's dispatch rate"
            },
            format!("{flow} {}", policy(key)),
            "Raise the dispatch rate.",
        ),
        Cause::WaitingForKeys => {
            let by_keys = own.consumers.iter().any(|consumer| consumer.draining_hashes_count > 0);
            let holders = own.consumers.iter().filter(|consumer| {
                if by_keys {
                    consumer.draining_hashes_count > 0
                } else {
                    consumer.unacked_messages > 0
                }
            });
            let holders = Some(named(holders))
                .filter(|names| !names.is_empty())
                .unwrap_or_else(|| "an earlier consumer".to_owned());
            Finding::new(
                "key-shared-waiting",
                standing,
                "New consumers wait on older messages",
                format!(
                    "To keep each key in order, they get nothing until messages held by {holders} are acknowledged. {flow}"
                ),
                "Have that consumer acknowledge, or restart it. Unloading the subscription hands its messages out again.",
            )
        }
        Cause::NoPermits => Finding::new(
            "no-permits",
            standing,
            if delivered == 0 {
                "A consumer asks for no messages"
            } else {
                "Its consumers cannot keep up"
            },
            format!(
                "No permits are left for {}, so the receiver queue is full. {flow}",
                named(evidence.starved())
            ),
            if delivered == 0 {
                "Find out why the application has stopped receiving, or restart it. Unloading would only fill its queue again."
            } else {
                "Add consumers, or make them faster."
            },
        ),
        Cause::NotAcknowledging => {
            let holders = own.consumers.iter().filter(|consumer| {
                consumer.unacked_messages > 0
                    || own.active_consumer_name.as_ref() == Some(&consumer.consumer_name)
            });
            Finding::new(
                "not-acknowledging",
                if own.msg_backlog < 100 { Note } else { Warning },
                "Messages are delivered, but not acknowledged",
                format!("They are with {}. {flow}{cursor}", named(holders)),
                "Have the consumer acknowledge each message, or give it an acknowledgement timeout.",
            )
        }
        Cause::OpenTransaction => Finding::new(
            "open-transaction",
            Warning,
            "An open transaction holds delivery back",
            format!(
                "Messages behind {} are not delivered until it ends. {flow}",
                counted(evidence.look.stats.ongoing_txn_count, "open transaction")
            ),
            "Commit or abort the transaction, or wait for its timeout.",
        ),
        Cause::Stalled => {
            let evidence = format!(
                "Consumers are connected and ask for messages, no limit is reached, and the backlog is {backlog}. {flow}{cursor}"
            );
            match some_only {
                Some((stalled, all)) => {
                    let numbers =
                        short_list(&stalled.iter().map(u32::to_string).collect::<Vec<_>>());
                    let headline = match stalled.len() {
                        1 => format!("Partition {numbers} of {all} is stalled"),
                        some => format!("{some} of {} are stalled", plural(all, "partition")),
                    };
                    Finding::new(
                        "stalled-partition",
                        Danger,
                        headline,
                        evidence,
                        format!(
                            "Unload the subscription on partition {numbers}. Producers and other subscriptions stay connected."
                        ),
                    )
                }
                None => Finding::new(
                    "stalled-dispatcher",
                    Danger,
                    "The broker has stopped dispatching",
                    evidence,
                    "Unload the subscription. Producers and other subscriptions stay connected.",
                ),
            }
        }
        Cause::FallingBehind => Finding::new(
            "falling-behind",
            Warning,
            "Falling behind",
            format!("{flow} Its backlog is {backlog}, and no policy's limit is reached."),
            "Look at the consumers' speed, and at the broker's load.",
        ),
        Cause::CannotTell(missing) => Finding::new(
            Finding::CANNOT_TELL,
            Note,
            "Cannot tell yet",
            format!("Its backlog is {backlog}. {missing}"),
            "",
        ),
    }
}
