use crate::{clock, map, minute, orders, seeded};
use proptest::prelude::*;
use pulsarscope_history::changes::{LastSeen, Loads, OwnMove, Sighting};
use pulsarscope_history::{Cause, Event, Focus, Subject, stories};
use std::collections::BTreeMap;

/// Pulsar's defaults.
const SETTINGS: [(&str, &str); 5] = [
    (
        "loadBalancerLoadSheddingStrategy",
        "org.apache.pulsar.broker.loadbalance.impl.ThresholdShedder",
    ),
    ("loadBalancerBrokerThresholdShedderPercentage", "10"),
    ("loadBalancerBundleUnloadMinThroughputThreshold", "10"),
    ("loadBalancerAvgShedderLowThreshold", "15"),
    ("loadBalancerNamespaceBundleMaxTopics", "1000"),
];

#[derive(Default)]
struct Night {
    seen: LastSeen,
    events: Vec<Event>,
    settings: Vec<(&'static str, &'static str)>,
    /// Of the first broker; the others use 20%.
    usage: Option<f64>,
    own: Vec<OwnMove>,
}

impl Night {
    /// Each reading is `brokers owners`, a minute after the one before.
    fn of(mut self, readings: &[&str]) -> Self {
        let all = SETTINGS.iter().chain(&self.settings);
        let settings =
            &BTreeMap::from_iter(all.map(|(key, value)| ((*key).to_owned(), (*value).to_owned())));
        for (now, reading) in (0..).map(minute).zip(readings) {
            let (brokers, owners) = reading.split_once(' ').unwrap();
            let map = map(brokers, owners);
            let shares = [self.usage.unwrap_or(0.2)].into_iter().chain(std::iter::repeat(0.2));
            let usage = map.brokers.iter().map(|own| own.name.id.clone()).zip(shares).collect();
            self.events.extend(self.seen.brokers.compare(&map, &BTreeMap::new(), now));
            let sighting =
                Sighting { now, loads: Loads { map, usage }, lag: 0, settings, own: &self.own };
            self.events.extend(self.seen.owners.compare(sighting, &self.seen.brokers));
        }
        self
    }

    fn told(&self) -> Vec<String> {
        let brief = |words: String| words.replace("shop/orders/", "").replace("0000000", "");
        stories(self.events.clone())
            .iter()
            .rev()
            .map(|story| brief(story.headline(&clock)))
            .collect()
    }
}

#[test]
fn what_belongs_together_is_told_as_one() {
    for (readings, expected) in [
        (&["123 123-", "123 123-"][..], &[][..]),
        // An owner that is not known for a while has not moved.
        (&["123 1223", "123 1??3", "123 1223"], &[]),
        (&["123 ????", "123 1223"], &[]),
        (
            &["123 1223", "123 1??3", "13 1--3", "13 13-3", "123 13-3"],
            &[
                "broker-2 left at 03:02; 1 bundle moved and 1 bundle left without an owner; broker-2 joined at 03:04",
            ],
        ),
        (&["12 1-", "12 12"], &["0x8_0xffffffff was given to broker-2, at a lookup"]),
        (
            &["12 12", "12 1-", "12 11"],
            &[
                "0x8_0xffffffff moved from broker-2 to broker-1, for no reason that the figures show",
            ],
        ),
        (
            &["12 1", "12 12"],
            &["1 bundle split and 1 bundle moved, for no reason that the figures show"],
        ),
    ] {
        assert_eq!(Night::default().of(readings).told(), expected, "{readings:?}");
    }
}

