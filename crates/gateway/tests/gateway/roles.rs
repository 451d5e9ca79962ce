use crate::rig::{Running, Setup, of_its_kind, outcome};
use pulsarscope_client::call::Call;
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::routes::{ApiRoot, PASSIVE, TABLE};
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::http::{Body, Method, encode};

pub fn grant(role: Role, tenant: Option<&str>, messages: bool) -> Grant {
    Grant { tenants: tenant.map(|name| vec![name.to_owned()]), ..Grant::everywhere(role, messages) }
}

/// What anyone with a role may read, and what concerns the cluster though it names a namespace.
const SHARED: [&str; 11] = [
    "clusters",
    "brokers",
    "brokers/{cluster}",
    "brokers/leaderBroker",
    "brokers/version",
    "brokers/ready",
    "brokers/configuration",
    "brokers/configuration/values",
    "brokers/configuration/runtime",
    "resourcegroups/{name}",
    "tenants",
];

/// The rules of the manual, written out again from each route's path so that the table cannot vouch for itself.
fn is_allowed(grant: &Grant, call: &Call, is_idle: bool) -> bool {
    let (pattern, method, effects) = (call.route.pattern, call.route.method, call.effects());
    let moves_bundles = pattern.starts_with("namespaces/")
        && ["/unload", "/split", "/lookup"].iter().any(|end| pattern.ends_with(end))
        && method == Method::Put;
    let uses_what_is_shared =
        ["shadowTopics", "resourcegroup", "persistence/bookie", "antiAffinity"]
            .iter()
            .any(|start| call.route.suffix.starts_with(start));
    let is_function = call.route.api == ApiRoot::AdminV3 && pattern.ends_with("{namespace}/{name}");
    let is_whole_function = is_function && call.route.suffix.is_empty();
    let runs_code = is_whole_function && [Method::Post, Method::Put].contains(&method);
    let of_tenant = (pattern.contains("{namespace}")
        || pattern.contains("{topic}")
        || pattern.contains("{scalable}")
        || (pattern.contains("{tenant}") && method == Method::Get))
        && !moves_bundles
        && !runs_code
        && !(uses_what_is_shared && effects.writes);
    let in_scope = match grant.tenants.as_deref() {
        None => true,
        Some([tenant]) => {
            (SHARED.contains(&pattern) && method == Method::Get)
                || pattern == "capabilities"
                || pattern.contains("/builtin")
                || (of_tenant && tenant == "shop")
        }
        Some(_) => unreachable!(),
    };
    let structural = ["tenants/", "clusters/", "brokers/configuration/", "resourcegroups/"]
        .iter()
        .any(|start| pattern.starts_with(start))
        || pattern.contains("/permissions/")
        || (pattern == "namespaces/{namespace}" && call.route.suffix.is_empty())
        || (method == Method::Delete
            && call.route.suffix.is_empty()
            && [
                "{topic}",
                "{topic}/partitions",
                "scalable/{scalable}",
                "schemas/{namespace}/{local}/schema",
            ]
            .contains(&pattern))
        || uses_what_is_shared
        || is_whole_function
        || ["replication", "allowedClusters", "offloadPolicies"].contains(&call.route.suffix)
        || ["encryptionRequired", "subscriptionAuthMode"].contains(&call.route.suffix);
    let needed = match (method != Method::Get && method != Method::Options) || effects.writes {
        true if structural => Role::Admin,
        true => Role::Operator,
        false if effects.loads && is_idle => Role::Operator,
        false => Role::Viewer,
    };
    let reveals = pattern.contains("/entry/")
        || pattern.contains("examinemessage")
        || (is_function && ["trigger", "state/{key}"].contains(&call.route.suffix));
    grant.clusters.is_none() && in_scope && grant.role >= needed && (grant.messages || !reveals)
}

