//! A cause as a finding: its evidence, and the smallest fix.

use super::causes::{Cause, Evidence, OWN_RATE};
use super::{Backlog, Case, Finding, Remedy, Severity, TransactionId, transactions};
use crate::internal::policy::Standing;
use crate::internal::stats::ConsumerStats;
use crate::internal::units::{count, counted, entries, percent, plural, rate, rounded, short_list};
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
    let backlog =
        Backlog::total(all.iter().map(|own| Backlog::of_subscription(own.look, own.name, own.own)));
    let partitions: Vec<u32> =
        all.iter().filter_map(|evidence| evidence.look.name.part_number()).collect();
    let some_only = all.len() < case.partitions && !case.sampled;
    let place =
        if some_only && all.len() == 1 { worst.look.name.clone() } else { case.topic.clone() };
    let mut finding =
        words(cause, worst, &backlog.words(), some_only.then_some((&partitions, case.partitions)));
    finding.remedy = match cause {
        Cause::Stalled | Cause::WaitingForKeys | Cause::StillBlocked(_) => {
            Some(Remedy::Unload { topic: place })
        }
        Cause::UnackedLimit(key) | Cause::Throttled(key) => worst.policy(key).as_ref().map(change),
        Cause::Redelivering => Some(Remedy::ShowMessages),
        _ => None,
    };
    let open = transactions::oldest_on(&case.surroundings.transactions, worst.look);
    if let Some(open) = open.filter(|_| cause == Cause::OpenTransaction) {
        finding.evidence += &format!(" {}", open.sentence(worst.look.at));
        let can_abort = case.settings.version.is_none_or(|own| own >= TransactionId::ABORT_FROM);
        let transaction = open.txn_id.parse().ok().filter(|_| can_abort);
        finding.remedy = transaction.map(|transaction| Remedy::AbortTransaction { transaction });
    }
    Some(Finding {
        subscription: Some(worst.name.to_owned()),
        partitions,
        backlog: backlog.entries,
        delayed: backlog.delayed,
        oldest_seconds: backlog.oldest_ms.map(|old| old / 1000),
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
    let (on, is_segment) = (evidence.look.on_partition(), evidence.look.name.is_scalable());
    let flow = match evidence.movement.as_ref().filter(|_| is_segment) {
        Some(movement) => format!(
            "In {} s{on}, the backlog went from {} to {}.",
            rounded(seconds),
            count(movement.own.msg_backlog),
            entries(own.msg_backlog)
        ),
        None => format!(
            "In {} s{on}, {} arrived and {} went out.",
            rounded(seconds),
            counted(arrived, "message"),
            count(delivered)
        ),
    };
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
        Cause::UnackedLimit(key) if is_segment => Finding::new(
            "unacked-limit",
            standing,
            "At the limit of unacknowledged messages",
            unacknowledged(key),
            "Have the consumers acknowledge what they hold. If they need that many at once, raise the limit and then reconnect them: a higher limit alone does not free them.",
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
        Cause::Redelivering => Finding::new(
            "redelivery-loop",
            Warning,
            "The same messages are delivered again and again",
            format!(
                "They come back at {}{on}, and the backlog is {backlog}.{cursor}",
                rate(evidence.redelivery_rate().unwrap_or_default())
            ),
            match own.kind.as_deref().is_some_and(|kind| kind.ends_with("Shared")) {
                true => "Give the consumers a dead-letter policy, so that a message that keeps failing is set aside. Until then, skip what they cannot handle.",
                false => "Skip what the consumer cannot handle. A dead-letter policy would set such messages aside, but takes a Shared or Key_Shared subscription.",
            },
        ),
        Cause::HotKey => Finding::new(
            "hot-key",
            Warning,
            "A hot key holds it to one consumer's pace",
            evidence.hot_key().map_or_else(String::new, |hot| {
                format!(
                    "{} gets {} of the messages with {} of the hash range. {flow} Its backlog is {backlog}.",
                    named([hot.consumer]),
                    percent(hot.of_messages),
                    percent(hot.of_hashes)
                )
            }),
            "More consumers cannot help, since a key stays with one. Have the producers spread that key over several, or make that consumer faster.",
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
            } else if own.kind.as_deref() == Some("Key_Shared") {
                "Make that consumer faster. More consumers help only if its messages have many keys."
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
        Cause::FallingBehind if is_segment => Finding::new(
            "falling-behind",
            Warning,
            "Falling behind",
            flow,
            "Look at the consumers' speed and at the dispatch rates. A split lets more consumers share the keys.",
        ),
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
