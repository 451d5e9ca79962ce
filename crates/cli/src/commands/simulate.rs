//! `simulate`: simulated brokers over HTTP, each with a binary port.

use super::{bind, stop_requested};
use crate::output;
use anyhow::Context;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method as HttpMethod, Response, Uri, header};
use clap::{Args, ValueEnum, value_parser};
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::Transport;
use pulsarscope_core::internal::http::{self, Method, Request};
use pulsarscope_core::internal::version::Version;
use pulsarscope_sim::{Config, Simulator};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::time::timeout;

const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, ValueEnum)]
enum Dialect {
    /// With the routes of the Pulsar proposals
    Proposals,
    /// As a released broker
    Stock,
}

#[derive(Clone, Copy, ValueEnum)]
enum Release {
    #[value(name = "4.2")]
    Four,
    /// With a scalable topic
    #[value(name = "5.0")]
    Five,
}

#[derive(Args)]
pub struct ClusterOptions {
    /// The release of Pulsar to simulate
    #[arg(long, value_enum, default_value = "4.2")]
    pulsar: Release,
    #[arg(long, value_enum, default_value = "proposals")]
    dialect: Dialect,
    #[arg(long, value_name = "N", default_value_t = Config::DEMO_BROKERS as u16, value_parser = value_parser!(u16).range(1..=500))]
    brokers: u16,
    /// Topics and partitions; the demo's named ones, about 130, are always there
    #[arg(long, value_name = "N", default_value_t = Config::DEMO_TOPICS, value_parser = value_parser!(u32).range(..=5_000_000))]
    topics: u32,
    /// Stop the cluster's clock: no message flows, and no client reconnects
    #[arg(long)]
    still: bool,
}

impl ClusterOptions {
    pub fn config(&self) -> Config {
        let dialect = match self.dialect {
            Dialect::Proposals => pulsarscope_sim::Dialect::Proposals,
            Dialect::Stock => pulsarscope_sim::Dialect::Stock,
        };
        let version = match self.pulsar {
            Release::Four => Version(4, 2, 4),
            Release::Five => Version(5, 0, 1),
        };
        Config {
            dialect,
            version,
            still: self.still,
            ..Config::demo(self.brokers.into(), self.topics)
        }
    }
}

#[derive(Args)]
pub struct Options {
    /// The first broker's address; the others take the next ports, or any free ones
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    cluster: ClusterOptions,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let mut listeners = vec![bind(&options.listen).await?];
    let first = listeners.first().context("no broker is listening")?.local_addr()?;
    for offset in 1..options.cluster.brokers {
        let at = |port| SocketAddr::new(first.ip(), port).to_string();
        let next = first
            .port()
            .checked_add(offset)
            .filter(|_| !options.listen.ends_with(":0"))
            .unwrap_or(0);
        listeners.push(match bind(&at(next)).await {
            Ok(listener) => listener,
            Err(_) => bind(&at(0)).await?,
        });
    }
    let ids: Vec<String> = listeners
        .iter()
        .map(|listener| Ok(listener.local_addr()?.to_string()))
        .collect::<anyhow::Result<_>>()?;
    let (mut binary_ports, mut binary_addresses) = (Vec::new(), Vec::new());
    for _ in &ids {
        let port = bind(&SocketAddr::new(first.ip(), 0).to_string()).await?;
        binary_addresses.push(port.local_addr()?.to_string());
        binary_ports.push(port);
    }
    let clock = Arc::new(HttpTransport::new(None)?);
    let simulator = Arc::new(Simulator::new(
        Config { brokers: ids.clone(), binary_addresses, ..options.cluster.config() },
        clock.now(),
    ));
    for port in binary_ports {
        tokio::spawn(serve_binary_port(port, simulator.clone(), clock.clone()));
    }
    for (listener, id) in listeners.into_iter().zip(ids) {
        output::print(&format!("A simulated broker is at http://{id}"))?;
        let (simulator, clock) = (Arc::clone(&simulator), Arc::clone(&clock));
        let broker = move |method: HttpMethod, uri: Uri, headers: HeaderMap, bytes: Bytes| async move {
            let url = format!(
                "http://{id}{}",
                uri.path_and_query().map_or("/", |target| target.as_str())
            );
            let body = match headers.get(header::CONTENT_TYPE).and_then(|own| own.to_str().ok()) {
                Some(kind) if kind.starts_with("multipart/") => {
                    http::Body::Bytes { content_type: kind.to_owned(), bytes }
                }
                _ => http::Body::json(bytes),
            };
            let request = Method::parse(method.as_str())
                .map(|method| Request { body, ..Request::new(method, url) });
            let answer = request.and_then(|request| simulator.handle(&request, clock.now()));
            over_http(answer.unwrap_or_else(|| http::Response::empty(405)))
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(broker)).into_future());
    }
    stop_requested().await;
    Ok(())
}

async fn serve_binary_port(
    port: TcpListener,
    simulator: Arc<Simulator>,
    clock: Arc<HttpTransport>,
) -> Option<()> {
    let url = format!("pulsar://{}", port.local_addr().ok()?);
    loop {
        let (mut stream, _) = port.accept().await.ok()?;
        let (Some(mut broker), clock) = (simulator.accept(&url), clock.clone()) else { continue };
        tokio::spawn(async move {
            let (mut received, mut pause) = (Vec::new(), PAUSE);
            // New messages are due even while the client says nothing.
            while let Ok(Ok(1..)) | Err(_) = timeout(pause, stream.read_buf(&mut received)).await {
                let answer = broker(&std::mem::take(&mut received), clock.now())?;
                pause = if answer.is_empty() { PAUSE } else { Duration::ZERO };
                stream.write_all(&answer).await.ok()?;
            }
            Some(())
        });
    }
}

fn over_http(answer: http::Response) -> Response<Body> {
    let headers = [
        (header::CONTENT_TYPE, answer.content_type),
        (header::LOCATION, answer.location),
        (header::ALLOW, answer.allow),
    ];
    let present = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let builder = present
        .fold(Response::builder().status(answer.status), |builder, (name, value)| {
            builder.header(name, value)
        });
    let builder = answer
        .headers
        .into_iter()
        .fold(builder, |builder, (name, value)| builder.header(name, value));
    builder.body(answer.body.into()).unwrap_or_default()
}
