//! Statuses, redirects and names on the wire.

use crate::Outcome;
use crate::bundles::AWKWARD;
use crate::cluster::Cluster;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::http::Method::{Get, Options, Post, Put};
use pulsarscope_core::internal::http::{Body, Request};
use pulsarscope_core::policy::Level;
use serde_json::Value;

crate::cases![
    refusals_have_these_statuses,
    another_broker_is_a_redirect_away,
    awkward_names_survive_the_round_trip
];

async fn refusals_have_these_statuses(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(4).await;
    let plain = cluster.topic(&namespace, "plain", 0).await;
    cluster.topic(&namespace, "parted", 2).await;
    let quota = serde_json::json!({"limitSize": 512 << 20, "policy": "producer_exception"});
    cluster.set(&plain, Level::Namespace, "backlog-quota-size", quota).await;
    // The method, path, body, status, and whether a `reason` comes with it.
    let table = [
        (Get, "namespaces/N-missing", "", 404, true),
        (Get, "namespaces/no-such-tenant", "", 404, true),
        (Put, "namespaces/N", "", 409, true),
        (Put, "persistent/N/plain", "", 409, true),
        (Put, "persistent/N/none/partitions", "0", 406, true),
        (Get, "persistent/N/missing/partitions", "", 404, true),
        (Get, "persistent/N/parted/stats", "", 404, true),
        (Get, "persistent/N/missing/retention", "", 404, true),
        (Get, "persistent/N/parted-partition-0/retention", "", 412, true),
        (Post, "persistent/N/plain/maxConsumers", "-1", 412, true),
        (Post, "persistent/N/plain/maxMessageSize", "99999999", 412, true),
        (
            Post,
            "persistent/N/plain/retention",
            r#"{"retentionTimeInMinutes":5,"retentionSizeInMB":0}"#,
            400,
            true,
        ),
        (
            Post,
            "persistent/N/plain/retention",
            r#"{"retentionTimeInMinutes":-1,"retentionSizeInMB":1}"#,
            412,
            true,
        ),
        (Post, "brokers/configuration/maxMessageSize/1", "", 412, true),
        (Get, "brokers/test/nobody:1/ownedNamespaces", "", 404, true),
        (Get, "no-such-route", "", 404, false),
        (Put, "namespaces/N/lookup", "", 405, false),
        (Put, "namespaces/N/0x00000000_0x40000000/lookup", "", 404, false),
        (Options, "namespaces/N/0x00000000_0x40000000/lookup", "", 404, false),
    ];
    for (method, path, body, status, reasoned) in table {
        let url = format!(
            "http://{}/admin/v2/{}",
            cluster.brokers[0],
            path.replace("/N", &format!("/{namespace}"))
        );
        let mut request = Request { body: Body::json(body), ..Request::new(method, url) };
        let response = loop {
            let response = cluster.transport.send(request.clone()).await.unwrap();
            let Some(location) = response.location.clone() else { break response };
            request.url = location;
        };
        let reason = serde_json::from_slice::<Value>(&response.body)
            .is_ok_and(|body| body["reason"].is_string());
        assert_eq!((response.status, reason), (status, reasoned), "{method:?} {path}");
    }
    Ok(())
}

async fn another_broker_is_a_redirect_away(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    let (asked, meant) = (&cluster.brokers[0], &cluster.brokers[1]);
    let call = Call::new(routes::OWNED_BUNDLES).argument("test").argument(meant);
    let response =
        cluster.transport.send(call.request(&format!("http://{asked}")).unwrap()).await.unwrap();
    assert_eq!(
        (response.status, response.location),
        (307, Some(format!("http://{meant}{}", call.path().unwrap())))
    );
    let owned = cluster.api().owned_by("test", meant).await.unwrap();
    assert!(owned.iter().any(
        |bundle| bundle.namespace.is_heartbeat() && bundle.namespace.as_str().ends_with(meant)
    ));
    Ok(())
}

async fn awkward_names_survive_the_round_trip(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace_with("a=b:c.d_e", serde_json::json!({})).await;
    for local in AWKWARD.into_iter().filter(|local| !local.contains("-partition-")) {
        let topic = cluster.topic(&namespace, local, 0).await;
        assert!(
            cluster
                .api()
                .persistent_topics(&namespace, None)
                .await
                .unwrap()
                .contains(&topic.to_string()),
            "{topic}"
        );
        let subscription = format!("acme/jobs/{local}");
        cluster
            .send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument(&subscription))
            .await;
        assert_eq!(
            cluster.api().stored_subscriptions(&Target::Service, &topic).await.unwrap(),
            [subscription]
        );
    }
    Ok(())
}
