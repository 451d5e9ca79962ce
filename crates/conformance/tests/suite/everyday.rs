//! Each everyday task, once by its button and once by the command that the screen shows for it.

use crate::cluster::Cluster;
use crate::driver::Driver;
use crate::operator::{Operator, View, first};
use crate::{Outcome, cases};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::TopicName;
use pulsarscope_protocol::jobs::Verdict;
use serde_json::{Value, json};

cases![
    every_task_works_by_its_button,
    every_task_works_by_its_command,
    a_refusal_comes_in_pulsar_s_words,
    a_skip_drops_what_it_names_and_a_reset_counts_what_it_moves_over,
    missing_partitions_are_shown_repaired_and_subscribed_to
];

async fn every_task_works_by_its_button(cluster: &Cluster) -> Outcome {
    a_day_s_work(Operator::new(cluster, None)).await
}

async fn every_task_works_by_its_command(cluster: &Cluster) -> Outcome {
    a_day_s_work(Operator::new(cluster, Some(Driver::pulsar_admin(cluster)?))).await
}

async fn a_day_s_work(mut operator: Operator<'_>) -> Outcome {
    let (cluster, tenant) = (operator.cluster, &*operator.cluster.tenant);
    let of_tenant = Call::new(routes::TENANT).argument(tenant);
    operator.run("create-tenant", &[("f.name", tenant), ("f.roles", "a, b")]).await;
    operator.run("change-tenant", &[("tenant", tenant), ("f.roles", "c")]).await;
    operator
        .expect(of_tenant.clone(), "", json!({"adminRoles": ["c"], "allowedClusters": ["test"]}))
        .await;
    operator
        .run("create-namespace", &[("tenant", tenant), ("f.name", "day"), ("f.bundles", "1")])
        .await;

    let namespace = format!("{tenant}/day");
    let topic: TopicName = format!("{namespace}/it's 5%+:#é日").parse().unwrap();
    let (name, policies) =
        (topic.to_string(), Call::on_namespace(routes::NAMESPACE_POLICIES, topic.namespace()));
    cluster.adopt(topic.namespace().clone());
    let (in_namespace, on_topic) = (("namespace", &*namespace), ("topic", &*name));
    operator
        .run("create-topic", &[in_namespace, ("f.name", topic.local_name()), ("f.partitions", "2")])
        .await;
    operator.run("add-partitions", &[on_topic, ("f.partitions", "3")]).await;
    operator.expect(Call::on_topic(routes::PARTITIONS, &topic), "/partitions", json!(3)).await;
    operator.run("load-topic", &[on_topic]).await;
    let odd = if operator.shell.is_some() { "a'b" } else { "a b+%" };

    for (place, read) in [
        (in_namespace, Call::on_namespace(routes::NAMESPACE_PROPERTIES, topic.namespace())),
        (on_topic, Call::on_topic(routes::TOPIC_PROPERTIES, &topic)),
    ] {
        operator.run("set-property", &[place, ("f.key", odd), ("f.value", "-$x 'y'")]).await;
        operator.expect(read.clone(), &format!("/{odd}"), json!("-$x 'y'")).await;
        operator.run("remove-property", &[place, ("f.key", odd)]).await;
        operator.expect(read, &format!("/{odd}"), Value::Null).await;
    }
    if cluster.as_tenant_admin().is_ok() {
        let own = format!("/auth_policies/destination_auth/{}/{odd}", name.replace('/', "~1"));
        for (place, pointer) in
            [(in_namespace, &format!("/auth_policies/namespace_auth/{odd}")), (on_topic, &own)]
        {
            operator.run("grant", &[place, ("f.role", odd), ("f.actions", "consume")]).await;
            operator.expect(policies.clone(), pointer, json!(["consume"])).await;
            operator.run("revoke", &[place, ("f.role", odd)]).await;
            operator.expect(policies.clone(), pointer, Value::Null).await;
        }
    }
    cursors(&mut operator, &topic).await;
    schemas(&mut operator, &topic).await;
    operator.run("compact", &[on_topic]).await;
    operator.run("unload-topic", &[on_topic]).await;
    whole_cluster(&mut operator).await;

    operator.run("delete-topic", &[on_topic, ("f.force", "true")]).await;
    operator
        .expect(Call::on_namespace(routes::PARTITIONED_TOPICS, topic.namespace()), "", json!([]))
        .await;
    operator.run("delete-namespace", &[in_namespace]).await;
    operator.run("delete-tenant", &[("tenant", tenant)]).await;
    operator.expect(of_tenant, "", Value::Null).await;
    Ok(())
}

