//! Tasks that can lose messages, or change nothing, say what they do and do no more.

use crate::lab::{IDLE, Lab, PART, all, button, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::stats::Position;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::sleep;

fn first_cells(screen: &Value) -> Vec<&str> {
    all(screen, "cells").into_iter().map(|cells| cells[0]["text"].as_str().unwrap()).collect()
}

fn after(first: Position, entries: i64) -> Position {
    Position { entry: first.entry + entries, ..first }
}

#[tokio::test(start_paused = true)]
async fn a_skip_from_a_later_message_s_card_names_all_that_goes_and_drops_just_that() {
    let (lab, first) = Lab::with_backlog().await;
    let opened = format!("{}:0:1", after(first, 3));
    let view = [
        ("topic", PART),
        ("from", "cursor"),
        ("cursor", "idle"),
        ("partition", "0"),
        ("open", &opened),
    ];
    let form = lab.follow(&lab.screen("topic-messages", &view).await, "skip").await;
    says(
        &form,
        &format!("drops 6 messages in 4 entries on {PART}: {first} to {}.", after(first, 3)),
    );
    says(&form, "it also drops the 3 before it");
    let batch = (0..3).map(|index| format!("{}:0:{index}", after(first, 3)));
    let ids: Vec<String> =
        (0..3).map(|later| after(first, later).to_string()).chain(batch).collect();
    assert_eq!(first_cells(&form), ids);
    says(&form, "orderId");
    says(&lab.press(&form).await, "Skipped.");
    assert_eq!(lab.head().await, after(first, 4));
}

#[tokio::test(start_paused = true)]
async fn a_skip_is_refused_once_the_cursor_has_moved_even_by_its_own_first_click() {
    let (lab, first) = Lab::with_backlog().await;
    let form = lab.task("skip", &IDLE, &[]).await;
    lab.send(Call::on_topic(routes::SKIP, &PART.parse().unwrap()).argument("idle").argument(1))
        .await;
    says(&lab.press(&form).await, "the cursor has moved");
    assert_eq!(lab.head().await, after(first, 1));

    let form = lab.task("skip", &IDLE, &[]).await;
    let (one, other) = tokio::join!(lab.press(&form), lab.press(&form));
    says(&one, "Skipped.");
    says(&other, "is changing the same just now");
    assert_eq!(lab.head().await, after(first, 2));
}

#[tokio::test(start_paused = true)]
async fn an_operator_who_may_not_read_messages_gets_the_ids_and_no_contents() {
    let (mut lab, first) = Lab::with_backlog().await;
    lab.caller.grants = vec![Grant::everywhere(Role::Operator, false)];
    let form = lab.task("skip", &IDLE, &[("f.count", "4")]).await;
    says(&form, &format!("drops 4 entries on {PART}: {first} to {}.", after(first, 3)));
    says(&form, "goes with all its messages");
    assert!(lab.brokers.calls.lock().unwrap().iter().all(|call| !call.effects().reveals));
    assert!(button(&form).is_some());
}

#[tokio::test(start_paused = true)]
async fn a_reset_to_the_future_or_past_the_end_is_refused() {
    let (lab, _) = Lab::with_backlog().await;
    let beyond = after(lab.ledgers().await.last_entry().unwrap(), 5000).to_string();
    for (to, words) in
        [("2026-01-05 08:40", "in the future"), (&beyond, "past the end"), ("08:40", "Give a date")]
    {
        let form = lab.task("reset", &IDLE, &[("f.to", to)]).await;
        says(&form, words);
        assert_eq!(button(&form), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_says_how_much_it_skips_or_replays_and_a_skip_warns_as_clearing_does() {
    let (lab, first) = Lab::with_backlog().await;
    let loss = "Its consumers never get those messages.";
    says(&lab.task("clear", &IDLE, &[]).await, loss);
    for (to, words, skips) in [
        (&*after(first, 30).to_string(), "It skips about 30 messages", true),
        ("latest", "It skips the whole backlog, about", true),
        ("2026-01-05 08:40 +01:00", "It skips about", true),
        ("earliest", "It replays about 100 messages", false),
    ] {
        let form = lab.task("reset", &IDLE, &[("f.to", to)]).await;
        says(&form, words);
        assert_eq!(form.to_string().contains(loss), skips, "{form}");
        assert_eq!(all(&form, "confirm"), [&json!("idle")]);
    }
}

#[tokio::test(start_paused = true)]
async fn times_are_shown_in_the_zone_that_the_app_names_and_otherwise_in_utc() {
    let (lab, _) = Lab::with_backlog().await;
    let berlin = ("memory", "zone=Europe%2FBerlin&ahead=60");
    let form = lab.task("reset", &IDLE, &[("f.to", "2026-01-05 07:40"), berlin]).await;
    says(&form, "goes to 2026-01-05 08:40:00 CET (2026-01-05 07:40:00 UTC).");
    says(&form, "is in Europe/Berlin");
    lab.press(&form).await;
    let of =
        [("topic", PART), ("subscription", "analytics"), ("from", "cursor"), ("cursor", "idle")];
    for name in ["activity", "topic-traffic", "topic-messages", "topic-schema", "subscription"] {
        let own = lab.screen(name, &[&of[..], &[berlin]].concat()).await["data"].to_string();
        assert!(
            own.contains(" CET") && !own.contains(" UTC") && !own.contains("Z\""),
            "{name}: {own}"
        );
        says(&lab.screen(name, &of).await, " UTC");
    }
}

#[tokio::test(start_paused = true)]
async fn messages_are_read_from_the_other_partitions_when_one_has_just_been_deleted() {
    for (from, is_reported, expected) in
        [("live", false, "Following."), ("live", true, "Following."), ("", true, "0 messages")]
    {
        let lab = Lab::of(None);
        let topic = lab.thinned("fading", &[0, 1, 2, 3]).await;
        let name = topic.to_string();
        let view = [("topic", &*name), ("from", from), ("wake", "true"), ("memory", "opened=1")];
        if is_reported {
            for index in 0..4 {
                lab.send(Call::on_topic(routes::INTERNAL_STATS, &topic.partition(index))).await;
            }
        }
        for _ in 0..if is_reported { 40 } else { 1 } {
            sleep(Duration::from_secs(2)).await;
            lab.screen("topic-partitions", &view[..1]).await;
        }
        let parts = lab.screens.console.surveyor().survey().parts(&topic);
        assert_eq!(parts.iter().all(|part| part.figures.is_some()), is_reported);

        // Sent past the gateway, as when Pulsar finds it inactive.
        lab.send(Call::on_topic(routes::DELETE_TOPIC, &topic.partition(1))).await;
        let first = lab.screen("topic-messages", &view).await;
        assert_eq!(first["data"]["refresh"], "now", "{first}");
        let tab = lab.screen("topic-messages", &view).await;
        says(&tab, "This topic lacks partition 1.");
        says(&tab, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn deleted_partitions_are_counted_named_and_repaired() {
    let lab = Lab::of(None);
    let (thin, emptied) = (lab.thinned("thin", &[0]).await, lab.thinned("emptied", &[]).await);
    let export = "export/topics?format=json&namespace=public/default";
    let rows = lab.ask(Method::Get, export, "").await;
    for topic in [&thin, &emptied] {
        let row = rows.as_array().unwrap().iter().find(|row| row["topic"] == topic.to_string());
        assert_eq!(row.unwrap_or_else(|| panic!("{rows}"))["partitions"], 4);
    }
    says(&lab.screen("topics", &[("q", "public/default/thin")]).await, "3 missing");
    let (thin, emptied) = (thin.to_string(), emptied.to_string());
    for tab in ["partitions", "traffic", "subscriptions", "messages", "manage"] {
        let screen = lab.screen(&format!("topic-{tab}"), &[("topic", &emptied)]).await;
        says(&screen, "4 of 4 partitions are missing.");
        assert!(!screen.to_string().contains("does not exist"), "{screen}");
    }
    let tab = lab.screen("topic-partitions", &[("topic", &thin)]).await;
    says(&tab, "partitions 1, 2 and 3");
    assert_eq!(first_cells(&tab).len(), 4);
    let repair = lab.follow(&tab, "create-missed-partitions").await;
    says(&lab.press(&repair).await, "thin has all its partitions.");
    let tab = lab.screen("topic-partitions", &[("topic", &thin)]).await;
    assert!(!tab["data"].to_string().contains("missing"), "{tab}");
}

#[tokio::test(start_paused = true)]
async fn a_new_subscription_is_on_every_declared_partition() {
    let lab = Lab::of(None);
    for topic in [lab.thinned("thin", &[2]).await, lab.thinned("emptied", &[]).await] {
        let of = [("topic", &*topic.to_string()), ("subscription", "new")];
        says(&lab.press(&lab.task("create-subscription", &of, &[]).await).await, "is created");
        for index in 0..4 {
            let stats = lab.send(Call::on_topic(routes::STATS, &topic.partition(index))).await;
            assert!(stats["subscriptions"]["new"].is_object(), "{stats}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_partition_count_is_asked_for_once_while_the_lists_are_watched() {
    let lab = Lab::of(None);
    let topic = lab.thinned("thin", &[0]).await;
    for _ in 0..60 {
        lab.screen("topics", &[]).await;
        sleep(Duration::from_secs(2)).await;
    }
    let calls = lab.brokers.calls.lock().unwrap();
    let asks =
        |call: &&Call| call.route == routes::PARTITIONS && call.topic.as_ref() == Some(&topic);
    assert_eq!(calls.iter().filter(asks).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_brokers_would_not_take_is_never_called_changed() {
    let lab = Lab::of(None);
    let (size, flag) = ("dispatcherMaxReadBatchSize", "loadBalancerAutoBundleSplitEnabled");
    for (key, value, words) in [(size, "50,000", "in digits alone"), (flag, "yes", "true or false")]
    {
        let form = lab.task("set-setting", &[("f.key", key)], &[("f.value", value)]).await;
        says(&form, words);
        assert_eq!(button(&form), None);
    }
    // Nothing tells that this setting has only 32 bits.
    let form = lab.task("set-setting", &[("f.key", size)], &[("f.value", "5000000000")]).await;
    let acted = lab.press(&form).await;
    says(&acted, "still run with “100”");
    assert!(!acted.to_string().contains("is changed"), "{acted}");
    says(
        &lab.screen("brokers", &[("tab", "settings"), ("q", size)]).await,
        "override not in force",
    );
    let form = lab.task("set-setting", &[("f.key", size)], &[("f.value", "50000")]).await;
    says(&lab.press(&form).await, "is changed");
}

#[tokio::test(start_paused = true)]
async fn a_task_that_the_release_lacks_says_which_it_needs() {
    let of = [("topic", "shop/orders/paid"), ("f.key", "team"), ("f.value", "a")];
    for task in ["set-property", "remove-property"] {
        let form = Lab::of(Some("2.10.4")).task(task, &of, &[]).await;
        says(&form, "needs Pulsar 3.0, and this cluster runs 2.10.4");
        assert_eq!(button(&form), None);
        assert!(button(&Lab::of(Some("3.0.7")).task(task, &of, &[]).await).is_some());
    }
}
