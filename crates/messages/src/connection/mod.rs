//! One connection to a broker. It carries one consumer or producer, so it needs no task of its own,
//! and dropping it leaves nothing behind.

mod finding;

pub use finding::{is_port_failure, port_of_broker, service_of_cluster, try_port};

use crate::wire::{self, Command, Content, Frame, code};
use bytes::BytesMut;
use futures_util::future::{Either, select};
use pulsarscope_client::binary::Socket;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::input::clipped;
use std::collections::VecDeque;
use std::time::Duration;

/// The one that Pulsar 2.10 speaks. Later ones add nothing that is needed here.
const PROTOCOL_VERSION: i32 = 19;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// A broker that is killed keeps its bundles for half a minute.
const PATIENCE_MS: u64 = 90_000;

pub struct Connection {
    pub client: Client,
    pub max_message_size: usize,
    url: String,
    socket: Box<dyn Socket>,
    buffer: BytesMut,
    /// What came while an answer was awaited.
    early: VecDeque<Frame>,
    requests: u64,
}

/// `purpose` completes "cannot ...".
pub fn refusal(code: i32, message: &str, purpose: &str) -> Error {
    let kind = match code {
        code::AUTHENTICATION => ErrorKind::Unauthenticated,
        code::AUTHORIZATION => ErrorKind::Forbidden,
        code::TOPIC_NOT_FOUND | code::SUBSCRIPTION_NOT_FOUND => ErrorKind::NotFound,
        code::UNKNOWN | code::PERSISTENCE | code::SERVICE_NOT_READY | code::TOO_MANY_REQUESTS => {
            ErrorKind::Server
        }
        _ => ErrorKind::Refused,
    };
    Error::new(kind, format!("cannot {purpose}: {}", clipped(message, 400)))
}

impl Connection {
    /// `beyond` is the broker that a proxy at `url` is to lead to.
    async fn open(client: &Client, url: &str, beyond: Option<&str>) -> Result<Self, Error> {
        let socket = client.transport().connect(url).await?;
        let login = client.transport().authentication().await?;
        let (auth_method, auth_data) = login.map(|own| (own.method.to_owned(), own.data)).unzip();
        let (buffer, early) = Default::default();
        let (client, url) = (client.clone(), url.to_owned());
        let mut own =
            Self { client, max_message_size: 5 << 20, url, socket, buffer, early, requests: 0 };
        own.send(&Command::Connect(wire::Connect {
            client_version: concat!("pulsarscope/", env!("CARGO_PKG_VERSION")).to_owned(),
            auth_data,
            protocol_version: PROTOCOL_VERSION,
            auth_method,
            proxy_to_broker: beyond.map(str::to_owned),
        }));
        let purpose = format!("connect to {}", own.url);
        match own.receive(HANDSHAKE_TIMEOUT).await?.map(|frame| frame.command) {
            Some(Command::Connected(wire::Connected { max_message_size, .. })) => {
                own.max_message_size = max_message_size.map_or(5 << 20, |size| size as usize);
                Ok(own)
            }
            Some(Command::Failure(failure)) => {
                Err(refusal(failure.code, &failure.message, &purpose))
            }
            _ => {
                let why =
                    format!("cannot {purpose}: it does not answer as Pulsar's binary port does");
                Err(Error::new(ErrorKind::Unreachable, why))
            }
        }
    }

    pub fn send(&mut self, command: &Command) {
        self.socket.queue(&Frame::encode(command, None));
    }

    pub fn send_with(&mut self, command: &Command, content: &Content) {
        self.socket.queue(&Frame::encode(command, Some(content)));
    }

    /// The next frame, or `None` if no byte comes for so long.
    pub async fn next(&mut self, silence: Duration) -> Result<Option<Frame>, Error> {
        match self.early.pop_front() {
            Some(frame) => Ok(Some(frame)),
            None => self.receive(silence).await,
        }
    }

    async fn receive(&mut self, silence: Duration) -> Result<Option<Frame>, Error> {
        loop {
            let frame = Frame::take(&mut self.buffer).map_err(|why| {
                let why = format!("{} does not speak Pulsar's binary protocol: {why}", self.url);
                Error::new(ErrorKind::BadReply, why)
            })?;
            match frame {
                Some(Frame { command: Command::Ping(ping), .. }) => self.send(&Command::Pong(ping)),
                Some(Frame {
                    command: Command::CloseConsumer(_) | Command::CloseProducer(_),
                    ..
                }) => {
                    let why = format!("{} has closed the topic, as for an unload", self.url);
                    return Err(Error::new(ErrorKind::Unreachable, why));
                }
                Some(frame) => return Ok(Some(frame)),
                None => {
                    let timer = self.client.transport().sleep(silence);
                    match select(self.socket.receive(&mut self.buffer), timer).await {
                        Either::Left((received, _)) => received?,
                        Either::Right(_) => return Ok(None),
                    }
                }
            }
        }
    }

    /// The answer to a request, which is made with its number. It can be a `Failure`.
    pub async fn ask(&mut self, request: impl FnOnce(u64) -> Command) -> Result<Command, Error> {
        self.requests += 1;
        self.send(&request(self.requests));
        loop {
            let frame = self.receive(REQUEST_TIMEOUT).await?.ok_or_else(|| self.silence())?;
            if frame.command.answers() == Some(self.requests) {
                return Ok(frame.command);
            }
            self.early.push_back(frame);
        }
    }

    pub fn silence(&self) -> Error {
        let why = format!("{} did not answer within {} s", self.url, REQUEST_TIMEOUT.as_secs());
        Error::new(ErrorKind::Timeout, why)
    }

    /// The error for an answer that is not the one wanted.
    pub fn unexpected(&self, answer: &Command, purpose: &str) -> Error {
        match answer {
            Command::Failure(failure) => refusal(failure.code, &failure.message, purpose),
            _ => {
                let why = format!("cannot {purpose}: {} gave an answer of another kind", self.url);
                Error::new(ErrorKind::BadReply, why)
            }
        }
    }

    /// Frees the broker's slot at once, and spares its log a broken connection.
    pub async fn close(mut self, command: fn(wire::About) -> Command) {
        let request = self.requests + 1;
        self.send(&command(wire::About { client: 0, request }));
        while let Ok(Some(frame)) = self.receive(Duration::from_secs(2)).await {
            if frame.command.answers() == Some(request) {
                break;
            }
        }
    }
}

/// Tries again while a topic moves to another broker.
#[derive(Default)]
pub struct Patience {
    since: Option<u64>,
}

impl Patience {
    /// Waits a moment, or gives the error back if it will not pass or has not.
    pub async fn wait(&mut self, client: &Client, error: Error) -> Result<(), Error> {
        let now = client.transport().now();
        let waited = now.saturating_sub(*self.since.get_or_insert(now));
        let passes = [ErrorKind::Unreachable, ErrorKind::Timeout, ErrorKind::Server];
        if waited > PATIENCE_MS || !passes.contains(&error.kind()) {
            return Err(error);
        }
        client.transport().sleep(Duration::from_millis((waited / 2).clamp(100, 2000))).await;
        Ok(())
    }
}
