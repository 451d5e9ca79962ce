//! From a file to what it declares. An error names the file, the line and the key.

use super::values::{self, CREDENTIALS, Fields, WHOLE};
use super::yaml::{self, Content, Node};
use super::{
    ACTIONS, Declared, Grants, MAX_BUNDLES, MAX_PARTITIONS, Names, Namespace, Policies, Properties,
    Schema, Scopes, Tenant, Topic, Unread, VERSION, origin_key, slots,
};
use pulsarscope_core::internal::functions::Kind;
use pulsarscope_core::internal::input::{clipped, over_limit};
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::policy::edit::{self, Slot};
use pulsarscope_core::internal::schema::{DEFINED_TYPES, TYPES};
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::text::decode;
use pulsarscope_core::internal::{Domain, check_part, secrets};
use pulsarscope_core::policy::Level;
use pulsarscope_core::{FileError, NameError, NamespaceName, TopicName};
use serde_json::Value;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub const MAX_BYTES: usize = 32 << 20;
/// So many keys are listed in an error.
const KEYS_LISTED: usize = 10;

type Read<T> = Result<T, FileError>;

/// A value, with the keys that lead to it.
#[derive(Clone)]
struct At<'a> {
    key: &'a str,
    path: String,
    node: &'a Node,
}

fn suggestion(typed: &str, known: &[&str]) -> String {
    let typed = clipped(typed, 100).to_lowercase().replace(['_', ' '], "-");
    let likeness = |key: &&str| (strsim::jaro_winkler(&typed, key) * 1000.0) as u32;
    match known.iter().copied().max_by_key(likeness).filter(|best| likeness(best) > 800) {
        Some(best) => format!("did you mean `{best}`?"),
        None if known.len() <= KEYS_LISTED => format!("it takes {}", known.join(", ")),
        None => "`pulsarscope export --json-schema` lists them".to_owned(),
    }
}

impl<'a> At<'a> {
    fn wrong<T>(&self, problem: impl std::fmt::Display) -> Read<T> {
        let key = if self.path.is_empty() { String::new() } else { format!("`{}`: ", self.path) };
        Err(FileError::new(Some(self.node.line), clipped(&format!("{key}{problem}"), 600)))
    }

    fn entries(&self) -> Read<Vec<At<'a>>> {
        let joint = if self.path.is_empty() { "" } else { "." };
        let entry = |(key, node): &'a (String, Node)| At {
            key,
            path: format!("{}{joint}{key}", self.path),
            node,
        };
        match &self.node.content {
            Content::Map(entries) => Ok(entries.iter().map(entry).collect()),
            Content::Empty => Ok(Vec::new()),
            _ => self.wrong("it takes keys with values, as in `key: value`"),
        }
    }

    fn keys(&self, known: &[&str]) -> Read<BTreeMap<&'a str, At<'a>>> {
        let keyed = |entry: At<'a>| match known.contains(&entry.key) {
            true => Ok((entry.key, entry)),
            false => entry.wrong(format!("there is no such key; {}", suggestion(entry.key, known))),
        };
        self.entries()?.into_iter().map(keyed).collect()
    }

    /// A key that lists objects and holds nothing may be cut short, and pruning would delete them all.
    fn objects(&self) -> Read<Vec<At<'a>>> {
        match self.node.content {
            Content::Empty => self.wrong("it is empty; write `{}` for none, or leave the key out"),
            Content::List(ref items) if items.is_empty() => Ok(Vec::new()),
            _ => self.entries(),
        }
    }

    fn text(&self) -> Read<&'a str> {
        match &self.node.content {
            Content::Text(text) => Ok(text),
            Content::Empty => self.wrong("it has no value; give one, or leave the key out"),
            _ => self.wrong("it takes one value, not several"),
        }
    }

    fn items(&self) -> Read<Vec<At<'a>>> {
        match &self.node.content {
            Content::List(items) => {
                Ok(items.iter().map(|node| At { node, ..self.clone() }).collect())
            }
            _ => self.wrong("it takes a list, as in `[first, second]`"),
        }
    }

    fn names(&self) -> Read<Names> {
        self.items()?.iter().map(|item| item.name(item.text()?)).collect()
    }

    fn among(&self, known: &[&str]) -> Read<Names> {
        let names = self.names()?;
        match names.iter().find(|name| !known.contains(&name.as_str())) {
            Some(name) => self.wrong(format!("`{name}` is not known; {}", suggestion(name, known))),
            None => Ok(names),
        }
    }

    /// It becomes one segment of a URL.
    fn name(&self, name: &str) -> Read<String> {
        match name {
            "" | "." | ".." => self.wrong(format!("`{name}` cannot be a name")),
            _ => Ok(name.to_owned()),
        }
    }

    fn number(&self, range: RangeInclusive<u32>) -> Read<u32> {
        let number = edit::count(self.text()?).and_then(|number| u32::try_from(number).ok());
        match number.filter(|number| range.contains(number)) {
            Some(number) => Ok(number),
            None => {
                self.wrong(format!("give a whole number from {} to {}", range.start(), range.end()))
            }
        }
    }
}

