//! Reaches a cluster through pulsarscope's gateway, which finds brokers and follows redirects.

use crate::call::Call;
use crate::transport::{BoxFuture, Shared, Transport};
use crate::{CallSender, ClusterOptions, Error, Target};
use pulsarscope_core::internal::http::{Method, Request, Response, encode};

/// The name under which a gateway always serves its default cluster.
pub const DEFAULT_CLUSTER: &str = "default";

pub struct ThroughGateway {
    /// The gateway's URL; `.` for the page's own.
    pub base: String,
    pub transport: Shared<dyn Transport>,
}

impl CallSender for ThroughGateway {
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>> {
        let base = match target {
            Target::Service => self.base.clone(),
            Target::Broker(id) => {
                format!("{}/clusters/{DEFAULT_CLUSTER}/brokers/{}", self.base, encode(id))
            }
        };
        Box::pin(async move {
            let request = call.request(&base)?;
            // The gateway's own timeout comes first, since it knows which broker was silent.
            self.transport.send(Request { timeout: request.timeout * 2, ..request }).await
        })
    }

    fn transport(&self) -> &dyn Transport {
        &*self.transport
    }

    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(self.ask("cluster"))
    }

    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>> {
        Box::pin(self.ask("setup"))
    }
}

impl ThroughGateway {
    async fn ask<T: serde::de::DeserializeOwned>(&self, question: &str) -> Result<T, Error> {
        let request = Request::new(Method::Get, format!("{}/api/v1/{question}", self.base));
        let response = self.transport.send(request).await?;
        let answer = serde_json::from_slice(&response.body).ok().filter(|_| response.is_success());
        answer.ok_or_else(|| Error::from_response(&response, "ask the gateway about the cluster"))
    }
}
