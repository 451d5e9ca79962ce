//! The client: sends calls, and turns replies into values or errors.

use crate::error::is_html;
use crate::internal::call::Call;
use crate::internal::precautions::Precautions;
use crate::internal::transport::{BoxFuture, Portable, Shared, Transport};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::Response;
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
}

/// A connection to one Pulsar cluster. Clones share it.
#[derive(Clone)]
pub struct Client {
    sender: Shared<dyn CallSender>,
    bulk_call: BulkCall,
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
    /// Talks to the admin API at `url`, such as `http://localhost:8080`, with the token in
    /// `token_file` if one is given. Nothing is sent yet. Calls need a Tokio runtime.
    ///
    /// The token goes only to `url` and to the brokers that the cluster lists.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn connect(url: &str, token_file: Option<&std::path::Path>) -> Result<Self, Error> {
        let transport = crate::internal::native::HttpTransport::new(token_file)?;
        Ok(Self::over(crate::internal::connection::Connection::new(url, Shared::new(transport))?))
    }

    #[doc(hidden)]
    pub fn over(sender: impl CallSender + 'static) -> Self {
        Self { sender: Shared::new(sender), bulk_call: BulkCall::WhereNeeded }
    }

    /// Finds owners with one call for each bundle, and never asks a broker for all that it owns.
    ///
    /// That bulk call can deadlock a broker that is taking several bundles at that instant, so by
    /// default it is made only where it cannot, or where a proxy leaves no other way. With this,
    /// owners behind a proxy stay unknown.
    pub fn with_owners_by_bundle(self) -> Self {
        Self { bulk_call: BulkCall::Never, ..self }
    }

    /// Makes the bulk call only where it cannot deadlock a broker.
    pub(crate) fn taking_no_risk(self) -> Self {
        Self { bulk_call: self.bulk_call.min(BulkCall::WhereSafe), ..self }
    }

    pub(crate) fn takes_risk(&self) -> bool {
        self.bulk_call == BulkCall::WhereNeeded
    }

    pub(crate) fn asks_by_bundle(&self) -> bool {
        self.bulk_call == BulkCall::Never
    }

    pub(crate) fn precautions(&self) -> Option<Shared<Precautions>> {
        self.sender.precautions()
    }

    #[doc(hidden)]
    pub fn transport(&self) -> &dyn Transport {
        self.sender.transport()
    }

    #[doc(hidden)]
    pub async fn cluster(&self) -> Result<String, Error> {
        self.sender.cluster().await
    }

    #[doc(hidden)]
    pub async fn setup(&self) -> Result<ClusterOptions, Error> {
        self.sender.setup().await
    }

    /// The final reply, whatever its status.
    #[doc(hidden)]
    pub async fn exchange(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        self.sender.deliver(target, call).await
    }

    /// The reply, if it is a success.
    #[doc(hidden)]
    pub async fn send(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        checked(self.exchange(target, call).await?, call)
    }

    /// The reply's JSON; null if it has no body.
    #[doc(hidden)]
    pub async fn value(&self, target: &Target, call: &Call) -> Result<Value, Error> {
        let response = self.send(target, call).await?;
        match response.body.trim_ascii().is_empty() {
            true => Ok(Value::Null),
            false => parse(&response, call),
        }
    }

    #[doc(hidden)]
    pub async fn get<T: DeserializeOwned>(&self, target: &Target, call: &Call) -> Result<T, Error> {
        parse(&self.send(target, call).await?, call)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

pub(crate) fn checked(response: Response, call: &Call) -> Result<Response, Error> {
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

pub(crate) fn parse<T: DeserializeOwned>(response: &Response, call: &Call) -> Result<T, Error> {
    serde_json::from_slice(&response.body).map_err(|error| unparsed(response, call, &error))
}

/// It never quotes the reply, which could hold a secret.
pub(crate) fn unparsed(response: &Response, call: &Call, error: &serde_json::Error) -> Error {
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
