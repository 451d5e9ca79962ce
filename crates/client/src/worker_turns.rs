//! Sends the functions workers one call at a time.
//!
//! A worker holds one of its broker's HTTP threads while it asks other workers and brokers, which
//! takes more threads from the same pools. With up to four cores a broker has five to spare. Four
//! reads of a status and one update have hung all of a broker's HTTP for a minute, on 4.2.4.

use crate::call::Call;
use crate::transport::Transport;
use crate::{Error, ErrorKind};
use futures_util::lock::Mutex;
use pulsarscope_core::internal::http::Response;

/// A worker gives up on its own calls after so long, and only then has the thread back.
const REST_MS: u64 = 60_000;

#[derive(Default)]
pub struct WorkerTurns {
    /// With the time before which none is sent.
    reading: Mutex<u64>,
    /// Apart, so that a long upload does not stop the watching.
    writing: Mutex<()>,
}

impl WorkerTurns {
    pub async fn take(
        &self,
        call: &Call,
        clock: &dyn Transport,
        send: impl Future<Output = Result<Response, Error>>,
    ) -> Result<Response, Error> {
        if !call.route.holds_a_thread {
            return send.await;
        }
        if call.effects().writes {
            let _turn = self.writing.lock().await;
            return send.await;
        }
        let mut rests_until = self.reading.lock().await;
        if clock.now() < *rests_until {
            let why = "a worker has just left such a call unanswered, and more could hang its broker; it is asked again within a minute";
            return Err(Error::new(
                ErrorKind::Timeout,
                format!("cannot {}: {why}", call.purpose()),
            ));
        }
        let reply = send.await;
        if reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout) {
            *rests_until = clock.now() + REST_MS;
        }
        reply
    }
}
