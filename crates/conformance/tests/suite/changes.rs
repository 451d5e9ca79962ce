//! Every policy, typed into its form, at every level that has it.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::edit::{self, Slot};
use pulsarscope_core::internal::policy::{CATALOGUE, Merge, Place, catalogue};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::Level::{self, Broker, Namespace, TopicGlobal, TopicLocal};
use pulsarscope_engine::change::views::{Ending, Impact, Preview};
use pulsarscope_engine::change::{self, PolicyChange, Wanted};
use pulsarscope_survey::{Scope, SurveyFilter, Surveyor};
use serde_json::{Value, json};

crate::cases![
    every_policy_is_set_read_back_and_removed,
    pulsar_admin_does_what_the_shown_command_says,
    pulsar_refuses_what_validation_refuses: tuned("the broker has a quota and a message size"),
    an_impact_wakes_nothing: tuned("the broker has a TTL"),
    a_write_keeps_secrets_and_unknown_fields,
];

/// Rates are high, since they also throttle the namespace's policy events.
fn sample(key: &str, topic: &TopicName) -> String {
    match key {
        "retention" => "time=7d;size=unlimited",
        "backlog-quota-size" => "limit=3 GiB;action=hold producers",
        "backlog-quota-age" => "limit=36h;action=refuse producers",
        "publish-rate" => "messages=800,000;bytes=900 MiB",
        "subscribe-rate" => "times=5000;period=45s",
        _ if key.ends_with("dispatch-rate") => "messages=700,000;bytes=unlimited",
        "message-ttl" | "deduplication-snapshot-interval" | "subscription-expiration-time" => {
            "value=3h"
        }
        "max-message-size" | "compaction-threshold" => "value=1.5 MiB",
        _ if key.starts_with("max-") => "value=25",
        "subscription-types-enabled" => "value=exclusive, key_shared, shared",
        "auto-subscription-creation" => "value=off",
        "schema-compatibility-strategy" => "value=forward transitive",
        "delayed-delivery" => "enabled=on;tick=2s;max-delay=1d",
        "entry-filters-per-topic" => "value=mine",
        "persistence" => "ensemble=1;write-quorum=1;ack-quorum=1;mark-delete-rate=7.5",
        "offload-policies" => "driver=filesystem;size=10 GiB;age=30d;deletion-lag=4h",
        "inactive-topic-policies" => "enabled=off;after=12h;mode=no backlog",
        "replication-clusters" | "allowed-clusters" => "value=test",
        "resource-group" | "anti-affinity-group" => "value=edited",
        "subscription-auth-mode" => "value=prefix",
        "is-allow-auto-update-schema" => "value=off",
        "bookie-affinity-group" => "primary=fast;secondary=default",
        "auto-topic-creation" => "enabled=on;type=partitioned;partitions=3",
        "allowed-topic-property-keys-for-metrics" => "value=team, site",
        "shadow-topics" => return format!("value={topic}-shadow"),
        _ => "value=on",
    }
    .to_owned()
}

pub fn draft(topic: &TopicName, key: &str, level: Level, wanted: Wanted) -> Option<PolicyChange> {
    let policy = catalogue::find(key).unwrap();
    let subscription =
        matches!(policy.merge, Merge::Subscription(_)).then(|| "it's a/b".to_owned());
    let mut draft = PolicyChange::new(
        Slot { policy, level, subscription },
        SurveyFilter::Topic(topic.clone()),
        wanted,
    )
    .ok()?;
    draft.wake = true;
    Some(draft)
}

fn typed(text: &str) -> Wanted {
    Wanted::Typed(
        text.split(';')
            .map(|pair| pair.split_once('=').unwrap())
            .map(|(key, text)| (key.to_owned(), text.to_owned()))
            .collect(),
    )
}

async fn preview(cluster: &Cluster, draft: &PolicyChange) -> Preview {
    let surveyor = Surveyor::new(&cluster.client, Scope::Namespaces(Vec::new()));
    change::preview(&cluster.client, &surveyor, draft).await.unwrap()
}

/// A draft that sets each slot, and one that empties it. What needs a plug-in or a second cluster
/// is left out.
async fn all_slots(cluster: &Cluster) -> Vec<(String, PolicyChange, PolicyChange)> {
    let namespace = cluster.namespace(1).await;
    let topic = cluster.topic(&namespace, "it's $HOME", 1).await;
    cluster.topic(&namespace, "it's $HOME-shadow", 1).await;
    cluster.send(Call::new(routes::SET_RESOURCE_GROUP).argument("edited").json(&json!({}))).await;
    let mut slots = Vec::new();
    for (policy, level) in
        CATALOGUE.iter().flat_map(|policy| Level::ALL.map(|level| (policy, level)))
    {
        let (key, keys) = (policy.key, edit::fields(policy, level));
        let text = sample(key, &topic);
        let offered: Vec<&str> = text
            .split(';')
            .filter(|pair| keys.iter().any(|field| pair.starts_with(&format!("{}=", field.key))))
            .collect();
        let impossible = match (key, level) {
            ("entry-filters-per-topic", _) | ("replication-clusters", TopicGlobal | Namespace) => {
                true
            }
            ("subscription-expiration-time", TopicLocal | TopicGlobal) => {
                cluster.version < Version(4, 2, 0)
            }
            _ => offered.is_empty() || policy.first_release() > cluster.version,
        };
        if let (false, Some(unset)) =
            (impossible, draft(&topic, key, level, Wanted::Json(Value::Null)))
        {
            slots.push((
                format!("{key} at {level:?}"),
                draft(&topic, key, level, typed(&offered.join(";"))).unwrap(),
                unset,
            ));
        }
    }
    slots
}

