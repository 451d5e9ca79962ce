//! Every failure, as a kind and a message that names the cause.

use pulsarscope_core::NameError;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::PolicyError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name, URL or file that was given is wrong. Nothing was sent.
    InvalidInput,
    /// No connection could be made.
    Unreachable,
    /// No answer came in time.
    Timeout,
    /// The TLS handshake failed.
    Tls,
    /// Pulsar did not accept the token.
    Unauthenticated,
    /// The token, or the gateway, does not permit this.
    Forbidden,
    /// The tenant, namespace, topic or broker does not exist.
    NotFound,
    /// This Pulsar has no such route.
    Unsupported,
    /// Pulsar understood the request and turned it down.
    Refused,
    /// Pulsar failed.
    Server,
    /// The reply is not what Pulsar sends, or is incomplete.
    BadReply,
    /// A redirect led in a circle, or to an address that is no known broker.
    Redirect,
    /// The broker can be reached only through a proxy, which does not carry this call to it.
    NoDirectRoute,
}

/// A failed call. It displays as one line that names the cause, and never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    status: Option<u16>,
    is_cut_short: bool,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, is_cut_short: false }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same without these secrets, which Pulsar's reason may quote.
    #[doc(hidden)]
    pub fn without(self, secrets: &[String]) -> Self {
        Self { message: secrets::scrubbed(&self.message, secrets), ..self }
    }

    /// The HTTP status, if Pulsar answered.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// Reads a reply that is no success. `what` completes "this token may not ...".
    #[doc(hidden)]
    pub fn from_response(response: &Response, what: &str) -> Self {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let reason = body.get("reason").and_then(Value::as_str);
        let relayed = body.get("pulsarscope").and_then(|kind| ErrorKind::deserialize(kind).ok());
        if let Some((kind, reason)) = relayed.zip(reason) {
            return Self::new(kind, reason);
        }
        let status = response.status;
        // With these statuses the page is the web server's own, and says nothing more.
        let on_page = page_reason(response).filter(|_| ![401, 403, 404, 405].contains(&status));
        let reason = reason.or(on_page.as_deref());
        let (kind, message) = match (status, reason.map(gist)) {
            // Pulsar also answers 401 to a valid token that lacks a right, but then gives a reason.
            (401, None) => (
                ErrorKind::Unauthenticated,
                "Pulsar did not accept the credentials (401): the token is missing, wrong or expired; check --token-file".to_owned(),
            ),
            (401, Some(_)) | (403, None) => (ErrorKind::Forbidden, format!("this token may not {what} ({status})")),
            (403, Some(reason)) if reason.starts_with("Unauthorized") => (ErrorKind::Forbidden, format!("this token may not {what} (403)")),
            (404, Some(reason)) => (ErrorKind::NotFound, format!("cannot {what}: {reason}")),
            (404 | 405, None) => (
                ErrorKind::Unsupported,
                format!("the server has no route to {what} ({status}{}): it is not Pulsar's admin API, or a version without that route", page_hint(response)),
            ),
            (429, _) => (ErrorKind::Refused, format!("cannot {what}: Pulsar is limiting requests (429)")),
            (400..500, Some(reason)) => (ErrorKind::Refused, format!("Pulsar refused to {what} ({status}): {reason}")),
            (500.., Some(reason)) => (ErrorKind::Server, format!("Pulsar failed to {what} ({status}): {reason}")),
            (500.., None) => (ErrorKind::Server, format!("cannot {what}: the server answered {status}{}", page_hint(response))),
            _ => (ErrorKind::BadReply, format!("cannot {what}: the server answered {status}{}; check that the URL is Pulsar's admin API", page_hint(response))),
        };
        Self { status: Some(status), ..Self::new(kind, message) }
    }

    /// The gateway's reply for this failure, which `from_response` reads back.
    #[doc(hidden)]
    pub fn to_response(&self) -> Response {
        let status = match self.kind {
            ErrorKind::InvalidInput => 400,
            ErrorKind::Forbidden => 403,
            ErrorKind::NotFound | ErrorKind::Unsupported => 404,
            ErrorKind::Refused => self.status.unwrap_or(409),
            ErrorKind::Timeout => 504,
            _ => 502,
        };
        Response::json(
            status,
            json!({"reason": self.message, "pulsarscope": self.kind}).to_string(),
        )
    }

    /// Whether a write went out, and no answer came from Pulsar. A proxy gives 502 or 504 in its place.
    #[doc(hidden)]
    pub fn is_lost(&self) -> bool {
        match self.status {
            Some(status) => matches!(status, 502 | 504),
            None => matches!(self.kind, ErrorKind::Timeout | ErrorKind::BadReply),
        }
    }

    /// Marks it as that of a reply whose connection ended early.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn cut_short(self) -> Self {
        Self { is_cut_short: true, ..self }
    }

    pub(crate) fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Whether the other end gave no answer at all.
    #[doc(hidden)]
    pub fn is_silence(&self) -> bool {
        matches!(self.kind, ErrorKind::Unreachable | ErrorKind::Timeout | ErrorKind::Tls)
    }
}

/// The one telling line of a reason, which for a 500 is a whole report with a stack trace.
fn gist(reason: &str) -> String {
    let mut lines = reason.lines().map(str::trim).filter(|line| !line.is_empty());
    let message = lines
        .clone()
        .find_map(|line| line.strip_prefix("Message: ").filter(|message| *message != "null"));
    let exception = || lines.clone().find(|line| line.contains("Exception"));
    let line = message.or_else(exception).or_else(|| lines.next()).unwrap_or("no reason given");
    line.chars().take(400).chain(line.chars().nth(400).map(|_| '…')).collect()
}

/// A message's payload can begin with any byte.
pub(crate) fn is_html(response: &Response) -> bool {
    response.body.trim_ascii_start().starts_with(b"<")
        && !response.headers.iter().any(|(name, _)| name == "x-pulsar-message-id")
}

/// Pulsar leaves some refusals, such as a schema's, to Jetty, which puts the reason in a page.
fn page_reason(response: &Response) -> Option<String> {
    // The page is in Latin-1.
    let page: String = response.body.iter().take(1 << 20).copied().map(char::from).collect();
    let cell = page.split_once("<th>MESSAGE:</th><td>")?.1.split_once("</td>")?.0;
    let line = cell.split_whitespace().collect::<Vec<_>>().join(" ");
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    Some(entities.iter().fold(line, |text, (entity, sign)| text.replace(entity, sign)))
}

fn page_hint(response: &Response) -> &'static str {
    if is_html(response) { " with an HTML page" } else { "" }
}

impl From<NameError> for Error {
    fn from(error: NameError) -> Self {
        Self::new(ErrorKind::InvalidInput, error.to_string())
    }
}

impl From<PolicyError> for Error {
    fn from(error: PolicyError) -> Self {
        Self::new(ErrorKind::InvalidInput, error.to_string())
    }
}
