//! Why sends time out, or producers are refused.

use super::wording::change;
use super::{Case, Finding, Look, Remedy, Severity, Stage, gained, quota};
use crate::internal::bookies::Quorum;
use crate::internal::policy::number;
use crate::internal::units::{counted, entries, plural, rate, short_list, throughput};
use crate::policy::Explanation;

/// A limit counts as reached from this share of it.
const NEAR: f64 = 0.7;
/// A busy connection is paused now and then with no harm, but not so often between two looks.
const PAUSES: i64 = 20;

/// What all the topics that share a limit take in: messages and bytes a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SharedRates {
    pub resource_group: Option<[f64; 2]>,
    /// Of the busiest broker among the topic's owners.
    pub broker: Option<[f64; 2]>,
}

type Rule = fn(&Case<'_>, &Look, Option<&Look>) -> Option<Finding>;

const RULES: [Rule; 5] = [terminated, unwritable, at_producer_limit, exclusive, throttled];

/// One for each rule that holds on some partition, in the words of the first.
pub fn findings(case: &Case<'_>) -> Vec<Finding> {
    let of_rule = |rule: &Rule| {
        let found = case
            .looks
            .iter()
            .filter_map(|(look, earlier)| Some((look, rule(case, look, *earlier)?)));
        let (looks, found): (Vec<&&Look>, Vec<Finding>) = found.unzip();
        let partitions = looks.iter().filter_map(|look| look.name.part_number()).collect();
        Some(Finding { partitions, ..found.into_iter().min_by_key(|own| own.severity)? })
    };
    let mut findings: Vec<Finding> = RULES.iter().filter_map(of_rule).collect();
    if findings.iter().all(|finding| finding.code != "cannot-write") {
        findings.extend(too_few_bookies(case));
    }
    findings.into_iter().map(|finding| finding.about(case.topic).at(Stage::Producers)).collect()
}

/// Why a topic would not take what another cluster sends it.
pub fn refusal(case: &Case<'_>) -> Option<Finding> {
    let full = quota::Pressure::worst(case).filter(quota::Pressure::stops_producers);
    let others = findings(case).into_iter().filter(|finding| {
        ["topic-terminated", "cannot-write", "too-few-bookies", "producers-throttled"]
            .contains(&finding.code)
    });
    full.and_then(|pressure| pressure.finding(case)).into_iter().chain(others).next()
}

fn terminated(_: &Case<'_>, look: &Look, _: Option<&Look>) -> Option<Finding> {
    let internal = look.internal.as_ref().filter(|internal| internal.state == "Terminated")?;
    let last = internal.last_entry().map(|last| format!(" at {last}")).unwrap_or_default();
    Some(Finding::new(
        "topic-terminated",
        Severity::Warning,
        "The topic is terminated: producers are refused",
        format!(
            "It was ended for good{}{last}. Consumers can read what it has.",
            look.on_partition()
        ),
        "Publish to another topic. Or delete this one, with its messages, and create it again.",
    ))
}

/// The quorum in force, if the bookies cannot give it.
fn shortage(case: &Case<'_>) -> Option<(Explanation, String)> {
    let persistence = case.settings.explain("persistence").ok()?;
    let quorum = Quorum::of(&persistence.outcome.as_ref()?.0)?;
    let why = case.surroundings.bookies.as_ref()?.shortage(quorum, None)?;
    Some((persistence, why))
}

/// A namespace's quorum is judged once for all its topics.
fn too_few_bookies(case: &Case<'_>) -> Option<Finding> {
    let (persistence, why) = shortage(case)?;
    let Remedy::ChangePolicy { level, .. } = change(&persistence) else { return None };
    persistence.outcome.as_ref().filter(|(_, source)| *source == level.into())?;
    let finding = Finding::new(
        "too-few-bookies",
        Severity::Danger,
        "Too few bookies for its quorum",
        format!("{} {why} It can neither load nor begin a new ledger.", persistence.sentence()),
        "Lower the quorum, or add bookies.",
    );
    Some(finding.mended_by(change(&persistence)))
}

fn unwritable(case: &Case<'_>, look: &Look, earlier: Option<&Look>) -> Option<Finding> {
    let (now, before) = (look.internal.as_ref()?, earlier.and_then(|own| own.internal.as_ref()));
    let is_open = ["", "LedgerOpened", "Terminated"].contains(&now.state.as_str());
    // A topic that has rolled over opens its next ledger only when it is written to.
    let has_failed = !is_open && now.last_ledger_creation_failure_timestamp.is_some();
    let is_waiting = before.is_some_and(|before| {
        earlier.and_then(|earlier| look.seconds_since(earlier)).is_some()
            && before.pending_add_entries_count.min(now.pending_add_entries_count) > 0
            && before.last_confirmed_entry == now.last_confirmed_entry
    });
    let seen = match (has_failed, is_waiting) {
        (true, _) => "The broker's last try to begin a ledger failed".to_owned(),
        (_, true) => {
            format!("{} wait to be stored, and none was", entries(now.pending_add_entries_count))
        }
        _ => return None,
    };
    let (why, fix, remedy) = match shortage(case) {
        Some((persistence, why)) => (
            format!(" {} {why}", persistence.sentence()),
            "Lower the quorum, or bring bookies back.",
            change(&persistence),
        ),
        None => {
            (String::new(), "Look at the bookies, and at the broker's log.", Remedy::ShowBookies)
        }
    };
    let evidence = format!("{seen}{}.{why}", look.on_partition());
    let headline = "The topic cannot be written";
    Some(Finding::new("cannot-write", Severity::Danger, headline, evidence, fix).mended_by(remedy))
}

fn producers_named(look: &Look) -> String {
    let names = look.stats.publishers.iter().map(|own| match &own.address {
        Some(address) => format!("{} ({})", own.producer_name, address.trim_start_matches('/')),
        None => own.producer_name.clone(),
    });
    short_list(&names.collect::<Vec<_>>())
}

fn at_producer_limit(case: &Case<'_>, look: &Look, _: Option<&Look>) -> Option<Finding> {
    let (policy, connected) =
        (case.settings.explain("max-producers").ok()?, &look.stats.publishers);
    let limit = number(policy.value()?, "");
    (limit > 0 && connected.len() as i64 >= limit).then_some(())?;
    let finding = Finding::new(
        "producer-limit",
        // A limit of one is how some make sure of a single writer.
        if limit == 1 { Severity::Note } else { Severity::Warning },
        "At the limit of producers: the next is refused",
        format!(
            "It has {}{}: {}. {}",
            plural(connected.len(), "producer"),
            look.on_partition(),
            producers_named(look),
            policy.sentence()
        ),
        "Close the producers that are not needed, or raise the limit.",
    );
    Some(finding.mended_by(change(&policy)))
}

fn exclusive(_: &Case<'_>, look: &Look, _: Option<&Look>) -> Option<Finding> {
    // The leader of the functions workers holds their topics so, and must not be closed.
    let is_a_workers = |name: &str| {
        name.contains("-fw-") && (name.ends_with("-leader") || name.ends_with("-scheduler-manager"))
    };
    let others = look.stats.publishers.iter().filter(|own| !is_a_workers(&own.producer_name));
    let mut modes = others.filter_map(|own| own.access_mode.as_deref());
    modes.find(|mode| mode.contains("Exclusive"))?;
    let waiting = match look.stats.waiting_publishers {
        0 => "Pulsar does not count those that it turns away.".to_owned(),
        some => format!("Waiting for their turn: {}.", counted(some, "producer")),
    };
    Some(Finding::new(
        "exclusive-producer",
        Severity::Note,
        "An exclusive producer shuts all others out",
        format!("{} holds the topic{}. {waiting}", producers_named(look), look.on_partition()),
        "If another is to write, close that one.",
    ))
}

/// How much of a limit on messages and bytes is used, by whichever is nearer. `None` for no limit.
fn used(limit: [i64; 2], taken: [f64; 2]) -> Option<f64> {
    let each = limit.into_iter().zip(taken).filter(|(limit, _)| *limit > 0);
    each.map(|(limit, taken)| taken / limit as f64).reduce(f64::max)
}

fn throttled(case: &Case<'_>, look: &Look, earlier: Option<&Look>) -> Option<Finding> {
    let (stats, policy) = (&look.stats, case.settings.explain("publish-rate").ok()?);
    let reported = [stats.msg_rate_in.or_zero(), stats.msg_throughput_in.or_zero()];
    let measured = earlier.and_then(|earlier| {
        let seconds = look.seconds_since(earlier)?;
        let messages = gained(stats.msg_in_counter, earlier.stats.msg_in_counter)?;
        let bytes = gained(stats.bytes_in_counter, earlier.stats.bytes_in_counter).unwrap_or(0);
        Some([messages as f64 / seconds, bytes as f64 / seconds])
    });
    let taken = measured.filter(|[messages, _]| *messages > 0.0).unwrap_or(reported);
    // The count begins again with each report, and one pause can outlast several.
    let pauses = stats.publish_rate_limited_times;
    let new_pauses = earlier.map_or(0, |earlier| pauses - earlier.stats.publish_rate_limited_times);
    let is_silent = new_pauses <= 0 && measured.is_some_and(|[messages, _]| messages == 0.0);
    let own = policy.outcome.as_ref().and_then(|(limit, _)| {
        let fields = ["publishThrottlingRateInMsg", "publishThrottlingRateInByte"];
        used(fields.map(|field| number(limit, field)), taken)
    });
    let is_paused =
        pauses > 0 || own.is_some_and(|used| used >= 1.0 || (is_silent && used >= NEAR));
    (is_paused && !stats.publishers.is_empty()).then_some(())?;

    let mut limits =
        Vec::from_iter(own.map(|used| (used, "its publish rate".to_owned(), change(&policy))));
    for shared in &policy.shared_limits {
        let (together, whose, remedy) = match shared.resource_group() {
            Some(name) => (
                case.surroundings.shared_rates.resource_group,
                format!("the resource group {name}"),
                Remedy::ChangeResourceGroup { name: name.to_owned() },
            ),
            None => {
                let key = match shared.rate() {
                    Some([(1..), _]) => "brokerPublisherThrottlingMaxMessageRate",
                    _ => "brokerPublisherThrottlingMaxByteRate",
                };
                let together = case.surroundings.shared_rates.broker;
                (together, "the broker's publish rate".to_owned(), Remedy::ChangeSetting { key })
            }
        };
        let [messages, bytes] = together.unwrap_or_default();
        let together = [messages.max(taken[0]), bytes.max(taken[1])];
        limits.extend(
            shared.rate().and_then(|rate| used(rate, together)).map(|used| (used, whose, remedy)),
        );
    }
    let flow = format!(
        "It takes in {} ({}){}.",
        rate(taken[0]),
        throughput(taken[1]),
        look.on_partition()
    );
    let paused = match pauses {
        0 => String::new(),
        _ => {
            format!(" The broker paused its producers {} within a minute.", counted(pauses, "time"))
        }
    };
    let nearest = limits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let is_often_paused = new_pauses >= PAUSES;
    match nearest {
        Some((used, whose, remedy)) if used >= NEAR || is_silent => Some(
            Finding::new(
                "producers-throttled",
                Severity::Warning,
                format!("Producers are held to {whose}"),
                format!("{flow}{paused} Sends that wait too long time out. {}", policy.sentence()),
                "Raise that limit, or have the producers send less.",
            )
            .mended_by(remedy),
        ),
        // What the other topics take in is known only from reports, which are up to a minute old.
        Some((_, whose, remedy)) if is_often_paused && !matches!(remedy, Remedy::ChangePolicy { .. }) => Some(
            Finding::new(
                "producers-throttled",
                Severity::Warning,
                format!("Producers are paused, probably by {whose}"),
                format!("{flow}{paused} The last reports do not show that limit reached yet. {}", policy.sentence()),
                "Raise that limit, or have the producers send less.",
            )
            .mended_by(remedy),
        ),
        _ => is_often_paused.then(|| {
            Finding::new(
                "producers-paused",
                Severity::Note,
                "Its producers' connections are paused",
                format!("{flow}{paused} No limit of this topic is reached. A whole connection is paused when one of its topics is throttled, or too many of its sends wait for the bookies."),
                "Look for a throttled topic of the same client, and at the bookies.",
            )
        }),
    }
}
