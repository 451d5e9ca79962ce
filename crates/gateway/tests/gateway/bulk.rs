//! Bulk changes, and the scans that lead to them.

use crate::lab::{Lab, View, all, button, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Method, Response};
use serde_json::Value;

const SELECTED: [(&str, &str); 4] =
    [("page", "bulk"), ("f.list", "topics"), ("chosen", "all"), ("namespace", "shop/payments")];

impl Lab {
    /// The screen once its scan has ended.
    pub async fn scanned(&self, name: &str, view: View<'_>) -> Value {
        let view = [view, &[("page", name), ("memory", "opened=1")]].concat();
        loop {
            let screen = self.screen(name, &view).await;
            if screen["data"]["refresh"] != "now" {
                return screen;
            }
        }
    }

    async fn open(&self, screen: &Value, label: &str) -> Value {
        let is_it =
            |link: &&Value| link["text"].as_str().is_some_and(|text| text.starts_with(label));
        let link = all(screen, "link")
            .into_iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("{label}: {screen}"));
        self.ask(Method::Get, &format!("screen/bulk{}", link["href"].as_str().unwrap()), "").await
    }
}

fn first_cells(screen: &Value, column: usize) -> Vec<&str> {
    Vec::from_iter(
        all(screen, "cells").into_iter().filter_map(|cells| cells[column]["text"].as_str()),
    )
}

#[tokio::test(start_paused = true)]
async fn conditions_select_subscriptions_and_one_job_deletes_them() {
    let (lab, filter) = (Lab::of(None), ("q", "backlog over 1,000, no consumers"));
    assert_eq!(
        first_cells(&lab.screen("subscriptions", &[filter]).await, 0),
        ["partner-feed", "newsletter-2024"]
    );
    let but_one = r#"all[["data/exports/daily-orders","partner-feed"]]"#;
    let view = [
        ("page", "bulk"),
        ("f.list", "subscriptions"),
        ("chosen", but_one),
        filter,
        ("f.action", "delete"),
    ];
    let form = lab.screen("bulk", &view).await;
    assert_eq!(button(&form).unwrap()["typed"], "1 subscription");
    says(&lab.press(&form).await, "Done for 1 subscription");
    let left = async |topic: &str| {
        lab.send(Call::on_topic(routes::SUBSCRIPTIONS, &topic.parse().unwrap())).await.to_string()
    };
    assert!(
        !left("shop/carts/abandoned").await.contains("newsletter")
            && left("data/exports/daily-orders").await.contains("partner")
    );
}