async fn every_policy_is_set_read_back_and_removed(cluster: &Cluster) -> Outcome {
    let (slots, mut lasting) = (all_slots(cluster).await, Vec::new());
    for (name, set, unset) in &slots {
        let before = preview(cluster, set).await;
        let plan = before.plan.as_ref().unwrap_or_else(|| panic!("{name}: {before:?}"));
        let receipt = cluster
            .save(set, Some(&before.shown))
            .await
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(receipt.ending, Ending::Saved, "{name}: {receipt:?}");
        eventually(name, async || preview(cluster, set).await.plan?.unchanged.then_some(())).await;
        if receipt.undo.is_none() {
            assert!(plan.grave && preview(cluster, unset).await.problem.is_some(), "{name}");
            lasting.push(name.as_str());
            continue;
        }
        // Pulsar fills in the broker's value, which an undo can only write back.
        if set.slot.level == Namespace && set.slot.policy.is_kept_in(Place::FilledByBroker) {
            assert!(receipt.undo.as_deref() == Some("true") && plan.grave, "{name}");
            lasting.push(name.as_str());
            continue;
        }
        assert_eq!(receipt.undo.as_deref(), Some("null"), "{name}");
        let undone = cluster
            .save(unset, Some(&receipt.shown))
            .await
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((undone.ending, undone.shown.as_str()), (Ending::Saved, "null"), "{name}");
    }
    let pause = "dispatcher-pause-on-ack-state-persistent";
    let expected = [
        "schema-validation-enforced at TopicLocal".to_owned(),
        "is-allow-auto-update-schema at Namespace".to_owned(),
        format!("{pause} at TopicLocal"),
        format!("{pause} at TopicGlobal"),
        format!("{pause} at Namespace"),
        "allowed-clusters at Namespace".to_owned(),
    ];
    assert_eq!(lasting, expected);
    println!("{} values were set", slots.len());
    assert!(
        slots.len() >= 107
            && slots.iter().filter(|(_, set, _)| set.slot.level == Broker).count() == 12
    );
    Ok(())
}

async fn pulsar_admin_does_what_the_shown_command_says(cluster: &Cluster) -> Outcome {
    let (mut pulsar_admin, mut ran) = (Driver::pulsar_admin(cluster)?, 0);
    for (name, set, unset) in all_slots(cluster).await {
        if set.slot.policy.first_release() > Version(4, 0, 8) {
            println!("SKIPPED {name}: it is newer than this pulsar-admin");
            continue;
        }
        for draft in [set, unset] {
            let Some(command) = preview(cluster, &draft).await.plan.and_then(|plan| plan.command)
            else {
                continue;
            };
            if command.starts_with("curl") {
                cluster.save(&draft, None).await.unwrap();
                continue;
            }
            command.lines().for_each(|line| assert!(pulsar_admin.run_in_shell(line), "{line}"));
            eventually(&format!("{name}: {command}"), async || {
                preview(cluster, &draft).await.plan?.unchanged.then_some(())
            })
            .await;
            ran += 1;
        }
    }
    println!("{ran} commands were run");
    assert!(ran >= 180, "{ran}");
    Ok(())
}

