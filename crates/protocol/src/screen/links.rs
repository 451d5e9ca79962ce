//! The address of each page.

use pulsarscope_core::internal::http::Query;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};

pub fn href(query: Query) -> String {
    Some(query.suffix()).filter(|suffix| !suffix.is_empty()).unwrap_or_else(|| "?".to_owned())
}

/// A query string from pairs. Those with an empty value are left out.
pub fn query(pairs: &[(&str, &str)]) -> String {
    href(pairs.iter().fold(Query::default(), |query, (name, value)| query.with(name, value)))
}

pub fn page(name: &str) -> String {
    query(&[("page", name)])
}

pub fn topic(topic: &TopicName) -> String {
    query(&[("page", "topic"), ("topic", &topic.base().to_string())])
}

/// A topic's name with its namespace, and with its domain unless that is the usual one.
pub fn whole_name(topic: &TopicName) -> String {
    let name = topic.to_string();
    name.strip_prefix("persistent://").unwrap_or(&name).to_owned()
}

pub fn namespace(namespace: &NamespaceName) -> String {
    query(&[("page", "namespace"), ("namespace", namespace.as_str())])
}

fn system_flag(namespace: &NamespaceName) -> (&'static str, &'static str) {
    ("system", if namespace.is_system() { "true" } else { "" })
}

pub fn topics_of(namespace: &NamespaceName) -> String {
    query(&[("page", "topics"), ("namespace", namespace.as_str()), system_flag(namespace)])
}

pub fn strip(namespace: &NamespaceName) -> String {
    query(&[("page", "ownership"), ("q", namespace.as_str()), system_flag(namespace)])
}

pub fn pinned(topic: &TopicName) -> String {
    query(&[("page", "ownership"), ("pin", &topic.to_string()), system_flag(topic.namespace())])
}

pub fn bundle_key(namespace: &NamespaceName, range: BundleRange) -> String {
    format!("{namespace}/{range}")
}

pub fn parse_bundle_key(key: &str) -> Option<(NamespaceName, BundleRange)> {
    let (namespace, range) = key.rsplit_once('/')?;
    namespace.parse().ok().zip(range.parse().ok())
}

pub fn bundle(namespace: &NamespaceName, range: BundleRange) -> String {
    query(&[
        ("page", "ownership"),
        ("bundle", &bundle_key(namespace, range)),
        system_flag(namespace),
    ])
}

/// The plan for an action on the cluster or, with `more`, on a part of it.
pub fn plan(action: &str, more: &[(&str, &str)]) -> String {
    query(&[&[("page", "plan"), ("action", action)], more].concat())
}

/// The form for a policy, at the place that `more` names.
pub fn change(policy: &str, more: &[(&str, &str)]) -> String {
    query(&[&[("page", "change"), ("policy", policy)], more].concat())
}

pub fn subscription(topic: &TopicName, name: &str) -> String {
    query(&[("page", "subscription"), ("topic", &topic.base().to_string()), ("subscription", name)])
}

/// `topic` can be one partition.
pub fn unload(topic: &TopicName, selector: &str) -> String {
    query(&[("page", "unload"), ("topic", &topic.to_string()), ("subscription", selector)])
}

/// One tab of a topic's page.
pub fn topic_tab(topic: &TopicName, tab: &str, more: &[(&str, &str)]) -> String {
    query(
        &[&[("page", "topic"), ("topic", &topic.base().to_string()), ("tab", tab)], more].concat(),
    )
}

pub fn namespace_tab(namespace: &NamespaceName, tab: &str) -> String {
    query(&[("page", "namespace"), ("namespace", namespace.as_str()), ("tab", tab)])
}

pub fn tenant(name: &str) -> String {
    query(&[("page", "tenant"), ("tenant", name)])
}

pub fn broker(id: &str) -> String {
    query(&[("page", "broker"), ("broker", id)])
}

/// The form for a task, on what `more` names.
pub fn task(name: &str, more: &[(&str, &str)]) -> String {
    query(&[&[("page", "task"), ("task", name)], more].concat())
}