#[tokio::test(start_paused = true)]
async fn those_that_failed_are_tried_again_and_a_policy_is_undone_as_a_whole() {
    let (lab, mut failures) = (Lab::of(None), 1);
    lab.tamper(move |call, simulated| {
        let fails = call.effects().writes
            && call.topic.as_ref().is_some_and(|own| own.local_name() == "declined")
            && failures > 0;
        failures -= i32::from(fails);
        Ok(if fails {
            Response::json(500, r#"{"reason": "the store is down"}"#)
        } else {
            simulated()
        })
    });
    let set = [
        ("f.action", "set a policy"),
        ("f.policy", "max-consumers"),
        ("f.max-consumers.value", "77"),
    ];
    let first = lab.press(&lab.screen("bulk", &[&SELECTED[..], &set].concat()).await).await;
    says(&first, "3 verified and 1 failed");
    says(&lab.press(&lab.open(&first, "Try the other 1").await).await, "Done for 1 topic");
    let asked = |run| {
        [
            ("tab", "ask"),
            ("f.policy", "max-consumers"),
            ("f.is", "77"),
            ("f.in", "shop"),
            ("run", run),
        ]
    };
    says(&lab.scanned("settings", &asked("1")).await, "4 topics match");
    says(&lab.press(&lab.open(&first, "Undo").await).await, "Done for 3 topics");
    assert_eq!(first_cells(&lab.scanned("settings", &asked("2")).await, 0), ["declined"]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_can_delete_data_needs_the_count_typed_and_one_that_keeps_more_does_not() {
    let lab = Lab::of(None);
    for (time, typed) in [("1d", "4 topics"), ("90d", "")] {
        let set = [
            ("f.action", "set a policy"),
            ("f.policy", "retention"),
            ("f.retention.time", time),
            ("f.retention.size", "unlimited"),
        ];
        assert_eq!(
            button(&lab.screen("bulk", &[&SELECTED[..], &set].concat()).await).unwrap()["typed"],
            typed
        );
    }
}

#[tokio::test(start_paused = true)]
async fn questions_by_policy_say_what_they_could_not_read() {
    let lab = Lab::of(None);
    for (policy, is, topics) in [
        ("retention", "unlimited", &["access-log", "admin-actions"][..]),
        ("retention", "over 60d", &["access-log", "admin-actions", "images", "install-reports"]),
        ("message-ttl", "overridden", &["abandoned", "captured"]),
    ] {
        let page =
            lab.scanned("settings", &[("tab", "ask"), ("f.policy", policy), ("f.is", is)]).await;
        assert_eq!(first_cells(&page, 0), topics, "{policy} {is}");
        says(&page, "could not be read, and may");
    }
}

#[tokio::test(start_paused = true)]
async fn storage_counts_a_cold_topic_without_loading_it() {
    let lab = Lab::of(None);
    let page = lab.scanned("storage", &[("topic", "data/exports/legacy-crm")]).await;
    says(&page, "It stores at least 715 MiB");
    assert!(lab.brokers.calls.lock().unwrap().iter().all(|call| !call.effects().loads));
    says(
        &lab.scanned("storage", &[("topic", "shop/carts/abandoned")]).await,
        "held by the subscription newsletter-2024",
    );
}

#[tokio::test(start_paused = true)]
async fn cleaning_up_removes_what_is_proved_and_skips_what_has_been_used_since() {
    let lab = Lab::of(None);
    lab.thinned("thin", &[0]).await;
    let view =
        [("tab", "clean-up"), ("namespace", "public/default"), ("chosen", "all"), ("fix", "true")];
    let page = lab.scanned("storage", &view).await;
    says(&page, "Unused for 39 days");
    says(&page, "It lacks 3 of 4 partitions");
    let topic = "public/default/my-topic".parse().unwrap();
    lab.send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await;
    let job = lab.start(&button(&page).unwrap()).await.unwrap();
    let steps = serde_json::to_string(&lab.end_of(&job.id).await.steps).unwrap();
    assert!(
        steps.contains("loaded or used since it was listed") && steps.contains("verified"),
        "{steps}"
    );
    lab.send(Call::on_topic(routes::PARTITIONS, &topic)).await;
}

#[tokio::test(start_paused = true)]
async fn an_address_finds_only_itself_and_a_role_its_grants() {
    let lab = Lab::of(None);
    let page = lab.scanned("clients", &[("q", "192.0.2.4")]).await;
    let addresses = first_cells(&page, 0);
    assert!(
        !addresses.is_empty() && addresses.iter().all(|own| own.starts_with("192.0.2.4:")),
        "{addresses:?}"
    );
    let page = lab.scanned("clients", &[("q", "returns-app")]).await;
    says(&page, "topic grant");
    says(&lab.scanned("clients", &[("show", "versions")]).await, "Pulsar-Python-v3.6.1");
}

#[tokio::test(start_paused = true)]
async fn a_scan_of_one_tenant_says_that_its_namespaces_could_not_be_listed() {
    let lab = crate::jobs::by(&Lab::of(None), Role::Viewer, Some("shop"));
    let ask = async |policy| {
        let page = lab
            .scanned("settings", &[("tab", "ask"), ("f.policy", policy), ("f.is", "overridden")])
            .await;
        page["data"].to_string()
    };
    assert!(!ask("message-ttl").await.contains("Some namespaces are missing"));
    lab.tamper(|call, simulated| {
        Ok(if call.route == routes::NAMESPACES { Response::empty(500) } else { simulated() })
    });
    let page = ask("retention").await;
    assert!(page.contains("Some namespaces are missing"), "{page}");
}

/// How many topics a scan of one tenant went through, and of how many.
async fn coverage(lab: &Lab, run: &str) -> (usize, usize) {
    let view = [("tenant", "shop"), ("check", "true"), ("run", run)];
    let page = lab.scanned("clients", &view).await.to_string();
    let (_, rest) = page.split_once("Went through ").unwrap();
    let (checked, total) = rest.split_once(" topics").unwrap().0.split_once(" of ").unwrap();
    (checked.parse().unwrap(), total.parse().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_scan_has_a_topic_that_was_made_just_after_a_listing() {
    let lab = Lab::of(None);
    coverage(&lab, "1").await;
    lab.screens.console.surveyor().refresh_topic_lists().await;
    let (before, _) = coverage(&lab, "2").await;
    lab.send(Call::on_topic(routes::CREATE_TOPIC, &"shop/orders/newer".parse().unwrap())).await;
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    assert_eq!(coverage(&lab, "3").await.0, before + 1);
}

#[tokio::test(start_paused = true)]
async fn a_scan_has_a_namespace_that_a_late_list_lacked() {
    let lab = Lab::of(None);
    let whole = coverage(&lab, "1").await;

    // As a list that was made just before the namespace, and arrived after it.
    lab.tamper(|call, simulated| {
        let mut reply = simulated();
        if call.route == routes::NAMESPACES {
            let mut names: Vec<String> = serde_json::from_slice(&reply.body).unwrap();
            names.retain(|name| name != "shop/orders");
            reply = Response::json(200, serde_json::to_string(&names).unwrap());
        }
        Ok(reply)
    });
    lab.screens.console.surveyor().refresh_namespaces().await;
    lab.tamper(|_, simulated| Ok(simulated()));
    assert_eq!(coverage(&lab, "2").await, whole);
}
