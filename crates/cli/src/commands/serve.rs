//! `serve` and `demo`: the console, on real clusters, a snapshot or a simulated cluster.

use super::{bind, replication, simulate, stop_requested};
use crate::args::Global;
use crate::connecting::connect_among;
use crate::{journal, output, usage};
use clap::Args;
use pulsarscope_client::binary::WithPeers;
use pulsarscope_client::bookies::BookieService;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::{InProcess, Transport};
use pulsarscope_client::{Client, ClusterOptions, Neighbours};
use pulsarscope_core::internal::http::Request;
use pulsarscope_engine::moments::Zone;
use pulsarscope_files::config::{Cluster, Config};
use pulsarscope_gateway::{Asset, Authenticator, Gateway, Site, tls_acceptor};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::{Caller, Guard};
use pulsarscope_service::history::Recorder;
use pulsarscope_service::{ClusterService, snapshot};
use pulsarscope_sim::Simulator;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8650";

#[derive(Args)]
pub struct Options {
    /// [default: the configuration's, or 127.0.0.1:8650]
    #[arg(long, value_name = "ADDR", env = "PULSARSCOPE_LISTEN")]
    listen: Option<String>,
    /// Make everyone a viewer, who changes nothing and loads no idle topic
    #[arg(long, env = "PULSARSCOPE_READ_ONLY")]
    read_only: bool,
    /// Serve other machines without sign-in, although whoever connects acts with the token
    #[arg(long, env = "PULSARSCOPE_ALLOW_ANONYMOUS")]
    allow_anonymous: bool,
    /// Keep marking the subscriptions that replicate-subscription-state requires, resting so long between passes
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "60", conflicts_with = "read_only", value_parser = clap::value_parser!(u64).range(1..=86_400), env = "PULSARSCOPE_RECONCILE")]
    reconcile: Option<u64>,
    /// Show this snapshot, and reach no cluster
    #[arg(long, value_name = "FILE", conflicts_with = "reconcile", env = "PULSARSCOPE_SNAPSHOT")]
    snapshot: Option<PathBuf>,
    /// [default: the configuration's, or a file in ~/.local/state/pulsarscope]
    #[arg(long, value_name = "FILE", env = "PULSARSCOPE_AUDIT_LOG")]
    audit_log: Option<PathBuf>,
    /// Keep no history on disk and, unless alerts are sent, ask the brokers nothing while no page is open
    #[arg(long, env = "PULSARSCOPE_NO_HISTORY")]
    no_history: bool,
    /// Log every request, not only those that are refused or fail
    #[arg(long, env = "PULSARSCOPE_LOG_REQUESTS")]
    log_requests: bool,
}

#[derive(Args)]
pub struct DemoOptions {
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Make everyone a viewer, who changes nothing and loads no idle topic
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    cluster: simulate::ClusterOptions,
}

