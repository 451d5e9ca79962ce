//! Brokers of different releases, and what an upgrade would change.

use crate::lab::{Lab, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::{Wake, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::version::Version;
use pulsarscope_service::doctor::examine;
use pulsarscope_sim::Config;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use std::collections::BTreeSet;

const SECOND: &str = "broker-2.us-east.example:8080";

#[tokio::test(start_paused = true)]
async fn an_explanation_follows_the_release_of_the_topics_own_broker() {
    let lab = Lab::of(None);
    lab.brokers.simulator.upgrade(SECOND, Version(5, 0, 1));
    let mut seen = BTreeSet::new();
    for name in [
        "orders/cancelled",
        "orders/refunded",
        "payments/declined",
        "payments/chargebacks",
        "carts/abandoned",
        "carts/item-added",
        "orders/paid",
    ] {
        let topic: TopicName = format!("shop/{name}").parse().unwrap();
        let readout =
            read_topic(&lab.client, &topic, Wake::Never, &Selection::default()).await.unwrap();
        let text = readout.settings.explain("auto-update-schema-with-replicator").unwrap().text;
        seen.insert((readout.owner.as_deref() == Some(SECOND), text.contains("needs Pulsar 5")));
    }
    assert_eq!(seen, BTreeSet::from([(false, true), (true, false)]));
}

#[tokio::test(start_paused = true)]
async fn brokers_that_differ_are_a_finding_that_gives_no_value_away() {
    let evidence = async |lab: &Lab, code: &str| {
        let surveyor = Surveyor::of_area(&lab.client, &SurveyFilter::Cluster, &[]).await.unwrap();
        let findings = examine(&lab.client, &surveyor, &SurveyFilter::Cluster, 0).await.findings;
        findings.into_iter().find(|own| own.code == code).map(|own| own.evidence)
    };
    let lab = Lab::new(Config::demo(3, 0));
    assert_eq!(evidence(&lab, "mixed-versions").await, None);
    let settings = evidence(&lab, "differing-settings").await.unwrap();
    assert!(settings.contains("broker-3") && !settings.contains("broker-1"), "{settings}");
    lab.brokers.simulator.upgrade(SECOND, Version(5, 0, 1));
    let versions = evidence(&lab, "mixed-versions").await.unwrap();
    assert!(versions.contains(&format!("5.0.1 on {SECOND}.")), "{versions}");
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_changes_the_defaults_that_are_neither_written_nor_overridden() {
    let settings = vec![("maxUnloadPercentage".to_owned(), "0.3".to_owned())];
    let lab = Lab::new(Config { settings, ..Config::demo(3, 0) });
    lab.send(Call::new(routes::SET_DYNAMIC).argument("dispatcherMaxReadBatchSize").argument("100"))
        .await;
    let tab = lab.screen("brokers", &[("tab", "upgrade")]).await;
    for words in [
        "4.2.4 on 3 brokers",
        "4 → 32",
        "ThresholdShedder → AvgShedder",
        "scalable-topic-auto-scale",
    ] {
        says(&tab, words);
    }
    for key in ["maxUnloadPercentage", "dispatcherMaxReadBatchSize", "topicCompactionRetainNullKey"]
    {
        assert!(!tab.to_string().contains(key), "{key}");
    }
    let newest = Lab::new(Config { version: Version(5, 0, 1), ..Config::demo(3, 0) });
    says(&newest.screen("brokers", &[("tab", "upgrade")]).await, "No later release");
}
