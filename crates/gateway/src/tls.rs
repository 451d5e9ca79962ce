//! The gateway's own certificate.

use pulsarscope_files::read_limited;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

const MAX_PEM_BYTES: usize = 4 << 20;

#[derive(Clone, PartialEq)]
struct PemFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

/// A certificate and its key, as their files were.
#[derive(Clone, PartialEq)]
pub struct Identity {
    certificate: PemFile,
    key: PemFile,
}

fn unusable(path: &Path, problem: String) -> String {
    format!("cannot use {}: {problem}", path.display())
}

impl Identity {
    pub fn read(certificate: &Path, key: &Path) -> Result<Self, String> {
        let read = |path: &Path| match read_limited(path, MAX_PEM_BYTES) {
            Ok(bytes) => Ok(PemFile { path: path.to_owned(), bytes }),
            Err(problem) => Err(unusable(path, problem)),
        };
        Ok(Self { certificate: read(certificate)?, key: read(key)? })
    }

    pub fn acceptor(&self) -> Result<TlsAcceptor, String> {
        let Self { certificate, key } = self;
        let chain = CertificateDer::pem_slice_iter(&certificate.bytes)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| unusable(&certificate.path, error.to_string()))?;
        let private = PrivateKeyDer::from_pem_slice(&key.bytes).map_err(|error| {
            unusable(&key.path, format!("it must be a PEM key without a passphrase ({error})"))
        })?;
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
            .map_err(|error| {
                let problem = format!("it must be a PEM certificate for that key ({error})");
                unusable(&certificate.path, problem)
            })?;
        Ok(TlsAcceptor::from(Arc::new(config)))
    }
}

pub fn tls_acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    Identity::read(certificate, key)?.acceptor()
}
