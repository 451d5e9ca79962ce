//! Functions, sources and sinks in a file of settings.

use super::{Difference, Key, Subject};
use crate::functions::{NO_WORKER, is_url};
use pulsarscope_client::functions::{Workers, is_without_worker};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::functions::{Change, Config, FunctionName, Kind};
use pulsarscope_core::internal::secrets::MASK;
use serde_json::Value;
use std::collections::BTreeMap;

pub(super) type ByKind = BTreeMap<Kind, BTreeMap<String, Value>>;

async fn read(
    client: &Client,
    kind: Kind,
    namespace: &NamespaceName,
) -> Result<BTreeMap<String, Config>, Error> {
    let mut all = BTreeMap::new();
    for function in Workers(client).list(kind, namespace).await? {
        match Workers(client).config(&function).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            config => drop(all.insert(function.name, config?)),
        }
    }
    Ok(all)
}

/// Only the kinds of which it has some, so that the file also fits a cluster with no worker.
/// `None` if this cluster has no worker.
pub(super) async fn export(
    client: &Client,
    namespace: &NamespaceName,
) -> Result<Option<ByKind>, Error> {
    let mut all = ByKind::new();
    for kind in Kind::ALL {
        let stored = match read(client, kind, namespace).await {
            Err(error) if is_without_worker(&error) => return Ok(None),
            stored => stored?,
        };
        for (name, config) in stored {
            all.entry(kind).or_default().insert(name, config.written());
        }
    }
    Ok(Some(all))
}

/// Why a file is not enough to create it.
fn lack(config: &Config) -> Option<&'static str> {
    match config.package() {
        _ if config.document.to_string().contains(MASK) => {
            Some("the file has only the mask of its secret; create it once with the real value")
        }
        None => Some("the file does not name its code; add `jar`, `py`, `go` or `archive`"),
        Some(_) => None,
    }
}

/// Pulsar does not tell which code it runs, so a file's code counts only for a creation.
fn without_code(mut config: Config) -> Value {
    if let Some((key, _)) = config.package().filter(|_| config.built_in().is_none()) {
        config.document.as_object_mut().map(|fields| fields.remove(key));
    }
    config.document
}

fn changed(function: &FunctionName, present: &Config, wanted: &Value) -> Option<Difference> {
    let mut changes = present.changes(wanted);
    // As for a property: comparing a secret would let a viewer guess it.
    changes.retain(|own| !own.is_secret() || own.from.is_none() || own.to.is_none());
    let side = |value: fn(&Change) -> &Option<String>| {
        let pair =
            |own: &Change| format!("{}={}", own.path, value(own).as_deref().unwrap_or("unset"));
        Some(Vec::from_iter(changes.iter().map(pair)).join(" "))
    };
    let kept = changes.iter().find_map(|own| match own {
        _ if own.is_fixed() => Some(format!("Pulsar cannot change {}", own.path)),
        _ if own.to.as_deref() == Some(MASK) && wanted.to_string().contains(MASK) => {
            Some(format!("the file has only the mask of {}", own.path))
        }
        _ => None,
    });
    (!changes.is_empty()).then(|| Difference {
        subject: Subject::Namespace(function.namespace.clone()),
        key: Key::Function(function.clone(), without_code(present.with_document(wanted.clone()))),
        from: side(|own| &own.from),
        to: side(|own| &own.to),
        kept,
    })
}

pub(super) async fn compare(
    client: &Client,
    namespace: &NamespaceName,
    declared: &ByKind,
) -> Result<Vec<Difference>, Error> {
    let mut differences = Vec::new();
    for (kind, wanted) in declared {
        let (present, no_worker) = match read(client, *kind, namespace).await {
            Err(error) if is_without_worker(&error) => (BTreeMap::new(), Some(NO_WORKER)),
            present => (present?, None),
        };
        let whole = |name: &str, config: &Value, is_new: bool, kept: Option<&str>| Difference {
            subject: Subject::Namespace(namespace.clone()),
            key: Key::Function(FunctionName::new(*kind, namespace, name), config.clone()),
            from: (!is_new).then(|| "exists".to_owned()),
            to: is_new.then(|| "exists".to_owned()),
            kept: kept.map(str::to_owned),
        };
        for (name, config) in wanted {
            differences.extend(match present.get(name) {
                Some(own) => changed(&FunctionName::new(*kind, namespace, name), own, config),
                None => {
                    let kept = no_worker.or(lack(&Config::new(*kind, config.clone())));
                    Some(whole(name, config, true, kept))
                }
            });
        }
        let others = present.keys().filter(|name| !wanted.contains_key(*name));
        differences.extend(others.map(|name| whole(name, &Value::Null, false, None)));
    }
    Ok(differences)
}

impl Difference {
    /// The file with the code of a function that it creates.
    pub fn package_file(&self) -> Option<String> {
        let Key::Function(function, config) = &self.key else { return None };
        let config = Config::new(function.kind, config.clone());
        let (_, place) = config.package().filter(|_| self.from.is_none() && self.kept.is_none())?;
        (!is_url(place)).then(|| place.to_owned())
    }
}
