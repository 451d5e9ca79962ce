//! Asks a broker for one entry, and remembers each topic's failures so that none is repeated unasked.
//!
//! A broker decompresses what it gives, which fails for a chunk of a compressed message and leaks
//! the size of the whole message. Asked by id, it then never answers, and one of its request slots
//! is gone for good. Asked by place (`examinemessage`), it answers 500. So entries are asked for by
//! place, one at a time for all viewers together, and the first such answer ends it.

use crate::context::ScreenContext;
use crate::parts::{link, notice, notice_with, sentence};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_core::internal::units::age;
use pulsarscope_messages::Entry;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, LinkStyle, Tone};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(15);
/// A read that is given up after this long counts as one that got no answer.
const SUSPECT_MS: u64 = 3000;
const TOPICS_KEPT: usize = 1000;

pub enum Read {
    Entry(Entry),
    /// Pulsar has deleted it meanwhile.
    Trimmed,
    /// It is known to harm the broker.
    PassedOver,
    /// With the notice that says why.
    Failed(Block),
    /// An earlier read failed, so nothing was sent.
    Barred(Block),
}

/// The topics that are being read or have failed, the latest first.
#[derive(Default)]
pub struct Sources(Mutex<VecDeque<Shared<Source>>>);

/// A topic with all its partitions, which the same producers write to.
pub struct Source {
    topic: TopicName,
    turn: futures_util::lock::Mutex<()>,
    failures: Mutex<Failures>,
}

#[derive(Default)]
struct Failures {
    last: Option<Failure>,
    /// The entries that the broker could not decompress.
    harmful: BTreeSet<Position>,
}

struct Failure {
    /// The parameter `retry` must quote it, so that one click is good for one failure.
    at: u64,
    position: Position,
    why: String,
}

impl Sources {
    pub fn of(&self, part: &TopicName) -> Shared<Source> {
        let (mut all, topic) = (lock(&self.0), part.base());
        all.retain(|own| Shared::strong_count(own) > 1 || lock(&own.failures).last.is_some());
        let known = all.iter().position(|own| own.topic == topic).and_then(|at| all.remove(at));
        let source = known.unwrap_or_else(|| {
            Shared::new(Source { topic, turn: Default::default(), failures: Mutex::default() })
        });
        all.push_front(source.clone());
        all.truncate(TOPICS_KEPT);
        source
    }
}

impl Source {
    /// Why the topic is not read now, with the way to ask for it anyway.
    pub fn obstacle(&self, cx: &ScreenContext<'_>) -> Option<Block> {
        let mut failures = lock(&self.failures);
        let last = failures.last.as_ref()?;
        let is_asked = cx.text(Param::Retry) == last.at.to_string();
        let retry = |label| {
            link(label, cx.with(&[(Param::Retry, &last.at.to_string())]), LinkStyle::Button)
        };
        let Some(harmful) = failures.harmful.last() else {
            if is_asked {
                failures.last = None;
                return None;
            }
            let ago = age(cx.now().saturating_sub(last.at));
            let headline = format!("Reading stopped at the entry {}, {ago} ago.", last.position);
            let detail = format!("{} Nothing more is read until you ask.", sentence(&last.why));
            return Some(notice_with(Tone::Danger, headline, detail, vec![retry("Try again")]));
        };
        let headline = "Reading has stopped, because a try on this topic harms its broker.";
        let risk = format!(
            "Pulsar cannot decompress the entry {harmful}: it is a chunk of a compressed message or, before Pulsar 4.0, an encrypted one. Each try can leak the whole message's size from the broker's memory. A Pulsar client reads such messages safely."
        );
        match cx.denial(Some(self.topic.namespace().tenant())) {
            None if is_asked => None,
            None => {
                let onward = retry("Read other entries, at that risk");
                Some(notice_with(Tone::Warning, headline, risk, vec![onward]))
            }
            Some(why) => Some(notice(
                Tone::Warning,
                headline,
                format!("{risk} You cannot try other entries: {why}."),
            )),
        }
    }

