//! The tasks that a topic or namespace offers, and its properties.

use crate::export::{CHANGE, REMOVE};
use crate::parts::{self, columns, entries, group, link, row_action, rows, table_card, text};
use crate::sheet::Sheet;
use crate::topic::asleep;
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::{Block, Cell, Refresh, Screen, links};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::field;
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
            parts.iter().any(|part| part.figures.is_none()),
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
    match asleep(visit, &parts, "Its properties") {
        _ if !stored => {}
        Some(notice) => blocks.push(notice),
        None => blocks.push(properties(
            visit,
            &visit.read(Call::on_topic(routes::TOPIC_PROPERTIES, &topic)).await?,
            place,
        )),
    }
    Ok(parts::screen(Refresh::Live, blocks))
}
