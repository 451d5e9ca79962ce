//! The certificates of a binary port. They are trusted and shown as those of the admin API are.

use super::tls::{pem, unusable};
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::login::Tls;
use std::path::Path;
use std::sync::Arc;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let all: Result<_, _> = CertificateDer::pem_slice_iter(pem(path)?.as_bytes()).collect();
    all.map_err(|error| unusable(path, error))
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Tls, format!("cannot set up TLS: {error}"))
}

pub fn config(tls: &Tls) -> Result<Arc<ClientConfig>, Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let usual: Arc<dyn ServerCertVerifier> = match &tls.ca_file {
        Some(path) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(path)?);
            let builder =
                WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
            builder.build().map_err(|error| unusable(path, error))?
        }
        None => {
            Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(failed)?)
        }
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { usual, tls: tls.clone() }));
    Ok(Arc::new(match &tls.identity {
        Some((certificate, key)) => {
            let secret = PrivateKeyDer::from_pem_slice(pem(key)?.as_bytes());
            let secret = secret.map_err(|_| unusable(key, "it holds no private key"))?;
            builder.with_client_auth_cert(certificates(certificate)?, secret).map_err(failed)?
        }
        None => builder.with_no_client_auth(),
    }))
}

/// The usual checks, less those that a `client.conf` switches off.
#[derive(Debug)]
struct Verifier {
    usual: Arc<dyn ServerCertVerifier>,
    tls: Tls,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The name is checked last, so the chain is good.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.tls.any_host_name => Ok(ServerCertVerified::assertion()),
            Err(_) if self.tls.any_certificate => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