async fn cursors(operator: &mut Operator<'_>, topic: &TopicName) {
    const NAME: &str = "jobs/a b+%:#é";
    let (name, first) = (topic.to_string(), topic.partition(0));
    let of = [("topic", &*name), ("subscription", NAME)];
    let with = |more: View<'static>| [&of, more].concat();
    let backlog = format!("/subscriptions/{}/msgBacklog", NAME.replace('/', "~1"));
    let stats = || Call::on_topic(routes::STATS, &first).flag("getPreciseBacklog", true);
    operator.run("create-subscription", &with(&[("f.start", "earliest")])).await;
    operator.expect(stats(), &backlog, json!(0)).await;
    if let Ok(mut client) = Driver::start(operator.cluster) {
        // A second subscription keeps what the first passes over.
        operator.run("create-subscription", &[of[0], ("subscription", "keeper")]).await;
        assert_eq!(client.count("send", &first, "6 10"), 6);
        // They must be old enough to expire.
        tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
        for (task, more, left) in [
            ("skip", &[("f.partition", "0"), ("f.count", "2")][..], 4),
            ("clear", &[], 0),
            ("reset", &[("f.to", "1h ago")], 6),
            ("reset", &[("f.to", "latest"), ("f.partition", "0")], 0),
            ("reset", &[("f.to", "earliest"), ("f.partition", "0")], 6),
            ("expire", &[("f.age", "1s"), ("f.partition", "0")], 0),
        ] {
            operator.run(task, &with(more)).await;
            operator.expect(stats(), &backlog, json!(left)).await;
        }
        let last = operator.cluster.send(Call::on_topic(routes::LAST_ID, &first)).await;
        operator.run("reset", &[of[0], of[1], ("f.to", &format!("{}:4", last["ledgerId"]))]).await;
        operator.expect(stats(), &backlog, json!(2)).await;
        let too_old = operator
            .screen("task", &with(&[("task", "reset"), ("f.to", "1h ago"), ("f.partition", "0")]))
            .await
            .to_string();
        let recent = operator
            .screen("task", &with(&[("task", "reset"), ("f.to", "1ms ago"), ("f.partition", "0")]))
            .await
            .to_string();
        assert!(
            too_old.contains("older than what is kept")
                && !recent.contains("older than what is kept"),
            "{too_old} {recent}"
        );
    }
    operator.run("delete-subscription", &of).await;
    operator.expect(stats(), &backlog, Value::Null).await;
}

