use crate::rig::call_of;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, routes};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::Caller;
use pulsarscope_sim::{Config, Simulator};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Brokers whose figures come well after their lists of topics.
struct SlowFigures(Simulator, Instant);

impl Transport for SlowFigures {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            if call_of(&request).route == routes::TOPIC_FIGURES {
                sleep(Duration::from_secs(3)).await;
            }
            Ok(self.0.handle(&request, self.now()).unwrap())
        })
    }

    fn now(&self) -> u64 {
        self.1.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_export_has_the_figures_and_the_topics_that_only_they_name() {
    let simulator = Simulator::new(Config::demo(3, 0), 0);
    let (url, brokers) = (simulator.service_url(), SlowFigures(simulator, Instant::now()));
    let client = Client::over(Connection::new(&url, Arc::new(brokers)).unwrap());
    let screens = Screens::new(ClusterService::new(client, Session::default(), Vec::new()));
    let export = "/api/v1/export/topics?format=json&namespace=iot/commands";
    let file = tokio::select! {
        file = screens.handle(Caller::anonymous(false), Method::Get, export, Body::Empty) => file,
        () = screens.run() => panic!("the survey ended"),
    };
    let rows: Vec<Value> = serde_json::from_slice(&file.body).unwrap();
    let found: Vec<(&str, bool)> = rows
        .iter()
        .map(|row| (row["topic"].as_str().unwrap(), row["throughput"].is_number()))
        .collect();
    assert_eq!(
        found,
        [
            ("persistent://iot/commands/configure", true),
            ("non-persistent://iot/commands/live-status", true),
            ("persistent://iot/commands/reboot", true)
        ]
    );
}
