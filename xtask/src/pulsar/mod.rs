//! A real Pulsar cluster on loopback, from the jars on Maven Central.

mod addresses;
mod admin;
mod auth;
mod extension;
mod functions;
mod java;
mod monitoring;
mod options;
mod plugins;
mod tls;

use crate::shell;
pub use addresses::free_address;
use addresses::{Broker, broker_addresses, check_sockets};
use admin::is_ready;
use anyhow::{Context, Result, ensure};
pub use extension::set_up as build_extension;
pub use java::{Jars, Server};
pub use options::{LoadManager, Options};
use serde_json::json;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
pub use tls::TLS_NAME;

pub const DEFAULT_VERSION: &str = "4.2.4";
pub const BROKER: &str = "pulsar-broker";
const CLUSTER: &str = "test";
const REMOTE_CLUSTER: &str = "remote";

/// The running cluster. Dropping it stops the brokers, then their storage.
pub struct Cluster {
    /// Among those that this process has started.
    number: u32,
    pub folder: PathBuf,
    jars: Jars,
    brokers: Vec<Broker>,
    broker_servers: Vec<Server>,
    /// Storage and the proxy, in the order in which they started.
    support: Vec<Server>,
    proxy: Option<Broker>,
    zookeeper: Option<SocketAddr>,
    remote: Option<(Broker, Server)>,
    /// As `--bookie-url` takes them.
    pub bookie_urls: Vec<String>,
    bookies: Vec<SocketAddr>,
    /// The addresses of Prometheus and its like, or null.
    pub monitoring: serde_json::Value,
}

impl Cluster {
    pub fn start(options: &Options) -> Result<Self> {
        let mut settings = read_settings("broker.conf")?;
        if options.tuned {
            settings += &read_settings("tuned.conf")?;
        }
        // 3.0 does not start on a virtual machine that hides its network card's speed.
        if options.major_version() == 3 {
            settings += "loadBalancerOverrideBrokerNicSpeedGbps=10\n";
        }
        if options.extension {
            settings += &extension::set_up()?;
        }
        if options.load_manager == LoadManager::Standalone {
            ensure!(options.major_version() > 2, "a standalone 2.x listens on every interface");
        }
        let jars = Jars::fetch(BROKER, &options.version)?;
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::SeqCst);
        let folder = shell::target_dir().join(format!("pulsar-{}-{number}", std::process::id()));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        eprintln!("Starting Pulsar {options}");
        let brokers = broker_addresses(options)?;
        let mut cluster = Self {
            number,
            folder,
            jars,
            brokers,
            broker_servers: Vec::new(),
            support: Vec::new(),
            proxy: None,
            zookeeper: None,
            remote: None,
            bookie_urls: Vec::new(),
            bookies: Vec::new(),
            monitoring: serde_json::Value::Null,
        };

