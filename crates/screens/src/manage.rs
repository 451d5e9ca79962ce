//! The tasks that a topic or namespace offers, and its properties.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, entries, group, link, notice, row_action, rows, table_card, text};
use crate::settings;
use crate::topic::{asleep, owner};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use serde_json::Value;

fn offers(entries: Vec<(&str, &str, String)>) -> Block {
    let entry = |(label, words, href)| {
        group(
            Layout::Offer,
            vec![link(label, href, LinkStyle::Button), text(words, TextStyle::Quiet)],
        )
    };
    table_card(
        "Tasks",
        Vec::new(),
        group(Layout::Findings, entries.into_iter().map(entry).collect()),
        None,
    )
}

fn properties(cx: &ScreenContext<'_>, properties: &Value, place: (Param<'_>, &str)) -> Block {
    let row = |(key, value): (&String, &Value)| {
        let (value, task) = (value.as_str().unwrap_or_default(), |task| {
            links::task(task, &[place, (Param::Field("key"), key)])
        });
        vec![
            Cell::plain(key, "name"),
            Cell::wrapped(value, "name wide"),
            row_action("Change…", task("set-property")),
            row_action("Remove…", task("remove-property")),
        ]
    };
    let add = link("Add…", links::task("set-property", &[place]), LinkStyle::Button);
    let list_view = ListView::new(
        "Properties",
        keyed(&[("property", "Property"), ("value", "Value")], &[], &["Change", "Remove"]),
        "It has no property.",
    );
    list_view.tools(Vec::new(), vec![add]).of_all(cx, rows(entries(properties).map(row)))
}

pub async fn namespace(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let name: NamespaceName = cx.text(Param::Namespace).parse()?;
    let policies = cx.read(Call::on_namespace(routes::NAMESPACE_POLICIES, &name)).await?;
    let place = (Param::Namespace, name.as_str());
    let tasks = vec![
        ("New topic…", "With or without partitions.", links::task("create-topic", &[place])),
        (
            "Preload…",
            "Give every bundle an owner before the clients come.",
            links::plan("preload", &[place]),
        ),
        (
            "Unload…",
            "Release its bundles. Clients reconnect, perhaps to other brokers.",
            links::plan("unload", &[place]),
        ),
        (
            "Export…",
            "Its settings and topics as a YAML file.",
            settings::link_to("export", name.as_str()),
        ),
        (
            "Compare or copy…",
            "With another namespace, or to a new one like it.",
            settings::link_to("compare", name.as_str()),
        ),
        (
            "Storage",
            "What its topics hold, and what can be cleaned up.",
            links::to(Page::Storage, &[place]),
        ),
        ("Delete…", "Remove the namespace for good.", links::task("delete-namespace", &[place])),
    ];
    Ok(parts::screen(
        Refresh::Live,
        vec![offers(tasks), properties(cx, field(&policies, "properties"), place)],
    ))
}

pub async fn topic(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let (parts, name) = (cx.parts(&topic).await.unwrap_or_default(), topic.to_string());
    let is_classic = !topic.is_scalable();
    let (place, stored) = ((Param::Topic, name.as_str()), topic.is_persistent() && is_classic);
    let partitioned = parts.first().is_some_and(|part| part.name != topic);
    let tasks = [
        (
            (partitioned || !stored) && is_classic,
            "Add partitions…",
            "They cannot be taken away again.",
            "add-partitions",
        ),
        (!is_classic, "Split a segment…", "Give its keys to two new ones.", "split-segment"),
        (!is_classic, "Merge segments…", "Give two neighbours' keys to one.", "merge-segments"),
        (
            parts.iter().any(|part| !part.loaded),
            "Load…",
            "Have a broker open it, so that its figures and subscriptions show.",
            "load-topic",
        ),
        (
            is_classic,
            "Unload…",
            "Close it on its broker. Producers and consumers reconnect.",
            "unload-topic",
        ),
        (
            stored,
            "Compact…",
            "Build the view that holds only each key's latest message.",
            "compact",
        ),
        (stored, "Offload…", "Move its closed ledgers to tiered storage.", "offload"),
        (
            true,
            "Delete…",
            "Remove the topic, its messages and its subscriptions for good.",
            "delete-topic",
        ),
    ];
    let tasks = tasks
        .into_iter()
        .filter(|(offered, ..)| *offered)
        .map(|(_, label, words, task)| (label, words, links::task(task, &[place])));
    let as_code = [
        ("Export…", "Its settings as a YAML file.", settings::link_to("export", &name)),
        (
            "Compare or copy…",
            "With another topic, or to a new one like it.",
            settings::link_to("compare", &name),
        ),
    ];
    let mut blocks = vec![offers(as_code.into_iter().chain(tasks).collect())];
    if stored {
        let may_wake =
            cx.view.flag(Param::Wake) && cx.denial(Some(topic.namespace().tenant())).is_none();
        let read = match topic_properties(cx, &topic).await? {
            None if may_wake => {
                Some(cx.read(Call::on_topic(routes::TOPIC_PROPERTIES, &topic)).await?)
            }
            read => read,
        };
        blocks.push(match read {
            Some(read) => properties(cx, &read, place),
            None => asleep(cx, &parts, "Its properties").unwrap_or_else(|| {
                notice(Tone::Info, "Its bundle has no owner,", "so its properties were not read.")
            }),
        });
    }
    Ok(parts::screen(Refresh::Live, blocks))
}

/// `None` where reading them would load the topic or assign a bundle.
pub async fn topic_properties(
    cx: &ScreenContext<'_>,
    topic: &TopicName,
) -> Result<Option<Value>, Error> {
    if topic.is_scalable() {
        let layout = cx.read(Call::on_topic(routes::LAYOUT, topic)).await?;
        return Ok(Some(field(&layout, "properties").clone()));
    }
    let console = &cx.screens.console;
    let is_partitioned = cx.parts(topic).await?.first().is_none_or(|part| part.name != *topic);
    // They are also beside the count of partitions, which any broker gives. A snapshot has only the count.
    if is_partitioned && topic.is_persistent() && console.snapshot_at.is_none() {
        let metadata = cx.read(Call::on_topic(routes::PARTITIONS, topic)).await?;
        return Ok(Some(field(&metadata, "properties").clone()));
    }
    if !(console.is_loaded(topic).await && owner::is_confirmed(cx, topic).await?) {
        return Ok(None);
    }
    cx.read(Call::on_topic(routes::TOPIC_PROPERTIES, topic)).await.map(Some)
}
