//! The documented client, around the one that pulsarscope's other crates share.

use crate::{Error, Wake};
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_core::TopicName;
use pulsarscope_core::policy::Settings;

/// A connection to one Pulsar cluster. Clones share it.
#[derive(Clone)]
pub struct Client(pulsarscope_client::Client);

impl Client {
    /// Talks to the admin API at `url`, such as `http://localhost:8080`, with the token in
    /// `token_file` if one is given. Nothing is sent yet. Calls need a Tokio runtime.
    ///
    /// The token goes only to `url` and to the brokers that the cluster lists.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn connect(url: &str, token_file: Option<&std::path::Path>) -> Result<Self, Error> {
        use pulsarscope_client::{connection::Connection, native::HttpTransport};
        let transport = std::sync::Arc::new(HttpTransport::new(token_file)?);
        Ok(Self::over(Connection::new(url, transport)?))
    }

    #[doc(hidden)]
    pub fn over(sender: impl pulsarscope_client::CallSender + 'static) -> Self {
        Self(pulsarscope_client::Client::over(sender))
    }

    /// Finds owners with one call for each bundle, and never asks a broker for all that it owns.
    ///
    /// That bulk call can deadlock a broker that is taking several bundles at that instant, so by
    /// default it is made only where it cannot, or where a proxy leaves no other way. With this,
    /// owners behind a proxy stay unknown.
    pub fn with_owners_by_bundle(self) -> Self {
        Self(self.0.with_owners_by_bundle())
    }

    /// Reads what is set for a topic at each level. A level that cannot be read is no error: it
    /// makes the policies that depend on it unknown.
    pub async fn settings(&self, topic: &TopicName, wake: Wake) -> Result<Settings, Error> {
        Ok(read_topic(self, topic, wake, &Selection::default()).await?.settings)
    }
}

#[doc(hidden)]
impl std::ops::Deref for Client {
    type Target = pulsarscope_client::Client;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
