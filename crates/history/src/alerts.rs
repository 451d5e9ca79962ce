//! Findings as alerts for Alertmanager, which routes and silences them.

use crate::changes::{Findings, Open};
use crate::{MINUTE, Subject};
use pulsarscope_client::transport::{Shared, Transport, bounded, boxed, lock};
use pulsarscope_core::internal::diagnosis::Severity;
use pulsarscope_core::internal::http::{Body, Method, Request};
use pulsarscope_core::internal::units::plural;
use serde_json::{Map, Value, json};
use std::sync::Mutex;
use std::time::{Duration, UNIX_EPOCH};

/// An alert that is not sent again ends by itself this long after its holding time, as when the
/// gateway is down.
const LASTS: u64 = 5 * MINUTE;
/// The worst and oldest are sent, and one more for the rest.
const MOST: usize = 200;
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Alertmanager {
    /// Each of a cluster of them is told, as Prometheus does.
    pub urls: Vec<String>,
    pub transport: Shared<dyn Transport>,
    /// The console's address for this cluster, which ends in a slash.
    pub console_url: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Resolved alerts that have not got through yet.
    unsent: Vec<Value>,
    problem: Option<String>,
    failures: u64,
}

pub fn severity_label(severity: Severity) -> &'static str {
    match severity {
        Severity::Danger => "critical",
        Severity::Warning => "warning",
        Severity::Note => "info",
    }
}

fn time(at: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at)).to_string()
}

fn given<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Map<String, Value> {
    let pair = |(name, value): (&str, Option<String>)| Some((name.to_owned(), value?.into()));
    pairs.into_iter().filter_map(pair).filter(|(_, value)| value != "").collect()
}

/// Nothing in them is the gateway's own, so that two gateways make one alert.
fn labels(cluster: &str, open: &Open) -> Map<String, Value> {
    let subject = &open.subject;
    let (subscription, server) = match subject {
        Subject::Subscription(_, name) => (Some(name.clone()), None),
        Subject::Broker(id) | Subject::Bookie(id) => (None, Some(id.clone())),
        _ => (None, None),
    };
    let function = if let Subject::Function(own) = subject { Some(own.to_string()) } else { None };
    given([
        ("alertname", Some("PulsarFinding".to_owned())),
        ("cluster", Some(cluster.to_owned())),
        ("code", Some(open.code.clone())),
        ("severity", Some(severity_label(open.severity).to_owned())),
        ("tenant", subject.tenant().map(str::to_owned)),
        ("namespace", subject.namespace().map(ToString::to_string)),
        ("topic", subject.topic().map(ToString::to_string)),
        ("subscription", subscription),
        ("function", function),
        ("remote", open.remote.clone()),
        ("server", server),
    ])
}

impl Alertmanager {
    pub fn new(urls: Vec<String>, transport: Shared<dyn Transport>, console_url: String) -> Self {
        Self { urls, transport, console_url, state: Mutex::default() }
    }

    /// Why the last alerts did not get through.
    pub fn problem(&self) -> Option<String> {
        lock(&self.state).problem.clone()
    }

    pub fn failures(&self) -> u64 {
        lock(&self.state).failures
    }

    fn alert(&self, cluster: &str, open: &Open, known: Option<String>, ends_at: u64) -> Value {
        let summary = match &open.subject {
            Subject::Cluster => open.headline.clone(),
            subject => format!("{subject}: {}", open.headline),
        };
        let annotations = given([
            ("summary", Some(summary)),
            ("description", Some(open.evidence.clone())),
            ("next_step", Some(open.fix.clone())),
            ("owner", open.owner.clone()),
            ("runbook_url", open.runbook.clone()),
            ("known", known),
        ]);
        json!({
            "labels": labels(cluster, open),
            "annotations": annotations,
            "startsAt": time(open.since),
            "endsAt": time(ends_at),
            "generatorURL": format!("{}{}", self.console_url, open.subject.link()),
        })
    }

    /// Has the next sending resolve those of these that had fired.
    pub fn resolve(&self, cluster: &str, cleared: &[Open], now: u64, hold: u64) {
        let fired = cleared.iter().filter(|open| open.absent_since >= Some(open.since + hold));
        let unsent = &mut lock(&self.state).unsent;
        unsent.extend(fired.map(|open| self.alert(cluster, open, None, now)));
        // Those that are dropped end by themselves.
        unsent.drain(..unsent.len().saturating_sub(MOST));
    }

    pub fn has_resolved(&self) -> bool {
        let state = lock(&self.state);
        !state.unsent.is_empty() && state.problem.is_none()
    }

    /// Those that have lasted for `hold`. One that is absent just now is left to stand, and is not
    /// sent again, so that this gateway does not revive what another has resolved.
    pub fn firing(&self, cluster: &str, findings: &Findings, now: u64, hold: u64) -> Vec<Value> {
        let is_firing = |open: &Open| open.is_present && now >= open.since + hold;
        let mut all = Vec::from_iter(findings.open.iter().filter(|(_, open)| is_firing(open)));
        all.sort_by_key(|(_, open)| (open.severity, open.since));
        let (rest, ends_at) = (all.split_off(MOST.min(all.len())), now + hold + LASTS);
        let more = rest.first().map(|(_, first)| Open {
            subject: Subject::Cluster,
            code: "more-findings".to_owned(),
            headline: format!("{} have no alert of their own", plural(rest.len(), "more finding")),
            evidence: format!("Only the worst and oldest {MOST} are sent."),
            fix: "Open the Overview.".to_owned(),
            remote: None,
            owner: None,
            runbook: None,
            ..(*first).clone()
        });
        let each = all.into_iter().map(|(key, open)| {
            let known = findings.known(key, now);
            let known =
                known.map(|own| format!("{} ({}, until {})", own.reason, own.by, time(own.until)));
            self.alert(cluster, open, known, ends_at)
        });
        each.chain(more.map(|open| self.alert(cluster, &open, None, ends_at))).collect()
    }

    /// Even with none, so that a wrong address shows before the night on which it matters.
    pub async fn send(&self, firing: Vec<Value>) {
        let resolved = std::mem::take(&mut lock(&self.state).unsent);
        let body = Value::from([resolved.clone(), firing].concat()).to_string();
        let post = async |url: &String| {
            let request = Request::new(Method::Post, format!("{url}/api/v2/alerts"));
            let request = Request {
                body: Body::json(body.clone()),
                timeout: TIMEOUT,
                reply_limit: 1 << 20,
                ..request
            };
            crate::prometheus::checked("Alertmanager", url, self.transport.send(request).await)
                .map(drop)
        };
        let posts = self.urls.iter().map(|url| boxed(post(url))).collect();
        let results: Vec<Result<(), String>> = bounded(self.urls.len().max(1), posts).await;
        let mut state = lock(&self.state);
        state.problem = results.into_iter().find_map(Result::err);
        if state.problem.is_some() {
            state.failures += 1;
            state.unsent.splice(..0, resolved);
        }
    }
}
