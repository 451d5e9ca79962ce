//! How the app reaches its gateway.

use gloo_net::http::RequestBuilder;
use gloo_timers::callback::Timeout;
use pulsarscope_client::through_gateway::ThroughGateway;
use pulsarscope_client::transport::{BoxFuture, Shared, Transport};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_protocol::jobs::JobSummary;
use serde::de::DeserializeOwned;
use std::time::Duration;

/// A first answer waits for the survey, and a plan for every broker.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Browser;

/// Tells the gateway, which then stops reading, when nobody waits for its answer any longer.
struct HangUp(web_sys::AbortController);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn fetch(request: &Request) -> Result<Response, gloo_net::Error> {
    // `AbortSignal.timeout` would keep every request in memory until its time is up.
    let control =
        web_sys::AbortController::new().map_err(|_| gloo_net::Error::GlooError(String::new()))?;
    let (timeout, _hang_up) = (control.signal(), HangUp(control.clone()));
    let _timer = Timeout::new(request.timeout.as_millis() as u32, move || control.abort());
    let builder = RequestBuilder::new(&request.url)
        .method(request.method.as_str().parse().unwrap_or_default())
        .abort_signal(Some(&timeout));
    let reply = match request.body.is_empty() {
        true => builder.send().await?,
        false => {
            builder
                .header("content-type", request.body.content_type())
                .body(js_sys::Uint8Array::from(&*request.body))?
                .send()
                .await?
        }
    };
    let (content_type, allow) = (reply.headers().get("content-type"), reply.headers().get("allow"));
    // The sign-in has run out, and the gateway shows its page at this same address.
    if reply.headers().get("www-authenticate").is_some_and(|way| way.contains("pulsarscope")) {
        let _ = leptos::prelude::location().reload();
    }
    Ok(Response {
        status: reply.status(),
        content_type,
        allow,
        location: None,
        headers: Vec::new(),
        body: reply.binary().await?,
        stream: None,
    })
}

impl Transport for Browser {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        let lost = |_| {
            Error::new(
                ErrorKind::Unreachable,
                "the pulsarscope gateway does not answer; check that it is still running",
            )
        };
        Box::pin(async move { fetch(&request).await.map_err(lost) })
    }

    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(gloo_timers::future::sleep(duration))
    }
}

pub fn connect() -> Client {
    let transport: Shared<dyn Transport> = Shared::new(Browser);
    #[cfg(feature = "sim")]
    let transport = crate::in_page::connect(transport);
    Client::over(ThroughGateway { base: ".".to_owned(), transport })
}

/// The console service's JSON for `question`, such as `map?system=true`.
pub async fn ask(client: &Client, question: &str) -> Result<Vec<u8>, Error> {
    send(client, Request::new(Method::Get, format!("./api/v1/{question}"))).await
}

async fn send(client: &Client, request: Request) -> Result<Vec<u8>, Error> {
    let response = client.transport().send(Request { timeout: PATIENCE, ..request }).await?;
    if response.is_success() {
        Ok(response.body)
    } else {
        Err(Error::from_response(&response, "ask the gateway"))
    }
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|_| {
        Error::new(ErrorKind::BadReply, "the gateway's answer cannot be read; reload the page")
    })
}

pub async fn read<T: DeserializeOwned>(client: &Client, question: String) -> Result<T, Error> {
    parse(&ask(client, &question).await?)
}

pub async fn post<T: DeserializeOwned>(
    client: &Client,
    target: &str,
    body: String,
) -> Result<T, Error> {
    parse(
        &send(
            client,
            Request {
                body: Body::json(body),
                ..Request::new(Method::Post, format!("./api/v1/{target}"))
            },
        )
        .await?,
    )
}

/// The error is a headline and a clause.
pub async fn start_job(
    client: &Client,
    start: String,
) -> Result<JobSummary, (&'static str, String)> {
    let request = Request::new(Method::Post, "./api/v1/jobs".to_owned());
    let request = Request { body: Body::json(start), timeout: PATIENCE, ..request };
    let unknown = |error: Error| {
        ("It is not known whether it began.", format!("{error}. If it did, Jobs lists it"))
    };
    let response = client.transport().send(request).await.map_err(unknown)?;
    if response.is_success() {
        return parse(&response.body).map_err(unknown);
    }
    match Error::from_response(&response, "ask the gateway") {
        // That is a proxy's answer. The gateway's own refusals come without a status.
        error if error.status().is_some() && error.is_lost() => Err(unknown(error)),
        error => Err(("Not done.", error.to_string())),
    }
}

pub async fn stop_job(client: &Client, id: &str) -> Result<Vec<u8>, Error> {
    send(client, Request::new(Method::Delete, format!("./api/v1/jobs/{id}"))).await
}
