use crate::policies::settings;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Case, Finding, Look, Remedy, diagnose};
use pulsarscope_core::internal::unloading::{Refusal, select};
use pulsarscope_core::policy::Level::TopicLocal;
use pulsarscope_core::policy::Settings;
use serde_json::{Value, json};

/// A Shared subscription's state ten seconds after one with a backlog of 500.
struct Scene {
    arrived: i64,
    delivered: i64,
    acknowledged: i64,
    own: Value,
    consumer: Value,
    topic: Value,
}

fn scene(arrived: i64, delivered: i64, acknowledged: i64) -> Scene {
    Scene {
        arrived,
        delivered,
        acknowledged,
        own: json!({}),
        consumer: json!({}),
        topic: json!({}),
    }
}

pub fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn topic() -> TopicName {
    "shop/orders/created".parse().unwrap()
}

impl Scene {
    fn look(&self, name: &TopicName, step: i64) -> Look {
        let (last, cursor) = (1500 + step * self.arrived, 1000 + step * self.acknowledged);
        let consumer =
            with(json!({"consumerName": "worker-1", "availablePermits": 900}), &self.consumer);
        let own = json!({"type": "Shared", "msgBacklog": last - cursor, "msgOutCounter": 1000 + step * self.delivered, "consumers": [consumer]});
        let stats = json!({"msgInCounter": last, "backlogSize": (last - cursor) * 100, "subscriptions": {"a/b": with(own, &self.own), "__compaction": {"msgBacklog": 9}}});
        let cursors = json!({"a%2Fb": {"markDeletePosition": format!("7:{cursor}"), "readPosition": format!("7:{}", 1001 + step * self.delivered)}});
        Look {
            name: name.clone(),
            at: step as u64 * 10_000,
            stats: serde_json::from_value(with(stats, &self.topic)).unwrap(),
            internal: serde_json::from_value(
                json!({"lastConfirmedEntry": format!("7:{last}"), "cursors": cursors}),
            )
            .ok(),
            oldest: Default::default(),
        }
    }

    fn findings(&self, settings: &Settings, twice: bool) -> Vec<Finding> {
        let (earlier, now) = (self.look(&topic(), 0), self.look(&topic(), 1));
        diagnose(&Case {
            topic: &topic(),
            looks: vec![(&now, twice.then_some(&earlier))],
            partitions: 1,
            sampled: false,
            settings,
            surroundings: &Default::default(),
        })
    }
}

pub fn codes(findings: &[Finding]) -> String {
    findings.iter().map(|finding| finding.code).collect::<Vec<_>>().join(" ")
}

/// Two consumers with half of the hashes each.
fn shared_by_key(rates: [f64; 2]) -> Value {
    let consumer = |index: usize| {
        let ranges = [[index * 32_768, index * 32_768 + 32_767]];
        json!({"consumerName": format!("worker-{index}"), "availablePermits": 900, "msgRateOut": rates[index], "keyHashRangeArrays": ranges})
    };
    json!({"type": "Key_Shared", "consumers": [consumer(0), consumer(1)]})
}

