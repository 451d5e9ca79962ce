//! A function's configuration, in the keys of Pulsar's replies and of pulsar-admin's files.

use super::{FunctionName, Kind};
use crate::TopicName;
use crate::internal::policy::{field, is_true, put, text};
use crate::internal::secrets::{self, MASK};
use serde_json::Value;
use std::collections::BTreeSet;

const NAMING: [&str; 4] = ["tenant", "namespace", "name", "fqfn"];
const PACKAGES: [&str; 4] = ["jar", "py", "go", "archive"];
/// An update replaces these whole. Of other objects it keeps what is left out.
const REPLACED: [&str; 3] = ["configs", "userConfig", "secrets"];
/// Their keys are input topics.
const BY_INPUT: [&str; 6] = [
    "inputSpecs",
    "customSerdeInputs",
    "customSchemaInputs",
    "topicToSerdeClassName",
    "topicToSchemaType",
    "topicToSchemaProperties",
];
/// Pulsar takes these, but gives them back in another form or not at all.
const UNSHOWN: &str = "inputs topicsPattern customSerdeInputs customSchemaInputs \
    topicToSerdeClassName topicToSchemaType topicToSchemaProperties customSchemaOutputs \
    inputTypeClassName outputTypeClassName functionType sourceType sinkType batchBuilder \
    maxPendingAsyncRequests exposePulsarAdminClientEnabled skipToLatest logLevel";
/// An update that changes one of these is refused, or ignored.
const FIXED: &str = "runtime subName sourceSubscriptionName subscriptionPosition \
    sourceSubscriptionPosition processingGuarantees retainOrdering retainKeyOrdering autoAck \
    outputSchemaType outputSerdeClassName forwardSourceMessageProperty";
const OTHERS: &str = "className inputSpecs output topicName serdeClassName schemaType logTopic \
    producerConfig parallelism resources maxMessageRetries deadLetterTopic timeoutMs windowConfig \
    negativeAckRedeliveryDelayMs cleanupSubscription runtimeFlags customRuntimeOptions \
    batchSourceConfig transformFunction transformFunctionClassName transformFunctionConfig";
/// A shorter secret would mask parts of ordinary words.
const SHORTEST_QUOTED: usize = 4;

fn is_among(keys: &str, key: &str) -> bool {
    keys.split_whitespace().any(|own| own == key)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub kind: Kind,
    /// With its secrets.
    pub document: Value,
    /// The settings that its connector's definition calls sensitive.
    pub sensitive: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Topic(TopicName),
    Pattern(String),
}

/// One value that an update changes. Neither side holds a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Such as `configs.url`.
    pub path: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Input {
    pub fn takes(&self, topic: &TopicName) -> bool {
        match self {
            Self::Topic(own) => own.base() == topic.base(),
            Self::Pattern(pattern) => {
                let whole = topic.base().to_string();
                let after_kind = |name: &'_ str| name.rsplit("://").next().map(str::to_owned);
                let pattern = format!("^(?:{})$", after_kind(pattern).unwrap_or_default());
                let name = after_kind(&whole).unwrap_or_default();
                regex_lite::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(&name))
            }
        }
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topic(topic) => write!(f, "{}/{}", topic.namespace(), topic.local_name()),
            Self::Pattern(pattern) => write!(f, "all that match {pattern}"),
        }
    }
}

impl Change {
    pub fn is_secret(&self) -> bool {
        [&self.from, &self.to].into_iter().flatten().any(|value| value.contains(MASK))
    }

    pub fn is_fixed(&self) -> bool {
        self.path == "inputs" || is_among(FIXED, &self.path)
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.from, &self.to) {
            (Some(_), Some(_)) if self.is_secret() => write!(f, "{} is set anew", self.path),
            (Some(from), Some(to)) => write!(f, "{} goes from {from} to {to}", self.path),
            (None, Some(to)) => write!(f, "{} is set to {to}", self.path),
            (_, None) => write!(f, "{} is removed", self.path),
        }
    }
}

/// Pulsar gives a function's whole numbers back with a fraction.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object.as_object().into_iter().flat_map(|fields| fields.keys())
}

fn words(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// A value, and the same without its secrets.
#[derive(Clone, Copy)]
struct Side<'a>(&'a Value, &'a Value);

impl Side<'_> {
    fn at(self, key: &str) -> Self {
        Self(field(self.0, key), if self.1.is_object() { field(self.1, key) } else { self.1 })
    }
}

