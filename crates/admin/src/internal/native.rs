//! The transport for native code.

use super::transport::{BoxFuture, Transport};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Request, Response, split_origin};
use pulsarscope_core::internal::{text, units};
use reqwest::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct HttpTransport {
    client: reqwest::Client,
    authorization: Option<HeaderValue>,
}

impl HttpTransport {
    pub fn new(token_file: Option<&Path>) -> Result<Self, Error> {
        let builder = || {
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                // A proxy named in the environment would see the token.
                .no_proxy()
                .connect_timeout(CONNECT_TIMEOUT)
                .user_agent(concat!("pulsarscope/", env!("CARGO_PKG_VERSION")))
        };
        // Plain HTTP must work on a machine that has no certificate store.
        let client = builder().build().or_else(|_| builder().tls_certs_only([]).build());
        let client = client.map_err(|error| {
            Error::new(ErrorKind::Tls, format!("cannot set up TLS: {}", root_cause(&error)))
        })?;
        Ok(Self { client, authorization: token_file.map(read_token).transpose()? })
    }

    async fn exchange(&self, request: &Request) -> Result<Response, Error> {
        let method = request.method.as_str().parse().unwrap_or_default();
        let mut builder = self.client.request(method, &request.url).timeout(request.timeout);
        if let Some(authorization) = &self.authorization {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        if request.method != pulsarscope_core::internal::http::Method::Get {
            builder = builder.header(CONTENT_TYPE, "application/json").body(request.body.clone());
        }
        let mut reply = builder.send().await.map_err(|error| failure(request, &error))?;
        let header = |name| Some(reply.headers().get(name)?.to_str().ok()?.to_owned());
        let mut response = Response {
            status: reply.status().as_u16(),
            content_type: header(CONTENT_TYPE),
            location: header(LOCATION),
            allow: header(ALLOW),
            body: Vec::new(),
        };
        let broken = |problem: String| {
            Error::new(ErrorKind::BadReply, format!("the reply from {} {problem}", origin(request)))
        };
        loop {
            match reply.chunk().await {
                Ok(None) => return Ok(response),
                Ok(Some(chunk)) if response.body.len() + chunk.len() <= request.reply_limit => {
                    response.body.extend_from_slice(&chunk)
                }
                Ok(Some(_)) => {
                    return Err(broken(format!(
                        "is over the limit of {}",
                        units::size(request.reply_limit as f64)
                    )));
                }
                Err(error) if error.is_timeout() => return Err(failure(request, &error)),
                Err(_) => {
                    return Err(broken(format!(
                        "is truncated: the connection ended after {} bytes",
                        response.body.len()
                    )));
                }
            }
        }
    }
}

impl Transport for HttpTransport {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move { self.exchange(&request).await })
    }

    fn now(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

/// Accepts the token alone, or as it appears in `client.conf` or in a header.
fn read_token(path: &Path) -> Result<HeaderValue, Error> {
    let invalid = |problem: String| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("cannot use the token file {}: {problem}", path.display()),
        )
    };
    let bytes = std::fs::read(path).map_err(|error| invalid(error.to_string()))?;
    let text = text::decode(&bytes).map_err(|error| invalid(error.to_string()))?;
    let text = text.trim().trim_matches('"');
    let token = text.strip_prefix("token:").or(text.strip_prefix("Bearer ")).unwrap_or(text).trim();
    if token.is_empty() {
        return Err(invalid("it is empty".to_owned()));
    }
    let header = HeaderValue::from_str(&format!("Bearer {token}"))
        .ok()
        .filter(|_| token.bytes().all(|b| b.is_ascii_graphic()));
    let mut header = header
        .ok_or_else(|| invalid("it must hold one token, on one line, without spaces".to_owned()))?;
    header.set_sensitive(true);
    Ok(header)
}

fn origin(request: &Request) -> &str {
    split_origin(&request.url).map_or("", |(origin, _)| origin)
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn failure(request: &Request, error: &reqwest::Error) -> Error {
    let (origin, cause) = (origin(request), root_cause(error));
    let secure = origin.starts_with("https:");
    let (kind, message) = match cause.to_ascii_lowercase() {
        _ if error.is_builder() => {
            (ErrorKind::InvalidInput, format!("`{origin}` is not a valid URL: {cause}"))
        }
        _ if error.is_timeout() && error.is_connect() => (
            ErrorKind::Unreachable,
            format!(
                "cannot connect to {origin}: no answer within {} s; check the address and any firewall",
                CONNECT_TIMEOUT.as_secs()
            ),
        ),
        _ if error.is_timeout() => (
            ErrorKind::Timeout,
            format!("{origin} did not answer within {} s", request.timeout.as_secs()),
        ),
        text if text.contains("certificate") => (
            ErrorKind::Tls,
            format!(
                "the certificate of {origin} is not trusted ({cause}); add its CA to the system's store, or name the CA's file in SSL_CERT_FILE"
            ),
        ),
        text if text.contains("refused") => (
            ErrorKind::Unreachable,
            format!(
                "cannot connect to {origin}: connection refused; check that Pulsar runs there and that this is its admin port (usually 8080)"
            ),
        ),
        text if text.contains("lookup address") || text.contains("no such host") => (
            ErrorKind::Unreachable,
            format!("cannot connect to {origin}: the host name is not known"),
        ),
        text if secure && error.is_connect() && !text.contains("os error") => (
            ErrorKind::Tls,
            format!(
                "the TLS handshake with {origin} failed ({cause}); if that port is plain HTTP, use http://"
            ),
        ),
        _ if error.is_connect() => {
            (ErrorKind::Unreachable, format!("cannot connect to {origin}: {cause}"))
        }
        _ => (
            ErrorKind::Unreachable,
            format!(
                "{origin} sent no HTTP reply ({cause}); check that this is the admin port (usually 8080, or 8443 with https://), not the binary one (6650)"
            ),
        ),
    };
    Error::new(kind, message)
}
