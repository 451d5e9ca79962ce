//! Admin calls as they come over HTTP, from the app or from another admin client.

use super::Guard;
use crate::audit::{Entry, Event};
use crate::functions::uploads;
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::Workers;
use pulsarscope_client::through_gateway::DEFAULT_CLUSTER;
use pulsarscope_client::{Error, ErrorKind, Target, Wake, checked, parse, routes};
use pulsarscope_core::internal::access::Scope;
use pulsarscope_core::internal::functions::PACKAGE_LIMIT;
use pulsarscope_core::internal::http::{Body, Method, Response, decode};
use pulsarscope_core::internal::secrets;
use pulsarscope_engine::replication;
use serde_json::Value;

/// How much of a path that is in no table is logged.
const LOGGED_PATH_CHARS: usize = 300;

impl Guard {
    /// Answers a request for `/admin/…` or `/lookup/…`, alone or under `/clusters/{name}` or
    /// `/clusters/{name}/brokers/{id}`.
    pub async fn relay(&self, method: Method, path: &str, body: Body) -> Result<Response, Error> {
        let (cluster, broker, path) = addressed(path);
        let call = Call::parse_among(&self.console.routes, method, path);
        let call = Call { body, ..call.inspect_err(|_| self.note_unlisted(method, path))? };
        if let Some(name) =
            cluster.filter(|name| name != DEFAULT_CLUSTER && *name != self.console.name)
            && name != self.console.client().cluster().await?
        {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("this gateway serves no cluster `{name}`"),
            ));
        }
        self.admit(&call).await?;
        self.vet(&call).await.inspect_err(|error| {
            let entry =
                Entry { reason: Some(error.to_string()), ..self.entry_for(Event::Refusal, &call) };
            self.console.audit.note(entry);
        })?;
        let call = self.unmasked(call).await?;
        let response = self.carry(&broker.map_or(Target::Service, Target::Broker), &call).await?;
        if !call.route.redact || !response.is_success() || response.body.trim_ascii().is_empty() {
            return Ok(response);
        }
        // A reply that does not parse cannot be cleaned, so it is not passed on.
        let response = checked(response, &call)?;
        let workers = Workers(self.console.client());
        let document = workers.redacted(&call, parse(&response, &call)?).await?;
        Ok(Response { body: document.to_string().into_bytes(), ..response })
    }

    /// How much a request may upload. `None` if its route takes JSON, or the caller may not use it.
    pub fn upload_limit(&self, method: Method, path: &str) -> Option<usize> {
        if method == Method::Post && path.split('?').next() == Some(uploads::PATH) {
            return self.rights.check(uploads::demand()).ok().map(|()| PACKAGE_LIMIT);
        }
        let call = Call::parse_among(&self.console.routes, method, addressed(path).2).ok()?;
        call.route.upload_limit.filter(|_| self.rights.check(call.demand()).is_ok())
    }

    fn note_unlisted(&self, method: Method, target: &str) {
        let path: String =
            target.chars().take_while(|c| *c != '?').take(LOGGED_PATH_CHARS).collect();
        self.console.audit.note(Entry {
            request: Some(format!("{} {path}", method.as_str())),
            reason: Some("it is not in the route table".to_owned()),
            ..self.entry(Event::Refusal, "make an unknown admin call".to_owned(), Scope::Cluster)
        });
    }

    /// Refuses what no role may do.
    async fn vet(&self, call: &Call) -> Result<(), Error> {
        let invalid = |message: String| Err(Error::new(ErrorKind::InvalidInput, message));
        if matches!(call.body, Body::Bytes { .. }) {
            return Ok(());
        }
        let body = serde_json::from_slice::<Value>(&call.body);
        if body.as_ref().is_err_and(|error| error.to_string().starts_with("recursion limit")) {
            return invalid("the request's JSON is nested more than 128 deep".to_owned());
        }
        let sent = body.map_or_else(
            |_| String::from_utf8_lossy(&call.body).into_owned(),
            |json| json.to_string(),
        );
        if sent.contains(secrets::MASK)
            || call.arguments.iter().any(|argument| argument == secrets::MASK)
        {
            return invalid(format!(
                "the request holds `{}`, which would overwrite a secret with its mask",
                secrets::MASK
            ));
        }
        match (call.route, &call.topic, call.arguments.as_slice()) {
            // Whatever is not plainly true may be false to Pulsar.
            (routes::SET_REPLICATED, Some(topic), [subscription]) if sent != "true" => {
                replication::check_unmarking(
                    self.console.client(),
                    topic,
                    subscription,
                    Wake::IfNeeded,
                )
                .await
            }
            (routes::OWNED_BUNDLES, ..) => {
                self.console.await_bundles().await;
                let now = self.console.client().transport().now();
                let is_allowed = self.console.surveyor().survey().allows_bulk_call(now);
                let why = "that call can deadlock a broker that is taking bundles; `pulsarscope ownership` gives the owners without it";
                let refusal =
                    || Error::new(ErrorKind::Refused, format!("cannot {}: {why}", call.purpose()));
                is_allowed.then_some(()).ok_or_else(refusal)
            }
            _ => Ok(()),
        }
    }
}

/// The cluster and the broker that a path begins with, and its rest.
fn addressed(path: &str) -> (Option<String>, Option<String>, &str) {
    let (cluster, path) = named_prefix(path, "/clusters/");
    let (broker, path) =
        if cluster.is_some() { named_prefix(path, "/brokers/") } else { (None, path) };
    (cluster, broker, path)
}

/// Splits `{prefix}{name}/rest` into the name and `/rest`.
fn named_prefix<'a>(path: &'a str, prefix: &str) -> (Option<String>, &'a str) {
    let split = path.strip_prefix(prefix).and_then(|rest| rest.split_at_checked(rest.find('/')?));
    split.and_then(|(name, rest)| Some((Some(decode(name)?), rest))).unwrap_or((None, path))
}