#[test]
fn each_cause_is_told_from_the_others() {
    let plain = settings("", json!({"max_unacked_messages_per_consumer": 20}), &[]);
    let stuck = || scene(200, 0, 0);
    for (scene, code, evidence, offers_unload) in [
        (scene(200, 200, 200), "", "", false),
        (scene(200, 600, 600), "", "", false),
        (Scene { consumer: json!({"availablePermits": 0}), ..scene(200, 200, 200) }, "", "", false),
        (stuck(), "stalled-dispatcher", "stays at 7:1000", true),
        (Scene { own: json!({"consumers": []}), ..stuck() }, "no-consumers", "700 entries", false),
        (
            Scene { consumer: json!({"availablePermits": 0}), ..stuck() },
            "no-permits",
            "worker-1",
            false,
        ),
        (
            Scene { consumer: json!({"availablePermits": 0}), ..scene(200, 50, 50) },
            "no-permits",
            "50 went out",
            false,
        ),
        (
            Scene {
                consumer: json!({"blockedConsumerOnUnackedMsgs": true, "unackedMessages": 20}),
                ..stuck()
            },
            "unacked-limit",
            "as set on the namespace",
            false,
        ),
        (
            Scene {
                consumer: json!({"blockedConsumerOnUnackedMsgs": true, "unackedMessages": 5}),
                ..stuck()
            },
            "still-blocked",
            "not acknowledged 20 messages",
            true,
        ),
        (
            Scene {
                own: json!({"blockedSubscriptionOnUnackedMsgs": true, "unackedMessages": 5}),
                ..stuck()
            },
            "still-blocked",
            "5 messages unacknowledged",
            true,
        ),
        (
            Scene {
                own: json!({"blockedSubscriptionOnUnackedMsgs": true, "unackedMessages": 200_000}),
                ..stuck()
            },
            "unacked-limit",
            "by the broker's default",
            false,
        ),
        (
            Scene {
                own: json!({"type": "Key_Shared", "consumersAfterMarkDeletePosition": {"late": "7:1200"}}),
                consumer: json!({"unackedMessages": 3}),
                ..stuck()
            },
            "key-shared-waiting",
            "held by worker-1",
            true,
        ),
        (
            Scene {
                own: json!({"type": "Key_Shared", "drainingHashesCount": 5}),
                consumer: json!({"drainingHashesCount": 5}),
                ..scene(200, 90, 0)
            },
            "key-shared-waiting",
            "held by worker-1",
            true,
        ),
        (
            Scene { own: json!({"msgDelayed": 500}), ..scene(0, 0, 0) },
            "only-delayed",
            "500 are not due",
            false,
        ),
        (
            Scene {
                own: json!({"unackedMessages": 500}),
                consumer: json!({"unackedMessages": 500}),
                ..scene(0, 0, 0)
            },
            "not-acknowledging",
            "worker-1",
            false,
        ),
        (
            Scene { own: json!({"type": "Failover"}), ..scene(200, 700, 0) },
            "not-acknowledging",
            "stays at",
            false,
        ),
        (
            Scene { topic: json!({"ongoingTxnCount": 1}), ..stuck() },
            "open-transaction",
            "1 open transaction",
            false,
        ),
        (scene(200, 50, 50), "falling-behind", "200 messages arrived", false),
        (
            Scene {
                own: json!({"type": "Failover", "msgRateOut": 20.0, "messageAckRate": 0.0}),
                topic: json!({"msgRateIn": 20.0}),
                ..scene(200, 200, 0)
            },
            "not-acknowledging",
            "stays at",
            false,
        ),
        (
            Scene {
                own: json!({"msgRateRedeliver": 40.0, "unackedMessages": 40}),
                ..scene(0, 400, 0)
            },
            "redelivery-loop",
            "40 msg/s",
            false,
        ),
        (Scene { own: shared_by_key([85.0, 15.0]), ..scene(200, 50, 50) }, "hot-key", "85%", false),
        (
            Scene { own: shared_by_key([55.0, 45.0]), ..scene(200, 50, 50) },
            "falling-behind",
            "200 messages arrived",
            false,
        ),
    ] {
        let findings = scene.findings(&plain, true);
        assert_eq!(codes(&findings), code, "{} {}", scene.own, scene.consumer);
        assert!(
            findings.iter().all(|found| found.evidence.contains(evidence)
                && matches!(found.remedy, Some(Remedy::Unload { .. })) == offers_unload),
            "{findings:?}"
        );
    }
}

#[test]
fn a_rule_that_lacks_data_cannot_tell_yet() {
    let plain = settings("", json!({}), &[]);
    assert_eq!(codes(&scene(200, 0, 0).findings(&plain, false)), "cannot-tell-yet");
    assert_eq!(codes(&scene(200, 0, 0).findings(&Settings::new(topic()), true)), "cannot-tell-yet");
    // The counter has begun again, as after an unload.
    assert_eq!(codes(&scene(200, -900, 0).findings(&plain, true)), "cannot-tell-yet");
}

#[test]
fn a_rate_is_to_blame_only_when_it_is_used_up() {
    for (key, limit, period, scene, code) in [
        ("subscription-dispatch-rate", 5, 1, scene(500, 50, 50), "throttled"),
        ("dispatch-rate", 5, 1, scene(500, 50, 50), "throttled"),
        ("dispatch-rate", 500, 1, scene(500, 50, 50), "falling-behind"),
        ("dispatch-rate", 5, 1, scene(500, 0, 0), "stalled-dispatcher"),
        ("dispatch-rate", 5, 60, scene(500, 0, 0), "throttled"),
    ] {
        let rate = json!({"dispatchThrottlingRateInMsg": limit, "ratePeriodInSecond": period});
        assert_eq!(
            codes(&scene.findings(&settings("", json!({}), &[(TopicLocal, key, rate)]), true)),
            code,
            "{key} {limit} {period}"
        );
    }
}