async fn schemas(operator: &mut Operator<'_>, topic: &TopicName) {
    let (name, all) = (
        topic.to_string(),
        Call::on_namespace(routes::SCHEMAS, topic.namespace()).argument(topic.local_name()),
    );
    for fields in ["", r#"{"name":"added","type":"int","default":0}"#] {
        operator
            .run(
                "upload-schema",
                &[
                    ("topic", &name),
                    (
                        "f.definition",
                        &format!(r#"{{"type":"record","name":"A","fields":[{fields}]}}"#),
                    ),
                ],
            )
            .await;
    }
    let offer = operator.screen("topic-schema", &[("topic", &name)]).await;
    operator.post("screen", first(&offer, "action").unwrap().as_str().unwrap()).await;
    let compared =
        operator.screen("topic-schema", &[("topic", &name), ("against", "0")]).await.to_string();
    assert!(compared.contains(r#"+       \"name\": \"added\""#), "{compared}");
    operator.run("delete-schema", &[("topic", &name)]).await;
    operator.expect(all, "/getSchemaResponses/0", Value::Null).await;
}

async fn whole_cluster(operator: &mut Operator<'_>) {
    let (key, isolation) = (
        ("f.key", "dispatcherMaxReadBatchSize"),
        Call::new(routes::ISOLATION_POLICIES).argument("test"),
    );
    operator.run("set-setting", &[key, ("f.value", "99")]).await;
    operator
        .expect(
            Call::new(routes::RUNTIME_CONFIGURATION),
            "/dispatcherMaxReadBatchSize",
            json!("99"),
        )
        .await;
    operator.run("remove-setting", &[key]).await;
    operator
        .expect(Call::new(routes::DYNAMIC_VALUES), "/dispatcherMaxReadBatchSize", Value::Null)
        .await;
    operator
        .run(
            "set-isolation",
            &[("f.name", "day"), ("f.namespaces", "nobody/.*"), ("f.primary", "a.*\nb.*")],
        )
        .await;
    operator.expect(isolation.clone(), "/day/primary", json!(["a.*", "b.*"])).await;
    operator.run("delete-isolation", &[("f.name", "day")]).await;
    operator.expect(isolation, "/day", Value::Null).await;
    let bookies = operator.screen("brokers", &[("tab", "bookies")]).await;
    assert!(!first(&bookies, "rows").unwrap().as_array().unwrap().is_empty(), "{bookies}");
}

async fn a_refusal_comes_in_pulsar_s_words(cluster: &Cluster) -> Outcome {
    let (operator, namespace) = (Operator::new(cluster, None), cluster.namespace(1).await);
    let topic = cluster.topic(&namespace, "there", 0).await;
    let (name, namespace) = (topic.to_string(), ("namespace", namespace.as_str()));
    for (task, view, words) in [
        (
            "create-topic",
            &[namespace, ("f.name", "there"), ("f.partitions", "2")][..],
            "already exists",
        ),
        ("delete-namespace", &[namespace], "non empty namespace"),
        ("delete-tenant", &[("tenant", &cluster.tenant)], "active namespaces"),
    ] {
        let (verdict, page) = operator.press(task, view).await;
        assert!(verdict == Verdict::Failed && page.to_string().contains(words), "{task}: {page}");
    }
    // With no offloader, Pulsar answers 204 and then fails.
    if let Ok(mut client) = Driver::start(cluster) {
        cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("keeper")).await;
        client.count("send", &topic, "1 10");
        operator.press("unload-topic", &[("topic", &name)]).await;
        client.count("send", &topic, "1 10");
        let (verdict, page) = operator.press("offload", &[("topic", &name)]).await;
        assert_eq!(verdict, Verdict::Failed);
        assert!(page.to_string().contains("It began, and failed"), "{page}");
    }
    Ok(())
}

async fn a_skip_drops_what_it_names_and_a_reset_counts_what_it_moves_over(
    cluster: &Cluster,
) -> Outcome {
    let mut client = Driver::start(cluster)?;
    let (operator, namespace) = (Operator::new(cluster, None), cluster.namespace(1).await);
    let topic = cluster.topic(&namespace, "gaps", 0).await;
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("keeper")).await;
    // Of these 45, the consumer leaves every tenth unacknowledged.
    client.answer("start-consumer", &topic, "picky jobs Shared ack-most");
    client.count("send-delayed", &topic, "45 0");
    let internal = || Call::on_topic(routes::INTERNAL_STATS, &topic);
    let stats = || Call::on_topic(routes::STATS, &topic).flag("getPreciseBacklog", true);
    operator.expect(stats(), "/subscriptions/jobs/msgBacklog", json!(5)).await;
    client.answer("stop", &topic, "picky");
    let ledger = cluster.send(internal()).await["ledgers"][0]["ledgerId"].clone();
    let name = topic.to_string();
    let form = async |task, more: View<'_>| {
        let of = [("task", task), ("topic", &*name), ("subscription", "jobs")];
        operator.screen("task", &[&of, more].concat()).await
    };
    let says = |screen: &Value, words: &str| {
        assert!(screen.to_string().contains(words), "{words}: {screen}")
    };
    let (twenty, acknowledged) = (format!("{ledger}:20"), format!("{ledger}:21"));
    let reset = form("reset", &[("f.to", &twenty)]).await;
    says(&reset, "It skips about 2 messages, and replays about 22 messages.");
    says(&form("reset", &[("f.to", "1h ago")]).await, "It replays about 40 messages");
    says(
        &form("reset", &[("f.to", "1ms ago")]).await,
        "It skips the whole backlog, about 5 messages.",
    );
    says(&form("reset", &[("f.to", &format!("{ledger}:45"))]).await, "past the end");
    says(&form("skip", &[("through", &acknowledged)]).await, "is acknowledged already");

    let skip = form("skip", &[("through", &twenty)]).await;
    says(&skip, &format!("drops 3 messages on {name}: {ledger}:0, {ledger}:10 and {ledger}:20."));
    let stale = form("skip", &[]).await;
    says(&operator.start(&skip).await.1, "Skipped.");
    says(&operator.start(&stale).await.1, "the cursor has moved");
    operator.expect(stats(), "/subscriptions/jobs/msgBacklog", json!(2)).await;
    says(&form("skip", &[]).await, &format!("drops 1 message on {name}: {ledger}:30."));
    Ok(())
}

async fn missing_partitions_are_shown_repaired_and_subscribed_to(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(1).await;
    let (thin, emptied) =
        (cluster.topic(&namespace, "thin", 4).await, cluster.topic(&namespace, "emptied", 2).await);
    // As Pulsar does with those that it finds inactive.
    for part in [1, 2, 3]
        .map(|index| thin.partition(index))
        .into_iter()
        .chain([0, 1].map(|index| emptied.partition(index)))
    {
        cluster.send(Call::on_topic(routes::DELETE_TOPIC, &part)).await;
    }
    let operator = Operator::new(cluster, None);
    let listed = operator.screen("topics", &[("namespace", namespace.as_str())]).await.to_string();
    assert!(listed.contains("3 missing") && listed.contains("2 missing"), "{listed}");
    let (verdict, page) =
        operator.press("create-missed-partitions", &[("topic", &emptied.to_string())]).await;
    assert_eq!(verdict, Verdict::Done, "{page}");
    let of = [("topic", &*thin.to_string()), ("subscription", "late")];
    let (verdict, page) = operator.press("create-subscription", &of).await;
    assert_eq!(verdict, Verdict::Done, "{page}");
    for index in 0..4 {
        let stats = Call::on_topic(routes::STATS, &thin.partition(index));
        operator.expect(stats, "/subscriptions/late/msgBacklog", json!(0)).await;
    }
    Ok(())
}
