//! Settings as code. Each complaint about other tools has its case here.

use crate::lab::{Lab, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::http::Response;
use pulsarscope_engine::settings::{self, Apply, Declared};
use pulsarscope_engine::{Context, Plan, Progress, Report, Request, Unwatched, plan, run};
use pulsarscope_protocol::jobs::{StepReport, StepState, Verdict};
use pulsarscope_sim::{Config, Dialect};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};

const FILE: &str = include_str!("../../../files/tests/files/settings-1.yaml");

fn declared(text: &str) -> Declared {
    let mut declared = Declared::default();
    declared.read("a.yaml", text.as_bytes()).unwrap();
    declared
}

/// Of the namespace `public/new`.
fn file(entry: &str) -> String {
    format!("version: 1\nnamespaces:\n  public/new: {entry}")
}

impl Lab {
    async fn export(&self, name: &str, wake: bool) -> String {
        let export = settings::export(&self.client, &[name.parse().unwrap()], true, wake).await;
        export.unwrap().declared.yaml()
    }

    async fn diff(&self, text: &str) -> Vec<String> {
        let comparison = settings::compare(&self.client, &declared(text), true).await.unwrap();
        Vec::from_iter(comparison.differences.iter().map(|own| own.key_name()))
    }

    async fn plan(&self, text: &str, prune: bool) -> Result<Plan, String> {
        let request =
            Request::Apply(Apply { settings: declared(text), prune, wake: true, only: None });
        plan(&Context::new(&self.client), &request)
            .await
            .map_err(|error| pulsarscope_client::Error::from(error).to_string())
    }

    async fn run(&self, plan: &Plan, progress: &dyn Progress) -> Report {
        run(&Context::new(&self.client), plan, progress).await
    }

    async fn apply(&self, text: &str, prune: bool) {
        let report = self.run(&self.plan(text, prune).await.unwrap(), &Unwatched).await;
        assert!(report.verdict.is_success(), "{} {:#?}", report.words(), report.steps);
    }

    /// By route, since Pulsar's own redirect of a lookup counts as a write too.
    fn writes(&self) -> usize {
        self.brokers
            .calls
            .lock()
            .unwrap()
            .drain(..)
            .filter(|call| call.route.effects.writes)
            .count()
    }
}

