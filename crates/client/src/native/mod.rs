//! The transport for native code.

mod credentials;
mod oauth2;
mod socket;
mod socket_tls;
mod tls;

pub use credentials::read_secret;
pub use tls::http_client;

use crate::binary::{Authentication, Socket};
use crate::transport::{BoxFuture, Transport};
use crate::{Error, ErrorKind};
use credentials::Credentials;
use pulsarscope_core::internal::http::{
    Body, Chunk, Chunks, Method, Request, Response, split_origin,
};
use pulsarscope_core::internal::login::{Login, Secret, Tls};
use pulsarscope_core::internal::units;
use reqwest::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct HttpTransport {
    client: reqwest::Client,
    credentials: Credentials,
    sent: AtomicU64,
    tls: Tls,
    /// Made when a binary port first needs it.
    socket_tls: OnceLock<Result<Arc<tokio_rustls::rustls::ClientConfig>, Error>>,
}

impl HttpTransport {
    pub fn new(token_file: Option<&Path>) -> Result<Self, Error> {
        let login =
            token_file.map_or(Login::None, |file| Login::Token(Secret::File(file.to_owned())));
        Self::with_login(login, &Tls::default())
    }

    pub fn with_login(login: Login, tls: &Tls) -> Result<Self, Error> {
        Ok(Self {
            client: http_client(tls, false)?,
            credentials: Credentials::new(login, tls)?,
            sent: AtomicU64::default(),
            tls: tls.clone(),
            socket_tls: OnceLock::new(),
        })
    }

    async fn exchange(&self, request: &Request) -> Result<Response, Error> {
        let method = request.method.as_str().parse().unwrap_or_default();
        let mut builder = self.client.request(method, &request.url).timeout(request.timeout);
        if let Some(authorization) = self.credentials.header().await? {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        if request.method != Method::Get {
            builder = builder.header(CONTENT_TYPE, request.body.content_type()).body(
                match &request.body {
                    Body::Bytes { bytes, .. } => bytes.clone(),
                    other => other.to_vec().into(),
                },
            );
        }
        self.sent.fetch_add(1, Ordering::Relaxed);
        let response = receive(request, builder).await?;
        // With a reason, the token was accepted and only lacks a right.
        if response.status == 401 && !response.body.starts_with(b"{\"reason\"") {
            self.credentials.doubt().await;
        }
        Ok(response)
    }
}

/// Jetty writes headers in Latin-1.
fn header_text(value: &HeaderValue) -> String {
    let bytes = value.as_bytes();
    String::from_utf8(bytes.to_vec())
        .unwrap_or_else(|_| bytes.iter().map(|byte| char::from(*byte)).collect())
}

/// Sends what `builder` holds. `request` gives the limits, and the address for errors.
pub async fn receive(
    request: &Request,
    builder: reqwest::RequestBuilder,
) -> Result<Response, Error> {
    let mut reply = builder.send().await.map_err(|error| failure(request, &error))?;
    let header = |name| Some(reply.headers().get(name)?.to_str().ok()?.to_owned());
    let mut response = Response {
        status: reply.status().as_u16(),
        content_type: header(CONTENT_TYPE),
        location: header(LOCATION),
        allow: header(ALLOW),
        headers: reply
            .headers()
            .iter()
            .filter(|(name, _)| name.as_str().starts_with("x-pulsar-"))
            .map(|(name, value)| (name.to_string(), header_text(value)))
            .collect(),
        body: Vec::new(),
        stream: None,
    };
    if request.streams && response.is_success() {
        return Ok(Response { stream: Some(Arc::new(Arriving(reply.into()))), ..response });
    }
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
                let bytes = response.body.len();
                let problem = format!("is truncated: the connection ended after {bytes} bytes");
                return Err(broken(problem).cut_short());
            }
        }
    }
}

#[derive(Debug)]
struct Arriving(futures_util::lock::Mutex<reqwest::Response>);

impl Chunks for Arriving {
    fn next(&self) -> BoxFuture<'_, Chunk> {
        Box::pin(async {
            let chunk = self.0.lock().await.chunk().await;
            chunk.map(|chunk| chunk.map(Vec::from)).map_err(|error| root_cause(&error))
        })
    }
}

impl Transport for HttpTransport {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move { self.exchange(&request).await })
    }

    fn connect<'a>(&'a self, url: &'a str) -> BoxFuture<'a, Result<Box<dyn Socket>, Error>> {
        Box::pin(async move {
            let config = || self.socket_tls.get_or_init(|| socket_tls::config(&self.tls)).clone();
            socket::connect(url, url.starts_with("pulsar+ssl:").then(config).transpose()?).await
        })
    }

    fn authentication(&self) -> BoxFuture<'_, Result<Option<Authentication>, Error>> {
        Box::pin(async {
            let by_certificate = || Authentication { method: "tls", data: Vec::new() };
            let own = self.credentials.authentication().await?;
            Ok(own.or_else(|| self.tls.identity.is_some().then(by_certificate)))
        })
    }

    fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    fn now(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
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
        text if text.contains("fatal alert")
            && (text.contains("certificate") || text.contains("unknownca")) =>
        {
            (
                ErrorKind::Tls,
                format!(
                    "{origin} wants a client certificate that it trusts ({cause}); give one with certificate-file and key-file"
                ),
            )
        }
        text if text.contains("certificate") => (
            ErrorKind::Tls,
            format!(
                "the certificate of {origin} is not trusted ({cause}); name its CA with ca-file in the configuration, or in SSL_CERT_FILE"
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
        // The server may have acted on it, so it must not pass for a failure to connect.
        _ if request.method != Method::Get => (
            ErrorKind::BadReply,
            format!(
                "{origin} closed the connection without an answer ({cause}), so it is not known whether it acted"
            ),
        ),
        _ => (
            ErrorKind::Unreachable,
            format!(
                "{origin} sent no HTTP reply ({cause}); if it never has, check that this is the admin port (usually 8080, or 8443 with https://), not the binary one (6650)"
            ),
        ),
    };
    Error::new(kind, message)
}
