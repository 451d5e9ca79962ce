use pulsarscope_admin::ErrorKind;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::TABLE;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};

#[test]
fn every_route_parses_back_from_its_own_url() {
    for name in [
        "persistent://a:1/b/sp ace+%2F?#;é",
        "non-persistent://a/b/c",
        "persistent://a/global/b/c/d",
        "topic://a:1/b/sp ace+%2F?#;é",
    ] {
        let topic: TopicName = name.parse().unwrap();
        for route in
            TABLE.iter().filter(|route| route.api.prefix(topic.namespace().is_v1()).is_some())
        {
            let has = |name| route.segments().any(|segment| segment == name);
            let (own, other) = match topic.is_scalable() {
                true => ("{scalable}", "{topic}"),
                false => ("{topic}", "{scalable}"),
            };
            if has(other) || (route.pattern.starts_with("scalable") && topic.namespace().is_v1()) {
                continue;
            }
            let call = Call {
                topic: has(own).then(|| topic.clone()),
                namespace: (has(own) || has("{namespace}")).then(|| topic.namespace().clone()),
                arguments: route
                    .segments()
                    .filter(|s| s.starts_with('{') && ![own, "{namespace}"].contains(s))
                    .map(|s| format!("{s}/+ x"))
                    .collect(),
                ..Call::new(*route)
            };
            match call.path() {
                Ok(path) => assert_eq!(Call::parse(route.method, &path).unwrap(), call),
                // Pulsar misreads such a name there.
                Err(_) => {
                    assert_eq!((route.method, route.suffix), (Post, "autoSubscriptionCreation"))
                }
            }
        }
    }
}

#[test]
fn a_write_that_pulsar_would_take_for_another_topics_is_not_sent() {
    for (method, local, is_sent) in
        [(Post, "a+b", false), (Post, "a%41", false), (Post, "a b", true), (Get, "a+b", true)]
    {
        let route = pulsarscope_client::routes::topic_policy(method, "autoSubscriptionCreation");
        let call = Call::on_topic(route, &format!("a/b/{local}").parse().unwrap());
        assert_eq!(call.path().is_ok(), is_sent, "{local}");
    }
}

#[test]
fn effects_follow_from_method_path_and_query() {
    for (method, target, expected) in [
        (Get, "/admin/v2/namespaces/a/b", ""),
        (Get, "/admin/v2/brokers/east", ""),
        (Get, "/admin/v2/brokers/health", "assigns loads writes"),
        (Get, "/admin/v2/brokers/%68ealth/", "assigns loads writes"),
        (Get, "/admin/v2/brokers/backlog-quota-check", "writes"),
        (Get, "/lookup/v2/topic/persistent/a/b/c/bundle", ""),
        (Get, "/lookup/v2/topic/persistent/a/b/bundle", "assigns"),
        (Get, "/lookup/v2/topic/persistent/a/b/c?authoritative=false", "assigns"),
        (
            Get,
            "/lookup/v2/topic/persistent/a/b/c?authoritative=false&%61uthoritative=TRUE",
            "assigns writes",
        ),
        (Get, "/admin/v2/persistent/a/b/c/partitions", ""),
        (Get, "/admin/v2/non-persistent/a/b/c/partitions", "assigns"),
        (Get, "/admin/v2/persistent/a/b/c/partitions?checkAllowAutoCreation=true", "writes"),
        (Get, "/admin/v2/persistent/a/b/c/retention?applied=true", "assigns"),
        (Get, "/admin/v2/persistent/a/b/c/backlogQuotaMap?applied=true", "assigns writes"),
        (Get, "/admin/persistent/a/global/b/c/stats", "assigns loads"),
        (Put, "/admin/v2/namespaces/a/b/0x00000000_0xffffffff/unload", "writes"),
    ] {
        let effects = Call::parse(method, target).unwrap().effects();
        let named =
            [(effects.assigns, "assigns"), (effects.loads, "loads"), (effects.writes, "writes")];
        assert_eq!(
            named
                .iter()
                .filter(|(has, _)| *has)
                .map(|(_, name)| *name)
                .collect::<Vec<_>>()
                .join(" "),
            expected,
            "{target}"
        );
    }
}

#[test]
fn what_the_table_does_not_list_is_refused() {
    for (method, target, kind) in [
        (Get, "/admin/v2/persistent/a/b/c/subscription/new/position/1", ErrorKind::Unsupported),
        (Delete, "/admin/v2/namespaces/a/b/0x00000000_0xffffffff", ErrorKind::Unsupported),
        (Delete, "/admin/v2/namespaces/a/b/replication", ErrorKind::Unsupported),
        (Get, "/admin/v2/persistent/a/b/%2e%2e/stats", ErrorKind::Unsupported),
        (Get, "/admin/v2/namespaces/a%2Fb/c", ErrorKind::Unsupported),
        (Get, "/admin/v2//brokers", ErrorKind::Unsupported),
        (Get, "/admin/brokers/health", ErrorKind::Unsupported),
        (Put, "/admin/v2/persistent/a/b/c/unload?subscription=x", ErrorKind::InvalidInput),
    ] {
        assert_eq!(Call::parse(method, target).unwrap_err().kind(), kind, "{target}");
    }
    // Pulsar would drop `;x` as a matrix parameter, and run the health check.
    assert_eq!(
        Call::parse(Get, "/admin/v2/brokers/health;x").unwrap().path().unwrap(),
        "/admin/v2/brokers/health%3Bx"
    );
}
