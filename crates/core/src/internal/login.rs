//! How pulsarscope proves itself to Pulsar, and how it checks Pulsar's certificate.

use super::http::split_origin;
use std::path::PathBuf;

/// It prints as its kind, so that no log can hold it.
#[derive(Clone, PartialEq)]
pub enum Secret {
    Given(String),
    /// Read again when it changes.
    File(PathBuf),
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Given(_) => f.write_str("Given(…)"),
            Self::File(path) => write!(f, "File({})", path.display()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Login {
    /// Nothing, or a client certificate alone.
    #[default]
    None,
    Token(Secret),
    Basic {
        user: String,
        password: Secret,
    },
    OAuth2(OAuth2),
}

/// The client credentials flow.
#[derive(Clone, Debug, PartialEq)]
pub struct OAuth2 {
    pub issuer_url: String,
    /// Without it, the secret is Pulsar's JSON key file, which holds both.
    pub client_id: Option<String>,
    pub secret: Secret,
    pub audience: Option<String>,
    pub scope: Option<String>,
    /// The issuer's authority, where it is not the brokers'.
    pub ca_file: Option<PathBuf>,
    /// Where the issuer describes itself, if not where OpenID Connect says.
    pub metadata_path: Option<String>,
}

impl OAuth2 {
    pub const WELL_KNOWN: &str = "/.well-known/";

    pub fn metadata_url(&self) -> String {
        let issuer = self.issuer_url.trim_end_matches('/');
        match (&self.metadata_path, split_origin(issuer)) {
            // RFC 8414 puts it between the issuer's host and its path.
            (Some(well_known), Some((origin, path))) => format!("{origin}{well_known}{path}"),
            _ => format!("{issuer}/.well-known/openid-configuration"),
        }
    }
}

/// All files are PEM.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tls {
    /// The only authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// These two come only from a `client.conf` that asks for them.
    pub any_host_name: bool,
    pub any_certificate: bool,
}