fn optional<T>(at: Option<&At<'_>>, read: impl FnOnce(&At<'_>) -> Read<T>) -> Read<Option<T>> {
    at.map(read).transpose()
}

struct File<'a> {
    name: &'a str,
    declared: &'a mut Declared,
}

impl Declared {
    /// Adds what a file declares. No two may declare the same tenant or namespace.
    pub fn read(&mut self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let named = |error: FileError| match error.line() {
            Some(_) => format!("{name}, {error}"),
            None => format!("{name}: {error}"),
        };
        File { name, declared: self }.read(bytes).map_err(named)
    }
}

impl File<'_> {
    fn read(&mut self, bytes: &[u8]) -> Read<()> {
        if bytes.len() > MAX_BYTES {
            return Err(FileError::new(None, over_limit(MAX_BYTES)));
        }
        let documents = yaml::documents(&decode(bytes)?)?;
        if documents.is_empty() {
            return Err(FileError::new(None, "it is empty; it must begin with `version: 1`"));
        }
        documents
            .iter()
            .try_for_each(|node| self.document(&At { key: "", path: String::new(), node }))
    }

    fn document(&mut self, at: &At<'_>) -> Read<()> {
        // A later version has keys that this one lacks, so its number is the better error.
        match at.entries()?.iter().find(|entry| entry.key == "version") {
            Some(version) if version.text()? == VERSION.to_string() => {}
            Some(version) => {
                return version.wrong(format!("this pulsarscope reads only version {VERSION}"));
            }
            None => return at.wrong(format!("it lacks `version: {VERSION}`")),
        }
        // What `shared` holds counts only where an alias names it.
        let keys = at.keys(&["version", "shared", "tenants", "namespaces"])?;
        for entry in keys.get("tenants").map_or(Ok(Vec::new()), At::entries)? {
            check_part("tenant", entry.key).or_else(|why| entry.wrong(why))?;
            self.claim(&entry, entry.key)?;
            self.declared.tenants.insert(entry.name(entry.key)?, tenant(&entry)?);
        }
        for entry in keys.get("namespaces").map_or(Ok(Vec::new()), At::entries)? {
            let name: NamespaceName =
                entry.key.parse().or_else(|why: NameError| entry.wrong(why))?;
            self.claim(&entry, name.as_str())?;
            let namespace = self.namespace(&entry, &name)?;
            self.declared.namespaces.insert(name, namespace);
        }
        Ok(())
    }

    fn claim(&mut self, at: &At<'_>, key: &str) -> Read<()> {
        let origin = format!("{}, line {}", self.name, at.node.line);
        match self.declared.origins.insert(key.to_owned(), origin) {
            Some(earlier) => at.wrong(format!("it is declared already, in {earlier}")),
            None => Ok(()),
        }
    }

    fn namespace(&mut self, at: &At<'_>, name: &NamespaceName) -> Read<Namespace> {
        let own = ["bundles", "policies", "properties", "grants", "topics", "unread"];
        let keys = at.keys(&[&own[..], &Kind::ALL.map(Kind::plural)].concat())?;
        let mut functions = BTreeMap::new();
        for (kind, at) in Kind::ALL.iter().filter_map(|kind| Some((kind, keys.get(kind.plural())?)))
        {
            let mut all = BTreeMap::new();
            for entry in at.objects()? {
                self.claim(&entry, &format!("{name}/{}", entry.key))?;
                all.insert(entry.name(entry.key)?, function(&entry)?);
            }
            functions.insert(*kind, all);
        }
        let topics = optional(keys.get("topics"), |at| {
            let mut topics = BTreeMap::new();
            for entry in at.objects()? {
                let topic = topic_name(&entry, name)?;
                self.claim(&entry, &topic.to_string())?;
                topics.insert(topic.clone(), self.topic(&entry, &topic)?);
            }
            Ok(topics)
        })?;
        Ok(Namespace {
            bundles: optional(keys.get("bundles"), |at| at.number(1..=MAX_BUNDLES))?,
            policies: self.policies(keys.get("policies"), name.as_str(), Level::Namespace, None)?,
            properties: optional(keys.get("properties"), properties)?,
            grants: optional(keys.get("grants"), grants)?,
            topics,
            functions,
            unread: unread(keys.get("unread"))?,
        })
    }

    fn topic(&mut self, at: &At<'_>, name: &TopicName) -> Read<Topic> {
        let keys = at.keys(&[
            "partitions",
            "policies",
            "global-policies",
            "properties",
            "grants",
            "schema",
            "subscriptions",
            "unread",
        ])?;
        let lacked: &[&str] = match name.kind() {
            Domain::Persistent => &[],
            Domain::NonPersistent => &["properties", "schema", "subscriptions"],
            _ => &["partitions", "properties", "schema", "subscriptions"],
        };
        if let Some(entry) = lacked.iter().find_map(|key| keys.get(key)) {
            return entry.wrong("a file can declare this only for a persistent:// topic");
        }
        let topic = Topic {
            partitions: optional(keys.get("partitions"), |at| at.number(0..=MAX_PARTITIONS))?
                .unwrap_or(0),
            policies: self.scopes(&keys, name, None)?,
            properties: optional(keys.get("properties"), properties)?,
            grants: optional(keys.get("grants"), grants)?,
            schema: optional(keys.get("schema"), schema)?,
            subscriptions: optional(keys.get("subscriptions"), |at| self.subscriptions(at, name))?,
            unread: unread(keys.get("unread"))?,
        };
        if !name.is_persistent()
            && topic.partitions == 0
            && !topic.unread.has(super::Part::Partitions)
        {
            return at.wrong("Pulsar keeps a non-persistent topic only if it has partitions");
        }
        Ok(topic)
    }

    fn subscriptions(&mut self, at: &At<'_>, topic: &TopicName) -> Read<BTreeMap<String, Scopes>> {
        let mut all = BTreeMap::new();
        if let Content::List(_) = at.node.content {
            all.extend(at.names()?.into_iter().map(|name| (name, Scopes::default())));
        } else {
            for entry in at.objects()? {
                let keys = entry.keys(&["policies", "global-policies"])?;
                all.insert(entry.name(entry.key)?, self.scopes(&keys, topic, Some(entry.key))?);
            }
        }
        match all.keys().find(|name| is_internal_cursor(name)) {
            Some(name) => at.wrong(format!("Pulsar keeps `{name}` for itself")),
            None => Ok(all),
        }
    }

    fn scopes(
        &mut self,
        keys: &BTreeMap<&str, At<'_>>,
        topic: &TopicName,
        subscription: Option<&str>,
    ) -> Read<Scopes> {
        let mut at =
            |key, level| self.policies(keys.get(key), &topic.to_string(), level, subscription);
        Ok(Scopes {
            local: at("policies", Level::TopicLocal)?,
            global: at("global-policies", Level::TopicGlobal)?,
        })
    }

    fn policies(
        &mut self,
        at: Option<&At<'_>>,
        subject: &str,
        level: Level,
        subscription: Option<&str>,
    ) -> Read<Policies> {
        let mut policies = Policies::new();
        for entry in at.map_or(Ok(Vec::new()), At::entries)? {
            let Ok(policy) = catalogue::find(entry.key) else {
                let known = Vec::from_iter(slots(level, subscription).map(|slot| slot.policy.key));
                return entry
                    .wrong(format!("there is no such policy; {}", suggestion(entry.key, &known)));
            };
            let slot = Slot { policy, level, subscription: subscription.map(str::to_owned) };
            slot.why_absent().map_or(Ok(()), |why| entry.wrong(why))?;
            self.claim(&entry, &origin_key(subject, &slot))?;
            policies.insert(policy.key.to_owned(), fields(&entry, &slot)?);
        }
        Ok(policies)
    }
}

