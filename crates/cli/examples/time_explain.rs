//! For `cargo xtask bench`: the time to explain a topic, beside the time that a bare client takes
//! for the same requests, six at a time. It takes an admin URL and a topic, and prints JSON.

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use pulsarscope_admin::{Client, Error, Wake};
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::{BoxFuture, Transport, lock};
use pulsarscope_core::internal::http::{Request, Response};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The first half warms the brokers up.
const ROUNDS: usize = 120;

struct Recording(HttpTransport, Mutex<Vec<String>>);

impl Transport for Recording {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        lock(&self.1).push(request.url.clone());
        self.0.send(request)
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.0.sleep(duration)
    }
}

fn median(mut times: Vec<Duration>) -> Option<f64> {
    let mut warm = times.split_off(ROUNDS / 2);
    warm.sort();
    warm.get(warm.len() / 2).map(Duration::as_secs_f64)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let argument = |index| std::env::args().nth(index).context("give an admin URL and a topic");
    let (recording, topic) =
        (Arc::new(Recording(HttpTransport::new(None)?, Mutex::default())), argument(2)?.parse()?);
    let client = Client::over(Connection::new(&argument(1)?, recording.clone())?);
    let http = &reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let (mut ours, mut bare, mut requests) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        std::hint::black_box(client.settings(&topic, Wake::IfNeeded).await?.explain_all());
        ours.push(start.elapsed());
        let (urls, start) = (std::mem::take(&mut *lock(&recording.1)), Instant::now());
        let replies =
            stream::iter(&urls).map(|url| async move { http.get(url).send().await?.bytes().await });
        requests = replies.buffer_unordered(6).try_collect::<Vec<_>>().await?.len();
        bare.push(start.elapsed());
    }
    println!(
        "{}",
        serde_json::json!({"ours": median(ours), "bare": median(bare), "requests": requests})
    );
    Ok(())
}
