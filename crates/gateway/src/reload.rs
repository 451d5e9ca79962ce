//! Reads the tokens, roles and certificate again while the gateway runs. It goes by the files'
//! contents, since Kubernetes changes a file by swapping a link above it.

use crate::server::Running;
use crate::tls::Identity;
use pulsarscope_client::transport::lock;
use pulsarscope_files::config::{self, Config};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

const EVERY: Duration = Duration::from_secs(1);

/// What the files say.
#[derive(Clone, PartialEq)]
struct Reading {
    config: Config,
    identity: Option<Identity>,
}

fn read(path: &Path) -> Result<Reading, String> {
    let config = config::load(path)?;
    let files = config.gateway.tls.as_ref();
    let identity = files.map(|(certificate, key)| Identity::read(certificate, key)).transpose()?;
    Ok(Reading { config, identity })
}

/// All that is read only at the start.
fn fixed_part(config: &Config) -> Config {
    let mut fixed = config.clone();
    fixed.sign_in.tokens.clear();
    fixed.sign_in.groups.clear();
    fixed.gateway.tls = None;
    fixed
}

/// Applies all or nothing. True if some change must wait for a restart.
fn apply(running: &Running, first: &Config, new: &Reading) -> Result<bool, String> {
    let acceptor = new.identity.as_ref().map(Identity::acceptor).transpose()?;
    let mut must_wait = fixed_part(first) != fixed_part(&new.config);
    match (lock(&running.tls).as_mut(), acceptor) {
        (Some(old), Some(new)) => *old = new,
        (old, new) => must_wait |= old.is_some() != new.is_some(),
    }
    match &running.gateway.authenticator {
        Some(authenticator) => authenticator.set_rules(new.config.sign_in.clone()),
        None => must_wait |= new.config.sign_in.is_required(),
    }
    Ok(must_wait)
}

/// `first` is what the file said at the start. Never returns.
pub async fn keep_reading(running: &Running, path: &Path, first: Config) {
    let (mut previous, mut judged) = (None, None);
    loop {
        let reading = read(path);
        // A file that is being written, or a certificate ahead of its key, is not judged yet.
        if previous.as_ref() == Some(&reading) && judged.as_ref() != Some(&reading) {
            let outcome = reading.clone().and_then(|new| apply(running, &first, &new));
            running.is_configuration_usable.store(outcome.is_ok(), Ordering::Relaxed);
            match outcome {
                Err(problem) => tracing::error!(
                    "{problem}. The tokens, roles and certificate from before stay in force."
                ),
                Ok(true) => tracing::warn!(
                    "the tokens, roles and certificate were read again; the configuration's other changes need a restart"
                ),
                Ok(false) if judged.is_none() => {}
                Ok(false) => tracing::info!("the tokens, roles and certificate were read again"),
            }
            judged = Some(reading.clone());
        }
        previous = Some(reading);
        tokio::time::sleep(EVERY).await;
    }
}
