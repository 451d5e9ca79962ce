//! A topic's page. Its policies are resolved here; the gateway describes its other tabs.

use super::policies::{Policies, comparison};
use crate::components::controls::{dynamic, link, open_tab, tabs, title};
use crate::components::finder::finder;
use crate::components::notices::{Tone, notice, sentence};
use crate::components::tags::{Tag, tag, tags};
use crate::links;
use crate::live::{Role, live};
use crate::state::{address_bar, app};
use leptos::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::views::Location;

const TABS: [&str; 10] = [
    "Summary",
    "Policies",
    "Traffic",
    "Subscriptions",
    "Partitions",
    "Messages",
    "Schema",
    "Storage",
    "Access",
    "Manage",
];

/// Pulsar has no route to a segment's ledgers.
const SCALABLE_TABS: [&str; 9] = [
    "Summary",
    "Policies",
    "Traffic",
    "Subscriptions",
    "Segments",
    "Messages",
    "Schema",
    "Access",
    "Manage",
];

pub fn page(topic: TopicName) -> AnyView {
    let (app, topic) = (app(), topic.base());
    let question = format!("location{}", links::query(&[(Param::Topic, &topic.to_string())]));
    live::<()>(Role::Page, || "status".to_owned());
    let location = live::<Location>(Role::Detail, move || question.clone());
    let policies = Policies::of(Subject::Topic(topic.clone()));
    let titles: &[&str] = if topic.is_scalable() { &SCALABLE_TABS } else { &TABS };
    let (tab, other) = (open_tab(titles), app.parameter(Param::With));
    let partitions = Memo::new(move |_| {
        let location = location.data.get()?;
        let counted = (location.partitions > 0).then(|| plural(location.partitions, "partition"));
        let counted = counted.or(location.segments.map(|active| plural(active, "segment")));
        if location.uncounted { Some("partitioned".to_owned()) } else { counted }
    });
    let kind = if topic.is_scalable() { "scalable" } else { topic.domain() };
    let kinds = [Some(kind), topic.is_system().then_some("system")]
        .into_iter()
        .flatten()
        .map(|kind| Tag::new(kind, ""));
    let count = dynamic(move || Some(tag(Tag::new(partitions.get()?, ""))));
    let content = dynamic(move || {
        let (tab, other) = (tab.get(), other.get());
        Some(untrack(|| match other.parse::<TopicName>() {
            _ if tab.is_empty() => policies.read().beside("topic-summary"),
            _ if tab != "policies" => super::described(&format!("topic-{tab}")),
            _ if other.is_empty() => policies.read().view(),
            Ok(other) => comparison(policies.read(), other),
            Err(error) => {
                notice(Tone::Danger, "Cannot compare.", sentence(&error.to_string()), None)
            }
        }))
    });
    let compared = |other: &TopicName| {
        links::href(
            address_bar().with(Param::Show, "").with(Param::With, &other.base().to_string()),
        )
    };
    let tools = dynamic(move || {
        (tab.get() == "policies").then(|| {
            untrack(|| {
                vec![
                    finder("compare", "Compare with another topic", Some(compared)),
                    policies.copy_button(),
                ]
                .into_any()
            })
        })
    });
    view! {
        <nav class="trail steps-up" aria-label="Breadcrumb">
            {link(links::page(Page::Topics), "topics", "")}{link(links::namespace(topic.namespace()), topic.namespace().as_str(), "")}
        </nav>
        <header class="page-head">
            {title(topic.local_name())}{tags(kinds.collect())}{count}
            <span class="grow"></span>
            {tools}{link(links::pinned(&topic), "Show on the map", "button")}
        </header>
        {tabs("Topic", &links::topic(&topic), titles)}
        {content}
    }
    .into_any()
}