fn function(at: &At<'_>) -> Read<Value> {
    match at.node.content {
        _ if at.key.contains('/') => at.wrong("give its own name, without tenant and namespace"),
        Content::Map(_) => Ok(at.node.json()),
        _ => at.wrong("it takes the keys of pulsar-admin's file, such as `className`"),
    }
}

fn tenant(at: &At<'_>) -> Read<Tenant> {
    let keys = at.keys(&["admin-roles", "allowed-clusters"])?;
    Ok(Tenant {
        admin_roles: optional(keys.get("admin-roles"), |at| at.names())?,
        allowed_clusters: optional(keys.get("allowed-clusters"), |at| at.names())?,
    })
}

/// A topic that is not persistent has its kind before its own name.
fn topic_name(at: &At<'_>, namespace: &NamespaceName) -> Read<TopicName> {
    let (kind, local) = at.key.split_once("://").unwrap_or((Domain::Persistent.key(), at.key));
    let Some(kind) = Domain::parse(kind).filter(|kind| *kind != Domain::Segment) else {
        return at.wrong("a topic's kind is persistent://, non-persistent:// or topic://");
    };
    if local.contains('/') {
        return at.wrong("give the topic's own name, without its tenant and namespace");
    }
    let name = TopicName::in_domain(kind, namespace, at.name(local)?);
    match name.partition_index() {
        Some(_) => at.wrong("this is one partition; declare its topic, with `partitions`"),
        None => Ok(name),
    }
}