fn compare(path: &str, from: Side<'_>, to: Side<'_>, is_replaced: bool, all: &mut Vec<Change>) {
    if to.0 == MASK && !from.0.is_null() {
        return;
    }
    if to.1.is_object() && (from.1.is_object() || from.0.is_null()) {
        let dropped = keys(from.0).filter(|_| is_replaced);
        for key in BTreeSet::from_iter(keys(to.0).chain(dropped)) {
            compare(&format!("{path}.{key}"), from.at(key), to.at(key), is_replaced, all);
        }
        return;
    }
    // If equal secrets made no change, a plan would confirm a guess.
    let is_guess = !to.0.to_string().contains(MASK) && from.0 != from.1;
    let is_kept = (to.0.is_null() && !is_replaced) || is_same(from.1, to.0);
    if !is_kept && (is_guess || !is_same(from.0, to.0)) {
        let hidden = (from.0 != from.1 && !to.0.is_null()).then(|| MASK.to_owned());
        let to = hidden.or(words(to.1).filter(|_| !to.0.is_null()));
        all.push(Change { path: path.to_owned(), from: words(from.1), to });
    }
}

fn strings_of(value: &Value, all: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => fields.values().for_each(|own| strings_of(own, all)),
        Value::Array(items) => items.iter().for_each(|own| strings_of(own, all)),
        Value::String(text) => {
            all.insert(text.clone());
            all.extend(secrets::within(text).map(str::to_owned));
            if let Ok(json @ Value::Object(_)) = serde_json::from_str(text) {
                hidden_in(&json, &secrets::masked(&json), all);
            }
        }
        Value::Number(number) => drop(all.insert(number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

fn hidden_in(whole: &Value, masked: &Value, all: &mut BTreeSet<String>) {
    match (whole, masked) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(key, own)| hidden_in(own, field(masked, key), all));
        }
        (Value::Array(items), Value::Array(masked)) => {
            items.iter().zip(masked).for_each(|(own, masked)| hidden_in(own, masked, all));
        }
        _ if whole != masked => strings_of(whole, all),
        _ => {}
    }
}

impl Config {
    pub fn new(kind: Kind, document: Value) -> Self {
        Self { kind, document, sensitive: BTreeSet::new() }
    }

    /// Another document about the same connector.
    pub fn with_document(&self, document: Value) -> Self {
        Self { document, ..self.clone() }
    }

    fn topic(&self, key: &str) -> Option<TopicName> {
        text(&self.document, key).parse().ok()
    }

    /// A short name is in `public/default`, wherever the function is.
    pub fn inputs(&self) -> BTreeSet<Input> {
        let specs = field(&self.document, "inputSpecs");
        let listed = field(&self.document, "inputs").as_array().into_iter().flatten();
        let keyed = BY_INPUT.into_iter().flat_map(|key| keys(field(&self.document, key)));
        let input = |name: &str| {
            let spec = field(specs, name);
            match is_true(spec, "regexPattern") || is_true(spec, "isRegexPattern") {
                true => Some(Input::Pattern(name.to_owned())),
                false => name.parse().ok().map(Input::Topic),
            }
        };
        let pattern = Some(text(&self.document, "topicsPattern")).filter(|own| !own.is_empty());
        let named = listed.filter_map(Value::as_str).chain(keyed.map(String::as_str));
        named.filter_map(input).chain(pattern.map(|own| Input::Pattern(own.to_owned()))).collect()
    }

    pub fn output(&self) -> Option<TopicName> {
        self.topic(if self.kind == Kind::Source { "topicName" } else { "output" })
    }

    pub fn log_topic(&self) -> Option<TopicName> {
        self.topic("logTopic")
    }

    pub fn dead_letter_topic(&self) -> Option<TopicName> {
        self.topic("deadLetterTopic")
    }

    /// The name of its subscription on each input.
    pub fn subscription(&self, name: &FunctionName) -> String {
        let key = if self.kind == Kind::Sink { "sourceSubscriptionName" } else { "subName" };
        Some(text(&self.document, key))
            .filter(|own| !own.is_empty())
            .map_or_else(|| name.to_string(), str::to_owned)
    }

    pub fn deletes_subscription(&self) -> bool {
        self.kind != Kind::Source && *field(&self.document, "cleanupSubscription") != false
    }

    pub fn parallelism(&self) -> Option<u32> {
        field(&self.document, "parallelism").as_u64().and_then(|count| count.try_into().ok())
    }

    /// The key that says where its code is, and what that says. Pulsar tells only of built-in code.
    pub fn package(&self) -> Option<(&'static str, &str)> {
        let named = PACKAGES.into_iter().map(|key| (key, text(&self.document, key)));
        named.into_iter().find(|(_, place)| !place.is_empty())
    }

    pub fn built_in(&self) -> Option<&str> {
        self.package()?.1.strip_prefix("builtin://")
    }

