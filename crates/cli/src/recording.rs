//! From the configuration to what records a cluster and sends its alerts.

use crate::state;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_files::config::{self, Cluster};
use pulsarscope_gateway::HistoryFile;
use pulsarscope_history::History;
use pulsarscope_history::alerts::Alertmanager;
use pulsarscope_history::prometheus::{Labels, Prometheus};
use pulsarscope_service::history::Recorder;
use std::sync::Arc;

fn history(settings: &config::History, cluster: &Cluster) -> Option<History> {
    let usual = || {
        let usable = state::folders().find(|folder| std::fs::create_dir_all(folder).is_ok());
        // The console then says why that one fails.
        usable.or_else(|| state::folders().next())
    };
    settings.enabled.then_some(())?;
    // Two of the configuration's clusters can have one address, with different rights.
    let name = cluster.name.iter().map(|own| own.replace([':', '='], "-"));
    let name = Vec::from_iter(name.chain(state::name_of(cluster))).join("-");
    let path = settings.folder.clone().or_else(usual)?.join(format!("history-{name}.sqlite"));
    tracing::info!(path = %path.display(), "the history");
    Some(History::in_file(Box::new(HistoryFile::new(path)), settings.limit_bytes))
}

/// `console_url` is where people find this cluster, for the links in alerts.
pub fn recorder(
    settings: &config::History,
    alerts: Option<&config::Alertmanager>,
    cluster: &Cluster,
    console_url: String,
) -> anyhow::Result<Recorder> {
    let mut recorder = Recorder::of(history(settings, cluster).unwrap_or_default());
    recorder.keeps_watch = settings.enabled || alerts.is_some();
    recorder.grafana_url.clone_from(&cluster.grafana_url);
    if let Some(own) = cluster.prometheus.clone() {
        let transport = Arc::new(HttpTransport::with_login(own.login, &own.tls)?);
        let labels = Labels { fixed: own.labels, broker: own.broker_label };
        recorder.prometheus = Some(Prometheus::new(own.url, labels, transport));
    }
    if let Some(own) = alerts.cloned() {
        let transport = Arc::new(HttpTransport::with_login(own.login, &own.tls)?);
        recorder.alertmanager = Some(Alertmanager::new(own.urls, transport, console_url));
        recorder.hold_ms = own.hold_seconds.map_or(recorder.hold_ms, |seconds| seconds * 1000);
    }
    Ok(recorder)
}
