//! The versions of a topic's schema, and the difference between two.

use super::{owner, versions};
use crate::context::ScreenContext;
use crate::parts::{self, card, entries, facts, group, link, notice, notice_with, text};
use pulsarscope_client::Error;
use pulsarscope_client::api::Api;
use pulsarscope_core::internal::policy::{self, field, number};
use pulsarscope_core::internal::text::indented_json;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

/// Comparing costs the product of the two lengths.
const LINES_COMPARED: usize = 5000;

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let task = |label, name, style| {
        link(label, links::task(name, &[(Param::Topic, &topic.to_string())]), style)
    };
    let mut asked = owner::of_schema(cx, &topic).await?;
    if asked.is_none() && cx.view.flag(Param::Wake) {
        Api(cx.client()).prepare_assignment(topic.namespace()).await;
        asked = Some(topic.clone());
    }
    let Some(asked) = asked else {
        let wake = link(
            "Give the bundle an owner and read it",
            cx.with(&[(Param::Wake, "true")]),
            LinkStyle::Primary,
        );
        let why =
            "No broker owns the topic's bundle, and reading its schema would give it an owner.";
        return Ok(parts::screen(
            Refresh::Live,
            vec![Block::Result, notice_with(Tone::Info, "", why, vec![wake])],
        ));
    };
    let latest = versions::latest(cx, &asked).await?;
    let history = latest.as_ref().and_then(|latest| cx.screens.histories.get(&topic, latest));
    let versions: Vec<&Value> = match &history {
        Some(history) => history.iter().rev().collect(),
        None => latest.iter().collect(),
    };
    let names: Vec<String> =
        versions.iter().map(|own| number(own, "version").to_string()).collect();
    let (switcher, chosen) = cx.switcher(
        "Version",
        Param::Version,
        &names.iter().map(|name| (name.as_str(), format!("Version {name}"))).collect::<Vec<_>>(),
    );
    let Some(shown) = versions.get(chosen) else {
        return Ok(parts::screen(
            Refresh::Never,
            vec![
                Block::Result,
                notice_with(
                    Tone::Info,
                    "It has no schema,",
                    "so its messages are plain bytes.",
                    vec![task("Upload…", "upload-schema", LinkStyle::Button)],
                ),
            ],
        ));
    };
    let others: Vec<(&String, &&Value)> =
        names.iter().zip(&versions).filter(|(name, _)| Some(*name) != names.get(chosen)).collect();
    let choices: Vec<(&str, String)> = [("", "Alone".to_owned())]
        .into_iter()
        .chain(others.iter().map(|(name, _)| (name.as_str(), format!("Against {name}"))))
        .collect();
    let (comparer, against) = cx.switcher("Compare", Param::Against, &choices);
    let body = match against.checked_sub(1).and_then(|index| others.get(index)) {
        Some((_, other)) => difference(&definition(other), &definition(shown)),
        None => Block::Code(definition(shown)),
    };
    let mut about = vec![("Type", policy::text(shown, "type").to_owned())];
    about.extend(
        u64::try_from(number(shown, "timestamp"))
            .ok()
            .filter(|time| *time > 0)
            .map(|time| ("Uploaded", cx.zone().show(time))),
    );
    about.extend(
        entries(field(shown, "properties"))
            .map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default().to_owned())),
    );
    let tools = [
        (!others.is_empty()).then_some(switcher),
        (!others.is_empty()).then_some(comparer),
        Some(text("", TextStyle::Spacer)),
        Some(task("Upload…", "upload-schema", LinkStyle::Button)),
        Some(task("Delete all…", "delete-schema", LinkStyle::Button)),
    ];
    let version = number(shown, "version");
    let older = (history.is_none() && version > 0)
        .then(|| versions::offer(cx, &topic, "Only the latest version is shown."));
    let blocks = [
        Some(Block::Result),
        older,
        Some(group(Layout::Actions, tools.into_iter().flatten().collect())),
        Some(card(&format!("Version {version}"), vec![facts(about), body])),
    ];
    Ok(parts::screen(Refresh::Never, blocks.into_iter().flatten().collect()))
}

pub fn definition(version: &Value) -> String {
    match policy::text(version, "data") {
        "" => "This type needs no definition.".to_owned(),
        data => indented_json(data).unwrap_or_else(|| data.to_owned()),
    }
}

pub fn difference(old: &str, new: &str) -> Block {
    if old.lines().count().max(new.lines().count()) > LINES_COMPARED {
        return notice(Tone::Info, "", "These versions are too long to compare here.");
    }
    let diff = TextDiff::from_lines(old, new);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    let runs = changes.chunk_by(|a, b| a.tag() == b.tag()).map(|run| {
        let (sign, style) = match run.first().map(|change| change.tag()) {
            Some(ChangeTag::Insert) => ('+', TextStyle::Added),
            Some(ChangeTag::Delete) => ('−', TextStyle::Removed),
            _ => (' ', TextStyle::Plain),
        };
        text(
            run.iter()
                .map(|change| format!("{sign} {}", change.value().trim_end()))
                .collect::<Vec<_>>()
                .join("\n"),
            style,
        )
    });
    parts::region(Layout::Code, "Difference", runs.collect())
}