    pub fn masked(&self) -> Value {
        let mut copy = secrets::masked(&self.document);
        // A password can be a number, and credentials an object.
        fn hide(settings: &mut Value, sensitive: &BTreeSet<String>) {
            match settings {
                Value::Object(fields) => {
                    for (key, value) in fields {
                        let is_set = !(value.is_null() || value.is_boolean() || *value == "");
                        let is_named = secrets::is_secret(key) && key != "properties";
                        match is_set && (is_named || sensitive.contains(key)) {
                            true => *value = MASK.into(),
                            false => hide(value, sensitive),
                        }
                    }
                }
                Value::Array(items) => items.iter_mut().for_each(|own| hide(own, sensitive)),
                Value::String(text) if secrets::is_json_with_secret(text) => MASK.clone_into(text),
                _ => {}
            }
        }
        let holders = ["configs", "userConfig", "secrets", "batchSourceConfig", "inputSpecs"];
        let others = ["producerConfig", "transformFunctionConfig", "customRuntimeOptions"];
        for key in holders.into_iter().chain(others) {
            copy.get_mut(key).into_iter().for_each(|own| hide(own, &self.sensitive));
        }
        copy
    }

    /// What people write: without its name, its secrets, and what Pulsar says twice or has left blank.
    pub fn written(&self) -> Value {
        let mut copy = self.masked();
        let is_blank = |value: &Value| {
            *value == false || *value == "" || value.as_object().is_some_and(|own| own.is_empty())
        };
        let specs = field(&copy, "inputSpecs").as_object().cloned().unwrap_or_default();
        let are_plain = specs.values().all(|spec| keys(spec).all(|key| is_blank(field(spec, key))));
        let (kept, dropped) = if are_plain { ("inputs", "inputSpecs") } else { ("", "inputs") };
        if !kept.is_empty() && !specs.is_empty() {
            put(&mut copy, kept, specs.keys().cloned().collect());
        }
        if let Value::Object(fields) = &mut copy {
            fields.retain(|key, _| !NAMING.contains(&key.as_str()) && key != dropped);
        }
        copy
    }

    /// Its secrets, the longest first.
    pub fn secrets(&self) -> Vec<String> {
        let mut all = BTreeSet::new();
        hidden_in(&self.document, &self.masked(), &mut all);
        let mut all = Vec::from_iter(all.into_iter().filter(|own| own.len() >= SHORTEST_QUOTED));
        all.sort_by_key(|own| std::cmp::Reverse(own.len()));
        all
    }

    /// What an update with `wanted` would change. A mask stands for what is stored.
    pub fn changes(&self, wanted: &Value) -> Vec<Change> {
        let wanted = self.with_document(wanted.clone());
        let (masked, wanted_masked) = (self.masked(), wanted.masked());
        let (from, to) = (Side(&self.document, &masked), Side(&wanted.document, &wanted_masked));
        let mut all = Vec::new();
        let [present, inputs] = [self, &wanted].map(Self::inputs);
        if !inputs.is_empty() && inputs != present {
            let [from, to] = [present, inputs]
                .map(|all| Some(Vec::from_iter(all.iter().map(Input::to_string)).join(", ")));
            all.push(Change { path: "inputs".to_owned(), from, to });
        }
        for key in keys(to.0).map(String::as_str) {
            let is_built_in = text(to.0, key).starts_with("builtin://");
            let is_compared = match PACKAGES.contains(&key) {
                true => is_built_in,
                false => !NAMING.contains(&key) && !is_among(UNSHOWN, key) && Self::is_key(key),
            };
            let is_same_topic = ["output", "topicName", "logTopic", "deadLetterTopic"]
                .contains(&key)
                && self.topic(key) == wanted.topic(key);
            if is_compared && !is_same_topic && !field(to.0, key).is_null() {
                compare(key, from.at(key), to.at(key), REPLACED.contains(&key), &mut all);
            }
        }
        // A file has the second spelling, and a reply the first.
        all.retain(|change| !change.path.ends_with(".isRegexPattern"));
        all
    }

    /// Whether it holds all that `sent` has, secrets included.
    pub fn holds(&self, sent: &Value) -> Result<(), Vec<String>> {
        let is_stored = |change: &Change| {
            let key = change.path.split('.').next().unwrap_or_default();
            change.is_secret() && is_same(field(&self.document, key), field(sent, key))
        };
        let changes = self.changes(sent).into_iter().filter(|change| !is_stored(change));
        let paths = Vec::from_iter(changes.map(|change| change.path));
        if paths.is_empty() { Ok(()) } else { Err(paths) }
    }

    fn is_key(key: &str) -> bool {
        [&NAMING[..], &PACKAGES, &REPLACED].concat().contains(&key)
            || [UNSHOWN, FIXED, OTHERS].into_iter().any(|keys| is_among(keys, key))
    }

    /// Pulsar ignores a key that it does not know, without a word.
    pub fn unknown_keys(&self) -> Vec<String> {
        keys(&self.document).filter(|key| !Self::is_key(key)).cloned().collect()
    }
}
