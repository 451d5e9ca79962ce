//! Where the servers listen: on loopback, and nowhere else.

use super::java::Server;
use super::{LoadManager, Options};
use anyhow::{Context, Result, anyhow, bail};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};

#[derive(Clone, Copy)]
pub struct Broker {
    pub web: SocketAddr,
    pub binary: SocketAddr,
    /// The same two with TLS.
    pub secure: Option<[SocketAddr; 2]>,
}

impl Broker {
    pub fn on_free_ports() -> Result<Self> {
        let host = Ipv4Addr::LOCALHOST;
        Ok(Self { web: free_address(host)?, binary: free_address(host)?, secure: None })
    }

    pub fn host(&self) -> IpAddr {
        self.web.ip()
    }

    pub fn admin_url(&self) -> String {
        format!("http://{}", self.web)
    }

    pub fn service_url(&self) -> String {
        format!("pulsar://{}", self.binary)
    }

    pub fn settings(&self) -> String {
        format!(
            "bindAddress={host}\nadvertisedAddress={host}\nwebServicePort={}\nbrokerServicePort={}\n{}",
            self.web.port(),
            self.binary.port(),
            self.secure
                .map(|[web, binary]| format!(
                    "webServicePortTls={}\nbrokerServicePortTls={}\n",
                    web.port(),
                    binary.port()
                ))
                .unwrap_or_default(),
            host = self.web.ip(),
        )
    }
}

pub fn broker_addresses(options: &Options) -> Result<Vec<Broker>> {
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
            Ok(Broker { web, binary: free_address(host)?, secure: None })
        })
        .collect()
}

/// A free port below the range for outgoing connections, where one could take it before the
/// JVM has started.
pub fn free_address(host: impl Into<IpAddr> + Copy) -> Result<SocketAddr> {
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

/// Fails unless every server listens somewhere, and only on loopback.
pub fn check_sockets<'a>(servers: impl Iterator<Item = &'a Server>) -> Result<()> {
    let sockets = listeners::get_all().map_err(|error| anyhow!("cannot list sockets: {error}"))?;
    for server in servers {
        let own: Vec<SocketAddr> = sockets
            .iter()
            .filter(|socket| socket.process.pid == server.pid())
            .filter(|socket| socket.protocol == listeners::Protocol::TCP)
            .map(|socket| socket.socket)
            .collect();
        if own.is_empty() {
            bail!("found no socket of {}, so cannot tell where it listens", server.name);
        }
        if let Some(open) = own.iter().find(|socket| !socket.ip().to_canonical().is_loopback()) {
            bail!("{} listens on {open}, which is not loopback", server.name);
        }
    }
    Ok(())
}
