//! Cookies that the browser can neither read nor change.

use super::digest;
use crate::now;
use axum::http::{HeaderMap, HeaderValue, header};
use cookie::time::Duration;
use cookie::{Cookie, CookieJar, Key, SameSite};
use pulsarscope_client::native::read_secret;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::login::Secret;
use serde::Serialize;
use serde::de::DeserializeOwned;

const SHORTEST_SECRET: usize = 32;
/// Browsers drop a longer cookie without a word.
const LONGEST_COOKIE: usize = 4000;

/// What a cookie held.
pub struct Opened<T> {
    pub content: T,
    pub until: u64,
    /// The same for every copy of this cookie, however it is spelt.
    pub fingerprint: String,
}

pub struct Sealer {
    key: Key,
    folder: String,
    secure: bool,
}

impl Sealer {
    /// Without a secret, its cookies are good only until this gateway stops.
    pub fn new(secret: Option<&Secret>, folder: &str, secure: bool) -> Result<Self, Error> {
        let unusable = |problem: String| Error::new(ErrorKind::InvalidInput, problem);
        let key = match secret.map(|secret| read_secret(secret, "cookie secret")).transpose()? {
            Some(text) if text.len() < SHORTEST_SECRET => {
                return Err(unusable(format!(
                    "secret-file must hold at least {SHORTEST_SECRET} characters; make one with `openssl rand -base64 32`"
                )));
            }
            Some(text) => Key::derive_from(text.as_bytes()),
            None => Key::try_generate()
                .ok_or_else(|| unusable("the system gives no random numbers".to_owned()))?,
        };
        Ok(Self { key, folder: folder.to_owned(), secure })
    }

    fn cookie(&self, name: &'static str, value: String, seconds: u64) -> Cookie<'static> {
        let cookie = Cookie::build((name, value))
            .path(self.folder.clone())
            .http_only(true)
            .secure(self.secure);
        // Strict would keep it from a link in a ticket, and from the provider's redirect.
        cookie.same_site(SameSite::Lax).max_age(Duration::seconds(seconds as i64)).build()
    }

    pub fn seal(
        &self,
        name: &'static str,
        content: &impl Serialize,
        seconds: u64,
    ) -> Option<HeaderValue> {
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key).add(self.cookie(
            name,
            serde_json::to_string(&(now() + seconds * 1000, content)).ok()?,
            seconds,
        ));
        Some(jar.get(name)?.to_string())
            .filter(|cookie| cookie.len() <= LONGEST_COOKIE)?
            .try_into()
            .ok()
    }

    pub fn removal(&self, name: &'static str) -> Option<HeaderValue> {
        self.cookie(name, String::new(), 0).to_string().try_into().ok()
    }

    /// It opens only under the same name.
    pub fn seal_text(&self, name: &'static str, text: String) -> Option<String> {
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key).add((name, text));
        Some(jar.get(name)?.value().to_owned())
    }

    pub fn open_text(&self, name: &'static str, sealed: String) -> Option<String> {
        let opened = CookieJar::new().private(&self.key).decrypt(Cookie::new(name, sealed))?;
        Some(opened.value().to_owned())
    }

    pub fn open<T: DeserializeOwned>(
        &self,
        headers: &HeaderMap,
        name: &'static str,
    ) -> Option<Opened<T>> {
        let lines = headers
            .get_all(header::COOKIE)
            .into_iter()
            .map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
        lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter(|cookie| cookie.name() == name)
            .find_map(|cookie| {
                let text = self.open_text(name, cookie.value().to_owned())?;
                let (until, content): (u64, T) = serde_json::from_str(&text).ok()?;
                (now() < until).then(|| Opened { content, until, fingerprint: digest(&text) })
            })
    }
}