#[tokio::test]
async fn every_route_with_every_role_and_scope_reaches_the_brokers_only_if_it_may() {
    let scoped = |role| {
        [
            grant(role, None, false),
            grant(role, None, true),
            grant(role, Some("shop"), true),
            grant(role, Some("iot"), true),
            Grant { clusters: Some(vec!["lab".to_owned()]), ..grant(role, None, true) },
        ]
    };
    let grants: Vec<Grant> = Role::ALL.into_iter().flat_map(scoped).collect();
    let gateway =
        Setup { grants: grants.clone(), swallow_writes: true, ..Setup::default() }.start().await;
    let (mut passed, mut refused) = (0, 0);
    for (route, (topic, is_idle)) in TABLE.iter().flat_map(|route| {
        [(route, ("shop/orders/refunded", false)), (route, ("shop/launch/stock-alerts", true))]
    }) {
        let topic = of_its_kind(route, topic);
        // These brokers have no scalable topic, so none is loaded.
        let is_idle = is_idle || topic.is_scalable();
        let first = if route.pattern.contains("{tenant}") { "shop" } else { "us-east" };
        let path = Call {
            arguments: vec![first.to_owned(), "1".to_owned()],
            ..Call::on_topic(*route, &topic)
        }
        .path()
        .unwrap();
        let call = Call::parse(route.method, &path).unwrap();
        for (index, grant) in grants
            .iter()
            .enumerate()
            .filter(|_| !is_idle || call.effects().loads || topic.is_scalable())
        {
            gateway.take_calls();
            let request = gateway.by(index, route.method, &path);
            let is_form = route.api == ApiRoot::AdminV3 && route.upload_limit.is_some();
            let request = match multipart::join(&[Part::text("url", "function://a/b/c")]) {
                Body::Bytes { content_type, bytes } if is_form => {
                    request.header("content-type", content_type).body(bytes)
                }
                _ => request.body(if route.method == Method::Post { "true" } else { "" }),
            };
            let (status, body) = outcome(request).await;
            let reached = gateway.take_calls();
            if is_allowed(grant, &call, is_idle) {
                assert!(
                    reached.iter().any(|own| own.route == call.route),
                    "{grant:?} {path}: {status} {body}"
                );
                passed += 1;
            } else {
                // Only the survey's own calls may have gone out meanwhile.
                assert!(
                    status == 403
                        && reached
                            .iter()
                            .all(|own| own.effects() == PASSIVE && own.topic.is_none()),
                    "{grant:?} {:?} {path}: {status} {reached:?}",
                    route.method
                );
                refused += 1;
            }
        }
        gateway.take_calls();
        assert_eq!(gateway.send(route.method, &path).await.0, 401, "{path}");
        assert!(
            gateway.take_calls().iter().all(|own| own.effects() == PASSIVE && own.topic.is_none())
        );
    }
    assert!(passed > 1000 && refused > 1000, "{passed} passed, {refused} refused");
}

const TASKS: [&str; 12] = [
    "create-tenant",
    "delete-tenant",
    "delete-namespace",
    "create-topic",
    "load-topic",
    "unload-topic",
    "compact",
    "offload",
    "delete-topic",
    "set-property",
    "skip",
    "reset",
];

/// Every question about a topic, with all that could tempt it to wake something.
fn questions(topic: &str) -> Vec<String> {
    let tabs = [
        "access",
        "manage",
        "messages",
        "partitions",
        "schema",
        "storage",
        "subscriptions",
        "traffic",
    ]
    .map(|tab| format!("screen/topic-{tab}?"));
    let screens = [
        "subscription",
        "failover",
        "unload",
        "change",
        "namespace-access",
        "namespace-manage",
        "topics",
        "subscriptions",
    ]
    .map(|name| format!("screen/{name}?"));
    let tasks = TASKS.map(|task| format!("screen/task?task={task}&"));
    let others =
        ["location?", "topics?", "export/topics?format=csv&", "export/topic-messages?format=json&"]
            .map(str::to_owned);
    let namespace = topic.rsplit_once('/').unwrap().0;
    let about = format!(
        "topic={}&namespace={namespace}&subscription=fulfilment&policy=retention&wake=true&f.to=earliest&f.key=a&f.name=a",
        encode(topic)
    );
    tabs.into_iter()
        .chain(screens)
        .chain(tasks)
        .chain(others)
        .map(|question| match question.as_str() {
            // The policy is not kept by subscription.
            "screen/change?" => format!("/api/v1/{question}{}", about.replace("subscription", "x")),
            _ => format!("/api/v1/{question}{about}"),
        })
        .collect()
}

async fn text(gateway: &Running, path: &str) -> String {
    outcome(gateway.by(0, Method::Get, path)).await.1
}

/// An error page has no buttons and no names either, so it would prove nothing.
async fn shown(gateway: &Running, path: &str) -> String {
    let (status, answer) = outcome(gateway.by(0, Method::Get, path)).await;
    let is_dead_end = ["Cannot show this", "No such page"].iter().any(|own| answer.contains(own));
    assert!(status == 200 && !is_dead_end, "{path}: {answer}");
    answer
}