#[test]
fn a_quota_says_when_it_bites() {
    let abandoned = Scene { own: json!({"consumers": []}), ..scene(200, 0, 0) };
    for (limit, expected, seconds) in [
        (60_000, "quota-reached no-consumers", 0),
        (270_000, "quota-soon no-consumers", 100),
        (20_070_000, "no-consumers", 10_000),
    ] {
        let quota = json!({"limitSize": limit, "policy": "producer_request_hold"});
        let mut findings = abandoned
            .findings(&settings("", json!({}), &[(TopicLocal, "backlog-quota-size", quota)]), true);
        findings.sort_by_key(|finding| finding.code == "no-consumers");
        assert_eq!(
            (codes(&findings).as_str(), findings[0].quota_in_seconds),
            (expected, Some(seconds))
        );
    }
}

#[test]
fn a_backlog_behind_the_last_entry_is_caught_up() {
    let mut look = scene(0, 0, 0).look(&topic(), 0);
    look.stats.subscriptions.get_mut("a/b").unwrap().msg_backlog = 3;
    look.internal.as_mut().unwrap().last_confirmed_entry = Some("7:1000".to_owned());
    let later = Look { at: 10_000, ..look.clone() };
    let settings = &settings("", json!({}), &[]);
    assert_eq!(
        codes(&diagnose(&Case {
            topic: &topic(),
            looks: vec![(&later, Some(&look))],
            partitions: 1,
            sampled: false,
            settings,
            surroundings: &Default::default(),
        })),
        "backlog-is-estimate"
    );
}

#[test]
fn one_stalled_partition_is_flagged_and_unloaded_alone() {
    let looks: Vec<[Look; 2]> = (0..4)
        .map(|index| {
            [0, 1].map(|step| {
                if index == 2 { scene(200, 0, 0) } else { scene(200, 200, 200) }
                    .look(&topic().partition(index), step)
            })
        })
        .collect();
    let looks = looks.iter().map(|[earlier, now]| (now, Some(earlier))).collect();
    let findings = diagnose(&Case {
        topic: &topic(),
        looks,
        partitions: 4,
        sampled: false,
        settings: &settings("", json!({}), &[]),
        surroundings: &Default::default(),
    });
    assert_eq!(
        (codes(&findings).as_str(), &findings[0].remedy),
        ("stalled-partition", &Some(Remedy::Unload { topic: topic().partition(2) }))
    );
}

#[test]
fn a_selector_is_a_name_all_or_a_pattern() {
    let existing =
        ["a.c", "abc", "reader-1", "my-reader-2", "__compaction", "pulsar.repl.west", "(odd"]
            .map(str::to_owned)
            .into();
    for (topic, selector, expected) in [
        ("t", "a.c", "a.c"),
        ("t", "a.[c]", "a.c abc"),
        ("t", "(odd", "(odd"),
        ("t", "reader-.*", "reader-1"),
        ("t", "abc|reader-1", "abc reader-1"),
        ("t", "**", "(odd a.c abc my-reader-2 reader-1 -__compaction -pulsar.repl.west"),
        ("__change_events", "reader-.*", "reader-1"),
        ("t", "read", "matches no subscription"),
        ("t", "*", "valid pattern"),
        ("t", "a)|(b", "valid pattern"),
        ("t", "__compaction", "compaction's cursor"),
        ("t", "pulsar.dedup", "deduplication's cursor"),
        ("t", "pulsar.repl-shadow", "shadow topic's cursor"),
        ("t", "pulsar.repl.*", "matches only what is never unloaded"),
        ("__transaction_buffer_snapshot", "abc", "transactions depend"),
        ("t-s__transaction_pending_ack", "abc", "transactions depend"),
        ("__transaction_log_0", "**", "transactions depend"),
        ("transaction_coordinator_assign-partition-3", "abc", "transactions depend"),
    ] {
        match select(&topic.parse().unwrap(), &existing, selector) {
            Ok(found) => assert_eq!(
                found
                    .chosen
                    .into_iter()
                    .chain(found.skipped.iter().map(|(name, _)| format!("-{name}")))
                    .collect::<Vec<_>>()
                    .join(" "),
                expected
            ),
            Err(Refusal::Pattern(error) | Refusal::NoMatch(error)) => {
                assert!(error.contains(expected) && expected.contains(' '), "{selector}: {error}")
            }
        }
    }
}
