//! Keeps each reply as it passes, without secrets, single clients' bulk, or other tenants.

use super::{Progress, key, report};
use crate::guard::keep_shared_settings;
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::{Workers, subject_of};
use pulsarscope_client::precautions::Precautions;
use pulsarscope_client::transport::{BoxFuture, Shared, Transport, lock};
use pulsarscope_client::{CallSender, Client, ClusterOptions, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::snapshot::{Reply, Store};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

type Replies = BTreeMap<String, Reply>;

/// Their replies grow with the number of topics.
const BULKY: [routes::Route; 2] = [routes::TOPIC_FIGURES, routes::PERSISTENT_TOPICS];

#[derive(Default)]
struct Kept {
    latest: Replies,
    /// The looks that later ones replaced.
    earlier: Replies,
    /// The keys of the replies that went to the store.
    stored: BTreeSet<String>,
}

pub struct Recorder {
    source: Client,
    tenants: Option<Vec<String>>,
    store: Arc<dyn Store>,
    progress: Arc<Progress>,
    kept: Mutex<Kept>,
}

impl Recorder {
    pub fn new(
        source: Client,
        tenants: Option<Vec<String>>,
        store: Arc<dyn Store>,
        progress: Arc<Progress>,
    ) -> Self {
        Self { source, tenants, store, progress, kept: Mutex::default() }
    }

    /// `name` begins with a tenant.
    pub fn covers(&self, name: &str) -> bool {
        self.tenants
            .as_ref()
            .is_none_or(|own| own.iter().any(|tenant| name.split('/').next() == Some(tenant)))
    }

    pub fn keep(&self, target: &Target, call: &Call, response: &Response) {
        let Ok(key) = key(target, call) else { return };
        let kept = &mut *lock(&self.kept);
        if kept.stored.contains(&key) {
            return;
        }
        let body = String::from_utf8_lossy(&response.body).into_owned();
        let reply = Reply { at: self.source.transport().now(), status: response.status, body };
        let is_look = [routes::STATS, routes::INTERNAL_STATS].contains(&call.route);
        if BULKY.contains(&call.route) && response.is_success() {
            self.store.add(&key, &reply);
            kept.latest.remove(&key);
            kept.stored.insert(key);
        } else if let Some(replaced) = kept.latest.insert(key.clone(), reply).filter(|_| is_look) {
            kept.earlier.insert(key, replaced);
        }
    }

    /// The latest replies that are not in the store, and the earlier looks.
    pub fn finish(&self) -> (Replies, Replies) {
        let Kept { latest, earlier, .. } = std::mem::take(&mut *lock(&self.kept));
        (latest, earlier)
    }

    async fn carry(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let effects = call.effects();
        let of_cluster = [routes::BOOKIES, routes::RACKS].contains(&call.route);
        if effects.writes
            || effects.reveals
            || call.route == routes::OPEN_TRANSACTIONS
            || (of_cluster && self.tenants.is_some())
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
            // It names the functions of every tenant. Without it, each namespace is listed.
            Some(_) if call.route == routes::FUNCTION_ASSIGNMENTS => {
                Err(Error::new(ErrorKind::Forbidden, "this snapshot holds only some tenants"))
            }
            _ if call.route.redact && subject_of(call).is_some() => {
                self.redacted(target, call).await
            }
            _ => self
                .source
                .exchange(target, call)
                .await
                .map(|response| self.cleaned(call, response)),
        };
        match &reply {
            Ok(response) => self.keep(target, call, response),
            Err(error) => self.keep(target, call, &error.to_response()),
        }
        self.progress.count_call();
        reply
    }

    async fn redacted(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let reply = self.source.value(target, call).await?;
        Ok(Response::json(200, Workers(&self.source).redacted(call, reply).await?.to_string()))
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
        let unreadable = || {
            let problem = "the reply is not in the form that Pulsar sends";
            Error::new(ErrorKind::BadReply, format!("cannot {}: {problem}", call.purpose()))
                .to_response()
        };
        if is(&[routes::TOPIC_FIGURES]) {
            let body = report::trimmed(&response.body, |namespace| self.covers(namespace));
            return body.map_or_else(unreadable, |body| Response { body, ..response });
        }
        let Ok(mut reply) = serde_json::from_slice::<Value>(&response.body) else {
            return unreadable();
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
        if call.route.redact {
            secrets::redact(&mut reply);
        }
        Response { body: reply.to_string().into_bytes(), ..response }
    }
}

impl CallSender for Recorder {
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

    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>> {
        Box::pin(self.source.setup())
    }

    fn precautions(&self) -> Option<Shared<Precautions>> {
        self.source.precautions()
    }
}
