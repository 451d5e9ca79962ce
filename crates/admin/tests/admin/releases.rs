//! Older releases of Pulsar: what they lack is named, and never explained or sent.

use crate::lab::{self, Lab, demo};
use pulsarscope_admin::{Error, Wake};
use pulsarscope_client::explain::{Readout, Selection, read_topic};
use pulsarscope_core::internal::http::{Method, Response};
use pulsarscope_engine::change::views::{Ending, Preview};
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::page::View;
use pulsarscope_sim::{Caller, Config};
use pulsarscope_survey::{Scope, Surveyor};
use serde_json::{Value, json};
use std::sync::Arc;

const TOPIC: &str = "shop/carts/item-added";

fn running(version: &'static str, config: Config) -> Arc<Lab> {
    Lab::behind(config, move |request, cluster| match request.url.ends_with("/brokers/version") {
        true => Some(Response::json(200, version)),
        false => cluster(request),
    })
}

fn as_2_10_comes() -> Arc<Lab> {
    let mut config = demo();
    let off = ["topicLevelPoliciesEnabled", "systemTopicEnabled"];
    config.settings.extend(off.map(|key| (key.to_owned(), "false".to_owned())));
    running("2.10.4", config)
}

async fn read(lab: &Arc<Lab>, wake: Wake) -> Readout {
    read_topic(&lab.client(), &TOPIC.parse().unwrap(), wake, &Selection::default()).await.unwrap()
}

fn draft(query: &str) -> PolicyChange {
    PolicyChange::from_query(&View::parse(query)).unwrap()
}

async fn preview(lab: &Arc<Lab>, query: &str) -> Preview {
    let surveyor = Surveyor::new(&lab.client(), Scope::Namespaces(Vec::new()));
    change::preview(&lab.client(), &surveyor, &draft(query)).await.unwrap()
}

async fn save(lab: &Arc<Lab>, query: &str) -> Result<Ending, Error> {
    Ok(lab::save(&lab.client(), &draft(query), None).await?.ending)
}

