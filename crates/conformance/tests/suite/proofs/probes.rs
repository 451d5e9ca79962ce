//! For each policy, two values and how a client tells the first from the second.

use super::Proof;
use super::trial::{SUBSCRIPTION, Trial};
use crate::policies::rate;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::http::{Method, encode};
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::probe;
use pulsarscope_core::policy::Level::{Namespace, TopicGlobal, TopicLocal};
use pulsarscope_core::{BundleRange, TopicName};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn all() -> Vec<Proof> {
    [
        keeping(),
        rates(),
        clients(),
        messages(),
        delivery(),
        storage(),
        lifetime(),
        replication(),
        brokers(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

async fn set_on_namespace(trial: &Trial<'_>, key: &str, value: Value) {
    trial.set(catalogue::find(key).unwrap(), Namespace, value).await;
}

async fn refuses_producers(trial: &Trial<'_>) -> bool {
    trial.count("producers 1").await == 0
}

fn keeping() -> Vec<Proof> {
    let retention =
        |time: i64, size: i64| json!({"retentionTimeInMinutes": time, "retentionSizeInMB": size});
    let quota = |field: &str, limit: i64| json!({field: limit, "policy": "producer_exception"});
    vec![
        Proof::new("retention", retention(4320, -1), retention(0, 0), async |trial| {
            trial.publish(25).await;
            assert_eq!(trial.count("drain s0 25").await, 25);
            // A new subscription would keep the ledgers, so it comes last.
            let is_trimmed =
                async || trial.read(routes::INTERNAL_STATS).await["numberOfEntries"] != 25;
            trial.within(20, is_trimmed).await;
            trial.count("drain s1 25").await == 25
        }),
        Proof::new("message-ttl", json!(1), json!(86_400), async |trial| {
            trial.publish(25).await;
            let has_expired = async || {
                trial.read(routes::STATS).await["subscriptions"][SUBSCRIPTION]["msgBacklog"] != 25
            };
            trial.within(135, has_expired).await;
            trial.count("drain s0 25").await < 25
        })
        .waiting(),
        Proof::new(
            "backlog-quota-size",
            quota("limitSize", 4096),
            quota("limitSize", 1 << 30),
            async |trial| {
                trial.count("send 3 3000").await;
                trial.within(8, async || refuses_producers(trial).await).await
            },
        ),
        Proof::new(
            "backlog-quota-age",
            quota("limitTime", 2),
            quota("limitTime", 86_400),
            async |trial| {
                trial.count("send 25 100").await;
                trial.within(15, async || refuses_producers(trial).await).await
            },
        ),
    ]
}

/// One long period, so that a count does not depend on how fast this machine is.
fn five_an_hour() -> Value {
    let mut five = rate(5);
    five["ratePeriodInSecond"] = json!(3600);
    five
}

async fn delivers_few(trial: &Trial<'_>) -> bool {
    trial.publish(40).await;
    trial.count("drain s0 40").await < 40
}

async fn takes_one_a_second(trial: &Trial<'_>) -> bool {
    // Before 3.2 a broker checks only now and then, and lets several through each second.
    trial.count("send-for 15 200").await < 200
}

fn rates() -> Vec<Proof> {
    let publish = |messages: i64| json!({"publishThrottlingRateInMsg": messages, "publishThrottlingRateInByte": -1});
    let subscribe = |times: i64| json!({"subscribeThrottlingRatePerConsumer": times, "ratePeriodInSecond": 3600});
    let dispatch = |key| Proof::new(key, five_an_hour(), rate(900_000), delivers_few);
    vec![
        Proof::new("publish-rate", publish(1), publish(900_000), takes_one_a_second),
        Proof::new("resource-group", json!("one-a-second"), Value::Null, takes_one_a_second).after(
            async |trial| {
                let group = Call::new(routes::SET_RESOURCE_GROUP).argument("one-a-second");
                // Both trials make it, and one may lose the race.
                let _ = trial
                    .bench
                    .cluster
                    .try_send(group.json(&json!({"publishRateInMsgs": 1})))
                    .await;
                trial.pause(2).await;
            },
        ),
        dispatch("dispatch-rate"),
        dispatch("subscription-dispatch-rate"),
        dispatch("subscription-level-dispatch-rate"),
        Proof::new("replicator-dispatch-rate", five_an_hour(), rate(900_000), async |trial| {
            trial.publish(40).await;
            assert!(trial.within(30, async || trial.count_on_remote("stored").await > 0).await);
            !trial.within(15, async || trial.count_on_remote("stored").await == 40).await
        })
        .after(replicate),
        Proof::new("subscribe-rate", subscribe(2), subscribe(9000), async |trial| {
            trial.count("subscribe-again 4").await < 4
        }),
    ]
}

fn clients() -> Vec<Proof> {
    let creation = |allowed: bool| json!({"allowAutoSubscriptionCreation": allowed});
    let (few, many) = (json!(2), json!(50));
    vec![
        Proof::new("max-producers", few.clone(), many.clone(), async |trial| {
            trial.count("producers 3").await == 2
        }),
        Proof::new("max-consumers", few.clone(), many.clone(), async |trial| {
            trial.count("subscriptions 3").await == 2
        }),
        Proof::new("max-consumers-per-subscription", few.clone(), many.clone(), async |trial| {
            trial.count("consumers 3 s0 Shared").await == 2
        }),
        Proof::new("max-subscriptions-per-topic", few, many, async |trial| {
            trial.count("consumers 1 s1 Shared").await + trial.count("consumers 1 s2 Shared").await
                == 1
        }),
        Proof::new(
            "subscription-types-enabled",
            json!(["Exclusive"]),
            json!(["Exclusive", "Failover"]),
            async |trial| trial.count("consumers 1 s1 Failover").await == 0,
        ),
        Proof::new("auto-subscription-creation", creation(false), creation(true), async |trial| {
            trial.count("consumers 1 s1 Shared").await == 0
        }),
        Proof::new("subscription-auth-mode", json!("Prefix"), json!("None"), async |trial| {
            // In this tenant the role administers nothing.
            let grant = Call::on_namespace(routes::GRANT_ON_NAMESPACE, trial.topic.namespace());
            trial.send(grant.argument("tenant-admin").json(&json!(["consume"]))).await;
            let token =
                encode(trial.bench.real.folder.join("tenant-admin.token").to_str().unwrap());
            let may_use = async |name: &str| {
                trial.count(&format!("consumer-with-token {name} {token}")).await == 1
            };
            assert!(trial.within(10, async || may_use("tenant-admin-own").await).await);
            !may_use("other").await
        }),
    ]
}

fn messages() -> Vec<Proof> {
    let (on, off) = (|| json!(true), || json!(false));
    vec![
        Proof::new("max-message-size", json!(1000), json!(50_000), async |trial| trial.count("send 1 5000").await == 0),
        Proof::new("deduplication", on(), off(), async |trial| trial.count("send-twice").await == 1),
        Proof::new("deduplication-snapshot-interval", json!(1), json!(3600), async |trial| {
            let saved = async || trial.read(routes::INTERNAL_STATS).await["cursors"]["pulsar.dedup"]["markDeletePosition"].clone();
            // The first snapshot is due at once, whatever the interval.
            trial.publish(2).await;
            trial.pause(8).await;
            let first = saved().await;
            trial.publish(2).await;
            trial.within(12, async || saved().await != first).await
        })
        .after(async |trial| set_on_namespace(trial, "deduplication", json!(true)).await),
        Proof::new("schema-validation-enforced", on(), off(), async |trial| {
            assert_eq!(trial.count("with-schema").await, 1);
            refuses_producers(trial).await
        }),
        Proof::new("schema-compatibility-strategy", json!("ALWAYS_INCOMPATIBLE"), json!("ALWAYS_COMPATIBLE"), async |trial| {
            trial.count("with-avro 2").await == 0
        })
        .after(async |trial| assert_eq!(trial.count("with-avro 1").await, 1)),
        Proof::new("is-allow-auto-update-schema", off(), on(), async |trial| trial.count("with-avro 2").await == 0)
            .after(async |trial| assert_eq!(trial.count("with-avro 1").await, 1)),
        Proof::new("auto-update-schema-with-replicator", off(), on(), async |trial| {
            assert_eq!(trial.count_on_remote("send-orders 1").await, 1);
            !trial.within(25, async || trial.count("stored").await > 0).await
        })
        .after(async |trial| {
            set_on_namespace(trial, "is-allow-auto-update-schema", json!(false)).await;
            replicate(trial).await;
        }),
        Proof::new("encryption-required", on(), off(), refuses_producers),
    ]
}

async fn holds_back_unacknowledged(trial: &Trial<'_>) -> bool {
    trial.publish(30).await;
    trial.count("drain-acknowledging s0 30 0").await < 30
}

fn delivery() -> Vec<Proof> {
    let delay = |active: bool| json!({"active": active, "tickTime": 1000});
    let filter = |name: &str| json!({"entryFilterNames": name});
    vec![
        Proof::new(
            "max-unacked-messages-per-consumer",
            json!(5),
            json!(500),
            holds_back_unacknowledged,
        ),
        Proof::new(
            "max-unacked-messages-per-subscription",
            json!(5),
            json!(500),
            holds_back_unacknowledged,
        ),
        Proof::new("delayed-delivery", json!({"active": false}), delay(true), async |trial| {
            trial.count("send-delayed 3 600").await;
            trial.count("drain s0 3").await == 3
        }),
        Proof::new(
            "dispatcher-pause-on-ack-state-persistent",
            json!(true),
            json!(false),
            async |trial| {
                trial.publish(80).await;
                trial.count("drain-acknowledging s0 80 2").await < 80
            },
        )
        // Pulsar stores a topic's false only beside some other policy.
        .after(async |trial| {
            trial.set(catalogue::find("max-producers").unwrap(), TopicLocal, json!(50)).await
        }),
        Proof::new("entry-filters-per-topic", filter("reject"), filter("accept"), async |trial| {
            trial.publish(3).await;
            // The first subscription keeps the filters that its dispatcher began with.
            trial.count("drain s1 3").await == 0
        }),
    ]
}

/// Each with its bookies and its quorums as text, once some more have been written.
async fn new_ledgers(trial: &Trial<'_>, topic: &TopicName, messages: u64) -> Vec<Value> {
    assert_eq!(trial.count_on(topic, &format!("send {messages} 100")).await, messages);
    let stats =
        trial.send(Call::on_topic(routes::INTERNAL_STATS, topic).flag("metadata", true)).await;
    stats["ledgers"].as_array().unwrap().clone()
}

fn storage() -> Vec<Proof> {
    let quorum = |size: u32| json!({"bookkeeperEnsemble": size, "bookkeeperWriteQuorum": size, "bookkeeperAckQuorum": 1});
    let offload = |bytes: i64| {
        json!({
            "managedLedgerOffloadDriver": "filesystem", "managedLedgerOffloadThresholdInBytes": bytes,
            "fileSystemURI": "file://{folder}/offloaded", "fileSystemProfilePath": "{folder}/hadoop.xml",
        })
    };
    vec![
        Proof::new("persistence", quorum(2), quorum(1), async |trial| {
            let newest = new_ledgers(trial, &trial.topic, 25).await.pop().unwrap();
            newest["metadata"].as_str().unwrap().contains("ensembleSize=2")
        }),
        // A topic takes it when it is loaded.
        Proof::new(
            "bookie-affinity-group",
            json!({"bookkeeperAffinityGroupPrimary": "first"}),
            Value::Null,
            async |trial| {
                let fresh = trial.beside("fresh");
                trial.count_on(&fresh, "subscriptions 1").await;
                let ledgers = new_ledgers(trial, &fresh, 200).await;
                ledgers.iter().all(|ledger| {
                    ledger["metadata"].as_str().unwrap().contains(&trial.bench.real.bookies[0])
                })
            },
        )
        .after(async |trial| {
            let broker = &trial.bench.cluster.brokers[0];
            static RACKS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
            let _turn = RACKS.lock().await;
            // 2.10 would still use a bookie that is in no group.
            for (bookie, group) in trial.bench.real.bookies.iter().zip(["first", "second"]) {
                let url =
                    format!("http://{broker}/admin/v2/bookies/racks-info/{bookie}?group={group}");
                let rack = json!({"rack": "/default-rack"}).to_string();
                trial.bench.request(Method::Post, url, rack).await;
            }
        }),
        Proof::new("offload-policies", offload(1), offload(1 << 40), async |trial| {
            let has_offloaded = async || {
                new_ledgers(trial, &trial.topic, 10)
                    .await
                    .iter()
                    .any(|own| own["offloaded"] == true)
            };
            trial.within(40, has_offloaded).await
        })
        .after(async |trial| {
            let folder = &trial.bench.real.folder;
            let property = |(name, value)| {
                format!("<property><name>{name}</name><value>{value}</value></property>")
            };
            // Hadoop's cache asks for something that Java 24 has dropped.
            let scratch = format!("{}/offloaded", folder.display());
            let properties =
                [("hadoop.tmp.dir", &*scratch), ("fs.file.impl.disable.cache", "true")];
            let profile =
                format!("<configuration>{}</configuration>", properties.map(property).concat());
            std::fs::write(folder.join("hadoop.xml"), profile).unwrap();
        })
        .waiting(),
        Proof::new("compaction-threshold", json!(10), json!(1 << 30), async |trial| {
            trial.count("send-text key text").await;
            let is_compacted = async || {
                trial.read(routes::INTERNAL_STATS).await["compactedLedger"]["entries"].as_i64()
                    > Some(0)
            };
            trial.within(20, is_compacted).await
        }),
    ]
}

fn lifetime() -> Vec<Proof> {
    let creation =
        |allowed: bool| json!({"allowAutoTopicCreation": allowed, "topicType": "non-partitioned"});
    let inactivity = |seconds: i64| json!({"deleteWhileInactive": true, "maxInactiveDurationSeconds": seconds, "inactiveTopicDeleteMode": "delete_when_no_subscriptions"});
    let merging = json!({"enabled": true, "mergeWindowSeconds": 1, "mergeCooldownSeconds": 1});
    vec![
        Proof::new("auto-topic-creation", creation(false), creation(true), async |trial| {
            trial.count_on(&trial.beside("new"), "producers 1").await == 0
        }),
        Proof::new("max-topics-per-namespace", json!(2), json!(50), async |trial| {
            trial.count_on(&trial.beside("second"), "producers 1").await;
            trial.count_on(&trial.beside("third"), "producers 1").await == 0
        }),
        Proof::new(
            "scalable-topic-auto-scale",
            merging,
            json!({"enabled": false}),
            async |trial| {
                // This starts the topic's controller.
                trial
                    .send(
                        Call::on_topic(routes::CREATE_SCALABLE_SUBSCRIPTION, &trial.topic)
                            .argument(SUBSCRIPTION),
                    )
                    .await;
                trial.within(60, async || trial.read(routes::LAYOUT).await["epoch"] != 0).await
            },
        )
        .waiting(),
        Proof::new("inactive-topic-policies", inactivity(1), inactivity(86_400), async |trial| {
            trial
                .send(
                    Call::on_topic(routes::DELETE_SUBSCRIPTION, &trial.topic)
                        .argument(SUBSCRIPTION),
                )
                .await;
            let list = Call::on_namespace(routes::PERSISTENT_TOPICS, trial.topic.namespace());
            trial
                .within(20, async || {
                    !trial.send(list.clone()).await.to_string().contains("/orders")
                })
                .await
        }),
        Proof::new("subscription-expiration-time", json!(1), json!(9000), async |trial| {
            trial.within(150, async || trial.read(routes::SUBSCRIPTIONS).await == json!([])).await
        })
        .waiting(),
    ]
}

async fn create_on_remote(trial: &Trial<'_>, clusters: &[&str]) {
    let create = Call::on_namespace(routes::CREATE_NAMESPACE, trial.topic.namespace());
    let policies = json!({"bundles": {"numBundles": 1}, "replication_clusters": clusters});
    trial.bench.remote.send(&Target::Service, &create.json(&policies)).await.unwrap();
}

async fn replicate(trial: &Trial<'_>) {
    create_on_remote(trial, &["test", "remote"]).await;
    set_on_namespace(trial, "replication-clusters", json!(["test", "remote"])).await;
    trial.pause(3).await;
}

fn replication() -> Vec<Proof> {
    vec![
        Proof::new(
            "replication-clusters",
            json!(["test", "remote"]),
            json!(["test"]),
            async |trial| {
                let has_arrived = async || {
                    trial.publish(1).await;
                    trial.count_on_remote("stored").await > 0
                };
                trial.within(15, has_arrived).await
            },
        )
        .after(async |trial| create_on_remote(trial, &["remote"]).await)
        .skipping(TopicGlobal),
        // Pulsar takes a global value only in a namespace that is replicated. The cluster that is
        // left out deletes its topic, and with one that has no partitions the global value too.
        Proof::new(
            "replication-clusters",
            json!(["test"]),
            json!(["test", "remote"]),
            async |trial| {
                trial.publish(1).await;
                let stats = Call::on_topic(routes::INTERNAL_STATS, &trial.topic.partition(0));
                let has_no_cursor = async || {
                    trial.send(stats.clone()).await["cursors"]["pulsar.repl.remote"].is_null()
                };
                let stays = trial.within(10, has_no_cursor).await;
                assert!(
                    stays
                        || trial
                            .within(15, async || trial.count_on_remote("stored").await > 0)
                            .await
                );
                stays
            },
        )
        .after(replicate)
        .skipping(Namespace)
        .needing(TopicGlobal)
        .partitioned(),
        // A cluster that is allowed serves the namespace, although nothing is replicated to it.
        Proof::new("allowed-clusters", json!(["test", "remote"]), Value::Null, async |trial| {
            set_on_namespace(trial, "replication-clusters", json!(["remote"])).await;
            trial.pause(3).await;
            trial.bench.cluster.api().lookup(&trial.beside("new")).await.is_ok()
        })
        .after(async |trial| create_on_remote(trial, &["remote"]).await),
        Proof::new(
            "shadow-topics",
            json!(["{topic}-seen"]),
            json!(["{topic}-other"]),
            async |trial| {
                let shadow = trial.beside("orders-seen");
                trial.count_on(&shadow, "subscriptions 1").await;
                trial.publish(3).await;
                trial.count_on(&shadow, "drain s0 3").await == 3
            },
        )
        .after(async |trial| {
            // Of two shadows on one broker, only the later hears of the source's new ledgers.
            for shadow in ["orders-other", "orders-seen"] {
                let source = json!({"PULSAR.SHADOW_SOURCE": trial.topic});
                trial
                    .send(Call::on_topic(routes::CREATE_TOPIC, &trial.beside(shadow)).json(&source))
                    .await;
            }
        }),
    ]
}

/// Whether three namespaces of a group are dealt out to the three brokers, in nearly all rounds.
/// Between them two other bundles are placed, so that a load manager that takes turns anyway does
/// not pass. Each round has a group of its own, and the first has the topic's.
async fn deals_out(trial: &Trial<'_>) -> bool {
    let (bench, policy) = (trial.bench, catalogue::find("anti-affinity-group").unwrap());
    let api = bench.cluster.api();
    let group = api.local_policy(trial.topic.namespace(), policy).await.unwrap();
    let owner =
        async |topic: &TopicName| api.lookup(topic).await.unwrap().broker_id().unwrap().to_owned();
    let mut good_rounds = 0;
    for round in 0..9 {
        let suffix = if round == 0 { String::new() } else { format!("-{round}") };
        let mut members = Vec::from_iter((round == 0).then(|| trial.topic.clone()));
        while members.len() < 3 {
            let topic = probe::within(&bench.namespace(1).await, BundleRange::FULL);
            let member = Trial { bench, topic };
            if let Some(group) = group.as_str() {
                member.set(policy, Namespace, json!(format!("{group}{suffix}"))).await;
            }
            members.push(member.topic);
        }
        let others = bench.namespace(6).await;
        let ranges = Vec::from_iter(api.bundles(&others).await.unwrap().ranges());
        trial.pause(1).await;
        let mut owners = BTreeSet::new();
        for (member, pair) in members.iter().zip(ranges.chunks(2)) {
            owners.insert(owner(member).await);
            for range in pair {
                owner(&probe::within(&others, *range)).await;
            }
        }
        good_rounds += u32::from(owners.len() == 3);
    }
    good_rounds >= 7
}

fn brokers() -> Vec<Proof> {
    vec![
        Proof::new("anti-affinity-group", json!("apart"), Value::Null, deals_out),
        Proof::new(
            "allowed-topic-property-keys-for-metrics",
            json!(["team"]),
            json!(["site"]),
            async |trial| {
                let team = trial.topic.namespace().as_str().replace('/', "-");
                trial
                    .send(
                        Call::on_topic(routes::MERGE_TOPIC_PROPERTIES, &trial.topic)
                            .json(&json!({"team": team})),
                    )
                    .await;
                let lookup = trial.bench.cluster.api().lookup(&trial.topic).await.unwrap();
                let url = format!("http://{}/metrics/", lookup.broker_id().unwrap());
                let metrics = trial.bench.request(Method::Get, url, String::new()).await;
                metrics.contains(&format!("team=\"{team}\""))
            },
        ),
    ]
}
