//! The address of each page.

use crate::page::{Page, Param, View};
use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};

pub fn href(view: View) -> String {
    Some(view.suffix()).filter(|suffix| !suffix.is_empty()).unwrap_or_else(|| "?".to_owned())
}

/// Those with an empty value are left out.
type Pairs<'a> = &'a [(Param<'a>, &'a str)];

pub fn query(pairs: Pairs<'_>) -> String {
    href(View::default().with_all(pairs))
}

pub fn to(page: Page, pairs: Pairs<'_>) -> String {
    href(View::of(page).with_all(pairs))
}

pub fn page(page: Page) -> String {
    to(page, &[])
}

pub fn topic(topic: &TopicName) -> String {
    to(Page::Topic, &[(Param::Topic, &topic.base().to_string())])
}

/// A topic's name with its namespace, and with its domain unless that is the usual one.
pub fn whole_name(topic: &TopicName) -> String {
    let name = topic.to_string();
    name.strip_prefix("persistent://").unwrap_or(&name).to_owned()
}

pub fn namespace(namespace: &NamespaceName) -> String {
    to(Page::Namespace, &[(Param::Namespace, namespace.as_str())])
}

fn system_flag(namespace: &NamespaceName) -> (Param<'static>, &'static str) {
    (Param::System, if namespace.is_system() { "true" } else { "" })
}

pub fn topics_of(namespace: &NamespaceName) -> String {
    to(Page::Topics, &[(Param::Namespace, namespace.as_str()), system_flag(namespace)])
}

pub fn strip(namespace: &NamespaceName) -> String {
    to(Page::Ownership, &[(Param::Filter, namespace.as_str()), system_flag(namespace)])
}

pub fn pinned(topic: &TopicName) -> String {
    to(Page::Ownership, &[(Param::Pin, &topic.to_string()), system_flag(topic.namespace())])
}

/// What the map of a view asks under `/api/v1/`.
pub fn picture_question(view: View) -> String {
    let unused = [Param::Page, Param::Sort, Param::Reverse].map(|param| (param, ""));
    format!("picture{}", view.with_all(&unused).suffix())
}

pub fn bundle_key(namespace: &NamespaceName, range: BundleRange) -> String {
    format!("{namespace}/{range}")
}

pub fn parse_bundle_key(key: &str) -> Option<(NamespaceName, BundleRange)> {
    let (namespace, range) = key.rsplit_once('/')?;
    namespace.parse().ok().zip(range.parse().ok())
}

pub fn bundle(namespace: &NamespaceName, range: BundleRange) -> String {
    to(Page::Ownership, &[(Param::Bundle, &bundle_key(namespace, range)), system_flag(namespace)])
}

/// The plan for an action on the cluster or, with `more`, on a part of it.
pub fn plan(action: &str, more: Pairs<'_>) -> String {
    href(View::of(Page::Plan).with(Param::Action, action).with_all(more))
}

/// The form for a policy, at the place that `more` names.
pub fn change(policy: &str, more: Pairs<'_>) -> String {
    href(View::of(Page::Change).with(Param::Policy, policy).with_all(more))
}

pub fn subscription(topic: &TopicName, name: &str) -> String {
    to(
        Page::Subscription,
        &[(Param::Topic, &topic.base().to_string()), (Param::Subscription, name)],
    )
}

/// `topic` can be one partition.
pub fn unload(topic: &TopicName, selector: &str) -> String {
    to(Page::Unload, &[(Param::Topic, &topic.to_string()), (Param::Subscription, selector)])
}

/// One tab of a topic's page.
pub fn topic_tab(topic: &TopicName, tab: &str, more: Pairs<'_>) -> String {
    href(
        View::of(Page::Topic)
            .with(Param::Topic, &topic.base().to_string())
            .with(Param::Tab, tab)
            .with_all(more),
    )
}

/// The tab with a topic's partitions, or its segments.
pub fn parts_tab(topic: &TopicName) -> String {
    topic_tab(topic, &format!("{}s", topic.part_noun()), &[])
}

/// One policy, opened on the page of the topic or namespace that `place` names.
pub fn policy(page: Page, place: (Param<'_>, &str), key: &str) -> String {
    to(page, &[place, (Param::Open, key), (Param::Tab, "policies")])
}

pub fn namespace_tab(namespace: &NamespaceName, tab: &str) -> String {
    to(Page::Namespace, &[(Param::Namespace, namespace.as_str()), (Param::Tab, tab)])
}

/// A page about one function.
pub fn of_function(page: Page, function: &FunctionName) -> View {
    View::of(page).with_all(&[
        (Param::Kind, function.kind.key()),
        (Param::Namespace, function.namespace.as_str()),
        (Param::Function, &function.name),
    ])
}

pub fn function(function: &FunctionName) -> String {
    href(of_function(Page::Function, function))
}

pub fn function_task(name: &str, function: &FunctionName, more: Pairs<'_>) -> String {
    href(of_function(Page::Task, function).with(Param::Task, name).with_all(more))
}

pub fn tenant(name: &str) -> String {
    to(Page::Tenant, &[(Param::Tenant, name)])
}

pub fn broker(id: &str) -> String {
    to(Page::Broker, &[(Param::Broker, id)])
}

/// The form for a task, on what `more` names.
pub fn task(name: &str, more: Pairs<'_>) -> String {
    href(View::of(Page::Task).with(Param::Task, name).with_all(more))
}

pub fn brokers_tab(tab: &str) -> String {
    to(Page::Brokers, &[(Param::Tab, tab)])
}

pub fn replication(cluster: &str) -> String {
    to(Page::Replication, &[(Param::Remote, cluster)])
}

/// A view of another of the gateway's clusters.
pub fn in_cluster(name: &str, view: View) -> String {
    format!("./clusters/{name}/{}", href(view))
}

/// What the form does to which a link leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Changes,
    /// It removes something, or drops messages.
    Destroys,
}

impl Effect {
    /// The label of a link to a form ends in an ellipsis.
    pub fn of(label: &str, href: &str) -> Option<Self> {
        let view = label.ends_with('…').then(|| View::of_link(href))?;
        let verb = view.text(Param::Task).split('-').next().unwrap_or_default();
        match (view.page()?, verb) {
            (
                Page::Task,
                "delete" | "skip" | "clear" | "expire" | "reset" | "abort" | "revoke" | "remove",
            ) => Some(Self::Destroys),
            (
                Page::Task | Page::Change | Page::Plan | Page::Unload | Page::Bulk | Page::Failover,
                _,
            ) => Some(Self::Changes),
            _ => None,
        }
    }
}

/// A link's class in the style sheet, with those for its effect.
pub fn class(own: &str, label: &str, href: &str) -> String {
    match Effect::of(label, href) {
        Some(Effect::Changes) => format!("{own} changes"),
        Some(Effect::Destroys) => format!("{own} changes destroys"),
        None => own.to_owned(),
    }
}
