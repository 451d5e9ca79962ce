//! `serve` and `demo`: the console, on a real or a simulated cluster.

use super::{bind, replication, simulate, stop_requested};
use crate::args::Global;
use crate::{output, usage};
use clap::Args;
use pulsarscope_admin::Client;
use pulsarscope_admin::internal::Setup;
use pulsarscope_admin::internal::connection::Connection;
use pulsarscope_admin::internal::console::Console;
use pulsarscope_admin::internal::console::views::Session;
use pulsarscope_admin::internal::native::HttpTransport;
use pulsarscope_admin::internal::transport::{InProcess, Transport};
use pulsarscope_core::internal::http::Request;
use pulsarscope_gateway::{Asset, Gateway};
use pulsarscope_screens::Desk;
use pulsarscope_sim::Simulator;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8650";

#[derive(Args)]
pub struct Options {
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Refuse every call that would change the cluster or load an idle topic
    #[arg(long)]
    read_only: bool,
    /// Serve other machines and host names, although whoever connects acts with the token
    #[arg(long)]
    allow_anonymous: bool,
    /// Keep marking the subscriptions that replicate-subscription-state requires, resting so long between passes
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "60", conflicts_with = "read_only", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    reconcile: Option<u64>,
}

#[derive(Args)]
pub struct DemoOptions {
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Refuse every call that would change the cluster or load an idle topic
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    cluster: simulate::ClusterOptions,
}

pub async fn serve(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.connect(Some(options.reconcile.is_some()))?;
    let mut addresses = tokio::net::lookup_host(&options.listen).await.into_iter().flatten();
    if !options.allow_anonymous && addresses.any(|address| !address.ip().is_loopback()) {
        let risk = "there is no sign-in, so anyone who can reach it would act with your token";
        return Err(usage(format!(
            "will not listen on {}: {risk}; add --allow-anonymous if that is meant",
            options.listen
        )));
    }
    let listener = bind(&options.listen).await?;
    announce(&listener)?;
    if let Some(seconds) = options.reconcile {
        tokio::spawn(replication::keep_reconciling(
            client.clone(),
            global.tenant.clone(),
            Duration::from_secs(seconds),
        ));
    }
    let probe = client.clone();
    tokio::spawn(async move {
        if let Err(error) = probe.cluster().await {
            output::note(&format!("{error}. The console keeps trying while a page is open."));
        }
    });
    let console = Console::new(
        client,
        Session { read_only: options.read_only, demo: false },
        global.tenant.clone(),
    );
    run(console, listener, options.allow_anonymous).await
}

pub async fn demo(options: DemoOptions) -> anyhow::Result<()> {
    let listener = bind(&options.listen).await?;
    let clock = Arc::new(HttpTransport::new(None)?);
    let simulator = Simulator::new(options.cluster.config(), clock.now());
    let service = simulator.service_url();
    let transport =
        InProcess { answer: move |request: &Request, now| simulator.handle(request, now), clock };
    let setup = Setup { reconciles: Some(false), ..Setup::default() };
    let client = Client::over(Connection::new(&service, Arc::new(transport))?.with_setup(setup));
    let url = announce(&listener)?;
    if !options.no_open && open::that_detached(&url).is_err() {
        output::note("no browser could be started; open the address yourself");
    }
    let shared = !listener.local_addr()?.ip().is_loopback();
    run(
        Console::new(client, Session { read_only: options.read_only, demo: true }, Vec::new()),
        listener,
        shared,
    )
    .await
}

fn announce(listener: &TcpListener) -> anyhow::Result<String> {
    let url = format!("http://{}/", listener.local_addr()?);
    output::print(&format!("The console is at {url}"))?;
    Ok(url)
}

async fn run(console: Console, listener: TcpListener, any_host: bool) -> anyhow::Result<()> {
    let assets = pulsarscope_assets::FILES
        .iter()
        .map(|&(path, etag, plain, brotli)| Asset { path, etag, plain, brotli })
        .collect();
    Ok(Gateway { desk: Desk::new(console), assets, any_host }
        .serve(listener, stop_requested())
        .await?)
}
