//! OpenID Connect's code flow, with PKCE.

use base64::Engine;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreIdTokenClaims,
    CoreProviderMetadata,
};
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use pulsarscope_client::native::{http_client, read_secret, receive};
use pulsarscope_client::transport::{BoxFuture, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Query, Request};
use pulsarscope_core::internal::login::Tls;
use pulsarscope_core::internal::policy::text;
use pulsarscope_files::config::Oidc;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How long the provider's addresses and keys are trusted to stay the same.
const METADATA_LASTS: Duration = Duration::from_secs(30);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider {
    settings: Oidc,
    /// Where the provider sends the browser back to.
    back: String,
    http: reqwest::Client,
    metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

/// What ties the provider's answer to this browser's question.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
    pub next: String,
}

pub struct Person {
    pub subject: String,
    pub name: String,
    pub groups: Vec<String>,
}

/// The error with its causes.
fn chain(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {}", chain(cause)))
}

/// The secret goes in a header, which is the standard's default, unless only the form is offered.
fn auth_type(metadata: &CoreProviderMetadata) -> AuthType {
    let offers = |method| {
        metadata.token_endpoint_auth_methods_supported().is_some_and(|all| all.contains(&method))
    };
    if offers(CoreClientAuthMethod::ClientSecretPost)
        && !offers(CoreClientAuthMethod::ClientSecretBasic)
    {
        AuthType::RequestBody
    } else {
        AuthType::BasicAuth
    }
}

/// A token for several audiences counts only if it was issued to this client.
fn check_authorized_party(claims: &CoreIdTokenClaims, client_id: &str) -> Result<(), String> {
    match claims.authorized_party() {
        _ if claims.audiences().iter().all(|audience| **audience == client_id) => Ok(()),
        Some(party) if **party == client_id => Ok(()),
        _ => Err(format!(
            "the provider's ID token is for several audiences, and its claim `azp` is not {client_id}"
        )),
    }
}

impl<'c> AsyncHttpClient<'c> for Provider {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse, Error>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

impl Provider {
    pub fn new(settings: Oidc, back: String) -> Result<Self, Error> {
        settings
            .client_secret
            .iter()
            .try_for_each(|secret| read_secret(secret, "client secret").map(drop))?;
        let http = http_client(&Tls { ca_file: settings.ca_file.clone(), ..Tls::default() }, true)?;
        Ok(Self { settings, back, http, metadata: Mutex::default() })
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let (head, body) = request.into_parts();
        let limits = Request {
            timeout: Duration::from_secs(10),
            reply_limit: 1 << 20,
            ..Request::new(Method::Get, head.uri.to_string())
        };
        let reply = receive(
            &limits,
            self.http
                .request(head.method, &limits.url)
                .headers(head.headers)
                .body(body)
                .timeout(limits.timeout),
        )
        .await?;
        let response = axum::http::Response::builder()
            .status(reply.status)
            .header("content-type", reply.content_type.unwrap_or_default());
        response
            .body(reply.body)
            .map_err(|error| Error::new(ErrorKind::BadReply, error.to_string()))
    }

    async fn client(&self) -> Result<Client, String> {
        let failed = |problem: String| {
            format!("cannot use the provider at {}: {problem}", self.settings.issuer_url)
        };
        let known = lock(&self.metadata).clone().filter(|(at, _)| at.elapsed() < METADATA_LASTS);
        let metadata = match known {
            Some((_, metadata)) => metadata,
            None => {
                let issuer = IssuerUrl::new(self.settings.issuer_url.clone())
                    .map_err(|error| failed(error.to_string()))?;
                let metadata = CoreProviderMetadata::discover_async(issuer, self)
                    .await
                    .map_err(|error| failed(chain(&error)))?;
                lock(&self.metadata).insert((Instant::now(), metadata)).1.clone()
            }
        };
        let secret = self
            .settings
            .client_secret
            .as_ref()
            .map(|secret| read_secret(secret, "client secret"))
            .transpose()
            .map_err(|error| error.to_string())?;
        let auth_type = auth_type(&metadata);
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(self.settings.client_id.clone()),
            secret.map(ClientSecret::new),
        );
        Ok(client.set_auth_type(auth_type).set_redirect_uri(
            RedirectUrl::new(self.back.clone())
                .map_err(|error| format!("public-url is no URL: {error}"))?,
        ))
    }

