//! A part of a cluster as a file.

use super::current::Reader;
use super::functions;
use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_files::settings::{Declared, Namespace, Part, Topic};
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub enum Selected {
    Tenant(String),
    Namespace(NamespaceName),
    Topic(TopicName),
}

impl FromStr for Selected {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |why| Error::new(ErrorKind::InvalidInput, why);
        Ok(match text.matches('/').count() {
            0 => check_part("tenant", text)
                .map(|()| Self::Tenant(text.to_owned()))
                .map_err(invalid)?,
            1 => Self::Namespace(text.parse()?),
            _ => Self::Topic(text.parse::<TopicName>()?.base()),
        })
    }
}

impl Selected {
    pub fn tenant(&self) -> &str {
        match self {
            Self::Tenant(name) => name,
            Self::Namespace(name) => name.tenant(),
            Self::Topic(name) => name.namespace().tenant(),
        }
    }
}

#[derive(Default)]
pub struct Export {
    pub declared: Declared,
    /// Sentences on what it lacks.
    pub notes: Vec<String>,
    /// How many topics lack something because their bundle has no owner.
    pub asleep: usize,
    /// Whether a call failed.
    pub has_failed: bool,
}

/// Without `selected`, every tenant but Pulsar's own. `wake` lets it give bundles an owner.
pub async fn export(
    client: &Client,
    selected: &[Selected],
    with_topics: bool,
    wake: bool,
) -> Result<Export, Error> {
    let (reader, mut export) = (Reader::new(client, wake).await?, Export::default());
    let mut selected = selected.to_vec();
    if selected.is_empty() {
        let tenants = Api(client).tenants().await?.into_iter();
        selected.extend(tenants.filter(|name| name != "pulsar").map(Selected::Tenant));
    }
    // `None` stands for the whole namespace.
    let mut namespaces = BTreeMap::<NamespaceName, Option<BTreeSet<TopicName>>>::new();
    for own in selected {
        match own {
            Selected::Tenant(name) => {
                let listed = Api(client).namespaces(&name).await?;
                namespaces.extend(listed.into_iter().map(|name| (name, None)));
                match reader.tenant(&name).await {
                    Err(error) if error.kind() == ErrorKind::Forbidden => {
                        export
                            .notes
                            .push(format!("The tenant's own settings are left out: {error}."));
                    }
                    tenant => export.declared.tenants.extend(tenant?.map(|tenant| (name, tenant))),
                }
            }
            Selected::Namespace(name) => drop(namespaces.insert(name, None)),
            Selected::Topic(name) => {
                let only =
                    namespaces.entry(name.namespace().clone()).or_insert(Some(BTreeSet::new()));
                only.iter_mut().for_each(|only| only.extend([name.clone()]));
            }
        }
    }
    let missing = |name: String| Error::new(ErrorKind::NotFound, format!("{name} does not exist"));
    let mut has_worker = true;
    for (name, only) in namespaces {
        let is_wanted =
            |topic: &TopicName| only.as_ref().map_or(with_topics, |only| only.contains(topic));
        let state = reader.namespace(&name, &is_wanted).await?;
        if !state.exists {
            return Err(missing(name.to_string()));
        }
        if let Some(topic) = only.iter().flatten().find(|own| !state.topics.contains_key(own)) {
            return Err(missing(topic.to_string()));
        }
        export.has_failed |= state.failure.is_some();
        let failure = state.failure.map(|error| format!("Not all of {name} was read: {error}."));
        export.notes.extend(failure);
        let mut topics = BTreeMap::new();
        for (topic, own) in state.topics.into_iter().filter(|(topic, _)| is_wanted(topic)) {
            export.asleep += usize::from(own.is_asleep && !own.declared.unread.0.is_empty());
            topics.insert(topic, if only.is_some() { own.declared } else { trimmed(own.declared) });
        }
        let mut namespace = state.declared;
        if only.is_some() {
            namespace = Namespace::default();
            let others = [Part::Policies, Part::Properties, Part::Grants, Part::Topics];
            others.into_iter().for_each(|part| namespace.unread.add(part));
        }
        if has_worker && only.is_none() {
            match functions::export(client, &name).await {
                Ok(Some(all)) => namespace.functions = all,
                Ok(None) => has_worker = false,
                Err(error) => {
                    // A token that may read a namespace's settings need not be meant for its functions.
                    export.has_failed |= error.kind() != ErrorKind::Forbidden;
                    export.notes.push(format!("The functions of {name} are left out: {error}."));
                }
            }
        }
        namespace.topics = (with_topics || only.is_some()).then_some(topics);
        export.declared.namespaces.insert(name, namespace);
    }
    export.notes.extend((export.asleep > 0).then(|| {
        let topics = plural(export.asleep, "topic");
        format!("For {topics} the file says `unread`, since asking would give a bundle an owner.")
    }));
    Ok(export)
}

/// Its namespace declares these kinds for it.
fn trimmed(topic: Topic) -> Topic {
    Topic {
        properties: topic.properties.filter(|all| !all.is_empty()),
        grants: topic.grants.filter(|all| !all.is_empty()),
        ..topic
    }
}

/// The export of `from`, as if it were of `to`. The two must be of one kind.
pub fn renamed(declared: Declared, from: &Selected, to: &Selected) -> Result<Declared, Error> {
    let new_name = |old: &NamespaceName| match (from, to) {
        (Selected::Tenant(from), Selected::Tenant(to)) => {
            Ok(format!("{to}{}", old.as_str().get(from.len()..).unwrap_or_default()).parse()?)
        }
        (Selected::Namespace(_), Selected::Namespace(to)) => Ok(to.clone()),
        (Selected::Topic(from), Selected::Topic(to)) if from.kind() == to.kind() => {
            Ok(to.namespace().clone())
        }
        _ => Err(Error::new(ErrorKind::InvalidInput, "the two are not of one kind")),
    };
    let mut copy = Declared::default();
    if matches!(to, Selected::Tenant(_)) {
        copy.tenants
            .extend(declared.tenants.into_values().map(|own| (to.tenant().to_owned(), own)));
    }
    for (old, mut namespace) in declared.namespaces {
        let name: NamespaceName = new_name(&old)?;
        let moved = |(old, topic): (TopicName, Topic)| match to {
            Selected::Topic(to) => (to.clone(), topic),
            _ => (TopicName::in_domain(old.kind(), &name, old.local_name()), topic),
        };
        namespace.topics = namespace.topics.map(|all| all.into_iter().map(moved).collect());
        // A copy of a function would read and write the topics of the original.
        namespace.functions.clear();
        copy.namespaces.insert(name, namespace);
    }
    Ok(copy)
}
