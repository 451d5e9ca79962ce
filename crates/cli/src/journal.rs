//! From the configuration to the file that keeps a gateway's sign-outs, and what it shares.

use crate::{state, usage};
use pulsarscope_core::internal::login::Secret;
use pulsarscope_files::config::{self, Cluster};
use pulsarscope_gateway::{Gateway, Journal, Sharing, SignOuts};
use std::path::PathBuf;
use std::sync::Arc;

/// Beside the history's files.
pub fn path(history: &config::History, cluster: Option<&Cluster>) -> Option<PathBuf> {
    let mut folders = history.folder.clone().into_iter().chain(state::folders());
    let folder = folders.find(|folder| std::fs::create_dir_all(folder).is_ok())?;
    let name = cluster.and_then(state::name_of).unwrap_or_else(|| "default".to_owned());
    Some(folder.join(format!("gateway-{name}.sqlite")))
}

fn open(path: Option<PathBuf>) -> Result<(Arc<Journal>, SignOuts), String> {
    let path = path.ok_or("no folder for its state can be written; name one under [history]")?;
    let journal = Arc::new(Journal::open(&path)?);
    tracing::info!(path = %path.display(), "the sign-outs, and what gateways share");
    Ok((journal.clone(), SignOuts::kept_in(journal)?))
}

/// A gateway that is alone can do without the file.
pub fn attach(
    gateway: &mut Gateway,
    path: Option<PathBuf>,
    sharing: Option<config::Sharing>,
    secret: &Secret,
) -> anyhow::Result<()> {
    match (open(path), sharing) {
        (Err(problem), None) => tracing::warn!("{problem}. A restart will undo the sign-outs."),
        (Err(problem), Some(_)) => {
            return Err(usage(format!("cannot share with other gateways: {problem}")));
        }
        (Ok((journal, sign_outs)), settings) => {
            gateway.sign_outs = Arc::new(sign_outs);
            let consoles = gateway.clusters.iter().map(|own| own.console.clone()).collect();
            let sign_outs = gateway.sign_outs.clone();
            let sharing =
                settings.map(|own| Sharing::new(consoles, sign_outs, &own, secret, journal));
            gateway.sharing = sharing.transpose()?.map(Arc::new);
        }
    }
    Ok(())
}
