//! What holds up producers and replicators.

use crate::bookies::bookies;
use crate::diagnosis::{codes, topic, with};
use crate::policies::settings;
use pulsarscope_core::internal::bookies::BookieState::Writable;
use pulsarscope_core::internal::diagnosis::{
    Backlog, Case, Finding, Look, RemoteSide, Severity, Surroundings, TransactionId, diagnose,
};
use pulsarscope_core::policy::Level::TopicLocal;
use serde_json::{Value, json};

/// A topic with one producer, at two looks ten seconds apart.
#[derive(Default)]
struct Scene {
    arrived: i64,
    /// What is added to its stats at each look.
    stats: [Value; 2],
    internal: Value,
    policy: Option<(&'static str, Value)>,
    broker_conf: &'static str,
    surroundings: Surroundings,
}

impl Scene {
    fn look(&self, step: usize) -> Look {
        let last = 1000 + step as i64 * self.arrived;
        let or_none = |more: &Value| if more.is_null() { json!({}) } else { more.clone() };
        let stats = json!({"msgInCounter": last, "publishers": [{"producerName": "till-1"}]});
        let internal = json!({"state": "LedgerOpened", "lastConfirmedEntry": format!("7:{last}")});
        let stats = serde_json::from_value(with(stats, &or_none(&self.stats[step]))).unwrap();
        let internal = serde_json::from_value(with(internal, &or_none(&self.internal))).unwrap();
        Look::new(topic(), step as u64 * 10_000, stats, Some(internal))
    }

