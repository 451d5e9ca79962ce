//! From the options and the configuration to a client.

use crate::args::Global;
use crate::{output, usage};
use pulsarscope_client::bookies::BookieService;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::{Client, ClusterOptions, Neighbour, Neighbours};
use pulsarscope_core::internal::login::{Login, Secret, Tls};
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::list;
use pulsarscope_files::config::{self, Cluster};
use std::path::PathBuf;
use std::sync::Arc;

impl Global {
    /// Fills in `settings`. An option wins over the file.
    pub fn settle(&mut self) -> anyhow::Result<()> {
        let mut settings = self
            .config
            .as_deref()
            .map(config::load)
            .transpose()
            .map_err(usage)?
            .unwrap_or_default();
        let names: Vec<String> =
            settings.clusters.iter().filter_map(|cluster| cluster.name.clone()).collect();
        let chosen = match self.cluster.as_ref().filter(|_| !names.is_empty()) {
            Some(name) => names.iter().position(|own| own == name).ok_or_else(|| {
                usage(format!("the configuration has no cluster `{name}`, only {}", list(&names)))
            })?,
            None => 0,
        };
        let mut cluster = if settings.clusters.is_empty() {
            Cluster::default()
        } else {
            settings.clusters.remove(chosen)
        };
        cluster.pulsar_name =
            cluster.pulsar_name.or(self.cluster.clone().filter(|_| names.is_empty()));
        // The file's would lead to another cluster than the option does.
        let is_elsewhere = self.admin_url.is_some()
            && self.admin_url != cluster.admin_url
            && cluster.admin_url.is_some();
        // A variable is easily forgotten, and here it leads away from the cluster that was asked for.
        if is_elsewhere && self.admin_url == std::env::var("PULSARSCOPE_ADMIN_URL").ok() {
            output::note("PULSARSCOPE_ADMIN_URL is used in place of the configuration's address");
        }
        cluster.service_url =
            self.service_url.clone().or(cluster.service_url.filter(|_| !is_elsewhere));
        cluster.admin_url = self.admin_url.clone().or(cluster.admin_url);
        cluster.login =
            self.token_file.clone().map_or(cluster.login, |file| Login::Token(Secret::File(file)));
        cluster.broker_urls.extend(self.broker_url.clone());
        cluster.bookie_urls.extend(self.bookie_url.clone());
        if self.owners_by_bundle || self.owners_in_bulk {
            cluster.owners_by_bundle = self.owners_by_bundle;
            cluster.owners_in_bulk = self.owners_in_bulk;
        }
        cluster.replicate_subscription_state =
            self.replicate_subscription_state.or(cluster.replicate_subscription_state);
        if !self.usual_tenants.is_empty() {
            cluster.tenants.clone_from(&self.usual_tenants);
        }
        if self.tenant.is_empty() {
            self.tenant.clone_from(&cluster.tenants);
        }
        cluster.tenants.clone_from(&self.tenant);
        settings.clusters.insert(0, cluster);
        self.settings = settings;
        Ok(())
    }

    /// A suggested command, with the options that lead it to this cluster.
    pub fn with_connection(&self, command: &str) -> String {
        let file = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let once = [
            ("config", file(&self.config)),
            ("admin-url", self.admin_url.clone()),
            ("service-url", self.service_url.clone()),
            ("token-file", file(&self.token_file)),
            ("cluster", self.cluster.clone()),
        ];
        let given = once.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let brokers = self.broker_url.iter().map(|url| ("broker-url", url.clone()));
        given.chain(brokers).fold(command.to_owned(), |line, (name, value)| {
            format!("{line} --{name} {}", shell_word(&value))
        })
    }

    /// Fails if a configuration was given, and still no cluster is known.
    pub fn check_cluster(&self) -> anyhow::Result<()> {
        match self
            .config
            .as_ref()
            .filter(|_| self.settings.clusters.iter().all(|own| own.admin_url.is_none()))
        {
            Some(file) => Err(usage(format!(
                "{} names no cluster; give it a [clusters.NAME] table or a webServiceUrl, or add --admin-url",
                file.display()
            ))),
            None => Ok(()),
        }
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        self.check_cluster()?;
        let all = &self.settings.clusters;
        connect_among(all.first().unwrap_or(&Cluster::default()), all, None)
    }
}

/// `reconciles` says whether a gateway runs a reconciler.
pub fn connect_among(
    cluster: &Cluster,
    all: &[Cluster],
    reconciles: Option<bool>,
) -> anyhow::Result<Client> {
    // One whose credentials are not at hand must not keep the chosen one from being used.
    let others = all.iter().filter(|other| other.name != cluster.name).filter_map(|other| {
        let name = other.pulsar_name.clone().or(other.name.clone())?;
        Some(Neighbour { name, client: connect(other, None).ok()?.taking_no_risk() })
    });
    let bookies = match cluster.bookie_urls.as_slice() {
        [] => None,
        urls => {
            let tls = Tls { identity: None, ..cluster.tls.clone() };
            Some(BookieService::new(urls, Arc::new(HttpTransport::with_login(Login::None, &tls)?))?)
        }
    };
    Ok(connect(cluster, reconciles)?
        .with_neighbours(Neighbours { clusters: others.collect(), bookies }))
}

fn connect(cluster: &Cluster, reconciles: Option<bool>) -> anyhow::Result<Client> {
    let url = cluster.admin_url.as_deref().ok_or_else(|| usage("this command needs --admin-url, such as --admin-url http://localhost:8080, or --config"))?;
    let transport = HttpTransport::with_login(cluster.login.clone(), &cluster.tls)?;
    let setup = ClusterOptions {
        replicate_subscription_state: cluster.replicate_subscription_state,
        reconciles,
    };
    let connection = Connection::new(url, Arc::new(transport))?
        .with_cluster(cluster.pulsar_name.as_deref())
        .with_setup(setup);
    let connection =
        if cluster.owners_in_bulk { connection.with_owners_in_bulk() } else { connection };
    let connection =
        cluster.service_url.iter().try_fold(connection, |own, url| own.with_service_url(url))?;
    let client = Client::over(
        cluster
            .broker_urls
            .iter()
            .try_fold(connection, |connection, entry| connection.with_broker_url(entry))?,
    );
    Ok(if cluster.owners_by_bundle { client.with_owners_by_bundle() } else { client })
}
