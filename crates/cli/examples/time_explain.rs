//! For `cargo xtask bench`: the time to explain a topic, beside the time that a bare client takes
//! for the same requests, six at a time. It takes an admin URL and a topic, and prints JSON.

mod recording;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use pulsarscope_admin::{Client, Wake};
use recording::Recording;
use std::time::{Duration, Instant};

/// The first half warms the brokers up.
const ROUNDS: usize = 120;

fn median(mut times: Vec<Duration>) -> Option<f64> {
    let mut warm = times.split_off(ROUNDS / 2);
    warm.sort();
    warm.get(warm.len() / 2).map(Duration::as_secs_f64)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let argument = |index| std::env::args().nth(index).context("give an admin URL and a topic");
    let (recording, connection) = Recording::connect(&argument(1)?)?;
    let (client, topic) = (Client::over(connection), argument(2)?.parse()?);
    let http = &reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let (mut ours, mut bare, mut requests) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        std::hint::black_box(client.settings(&topic, Wake::IfNeeded).await?.explain_all());
        ours.push(start.elapsed());
        let (sent, start) = (recording.take(), Instant::now());
        let replies = stream::iter(&sent)
            .map(|own| async move { http.get(&own.url).send().await?.bytes().await });
        requests = replies.buffer_unordered(6).try_collect::<Vec<_>>().await?.len();
        bare.push(start.elapsed());
    }
    println!(
        "{}",
        serde_json::json!({"ours": median(ours), "bare": median(bare), "requests": requests})
    );
    Ok(())
}