#[test]
fn shedding_is_inferred_only_where_the_loads_and_thresholds_allow_it() {
    let average = ("loadBalancerLoadSheddingStrategy", "a.AvgShedder");
    for (usage, setting, kind, words) in [
        (
            0.8,
            None,
            "load-manager",
            "broker-1 used 80% of its CPU or network and carried 60 MB/s, and the mean was 40%. ThresholdShedder acts from 10 points over the mean.",
        ),
        (0.25, None, "unexplained", "the mean was 22%"),
        (
            0.8,
            Some(("loadBalancerBundleUnloadMinThroughputThreshold", "100")),
            "unexplained",
            "with 105 MB/s to move",
        ),
        (0.8, Some(("loadBalancerSheddingEnabled", "false")), "unexplained", "switched off"),
        (0.36, Some(average), "load-manager", "the idlest was 20%. AvgShedder acts from 15 points"),
        (0.25, Some(average), "unexplained", "the idlest was 20%"),
        (
            0.2,
            Some(("loadBalancerLoadSheddingStrategy", "a.TransferShedder")),
            "load-manager",
            "the mean was 30 MB/s",
        ),
    ] {
        let night =
            Night { usage: Some(usage), settings: Vec::from_iter(setting), ..Night::default() };
        let [event] = &night.of(&["123 112-", "123 132-"]).events[..] else {
            panic!("{setting:?}")
        };
        let detail = event.detail(&clock);
        assert_eq!(serde_json::to_value(event).unwrap()["cause"]["kind"], kind, "{detail}");
        assert!(detail.starts_with("Inferred: ") && detail.contains(words), "{detail}");
        assert!(detail.ends_with("It happened between 03:00 and 03:01."), "{detail}");
    }
    let night =
        Night { settings: vec![("loadBalancerNamespaceBundleMaxTopics", "6")], ..Night::default() };
    let detail = night.of(&["1 1", "1 11"]).events[0].detail(&clock);
    assert!(
        detail.contains(
            "the load manager did it. Against the thresholds for splitting: topics 7 of 6."
        ),
        "{detail}"
    );
}

#[test]
fn a_job_explains_only_the_moves_of_its_time_and_a_tenant_is_not_told_its_name() {
    let cause =
        Cause::Gateway { by: "oncall".into(), job: Some("1".into()), title: "Preload a/b".into() };
    let own =
        OwnMove { at: minute(0) + 9000, namespace: orders(), range: None, is_split: false, cause };
    let night = Night { own: vec![own], ..Night::default() }
        .of(&["12 11", "12 --", "12 22", "12 22", "12 21"]);
    assert_eq!(night.told()[0], "2 bundles moved, by the job “Preload a/b” of oncall");
    assert!(night.told()[1].ends_with("for no reason that the figures show"));

    let within = |tenant: &str| {
        Vec::from_iter(
            night.events.iter().filter_map(|own| own.clone().within(&[tenant.to_owned()])),
        )
    };
    let shown = serde_json::to_string(&within("shop")).unwrap();
    assert!(!["oncall", "a/b", "MB/s"].iter().any(|word| shown.contains(word)), "{shown}");
    assert_eq!((within("shop").len(), within("iot").len()), (night.events.len(), 0));
}

#[test]
fn a_topic_s_timeline_has_its_own_bundle_and_the_broker_that_explains_it() {
    let all = stories(Night::default().of(&["123 1223", "13 1133"]).events);
    let subject = Subject::Topic("shop/orders/paid".parse().unwrap());
    let narrowed =
        |hash| all[0].clone().narrowed(&Focus { subject: subject.clone(), hashes: vec![hash] });
    assert_eq!(
        narrowed(0x5000_0000).unwrap().headline(&clock),
        "broker-2 left at 03:01; 1 bundle moved"
    );
    assert_eq!(narrowed(1), None);
}

#[test]
fn a_bundle_keeps_moving_from_its_third_move_that_has_no_plain_cause() {
    let findings = |readings| Night::default().of(readings).seen.owners.findings();
    assert!(findings(&["12 11", "12 21", "12 11"]).is_empty());
    assert!(findings(&["12 11", "12 21", "12 11", "2 22"]).is_empty());
    let [finding] = &findings(&["12 11", "12 21", "12 -1", "12 11", "12 21"])[..] else { panic!() };
    assert!(
        finding.evidence.contains("moved 3 times in the last 3 hours, off broker-1 and broker-2")
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_moves_lead_from_the_first_map_to_the_last(all in prop::collection::vec("[123?-]{4}", 0..20), last in "[123-]{4}") {
        let readings = ["1231".to_owned()].into_iter().chain(all).chain([last.clone()]);
        let readings = Vec::from_iter(readings.map(|owners| format!("123 {owners}")));
        let night = Night::default().of(&Vec::from_iter(readings.iter().map(String::as_str)));
        let mut owners = ['1', '2', '3', '1'];
        for event in &night.events {
            let (Subject::Bundle(_, range), pulsarscope_history::What::Moved { to, .. }) = (&event.subject, &event.what) else { panic!() };
            owners[(range.lower() >> 30) as usize] = to.as_ref().map_or('-', |own| own.label.chars().last().unwrap());
        }
        prop_assert_eq!(String::from_iter(owners), last);
    }
}
