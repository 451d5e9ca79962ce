//! Where a gateway's two logs go: its own to standard error, and the audit log to a file.

use crate::{state, usage};
use pulsarscope_core::internal::text::printable_json;
use pulsarscope_files::config::{Cluster, Rotation};
use pulsarscope_gateway::open_rotating_audit_log;
use pulsarscope_service::audit::{Archive, Audit};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;

/// One JSON object to a line.
pub fn start(every_request: bool) -> anyhow::Result<()> {
    let level = if every_request { Level::DEBUG } else { Level::INFO };
    // A library's own lines could quote a header.
    let own = tracing_subscriber::filter::Targets::new().with_target("pulsarscope", level);
    let logs = tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_max_level(level)
        .with_writer(|| StandardError);
    Ok(tracing::subscriber::set_global_default(logs.finish().with(own))?)
}

/// Without a named file, each cluster's address has one in the user's folder for such state.
pub fn audit_log(
    named: Option<PathBuf>,
    rotation: Option<Rotation>,
    cluster: Option<&Cluster>,
) -> anyhow::Result<Audit> {
    let open_audit_log = |path: &Path| open_rotating_audit_log(path, rotation);
    if let Some(path) = named {
        return open_audit_log(&path).map_err(|error| {
            usage(format!("cannot use the audit log {}: {error}", path.display()))
        });
    }
    let Some(name) = cluster.and_then(state::name_of) else { return Ok(Audit::default()) };
    for folder in state::folders() {
        let path = folder.join(format!("audit-{name}.jsonl"));
        if let Ok(audit) = std::fs::create_dir_all(&folder).and_then(|()| open_audit_log(&path)) {
            tracing::info!(path = %path.display(), "the audit log");
            return Ok(audit);
        }
    }
    tracing::warn!(
        "no folder for the audit log can be written, so its lines go to standard error; name a file with --audit-log"
    );
    Ok(Audit::new(Box::new(StandardError), ""))
}

/// It takes whole lines of JSON, and is often a terminal.
struct StandardError;

impl Write for StandardError {
    fn write(&mut self, lines: &[u8]) -> std::io::Result<usize> {
        let shown = printable_json(&String::from_utf8_lossy(lines));
        std::io::stderr().write_all(shown.as_bytes()).map(|()| lines.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}

impl Archive for StandardError {
    fn append(&self, line: &str, _durable: bool) -> Result<(), String> {
        StandardError.write_all(format!("{line}\n").as_bytes()).map_err(|error| error.to_string())
    }

    fn read(&self, _times: &Range<u64>, _visit: &mut dyn FnMut(&str)) -> Vec<String> {
        vec![Audit::NOT_A_FILE.to_owned()]
    }
}
