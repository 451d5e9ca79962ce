//! The client: sends calls, and turns replies into values or errors.

use crate::binary::{BinaryPort, MessageGuard, SendEnding};
use crate::bookies::BookieService;
use crate::call::Call;
use crate::error::is_html;
use crate::precautions::Precautions;
use crate::transport::{BoxFuture, Portable, Shared, Transport};
use crate::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::masking::Mask;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Who is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The configured URL: any broker, a load balancer or a proxy.
    Service,
    /// The broker with this id.
    Broker(String),
}

/// What pulsarscope's own configuration says about a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOptions {
    /// The policy's broker level, for brokers that lack the policy.
    pub replicate_subscription_state: Option<bool>,
    /// Whether the gateway runs a reconciler; `None` outside one.
    pub reconciles: Option<bool>,
}

/// Carries a call to its target and brings back the final reply.
pub trait CallSender: Portable {
    /// Follows redirects, and gives the reply whatever its status.
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>>;
    /// For its clock.
    fn transport(&self) -> &dyn Transport;
    /// The name of the cluster that answers.
    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>>;

    /// What pulsarscope is configured with for it.
    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>>;

    /// Those of the connection behind it, if that is in this process.
    fn precautions(&self) -> Option<Shared<Precautions>> {
        None
    }

    /// The same for its binary port.
    fn binary_port(&self) -> Option<Shared<BinaryPort>> {
        None
    }

    fn message_guard(&self) -> Option<&dyn MessageGuard> {
        None
    }
}

/// A connection to one Pulsar cluster. Clones share it.
#[derive(Clone)]
pub struct Client {
    sender: Shared<dyn CallSender>,
    bulk_call: BulkCall,
    neighbours: Shared<Neighbours>,
}

/// What is configured beside a cluster's brokers, and is only ever read.
#[derive(Default)]
pub struct Neighbours {
    /// The configuration's other clusters.
    pub clusters: Vec<Neighbour>,
    pub bookies: Option<BookieService>,
}

pub struct Neighbour {
    /// The configuration's name, which stands in for Pulsar's while the cluster does not answer.
    pub name: String,
    pub client: Client,
}

/// When the survey may ask a broker for all that it owns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BulkCall {
    Never,
    WhereSafe,
    /// Also behind a proxy, and if the user has chosen it.
    WhereNeeded,
}

impl Client {
    pub fn over(sender: impl CallSender + 'static) -> Self {
        Self::over_shared(Shared::new(sender))
    }

    pub fn over_shared(sender: Shared<dyn CallSender>) -> Self {
        Self { sender, bulk_call: BulkCall::WhereNeeded, neighbours: Shared::default() }
    }

    pub fn with_neighbours(self, neighbours: Neighbours) -> Self {
        Self { neighbours: Shared::new(neighbours), ..self }
    }

    pub fn neighbours(&self) -> &Neighbours {
        &self.neighbours
    }

    /// Never makes the bulk call, not even where it is safe.
    pub fn with_owners_by_bundle(self) -> Self {
        Self { bulk_call: BulkCall::Never, ..self }
    }

    /// Makes the bulk call only where it cannot deadlock a broker.
    pub fn taking_no_risk(self) -> Self {
        Self { bulk_call: self.bulk_call.min(BulkCall::WhereSafe), ..self }
    }

    pub fn takes_risk(&self) -> bool {
        self.bulk_call == BulkCall::WhereNeeded
    }

    pub fn asks_by_bundle(&self) -> bool {
        self.bulk_call == BulkCall::Never
    }

    pub fn precautions(&self) -> Option<Shared<Precautions>> {
        self.sender.precautions()
    }

    pub fn binary_port(&self) -> Option<Shared<BinaryPort>> {
        self.sender.binary_port()
    }

    /// To be asked before messages are read over the binary protocol. It gives what must be hidden.
    pub fn admit_read(&self, topic: &TopicName, purpose: &str) -> Result<Mask, Error> {
        let guard = self.sender.message_guard();
        guard.map_or(Ok(Mask::default()), |guard| guard.admit_read(topic, purpose))
    }

    /// The same before any are sent.
    pub fn admit_send(
        &self,
        topic: &TopicName,
        purpose: &str,
    ) -> Result<Box<dyn SendEnding>, Error> {
        match self.sender.message_guard() {
            Some(guard) => guard.admit_send(topic, purpose),
            None => Ok(Box::new(|_: Option<&Error>| {})),
        }
    }

    pub fn transport(&self) -> &dyn Transport {
        self.sender.transport()
    }

    pub async fn cluster(&self) -> Result<String, Error> {
        self.sender.cluster().await
    }

    pub async fn setup(&self) -> Result<ClusterOptions, Error> {
        self.sender.setup().await
    }

    /// The final reply, whatever its status.
    pub async fn exchange(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        self.sender.deliver(target, call).await
    }

    /// The reply, if it is a success.
    pub async fn send(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        checked(self.exchange(target, call).await?, call)
    }

    /// The reply's JSON, or its text where the route gives that; null if it has no body.
    pub async fn value(&self, target: &Target, call: &Call) -> Result<Value, Error> {
        let response = self.send(target, call).await?;
        match response.body.trim_ascii().is_empty() {
            true => Ok(Value::Null),
            false if call.route.is_text => Ok(String::from_utf8_lossy(&response.body).into()),
            false => parse(&response, call),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, target: &Target, call: &Call) -> Result<T, Error> {
        parse(&self.send(target, call).await?, call)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

pub fn checked(response: Response, call: &Call) -> Result<Response, Error> {
    if !response.is_success() {
        return Err(Error::from_response(&response, &call.purpose()));
    }
    if is_html(&response) {
        let message = format!(
            "cannot {}: the reply is an HTML page, not JSON; the URL may lead to a sign-in page or another web app instead of Pulsar's admin API",
            call.purpose()
        );
        return Err(Error::new(ErrorKind::BadReply, message));
    }
    Ok(response)
}

pub fn parse<T: DeserializeOwned>(response: &Response, call: &Call) -> Result<T, Error> {
    serde_json::from_slice(&response.body).map_err(|error| unparsed(response, call, &error))
}

/// It never quotes the reply, which could hold a secret.
pub fn unparsed(response: &Response, call: &Call, error: &serde_json::Error) -> Error {
    let problem = match error.classify() {
        _ if response.body.is_empty() => "is empty".to_owned(),
        serde_json::error::Category::Eof => {
            format!("is truncated: its JSON ends after {} bytes", response.body.len())
        }
        serde_json::error::Category::Data => {
            let place = Some(error.column()).filter(|column| *column > 0);
            let place = place.map(|column| format!(" (at column {column})")).unwrap_or_default();
            format!("is JSON, but not in the form that Pulsar sends{place}")
        }
        _ => "is not JSON; check that the URL is Pulsar's admin API".to_owned(),
    };
    Error::new(ErrorKind::BadReply, format!("cannot {}: the reply {problem}", call.purpose()))
}