async fn pulsar_refuses_what_validation_refuses(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 1).await;
    let retention = |minutes: i64, megabytes: i64| json!({"retentionTimeInMinutes": minutes, "retentionSizeInMB": megabytes});
    let quota =
        |bytes: i64| json!({"limitSize": bytes, "limitTime": -1, "policy": "producer_exception"});
    cluster.set(&topic, Namespace, "retention", retention(-1, 100)).await;
    cluster.set(&topic, TopicLocal, "backlog-quota-size", quota(50 << 20)).await;
    for (key, level, value) in [
        ("retention", Namespace, retention(60, 0)),
        ("retention", TopicLocal, retention(-1, 50)),
        ("backlog-quota-size", TopicLocal, quota(100 << 20)),
        ("backlog-quota-size", Namespace, quota(200 << 20)),
        ("max-message-size", TopicLocal, json!(3 << 20)),
        ("max-producers", Namespace, json!(-2)),
        (
            "persistence",
            TopicGlobal,
            json!({"bookkeeperEnsemble": 1, "bookkeeperWriteQuorum": 2, "bookkeeperAckQuorum": 1}),
        ),
        ("offload-policies", Namespace, json!({"managedLedgerOffloadDriver": "aws-s3"})),
        ("replication-clusters", TopicGlobal, json!(["test"])),
    ] {
        let refused =
            preview(cluster, &draft(&topic, key, level, Wanted::Json(value.clone())).unwrap())
                .await;
        assert!(
            refused.plan.is_none() && refused.fields.iter().any(|field| field.problem.is_some()),
            "{key} {value}"
        );
        let error = cluster.try_set(&topic, level, key, &value).await.unwrap_err();
        assert!(matches!(error.status(), Some(400 | 412)), "{key} {value}: {error}");
    }
    // The broker's default quota of 512 MiB is above this retention.
    let removal =
        draft(&topic, "backlog-quota-size", TopicLocal, Wanted::Json(Value::Null)).unwrap();
    let mut delete = Call::on_topic(
        routes::topic_policy(pulsarscope_core::internal::http::Method::Delete, "backlogQuota"),
        &topic,
    );
    delete = delete.parameter("backlogQuotaType", "destination_storage");
    assert_eq!(cluster.try_send(delete).await.unwrap_err().status(), Some(412));
    // With retention lifted for the moment, it passes.
    assert_eq!(preview(cluster, &removal).await.plan.unwrap().steps.len(), 3);
    assert_eq!(cluster.save(&removal, None).await.unwrap().shown, "null");
    assert_eq!(cluster.explain(&topic, "retention").await.text, "100 MiB per partition");
    Ok(())
}

async fn an_impact_wakes_nothing(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(16).await;
    let (plain, own) =
        (cluster.topic(&namespace, "plain", 0).await, cluster.topic(&namespace, "own", 0).await);
    cluster.set(&own, TopicGlobal, "message-ttl", json!(86_400)).await;
    for index in 0..6 {
        cluster.topic(&namespace, &format!("cold-{index}"), 1).await;
    }
    let before = (cluster.await_reports(&namespace).await, cluster.ownership(&namespace).await);
    let draft = draft(&plain, "message-ttl", Namespace, typed("value=10m")).unwrap();
    let surveyor = Surveyor::of_area(&cluster.client, &draft.area, &[]).await.unwrap();
    let rows = change::impact(&cluster.client, &surveyor, &draft, None).await.unwrap().rows;
    let row = |topic: &TopicName| {
        rows.iter()
            .find(|row| row.topic == *topic)
            .map(|row| (row.fate, row.from.as_str(), row.to.as_str(), row.stake.is_some()))
    };
    assert_eq!(row(&plain), Some((Impact::Changes, "2 hours", "10 minutes", true)));
    assert_eq!(row(&own), Some((Impact::Shielded, "1 day", "1 day", false)));
    assert!(rows.len() == 8 && rows.iter().any(|row| row.fate == Impact::Unread), "{rows:?}");
    assert_eq!((cluster.loaded(&namespace).await, cluster.ownership(&namespace).await), before);
    Ok(())
}

async fn a_write_keeps_secrets_and_unknown_fields(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 1).await;
    let offload = json!({
        "managedLedgerOffloadDriver": "aws-s3", "s3ManagedLedgerOffloadBucket": "old", "managedLedgerOffloadBucket": "old",
        "s3ManagedLedgerOffloadCredentialSecret": "hunter2", "managedLedgerExtraConfigurations": {"mine": "1"},
    });
    cluster.set(&topic, Namespace, "offload-policies", offload).await;
    let stored = async || {
        let policies = cluster.api().namespace_policies(topic.namespace()).await.unwrap();
        [
            "s3ManagedLedgerOffloadBucket",
            "s3ManagedLedgerOffloadCredentialSecret",
            "managedLedgerExtraConfigurations",
        ]
        .map(|name| policies["offload_policies"][name].clone())
    };
    let edit = draft(&topic, "offload-policies", Namespace, typed("bucket=new")).unwrap();
    let shown = preview(cluster, &edit).await;
    let receipt = cluster.save(&edit, Some(&shown.shown)).await.unwrap();
    assert!(!format!("{shown:?}{receipt:?}").contains("hunter2"));
    assert_eq!(stored().await, [json!("new"), json!("hunter2"), json!({"mine": "1"})]);
    let undo = draft(
        &topic,
        "offload-policies",
        Namespace,
        Wanted::parse(&receipt.undo.unwrap()).unwrap(),
    )
    .unwrap();
    assert_eq!(cluster.save(&undo, Some(&receipt.shown)).await.unwrap().ending, Ending::Saved);
    assert_eq!(stored().await, [json!("old"), json!("hunter2"), json!({"mine": "1"})]);
    Ok(())
}
