//! The search or tail of each open tab. It goes on only while its page asks, so a slow browser
//! slows it, and a closed one ends it.

use super::form::{Asked, Mode};
use crate::context::ScreenContext;
use futures_util::future::{Either, select};
use futures_util::lock::Mutex as AsyncMutex;
use pulsarscope_client::transport::{Shared, Transport, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_messages::codec::protobuf::MessageDescriptor;
use pulsarscope_messages::cursors::Standing;
use pulsarscope_messages::json;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::Search;
use pulsarscope_messages::tail::Tail;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::Block;
use pulsarscope_survey::Partition;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

const KEPT: usize = 24;
const KEPT_FOR_MS: u64 = 600_000;
/// For each caller.
const MOST_RUNNING: usize = 8;
/// A page that has not asked for so long is gone, and its tail lets go of the brokers.
const GONE_MS: u64 = 5000;
const MOST_LISTED: usize = 5000;
const MOST_FOLLOWED: usize = 500;
const MOST_BYTES: usize = 20 << 20;
/// How many messages are scanned for each one that may be listed, before Continue is needed.
const SCANNED_PER_LISTED: u64 = 50_000;
/// The demo makes its messages up as they are read, in the browser too.
const SCANNED_PER_LISTED_IN_DEMO: u64 = 300;
/// An answer goes out after about so long, with what there is.
const ANSWER_MS: u64 = 500;
/// A tail gathers for so long after a match, and waits for one so long.
const GATHER_MS: u64 = 60;
const WAIT_MS: u64 = 1000;

pub enum Work {
    Search(Box<Search>),
    Tail(Box<Tail>),
}

/// The message whose details are shown.
pub struct Opened {
    pub record: Record,
    /// When they were read, and each subscription's standing.
    pub standings: (u64, Result<Vec<(String, Standing)>, Error>),
}

#[derive(Default)]
pub struct Session {
    pub work: Option<Work>,
    pub found: VecDeque<Record>,
    /// How many of a tail's matches had to make room for newer ones.
    pub skipped: u64,
    /// By how long a tail is behind the producers, if it does not keep up.
    pub behind_ms: Option<u64>,
    pub opened: Option<Opened>,
    /// It is not tried again unasked.
    failure: Option<Error>,
    weight: usize,
    state: Shared<Mutex<State>>,
}

/// What others may ask of a session while it works.
#[derive(Default)]
struct State {
    asked_at: u64,
    is_running: bool,
    fields: Vec<String>,
}

/// The parts that may be read, and notices about the others.
#[derive(Clone)]
pub struct Awake {
    pub parts: Vec<Partition>,
    pub notices: Vec<Block>,
}

impl Awake {
    pub fn names(&self) -> Vec<TopicName> {
        self.parts.iter().map(|part| part.name.clone()).collect()
    }
}

struct Tab {
    /// Each caller's look must be in the audit log, so they share nothing.
    who: String,
    opened: String,
    key: String,
    decoder: Option<MessageDescriptor>,
    awake: Awake,
    limit: u64,
    state: Shared<Mutex<State>>,
    session: Shared<AsyncMutex<Session>>,
}

impl Tab {
    fn is_running(&self, cx: &ScreenContext<'_>) -> bool {
        let state = lock(&self.state);
        self.who == cx.guard.who() && state.is_running && cx.now() < state.asked_at + GONE_MS
    }

    fn answers(&self, cx: &ScreenContext<'_>, asked: &Asked) -> bool {
        let definition = |own: &MessageDescriptor| {
            (own.full_name().to_owned(), own.parent_pool().encode_to_vec())
        };
        let is_same_decoder =
            self.decoder.as_ref().map(definition) == asked.query.protobuf.as_ref().map(definition);
        // An export's link lacks what is private.
        self.key == asked.key
            && self.limit <= asked.limit
            && (is_same_decoder || lock(&cx.export).is_some())
    }
}

/// The latest first.
#[derive(Default)]
pub struct Sessions(Mutex<VecDeque<Tab>>);

impl Sessions {
    pub fn of(
        &self,
        cx: &ScreenContext<'_>,
        opened: &str,
        asked: &Asked,
        awake: &Awake,
    ) -> Result<Shared<AsyncMutex<Session>>, Error> {
        let (mut all, who, now) = (lock(&self.0), cx.guard.who(), cx.now());
        let at = all.iter().position(|tab| tab.who == who && tab.opened == opened);
        let former = at.and_then(|at| all.remove(at));
        let fields = former.as_ref().map(|tab| lock(&tab.state).fields.clone()).unwrap_or_default();
        let tab = match former
            .filter(|tab| tab.answers(cx, asked) && tab.awake.names() == awake.names())
        {
            Some(tab) => Tab { limit: asked.limit, ..tab },
            None if all.iter().filter(|tab| tab.is_running(cx)).count() >= MOST_RUNNING => {
                let why = format!(
                    "you have {MOST_RUNNING} searches or tails running, which is the limit; stop one first"
                );
                return Err(Error::new(ErrorKind::Refused, why));
            }
            None => {
                let state =
                    Shared::new(Mutex::new(State { asked_at: now, is_running: true, fields }));
                let session = Shared::new(AsyncMutex::new(Session {
                    state: state.clone(),
                    ..Session::default()
                }));
                Tab {
                    who: who.to_owned(),
                    opened: opened.to_owned(),
                    key: asked.key.clone(),
                    decoder: asked.query.protobuf.clone(),
                    awake: awake.clone(),
                    limit: asked.limit,
                    state,
                    session,
                }
            }
        };
        lock(&tab.state).asked_at = now;
        let session = tab.session.clone();
        all.push_front(tab);
        all.truncate(KEPT);
        Ok(session)
    }

    /// What the tab is reading for this question, if it is at it.
    pub fn running(&self, cx: &ScreenContext<'_>, opened: &str, asked: &Asked) -> Option<Awake> {
        let all = lock(&self.0);
        let tab = all
            .iter()
            .find(|tab| tab.opened == opened && tab.is_running(cx) && tab.answers(cx, asked));
        tab.map(|tab| tab.awake.clone())
    }

    /// The names that an expression can use, as far as the tab has learnt them.
    pub fn fields(&self, cx: &ScreenContext<'_>, opened: &str) -> Vec<String> {
        let all = lock(&self.0);
        let tab = all.iter().find(|tab| tab.who == cx.guard.who() && tab.opened == opened);
        tab.map(|tab| lock(&tab.state).fields.clone()).unwrap_or_default()
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }

    /// The host must keep polling this future.
    pub async fn keep_tidy(&self, clock: &dyn Transport) {
        loop {
            clock.sleep(Duration::from_secs(1)).await;
            let idle_ms = |tab: &Tab| clock.now().saturating_sub(lock(&tab.state).asked_at);
            let mut all = lock(&self.0);
            all.retain(|tab| idle_ms(tab) < KEPT_FOR_MS);
            let gone = all.iter().filter(|tab| idle_ms(tab) > GONE_MS);
            gone.filter_map(|tab| tab.session.try_lock()).for_each(|mut session| session.rest());
        }
    }
}

fn is_stopped(cx: &ScreenContext<'_>) -> bool {
    cx.text(Param::Check) == "false"
}

impl Session {
    pub fn has_begun(&self) -> bool {
        self.work.is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.found.len() >= MOST_LISTED || self.weight > MOST_BYTES
    }

    pub fn is_running(&self, cx: &ScreenContext<'_>, asked: &Asked) -> bool {
        match &self.work {
            _ if is_stopped(cx) || self.has_failed() => false,
            Some(Work::Search(search)) => {
                !search.is_over() && self.wants_more(cx, asked, search.scanned.messages)
            }
            work => work.is_some(),
        }
    }

    fn wants_more(&self, cx: &ScreenContext<'_>, asked: &Asked, scanned: u64) -> bool {
        let each = if cx.screens.console.session.demo {
            SCANNED_PER_LISTED_IN_DEMO
        } else {
            SCANNED_PER_LISTED
        };
        (self.found.len() as u64) < asked.limit
            && !self.is_full()
            && scanned < asked.limit.saturating_mul(each)
    }

    fn rest(&mut self) {
        if let Some(Work::Tail(tail)) = &mut self.work {
            tail.rest();
        }
    }

    /// Goes on for a moment. Giving it up loses nothing.
    pub async fn advance(
        &mut self,
        cx: &ScreenContext<'_>,
        asked: &Asked,
        parts: &[TopicName],
    ) -> Result<(), Error> {
        if self.failure.is_none() {
            self.failure = self.try_advance(cx, asked, parts).await.err();
        }
        let is_running = self.is_running(cx, asked);
        if !is_running {
            self.rest();
        }
        let of_schema = match &self.work {
            Some(Work::Search(search)) => search.fields(),
            Some(Work::Tail(tail)) => tail.fields(),
            None => Vec::new(),
        };
        let mut state = lock(&self.state);
        (state.is_running, state.asked_at) = (is_running, cx.now());
        for name in of_schema
            .into_iter()
            .chain(self.found.front().into_iter().flat_map(fields_of))
            .take(500)
        {
            if state.fields.len() < 1000 && !state.fields.contains(&name) {
                state.fields.push(name);
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    async fn try_advance(
        &mut self,
        cx: &ScreenContext<'_>,
        asked: &Asked,
        parts: &[TopicName],
    ) -> Result<(), Error> {
        let is_export = lock(&cx.export).is_some();
        if self.work.is_none() {
            let (client, query) = (cx.client(), asked.query.clone());
            self.work = Some(match asked.mode {
                Mode::Follow => Work::Tail(
                    Tail::begin(client, parts, query.filter, query.protobuf.as_ref()).await?.into(),
                ),
                _ => Work::Search(Search::begin(client, parts, query).await?.into()),
            });
        } else if is_export {
            return Ok(());
        } else if asked.mode == Mode::Follow && !is_stopped(cx) {
            return self.follow(cx).await;
        }
        let deadline = if is_export { u64::MAX } else { cx.now() + ANSWER_MS };
        while self.is_running(cx, asked)
            && let Some(Work::Search(search)) = &mut self.work
        {
            match search.take() {
                Some(record) => {
                    self.weight += record.weight();
                    self.found.push_back(record);
                }
                None if cx.now() > deadline => break,
                None => search.step().await?,
            }
        }
        Ok(())
    }

    async fn follow(&mut self, cx: &ScreenContext<'_>) -> Result<(), Error> {
        let Some(Work::Tail(tail)) = &mut self.work else { return Ok(()) };
        let mut deadline = cx.now() + WAIT_MS;
        self.behind_ms = None;
        let mut timer = cx.client().transport().sleep(Duration::from_millis(WAIT_MS));
        while cx.now() < deadline {
            let Either::Left((records, _)) = select(std::pin::pin!(tail.next()), &mut timer).await
            else {
                break;
            };
            let records = records?;
            if !records.is_empty() && deadline > cx.now() + GATHER_MS {
                deadline = cx.now() + GATHER_MS;
                timer = cx.client().transport().sleep(Duration::from_millis(GATHER_MS));
            }
            // A producer's clock can be a little off.
            self.behind_ms = tail
                .reached()
                .map(|time| cx.now().saturating_sub(time))
                .filter(|late| *late > 5000);
            for mut record in records {
                // What is not stored has the id 0:0, and a row needs one of its own.
                if !record.part.is_persistent() {
                    record.position.entry = (self.skipped + self.found.len() as u64) as i64;
                }
                self.weight += record.weight();
                self.found.push_front(record);
            }
            while self.found.len() > MOST_FOLLOWED
                || (self.weight > MOST_BYTES && self.found.len() > 1)
            {
                self.weight -= self.found.pop_back().map_or(0, |oldest| oldest.weight());
                self.skipped += 1;
            }
        }
        Ok(())
    }
}

fn fields_of(record: &Record) -> Vec<String> {
    let structure = record.value.structure().filter(|json| json.len() < 64 << 10);
    let properties = record.properties().map(|(name, _)| json::field_path("properties", &name));
    json::paths(structure.unwrap_or_default(), "value").into_iter().chain(properties).collect()
}
