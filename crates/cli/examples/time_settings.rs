//! For `cargo xtask bench`: the times of apply, export and diff, beside those of a bare client that
//! sends the same requests, six at a time. It takes an admin URL and a file whose tenant is called
//! `TENANT`, and prints JSON.

mod recording;

use anyhow::{Context as _, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use pulsarscope_client::Client;
use pulsarscope_core::internal::http::{Body, Method, Request as Sent};
use pulsarscope_engine::settings::{self, Apply, Declared, Selected};
use pulsarscope_engine::{Context, Request, Unwatched, plan, run};
use recording::Recording;
use std::collections::BTreeSet;
use std::time::Instant;

fn declared(text: &str) -> anyhow::Result<Declared> {
    let mut declared = Declared::default();
    declared.read("the file", text.as_bytes()).map_err(anyhow::Error::msg)?;
    Ok(declared)
}

/// Gives the number of steps.
async fn apply(client: &Client, text: &str) -> anyhow::Result<usize> {
    let request =
        Request::Apply(Apply { settings: declared(text)?, wake: true, ..Apply::default() });
    let cx = Context::new(client);
    let planned = plan(&cx, &request).await.map_err(pulsarscope_client::Error::from)?;
    let report = run(&cx, &planned, &Unwatched).await;
    ensure!(report.verdict.is_success(), "{}", report.words());
    Ok(report.steps.len())
}

async fn send(http: &reqwest::Client, sent: &Sent) -> anyhow::Result<()> {
    let mut request = http.request(sent.method.as_str().parse()?, &sent.url);
    if let Body::Json(body) = &sent.body {
        request = request.header("content-type", "application/json").body(body.clone());
    }
    let reply = request.send().await?;
    ensure!(sent.method == Method::Get || reply.status().is_success(), "{reply:?}");
    Ok(reply.bytes().await.map(drop)?)
}

/// In seconds. The first write of each kind waits for all before it, as a topic needs its namespace.
async fn bare(requests: &[Sent]) -> anyhow::Result<f64> {
    let (http, start) = (reqwest::Client::builder().no_proxy().build()?, Instant::now());
    let mut kinds = BTreeSet::new();
    // It follows redirects by itself.
    let first = Vec::from_iter(requests.iter().filter(|own| !own.url.contains("authoritative=")));
    let mut goes_on = |own: &Sent| {
        own.method == Method::Get || !kinds.insert((own.method, own.url.matches('/').count()))
    };
    for part in first.chunk_by(|_, next| goes_on(next)) {
        let replies = stream::iter(part).map(|own| send(&http, own));
        replies.buffer_unordered(6).try_collect::<()>().await?;
    }
    Ok(start.elapsed().as_secs_f64())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let argument = |index| std::env::args().nth(index).context("give an admin URL and a file");
    let (recording, connection) = Recording::connect(&argument(1)?)?;
    let (client, text) = (Client::over(connection), std::fs::read_to_string(argument(2)?)?);
    let [first, second, ours] = ["first", "second", "third"].map(|name| format!("bench-{name}"));

    // The first run warms the brokers up, and shows the bare client what to send.
    apply(&client, &text.replace("TENANT", &first)).await?;
    let mut requests = recording.take();
    requests.iter_mut().for_each(|own| own.url = own.url.replace(&first, &second));
    let bare_apply = bare(&requests).await?;
    let start = Instant::now();
    let steps = apply(&client, &text.replace("TENANT", &ours)).await?;
    let (applying, apply_requests) = (start.elapsed().as_secs_f64(), recording.take().len());

    let (selected, mut figures) = ([Selected::Tenant(ours)], serde_json::Value::Null);
    // Likewise, the second round counts.
    for _ in 0..2 {
        let start = Instant::now();
        let file = settings::export(&client, &selected, true, true).await?.declared.yaml();
        let (exporting, requests) = (start.elapsed().as_secs_f64(), recording.take());
        let bare_export = bare(&requests).await?;
        let start = Instant::now();
        let comparison = settings::compare(&client, &declared(&file)?, true).await?;
        let (comparing, compared) = (start.elapsed().as_secs_f64(), recording.take());
        ensure!(comparison.differences.is_empty() && !file.contains("unread"));
        figures = serde_json::json!({
            "apply": applying, "bareApply": bare_apply, "applyRequests": apply_requests,
            "export": exporting, "bareExport": bare_export, "exportRequests": requests.len(),
            "diff": comparing, "bareDiff": bare(&compared).await?, "diffRequests": compared.len(),
            "steps": steps,
        });
    }
    println!("{figures}");
    Ok(())
}
