//! The versions of a topic's schema, and the difference between two.

use super::schema_call;
use crate::parts::{
    self, card, clock_time, entries, facts, group, link, notice, notice_with, text,
};
use crate::visit::Visit;
use pulsarscope_admin::internal::audit::timestamp;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::{Block, Refresh, Screen, Tone, links};
use pulsarscope_admin::{BundleState, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{self, field, number};
use pulsarscope_core::internal::text::indented_json;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

/// Comparing costs the product of the two lengths.
const LINES_COMPARED: usize = 5000;

/// The owner of the topic's own name answers for its schema, even if it has partitions.
fn is_owned(visit: &Visit<'_>, topic: &TopicName) -> bool {
    let survey = visit.surveyor().survey();
    let Some((record, bundles)) = survey
        .namespaces
        .get(topic.namespace())
        .and_then(|record| Some((record, record.bundles()?)))
    else {
        return false;
    };
    survey.placements(record).iter().any(|placement| {
        placement.range == bundles.range_of(topic) && placement.state == BundleState::Owned
    })
}

pub async fn screen(visit: &Visit<'_>) -> Result<Screen, Error> {
    let topic = visit.topic()?;
    let task = |label, name, class| {
        link(label, links::task(name, &[("topic", &topic.to_string())]), class)
    };
    if !visit.query.flag("wake") && !is_owned(visit, &topic) {
        let wake = link(
            "Give the bundle an owner and read it",
            visit.with(&[("wake", "true")]),
            "button primary",
        );
        let why = "No broker is known to own the bundle of the topic's name, and reading its schema would give it an owner.";
        return Ok(parts::screen(
            Refresh::Live,
            vec![notice_with(Tone::Info, "", why, vec![wake])],
        ));
    }
    let reply = match visit.read(schema_call(routes::SCHEMAS, &topic)).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Value::Null,
        reply => reply?,
    };
    let mut versions: Vec<&Value> =
        field(&reply, "getSchemaResponses").as_array().into_iter().flatten().collect();
    versions.sort_by_key(|own| std::cmp::Reverse(number(own, "version")));
    let names: Vec<String> =
        versions.iter().map(|own| number(own, "version").to_string()).collect();
    let (switcher, chosen) = visit.switcher(
        "Version",
        "version",
        &names.iter().map(|name| (name.as_str(), format!("Version {name}"))).collect::<Vec<_>>(),
    );
    let Some(shown) = versions.get(chosen) else {
        return Ok(parts::screen(
            Refresh::Never,
            vec![notice_with(
                Tone::Info,
                "It has no schema,",
                "so its messages are plain bytes.",
                vec![task("Upload…", "upload-schema", "button")],
            )],
        ));
    };
    let others: Vec<(&String, &&Value)> =
        names.iter().zip(&versions).filter(|(name, _)| Some(*name) != names.get(chosen)).collect();
    let choices: Vec<(&str, String)> = [("", "Alone".to_owned())]
        .into_iter()
        .chain(others.iter().map(|(name, _)| (name.as_str(), format!("Against {name}"))))
        .collect();
    let (comparer, against) = visit.switcher("Compare", "against", &choices);
    let body = match against.checked_sub(1).and_then(|index| others.get(index)) {
        Some((_, other)) => difference(&definition(other), &definition(shown)),
        None => text(definition(shown), "code"),
    };
    let mut about = vec![("Type", policy::text(shown, "type").to_owned())];
    about.extend(
        u64::try_from(number(shown, "timestamp"))
            .ok()
            .filter(|time| *time > 0)
            .map(|time| ("Uploaded", clock_time(&timestamp(time)))),
    );
    about.extend(
        entries(field(shown, "properties"))
            .map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default().to_owned())),
    );
    let tools = [
        Some(switcher),
        (!others.is_empty()).then_some(comparer),
        Some(text("", "grow")),
        Some(task("Upload…", "upload-schema", "button")),
        Some(task("Delete all…", "delete-schema", "button")),
    ];
    Ok(parts::screen(
        Refresh::Never,
        vec![
            group("actions", tools.into_iter().flatten().collect()),
            card(&format!("Version {}", number(shown, "version")), vec![facts(about), body]),
        ],
    ))
}

fn definition(version: &Value) -> String {
    match policy::text(version, "data") {
        "" => "This type needs no definition.".to_owned(),
        data => indented_json(data).unwrap_or_else(|| data.to_owned()),
    }
}

fn difference(old: &str, new: &str) -> Block {
    if old.lines().count().max(new.lines().count()) > LINES_COMPARED {
        return notice(Tone::Info, "", "These versions are too long to compare here.");
    }
    let diff = TextDiff::from_lines(old, new);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    let runs = changes.chunk_by(|a, b| a.tag() == b.tag()).map(|run| {
        let (sign, class) = match run.first().map(|change| change.tag()) {
            Some(ChangeTag::Insert) => ('+', "added"),
            Some(ChangeTag::Delete) => ('−', "removed"),
            _ => (' ', ""),
        };
        text(
            run.iter()
                .map(|change| format!("{sign} {}", change.value().trim_end()))
                .collect::<Vec<_>>()
                .join("\n"),
            class,
        )
    });
    parts::region("code", "Difference", runs.collect())
}
