//! The `client.conf` of pulsar-admin. No error here quotes `authParams`, which can hold a secret.

use crate::config::Cluster;
use base64::Engine;
use pulsarscope_core::FileError;
use pulsarscope_core::internal::http::decode;
use pulsarscope_core::internal::login::{Login, OAuth2, Secret, Tls};
use pulsarscope_core::internal::text::{Property, printable, property_lines, unquoted};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Each key's last line and value. Empty ones are left out.
struct Properties(BTreeMap<String, (usize, String)>);

/// Whether a text has one of the keys that only this kind of file has.
pub fn is_one(text: &str) -> bool {
    let keys = Properties::keys(text);
    ["webServiceUrl", "serviceUrl", "brokerServiceUrl", "authPlugin"]
        .iter()
        .any(|key| keys.iter().any(|(own, ..)| own == key))
}

fn unescaped(value: &str) -> String {
    let (mut plain, mut chars) = (String::new(), value.chars());
    while let Some(c) = chars.next() {
        plain.extend(match (c == '\\').then(|| chars.next()) {
            None => Some(c),
            Some(Some('u')) => u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16)
                .ok()
                .and_then(char::from_u32),
            Some(Some('n')) => Some('\n'),
            Some(Some('t')) => Some('\t'),
            Some(other) => other,
        });
    }
    plain
}