pub async fn serve(global: &Global, options: Options) -> anyhow::Result<()> {
    let Config {
        mut clusters,
        gateway: mut settings,
        sign_in,
        contact_keys,
        masks,
        mut history,
        alertmanager,
    } = global.settings.clone();
    history.enabled &= !options.no_history;
    settings.read_only |= options.read_only;
    for (index, cluster) in clusters.iter_mut().enumerate() {
        cluster.read_only |= settings.read_only;
        cluster.reconcile_seconds = options
            .reconcile
            .filter(|_| index == 0)
            .or(cluster.reconcile_seconds)
            .filter(|_| !cluster.read_only);
    }
    let mut consoles = match &options.snapshot {
        Some(file) => vec![snapshot_console(file, &std::mem::take(&mut clusters))?],
        None => global
            .check_cluster()
            .and_then(|()| clusters.iter().map(|own| cluster_console(own, &clusters)).collect())?,
    };
    let address = options.listen.or(settings.listen).unwrap_or_else(|| DEFAULT_ADDRESS.to_owned());
    if !options.allow_anonymous && !sign_in.is_required() {
        refuse_strangers(&address, settings.public_url.as_deref()).await?;
    }
    let site = Site { public_url: settings.public_url, any_host: options.allow_anonymous };
    let tls = settings
        .tls
        .map(|(certificate, key)| tls_acceptor(&certificate, &key))
        .transpose()
        .map_err(usage)?;
    let secret = sign_in.secret.clone();
    let authenticator = Authenticator::new(sign_in, &site, tls.is_some())?;

    crate::logs::start(options.log_requests)?;
    let audit = Arc::new(crate::logs::audit_log(
        options.audit_log.or(settings.audit_log),
        settings.audit_rotation,
        clusters.first(),
    )?);
    let listener = bind(&address).await?;
    let base = site.public_url.clone().unwrap_or(url_of(&listener, tls.is_some())?);
    for (index, (console, cluster)) in consoles.iter_mut().zip(&clusters).enumerate() {
        let url =
            if index == 0 { base.clone() } else { format!("{base}clusters/{}/", console.name) };
        console.recorder =
            crate::recording::recorder(&history, alertmanager.as_ref(), cluster, url)?;
    }
    let screens_of = |mut console: ClusterService| {
        console.audit = audit.clone();
        console.inspector.contact_keys = contact_keys.clone();
        console.masks.clone_from(&masks);
        Screens::new(console)
    };
    let screens: Vec<Screens> = consoles.into_iter().map(screens_of).collect();
    let mut gateway = Gateway {
        clusters: screens,
        assets: assets(),
        site,
        authenticator,
        audit,
        tls,
        limits: settings.limits,
        config_file: global.config.clone(),
        stop_delay: Duration::from_secs(settings.stop_delay_seconds),
        ..Gateway::default()
    };
    // Without a secret, no cookie outlasts a restart. A snapshot reaches no topic.
    if let Some(secret) = &secret {
        let sharing = settings.sharing.filter(|_| options.snapshot.is_none());
        let path = journal::path(&history, global.settings.clusters.first());
        journal::attach(&mut gateway, path, sharing, secret)?;
    }
    announce(&listener, gateway.tls.is_some(), gateway.site.public_url.as_deref())?;
    gateway.clusters.iter().zip(clusters).for_each(|(screens, cluster)| attend(screens, cluster));
    gateway.serve(listener, stop_requested()).await;
    Ok(())
}

fn cluster_console(cluster: &Cluster, all: &[Cluster]) -> anyhow::Result<ClusterService> {
    let client = connect_among(cluster, all, Some(cluster.reconcile_seconds.is_some()))?;
    let mut console = ClusterService::new(
        client,
        Session { read_only: cluster.read_only, demo: false },
        cluster.tenants.clone(),
    );
    cluster.name.iter().for_each(|name| console.name.clone_from(name));
    console.colour = cluster.colour;
    Ok(console)
}

fn snapshot_console(file: &Path, clusters: &[Cluster]) -> anyhow::Result<ClusterService> {
    let bytes = pulsarscope_files::read_limited(file, pulsarscope_files::snapshot::LIMIT);
    let taken = bytes.and_then(|bytes| {
        pulsarscope_files::snapshot::read(&bytes).map_err(|error| error.to_string())
    });
    let taken =
        taken.map_err(|problem| usage(format!("cannot use {}: {problem}", file.display())))?;
    // Grants that are limited to a cluster go by the configuration's name for it.
    let name = clusters
        .iter()
        .find(|own| own.pulsar_name.as_ref().or(own.name.as_ref()) == Some(&taken.cluster))
        .and_then(|own| own.name.clone());
    let mut console = snapshot::console(taken, Arc::new(HttpTransport::new(None)?));
    console.name = name.unwrap_or(console.name);
    Ok(console)
}

