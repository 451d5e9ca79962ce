//! Changes that the gateway runs by itself, so that they outlast the tab that began them.

mod attending;
mod job;
mod starting;

pub use attending::{RestartBroker, problems};
pub use job::Job;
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
    gateway: Option<u64>,
    begun: u64,
    ended: u64,
    closed: bool,
}

fn refusal(why: String) -> Error {
    Error::new(ErrorKind::Refused, why)
}

impl Jobs {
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
        format!("{:x}-{}", state.gateway.get_or_insert(now), state.begun)
    }

    /// `planned_at` is when the reading for its plan began.
    fn add(
        &self,
        job: Shared<Job>,
        planned_at: u64,
        work: BoxFuture<'static, ()>,
    ) -> Result<(), Error> {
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
        if state.all.iter().filter(|other| other.is_running()).count() >= MOST_RUNNING {
            return Err(refusal(format!("{MOST_RUNNING} jobs are running, which is the limit")));
        }
        state.all.push_front(job);
        state.waiting.push(work);
        let mut place = 0;
        state.all.retain(|job| {
            place += 1;
            place <= KEPT || job.is_running()
        });
        self.event.notify(usize::MAX);
        Ok(())
    }

    /// The newest first.
    pub(crate) fn all(&self) -> Vec<Shared<Job>> {
        lock(&self.state).all.iter().cloned().collect()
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

    /// Stops every job after the steps that it has begun, waits for those, and forgets all.
    pub async fn end_all(&self) {
        let is_quiet = || {
            let all = self.all();
            all.iter().for_each(|job| job.stop());
            all.iter().all(|job| !job.is_running())
        };
        self.until(is_quiet).await;
        lock(&self.state).all.retain(|job| job.is_running());
    }

    /// The same for good.
    pub async fn close(&self) {
        lock(&self.state).closed = true;
        self.end_all().await;
    }
}
