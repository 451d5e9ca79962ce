//! Prometheus, VictoriaMetrics and Alertmanager beside the brokers, from Debian's packages.

use super::addresses::{Broker, free_address};
use super::java::Server;
use crate::shell;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGES: &str = "prometheus prometheus-alertmanager victoria-metrics";

/// The folder of their programs. They are unpacked, since an installed package starts its server
/// on every interface.
fn programs() -> Result<PathBuf> {
    let folder = shell::cache_dir().join("monitoring");
    if !folder.join("usr/bin/victoria-metrics").exists() {
        fs::create_dir_all(&folder)?;
        shell::run(
            shell::command(&format!("apt-get download -qq {PACKAGES}")).current_dir(&folder),
        )
        .with_context(|| format!("this needs Debian's packages {PACKAGES}"))?;
        let mut files = Vec::from_iter(fs::read_dir(&folder)?.flatten().map(|file| file.path()));
        files.retain(|file| file.extension().is_some_and(|own| own == "deb"));
        files.sort();
        for file in files {
            shell::run(shell::command("dpkg-deb -x").arg(file).arg(&folder))?;
        }
    }
    // Debian's Alertmanager reads its templates from there, and from nowhere else.
    if !Path::new("/usr/share/prometheus/alertmanager/default.tmpl").exists() {
        let mut copy = shell::command("cp --parents -r usr/share/prometheus/alertmanager /");
        shell::run(copy.current_dir(&folder))
            .with_context(|| format!("run that once as root, in {}", folder.display()))?;
    }
    Ok(folder.join("usr/bin"))
}

/// Gives the servers, and their part of the cluster's description. Both scrape as the Helm chart does.
pub fn start(folder: &Path, brokers: &[Broker]) -> Result<(Vec<Server>, Value)> {
    let (programs, address) = (programs()?, || free_address(Ipv4Addr::LOCALHOST));
    let (prometheus, victoria, alertmanager, receiver) =
        (address()?, address()?, address()?, address()?);
    let mut promtool = Command::new(programs.join("promtool"));
    shell::run(
        promtool
            .args(["test", "rules", "rules.test.yml"])
            .current_dir(shell::root().join("prometheus")),
    )?;

    // JSON is YAML too.
    let targets = Vec::from_iter(brokers.iter().map(|broker| broker.web));
    let job = json!({
        "job_name": "broker",
        "metrics_path": "/metrics/",
        "honor_labels": true,
        "static_configs": [{"targets": targets}],
    });
    let scraping = json!({"global": {"scrape_interval": "60s"}, "scrape_configs": [job]});
    fs::write(folder.join("scrape.yml"), scraping.to_string())?;
    let routing = json!({
        "route": {"receiver": "test", "group_by": ["..."], "group_wait": "1s", "group_interval": "5s"},
        "receivers": [{"name": "test", "webhook_configs": [{"url": format!("http://{receiver}/")}]}],
    });
    fs::write(folder.join("alertmanager.yml"), routing.to_string())?;

    let start = |name: &str, at: SocketAddr, options: String| {
        let mut command = Command::new(programs.join(name));
        let mut server =
            Server::start(name, folder, command.args(options.split(' ')).current_dir(folder))?;
        server.wait_until(|| TcpStream::connect(at).is_ok())?;
        anyhow::Ok(server)
    };
    let servers = vec![
        start(
            "prometheus",
            prometheus,
            format!(
                "--web.listen-address={prometheus} --config.file=scrape.yml --storage.tsdb.path=prometheus"
            ),
        )?,
        start(
            "victoria-metrics",
            victoria,
            format!(
                "-httpListenAddr={victoria} -promscrape.config=scrape.yml -storageDataPath=victoria"
            ),
        )?,
        start(
            "prometheus-alertmanager",
            alertmanager,
            format!(
                "--web.listen-address={alertmanager} --cluster.listen-address= --config.file=alertmanager.yml --storage.path=alertmanager"
            ),
        )?,
    ];
    let described = json!({
        "prometheusUrl": format!("http://{prometheus}"),
        "victoriaMetricsUrl": format!("http://{victoria}"),
        "alertmanagerUrl": format!("http://{alertmanager}"),
        "receiverPort": receiver.port(),
    });
    Ok((servers, described))
}
