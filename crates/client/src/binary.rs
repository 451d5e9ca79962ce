//! What the binary protocol needs of a cluster's connection: sockets, credentials, an address, and
//! the caller's rights. The protocol itself is in the crate of messages.

use crate::transport::{BoxFuture, Portable, Shared, Transport};
use crate::{Error, ErrorKind};
use bytes::BytesMut;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::{Request, Response};
use pulsarscope_core::internal::masking::Mask;
use std::sync::Mutex;
use std::time::Duration;

pub trait Socket: Portable {
    /// Keeps bytes to send with the next `receive`.
    fn queue(&mut self, bytes: &[u8]);
    /// Sends what is queued, and waits for some bytes. Giving it up loses nothing.
    fn receive<'a>(&'a mut self, into: &'a mut BytesMut) -> BoxFuture<'a, Result<(), Error>>;
}

/// How a connection proves itself, in Pulsar's words.
pub struct Authentication {
    pub method: &'static str,
    pub data: Vec<u8>,
}

/// Where a cluster speaks its binary protocol.
#[derive(Debug, Default)]
pub struct BinaryPort {
    /// As the user gave it.
    pub service_url: Option<String>,
    /// Whether the admin API is reached over TLS, so that the credentials must not travel without.
    pub is_secure: bool,
    /// Until when, and through which service URL, brokers are reached since one did not answer.
    pub detour: Mutex<Option<(u64, String)>>,
}

/// Is told how a sending of messages ended.
pub trait SendEnding: Fn(Option<&Error>) + Portable {}
impl<F: Fn(Option<&Error>) + Portable> SendEnding for F {}

/// Decides on messages as a gateway's guard does on admin calls. `purpose` completes "cannot ...".
pub trait MessageGuard {
    /// Gives what must be hidden.
    fn admit_read(&self, topic: &TopicName, purpose: &str) -> Result<Mask, Error>;
    fn admit_send(&self, topic: &TopicName, purpose: &str) -> Result<Box<dyn SendEnding>, Error>;
}

pub fn no_port() -> Error {
    Error::new(ErrorKind::Unsupported, "there is no binary port to connect to")
}

/// One connection to a simulated broker: bytes and the time in, bytes out. `None` closes it.
pub trait Peer: FnMut(&[u8], u64) -> Option<Vec<u8>> + Portable {}
impl<F: FnMut(&[u8], u64) -> Option<Vec<u8>> + Portable> Peer for F {}

/// Adds sockets to a transport that is within this process.
pub struct WithPeers<F> {
    /// `None` from it is a refused connection.
    pub accept: F,
    pub inner: Shared<dyn Transport>,
}

impl<P: Peer + 'static, F: Fn(&str) -> Option<P> + Portable> Transport for WithPeers<F> {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        self.inner.send(request)
    }

    fn now(&self) -> u64 {
        self.inner.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.inner.sleep(duration)
    }

    fn connect<'a>(&'a self, url: &'a str) -> BoxFuture<'a, Result<Box<dyn Socket>, Error>> {
        Box::pin(async move {
            // In a page, this lets the browser draw between two readings.
            self.inner.sleep(Duration::ZERO).await;
            let refused = format!("cannot connect to {url}: connection refused");
            let peer = (self.accept)(url).ok_or(Error::new(ErrorKind::Unreachable, refused))?;
            let socket = PeerSocket { peer, clock: self.inner.clone(), queued: Vec::new() };
            Ok(Box::new(socket) as Box<dyn Socket>)
        })
    }
}

struct PeerSocket<P> {
    peer: P,
    clock: Shared<dyn Transport>,
    queued: Vec<u8>,
}

impl<P: Peer> Socket for PeerSocket<P> {
    fn queue(&mut self, bytes: &[u8]) {
        self.queued.extend_from_slice(bytes);
    }

    fn receive<'a>(&'a mut self, into: &'a mut BytesMut) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            loop {
                let answer = (self.peer)(&std::mem::take(&mut self.queued), self.clock.now());
                let closed = || Error::new(ErrorKind::Unreachable, "the connection was closed");
                let answer = answer.ok_or_else(closed)?;
                into.extend_from_slice(&answer);
                if !answer.is_empty() {
                    return Ok(());
                }
                self.clock.sleep(Duration::from_millis(50)).await;
            }
        })
    }
}

/// The URL of each host in `pulsar://a:6650,b:6650`, with its port.
pub fn service_urls(given: &str) -> Result<Vec<String>, Error> {
    let wrong = || {
        let why = "the service URL must be like pulsar://localhost:6650 or pulsar+ssl://localhost:6651, without a user name";
        Error::new(ErrorKind::InvalidInput, why)
    };
    let (scheme, hosts) = given.trim().trim_end_matches('/').split_once("://").ok_or_else(wrong)?;
    let usual_port = match scheme {
        "pulsar" => 6650,
        "pulsar+ssl" => 6651,
        _ => return Err(wrong()),
    };
    let url = |host: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
        if host.is_empty() || host.starts_with(':') || !host.chars().all(is_plain) {
            return Err(wrong());
        }
        match host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((_, port)) if port.parse::<u16>().is_err() => Err(wrong()),
            Some(_) => Ok(format!("{scheme}://{host}")),
            None => Ok(format!("{scheme}://{host}:{usual_port}")),
        }
    };
    hosts.split(',').map(|host| url(host.trim())).collect()
}