/// A public URL means a proxy, which brings other machines to loopback too.
pub async fn refuse_strangers(address: &str, public_url: Option<&str>) -> anyhow::Result<()> {
    let mut addresses = tokio::net::lookup_host(address).await.into_iter().flatten();
    let exposure = match public_url {
        _ if addresses.any(|address| !address.ip().is_loopback()) => format!("listen on {address}"),
        Some(url)
            if !["://localhost:", "://localhost/", "://127.0.0.1:", "://127.0.0.1/"]
                .iter()
                .any(|own| url.contains(own)) =>
        {
            format!("serve {url}")
        }
        _ => return Ok(()),
    };
    Err(usage(format!(
        "will not {exposure}: there is no sign-in, so anyone who can reach it would act with your token; configure [oidc] or [[tokens]], or add --allow-anonymous if that is meant"
    )))
}

/// Says early if a cluster cannot be reached, and starts its reconciler.
fn attend(screens: &Screens, cluster: Cluster) {
    let (name, probe) = (screens.console.name.clone(), screens.console.client().clone());
    if let Some(seconds) = cluster.reconcile_seconds {
        let reconciler = Caller { name: Some("reconciler".to_owned()), ..Caller::anonymous(false) };
        let client = Guard::new(screens.console.clone(), reconciler).client();
        tokio::spawn(replication::keep_reconciling(
            name.clone(),
            client,
            cluster.tenants,
            Duration::from_secs(seconds),
        ));
    }
    tokio::spawn(async move {
        if let Err(error) = probe.cluster().await {
            tracing::warn!(cluster = name, "{error}. The console keeps trying.");
        }
    });
}

pub async fn demo(options: DemoOptions) -> anyhow::Result<()> {
    let listener = bind(&options.listen).await?;
    let (clock, config) = (Arc::new(HttpTransport::new(None)?), options.cluster.config());
    let simulator = Arc::new(Simulator::new(config.clone(), clock.now()));
    let (service, brokers) = (simulator.service_url(), simulator.clone());
    let transport = Arc::new(InProcess {
        answer: move |request: &Request, now| brokers.handle(request, now),
        clock: clock.clone(),
    });
    let ports = simulator.clone();
    let transport =
        Arc::new(WithPeers { accept: move |url: &str| ports.accept(url), inner: transport });
    let bookies = BookieService::new(&[Simulator::BOOKIE_URL.to_owned()], transport.clone())?;
    let setup = ClusterOptions { reconciles: Some(false), ..ClusterOptions::default() };
    let client = Client::over(Connection::new(&service, transport)?.with_setup(setup))
        .with_neighbours(Neighbours { bookies: Some(bookies), ..Neighbours::default() });
    let url = announce(&listener, false, None)?;
    if !options.no_open && open::that_detached(&url).is_err() {
        output::note("no browser could be started; open the address yourself");
    }
    let mut console = ClusterService::new(
        client,
        Session { read_only: options.read_only, demo: true },
        Vec::new(),
    );
    console.recorder = Recorder::of_demo(Zone::of_machine().ahead(clock.now()) / 60_000);
    let brokers = simulator.clone();
    console.restarter = Some(Box::new(move |broker: &str| brokers.restart(broker)));
    let screens =
        Screens::new(console).with_reset(move || simulator.reset(config.clone(), clock.now()));
    let site = Site { any_host: !listener.local_addr()?.ip().is_loopback(), ..Site::default() };
    Gateway { site, ..Gateway::new(screens, assets()) }.serve(listener, stop_requested()).await;
    Ok(())
}

fn url_of(listener: &TcpListener, tls: bool) -> anyhow::Result<String> {
    Ok(format!("{}://{}/", if tls { "https" } else { "http" }, listener.local_addr()?))
}

fn announce(listener: &TcpListener, tls: bool, public_url: Option<&str>) -> anyhow::Result<String> {
    let url = url_of(listener, tls)?;
    output::print(&format!(
        "The console is at {url}{}",
        public_url
            .filter(|public| *public != url)
            .map(|public| format!(" for {public}"))
            .unwrap_or_default()
    ))?;
    Ok(url)
}

fn assets() -> Vec<Asset> {
    pulsarscope_assets::FILES
        .iter()
        .map(|&(path, etag, plain, brotli)| Asset { path, etag, plain, brotli })
        .collect()
}
