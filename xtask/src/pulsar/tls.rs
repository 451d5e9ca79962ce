//! Certificates for the test cluster, from a new authority for every start.

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use std::fs;
use std::path::Path;

/// The brokers' certificate is good for this name too, which a Service has on Kubernetes.
pub const TLS_NAME: &str = "prod-pulsar-broker";

/// Writes `ca.pem`, and `.pem` and `.key` files for `broker` and the role `admin`, into `folder`.
/// Returns the broker settings to match.
pub fn set_up(folder: &Path) -> Result<String> {
    let named = |name: &str, hosts: &[&str]| {
        let mut parameters = CertificateParams::new(
            hosts.iter().map(|host| (*host).to_owned()).collect::<Vec<_>>(),
        )?;
        parameters.distinguished_name.push(DnType::CommonName, name);
        anyhow::Ok(parameters)
    };
    let mut authority = named("test authority", &[])?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    fs::write(folder.join("ca.pem"), authority.pem())?;
    for (name, hosts) in
        [("broker", &["127.0.0.1", "127.0.0.2", "127.0.0.3", TLS_NAME][..]), ("admin", &[])]
    {
        let key = KeyPair::generate()?;
        fs::write(
            folder.join(format!("{name}.pem")),
            named(name, hosts)?.signed_by(&key, &authority)?.pem(),
        )?;
        fs::write(folder.join(format!("{name}.key")), key.serialize_pem())?;
    }
    let folder = folder.display();
    Ok(format!(
        "tlsTrustCertsFilePath={folder}/ca.pem\n\
         tlsCertificateFilePath={folder}/broker.pem\n\
         tlsKeyFilePath={folder}/broker.key\n\
         webServiceTlsProvider=SunJSSE\n"
    ))
}
