//! Access tokens by the client credentials flow, asked for as Pulsar's own clients ask.

use super::credentials::{read_secret, sensitive, unusable};
use super::{http_client, receive};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Query, Request};
use pulsarscope_core::internal::login::{OAuth2, Tls};
use pulsarscope_core::internal::policy::{field, text};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use std::time::{Duration, Instant};

/// The issuer is asked no more often than this, whatever goes wrong.
const PAUSE: Duration = Duration::from_secs(5);
/// For a token that does not say how long it lasts.
const LIFETIME_S: u64 = 300;

struct Answer {
    header: Result<HeaderValue, Error>,
    at: Instant,
    lasts: Duration,
}

pub struct Issuer {
    flow: OAuth2,
    client: reqwest::Client,
    /// Held while the issuer is asked, so that many calls wait for one token.
    last: tokio::sync::Mutex<Option<Answer>>,
}

impl Issuer {
    pub fn new(flow: OAuth2, tls: &Tls) -> Result<Self, Error> {
        // An authority that is named for the issuer is the only one, as in Pulsar's client.
        let ca_file = flow.ca_file.clone().or_else(|| tls.ca_file.clone());
        let client = http_client(&Tls { ca_file, ..Tls::default() }, flow.ca_file.is_none())?;
        let issuer = Self { flow, client, last: tokio::sync::Mutex::default() };
        issuer.id_and_secret().map(|_| issuer)
    }

    pub async fn header(&self) -> Result<HeaderValue, Error> {
        let mut last = self.last.lock().await;
        if let Some(answer) = last.as_ref().filter(|answer| answer.at.elapsed() < answer.lasts) {
            return answer.header.clone();
        }
        let (header, lasts) = match self.ask().await {
            Ok((header, lifetime)) => (Ok(header), lifetime.mul_f32(0.8)),
            Err(error) => {
                let message = format!("no OAuth2 token from {}: {error}", self.flow.issuer_url);
                (Err(Error::new(ErrorKind::Unauthenticated, message)), PAUSE)
            }
        };
        last.insert(Answer { header, at: Instant::now(), lasts }).header.clone()
    }

    pub async fn renew_soon(&self) {
        if let Some(answer) = self.last.lock().await.as_mut() {
            answer.lasts = answer.lasts.min(PAUSE);
        }
    }

    fn id_and_secret(&self) -> Result<(String, String), Error> {
        let secret = read_secret(&self.flow.secret, "client secret")?;
        if let Some(id) = &self.flow.client_id {
            return Ok((id.clone(), secret));
        }
        let key: Value = serde_json::from_str(&secret).unwrap_or_default();
        match (text(&key, "client_id"), text(&key, "client_secret")) {
            ("", _) | (_, "") => Err(unusable(
                &self.flow.secret,
                "OAuth2 key",
                "it must be JSON with client_id and client_secret",
            )),
            (id, secret) => Ok((id.to_owned(), secret.to_owned())),
        }
    }

    async fn ask(&self) -> Result<(HeaderValue, Duration), Error> {
        let failed = |problem: &str| Error::new(ErrorKind::Unauthenticated, problem);
        let issuer = &self.flow.issuer_url;
        let metadata = self.json(&self.flow.metadata_url(), None).await?;
        let endpoint = text(&metadata, "token_endpoint");
        if !(endpoint.starts_with("https://")
            || endpoint.starts_with("http://") && issuer.starts_with("http://"))
        {
            return Err(failed("it names no token endpoint, or one without TLS"));
        }
        let (id, secret) = self.id_and_secret()?;
        let form = Query::default()
            .with("grant_type", "client_credentials")
            .with("client_id", &id)
            .with("client_secret", &secret)
            .with("audience", self.flow.audience.as_deref().unwrap_or_default())
            .with("scope", self.flow.scope.as_deref().unwrap_or_default());
        let issued = self.json(endpoint, Some(form.suffix().split_off(1))).await?;
        let header = sensitive("Bearer", text(&issued, "access_token"));
        let stated = field(&issued, "expires_in");
        let seconds =
            stated.as_u64().or_else(|| stated.as_str()?.parse().ok()).unwrap_or(LIFETIME_S);
        Ok((
            header.ok_or_else(|| failed("its answer holds no access token"))?,
            Duration::from_secs(seconds.clamp(1, 86_400)),
        ))
    }

    async fn json(&self, url: &str, form: Option<String>) -> Result<Value, Error> {
        let limits = Request {
            timeout: Duration::from_secs(10),
            reply_limit: 1 << 20,
            ..Request::new(Method::Get, url)
        };
        let builder = match form {
            Some(form) => self
                .client
                .post(url)
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form),
            None => self.client.get(url),
        };
        let response = receive(&limits, builder.timeout(limits.timeout)).await?;
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if response.is_success() {
            return Ok(reply);
        }
        // Only the standard's short code is passed on. A description could quote the secret.
        let code = text(&reply, "error");
        let code = if code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            code
        } else {
            ""
        };
        Err(Error::new(
            ErrorKind::Unauthenticated,
            format!("it answered {} {code}", response.status).trim_end(),
        ))
    }
}