impl Properties {
    fn keys(text: &str) -> Vec<(String, usize, String)> {
        let entry = |(number, line): (usize, String)| {
            let Property { key, value, .. } = Property::of(&line);
            (
                key.trim_start_matches("PULSAR_PREFIX_").to_owned(),
                number,
                unescaped(unquoted(value)),
            )
        };
        property_lines(text).into_iter().map(entry).collect()
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    fn wrong(&self, key: &str, problem: &str) -> FileError {
        FileError::new(self.0.get(key).map(|(line, _)| *line), format!("`{key}` {problem}"))
    }

    /// Where no value can hold a space, what follows one is a comment.
    fn word(&self, key: &str) -> Option<&str> {
        self.get(key)?.split_whitespace().next()
    }

    fn flag(&self, key: &str) -> Result<bool, FileError> {
        self.word(key).map_or(Ok(false), |word| {
            word.to_ascii_lowercase().parse().map_err(|_| self.wrong(key, "must be true or false"))
        })
    }

    /// `authParams` as JSON, or as `name:value,name:value`.
    fn parameter(&self, name: &str) -> Result<Option<String>, FileError> {
        let all = self.get("authParams").unwrap_or_default();
        if !all.starts_with('{') {
            let mut pairs = all.split(',').filter_map(|pair| pair.split_once(':'));
            return Ok(pairs
                .find(|(key, _)| key.trim() == name)
                .map(|(_, value)| value.trim().to_owned()));
        }
        let json: Value = serde_json::from_str(all).map_err(|error| {
            self.wrong(
                "authParams",
                &format!("is not valid JSON (at its character {})", error.column()),
            )
        })?;
        Ok(json.get(name).and_then(Value::as_str).map(str::to_owned))
    }

    fn needed(&self, name: &str) -> Result<String, FileError> {
        self.parameter(name)?.ok_or_else(|| self.wrong("authParams", &format!("lacks {name}")))
    }

    /// Pulsar takes an empty one for a missing one.
    fn optional(&self, name: &str) -> Result<Option<String>, FileError> {
        Ok(self.parameter(name)?.filter(|value| !value.trim().is_empty()))
    }

    fn token(&self) -> Result<Secret, FileError> {
        let given = self.get("authParams").ok_or_else(|| {
            self.wrong("authPlugin", "needs authParams, such as file:///path/to/token")
        })?;
        Ok(match given {
            _ if given.starts_with('{') => Secret::Given(self.needed("token")?),
            _ if given.starts_with("file:") => Secret::File(file_in(given)),
            _ => Secret::Given(given.to_owned()),
        })
    }

    fn oauth2(&self) -> Result<OAuth2, FileError> {
        let key = self.needed("privateKey")?;
        let secret = match key.strip_prefix("data:").and_then(|data| data.split_once(',')) {
            Some((kind, data)) if kind.ends_with(";base64") => {
                let bytes = base64::engine::general_purpose::STANDARD
                    .decode(data)
                    .map_err(|_| self.wrong("authParams", "has a privateKey that is not base64"))?;
                Secret::Given(String::from_utf8_lossy(&bytes).into_owned())
            }
            Some((_, data)) => Secret::Given(data.to_owned()),
            None => Secret::File(file_in(&key)),
        };
        let metadata_path = self.optional("wellKnownMetadataPath")?;
        if metadata_path.as_ref().is_some_and(|path| !path.starts_with(OAuth2::WELL_KNOWN)) {
            let problem = "has a wellKnownMetadataPath that does not begin with /.well-known/";
            return Err(self.wrong("authParams", problem));
        }
        Ok(OAuth2 {
            issuer_url: self.needed("issuerUrl")?,
            client_id: None,
            secret,
            audience: self.parameter("audience")?,
            scope: self.parameter("scope")?,
            ca_file: self.optional("trustCertsFilePath")?.as_deref().map(file_in),
            metadata_path,
        })
    }
}

/// A path, or a `file:` URL.
fn file_in(text: &str) -> PathBuf {
    match text.strip_prefix("file://").or(text.strip_prefix("file:")) {
        Some(path) => decode(&path.replace('+', "%2B")).unwrap_or_else(|| path.to_owned()).into(),
        None => text.into(),
    }
}

pub fn parse(text: &str) -> Result<Cluster, FileError> {
    let file = Properties(
        Properties::keys(text).into_iter().map(|(key, line, value)| (key, (line, value))).collect(),
    );
    let url = file
        .word("webServiceUrl")
        .or(file.word("serviceUrl"))
        .ok_or_else(|| file.wrong("webServiceUrl", "is missing or empty"))?;
    if file.flag("useKeyStoreTls")? {
        return Err(file.wrong("useKeyStoreTls", "is true, but pulsarscope reads no Java key stores; export PEM files, and name them in tlsTrustCertsFilePath, tlsCertificateFilePath and tlsKeyFilePath"));
    }
    let path = |key| file.get(key).map(file_in);
    let mut tls = Tls {
        ca_file: path("tlsTrustCertsFilePath"),
        identity: path("tlsCertificateFilePath").zip(path("tlsKeyFilePath")),
        // Anyone can get a certificate from a public authority, so there the name always counts.
        any_host_name: !file.flag("tlsEnableHostnameVerification")?
            && path("tlsTrustCertsFilePath").is_some(),
        any_certificate: file.flag("tlsAllowInsecureConnection")?,
    };
    let login = match file.word("authPlugin").and_then(|class| class.rsplit('.').next()) {
        None | Some("AuthenticationDisabled") => Login::None,
        Some("AuthenticationToken") => Login::Token(file.token()?),
        Some("AuthenticationBasic") => Login::Basic {
            user: file.needed("userId")?,
            password: Secret::Given(file.needed("password")?),
        },
        Some("AuthenticationOAuth2") => Login::OAuth2(file.oauth2()?),
        Some("AuthenticationOAuth2StandardAuthzServer") => Login::OAuth2(OAuth2 {
            metadata_path: Some("/.well-known/oauth-authorization-server".to_owned()),
            ..file.oauth2()?
        }),
        Some("AuthenticationTls") => {
            tls.identity =
                Some((file_in(&file.needed("tlsCertFile")?), file_in(&file.needed("tlsKeyFile")?)));
            Login::None
        }
        Some(other) => {
            return Err(file.wrong(
                "authPlugin",
                &format!(
                    "is {}, but pulsarscope has only token, basic, TLS and OAuth2",
                    printable(other)
                ),
            ));
        }
    };
    // A file that only pulsar-admin reads often keeps this line as Pulsar ships it.
    let is_local = |url: &str| url.contains("://localhost:") || url.contains("://127.0.0.1:");
    let is_meant = |own: &&str| is_binary_url(own) && (is_local(url) || !is_local(own));
    let service_url = file.word("brokerServiceUrl").filter(is_meant);
    let (admin_url, service_url) = (Some(url.to_owned()), service_url.map(str::to_owned));
    Ok(Cluster { admin_url, service_url, login, tls, ..Cluster::default() })
}

pub(crate) fn is_binary_url(url: &str) -> bool {
    url.starts_with("pulsar://") || url.starts_with("pulsar+ssl://")
}
