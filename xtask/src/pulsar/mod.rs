//! A real Pulsar cluster on loopback, from the jars on Maven Central.

mod auth;
mod java;

use crate::shell;
use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, ValueEnum};
pub use java::Jars;
use java::Server;
use serde_json::json;
use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

pub const DEFAULT_VERSION: &str = "4.2.4";
pub const BROKER: &str = "pulsar-broker";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum LoadManager {
    Modular,
    Extensible,
    /// One standalone broker, which has no load manager
    Standalone,
}

#[derive(Args, Clone, Debug)]
pub struct Options {
    #[arg(long, value_enum, default_value = "modular")]
    pub load_manager: LoadManager,
    /// Require tokens, and check permissions
    #[arg(long)]
    pub auth: bool,
    /// The Pulsar release
    #[arg(long, default_value = DEFAULT_VERSION)]
    pub version: String,
    /// The first broker's admin port; the others follow it [default: free ports]
    #[arg(long)]
    pub port: Option<u16>,
    /// Also start a Pulsar proxy
    #[arg(long, conflicts_with = "auth")]
    pub proxy: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            load_manager: LoadManager::Modular,
            auth: false,
            version: DEFAULT_VERSION.to_owned(),
            port: None,
            proxy: false,
        }
    }
}

struct Broker {
    web: SocketAddr,
    binary: SocketAddr,
}

/// The running cluster. Dropping it stops the brokers, then their storage.
pub struct Cluster {
    pub folder: PathBuf,
    jars: Jars,
    brokers: Vec<Broker>,
    broker_servers: Vec<Server>,
    /// Storage and the proxy, in the order in which they started.
    support: Vec<Server>,
    proxy: Option<SocketAddr>,
}

impl Cluster {
    pub fn start(options: &Options) -> Result<Self> {
        let jars = Jars::fetch(BROKER, &options.version)?;
        let folder = shell::target_dir().join(format!("pulsar-{}", std::process::id()));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        eprintln!("Starting Pulsar {} ({:?})", options.version, options.load_manager);
        let brokers = broker_addresses(options)?;
        let mut cluster = Self {
            folder,
            jars,
            brokers,
            broker_servers: Vec::new(),
            support: Vec::new(),
            proxy: None,
        };

        let mut settings = read_settings("broker.conf")?;
        if options.auth {
            settings += &auth::set_up(&cluster.jars, &cluster.folder)?;
        }
        match options.load_manager {
            LoadManager::Standalone => cluster.start_standalone(&settings)?,
            LoadManager::Modular => cluster.start_brokers(&settings)?,
            LoadManager::Extensible => cluster.start_brokers(&(settings + EXTENSIBLE))?,
        }
        for (server, broker) in cluster.broker_servers.iter_mut().zip(&cluster.brokers) {
            server.wait_until(|| is_ready(broker.web, &cluster.folder))?;
        }
        if options.proxy {
            cluster.start_proxy(&options.version)?;
        }
        cluster.check_sockets()?;
        cluster.write_description(options)?;
        Ok(cluster)
    }

    /// The file that tells tests where the cluster is.
    pub fn description(&self) -> PathBuf {
        self.folder.join("cluster.json")
    }

    pub fn admin_urls(&self) -> Vec<String> {
        self.brokers.iter().map(|broker| format!("http://{}", broker.web)).collect()
    }

    fn start_brokers(&mut self, settings: &str) -> Result<()> {
        let store = format!("zk:{}", self.start_storage()?);
        let store = format!("metadataStoreUrl={store}\nconfigurationMetadataStoreUrl={store}\n");
        for (number, broker) in (1..).zip(&self.brokers) {
            let name = format!("broker-{number}");
            let file = format!("{name}.conf");
            fs::write(self.folder.join(&file), format!("{settings}{store}{}", broker.settings()))?;
            let mut java = self.jars.java(&self.folder, "org.apache.pulsar.PulsarBrokerStarter");
            java.args(["--broker-conf", &file]);
            self.broker_servers.push(Server::start(&name, &self.folder, &mut java)?);
        }
        Ok(())
    }