        if options.auth {
            settings += &auth::set_up(&cluster.jars, &cluster.folder)?;
            settings += &tls::set_up(&cluster.folder)?;
            for broker in &mut cluster.brokers {
                broker.secure = Some([free_address(broker.host())?, free_address(broker.host())?]);
            }
        }
        if options.remote {
            let transactions = format!("transactionCoordinatorEnabled={}\n", options.outages);
            cluster.start_remote(&(settings.clone() + &transactions), options)?;
        }
        if options.proofs {
            plugins::install(&cluster.folder, options.major_version())?;
            settings += &auth::set_up(&cluster.jars, &cluster.folder)?;
            settings += &read_settings("proofs.conf")?;
        }
        if options.functions {
            settings += &functions::set_up(&cluster.folder)?;
        }
        match options.load_manager {
            LoadManager::Standalone => cluster.start_standalone(&settings)?,
            LoadManager::Modular => cluster.start_brokers(&settings, options)?,
            LoadManager::Extensible => cluster.start_brokers(&(settings + EXTENSIBLE), options)?,
        }
        for (server, broker) in cluster.broker_servers.iter_mut().zip(&cluster.brokers) {
            server.wait_until(|| is_ready(broker.web, &cluster.folder))?;
        }
        cluster.connect_remote()?;
        if options.proxy {
            cluster.start_proxy(&options.version)?;
        }
        if options.monitoring {
            let (servers, described) = monitoring::start(&cluster.folder, &cluster.brokers)?;
            cluster.support.extend(servers);
            cluster.monitoring = described;
        }
        let remote = cluster.remote.iter().map(|(_, server)| server);
        check_sockets(cluster.broker_servers.iter().chain(&cluster.support).chain(remote))?;
        cluster.write_description(options)?;
        Ok(cluster)
    }

    /// The file that tells tests where the cluster is.
    pub fn description(&self) -> PathBuf {
        self.folder.join("cluster.json")
    }

    pub fn admin_urls(&self) -> Vec<String> {
        self.brokers.iter().map(Broker::admin_url).collect()
    }

    pub fn remote_admin_url(&self) -> Option<String> {
        self.remote.as_ref().map(|(broker, _)| broker.admin_url())
    }

    fn start_brokers(&mut self, settings: &str, options: &Options) -> Result<()> {
        let zookeeper = self.start_zookeeper()?;
        self.start_bookie("bookie", zookeeper, options.outages)?;
        if options.outages || options.proofs {
            self.start_bookie("bookie-2", zookeeper, options.outages)?;
        }
        let store = format!("zk:{zookeeper}");
        let store = format!("metadataStoreUrl={store}\nconfigurationMetadataStoreUrl={store}\n");
        for (number, broker) in (1..).zip(&self.brokers) {
            let name = format!("broker-{number}");
            let file = format!("{name}.conf");
            fs::write(self.folder.join(&file), format!("{settings}{store}{}", broker.settings()))?;
            let mut java = self.jars.java(&self.folder, "org.apache.pulsar.PulsarBrokerStarter");
            java.args(["--broker-conf", &file]);
            if options.functions {
                java.args([
                    "--functions-worker-conf",
                    &functions::worker_file(&self.folder, &name)?,
                ]);
            }
            let mut server = Server::start(&name, &self.folder, &mut java)?;
            // Workers that start at once trip over each other's subscription.
            server.wait_until(|| !options.functions || admin::has_worker(broker.web))?;
            self.broker_servers.push(server);
        }
        Ok(())
    }

    /// Pulsar's own helper for ZooKeeper and bookies listens on every interface.
    fn start_zookeeper(&mut self) -> Result<SocketAddr> {
        let zookeeper = free_address(Ipv4Addr::LOCALHOST)?;
        let settings = format!(
            "dataDir=zookeeper\nclientPortAddress=127.0.0.1\nclientPort={}\n\
             forceSync=no\nadmin.enableServer=false\n",
            zookeeper.port()
        );
        fs::write(self.folder.join("zookeeper.conf"), settings)?;
        let class = "org.apache.zookeeper.server.ZooKeeperServerMain";
        self.start_store("zookeeper", class, &["./zookeeper.conf"], zookeeper)?;

        self.zookeeper = Some(zookeeper);

        let first = self.brokers.first().context("a cluster needs a broker")?;
        let store = format!("zk:{zookeeper}");
        shell::output(
            self.jars
                .java(&self.folder, "org.apache.pulsar.PulsarClusterMetadataSetup")
                .args(["--cluster", CLUSTER, "--metadata-store", &store])
                .args(["--configuration-metadata-store", &store])
                .args(["--web-service-url", &first.admin_url()])
                .args(["--broker-service-url", &first.service_url()]),
        )?;
        Ok(zookeeper)
    }

    fn start_bookie(&mut self, name: &str, zookeeper: SocketAddr, with_http: bool) -> Result<()> {
        let bookie = free_address(Ipv4Addr::LOCALHOST)?;
        let mut settings = format!(
            "{}bookiePort={}\nmetadataServiceUri=zk+null://{zookeeper}/ledgers\n",
            bookie_settings()?.replace("Directories=", &format!("Directories={name}-")),
            bookie.port()
        );
        self.bookies.push(bookie);
        if with_http {
            let http = free_address(Ipv4Addr::LOCALHOST)?;
            settings += &format!("{BOOKIE_HTTP}httpServerPort={}\n", http.port());
            self.bookie_urls.push(format!("{bookie}=http://{http}"));
        }
        let file = format!("{name}.conf");
        fs::write(self.folder.join(&file), settings)?;
        self.start_store(name, "org.apache.bookkeeper.server.Main", &["--conf", &file], bookie)
    }

    fn start_store(
        &mut self,
        name: &str,
        class: &str,
        args: &[&str],
        at: SocketAddr,
    ) -> Result<()> {
        let mut java = self.jars.java(&self.folder, class);
        let mut server = Server::start(name, &self.folder, java.args(args))?;
        server.wait_until(|| TcpStream::connect(at).is_ok())?;
        self.support.push(server);
        Ok(())
    }

    fn start_standalone(&mut self, settings: &str) -> Result<()> {
        let broker = self.brokers.first().context("a cluster needs a broker")?;
        self.broker_servers.push(self.standalone(&self.jars, "broker-1", broker, settings)?);
        Ok(())
    }

    fn start_remote(&mut self, settings: &str, options: &Options) -> Result<()> {
        // A standalone 2.x listens on every interface.
        let version = if options.major_version() > 2 { &options.version } else { DEFAULT_VERSION };
        let jars = Jars::fetch(BROKER, version)?;
        let broker = Broker::on_free_ports()?;
        let settings = format!("{settings}clusterName={REMOTE_CLUSTER}\n");
        self.remote = Some((broker, self.standalone(&jars, REMOTE_CLUSTER, &broker, &settings)?));
        Ok(())
    }

    /// Waits for the remote cluster, if there is one, and registers each cluster in the other.
    fn connect_remote(&mut self) -> Result<()> {
        let Some((remote, server)) = &mut self.remote else { return Ok(()) };
        let first = self.brokers.first().context("a cluster needs a broker")?;
        server.wait_until(|| is_ready(remote.web, &self.folder))?;
        admin::register_cluster(first, REMOTE_CLUSTER, remote)?;
        admin::register_cluster(remote, CLUSTER, first)
    }

    /// Starts a broker with its own storage, which it keeps in a folder of its name.
    fn standalone(
        &self,
        jars: &Jars,
        name: &str,
        broker: &Broker,
        settings: &str,
    ) -> Result<Server> {
        let settings = format!(
            "{settings}{}{}loadManagerClassName=org.apache.pulsar.broker.loadbalance.NoopLoadManager\n",
            bookie_settings()?.replace("advertisedAddress=127.0.0.1\n", ""),
            broker.settings()
        );
        let file = self.folder.join(format!("{name}.conf"));
        fs::write(&file, settings)?;
        let data = self.folder.join(name);
        fs::create_dir(&data)?;
        let bookie_port = free_address(Ipv4Addr::LOCALHOST)?.port().to_string();
        let mut java = jars.java(&data, "org.apache.pulsar.PulsarStandaloneStarter");
        java.arg("--config").arg(file).args(["--bookkeeper-port", &bookie_port]);
        java.args(["--no-functions-worker", "--no-stream-storage"]);
        Server::start(name, &self.folder, &mut java)
    }

    fn start_proxy(&mut self, version: &str) -> Result<()> {
        let first = self.brokers.first().context("a cluster needs a broker")?;
        let proxy = Broker::on_free_ports()?;
        // By default it leads only to brokers on the ports 6650 and 6651.
        let settings = format!(
            "{}brokerWebServiceURL=http://{}\nbrokerServiceURL=pulsar://{}\nclusterName={CLUSTER}\n\
             brokerProxyAllowedTargetPorts=*\n",
            proxy.settings().replace("brokerServicePort", "servicePort"),
            first.web,
            first.binary,
        );
        fs::write(self.folder.join("proxy.conf"), settings)?;
        let mut java = Jars::fetch("pulsar-proxy", version)?
            .java(&self.folder, "org.apache.pulsar.proxy.server.ProxyServiceStarter");
        let mut server =
            Server::start("proxy", &self.folder, java.args(["--config", "proxy.conf"]))?;
        server.wait_until(|| is_ready(proxy.web, &self.folder))?;
        self.support.push(server);
        self.proxy = Some(proxy);
        Ok(())
    }

    fn write_description(&self, options: &Options) -> Result<()> {
        let brokers = self.brokers.iter().zip(&self.broker_servers).map(|(broker, server)| {
            json!({
                "id": broker.web.to_string(),
                "adminUrl": broker.admin_url(),
                "adminUrlTls": broker.secure.map(|[web, _]| format!("https://{web}")),
                "serviceUrl": broker.service_url(),
                "pid": server.pid(),
                "command": server.words,
                "openAtStart": admin::open_requests(broker.web),
            })
        });
        let remote = self.remote.as_ref().map(|(broker, server)| {
            json!({
                "name": REMOTE_CLUSTER,
                "adminUrl": broker.admin_url(),
                "serviceUrl": broker.service_url(),
                "pid": server.pid(),
            })
        });
        let bookies = self.support.iter().filter(|server| server.name.starts_with("bookie"));
        let token = |role: &str| options.auth.then(|| self.folder.join(format!("{role}.token")));
        let description = json!({
            "cluster": CLUSTER,
            "folder": self.folder,
            "version": options.version,
            "loadManager": format!("{:?}", options.load_manager).to_lowercase(),
            "brokers": brokers.collect::<Vec<_>>(),
            "proxyUrl": self.proxy.map(|own| own.admin_url()),
            "monitoring": self.monitoring,
            "proxyServiceUrl": self.proxy.map(|own| own.service_url()),
            // An older broker has it too, and keeps it out of service.
            "extension": options.extension && options.major_version() >= 4,
            "remote": remote,
            "brokerConf": self.folder.join("broker-1.conf"),
            "adminTokenFile": token("admin"),
            "tenantAdminTokenFile": token("tenant-admin"),
            "tuned": options.tuned,
            "outages": options.outages,
            "proofs": options.proofs,
            "functionsJar": options.functions.then(|| self.folder.join(functions::JAR)),
            "brokerClassPath": self.jars.class_path,
            "bookies": self.bookies,
            "bookieUrls": self.bookie_urls,
            "bookiePids": bookies.map(Server::pid).collect::<Vec<_>>(),
            "zookeeper": self.zookeeper,
            // The tests' Java client is of one release, whatever the brokers' is.
            "classPath": Jars::fetch(BROKER, DEFAULT_VERSION)?.class_path,
            "adminToolClassPath": Jars::pulsar_admin()?.class_path,
        });
        Ok(fs::write(self.description(), format!("{description:#}"))?)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        eprintln!("Stopping Pulsar");
        self.broker_servers.iter_mut().for_each(Server::terminate);
        self.remote = None;
        self.broker_servers.clear();
        while self.support.pop().is_some() {}
        // The logs stay for whoever has a failure to look into.
        let logs = shell::target_dir().join(format!("pulsar-logs/{}", self.number));
        let _ = fs::create_dir_all(&logs);
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if file.path().extension().is_some_and(|extension| extension == "log") {
                let _ = fs::rename(file.path(), logs.join(file.file_name()));
            }
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}

const EXTENSIBLE: &str = "\
loadManagerClassName=org.apache.pulsar.broker.loadbalance.extensions.ExtensibleLoadManagerImpl
loadBalancerLoadSheddingStrategy=org.apache.pulsar.broker.loadbalance.extensions.scheduler.TransferShedder
";

const BOOKIE_HTTP: &str = "\
httpServerEnabled=true
httpServerHost=127.0.0.1
httpServerClass=org.apache.bookkeeper.http.vertx.VertxHttpServer
";

fn read_settings(name: &str) -> Result<String> {
    Ok(fs::read_to_string(shell::root().join("xtask/pulsar").join(name))?)
}

/// A bookie listens on every interface unless it is given one by name.
fn bookie_settings() -> Result<String> {
    let loopback = if cfg!(target_os = "linux") { "lo" } else { "lo0" };
    Ok(format!("{}listeningInterface={loopback}\n", read_settings("bookie.conf")?))
}