    fn expect(&self, code: &str, words: &str) {
        let own = Vec::from_iter(self.policy.clone().map(|(key, value)| (TopicLocal, key, value)));
        let findings = diagnose(&Case {
            topic: &topic(),
            looks: vec![(&self.look(1), Some(&self.look(0)))],
            partitions: 1,
            sampled: false,
            settings: &settings(self.broker_conf, json!({}), &own),
            surroundings: &self.surroundings,
        });
        assert_eq!(codes(&findings), code, "{words}: {findings:?}");
        let says = |own: &Finding| [&own.evidence, &own.fix].iter().any(|own| own.contains(words));
        assert!(findings.iter().all(says), "{words}: {findings:?}");
    }
}

fn both(stats: Value) -> [Value; 2] {
    [stats.clone(), stats]
}

#[test]
fn each_thing_that_holds_producers_up_is_named() {
    let flowing = || Scene { arrived: 100, ..Scene::default() };
    let paused = |first, then| [first, then].map(|n: i64| json!({"publishRateLimitedTimes": n}));
    let rate = |limit: i64| Some(("publish-rate", json!({"publishThrottlingRateInMsg": limit})));
    let quorum =
        json!({"bookkeeperEnsemble": 3, "bookkeeperWriteQuorum": 3, "bookkeeperAckQuorum": 2});
    let quorum_of_three = |writable| Scene {
        policy: Some(("persistence", quorum.clone())),
        surroundings: Surroundings {
            bookies: Some(bookies(&vec![Writable; writable])),
            ..Surroundings::default()
        },
        ..Scene::default()
    };
    let broker_conf = "brokerPublisherThrottlingMaxMessageRate=60";
    let on_limited_broker = |stats| Scene { stats, broker_conf, ..flowing() };
    let failed =
        json!({"state": "ClosedLedger", "lastLedgerCreationFailureTimestamp": "2026-01-01T00:00Z"});
    let exclusive = json!({"publishers": [{"producerName": "till-1", "accessMode": "Exclusive"}], "waitingPublishers": 2});
    for (scene, code, words) in [
        (flowing(), "", ""),
        (Scene { policy: rate(1000), ..flowing() }, "", ""),
        (Scene { stats: paused(1, 3), ..flowing() }, "", ""),
        (Scene { stats: paused(1, 3), policy: rate(1000), ..flowing() }, "", ""),
        (
            Scene { stats: paused(1, 9), policy: rate(10), ..flowing() },
            "producers-throttled",
            "9 times",
        ),
        (Scene { stats: paused(1, 90), ..flowing() }, "producers-paused", "No limit"),
        (on_limited_broker(paused(1, 3)), "", ""),
        (on_limited_broker(paused(1, 90)), "producers-throttled", "at most 60 msg/s"),
        (Scene { policy: Some(("max-producers", json!(2))), ..flowing() }, "", ""),
        (
            Scene { policy: Some(("max-producers", json!(1))), ..flowing() },
            "producer-limit",
            "till-1",
        ),
        (Scene { stats: both(exclusive), ..flowing() }, "exclusive-producer", "2 producers"),
        (
            Scene { internal: json!({"state": "Terminated"}), ..Scene::default() },
            "topic-terminated",
            "7:1000",
        ),
        (Scene { internal: json!({"state": "ClosedLedger"}), ..Scene::default() }, "", ""),
        (Scene { internal: json!({"pendingAddEntriesCount": 4}), ..flowing() }, "", ""),
        (
            Scene { internal: json!({"pendingAddEntriesCount": 4}), ..Scene::default() },
            "cannot-write",
            "4 entries",
        ),
        (quorum_of_three(3), "", ""),
        (quorum_of_three(1), "too-few-bookies", "1 is writable"),
        (Scene { internal: failed, ..quorum_of_three(1) }, "cannot-write", "1 is writable"),
    ] {
        scene.expect(code, words);
    }
}

#[test]
fn a_replicator_is_judged_by_its_movement_and_by_the_other_side() {
    let replicator = |connected: bool, backlogs: [i64; 2]| {
        Scene {
        arrived: 1000,
        stats: backlogs.map(|backlog| json!({"replication": {"west": {"connected": connected, "replicationBacklog": backlog}}})),
        ..Scene::default()
    }
    };
    let cut_off = |side: RemoteSide| {
        let remotes = [("west".to_owned(), side)].into();
        let surroundings = Surroundings { remotes, ..Surroundings::default() };
        Scene { surroundings, ..replicator(false, [10, 1010]) }
    };
    let limit = |limit: i64| {
        let rate = json!({"dispatchThrottlingRateInMsg": limit, "ratePeriodInSecond": 1});
        Scene { policy: Some(("replicator-dispatch-rate", rate)), ..replicator(true, [9000, 9900]) }
    };
    let full = Finding::new("quota-reached", Severity::Danger, "Full", "At 1 MiB.", "Raise it.");
    for (scene, code, words) in [
        (replicator(true, [0, 3]), "", ""),
        (replicator(true, [300, 300]), "", ""),
        (replicator(true, [9000, 2000]), "", ""),
        (replicator(false, [0, 0]), "", ""),
        (replicator(false, [10, 1010]), "replicator-disconnected", "nothing was checked there"),
        (replicator(true, [9000, 9900]), "replication-behind", "does not catch up"),
        (replicator(true, [90_100, 90_000]), "replication-behind", "catches up in"),
        (limit(10), "replication-throttled", "on the topic"),
        (limit(5000), "replication-behind", "no rate limit"),
        (
            cut_off(RemoteSide::Unreachable("refused".to_owned())),
            "replicator-disconnected",
            "Refused.",
        ),
        (cut_off(RemoteSide::NoNamespace), "remote-namespace-missing", "shop/orders"),
        (cut_off(RemoteSide::NoTopic), "remote-topic-missing", "Create the topic in west"),
        (
            cut_off(RemoteSide::Partitions { here: 4, there: 2 }),
            "remote-partitions-differ",
            "both have 4",
        ),
        (
            cut_off(RemoteSide::Partitions { here: 4, there: 0 }),
            "remote-partitions-differ",
            "Delete",
        ),
        (cut_off(RemoteSide::Refuses(full.into())), "remote-quota-reached", "In west: Raise it."),
    ] {
        scene.expect(code, words);
    }
}

#[test]
fn a_backlog_gives_messages_only_as_an_estimate() {
    let of = |entries, messages| Backlog { entries, messages, ..Backlog::default() };
    let whole =
        Backlog { bytes: Some(2048.0), delayed: 3, oldest_ms: Some(180_000), ..of(9, None) };
    for (backlog, words) in [
        (of(1646, Some(51_026.0)), "1,646 entries (about 51,000 messages)"),
        (of(1646, Some(1650.0)), "1,646 entries"),
        (whole, "9 entries (2 KiB, 3 not due yet, the oldest 3 min old)"),
        (Backlog::total([of(1, Some(500.0)), of(1, None)]), "2 entries"),
    ] {
        assert_eq!(backlog.words(), words);
    }
}

#[test]
fn a_transactions_id_is_read_as_pulsar_and_its_logs_write_it() {
    let read = |text: &str| text.parse::<TransactionId>().map(|id| id.to_string()).ok();
    for text in ["(3,7)", " (3, 7) ", "3:7", "3,7"] {
        assert_eq!(read(text).as_deref(), Some("(3,7)"));
    }
    for text in ["", "7", "(3,-7)", "(3,7/../x)", "(3,7,1)"] {
        assert_eq!(read(text), None);
    }
}
