//! The demo on a paused clock, asked as the app asks it.

use crate::lab::START;
use pulsarscope_client::binary::WithPeers;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::{Caller, Guard};
use pulsarscope_service::history::Recorder;
use pulsarscope_sim::{Config, Simulator};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep};

struct Brokers(Arc<Simulator>, Instant);

impl Transport for Brokers {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        let reply = self.0.handle(&request, self.now());
        Box::pin(async { reply.ok_or_else(|| Error::new(ErrorKind::Unreachable, "refused")) })
    }

    fn now(&self) -> u64 {
        START + self.1.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

pub struct Demo(Arc<Screens>);

impl Demo {
    pub fn start(config: Config) -> Self {
        let brokers =
            Arc::new(Brokers(Arc::new(Simulator::new(config.clone(), START)), Instant::now()));
        let ports = brokers.0.clone();
        let transport =
            WithPeers { accept: move |url: &str| ports.accept(url), inner: brokers.clone() };
        let connection = Connection::new(&brokers.0.service_url(), Arc::new(transport)).unwrap();
        let session = Session { read_only: false, demo: true };
        let mut service = ClusterService::new(Client::over(connection), session, Vec::new());
        service.recorder = Recorder::of_demo(0);
        let restarting = brokers.clone();
        service.restarter = Some(Box::new(move |id: &str| restarting.0.restart(id)));
        let screens = Screens::new(service);
        let screens =
            Arc::new(screens.with_reset(move || brokers.0.reset(config.clone(), brokers.now())));
        let running = screens.clone();
        tokio::spawn(async move { running.run().await });
        Self(screens)
    }

    /// Its calls pass the gateway.
    pub fn client(&self) -> Client {
        Guard::new(self.0.console.clone(), Caller::anonymous(false)).client()
    }

    pub async fn send(&self, method: Method, target: &str, body: &str) -> Value {
        let reply = self.0.handle(Caller::anonymous(false), method, target, Body::json(body)).await;
        assert!(reply.is_success(), "{target}: {}", String::from_utf8_lossy(&reply.body));
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    pub async fn ask(&self, question: &str) -> Value {
        self.send(Method::Get, &format!("/api/v1/{question}"), "").await
    }

    /// The answers that a viewer has after keeping these pages open for so many seconds.
    pub async fn watch(&self, questions: &[String], seconds: u64) -> Vec<Value> {
        let mut answers = Vec::new();
        for _ in 0..seconds.div_ceil(4) {
            sleep(Duration::from_secs(4)).await;
            answers.clear();
            for question in questions {
                answers.push(self.ask(question).await);
            }
        }
        answers
    }
}
