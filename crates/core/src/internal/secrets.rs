//! Finds and masks the secrets that Pulsar returns in plain text.

use serde_json::Value;

pub const MASK: &str = "<redacted>";

const SECRET_WORDS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "token",
    "authenticationparameters",
    "authparams",
    "pluginparams",
    "privatekey",
    "accesskey",
    "accountkey",
    "apikey",
];

/// Whether a setting of this name may hold a secret. It errs towards yes.
pub fn is_secret(name: &str) -> bool {
    let letters: String =
        name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    // Some brokers list their whole configuration file again under `properties`.
    let telling = letters == "properties" || SECRET_WORDS.iter().any(|word| letters.contains(word));
    // Our own keys hold a topic's name in base64, which can spell anything.
    telling && !name.starts_with("pulsarscope.v1.")
}

/// Masks every secret in a JSON document. Blank ones stay blank, which says that they are unset.
pub fn redact(document: &mut Value) {
    match document {
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(text) if !text.is_empty() && is_secret(name) => {
                        MASK.clone_into(text)
                    }
                    _ => redact(value),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::String(text) if holds_secret(text) => MASK.clone_into(text),
        _ => {}
    }
}

pub fn masked(document: &Value) -> Value {
    let mut copy = document.clone();
    redact(&mut copy);
    copy
}

pub fn has_secret(document: &Value) -> bool {
    masked(document).to_string().contains(MASK)
}

/// Puts back, for each mask, what `stored` has in its place. False if a mask remains.
pub fn unmask(document: &mut Value, stored: &Value) -> bool {
    match document {
        Value::Object(fields) => fields
            .iter_mut()
            .all(|(name, value)| unmask(value, stored.get(name).unwrap_or(&Value::Null))),
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .all(|(index, item)| unmask(item, stored.get(index).unwrap_or(&Value::Null))),
        Value::String(text) if text == MASK && !stored.is_null() => {
            document.clone_from(stored);
            true
        }
        other => !other.to_string().contains(MASK),
    }
}

/// The passwords in a text's URLs, and the secrets among its `name=value` pairs.
pub fn within(text: &str) -> impl Iterator<Item = &str> {
    let of_urls = text.split("://").skip(1).filter_map(|rest| {
        let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
        Some(user.split_once(':')?.1)
    });
    let pairs = text.split(['?', '&', ';', ',', ' ']).filter_map(|pair| pair.split_once('='));
    let pairs = pairs.filter(|(name, value)| !value.is_empty() && is_secret(name));
    of_urls.chain(pairs.map(|(_, value)| value.trim_matches(['"', '\''])))
}

fn holds_secret(text: &str) -> bool {
    within(text).next().is_some()
}

pub fn is_json_with_secret(text: &str) -> bool {
    serde_json::from_str(text).is_ok_and(|json: Value| json.is_object() && has_secret(&json))
}

/// A text with a mask wherever it quotes one of these secrets.
pub fn scrubbed(text: &str, secrets: &[String]) -> String {
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
}
