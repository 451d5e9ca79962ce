use crate::changes::stalled;
use crate::minute;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Request, Response};
use pulsarscope_history::MINUTE;
use pulsarscope_history::alerts::Alertmanager;
use pulsarscope_history::changes::Findings;
use std::sync::Arc;
use std::time::Duration;

const HOLD: u64 = 3 * MINUTE;

struct Nowhere;

impl Transport for Nowhere {
    fn send(&self, _: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async { Err(Error::new(ErrorKind::Unreachable, "refused")) })
    }

    fn now(&self) -> u64 {
        0
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

fn gateway(url: &str) -> Alertmanager {
    Alertmanager::new(Vec::new(), Arc::new(Nowhere), url.to_owned())
}

#[test]
fn an_alert_fires_after_the_holding_time_with_the_same_labels_from_every_gateway() {
    let (mut findings, finding) = (Findings::default(), stalled("a\"b"));
    findings.compare(&[&finding], true, minute(0), HOLD);
    assert!(gateway("").firing("prod", &findings, minute(2), HOLD).is_empty());
    let [one, other] = ["https://a/", "https://b/"]
        .map(|url| gateway(url).firing("prod", &findings, minute(3), HOLD).remove(0));
    assert_eq!(one["labels"], other["labels"]);
    assert_eq!(
        [&one["labels"]["subscription"], &one["annotations"]["next_step"]],
        ["a\"b", "Unload it."]
    );
    assert!(one["generatorURL"].as_str().unwrap().starts_with("https://a/?page=subscription&"));

    findings.compare(&[], true, minute(4), HOLD);
    assert!(gateway("").firing("prod", &findings, minute(4), HOLD).is_empty());
}

#[test]
fn only_what_fired_is_resolved() {
    for (lasted, is_resolved) in [(2, false), (3, true)] {
        let (mut findings, alertmanager) = (Findings::default(), gateway(""));
        findings.compare(&[&stalled("a")], true, minute(0), HOLD);
        findings.compare(&[], true, minute(lasted), HOLD);
        let (_, cleared) = findings.compare(&[], true, minute(9), HOLD);
        alertmanager.resolve("prod", &cleared, minute(9), HOLD);
        assert_eq!((cleared.len(), alertmanager.has_resolved()), (1, is_resolved));
    }
}

#[test]
fn a_flood_is_two_hundred_alerts_and_one_for_the_rest() {
    let (mut findings, all) =
        (Findings::default(), Vec::from_iter((0..250).map(|own| stalled(&own.to_string()))));
    findings.compare(&Vec::from_iter(&all), true, minute(0), HOLD);
    let firing = gateway("").firing("prod", &findings, minute(3), HOLD);
    assert_eq!(firing.len(), 201);
    assert_eq!(
        firing[200]["annotations"]["summary"],
        "50 more findings have no alert of their own"
    );
}
