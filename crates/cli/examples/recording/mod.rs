//! Keeps what a client sends, so that a bare client can send the same.

use pulsarscope_client::Error;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::{BoxFuture, Transport, lock};
use pulsarscope_core::internal::http::{Request, Response};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Recording(HttpTransport, Mutex<Vec<Request>>);

impl Recording {
    pub fn connect(admin_url: &str) -> Result<(Arc<Self>, Connection), Error> {
        let recording = Arc::new(Self(HttpTransport::new(None)?, Mutex::default()));
        Ok((recording.clone(), Connection::new(admin_url, recording)?))
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut *lock(&self.1))
    }
}

impl Transport for Recording {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        lock(&self.1).push(request.clone());
        self.0.send(request)
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.0.sleep(duration)
    }
}