#[tokio::test]
async fn on_the_gateway_s_own_routes_a_viewer_writes_nothing_and_loads_nothing() {
    let gateway =
        Setup { grants: vec![grant(Role::Viewer, None, true)], ..Setup::default() }.start().await;
    for question in questions("shop/launch/stock-alerts") {
        // An idle topic has no messages to export.
        let answer = match question.contains("export/topic-messages") {
            true => text(&gateway, &question).await,
            false => shown(&gateway, &question).await,
        };
        let has = |block| answer.contains(&format!(r#""{block}":{{"#));
        assert!(!has("button") && !has("start"), "{question}");
        let view = question.split_once('?').unwrap().1;
        for action in ["read-schemas", "stop", "reset"] {
            assert_eq!(
                outcome(
                    gateway
                        .by(0, Method::Post, "/api/v1/screen")
                        .body(format!("do={action}&{view}"))
                )
                .await
                .0,
                403
            );
        }
    }
    // A broker's own redirect to the owner that it chose carries `authoritative`.
    let calls = gateway.take_calls().into_iter().map(|call| call.flag("authoritative", false));
    let waking: Vec<Call> = calls
        .filter(|call| {
            call.effects().writes
                || (call.effects().loads
                    && call.namespace.as_ref().unwrap().as_str() == "shop/launch")
        })
        .collect();
    assert_eq!(waking, []);
}

#[tokio::test]
async fn a_tenant_s_admin_learns_nothing_of_other_tenants() {
    let gateway = Setup { grants: vec![grant(Role::Admin, Some("iot"), true)], ..Setup::default() }
        .start()
        .await;
    let lists = [
        "map",
        "picture",
        "picture?view=brokers",
        "topics",
        "namespaces",
        "jobs",
        "audit",
        "find?q=o",
        "export/subscriptions?format=csv",
        "export/ownership-table?format=json",
    ];
    let screens = [
        "overview",
        "topics",
        "subscriptions",
        "namespaces",
        "tenants",
        "activity",
        "ownership-table",
        "failover",
    ]
    .map(|name| format!("screen/{name}"));
    for question in lists.map(str::to_owned).into_iter().chain(screens) {
        let answer = shown(&gateway, &format!("/api/v1/{question}")).await;
        assert!(!answer.contains("shop") && !answer.contains("clicks"), "{question}: {answer}");
    }
    for question in [
        "plan?action=rebalance",
        "screen/brokers",
        "screen/change?policy=publish-rate&level=broker",
    ] {
        let answer = text(&gateway, &format!("/api/v1/{question}")).await;
        assert!(answer.contains("your access is limited to iot"), "{question}: {answer}");
    }
    assert!(text(&gateway, "/api/v1/topics").await.contains("iot/commands"));
    assert_eq!(text(&gateway, "/admin/v2/tenants").await, r#"["iot"]"#);
    for question in questions("shop/orders/refunded") {
        assert!(
            text(&gateway, &question).await.contains("your access is limited to iot"),
            "{question}"
        );
    }
    let delete = r#"{"delete-topic": {"topic": "shop/orders/refunded", "force": true}}"#;
    let start = format!(r#"{{"request": {delete}, "typed": "refunded"}}"#);
    for (path, body) in [("/api/v1/plans", delete.to_owned()), ("/api/v1/jobs", start)] {
        let (status, answer) = outcome(gateway.by(0, Method::Post, path).body(body)).await;
        assert!(status == 403 && answer.contains("limited to iot"), "{answer}");
    }
    assert_eq!(outcome(gateway.by(0, Method::Get, "/api/v1/snapshot?f.tenant=shop")).await.0, 403);
    assert!(gateway.take_calls().iter().all(|call| !call.effects().writes));
}

#[tokio::test]
async fn message_contents_need_their_own_right_and_browsing_creates_nothing() {
    let gateway = Setup {
        grants: vec![grant(Role::Admin, None, false), grant(Role::Viewer, None, true)],
        ..Setup::default()
    }
    .start()
    .await;
    let question = "/api/v1/screen/topic-messages?topic=shop/orders/refunded";
    assert!(text(&gateway, question).await.contains("a right of its own"));
    assert!(gateway.take_calls().iter().all(|call| !call.effects().reveals));
    assert!(outcome(gateway.by(1, Method::Get, question)).await.1.contains("orderId"));
    assert!(gateway.take_calls().iter().all(|call| !call.effects().writes));
}
