//! The tasks that a topic or namespace offers, and its properties.

use crate::export::{CHANGE, REMOVE};
use crate::parts::{
    self, columns, entries, group, link, notice, row_action, rows, table_card, text,
};
use crate::sheet::Sheet;
use crate::topic::{asleep, owner};
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::{Block, Cell, Refresh, Screen, Tone, links};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::Value;

fn offers(entries: Vec<(&str, &str, String)>) -> Block {
    let entry = |(label, words, href)| {
        group("offer", vec![link(label, href, "button"), text(words, "quiet")])
    };
    table_card(
        "Tasks",
        Vec::new(),
        group("findings", entries.into_iter().map(entry).collect()),
        None,
    )
}

fn properties(visit: &Visit<'_>, properties: &Value, place: (&str, &str)) -> Block {
    let row = |(key, value): (&String, &Value)| {
        let (value, task) = (value.as_str().unwrap_or_default(), |task| {
            links::task(task, &[place, ("f.key", key)])
        });
        vec![
            Cell::plain(key, "name"),
            Cell::plain(value, "name wide"),
            row_action("Change…", task("set-property")),
            row_action("Remove…", task("remove-property")),
        ]
    };
    let add = link("Add…", links::task("set-property", &[place]), "button");
    let sheet = Sheet::new(
        "Properties",
        columns(&["Property", "Value", CHANGE, REMOVE], &[], &[]),
        "It has no property.",
    );
    sheet.tools(Vec::new(), vec![add]).of_all(visit, rows(entries(properties).map(row)))
}

pub async fn namespace(visit: &Visit<'_>) -> Result<Screen, Error> {
    let name: NamespaceName = visit.text("namespace").parse()?;
    let policies = visit.read(Call::on_namespace(routes::NAMESPACE_POLICIES, &name)).await?;
    let place = ("namespace", name.as_str());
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
        ("Delete…", "Remove the namespace for good.", links::task("delete-namespace", &[place])),
    ];
    Ok(parts::screen(
        Refresh::Live,
        vec![offers(tasks), properties(visit, field(&policies, "properties"), place)],
    ))
}

pub async fn topic(visit: &Visit<'_>) -> Result<Screen, Error> {
    let topic = visit.topic()?;
    let (parts, name) = (visit.parts(&topic).await.unwrap_or_default(), topic.to_string());
    let (place, stored) = (("topic", name.as_str()), topic.is_persistent());
    let partitioned = parts.first().is_some_and(|part| part.name != topic);
    let tasks = [
        (
            partitioned || !stored,
            "Add partitions…",
            "They cannot be taken away again.",
            "add-partitions",
        ),
        (
            parts.iter().any(|part| !part.loaded),
            "Load…",
            "Have a broker open it, so that its figures and subscriptions show.",
            "load-topic",
        ),
        (
            true,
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
    let mut blocks = vec![offers(tasks.collect())];
    if stored {
        let may_wake =
            visit.query.flag("wake") && visit.objection(Some(topic.namespace().tenant())).is_none();
        let read = match topic_properties(visit, &topic).await? {
            None if may_wake => {
                Some(visit.read(Call::on_topic(routes::TOPIC_PROPERTIES, &topic)).await?)
            }
            read => read,
        };
        blocks.push(match read {
            Some(read) => properties(visit, &read, place),
            None => asleep(visit, &parts, "Its properties").unwrap_or_else(|| {
                notice(Tone::Info, "Its bundle has no owner,", "so its properties were not read.")
            }),
        });
    }
    Ok(parts::screen(Refresh::Live, blocks))
}

/// `None` where reading them would load the topic or assign a bundle.
pub async fn topic_properties(
    visit: &Visit<'_>,
    topic: &TopicName,
) -> Result<Option<Value>, Error> {
    let console = &visit.desk.console;
    let is_partitioned = visit.parts(topic).await?.first().is_none_or(|part| part.name != *topic);
    // They are also beside the count of partitions, which any broker gives. A snapshot has only the count.
    if is_partitioned && topic.is_persistent() && console.snapshot_at.is_none() {
        let metadata = visit.read(Call::on_topic(routes::PARTITIONS, topic)).await?;
        return Ok(Some(field(&metadata, "properties").clone()));
    }
    if !(console.is_loaded(topic).await && owner::is_confirmed(visit, topic).await?) {
        return Ok(None);
    }
    visit.read(Call::on_topic(routes::TOPIC_PROPERTIES, topic)).await.map(Some)
}
