//! Who someone is: by an access token, or by a cookie from a sign-in.

mod cookies;
mod oidc;
mod page;
mod sign_outs;

pub(crate) use cookies::Sealer;
pub use sign_outs::SignOuts;

use crate::replies::refusal;
use crate::routing::{Address, body};
use crate::server::{Ends, Running};
use crate::{Gateway, now};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use base64::Engine;
use cookies::Opened;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::internal::text::hex;
use pulsarscope_files::config::SignIn;
use pulsarscope_service::audit::{Entry, Event, Outcome, timestamp};
use pulsarscope_service::guard::Caller;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::sync::{Arc, Mutex};

const SESSION: &str = "pulsarscope-session";
const SESSION_SECONDS: u64 = 8 * 3600;
/// It lives from the way to the provider until the way back.
const ATTEMPT: &str = "pulsarscope-attempt";
const ATTEMPT_SECONDS: u64 = 600;

pub struct Authenticator {
    rules: Mutex<Arc<SignIn>>,
    sealer: Sealer,
    provider: Option<oidc::Provider>,
}

/// It holds no role, so that a change of the configuration applies to those who are signed in.
#[derive(Serialize, Deserialize)]
enum Session {
    Token { sha256: String },
    Person { name: String, groups: Vec<String> },
}

/// What a cookie holds. `id` tells two sign-ins of one moment apart; older cookies lack it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Ticket {
    Numbered { id: u64, session: Session },
    Bare(Session),
}

impl Ticket {
    fn session(&self) -> &Session {
        let (Self::Numbered { session, .. } | Self::Bare(session)) = self;
        session
    }
}

/// Who has sent a request.
pub(crate) enum Identity {
    Known(Caller),
    /// It has an access token that does not count, for this reason.
    Refused(String),
    Unknown,
}

fn digest(token: &str) -> String {
    hex(&Sha256::digest(token.trim()))
}

/// Times in UTC sort as their texts do.
fn has_come(time: &str) -> bool {
    timestamp(now()).as_str() >= time.trim_end_matches('Z')
}

/// A token, and the hash to store. It is random, so a slow hash would add nothing.
pub fn new_token() -> Result<(String, String), String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| format!("the system gives no random numbers: {error}"))?;
    let token = format!("pst_{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes));
    Ok((token.clone(), digest(&token)))
}

/// Of a place that a request names, only what stays within the app.
fn own_place(gateway: &Gateway, next: &str) -> String {
    let (folder, query) = Query::split(next);
    let known = gateway
        .clusters
        .iter()
        .any(|screens| folder == format!("clusters/{}/", screens.console.name));
    format!("{}{}", if known { folder } else { "" }, query.suffix())
}

impl Authenticator {
    /// `None` if nobody needs to sign in. `tls` says whether the gateway itself serves HTTPS.
    pub fn new(rules: SignIn, site: &crate::Site, tls: bool) -> Result<Option<Self>, Error> {
        if !rules.is_required() {
            return Ok(None);
        }
        let back = format!("{}auth/callback", site.public_url.as_deref().unwrap_or_default());
        let provider =
            rules.oidc.clone().map(|oidc| oidc::Provider::new(oidc, back)).transpose()?;
        Ok(Some(Self {
            sealer: Sealer::new(rules.secret.as_ref(), site.folder(), tls || site.is_secure())?,
            provider,
            rules: Mutex::new(Arc::new(rules)),
        }))
    }

    fn rules(&self) -> Arc<SignIn> {
        lock(&self.rules).clone()
    }

    /// Only their tokens and groups count. Without any, nobody gets in.
    pub(crate) fn set_rules(&self, rules: SignIn) {
        *lock(&self.rules) = Arc::new(rules);
    }

    /// The error is a clause.
    fn caller(&self, session: &Session) -> Result<Caller, String> {
        let rules = self.rules();
        let (name, grants) = match session {
            Session::Token { sha256 } => {
                let token = rules.tokens.iter().find(|token| token.sha256 == *sha256);
                let token = token.ok_or("that is not an access token of this console")?;
                if let Some(end) = token.expires.as_ref().filter(|end| has_come(end)) {
                    return Err(format!("the access token {} expired at {end}", token.name));
                }
                (format!("token:{}", token.name), vec![token.grant.clone()])
            }
            Session::Person { name, groups } => {
                let theirs = rules.groups.iter().filter(|(group, _)| groups.contains(group));
                (name.clone(), theirs.map(|(_, grant)| grant.clone()).collect())
            }
        };
        if grants.is_empty() {
            return Err(format!(
                "the account {name} is in no group that has a role here; ask an administrator"
            ));
        }
        Ok(Caller { name: Some(name), grants, clusters: Vec::new() })
    }

    /// That of a session which has not ended.
    fn cookie(&self, gateway: &Gateway, headers: &HeaderMap) -> Option<Opened<Ticket>> {
        let cookie = self.sealer.open(headers, SESSION)?;
        (!gateway.sign_outs.has(&cookie.fingerprint)).then_some(cookie)
    }