    /// Starts ZooKeeper and a bookie, and returns ZooKeeper's address. Pulsar's own helper for
    /// this listens on every interface.
    fn start_storage(&mut self) -> Result<SocketAddr> {
        let zookeeper = free_address(Ipv4Addr::LOCALHOST)?;
        let settings = format!(
            "dataDir=zookeeper\nclientPortAddress=127.0.0.1\nclientPort={}\n\
             forceSync=no\nadmin.enableServer=false\n",
            zookeeper.port()
        );
        fs::write(self.folder.join("zookeeper.conf"), settings)?;
        let class = "org.apache.zookeeper.server.ZooKeeperServerMain";
        self.start_store("zookeeper", class, &["./zookeeper.conf"], zookeeper)?;

        let first = self.brokers.first().context("a cluster needs a broker")?;
        let store = format!("zk:{zookeeper}");
        shell::output(
            self.jars
                .java(&self.folder, "org.apache.pulsar.PulsarClusterMetadataSetup")
                .args(["--cluster", "test", "--metadata-store", &store])
                .args(["--configuration-metadata-store", &store])
                .args(["--web-service-url", &format!("http://{}", first.web)])
                .args(["--broker-service-url", &format!("pulsar://{}", first.binary)]),
        )?;

        let bookie = free_address(Ipv4Addr::LOCALHOST)?;
        let settings = format!(
            "{}bookiePort={}\nmetadataServiceUri=zk+null://{zookeeper}/ledgers\n",
            bookie_settings()?,
            bookie.port()
        );
        fs::write(self.folder.join("bookie.conf"), settings)?;
        let class = "org.apache.bookkeeper.server.Main";
        self.start_store("bookie", class, &["--conf", "bookie.conf"], bookie)?;
        Ok(zookeeper)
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
        let settings = format!(
            "{settings}{}{}loadManagerClassName=org.apache.pulsar.broker.loadbalance.NoopLoadManager\n",
            bookie_settings()?.replace("advertisedAddress=127.0.0.1\n", ""),
            broker.settings()
        );
        fs::write(self.folder.join("broker-1.conf"), settings)?;
        let mut java = self.jars.java(&self.folder, "org.apache.pulsar.PulsarStandaloneStarter");
        java.args(["--config", "broker-1.conf", "--no-functions-worker", "--no-stream-storage"]);
        self.broker_servers.push(Server::start("broker-1", &self.folder, &mut java)?);
        Ok(())
    }

    fn start_proxy(&mut self, version: &str) -> Result<()> {
        let first = self.brokers.first().context("a cluster needs a broker")?;
        let (web, binary) =
            (free_address(Ipv4Addr::LOCALHOST)?, free_address(Ipv4Addr::LOCALHOST)?);
        let settings = format!(
            "{}brokerWebServiceURL=http://{}\nbrokerServiceURL=pulsar://{}\nclusterName=test\n",
            Broker { web, binary }.settings().replace("brokerServicePort", "servicePort"),
            first.web,
            first.binary,
        );
        fs::write(self.folder.join("proxy.conf"), settings)?;
        let mut java = Jars::fetch("pulsar-proxy", version)?
            .java(&self.folder, "org.apache.pulsar.proxy.server.ProxyServiceStarter");
        let mut server =
            Server::start("proxy", &self.folder, java.args(["--config", "proxy.conf"]))?;
        server.wait_until(|| is_ready(web, &self.folder))?;
        self.support.push(server);
        self.proxy = Some(web);
        Ok(())
    }

    /// Fails unless every server listens somewhere, and only on loopback.
    fn check_sockets(&self) -> Result<()> {
        let sockets =
            listeners::get_all().map_err(|error| anyhow!("cannot list sockets: {error}"))?;
        for server in self.broker_servers.iter().chain(&self.support) {
            let own: Vec<SocketAddr> = sockets
                .iter()
                .filter(|socket| socket.process.pid == server.pid())
                .filter(|socket| socket.protocol == listeners::Protocol::TCP)
                .map(|socket| socket.socket)
                .collect();
            if own.is_empty() {
                bail!("found no socket of {}, so cannot tell where it listens", server.name);
            }
            if let Some(open) = own.iter().find(|socket| !socket.ip().to_canonical().is_loopback())
            {
                bail!("{} listens on {open}, which is not loopback", server.name);
            }
        }
        Ok(())
    }

