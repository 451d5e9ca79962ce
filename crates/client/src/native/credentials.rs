//! The `Authorization` header for Pulsar. No error here quotes a secret.

use super::oauth2::Issuer;
use crate::binary::Authentication;
use crate::transport::lock;
use crate::{Error, ErrorKind};
use base64::Engine;
use pulsarscope_core::internal::login::{Login, Secret, Tls};
use pulsarscope_core::internal::text;
use reqwest::header::HeaderValue;
use std::sync::Mutex;
use std::time::SystemTime;

/// When a file was changed, and its length.
type Stamp = Option<(SystemTime, u64)>;

pub enum Credentials {
    None,
    /// With a user, the secret is a password, and without one a token.
    Stored {
        user: Option<String>,
        secret: Secret,
        last: Mutex<(Stamp, HeaderValue)>,
    },
    Issued(Box<Issuer>),
}

pub(super) fn unusable(secret: &Secret, noun: &str, problem: impl std::fmt::Display) -> Error {
    let which = match secret {
        Secret::File(path) => format!("{noun} file {}", path.display()),
        Secret::Given(_) => noun.to_owned(),
    };
    Error::new(ErrorKind::InvalidInput, format!("cannot use the {which}: {problem}"))
}

/// A file with a secret, a key or certificates. The error does not name it.
pub(super) fn read_small(path: &std::path::Path) -> Result<Vec<u8>, String> {
    const LIMIT: usize = 4 << 20;
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    pulsarscope_core::internal::input::read_limited(file, LIMIT)
}

/// Without the white space that editors and shells put around it.
pub fn read_secret(secret: &Secret, noun: &str) -> Result<String, Error> {
    let text = match secret {
        Secret::Given(text) => text.clone(),
        Secret::File(path) => {
            let bytes = read_small(path).map_err(|error| unusable(secret, noun, error))?;
            text::decode(&bytes).map_err(|error| unusable(secret, noun, error))?
        }
    };
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| unusable(secret, noun, "it is empty"))
}

fn stamp(secret: &Secret) -> Stamp {
    let Secret::File(path) = secret else { return None };
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

pub(super) fn sensitive(scheme: &str, word: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::from_str(&format!("{scheme} {word}")).ok()?;
    header.set_sensitive(true);
    (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic())).then_some(header)
}

/// Accepts a token alone, or as it appears in `client.conf` or in a header.
fn header_of(user: Option<&str>, secret: &Secret) -> Result<HeaderValue, Error> {
    let header = match user {
        Some(user) => {
            let pair = format!("{user}:{}", read_secret(secret, "password")?);
            sensitive("Basic", &base64::engine::general_purpose::STANDARD.encode(pair))
        }
        None => {
            let text = read_secret(secret, "token")?;
            let text = text.trim_matches('"');
            sensitive(
                "Bearer",
                text.strip_prefix("token:").or(text.strip_prefix("Bearer ")).unwrap_or(text).trim(),
            )
        }
    };
    header.ok_or_else(|| {
        unusable(secret, "token", "it must hold one token, on one line, without spaces")
    })
}

impl Credentials {
    pub fn new(login: Login, tls: &Tls) -> Result<Self, Error> {
        let (user, secret) = match login {
            Login::None => return Ok(Self::None),
            Login::OAuth2(flow) => return Ok(Self::Issued(Box::new(Issuer::new(flow, tls)?))),
            Login::Token(token) => (None, token),
            Login::Basic { user, password } => (Some(user), password),
        };
        let last = Mutex::new((stamp(&secret), header_of(user.as_deref(), &secret)?));
        Ok(Self::Stored { user, secret, last })
    }

    pub async fn header(&self) -> Result<Option<HeaderValue>, Error> {
        match self {
            Self::None => Ok(None),
            Self::Issued(issuer) => issuer.header().await.map(Some),
            Self::Stored { user, secret, last } => {
                let (now, mut last) = (stamp(secret), lock(last));
                // A file that is being replaced can be missing or empty for a moment.
                if let Some(Ok(header)) =
                    (now != last.0).then(|| header_of(user.as_deref(), secret))
                {
                    *last = (now, header);
                }
                Ok(Some(last.1.clone()))
            }
        }
    }

    /// The same for the binary protocol.
    pub async fn authentication(&self) -> Result<Option<Authentication>, Error> {
        let Some(header) = self.header().await? else { return Ok(None) };
        Ok(match header.to_str().ok().and_then(|text| text.split_once(' ')) {
            Some(("Basic", pair)) => {
                let data = base64::engine::general_purpose::STANDARD.decode(pair).ok();
                data.map(|data| Authentication { method: "basic", data })
            }
            other => other.map(|(_, token)| Authentication { method: "token", data: token.into() }),
        })
    }

    /// Pulsar did not accept them.
    pub async fn doubt(&self) {
        if let Self::Issued(issuer) = self {
            issuer.renew_soon().await;
        }
    }
}