#[tokio::test(start_paused = true)]
async fn an_export_has_no_secret_and_no_difference_and_is_the_same_each_time() {
    let lab = Lab::of(None);
    for tenant in ["shop", "iot", "data", "public"] {
        let text = lab.export(tenant, true).await;
        assert!(!text.contains("simulated-secret") && !text.contains("unread"), "{text}");
        assert_eq!((lab.diff(&text).await, lab.export(tenant, true).await), (Vec::new(), text));
    }
    assert_eq!(lab.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_is_applied_and_a_second_run_sends_nothing() {
    let lab = Lab::of(None);
    lab.apply(FILE, false).await;
    assert!(lab.writes() > 15);
    assert!(lab.plan(FILE, true).await.unwrap().is_empty());
    let text = lab.export("shop/returns", true).await;
    for line in [
        "message-ttl: 7d",
        "inactive-topic-policies: {enabled: off",
        "time: unlimited",
        "period: 2s",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
    // What the file leaves out is not written as 0.
    assert!(!text.contains("max-consumers") && !text.contains("compaction"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_new_namespace_gets_the_replication_policy_at_once_whoever_keeps_it() {
    for dialect in [Dialect::Stock, Dialect::Proposals] {
        let lab = Lab::new(Config { dialect, ..Config::demo(3, 0) });
        lab.apply(&file("{policies: {replicate-subscription-state: on}}"), false).await;
        assert!(lab.export("public/new", true).await.contains("replicate-subscription-state: on"));
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_dropped_from_a_file_shows_and_is_unset_only_by_pruning() {
    let lab = Lab::of(None);
    lab.apply(
        &file("{policies: {retention: {time: 1d, size: 1G}, compaction-threshold: 1M}}"),
        false,
    )
    .await;
    let (bare, both) = (file("{}"), ["retention", "compaction-threshold"]);
    lab.apply(&bare, false).await;
    assert_eq!(lab.diff(&bare).await, both);
    lab.apply(&bare, true).await;
    assert_eq!(lab.diff(&bare).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_change_by_hand_is_put_back_and_a_namespaces_grant_is_not_its_topics() {
    let (lab, text) = (
        Lab::of(None),
        file(
            "{policies: {max-producers: 3}, grants: {a: [produce]}, topics: {t: {grants: {b: [consume]}}}}",
        ),
    );
    lab.apply(&text, false).await;
    assert_eq!(lab.diff(&text).await, [""; 0]);
    lab.apply(&file("{policies: {max-producers: 9}}"), false).await;
    assert_eq!(lab.diff(&text).await, ["max-producers"]);
    lab.apply(&text, false).await;
    assert_eq!(lab.diff(&text).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_waits_for_a_broker_that_does_not_know_its_new_topic_yet() {
    let (lab, mut refusals) = (Lab::of(None), 2);
    lab.tamper(move |call, simulated| {
        let is_early = call.route.suffix == "maxProducers" && call.effects().writes && refusals > 0;
        refusals -= i32::from(is_early);
        Ok(if is_early {
            Response::json(404, r#"{"reason": "Topic not found"}"#)
        } else {
            simulated()
        })
    });
    lab.apply(&file("{topics: {t: {policies: {max-producers: 3}}}}"), false).await;
}

#[tokio::test(start_paused = true)]
async fn pruning_spares_what_is_unread_secret_or_of_a_kind_that_is_not_declared() {
    let lab = Lab::of(None);
    let whole = "{properties: {password: x, team: a}, grants: {a: [produce]}, topics: {t: {policies: {max-producers: 3}, subscriptions: [s]}, u: {}}}";
    lab.apply(&file(whole), false).await;
    for (entry, removed) in [
        ("{}", &[][..]),
        ("{properties: {password: <redacted>}}", &["properties.team"]),
        ("{properties: {password: guess, team: a}}", &[]),
        ("{unread: [topics], topics: {t: {unread: [policies]}}}", &[]),
        ("{topics: {t: {subscriptions: []}}}", &["max-producers", "subscriptions.s", "topic"]),
    ] {
        assert_eq!(lab.diff(&file(entry)).await, removed, "{entry}");
    }
    let loss = lab.plan(&file("{topics: {}}"), true).await.unwrap().loss.unwrap();
    assert!(loss.name == "public/new" && loss.words.contains("public/new/u"), "{}", loss.words);
    let one = lab.export("public/new/u", true).await;
    assert!(lab.plan(&one, true).await.unwrap().is_empty(), "{one}");
}

#[tokio::test(start_paused = true)]
async fn an_export_leaves_bundles_unowned_and_marks_what_it_could_not_read() {
    let lab = Lab::of(None);
    let text = lab.export("shop/launch", false).await;
    assert!(text.contains("unread: [policies, schema, subscriptions]"), "{text}");
    assert!(lab.brokers.calls.lock().unwrap().iter().all(|call| call.effects() == routes::PASSIVE));
    assert!(lab.plan(&text, true).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_pulsar_would_refuse_is_refused_with_its_line_before_anything_is_sent() {
    let lab = Lab::of(None);
    let text = file(
        "\n    policies:\n      retention: {time: 1d, size: 1G}\n      persistence: {ensemble: 1, write-quorum: 2, ack-quorum: 2}",
    );
    let error = lab.plan(&text, false).await.err().unwrap();
    assert!(error.starts_with("a.yaml, line 6: `persistence` of public/new"), "{error}");
    assert_eq!(lab.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_effects_name_the_topics_that_inherit_and_not_those_that_override() {
    let lab = Lab::of(None);
    let text = "version: 1\nnamespaces: {shop/carts: {policies: {message-ttl: 1h}}}";
    let apply = Apply { settings: declared(text), ..Apply::default() };
    let comparison = settings::compare(&lab.client, &apply.settings, false).await.unwrap();
    let effects = settings::effects(&lab.client, &apply, &comparison).await.unwrap();
    let found =
        effects.iter().map(|own| (own.topic.local_name(), &*own.from, &*own.to, own.certain));
    assert_eq!(
        Vec::from_iter(found),
        ["item-added", "item-removed"].map(|name| (name, "1 day", "1 hour", true))
    );
    assert!(lab.plan(text, false).await.unwrap().loss.is_some());
}

/// Stops a run once so many steps have ended.
struct StopAfter(AtomicUsize);

impl Progress for StopAfter {
    fn changed(&self, _: usize, step: &StepReport) {
        if matches!(step.state, StepState::Ended(_)) && !self.stopped() {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

#[tokio::test(start_paused = true)]
async fn an_apply_that_ends_after_any_step_is_finished_by_the_next() {
    for steps in 1..14 {
        let lab = Lab::of(None);
        let report = lab.run(&lab.plan(FILE, false).await.unwrap(), &StopAfter(steps.into())).await;
        assert_eq!(report.verdict, Verdict::Stopped, "{steps}");
        lab.apply(FILE, false).await;
        assert_eq!(lab.diff(FILE).await, [""; 0], "{steps}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_someone_changes_after_the_plan_is_not_overwritten() {
    let (lab, text) =
        (Lab::of(None), "version: 1\nnamespaces: {shop/search: {policies: {max-producers: 3}}}");
    let plan = lab.plan(text, false).await.unwrap();
    lab.apply(&text.replace('3', "4"), false).await;
    let report = lab.run(&plan, &Unwatched).await;
    assert!(report.words().contains("has become “4”"), "{}", report.words());
}

#[tokio::test(start_paused = true)]
async fn a_namespace_is_made_like_another_and_one_setting_is_copied_across() {
    let lab = Lab::of(None);
    let view = [
        ("page", "settings"),
        ("tab", "compare"),
        ("f.from", "shop/payments"),
        ("f.to", "shop/payments-eu"),
        ("f.topics", "true"),
    ];
    let page = lab.screen("settings", &view).await;
    says(&page, "does not exist yet");
    says(&lab.press(&page).await, "Every step is done");
    let again = [&view[..], &[("wake", "true")]].concat();
    says(&lab.screen("settings", &again).await, "has all the settings of shop/payments.");

    let page = lab.screen("settings", &[view[0], view[1], view[2], ("f.to", "shop/search")]).await;
    let pick = crate::lab::all(&page, "cells")
        .into_iter()
        .find(|cells| cells[2]["text"] == "deduplication")
        .unwrap();
    let picked = lab
        .ask(
            pulsarscope_core::internal::http::Method::Get,
            &format!("screen/settings{}", pick[0]["href"].as_str().unwrap()),
            "",
        )
        .await;
    lab.writes();
    lab.press(&picked).await;
    let policies = lab
        .send(Call::on_namespace(routes::NAMESPACE_POLICIES, &"shop/search".parse().unwrap()))
        .await;
    assert_eq!((lab.writes(), &policies["deduplicationEnabled"]), (1, &json!(true)));
}
