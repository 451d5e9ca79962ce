//! Series from the user's Prometheus or VictoriaMetrics. They are fetched beside the pages, so that
//! a slow server holds none up, and all viewers share each answer.

mod queries;

pub use queries::{Labels, queries};

use crate::{Figure, Grid, MINUTE, Series, Subject};
use event_listener::Event;
use futures_util::future::select;
use pulsarscope_client::transport::{Shared, Transport, bounded, boxed, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Query, Request, Response};
use pulsarscope_core::internal::input::clipped;
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

const AT_ONCE: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(30);
/// A page waits so long, and then shows what it has.
const PAGE_WAIT_MS: u64 = 1500;
const FRESH_MS: u64 = 30_000;
/// An answer is dropped this long after the last look at it.
const KEPT_MS: u64 = MINUTE;
const MOST_KEPT: usize = 200;

pub struct Prometheus {
    /// What `/api/v1/query_range` follows.
    pub url: String,
    pub labels: Labels,
    transport: Shared<dyn Transport>,
    wanted: Mutex<BTreeMap<Key, Wanted>>,
    event: Event,
}

/// A subject, Pulsar's name for its cluster, and the times.
type Key = (Subject, String, Grid);
pub type Answer = Result<Shared<Series>, String>;

struct Wanted {
    first_at: u64,
    last_at: u64,
    /// With when it came.
    answer: Option<(u64, Answer)>,
}

/// The body of a successful reply, or else a clause about the server. The client's own errors
/// advise on reaching Pulsar.
pub fn checked(name: &str, url: &str, reply: Result<Response, Error>) -> Result<Vec<u8>, String> {
    let problem = match reply {
        Ok(reply) if reply.is_success() => return Ok(reply.body),
        Ok(Response { status: 401 | 403, .. }) => "refused the credentials".to_owned(),
        Ok(Response { status: 404, .. }) => "has no such API at that path".to_owned(),
        Ok(reply) => {
            let json: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
            let why = json.get("error").unwrap_or(&json).as_str().map(|why| clipped(why, 200));
            format!(
                "answered {}{}",
                reply.status,
                why.map(|why| format!(" ({why})")).unwrap_or_default()
            )
        }
        Err(error) => match error.kind() {
            ErrorKind::Timeout => "did not answer in time".to_owned(),
            ErrorKind::Unreachable => "cannot be reached".to_owned(),
            _ => format!("could not be asked: {error}"),
        },
    };
    Err(format!("{name} at {url} {problem}"))
}

/// Times in milliseconds, with their values.
fn points(body: &[u8]) -> Option<Vec<(u64, f64)>> {
    let json: Value = serde_json::from_slice(body).ok()?;
    let series = json.pointer("/data/result")?.as_array()?.first();
    let values = series.and_then(|own| own.get("values")?.as_array()).into_iter().flatten();
    let point = |pair: &Value| {
        Some(((pair.get(0)?.as_f64()? * 1000.0) as u64, pair.get(1)?.as_str()?.parse().ok()?))
    };
    values.map(point).collect()
}

impl Prometheus {
    pub fn new(url: String, labels: Labels, transport: Shared<dyn Transport>) -> Self {
        Self { url, labels, transport, wanted: Mutex::default(), event: Event::new() }
    }

    /// `None` while it is still being asked.
    pub async fn series(&self, subject: &Subject, cluster: &str, grid: Grid) -> Option<Answer> {
        let (key, now) = ((subject.clone(), cluster.to_owned(), grid), self.transport.now());
        let first_at = {
            let mut all = lock(&self.wanted);
            all.retain(|_, own| now < own.last_at + KEPT_MS);
            if all.len() >= MOST_KEPT && !all.contains_key(&key) {
                let stalest =
                    all.iter().min_by_key(|(_, own)| own.last_at).map(|(key, _)| key.clone());
                all.retain(|key, _| Some(key) != stalest.as_ref());
            }
            let own = all.entry(key.clone()).or_insert(Wanted {
                first_at: now,
                last_at: now,
                answer: None,
            });
            own.last_at = now;
            own.first_at
        };
        self.event.notify(usize::MAX);
        let known = || Some(lock(&self.wanted).get(&key)?.answer.clone()?.1);
        let answered = async {
            while let (listener, None) = (self.event.listen(), known()) {
                listener.await;
            }
        };
        let wait = Duration::from_millis((first_at + PAGE_WAIT_MS).saturating_sub(now));
        select(std::pin::pin!(answered), self.transport.sleep(wait)).await;
        known()
    }

    /// Never returns.
    pub async fn run(&self) {
        loop {
            let listener = self.event.listen();
            let is_due = |own: &Wanted| {
                own.answer.as_ref().is_none_or(|(at, _)| own.last_at >= at + FRESH_MS)
            };
            let due = {
                let all = lock(&self.wanted);
                let due = all.iter().filter(|(_, own)| is_due(own));
                // Someone who drags across a chart has left the earlier ranges behind.
                due.max_by_key(|(_, own)| (own.answer.is_none(), own.last_at))
                    .map(|(key, _)| key.clone())
            };
            let Some(key) = due else {
                listener.await;
                continue;
            };
            let answer = self.fetch(&key).await.map(Shared::new);
            if let Some(own) = lock(&self.wanted).get_mut(&key) {
                own.answer = Some((self.transport.now(), answer));
            }
            self.event.notify(usize::MAX);
        }
    }

    /// Each point is the value in the middle of its step.
    async fn fetch(&self, (subject, cluster, grid): &Key) -> Result<Series, String> {
        let (first, now) = (grid.start + grid.step / 2, self.transport.now());
        let seconds = |at: u64| (at / 1000).to_string();
        let ask = async |(figure, query): (Figure, String)| {
            let query = Query::default()
                .with("query", &query)
                .with("start", &seconds(first))
                .with("end", &seconds((grid.end() - grid.step / 2).min(now).max(first)))
                .with("step", &seconds(grid.step))
                // Or VictoriaMetrics moves the points to times of its own.
                .with("nocache", "1");
            let request = Request::new(
                Method::Get,
                format!("{}/api/v1/query_range{}", self.url, query.suffix()),
            );
            let reply = self
                .transport
                .send(Request { timeout: TIMEOUT, reply_limit: 4 << 20, ..request })
                .await;
            let foreign = || format!("{} did not answer as Prometheus does", self.url);
            Ok::<_, String>((
                figure,
                points(&checked("Prometheus", &self.url, reply)?).ok_or_else(foreign)?,
            ))
        };
        let (mut series, mut all) =
            (Series::empty(*grid), queries(subject, cluster, &self.labels).into_iter());
        // One goes ahead, so that a server that is down costs one timeout.
        let ahead = match all.next() {
            Some(query) => Some(Ok(ask(query).await?)),
            None => None,
        };
        for answer in ahead
            .into_iter()
            .chain(bounded(AT_ONCE, all.map(|own| boxed(ask(own))).collect()).await)
        {
            let (figure, points) = answer?;
            for (at, value) in points {
                if let Some(point) = grid.index(at).and_then(|index| series.points.get_mut(index)) {
                    *point = Some(point.unwrap_or_default().with(figure, value));
                }
            }
        }
        Ok(series)
    }
}