    pub(crate) fn identify(&self, gateway: &Gateway, headers: &HeaderMap) -> Identity {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        if let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        {
            let caller = self.caller(&Session::Token { sha256: digest(token) });
            return caller.map_or_else(Identity::Refused, Identity::Known);
        }
        let cookie = self.cookie(gateway, headers);
        let caller = cookie.and_then(|cookie| self.caller(cookie.content.session()).ok());
        caller.map_or(Identity::Unknown, Identity::Known)
    }

    /// The sign-in page. `next` is where to go afterwards, from the root.
    pub(crate) fn page(&self, address: &Address, next: &str, problem: Option<&str>) -> Response {
        let ways = page::Ways {
            provider: self.provider.is_some(),
            token: !self.rules().tokens.is_empty(),
        };
        (
            if problem.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK },
            Html(page::render(&address.to_root(), next, ways, problem)),
        )
            .into_response()
    }

    /// Everything under `/auth/`.
    pub(crate) async fn answer(
        &self,
        running: &Running,
        address: &Address,
        request: Request,
    ) -> Response {
        let (gateway, peer) = (&running.gateway, Ends::of(&request).peer);
        let (method, headers) = (request.method().clone(), request.headers().clone());
        let query = match (&method, body(request, None).await) {
            (_, Err(refusal)) => return refusal,
            (&Method::POST, Ok(form)) => Query::parse(&String::from_utf8_lossy(&form)),
            _ => Query::split(&address.query).1,
        };
        let mut next = own_place(gateway, query.get("next").unwrap_or_default());
        let redirect = |to: &str, cookies: Vec<HeaderValue>| {
            (
                AppendHeaders(cookies.into_iter().map(|cookie| (header::SET_COOKIE, cookie))),
                Redirect::to(to),
            )
                .into_response()
        };
        let found = match (method, address.path.as_str(), &self.provider) {
            (Method::POST, "/auth/sign-out", _) => {
                self.sign_out(gateway, &headers);
                return redirect(&address.to_root(), self.sealer.removal(SESSION).into_iter().collect());
            }
            (Method::POST, "/auth/token", _) => Ok((Session::Token { sha256: digest(query.get("token").unwrap_or_default()) }, None)),
            (Method::GET, "/auth/start", Some(provider)) => match provider.start(&next).await {
                Ok((url, attempt)) => return redirect(&url, self.sealer.seal(ATTEMPT, &attempt, ATTEMPT_SECONDS).into_iter().collect()),
                Err(problem) => Err(problem),
            },
            (Method::GET, "/auth/callback", Some(provider)) => match self.sealer.open::<oidc::Attempt>(&headers, ATTEMPT) {
                Some(Opened { content: attempt, .. }) => {
                    next.clone_from(&attempt.next);
                    provider.finish(attempt, &query).await.map(|mut person| {
                        person.groups.retain(|group| self.rules().groups.iter().any(|(known, _)| known == group));
                        (Session::Person { name: person.name, groups: person.groups }, Some(format!("the provider's subject is {}", person.subject)))
                    })
                }
                None => Err("this sign-in took too long, or began in another browser or under another address; try again".to_owned()),
            },
            (method, path, _) => return refusal(404, ErrorKind::Unsupported, format!("there is no {method} {path}")),
        };
        match found.and_then(|(session, detail)| self.admit(gateway, session, detail)) {
            Ok(cookie) => redirect(
                &format!("{}{next}", address.to_root()),
                [Some(cookie), self.sealer.removal(ATTEMPT)].into_iter().flatten().collect(),
            ),
            Err(problem) => {
                gateway.note_refusal("anonymous", "sign in", problem.clone());
                match running.limits.count_failure(peer, &problem) {
                    Ok(()) => self.page(address, &next, Some(&problem)),
                    Err(limit) => limit.on(self.page(address, &next, Some(&limit.why))),
                }
            }
        }
    }

    /// Every copy of the cookie stops working, not only the one in this browser.
    fn sign_out(&self, gateway: &Gateway, headers: &HeaderMap) {
        let Some(cookie) = self.cookie(gateway, headers) else { return };
        let failure = gateway.sign_outs.add(cookie.fingerprint, cookie.until).err();
        let Ok(Caller { name: Some(name), .. }) = self.caller(cookie.content.session()) else {
            return;
        };
        let mut entry = gateway.audit.begin(now(), &name, Event::SignIn, "sign out".to_owned());
        if failure.is_some() {
            let why = "it could not be saved, so it holds only on this gateway, until a restart";
            (entry.outcome, entry.reason) = (Outcome::Failed, Some(why.to_owned()));
        }
        gateway.audit.note(entry);
    }

    fn admit(
        &self,
        gateway: &Gateway,
        session: Session,
        detail: Option<String>,
    ) -> Result<HeaderValue, String> {
        let caller = self.caller(&session)?;
        gateway.audit.note(Entry {
            reason: detail,
            ..gateway.audit.begin(
                now(),
                caller.name.as_deref().unwrap_or_default(),
                Event::SignIn,
                "sign in".to_owned(),
            )
        });
        let id = getrandom::u64()
            .map_err(|error| format!("the system gives no random numbers: {error}"))?;
        self.sealer
            .seal(SESSION, &Ticket::Numbered { id, session }, SESSION_SECONDS)
            .ok_or_else(|| "the sign-in does not fit into a cookie".to_owned())
    }
}
