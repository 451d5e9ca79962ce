//! Searching and following, over the simulator's binary port.

use crate::lab::{Lab, View, all, button, says};
use crate::roles::grant;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Body, Method, Query};
use pulsarscope_core::internal::masking::{Mask, MaskRule};
use pulsarscope_service::guard::Caller;
use pulsarscope_sim::Config;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

pub const LETTERS: &str = "shop/orders/created-fulfilment-DLQ";
const CHARGEBACKS: (&str, &str) = ("topic", "shop/payments/chargebacks");

pub fn still() -> Config {
    Config { still: true, ..Config::demo(3, 0) }
}

impl Lab {
    pub fn as_role(&self, role: Role, messages: bool) -> Self {
        let caller = Caller {
            name: Some(format!("{role:?}")),
            grants: vec![grant(role, None, messages)],
            clusters: Vec::new(),
        };
        Self { caller, ..self.clone() }
    }

    /// The Messages tab of one visit, once it has come to rest.
    pub async fn messages(&self, view: View<'_>) -> Value {
        loop {
            let page =
                self.screen("topic-messages", &[view, &[("memory", "opened=1")]].concat()).await;
            if page["data"]["refresh"] != "now" {
                return page;
            }
        }
    }

    /// What a search lists, as JSON Lines has it.
    pub async fn found(&self, view: View<'_>) -> Vec<Value> {
        let query = view
            .iter()
            .fold(Query::default().with("format", "jsonl"), |all, (name, own)| all.with(name, own));
        let target = format!("/api/v1/export/topic-messages{}", query.suffix());
        let reply =
            self.screens.handle(self.caller.clone(), Method::Get, &target, Body::default()).await;
        let text = String::from_utf8(reply.body).unwrap();
        assert_eq!(reply.status, 200, "{text}");
        sleep(Duration::from_millis(1)).await;
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn connections(&self) -> usize {
        Arc::strong_count(&self.brokers.connections) - 1
    }
}

#[tokio::test(start_paused = true)]
async fn both_orders_give_the_same_messages_across_partitions() {
    let lab = Lab::new(still());
    let view = [
        ("topic", "iot/firmware/images"),
        ("topics", CHARGEBACKS.1),
        ("where", "key.endsWith('77')"),
        ("limit", "5000"),
    ];
    let (newest, mut oldest) =
        (lab.found(&view).await, lab.found(&[&view[..], &[("from", "earliest")]].concat()).await);
    assert!(newest.len() > 100 && oldest.is_sorted_by_key(|own| own["publish_time"].to_string()));
    oldest.reverse();
    let ids = |all: &[Value]| {
        std::collections::BTreeSet::from_iter(
            all.iter().map(|own| format!("{} {}", own["topic"], own["id"])),
        )
    };
    assert_eq!((ids(&newest), newest.len()), (ids(&oldest), oldest.len()));
    assert!(newest.iter().rev().is_sorted_by_key(|own| own["publish_time"].to_string()));
    assert_eq!(lab.connections(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_search_says_what_it_scanned_and_what_is_wrong() {
    let lab = Lab::new(still());
    for (more, words) in [
        (("q", "no such thing"), "No match in the 6,000 messages"),
        (("where", "value.sequence == 3000"), "1 match in the 6,000 messages"),
        (("where", "value.sequenze == 3000"), "The expression has fitted no message"),
        (("where", "value.sequence = 3000"), "At character 16, compare with ==, not ="),
        (("count", "properties.source"), "6,000 matches with 2 values"),
        (("limit", "300"), "The newest 300 messages"),
        (("topics", "shop/payments/none"), "shop/payments/none"),
    ] {
        says(&lab.messages(&[CHARGEBACKS, more]).await, words);
    }
    let half_typed = lab.messages(&[CHARGEBACKS, ("where", "key == 'a' && value.se")]).await;
    assert!(
        all(&half_typed, "completions").contains(&&json!(["key == 'a' && value.sequence"])),
        "{half_typed}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_tail_pauses_without_loss_and_ends_with_its_page() {
    let lab = Lab::of(None);
    let poll = async |opened: &str, check| {
        let memory = format!("opened={opened}");
        lab.screen(
            "topic-messages",
            &[CHARGEBACKS, ("from", "live"), ("check", check), ("memory", &memory)],
        )
        .await
    };
    poll("1", "").await;
    says(&poll("1", "false").await, "Paused. 0 messages arrived");
    assert_eq!(lab.connections(), 0);
    sleep(Duration::from_secs(200)).await;
    // 400 entries came meanwhile, of which every fourth has three messages.
    says(&poll("1", "").await, "The list skips all but the newest 500: 10");
    assert_eq!(lab.connections(), 1);
    sleep(Duration::from_secs(7)).await;
    assert_eq!(lab.connections(), 0);

    for tab in 2..10 {
        says(&poll(&tab.to_string(), "").await, "Following.");
    }
    says(&poll("10", "").await, "8 searches or tails running");
}

#[tokio::test(start_paused = true)]
async fn a_mask_holds_in_pages_filters_exports_relays_and_replays() {
    let mask = Mask {
        fields: vec!["customer".to_owned()],
        key: true,
        properties: vec!["sou*".to_owned()],
    };
    let rule = MaskRule {
        topics: vec!["shop/orders/cre*d".to_owned()],
        roles: vec![Role::Viewer, Role::Operator],
        mask,
    };
    let lab = Lab::masking(still(), vec![rule]);
    let (masked, admin, of) =
        (lab.as_role(Role::Operator, true), lab.as_role(Role::Admin, true), ("topic", LETTERS));
    let first = admin.found(&[of]).await.remove(0);
    let (id, customer) = (first["id"].as_str().unwrap(), first["key"].as_str().unwrap());
    let equal = format!(
        "value.customer == '{customer}' || key == '{customer}' || properties.source == 'web'"
    );
    for filter in [("q", customer), ("key", customer), ("where", &equal), ("q", "source=web")] {
        assert!(!admin.found(&[of, filter]).await.is_empty(), "{filter:?}");
        assert_eq!(masked.found(&[of, filter]).await, [] as [Value; 0], "{filter:?}");
    }
    let mut shown = json!(masked.found(&[of]).await).to_string();
    for more in
        [("as", ""), ("as", "hex"), ("as", "text"), ("count", "value.customer"), ("count", "key")]
    {
        shown += &masked.messages(&[of, ("open", id), more]).await.to_string();
    }
    shown += &masked.task("send", &[of], &[("id", id)]).await.to_string();
    assert!(
        shown.contains("orderId") && !shown.contains("customer-") && !shown.contains("web"),
        "{shown}"
    );

    let relayed = format!("/admin/v2/persistent/{LETTERS}/examinemessage");
    for (who, status) in [(&masked, 403), (&admin, 200)] {
        assert_eq!(
            lab.screens
                .handle(who.caller.clone(), Method::Get, &relayed, Body::default())
                .await
                .status,
            status
        );
    }
    says(&masked.task("replay", &[of], &[]).await, "masked for you");
    let start = button(&admin.task("replay", &[of], &[]).await).unwrap();
    says(&masked.start(&start).await.unwrap_err(), "masked for you");
}

#[tokio::test(start_paused = true)]
async fn an_idle_topic_is_read_only_when_an_operator_asks() {
    let (lab, idle) = (Lab::new(still()), ("topic", "data/exports/legacy-crm"));
    for from in ["", "live"] {
        says(&lab.messages(&[idle, ("from", from)]).await, "Load it and read");
        says(
            &lab.as_role(Role::Viewer, true)
                .messages(&[idle, ("from", from), ("wake", "true")])
                .await,
            "You cannot load it",
        );
    }
    says(&lab.task("send", &[idle], &[]).await, "Load it and read");
    assert!(
        lab.brokers
            .calls
            .lock()
            .unwrap()
            .iter()
            .all(|call| call.topic.is_none() || !call.effects().loads)
    );
    says(&lab.messages(&[idle, ("wake", "true")]).await, "The newest 100 messages");
}
