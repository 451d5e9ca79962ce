use crate::{clock, minute, orders};
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_history::changes::{Findings, OwnWrite, Policies, Settings, Shifts, Target};
use pulsarscope_history::{Event, Figure, Figures, MINUTE, Subject, stories};
use serde_json::json;
use std::collections::BTreeMap;

fn told(events: Vec<Event>) -> Vec<String> {
    stories(events).iter().rev().map(|story| story.headline(&clock)).collect()
}

pub fn stalled(subscription: &str) -> Finding {
    let finding = Finding::new(
        "stalled",
        Severity::Danger,
        "It has stalled",
        "Nothing is sent.",
        "Unload it.",
    );
    Finding {
        subscription: Some(subscription.to_owned()),
        ..finding.about(&"shop/orders/paid".parse().unwrap())
    }
}

#[test]
fn a_policy_is_changed_outside_unless_this_gateway_wrote_that_policy_then() {
    let kept = |days: u32| {
        let retention = json!({"retentionTimeInMinutes": days * 1440, "retentionSizeInMB": -1});
        BTreeMap::from([("retention".to_owned(), retention)])
    };
    for (written, is_told) in [
        (None, true),
        (Some((minute(5) + 1, "retention")), false),
        (Some((minute(5) + 1, "message-ttl")), true),
        (Some((minute(4), "retention")), true),
    ] {
        let own = Vec::from_iter(
            written.map(|(at, key)| OwnWrite { at, target: Target::Policy(orders(), key) }),
        );
        let mut policies = Policies::default();
        assert_eq!(policies.compare(&orders(), minute(5), kept(7), &own), []);
        let events = policies.compare(&orders(), minute(6), kept(1), &own);
        assert_eq!(events.len(), usize::from(is_told), "{written:?}");
        for event in events {
            let (old, new) = event.values().unwrap();
            assert!(old.contains("7 days") && new.contains("1 day"), "{old}, {new}");
            assert_eq!((event.after, event.at), (Some(minute(5)), minute(6)));
        }
    }
}

#[test]
fn a_setting_is_told_once_for_all_brokers_also_across_a_restart() {
    let read = |at, value: &str| {
        let values = BTreeMap::from([("dispatcherMaxReadBatchSize".to_owned(), value.to_owned())]);
        ["a:1", "b:1"].map(|id| (id.to_owned(), minute(at), values.clone()))
    };
    let mut settings = Settings::default();
    assert_eq!(settings.compare(read(0, "100"), &[]), []);
    let mut settings: Settings =
        serde_json::from_value(serde_json::to_value(settings).unwrap()).unwrap();
    assert_eq!(
        told(settings.compare(read(2, "5"), &[])),
        ["dispatcherMaxReadBatchSize changed on 2 brokers: 100 → 5"]
    );
}

#[test]
fn a_finding_clears_only_once_it_has_stayed_away_while_it_was_looked_for() {
    // One character for each minute: found, not found, or not looked for.
    for (minutes, expected) in [
        ("xx..", &["billing on shop/orders/paid: it has stalled"][..]),
        ("xx..xx....", &["billing on shop/orders/paid: it has stalled, until 03:06"]),
        ("xx??????xx", &["billing on shop/orders/paid: it has stalled"]),
        ("x????....", &["billing on shop/orders/paid: it has stalled, until 03:05"]),
    ] {
        let (mut findings, mut events, finding) =
            (Findings::default(), Vec::new(), stalled("billing"));
        for before in 1..5 {
            findings.compare(&[], true, minute(0) - (5 - before) * MINUTE, MINUTE);
        }
        for (now, seen) in (0..).map(minute).zip(minutes.chars()) {
            let found = Vec::from_iter((seen == 'x').then_some(&finding));
            events.extend(findings.compare(&found, seen != '?', now, 3 * MINUTE).0);
        }
        assert_eq!(told(events), expected, "{minutes}");
    }
}

#[test]
fn the_first_findings_are_told_together_and_not_as_having_begun_then() {
    let all = ["a", "b", "c", "d"].map(stalled);
    let (events, _) = Findings::default().compare(&Vec::from_iter(&all), false, minute(0), MINUTE);
    let words = "Found in the first minutes of watching: a on shop/orders/paid: it has stalled, and 3 more findings";
    assert_eq!(told(events), [words]);
}

#[test]
fn only_a_large_and_lasting_change_of_steady_traffic_is_sharp() {
    for (steady, then, expected) in [
        (
            [900.0; 12],
            &[90.0; 5][..],
            &["Publishing in shop/orders fell from 900 msg/s to 90 msg/s"][..],
        ),
        ([900.0; 12], &[0.0, 0.0, 900.0, 900.0], &[]),
        ([900.0; 12], &[600.0; 5], &[]),
        ([1.0; 12], &[9.0; 5], &[]),
        ([0.0, 0.0, 0.0, 900.0, 900.0, 900.0, 0.0, 0.0, 0.0, 900.0, 900.0, 900.0], &[0.0; 5], &[]),
    ] {
        let (mut shifts, mut events) = (Shifts::default(), Vec::new());
        for (now, rate) in (0..).map(minute).zip(steady.iter().chain(then)) {
            let figures = Figures::default().with(Figure::Published, *rate);
            events.extend(shifts.compare(&[(Subject::Namespace(orders()), figures)], now));
        }
        assert!(
            events.iter().all(|event| (event.after, event.at) == (Some(minute(11)), minute(12)))
        );
        assert_eq!(told(events), expected, "{steady:?} {then:?}");
    }
}
