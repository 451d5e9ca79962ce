//! `/metrics`, in Prometheus's text format. Asking for it causes no call to a broker.

use crate::server::Running;
use pulsarscope_client::transport::lock;
use pulsarscope_history::alerts::severity_label;
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::{Caller, Guard};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// Requests and the time they took, by kind and status.
#[derive(Default)]
pub struct Counts(Mutex<BTreeMap<(&'static str, u16), Tally>>);

type Tally = (u64, Duration);

fn family(
    name: &str,
    kind: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, f64)>,
) -> String {
    let lines: String = samples
        .into_iter()
        .map(|(labels, value)| format!("pulsarscope_{name}{labels} {value}\n"))
        .collect();
    format!("# HELP pulsarscope_{name} {help}\n# TYPE pulsarscope_{name} {kind}\n{lines}")
}

/// No label comes from the cluster, so their number does not grow with it.
fn history(clusters: &[&Screens], caller: &Caller) -> String {
    let each = |figure: &dyn Fn(&Screens) -> Option<f64>| {
        let sample =
            |own: &&Screens| Some((format!("{{cluster=\"{}\"}}", own.console.name), figure(own)?));
        Vec::from_iter(clusters.iter().filter_map(sample))
    };
    let counts = |own: &Screens| Guard::new(own.console.clone(), caller.clone()).finding_counts();
    let findings = clusters.iter().flat_map(|own| {
        counts(own).into_iter().flatten().map(|((code, severity, known), count)| {
            let (name, severity) = (&own.console.name, severity_label(severity));
            let labels = format!(
                "{{cluster=\"{name}\",code=\"{code}\",severity=\"{severity}\",known=\"{known}\"}}"
            );
            (labels, count as f64)
        })
    });
    let flag = |holds: bool| f64::from(u8::from(holds));
    [
        family("findings", "gauge", "Problems that are found now.", findings),
        family(
            "findings_followed",
            "gauge",
            "1 while problems are being looked for.",
            each(&|own| Some(flag(counts(own).is_some()))),
        ),
        family(
            "history_bytes",
            "gauge",
            "The room that the history takes.",
            each(&|own| Some(own.console.recorder.history.bytes() as f64)),
        ),
        family(
            "history_seconds_total",
            "counter",
            "Time spent recording.",
            each(&|own| Some(own.console.recorder.busy_ms() as f64 / 1000.0)),
        ),
        family(
            "history_failures_total",
            "counter",
            "Writes that the history's file did not take.",
            each(&|own| Some(own.console.recorder.history.failures() as f64)),
        ),
        family(
            "alertmanager_failures_total",
            "counter",
            "Sendings that did not reach every Alertmanager.",
            each(&|own| Some(own.console.recorder.alertmanager.as_ref()?.failures() as f64)),
        ),
    ]
    .concat()
}

/// What goes wrong without any request failing.
fn upkeep(running: &Running) -> String {
    let flag = |holds: bool| (String::new(), f64::from(u8::from(holds)));
    let others = running.gateway.sharing.as_ref().map(|sharing| sharing.others());
    [
        family(
            "configuration_usable",
            "gauge",
            "0 while the configuration or the certificate is bad, and older ones stay in force.",
            [flag(running.is_configuration_usable.load(Ordering::Relaxed))],
        ),
        family(
            "sharing_in_touch",
            "gauge",
            "1 while the topic that gateways share works.",
            others.map(|others| flag(others.is_some())),
        ),
        family(
            "sharing_others",
            "gauge",
            "Other gateways that are heard on it.",
            others.map(|others| (String::new(), others.unwrap_or(0) as f64)),
        ),
    ]
    .concat()
}

impl Counts {
    pub fn add(&self, kind: &'static str, status: u16, took: Duration) {
        let mut all = lock(&self.0);
        let (count, sum) = all.entry((kind, status)).or_default();
        (*count, *sum) = (*count + 1, *sum + took);
    }

    pub fn report(&self, running: &Running, caller: &Caller) -> String {
        let (gateway, under_way) = (&running.gateway, running.under_way());
        let counts = lock(&self.0).clone();
        let requests = |figure: fn(&Tally) -> f64| {
            counts.iter().map(move |((kind, status), own)| {
                (format!("{{kind=\"{kind}\",status=\"{status}\"}}"), figure(own))
            })
        };
        let visible = gateway
            .clusters
            .iter()
            .filter(|screens| caller.clusters.contains(&screens.console.name));
        let labels = |screens: &Screens| format!("{{cluster=\"{}\"}}", screens.console.name);
        let sent = visible
            .clone()
            .map(|screens| (labels(screens), screens.console.client().transport().sent() as f64));
        let of_history = history(&Vec::from_iter(visible.clone()), caller);
        let statuses: Vec<_> = visible
            .map(|screens| {
                (labels(screens), Guard::new(screens.console.clone(), caller.clone()).status())
            })
            .collect();
        let surveyed = || statuses.iter().filter(|(_, status)| status.age_ms.is_some());
        [
            family(
                "requests_total",
                "counter",
                "Requests answered.",
                requests(|(count, _)| *count as f64),
            ),
            family(
                "request_seconds_total",
                "counter",
                "Time spent answering them.",
                requests(|(_, sum)| sum.as_secs_f64()),
            ),
            family(
                "requests_under_way",
                "gauge",
                "Requests being answered.",
                [(String::new(), under_way as f64)],
            ),
            family(
                "audit_failures_total",
                "counter",
                "Lines that the audit log did not take.",
                [(String::new(), gateway.audit.failures() as f64)],
            ),
            family("broker_requests_total", "counter", "Requests sent to Pulsar.", sent),
            family(
                "brokers",
                "gauge",
                "Brokers at the last reading.",
                surveyed().map(|(labels, status)| (labels.clone(), status.brokers as f64)),
            ),
            family(
                "brokers_answering",
                "gauge",
                "Those of them that answered.",
                surveyed().map(|(labels, status)| (labels.clone(), status.brokers_answered as f64)),
            ),
            family(
                "survey_age_seconds",
                "gauge",
                "With no viewer it grows to a stats period or, without history and alerts, for good.",
                surveyed().map(|(labels, status)| {
                    (labels.clone(), status.age_ms.unwrap_or(0) as f64 / 1000.0)
                }),
            ),
            of_history,
            upkeep(running),
        ]
        .concat()
    }
}
