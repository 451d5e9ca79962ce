//! One caller's requests compute one at a time, and so leave the other cores to the other callers.
//! They still wait for brokers side by side.

use pulsarscope_client::transport::lock;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A longer piece of work, such as an export, must not stall its caller's other tabs.
const LONGEST_TURN: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Processor {
    taken_at: Mutex<Option<Instant>>,
    freed: Condvar,
}

impl Processor {
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| {
            let taken_at = self.take();
            let progress = work.as_mut().poll(context);
            self.free(taken_at);
            progress
        })
        .await
    }

    fn take(&self) -> Instant {
        let mut taken_at = lock(&self.taken_at);
        while let Some(left) = taken_at.and_then(|at| LONGEST_TURN.checked_sub(at.elapsed())) {
            let woken = self.freed.wait_timeout(taken_at, left);
            taken_at = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        *taken_at.insert(Instant::now())
    }

    fn free(&self, own: Instant) {
        if lock(&self.taken_at).take_if(|at| *at == own).is_some() {
            self.freed.notify_one();
        }
    }
}
