//! From what is declared to its file. The same settings always give the same text.

use super::values::{self, WHOLE};
use super::{
    Declared, Grants, Names, Namespace, Policies, Properties, Schema, Scopes, Topic, Unread,
    VERSION, slots,
};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::text::{indented_json, printable, printable_json};
use pulsarscope_core::policy::Level;
use serde_json::Value;

/// Other readers of YAML take these for flags or for nothing.
const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

fn quoted(text: &str) -> String {
    printable_json(&Value::from(text).to_string())
}

fn is_plain(text: &str) -> bool {
    let is_safe = |c: char| c.is_alphanumeric() || " -_./+=@".contains(c);
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && !text.ends_with(' ')
        && text.chars().all(is_safe)
}

/// A name or a property, which every reader must take for text.
fn name(text: &str) -> String {
    let is_typed = text.starts_with(|c: char| c.is_ascii_digit())
        || RESERVED.contains(&text.to_lowercase().as_str());
    if is_plain(text) && !is_typed { text.to_owned() } else { quoted(text) }
}

/// A field of a policy, such as `7d` or `on`.
fn amount(text: &str) -> String {
    if is_plain(text) && !text.eq_ignore_ascii_case("null") {
        text.to_owned()
    } else {
        quoted(text)
    }
}

fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", Vec::from_iter(names.into_iter().map(name)).join(", "))
}

/// Lines, without the indent of what holds them.
#[derive(Default)]
pub(super) struct Lines(Vec<String>);

impl Lines {
    pub fn text(&self) -> String {
        self.0.join("\n") + "\n"
    }

    /// Those of a JSON object, each with its type.
    pub fn fields(&mut self, object: &Value) {
        for (key, value) in object.as_object().into_iter().flatten() {
            match value {
                Value::Object(_) => self.section(&name(key), |lines| lines.fields(value)),
                Value::String(text) => self.pair(&name(key), &name(text)),
                other => self.pair(&name(key), &printable_json(&other.to_string())),
            }
        }
    }

    fn pair(&mut self, key: &str, value: &str) {
        self.0.push(format!("{key}: {value}"));
    }

    fn names(&mut self, key: &str, names: &Names) {
        self.pair(key, &list(names.iter().map(String::as_str)));
    }

    fn section(&mut self, key: &str, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        if inner.0.is_empty() {
            return self.pair(key, "{}");
        }
        self.0.push(format!("{key}:"));
        self.0.extend(inner.0.into_iter().map(|line| format!("  {line}")));
    }

    fn unread(&mut self, unread: &Unread) {
        if !unread.0.is_empty() {
            self.names("unread", &unread.0);
        }
    }

    fn policies(&mut self, level: Level, subscription: Option<&str>, policies: &Policies) {
        if policies.is_empty() {
            return;
        }
        let key = if level == Level::TopicGlobal { "global-policies" } else { "policies" };
        self.section(key, |lines| {
            for slot in slots(level, subscription) {
                let Some(fields) = policies.get(slot.policy.key) else { continue };
                let pair = |key: &str| Some(format!("{key}: {}", amount(fields.get(key)?)));
                let value = match fields.get(WHOLE) {
                    Some(names) if values::is_list(&slot) => list(names.split(", ")),
                    Some(whole) => amount(whole),
                    None => {
                        let pairs =
                            Vec::from_iter(values::keys(&slot).into_iter().filter_map(pair));
                        format!("{{{}}}", pairs.join(", "))
                    }
                };
                lines.pair(slot.policy.key, &value);
            }
        });
    }

    fn scopes(&mut self, subscription: Option<&str>, scopes: &Scopes) {
        for level in [Level::TopicLocal, Level::TopicGlobal] {
            self.policies(level, subscription, scopes.at(level));
        }
    }

    fn labels(&mut self, properties: Option<&Properties>, grants: Option<&Grants>) {
        if let Some(all) = properties {
            self.section("properties", |lines| {
                all.iter().for_each(|(key, value)| lines.pair(&name(key), &name(value)));
            });
        }
        if let Some(all) = grants {
            self.section("grants", |lines| {
                all.iter().for_each(|(role, actions)| lines.names(&name(role), actions));
            });
        }
    }

    fn schema(&mut self, schema: &Schema) {
        self.pair("type", &name(&schema.kind));
        // Pulsar compares the other types byte by byte.
        let is_avro = ["AVRO", "JSON"].contains(&schema.kind.as_str());
        let is_visible = |json: &String| json.lines().all(|line| printable(line) == line);
        match indented_json(&schema.definition).filter(|json| is_avro && is_visible(json)) {
            Some(json) => {
                self.pair("definition", "|");
                self.0.extend(json.lines().map(|line| format!("  {line}")));
            }
            None if schema.definition.is_empty() => {}
            None => self.pair("definition", &quoted(&schema.definition)),
        }
        self.labels(Some(&schema.properties).filter(|all| !all.is_empty()), None);
    }

    fn topic(&mut self, topic: &Topic) {
        self.unread(&topic.unread);
        if topic.partitions > 0 {
            self.pair("partitions", &topic.partitions.to_string());
        }
        self.scopes(None, &topic.policies);
        self.labels(topic.properties.as_ref(), topic.grants.as_ref());
        match &topic.subscriptions {
            Some(all) if all.values().all(Scopes::is_empty) => {
                self.pair("subscriptions", &list(all.keys().map(String::as_str)));
            }
            Some(all) => self.section("subscriptions", |lines| {
                for (own, scopes) in all {
                    lines.section(&name(own), |lines| lines.scopes(Some(own), scopes));
                }
            }),
            None => {}
        }
        if let Some(schema) = &topic.schema {
            self.section("schema", |lines| lines.schema(schema));
        }
    }

    fn namespace(&mut self, namespace: &Namespace) {
        self.unread(&namespace.unread);
        if let Some(bundles) = namespace.bundles {
            self.pair("bundles", &bundles.to_string());
        }
        self.policies(Level::Namespace, None, &namespace.policies);
        self.labels(namespace.properties.as_ref(), namespace.grants.as_ref());
        if let Some(topics) = &namespace.topics {
            self.section("topics", |lines| {
                for (own, topic) in topics {
                    lines.section(&name(&topic_key(own)), |lines| lines.topic(topic));
                }
            });
        }
        for (kind, all) in &namespace.functions {
            self.section(kind.plural(), |lines| {
                for (own, config) in all {
                    lines.section(&name(own), |lines| lines.fields(config));
                }
            });
        }
    }
}

fn topic_key(topic: &TopicName) -> String {
    match topic.kind() {
        Domain::Persistent => topic.local_name().to_owned(),
        kind => format!("{}://{}", kind.key(), topic.local_name()),
    }
}

impl Declared {
    pub fn yaml(&self) -> String {
        let mut file = Lines::default();
        file.pair("version", &VERSION.to_string());
        if !self.tenants.is_empty() {
            file.section("tenants", |lines| {
                for (own, tenant) in &self.tenants {
                    lines.section(&name(own), |lines| {
                        tenant.admin_roles.iter().for_each(|all| lines.names("admin-roles", all));
                        let clusters = tenant.allowed_clusters.iter();
                        clusters.for_each(|all| lines.names("allowed-clusters", all));
                    });
                }
            });
        }
        file.section("namespaces", |lines| {
            for (own, namespace) in &self.namespaces {
                lines.section(&name(own.as_str()), |lines| lines.namespace(namespace));
            }
        });
        file.text()
    }
}