    fn write_description(&self, options: &Options) -> Result<()> {
        let brokers = self.brokers.iter().zip(&self.broker_servers).map(|(broker, server)| {
            json!({
                "id": broker.web.to_string(),
                "adminUrl": format!("http://{}", broker.web),
                "serviceUrl": format!("pulsar://{}", broker.binary),
                "pid": server.pid(),
            })
        });
        let token = |role: &str| options.auth.then(|| self.folder.join(format!("{role}.token")));
        let description = json!({
            "cluster": "test",
            "version": options.version,
            "loadManager": format!("{:?}", options.load_manager).to_lowercase(),
            "brokers": brokers.collect::<Vec<_>>(),
            "proxyUrl": self.proxy.map(|web| format!("http://{web}")),
            "brokerConf": self.folder.join("broker-1.conf"),
            "adminTokenFile": token("admin"),
            "tenantAdminTokenFile": token("tenant-admin"),
            "classPath": self.jars.class_path,
        });
        Ok(fs::write(self.description(), format!("{description:#}"))?)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        eprintln!("Stopping Pulsar");
        self.broker_servers.iter_mut().for_each(Server::terminate);
        self.broker_servers.clear();
        while self.support.pop().is_some() {}
        // The logs stay for whoever has a failure to look into.
        let logs = shell::target_dir().join("pulsar-logs");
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

impl Broker {
    fn settings(&self) -> String {
        format!(
            "bindAddress={host}\nadvertisedAddress={host}\nwebServicePort={}\nbrokerServicePort={}\n",
            self.web.port(),
            self.binary.port(),
            host = self.web.ip(),
        )
    }
}

fn broker_addresses(options: &Options) -> Result<Vec<Broker>> {
    let count = if options.load_manager == LoadManager::Standalone { 1 } else { 3 };
    (0..count)
        .map(|index: u8| {
            // Isolation policies tell brokers apart by host. Only Linux has several on loopback.
            let host =
                Ipv4Addr::new(127, 0, 0, if cfg!(target_os = "linux") { 1 + index } else { 1 });
            let web = match options.port {
                Some(first) => SocketAddr::from((host, first.saturating_add(index.into()))),
                None => free_address(host)?,
            };
            TcpListener::bind(web).with_context(|| format!("{web} is already in use"))?;
            Ok(Broker { web, binary: free_address(host)? })
        })
        .collect()
}

/// A free port below the range for outgoing connections, where one could take it before the
/// JVM has started.
fn free_address(host: Ipv4Addr) -> Result<SocketAddr> {
    use std::sync::atomic::{AtomicU32, Ordering};
    static TRIED: AtomicU32 = AtomicU32::new(0);
    (0..1000)
        .map(|_| {
            std::process::id().wrapping_mul(64).wrapping_add(TRIED.fetch_add(1, Ordering::SeqCst))
        })
        .map(|step| SocketAddr::from((host, 20_000 + (step % 10_000) as u16)))
        .find(|address| TcpListener::bind(address).is_ok())
        .context("found no free port")
}

fn read_settings(name: &str) -> Result<String> {
    Ok(fs::read_to_string(shell::root().join("xtask/pulsar").join(name))?)
}

/// A bookie listens on every interface unless it is given one by name.
fn bookie_settings() -> Result<String> {
    let loopback = if cfg!(target_os = "linux") { "lo" } else { "lo0" };
    Ok(format!("{}listeningInterface={loopback}\n", read_settings("bookie.conf")?))
}

fn is_ready(web: SocketAddr, folder: &std::path::Path) -> bool {
    let token = fs::read_to_string(folder.join("admin.token")).unwrap_or_default();
    let succeeds = |path: &str| -> std::io::Result<bool> {
        let mut stream = TcpStream::connect(web)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        write!(stream, "GET /admin/v2/{path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n")?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        Ok(reply.split(' ').nth(1) == Some("200"))
    };
    ["brokers/ready", "namespaces/public/default", "brokers/health?topicVersion=V2"]
        .iter()
        .all(|path| succeeds(path).unwrap_or(false))
}