fn writes(lab: &Lab) -> Vec<Value> {
    let sent = lab.take_requests().into_iter().filter(|request| request.method != Method::Get);
    sent.map(|request| serde_json::from_slice(&request.body).unwrap_or_default()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_a_release_lacks_has_no_value_and_is_not_asked_for() {
    let pause = "dispatcher-pause-on-ack-state-persistent 3.3";
    for (version, lacking, unasked) in [
        (
            "2.10.4",
            vec!["subscription-level-dispatch-rate 2.11", pause, "shadow-topics 3.0"],
            "/entryFilters",
        ),
        ("2.11.2", vec![pause, "shadow-topics 3.0"], "/autoSubscriptionCreation"),
        ("3.0.7", vec![pause], "/dispatcherPause"),
        ("3.3.6", vec![], "/subscriptionExpirationTime"),
        ("5.0.1", vec![], "/nothing"),
    ] {
        let lab = running(version, demo());
        let readout = read(&lab, Wake::Never).await;
        let all = readout.settings.explain_all();
        readout.compare_applied(&lab.client(), &all).await;
        let mut found = Vec::new();
        for explanation in all.iter().filter(|explanation| explanation.value().is_none()) {
            let release = json!(explanation)["needs"].as_str().unwrap().to_owned();
            assert_eq!(explanation.text, format!("needs Pulsar {release}"));
            assert!(explanation.sentence().ends_with(&format!("this broker runs {version}.")));
            found.push(format!("{} {release}", explanation.key()));
        }
        let later = [
            ("auto-update-schema-with-replicator 5.0", "5"),
            ("scalable-topic-auto-scale 5.0", "5"),
            ("allowed-topic-property-keys-for-metrics 4.2", "4"),
            ("allowed-clusters 3.0.6", "3"),
        ];
        let later = later.into_iter().filter(|(_, major)| version < *major).map(|(named, _)| named);
        let mut lacking = Vec::from_iter(lacking.into_iter().chain(later));
        lacking.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, lacking, "{version}");
        assert!(lab.take_requests().iter().all(|request| !request.url.contains(unasked)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_level_or_field_that_a_release_lacks_is_named_and_never_sent() {
    let (topic, namespace) = (format!("topic={TOPIC}"), "namespace=shop/carts");
    let pause = "dispatcher-pause-on-ack-state-persistent&f.value=on";
    for (version, change, place, release) in [
        ("3.0.7", pause, namespace, "3.3"),
        ("3.0.7", pause, &topic, "3.3"),
        ("3.0.7", pause, "level=broker", "3.3"),
        ("3.0.7", "subscription-expiration-time&f.value=1h", &topic, "4.2"),
        ("3.0.7", "subscription-expiration-time&json=null", &topic, "4.2"),
        ("3.0.7", "replication-clusters&level=topic-global&f.value=us-east", &topic, "4.0.7"),
        ("3.0.7", "delayed-delivery&f.max-delay=1h", namespace, "3.3"),
        ("2.11.2", "offload-policies&f.driver=filesystem&f.age=1h", namespace, "3.0"),
        ("2.11.2", "entry-filters-per-topic&f.value=mine", namespace, "3.0"),
        ("2.10.4", "schema-validation-enforced&f.value=on", &topic, "2.11"),
        ("2.10.4", "inactive-topic-policies&f.enabled=off", "level=broker", "2.11"),
    ] {
        let (lab, query) = (running(version, demo()), format!("policy={change}&{place}"));
        let needs = format!("needs Pulsar {release}, and this broker runs {version}");
        let preview = preview(&lab, &query).await;
        let why = preview.unavailable.or(preview.problem).unwrap_or_default();
        assert!(why.contains(&needs) && preview.plan.is_none(), "{query}: {why}");
        assert!(save(&lab, &query).await.unwrap_err().to_string().contains(&needs), "{query}");
        assert_eq!(writes(&lab), [] as [Value; 0]);
    }

    let (lab, query) =
        (running("3.0.7", demo()), format!("policy=delayed-delivery&{namespace}&f.tick=2s"));
    assert!(preview(&lab, &query).await.fields.iter().all(|field| field.key != "max-delay"));
    assert_eq!(save(&lab, &query).await, Ok(Ending::Saved));
    assert_eq!(writes(&lab), [json!({"active": true, "tickTime": 2000})]);
}

#[tokio::test(start_paused = true)]
async fn without_topic_policies_the_other_levels_explain_and_can_be_changed() {
    let lab = as_2_10_comes();
    let readout = read(&lab, Wake::IfNeeded).await;
    let settings = "topicLevelPoliciesEnabled=false, systemTopicEnabled=false";
    assert!(matches!(&readout.notes[..], [note] if note.contains(settings)), "{:?}", readout.notes);
    assert_eq!(readout.settings.explain("message-ttl").unwrap().value(), Some(&json!(86_400)));
    // Only an owner that is there already is asked, since it may run a later release.
    let cold = "shop/launch/stock-alerts".parse().unwrap();
    let readout = read_topic(&lab.client(), &cold, Wake::IfNeeded, &Selection::default()).await;
    assert!(readout.is_ok_and(|readout| readout.owner.is_none() && !readout.asleep));
    let owners = lab.client().ownership(Some(cold.namespace())).await.unwrap();
    assert!(owners.iter().all(|bundle| bundle.owner.is_none()));

    let refused = preview(&lab, &format!("policy=max-producers&topic={TOPIC}&f.value=3")).await;
    assert!(refused.unavailable.unwrap().contains(settings));
    assert_eq!(refused.instead.as_deref(), Some("namespace"));
    let instead = format!("policy=max-producers&topic={TOPIC}&level=namespace&f.value=3");
    assert_eq!(save(&lab, &instead).await, Ok(Ending::Saved));

    // This token cannot read the settings, and learns it from Pulsar's refusals.
    let tenant = json!({"adminRoles": ["shopkeeper"], "allowedClusters": ["us-east"]});
    let update = pulsarscope_client::routes::UPDATE_TENANT;
    let update = pulsarscope_client::call::Call::new(update).argument("shop").json(&tenant);
    lab.client().send(&pulsarscope_client::Target::Service, &update).await.unwrap();
    *lab.caller.lock().unwrap() = Caller::Role("shopkeeper".to_owned());
    let notes = read(&lab, Wake::Never).await.notes;
    assert_eq!(notes.iter().filter(|note| note.contains("systemTopicEnabled")).count(), 1);
}
