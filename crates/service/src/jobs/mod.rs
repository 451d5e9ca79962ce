//! Changes that the gateway runs by itself, so that they outlast the tab that began them.

mod attending;
mod elsewhere;
mod job;
mod record;
mod starting;

pub use attending::{RestartBroker, problems};
pub use elsewhere::Contact;
pub use job::Job;
pub use record::JobRecord;
pub use starting::Start;

use event_listener::Event;
use futures_util::future::{Either, select};
use futures_util::stream::{FuturesUnordered, StreamExt};
use pulsarscope_client::transport::{BoxFuture, Shared, lock};
use pulsarscope_client::{Error, ErrorKind};
use std::collections::VecDeque;
use std::sync::Mutex;

/// So many that have ended are remembered.
const KEPT: usize = 100;
const MOST_RUNNING: usize = 32;

#[derive(Default)]
pub struct Jobs {
    state: Mutex<State>,
    /// Fires when a job is added or has ended.
    event: Event,
}

#[derive(Default)]
struct State {
    /// The newest first.
    all: VecDeque<Shared<Job>>,
    /// Those that `run` has yet to take up.
    waiting: Vec<BoxFuture<'static, ()>>,
    /// What begins each id, so that another gateway's job is never taken for one of these.
    gateway: Option<String>,
    /// How many one caller may have running.
    most_of_one: Option<usize>,
    begun: u64,
    ended: u64,
    closed: bool,
}

impl State {
    fn forget_oldest(&mut self) {
        let mut place = 0;
        self.all.retain(|job| {
            place += 1;
            place <= KEPT || job.is_running()
        });
    }
}

/// Why a job was not begun.
enum NotBegun {
    /// Its caller has so many running.
    TooMany(usize),
    Failed(Error),
}

impl From<Error> for NotBegun {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn refusal(why: String) -> NotBegun {
    Error::new(ErrorKind::Refused, why).into()
}

impl Jobs {
    pub fn limit_each_caller(&self, most: usize) {
        lock(&self.state).most_of_one = Some(most);
    }

    /// Never returns. The host must keep polling it.
    pub(crate) async fn run(&self) {
        let mut running = FuturesUnordered::new();
        loop {
            let added = self.event.listen();
            running.extend(std::mem::take(&mut lock(&self.state).waiting));
            if running.is_empty() {
                added.await;
            } else if let Either::Right(_) = select(added, running.next()).await {
                lock(&self.state).ended += 1;
                self.event.notify(usize::MAX);
            }
        }
    }

    fn next_id(&self, now: u64) -> String {
        let state = &mut *lock(&self.state);
        state.begun += 1;
        format!("{}-{}", state.gateway.get_or_insert_with(|| format!("{now:x}")), state.begun)
    }

    /// `planned_at` is when the reading for its plan began.
    fn add(
        &self,
        job: Shared<Job>,
        planned_at: u64,
        work: BoxFuture<'static, ()>,
    ) -> Result<(), NotBegun> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(refusal("the gateway is stopping, so nothing was begun".to_owned()));
        }
        // Otherwise two clicks at once could both find their plan true.
        if let Some(other) = state.all.iter().find(|other| other.overtakes(&job, planned_at)) {
            let (who, title) = (&other.who, &other.title);
            return Err(refusal(format!(
                "a job of {who} is changing the same just now ({title}), so nothing was begun"
            )));
        }
        let running = state.all.iter().filter(|other| other.is_own() && other.is_running());
        let of_caller = running.clone().filter(|other| other.who == job.who).count();
        if state.most_of_one.is_some_and(|most| of_caller >= most) {
            return Err(NotBegun::TooMany(of_caller));
        }
        if running.count() >= MOST_RUNNING {
            return Err(refusal(format!("{MOST_RUNNING} jobs are running, which is the limit")));
        }
        state.all.push_front(job);
        state.waiting.push(work);
        state.forget_oldest();
        self.event.notify(usize::MAX);
        Ok(())
    }

    /// The newest first.
    pub(crate) fn all(&self) -> Vec<Shared<Job>> {
        lock(&self.state).all.iter().cloned().collect()
    }

    fn own(&self) -> Vec<Shared<Job>> {
        self.all().into_iter().filter(|job| job.is_own()).collect()
    }

    /// How many have ended. What was read before it last went up may be out of date.
    pub fn ended(&self) -> u64 {
        lock(&self.state).ended
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        loop {
            let listener = self.event.listen();
            if holds() {
                return;
            }
            listener.await;
        }
    }

    /// Stops each of this gateway's jobs after the steps that it has begun, and waits for those.
    async fn stop_all(&self) {
        let is_quiet = || {
            let all = self.own();
            all.iter().for_each(|job| job.stop());
            all.iter().all(|job| !job.is_running())
        };
        self.until(is_quiet).await;
    }

    /// The same, and forgets all.
    pub async fn end_all(&self) {
        self.stop_all().await;
        lock(&self.state).all.retain(|job| job.is_running());
    }

    /// The same for good. Their reports stay, for other gateways to be told.
    pub async fn close(&self) {
        lock(&self.state).closed = true;
        self.stop_all().await;
    }
}
