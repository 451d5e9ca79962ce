//! The little that differs between the browser, native code and the simulator.

use crate::binary::{self, Authentication, Socket};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Request, Response, split_origin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[cfg(not(target_arch = "wasm32"))]
mod target {
    pub type BoxFuture<'a, T> = futures_util::future::BoxFuture<'a, T>;
    pub type Shared<T> = std::sync::Arc<T>;
    pub trait Portable: Send + Sync {}
    impl<T: Send + Sync> Portable for T {}
}

#[cfg(target_arch = "wasm32")]
mod target {
    pub type BoxFuture<'a, T> = futures_util::future::LocalBoxFuture<'a, T>;
    pub type Shared<T> = std::rc::Rc<T>;
    pub trait Portable {}
    impl<T> Portable for T {}
}

pub use target::{BoxFuture, Portable, Shared};

pub trait Transport: Portable {
    /// Sends one request, with the credentials, and follows no redirect.
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>>;
    /// Milliseconds since the Unix epoch.
    fn now(&self) -> u64;
    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()>;

    /// How many requests have gone over a network.
    fn sent(&self) -> u64 {
        0
    }

    /// Opens a `pulsar://` or `pulsar+ssl://` address.
    fn connect<'a>(&'a self, _url: &'a str) -> BoxFuture<'a, Result<Box<dyn Socket>, Error>> {
        Box::pin(std::future::ready(Err(binary::no_port())))
    }

    /// The same credentials as `send` has, for such a connection.
    fn authentication(&self) -> BoxFuture<'_, Result<Option<Authentication>, Error>> {
        Box::pin(std::future::ready(Ok(None)))
    }
}

/// Hands requests to a function, such as the simulator. `None` from it is a refused connection.
pub struct InProcess<F> {
    pub answer: F,
    /// Lends its clock.
    pub clock: Shared<dyn Transport>,
}

impl<F: Fn(&Request, u64) -> Option<Response> + Portable> Transport for InProcess<F> {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            (self.answer)(&request, self.now()).ok_or_else(|| {
                let origin = split_origin(&request.url).map_or("", |(origin, _)| origin);
                Error::new(
                    ErrorKind::Unreachable,
                    format!("cannot connect to {origin}: connection refused"),
                )
            })
        })
    }

    fn now(&self) -> u64 {
        self.clock.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.clock.sleep(duration)
    }
}

/// Nothing under these locks is left half-changed by a panic, so poisoning is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs jobs, at most `limit` at a time, and returns their results in order.
pub async fn bounded<T>(limit: usize, jobs: Vec<BoxFuture<'_, T>>) -> Vec<T> {
    use futures_util::stream::{FuturesUnordered, StreamExt};
    let mut results = Vec::new();
    let mut waiting = jobs.into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    loop {
        while running.len() < limit {
            let Some((index, job)) = waiting.next() else { break };
            results.push(None);
            running.push(async move { (index, job.await) });
        }
        let Some((index, result)) = running.next().await else { break };
        if let Some(slot) = results.get_mut(index) {
            *slot = Some(result);
        }
    }
    results.into_iter().flatten().collect()
}

/// Boxes a job for [`bounded`].
#[cfg(not(target_arch = "wasm32"))]
pub fn boxed<'a, T>(future: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, T> {
    Box::pin(future)
}

#[cfg(target_arch = "wasm32")]
pub fn boxed<'a, T>(future: impl Future<Output = T> + 'a) -> BoxFuture<'a, T> {
    Box::pin(future)
}
