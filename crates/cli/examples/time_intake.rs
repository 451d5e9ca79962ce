//! For `cargo xtask bench`: the time that the survey takes for every broker's topic figures, beside
//! the time to skip the same bytes. It takes the numbers of brokers and topics, and prints JSON.

use anyhow::Context;
use pulsarscope_client::Client;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::{InProcess, lock};
use pulsarscope_core::internal::http::Request;
use pulsarscope_sim::{Config, Simulator};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde::de::IgnoredAny;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const ROUNDS: usize = 3;

/// What happens on the brokers' side of one round.
#[derive(Default)]
struct Elsewhere {
    all: Duration,
    skipping: Duration,
    bytes: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let number = |index| {
        anyhow::Ok(std::env::args().nth(index).context("give brokers and topics")?.parse::<u32>()?)
    };
    let simulator = Simulator::new(Config::demo(number(1)? as usize, number(2)?), 0);
    let (service, elsewhere) =
        (simulator.service_url(), Arc::new(Mutex::new(Elsewhere::default())));
    let account = elsewhere.clone();
    let answer = move |request: &Request, _| {
        let (start, mut account) = (Instant::now(), lock(&account));
        let response = simulator.handle(request, 0)?;
        if request.url.ends_with("broker-stats/topics") {
            let start = Instant::now();
            serde_json::from_slice::<IgnoredAny>(&response.body).ok()?;
            account.skipping += start.elapsed();
            account.bytes += response.body.len();
        }
        account.all += start.elapsed();
        Some(response)
    };
    let transport = InProcess { answer, clock: Arc::new(HttpTransport::new(None)?) };
    let surveyor = Surveyor::of_area(
        &Client::over(Connection::new(&service, Arc::new(transport))?),
        &SurveyFilter::Cluster,
        &[],
    )
    .await?;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        *lock(&elsewhere) = Elsewhere::default();
        let start = Instant::now();
        surveyor.refresh_figures(0).await;
        let (took, Elsewhere { all, skipping, bytes }) =
            (start.elapsed(), std::mem::take(&mut *lock(&elsewhere)));
        rounds.push((took - all, skipping, bytes));
    }
    rounds.sort();
    let (intake, skipping, bytes) = rounds.get(ROUNDS / 2).context("no round was made")?;
    let loaded = surveyor.survey().total(|_| true).map(|load| load.topics);
    println!(
        "{}",
        serde_json::json!({"intake": intake.as_secs_f64(), "skipping": skipping.as_secs_f64(), "bytes": bytes, "loaded": loaded})
    );
    Ok(())
}