fn fields(at: &At<'_>, slot: &Slot) -> Read<Fields> {
    let known = values::keys(slot);
    let given: BTreeMap<&str, At<'_>> = match (&at.node.content, known.as_slice()) {
        (_, [WHOLE]) => BTreeMap::from([(WHOLE, at.clone())]),
        (Content::Map(_), _) => at.keys(&known)?,
        _ => return at.wrong(format!("it takes these keys: {}", known.join(", "))),
    };
    let mut written = Fields::new();
    for (key, entry) in &given {
        let text = match &entry.node.content {
            Content::List(_) if values::is_list(slot) => Vec::from_iter(entry.names()?).join(", "),
            _ => entry.text()?.to_owned(),
        };
        if *key == CREDENTIALS && text != secrets::MASK {
            return entry
                .wrong("a file holds no secret; set it with `pulsarscope policy set --json`");
        }
        written.insert((*key).to_owned(), text);
    }
    let value = match values::value(slot, &written, &Value::Null) {
        Ok(value) => value,
        Err(problem) => {
            return match given.get(problem.field) {
                Some(entry) => entry.wrong(problem.reason),
                None => at.wrong(format!("it lacks `{}`: {}", problem.field, problem.reason)),
            };
        }
    };
    let mut fields = values::fields(slot, &value).unwrap_or_default();
    fields.extend(written.into_iter().filter(|(_, text)| text == secrets::MASK));
    Ok(fields)
}

fn properties(at: &At<'_>) -> Read<Properties> {
    let property = |entry: At<'_>| match entry.key.starts_with("pulsarscope.v1.") {
        true => entry.wrong("this keeps the policy `replicate-subscription-state`; declare that"),
        false => Ok((entry.name(entry.key)?, entry.text()?.to_owned())),
    };
    at.objects()?.into_iter().map(property).collect()
}

fn grants(at: &At<'_>) -> Read<Grants> {
    let grant = |entry: At<'_>| match entry.among(&ACTIONS)? {
        none if none.is_empty() => entry.wrong("give an action, or leave the role out"),
        actions => Ok((entry.name(entry.key)?, actions)),
    };
    at.objects()?.into_iter().map(grant).collect()
}

fn schema(at: &At<'_>) -> Read<Schema> {
    let keys = at.keys(&["type", "definition", "properties"])?;
    let Some(kind) = keys.get("type") else { return at.wrong("it lacks `type`, such as AVRO") };
    let definition = optional(keys.get("definition"), |at| Ok(at.text()?.trim_end().to_owned()))?;
    let schema = Schema {
        kind: kind.text()?.to_uppercase(),
        definition: definition.unwrap_or_default(),
        properties: optional(keys.get("properties"), properties)?.unwrap_or_default(),
    };
    let known = [&TYPES[..], &["NONE", "EXTERNAL"]].concat();
    if !known.contains(&schema.kind.as_str()) {
        let typed = &schema.kind;
        return kind.wrong(format!("`{typed}` is not known; it takes {}", known.join(", ")));
    }
    let needs_json = DEFINED_TYPES.contains(&schema.kind.as_str());
    match serde_json::from_str::<Value>(&schema.definition) {
        Err(error) if needs_json => keys
            .get("definition")
            .unwrap_or(at)
            .wrong(format!("the definition is not JSON: {error}")),
        _ => Ok(schema),
    }
}

fn unread(at: Option<&At<'_>>) -> Read<Unread> {
    Ok(Unread(optional(at, |at| at.among(&Unread::keys()))?.unwrap_or_default()))
}