    /// Where to send the browser.
    pub async fn start(&self, next: &str) -> Result<(String, Attempt), String> {
        // The attempt must fit into a cookie.
        const LONGEST_PLACE: usize = 2000;
        let (client, (challenge, verifier)) =
            (self.client().await?, PkceCodeChallenge::new_random_sha256());
        let scopes =
            self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let (url, state, nonce) = request.add_scopes(scopes).set_pkce_challenge(challenge).url();
        let next = if next.len() > LONGEST_PLACE { "" } else { next }.to_owned();
        Ok((
            url.into(),
            Attempt {
                state: state.into_secret(),
                nonce: nonce.secret().clone(),
                verifier: verifier.into_secret(),
                next,
            },
        ))
    }

    pub async fn finish(&self, attempt: Attempt, answer: &Query) -> Result<Person, String> {
        if answer.get("state") != Some(&attempt.state) {
            return Err("the provider's answer belongs to another sign-in; try again".to_owned());
        }
        let refused = || {
            format!(
                "the provider refused: {}",
                answer
                    .get("error_description")
                    .or(answer.get("error"))
                    .unwrap_or("it sent no code")
                    .chars()
                    .take(200)
                    .collect::<String>()
            )
        };
        let (code, client) = (
            AuthorizationCode::new(answer.get("code").ok_or_else(refused)?.to_owned()),
            self.client().await?,
        );
        let exchange = client
            .exchange_code(code)
            .map_err(|error| chain(&error))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens = exchange
            .request_async(self)
            .await
            .map_err(|error| format!("the provider gave no token: {}", chain(&error)))?;
        let id_token = tokens.id_token().ok_or("the provider gave no ID token")?;
        // Other audiences are judged below, by the party that the token was issued to.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified = id_token
            .claims(&verifier, &Nonce::new(attempt.nonce))
            .map_err(|error| format!("the provider's ID token is not valid: {}", chain(&error)))?;
        check_authorized_party(verified, &self.settings.client_id)?;
        let subject = verified.subject().to_string();

        // The library's types have no room for a claim whose name is configured.
        let payload =
            id_token.to_string().split('.').nth(1).and_then(|part| {
                base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(part).ok()
            });
        let mut sources: Vec<Value> =
            payload.and_then(|json| serde_json::from_slice(&json).ok()).into_iter().collect();
        if let (None, Some(url)) = (self.groups(&sources), client.user_info_url()) {
            let request = axum::http::Request::get(url.as_str())
                .header("authorization", format!("Bearer {}", tokens.access_token().secret()))
                .body(Vec::new());
            let reply = self
                .send(request.map_err(|error| error.to_string())?)
                .await
                .map_err(|error| error.to_string())?;
            sources.extend(
                serde_json::from_slice(reply.body())
                    .ok()
                    .filter(|claims| text(claims, "sub") == subject),
            );
        }
        let names = ["preferred_username", "email"]
            .into_iter()
            .flat_map(|claim| sources.iter().map(move |claims| text(claims, claim)));
        // Such a name would pass for a token in the audit log.
        let name = names
            .into_iter()
            .find(|name| !name.is_empty() && !name.starts_with("token:"))
            .unwrap_or(&subject)
            .to_owned();
        let groups = self.groups(&sources).ok_or_else(|| format!("the provider sent no claim `{}` for the account {name}; check groups-claim and scopes", self.settings.groups_claim))?;
        Ok(Person { subject, name, groups })
    }

    /// Dots in the claim's name can lead into an object, as in `realm_access.roles`.
    fn groups(&self, sources: &[Value]) -> Option<Vec<String>> {
        let name = &self.settings.groups_claim;
        let claim = sources.iter().find_map(|claims| {
            claims
                .get(name)
                .or_else(|| name.split('.').try_fold(claims, |value, key| value.get(key)))
        })?;
        let groups = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
        Some(groups.iter().filter_map(|group| Some(group.as_str()?.to_owned())).collect())
    }
}
