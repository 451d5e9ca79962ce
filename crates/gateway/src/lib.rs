//! Serves the app, answers its questions from one shared survey, and guards and forwards its admin
//! calls. Brokers send no CORS headers and redirect to addresses that a browser cannot reach, and
//! credentials must stay out of the browser.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod app;
mod audit_file;
mod history_file;
mod journal;
mod limits;
mod metrics;
mod origin;
mod reload;
mod replies;
mod routing;
mod server;
mod sharing;
mod sign_in;
mod threads;
mod tls;

pub use app::Asset;
pub use audit_file::{open_audit_log, open_rotating_audit_log};
pub use history_file::HistoryFile;
pub use journal::Journal;
pub use origin::Site;
pub use sharing::Sharing;
pub use sign_in::{Authenticator, SignOuts, new_token};
pub use tls::tls_acceptor;

use pulsarscope_files::config::Limits;
use pulsarscope_screens::Screens;
use pulsarscope_service::audit::{Audit, Entry, Event};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Default)]
pub struct Gateway {
    /// One for each cluster, the default one first.
    pub clusters: Vec<Screens>,
    pub assets: Vec<Asset>,
    pub site: Site,
    /// `None` where there is no sign-in.
    pub authenticator: Option<Authenticator>,
    pub audit: Arc<Audit>,
    pub tls: Option<tokio_rustls::TlsAcceptor>,
    pub sign_outs: Arc<SignOuts>,
    pub limits: Limits,
    /// Where the tokens, the roles and the certificate's files are read again.
    pub config_file: Option<PathBuf>,
    /// How long it goes on serving after the order to stop.
    pub stop_delay: Duration,
    pub sharing: Option<Arc<Sharing>>,
}

/// Milliseconds since the Unix epoch.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

impl Gateway {
    /// For one cluster on loopback, without sign-in.
    pub fn new(screens: Screens, assets: Vec<Asset>) -> Self {
        Self {
            audit: screens.console.audit.clone(),
            clusters: vec![screens],
            assets,
            ..Self::default()
        }
    }

    /// `what` must not come from the request, so that the log folds a stranger's refusals into one.
    fn note_refusal(&self, who: &str, what: &str, reason: String) {
        let entry = self.audit.begin(now(), who, Event::Refusal, what.to_owned());
        self.audit.note(Entry { reason: Some(reason), ..entry });
    }
}