    /// `ledgers` tell the entry's place, and are read again if Pulsar has trimmed them.
    pub async fn read(
        &self,
        cx: &ScreenContext<'_>,
        part: &TopicName,
        ledgers: &mut InternalStats,
        position: Position,
    ) -> Result<Read, Error> {
        let _turn = self.turn.lock().await;
        if let Some(obstacle) = self.obstacle(cx) {
            return Ok(Read::Barred(obstacle));
        }
        if lock(&self.failures).harmful.contains(&position) {
            return Ok(Read::PassedOver);
        }
        let mut waiting = Waiting { source: self, cx, position, since: Some(cx.now()) };
        let reply = examine(cx, part, ledgers, position).await;
        waiting.since = None;
        let error = match reply {
            Ok(None) => return Ok(Read::Trimmed),
            Ok(Some(reply)) if reply.is_success() => {
                return Ok(Read::Entry(Entry::read(&reply.headers, &reply.body)));
            }
            Ok(Some(refusal)) => {
                if failed_to_decompress(&refusal) {
                    lock(&self.failures).harmful.insert(position);
                }
                Error::from_response(&refusal, &format!("read messages of {part}"))
            }
            // That concerns this caller, not the topic.
            Err(error) if error.kind() == ErrorKind::Forbidden => return Err(error),
            Err(error) => error,
        };
        self.remember(cx.now(), position, error.to_string());
        self.obstacle(cx).map(Read::Failed).ok_or(error)
    }

    fn remember(&self, now: u64, position: Position, why: String) {
        let mut failures = lock(&self.failures);
        let at = failures.last.as_ref().map_or(now, |last| now.max(last.at + 1));
        failures.last = Some(Failure { at, position, why });
    }
}

/// Notes a read whose caller gave up on it, since the broker may be holding it still.
struct Waiting<'a> {
    source: &'a Source,
    cx: &'a ScreenContext<'a>,
    position: Position,
    since: Option<u64>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let now = self.cx.now();
        if self.since.is_some_and(|since| now > since + SUSPECT_MS) {
            let why = "the broker had not answered when the page was left".to_owned();
            self.source.remember(now, self.position, why);
        }
    }
}

/// The broker's answer for this very entry; `None` if it is no longer kept.
async fn examine(
    cx: &ScreenContext<'_>,
    part: &TopicName,
    ledgers: &mut InternalStats,
    position: Position,
) -> Result<Option<Response>, Error> {
    let id = position.to_string();
    for is_first in [true, false] {
        let Some(place) = place(ledgers, position) else { return Ok(None) };
        let call = Call::on_topic(routes::EXAMINE, part)
            .parameter("initialPosition", "earliest")
            .parameter("messagePosition", &place.to_string())
            .within(TIMEOUT);
        let reply = cx.client().exchange(&Target::Service, &call).await?;
        let is_it =
            |(name, value): &(String, String)| name == "x-pulsar-message-id" && *value == id;
        if !reply.is_success() || reply.headers.iter().any(is_it) {
            return Ok(Some(reply));
        }
        if is_first {
            *ledgers = Api(cx.client()).internal_stats(&Target::Service, part).await?;
        }
    }
    let problem = format!("cannot read messages of {part}: the reply is not the entry {position}");
    Err(Error::new(ErrorKind::BadReply, problem))
}

/// Among the kept entries, counted from 1.
fn place(ledgers: &InternalStats, position: Position) -> Option<i64> {
    let earlier = ledgers.filled_ledgers().filter(|own| own.ledger_id < position.ledger);
    let before = earlier.fold(0_i64, |sum, own| sum.saturating_add(own.entries));
    (ledgers.entries_from(position).next() == Some(position))
        .then(|| before.saturating_add(position.entry).saturating_add(1))
}

/// The reason is a stack trace, which passes through a codec.
fn failed_to_decompress(refusal: &Response) -> bool {
    refusal.status == 500
        && String::from_utf8_lossy(&refusal.body).contains("pulsar.common.compression.")
}
