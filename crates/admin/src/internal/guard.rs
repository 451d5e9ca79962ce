//! What the gateway lets through, and what it takes out of the reply.

use super::call::Call;
use super::console::Console;
use super::through_gateway::DEFAULT_CLUSTER;
use super::{Target, replication, routes};
use crate::client::{checked, parse};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Response, decode};
use pulsarscope_core::internal::secrets;
use serde_json::Value;

/// Answers a request for `/admin/…` or `/lookup/…`, alone or under `/clusters/{name}` or
/// `/clusters/{name}/brokers/{id}`.
pub async fn relay(
    console: &Console,
    method: Method,
    path: &str,
    body: Vec<u8>,
) -> Result<Response, Error> {
    let (cluster, path) = named_prefix(path, "/clusters/");
    let (broker, path) =
        if cluster.is_some() { named_prefix(path, "/brokers/") } else { (None, path) };
    let call = Call { body, ..Call::parse(method, path)? };
    if let Some(name) = cluster.filter(|name| name != DEFAULT_CLUSTER)
        && name != console.client().cluster().await?
    {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("this gateway serves no cluster `{name}`"),
        ));
    }
    forward(console, &broker.map_or(Target::Service, Target::Broker), &call).await
}

/// Splits `{prefix}{name}/rest` into the name and `/rest`.
fn named_prefix<'a>(path: &'a str, prefix: &str) -> (Option<String>, &'a str) {
    let split = path.strip_prefix(prefix).and_then(|rest| rest.split_at_checked(rest.find('/')?));
    split.and_then(|(name, rest)| Some((Some(decode(name)?), rest))).unwrap_or((None, path))
}

/// Forwards a call if the console's mode allows its effects.
async fn forward(console: &Console, target: &Target, call: &Call) -> Result<Response, Error> {
    if console.session.read_only {
        refuse_changes(console, call).await?;
    }
    let carries_mask = String::from_utf8_lossy(&call.body).contains(secrets::MASK)
        || call.arguments.iter().any(|a| a == secrets::MASK);
    if carries_mask {
        let message = format!(
            "the request holds `{}`, which would overwrite a secret with its mask",
            secrets::MASK
        );
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    // Whatever is not plainly true may be false to Pulsar.
    if let (routes::SET_REPLICATED, Some(topic), [subscription]) =
        (call.route, &call.topic, call.arguments.as_slice())
        && call.body.trim_ascii() != b"true"
    {
        replication::check_unmarking(console.client(), topic, subscription, crate::Wake::IfNeeded)
            .await?;
    }
    if call.stirs_ownership() {
        console.expect_assignments(call.namespace.as_ref());
    }
    let response = console.client().exchange(target, call).await?;
    if call.effects().writes {
        console.notice_change(call.namespace.as_ref());
    }
    if !call.route.redact || !response.is_success() || response.body.trim_ascii().is_empty() {
        return Ok(response);
    }
    // A reply that does not parse cannot be cleaned, so it is not passed on.
    let response = checked(response, call)?;
    let mut document: Value = parse(&response, call)?;
    secrets::redact(&mut document);
    Ok(Response { body: document.to_string().into_bytes(), ..response })
}

async fn refuse_changes(console: &Console, call: &Call) -> Result<(), Error> {
    let effects = call.effects();
    let why = match &call.topic {
        _ if effects.writes => "that would change the cluster",
        _ if effects.reveals => "that would show message contents",
        // An idle topic that is loaded can then be deleted for being inactive.
        Some(topic) if effects.loads && !console.is_loaded(topic).await => {
            "that would load an idle topic"
        }
        _ => return Ok(()),
    };
    Err(Error::new(
        ErrorKind::Forbidden,
        format!("this console is read-only, so it cannot {}: {why}", call.purpose()),
    ))
}
