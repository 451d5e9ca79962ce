//! Where a function's code comes from.

use crate::{Context, PlanError};
use bytes::Bytes;
use pulsarscope_client::functions::Workers;
use pulsarscope_client::multipart::Part;
use pulsarscope_core::internal::functions::{Config, Kind};
use pulsarscope_core::internal::policy::{put, text};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::units::{short_list, size};
use serde_json::Value;

const SCHEMES: [&str; 6] = ["http", "https", "file", "function", "source", "sink"];

/// A file at hand.
#[derive(Clone, Debug)]
pub struct Upload {
    /// What a configuration calls it. It ends in the file's own name.
    pub name: String,
    pub bytes: Bytes,
    checksum: u32,
}

pub(super) struct Package {
    /// None for built-in code.
    pub part: Option<Part>,
    pub words: String,
    /// What tells it from another.
    pub identity: String,
}

impl Upload {
    pub fn new(name: String, bytes: Bytes) -> Self {
        Self { checksum: crc32fast::hash(&bytes), name, bytes }
    }
}

/// Whether the worker gets the code from there by itself.
pub fn is_url(place: &str) -> bool {
    place.split_once(":/").is_some_and(|(own, _)| own == "builtin" || SCHEMES.contains(&own))
}

fn wrong(why: String) -> PlanError {
    PlanError::Field("code", why)
}

/// `None` if the configuration names none.
pub(super) async fn of(cx: &Context<'_>, config: &Config) -> Result<Option<Package>, PlanError> {
    let Some((_, place)) = config.package() else { return Ok(None) };
    let identity = place.to_owned();
    if let Some(name) = config.built_in() {
        let known = Workers(cx.client).built_in(config.kind).await?;
        let known = Vec::from_iter(known.into_iter().map(|own| own.name));
        if known.iter().all(|own| own != name) {
            let others = if known.is_empty() { "none".to_owned() } else { short_list(&known) };
            let kind = config.kind.key();
            return Err(wrong(format!("there is no built-in {kind} {name}; there are: {others}")));
        }
        return Ok(Some(Package { part: None, words: format!("the built-in {name}"), identity }));
    }
    if is_url(place) {
        let words = secrets::masked(&place.into()).as_str().unwrap_or_default().to_owned();
        return Ok(Some(Package { part: Some(Part::text("url", place)), words, identity }));
    }
    let upload = cx.uploads.iter().find(|own| own.name == place).ok_or_else(|| {
        wrong(format!(
            "`{place}` is neither a package URL nor a file at hand; choose the file again"
        ))
    })?;
    let file = place.rsplit('/').next().unwrap_or(place);
    Ok(Some(Package {
        part: Some(Part::file("data", file, upload.bytes.clone())),
        words: format!("{file} ({})", size(upload.bytes.len() as f64)),
        identity: format!("{} {}", upload.checksum, upload.bytes.len()),
    }))
}

/// As pulsar-admin does, it takes a function's runtime from the key that names its code.
pub(super) fn add_runtime(config: &mut Config) {
    let runtime = match config.package() {
        Some(("py", _)) => "PYTHON",
        Some(("go", _)) => "GO",
        _ => "JAVA",
    };
    if config.kind == Kind::Function && text(&config.document, "runtime").is_empty() {
        put(&mut config.document, "runtime", runtime.into());
    }
}

/// A path on our machine means nothing to the worker, which would look for the file.
pub(super) fn without_path(config: &Config) -> Value {
    let mut document = config.document.clone();
    if let (Some((key, place)), Value::Object(fields)) = (config.package(), &mut document)
        && !is_url(place)
    {
        fields.remove(key);
    }
    document
}
