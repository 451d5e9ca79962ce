//! Export, diff and apply.

use crate::applied::random_value;
use crate::cluster::{Cluster, connect};
use crate::{Outcome, cases};
use fastrand::Rng;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, routes};
use pulsarscope_core::internal::policy::{CATALOGUE, Shape, replication};
use pulsarscope_core::policy::{Level, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::settings::{self, Apply, Declared, Selected};
use pulsarscope_engine::{Context, Plan, Request, Unwatched, plan, run};
use serde_json::json;

cases![random_settings_are_copied_without_a_difference_and_pruned_again];

const SEEDS: u64 = 2;

/// What would stop the next steps of the test, or keep a topic with one bookie from loading.
fn is_harmless(key: &str, shape: Shape) -> bool {
    let stops =
        [replication::KEY, "replication-clusters", "encryption-required", "max-message-size"];
    !stops.contains(&key) && ![Shape::Persistence, Shape::Offload].contains(&shape)
}

async fn scatter(cluster: &Cluster, random: &mut Rng, topic: &TopicName, level: Level) {
    for policy in CATALOGUE.iter().filter(|policy| is_harmless(policy.key, policy.shape)) {
        let exists = Settings::new(topic.clone()).reading(policy, level).is_some();
        let Some(value) =
            random_value(random, policy, level).filter(|_| exists && random.u8(..3) == 0)
        else {
            continue;
        };
        // A quota can clash with retention, and older brokers lack a route or two.
        if let Err(error) = cluster.try_set(topic, level, policy.key, &value).await {
            assert!(
                matches!(error.status(), Some(400 | 404 | 412))
                    || error.to_string().contains("Pulsar misreads"),
                "{} {value}: {error}",
                policy.key
            );
        }
    }
}

/// Made by plain calls, as with pulsar-admin.
async fn random_namespace(cluster: &Cluster, random: &mut Rng) -> NamespaceName {
    let namespace = cluster.namespace(2).await;
    let labels = json!({"team": "no", "note": format!("é: #{}\n'", random.u32(..))});
    cluster.send(Call::on_namespace(routes::MERGE_PROPERTIES, &namespace).json(&labels)).await;
    for (local, partitions) in [("plain 5%+é", 0), ("parted", random.u32(1..4))] {
        let topic = cluster.topic(&namespace, local, partitions).await;
        cluster
            .send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("jobs/replay 5%"))
            .await;
        cluster.send(Call::on_topic(routes::MERGE_TOPIC_PROPERTIES, &topic).json(&labels)).await;
        let schema = json!({"type": "AVRO", "schema": r#"{"type":"record","name":"A","fields":[]}"#, "properties": {}});
        cluster
            .send(
                Call::on_namespace(routes::UPLOAD_SCHEMA, &namespace).argument(local).json(&schema),
            )
            .await;
        // Brokers that check no grants take none.
        drop(
            cluster
                .try_send(
                    Call::on_topic(routes::GRANT_ON_TOPIC, &topic)
                        .argument("reader")
                        .json(&json!(["consume"])),
                )
                .await,
        );
        let levels = [Level::Namespace, Level::TopicLocal, Level::TopicGlobal];
        for level in levels.into_iter().filter(|level| level.is_topic() || partitions == 0) {
            scatter(cluster, random, &topic, level).await;
        }
    }
    namespace
}

async fn export(client: &Client, name: &NamespaceName) -> String {
    let export =
        settings::export(client, &[Selected::Namespace(name.clone())], true, true).await.unwrap();
    assert_eq!(export.notes, [""; 0]);
    export.declared.yaml()
}

async fn planned(client: &Client, text: &str, prune: bool) -> Plan {
    let mut settings = Declared::default();
    settings.read("the export", text.as_bytes()).unwrap();
    let request = Request::Apply(Apply { settings, prune, wake: true, only: None });
    plan(&Context::new(client), &request).await.unwrap_or_else(|error| panic!("{error:?}\n{text}"))
}

async fn apply(client: &Client, text: &str, prune: bool) {
    let report = run(&Context::new(client), &planned(client, text, prune).await, &Unwatched).await;
    let undone =
        report.steps.iter().filter(|step| !format!("{:?}", step.state).contains("Verified"));
    assert!(report.verdict.is_success(), "{:#?}\n{text}", Vec::from_iter(undone));
    assert_eq!(planned(client, text, prune).await.subjects(), [""; 0], "{text}");
}

/// To a second real cluster where there is one, and otherwise to another tenant.
async fn random_settings_are_copied_without_a_difference_and_pruned_again(
    cluster: &Cluster,
) -> Outcome {
    let remote = cluster.real.as_ref().and_then(|real| real.remote.as_ref());
    let other = remote
        .map(|remote| connect(remote.admin_url.trim_start_matches("http://"), &cluster.transport));
    let (client, name) =
        other.as_ref().map_or((&cluster.client, "test"), |client| (client, "remote"));
    for seed in 0..SEEDS {
        let source = random_namespace(cluster, &mut Rng::with_seed(seed)).await;
        let text = export(&cluster.client, &source).await;
        assert!(text.lines().count() > 50 && !text.contains("unread"), "{text}");
        assert_eq!(planned(&cluster.client, &text, true).await.subjects(), [""; 0], "{text}");

        let copy: NamespaceName = format!("copy-of-{source}").parse().unwrap();
        let moved =
            text.replace(source.as_str(), copy.as_str()).replace("[test]", &format!("[{name}]"));
        apply(client, &format!("{moved}tenants: {{{}: {{}}}}", copy.tenant()), false).await;
        assert_eq!(export(client, &copy).await, moved);

        let bare = format!(
            "version: 1\nnamespaces: {{{copy}: {{properties: {{}}, grants: {{}}, topics: {{plain 5%+é: {{subscriptions: []}}}}}}}}"
        );
        apply(client, &bare, true).await;
        let left = export(client, &copy).await;
        assert!(
            !["parted", "replay", "team", "retention", "max-"]
                .iter()
                .any(|word| left.contains(word)),
            "{left}"
        );
        other.is_none().then(|| cluster.adopt(copy));
    }
    Ok(())
}
