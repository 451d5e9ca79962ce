//! Retention and the backlog quotas, which Pulsar checks against each other.

use crate::lab::{self, Lab};
use pulsarscope_admin::Error;
use pulsarscope_core::internal::http::{Method, Response, encode};
use pulsarscope_engine::change::views::{Ending, Preview, Receipt};
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::page::View;
use pulsarscope_sim::Config;
use pulsarscope_survey::{Scope, Surveyor};
use std::sync::Arc;

const PLACES: [&str; 3] = [
    "namespace=shop/carts",
    "topic=shop/carts/item-added",
    "topic=shop/carts/item-added&level=topic-global",
];

/// Its brokers' default quota is 512 MiB and one day.
fn config() -> Config {
    let mut config = Config::demo(1, 0);
    let default =
        [("backlogQuotaDefaultLimitGB", "0.5"), ("backlogQuotaDefaultLimitSecond", "86400")];
    config.settings.extend(default.map(|(key, value)| (key.to_owned(), value.to_owned())));
    config
}

fn draft(query: &str) -> PolicyChange {
    PolicyChange::from_query(&View::parse(query)).unwrap()
}

async fn preview(lab: &Arc<Lab>, draft: &PolicyChange) -> Preview {
    let surveyor = Surveyor::new(&lab.client(), Scope::Namespaces(Vec::new()));
    change::preview(&lab.client(), &surveyor, draft).await.unwrap()
}

/// Saves as a user would who takes what is offered.
async fn carry_out(lab: &Arc<Lab>, query: &str) -> Result<Receipt, Error> {
    let mut draft = draft(query);
    let offer = preview(lab, &draft).await.offer;
    for (name, text) in offer.iter().flat_map(|offer| &offer.additions) {
        draft.add(name, text).unwrap();
    }
    let shown = preview(lab, &draft).await;
    assert!(shown.plan.is_some(), "{query} is a dead end: {:?}", shown.problem);
    lab::save(&lab.client(), &draft, Some(&shown.shown)).await
}

fn undoing(change: &str, receipt: &Receipt) -> String {
    let policy = change.split('&').next().unwrap();
    let others =
        receipt.undo_also.iter().map(|(key, json)| format!("&also.{key}={}", encode(json)));
    format!(
        "{policy}&json={}{}",
        encode(receipt.undo.as_ref().unwrap()),
        others.collect::<String>()
    )
}

#[tokio::test(start_paused = true)]
async fn no_change_of_either_and_no_undo_is_a_dead_end() {
    let changes = [
        "policy=retention&f.time=12h&f.size=100MiB",
        "policy=retention&f.time=30d&f.size=1GiB",
        "policy=backlog-quota-age&f.limit=1h",
        "policy=backlog-quota-age&f.limit=90d",
        "policy=backlog-quota-size&f.limit=10MiB",
        "policy=backlog-quota-size&f.limit=8GiB",
    ];
    let mut together = 0;
    for (first_place, place) in
        [(0, 0), (0, 1), (1, 1), (2, 2)].map(|(a, b)| (PLACES[a], PLACES[b]))
    {
        for (first, second) in
            changes.iter().flat_map(|first| changes.map(|second| (first, second)))
        {
            let lab = Lab::new(config());
            carry_out(&lab, &format!("{first}&{first_place}")).await.unwrap();
            let receipt = carry_out(&lab, &format!("{second}&{place}")).await.unwrap();
            if receipt.ending == Ending::Unchanged {
                continue;
            }
            together += usize::from(!receipt.undo_also.is_empty());
            let undo = format!("{}&{place}", undoing(second, &receipt));
            assert_eq!(
                carry_out(&lab, &undo).await.unwrap().ending,
                Ending::Saved,
                "{first}, then {undo}"
            );
        }
    }
    assert!(together > 20, "{together}");
}

#[tokio::test(start_paused = true)]
async fn the_brokers_default_is_named_and_retention_ends_as_it_was() {
    let (lab, place) = (Lab::new(config()), PLACES[0]);
    carry_out(&lab, &format!("policy=retention&f.time=12h&f.size=unlimited&{place}"))
        .await
        .unwrap();
    let age = format!("policy=backlog-quota-age&f.limit=1h&{place}");
    let problem = preview(&lab, &draft(&age)).await.problem.unwrap();
    assert!(
        problem.contains("broker's default") && problem.contains("backlogQuotaDefaultLimitSecond"),
        "{problem}"
    );
    let receipt = carry_out(&lab, &age).await.unwrap();
    assert!(receipt.message.contains("to “1 hour, hold producers”"), "{}", receipt.message);
    assert_eq!(
        preview(&lab, &draft(&format!("policy=retention&{place}"))).await.stored,
        "12 hours"
    );
}

#[tokio::test(start_paused = true)]
async fn a_step_that_fails_leaves_retention_as_it_was_and_says_so() {
    let lab = Lab::behind(config(), |request, cluster| match request.method {
        Method::Delete if request.url.contains("backlogQuota") => Some(Response::empty(503)),
        _ => cluster(request),
    });
    let [namespace, topic, _] = PLACES;
    carry_out(&lab, &format!("policy=retention&f.time=7d&f.size=100MiB&{namespace}"))
        .await
        .unwrap();
    carry_out(&lab, &format!("policy=backlog-quota-size&f.limit=10MiB&{topic}")).await.unwrap();
    let error =
        carry_out(&lab, &format!("policy=backlog-quota-size&json=null&{topic}")).await.unwrap_err();
    assert!(error.to_string().ends_with("Retention is as it was."), "{error}");
    assert_eq!(preview(&lab, &draft(&format!("policy=retention&{topic}"))).await.stored, "not set");
}

#[tokio::test(start_paused = true)]
async fn someone_elses_change_of_the_other_policy_stops_both() {
    let (lab, place) = (Lab::new(config()), PLACES[0]);
    carry_out(&lab, &format!("policy=retention&f.time=7d&f.size=1GiB&{place}")).await.unwrap();
    let both =
        draft(&format!("policy=backlog-quota-size&f.limit=2GiB&also.retention.size=4GiB&{place}"));
    let shown = preview(&lab, &both).await.shown;
    carry_out(&lab, &format!("policy=retention&f.size=9GiB&{place}")).await.unwrap();
    let error = lab::save(&lab.client(), &both, Some(&shown)).await.unwrap_err();
    assert!(error.to_string().contains("someone else has changed"), "{error}");
}
