//! Keeps each reply as it passes, without secrets, single clients' bulk, or other tenants.

use super::key;
use crate::internal::call::Call;
use crate::internal::guard::keep_shared_settings;
use crate::internal::precautions::Precautions;
use crate::internal::transport::{BoxFuture, Shared, Transport, lock};
use crate::internal::{Courier, Setup, Target, routes};
use crate::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::snapshot::Reply;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Mutex;

type Replies = BTreeMap<String, Reply>;

/// The fields of `broker-stats/topics` that the survey reads, of topics, subscriptions and consumers.
const FIGURES: [&str; 14] = [
    "msgRateIn",
    "msgRateOut",
    "msgThroughputIn",
    "msgThroughputOut",
    "storageSize",
    "backlogSize",
    "producerCount",
    "subscriptions",
    "msgBacklog",
    "unackedMessages",
    "blockedSubscriptionOnUnackedMsgs",
    "type",
    "consumers",
    "blockedConsumerOnUnackedMsgs",
];

pub struct Recorder {
    source: Client,
    tenants: Option<Vec<String>>,
    /// The latest replies, and the looks that they replaced.
    kept: Mutex<(Replies, Replies)>,
}

impl Recorder {
    pub fn new(source: Client, tenants: Option<Vec<String>>) -> Self {
        Self { source, tenants, kept: Mutex::default() }
    }

    /// `name` begins with a tenant.
    pub fn covers(&self, name: &str) -> bool {
        self.tenants
            .as_ref()
            .is_none_or(|own| own.iter().any(|tenant| name.split('/').next() == Some(tenant)))
    }

    pub fn keep(&self, target: &Target, call: &Call, response: &Response) {
        let Ok(key) = key(target, call) else { return };
        let body = String::from_utf8_lossy(&response.body).into_owned();
        let reply = Reply { at: self.source.transport().now(), status: response.status, body };
        let (replies, earlier) = &mut *lock(&self.kept);
        let is_look = [routes::STATS, routes::INTERNAL_STATS].contains(&call.route);
        if let Some(replaced) = replies.insert(key.clone(), reply).filter(|_| is_look) {
            earlier.insert(key, replaced);
        }
    }

    pub fn finish(&self) -> (Replies, Replies) {
        std::mem::take(&mut lock(&self.kept))
    }

    async fn carry(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let effects = call.effects();
        if effects.writes
            || effects.reveals
            || call.namespace.as_ref().is_some_and(|name| !self.covers(name.as_str()))
        {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("this snapshot cannot {}", call.purpose()),
            ));
        }
        // It keeps the looks from loading a topic. A snapshot has no use for it.
        if call.route == routes::LOADED_TOPICS {
            return self.source.exchange(target, call).await;
        }
        let reply = match &self.tenants {
            Some(tenants) if call.route == routes::TENANTS => {
                Ok(Response::json(200, json!(tenants).to_string()))
            }
            _ => self
                .source
                .exchange(target, call)
                .await
                .map(|response| self.cleaned(call, response)),
        };
        self.keep(target, call, &reply.clone().unwrap_or_else(|error| error.to_response()));
        reply
    }

    fn cleaned(&self, call: &Call, response: Response) -> Response {
        let is = |routes: &[routes::Route]| routes.contains(&call.route);
        let is_cut = is(&[routes::TOPIC_FIGURES, routes::OWNED_BUNDLES, routes::LOAD_REPORT]);
        if !(call.route.redact || is_cut)
            || !response.is_success()
            || response.body.trim_ascii().is_empty()
        {
            return response;
        }
        let Ok(mut reply) = serde_json::from_slice::<Value>(&response.body) else {
            return Error::new(
                ErrorKind::BadReply,
                format!("cannot {}: the reply is not JSON", call.purpose()),
            )
            .to_response();
        };
        match &mut reply {
            Value::Object(report) if is(&[routes::LOAD_REPORT]) => {
                report.retain(|name, _| {
                    ["cpu", "memory", "brokerVersionString"].contains(&name.as_str())
                });
            }
            Value::Object(by_namespace) if is_cut => {
                by_namespace.retain(|name, _| self.covers(name))
            }
            settings
                if self.tenants.is_some()
                    && is(&[routes::RUNTIME_CONFIGURATION, routes::DYNAMIC_VALUES]) =>
            {
                keep_shared_settings(settings);
            }
            _ => {}
        }
        if is(&[routes::TOPIC_FIGURES]) {
            // Under each namespace are bundles, and under each bundle the two domains.
            inside(&mut reply)
                .flat_map(inside)
                .flat_map(inside)
                .flat_map(inside)
                .for_each(keep_figures);
        } else if call.route.redact {
            secrets::redact(&mut reply);
        }
        Response { body: reply.to_string().into_bytes(), ..response }
    }
}

fn inside(value: &mut Value) -> Box<dyn Iterator<Item = &mut Value> + '_> {
    match value {
        Value::Object(fields) => Box::new(fields.values_mut()),
        Value::Array(items) => Box::new(items.iter_mut()),
        _ => Box::new(std::iter::empty()),
    }
}

fn keep_figures(figures: &mut Value) {
    if let Value::Object(fields) = figures {
        fields.retain(|name, _| FIGURES.contains(&name.as_str()));
        fields.values_mut().flat_map(inside).for_each(keep_figures);
    }
}

impl Courier for Shared<Recorder> {
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>> {
        Box::pin(self.carry(target, call))
    }

    fn transport(&self) -> &dyn Transport {
        self.source.transport()
    }

    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(self.source.cluster())
    }

    fn setup(&self) -> BoxFuture<'_, Result<Setup, Error>> {
        Box::pin(self.source.setup())
    }

    fn precautions(&self) -> Option<Shared<Precautions>> {
        self.source.precautions()
    }
}
