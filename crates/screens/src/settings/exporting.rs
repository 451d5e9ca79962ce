//! A tenant, namespace or topic as a file.

use super::{EXAMPLE, or_notice, selected, wake_offer};
use crate::context::ScreenContext;
use crate::export::attachment;
use crate::parts::{card, group, notice, region, text};
use crate::tasks::Form;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::Line;
use pulsarscope_engine::settings::{self, Export, Selected};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Layout, TextStyle, Tone};
use pulsarscope_survey::SurveyFilter;

/// Each topic takes some fifty calls, so more are read only for the download.
const SHOWN_TOPICS: usize = 25;

async fn export(cx: &ScreenContext<'_>, from: &Selected) -> Result<Export, Error> {
    settings::export(cx.client(), std::slice::from_ref(from), true, cx.view.flag(Param::Wake)).await
}

pub async fn download(cx: &ScreenContext<'_>) -> Result<Response, Error> {
    let name = cx.text(Param::Field("from")).trim();
    let from = selected(cx, name).map_err(|why| Error::new(ErrorKind::InvalidInput, why))?;
    let export = export(cx, &from).await?;
    let name = format!("{}.yaml", name.rsplit("://").next().unwrap_or(name).replace('/', "-"));
    Ok(attachment(&name, "application/yaml", export.declared.yaml().into_bytes(), &export.notes))
}

async fn of(cx: &ScreenContext<'_>, from: Selected) -> Result<Vec<Block>, Error> {
    cx.screens.console.await_topic_names().await;
    let topics = cx.surveyor().survey().count(&match &from {
        Selected::Tenant(name) => SurveyFilter::Tenants(vec![name.clone()]),
        Selected::Namespace(name) => SurveyFilter::Namespace(name.clone()),
        Selected::Topic(name) => SurveyFilter::Topic(name.clone()),
    });
    let href = format!("./api/v1/export/yaml{}", cx.with(&[]));
    let mut blocks = vec![group(
        Layout::Actions,
        vec![Block::Download { text: "Download".to_owned(), href, is_main: true }],
    )];
    if topics <= SHOWN_TOPICS {
        let export = export(cx, &from).await?;
        blocks.extend(wake_offer(cx, export.asleep));
        let others = export.notes.iter().take(export.notes.len() - usize::from(export.asleep > 0));
        blocks.extend(others.map(|note| notice(Tone::Warning, "", note)));
        blocks.push(Block::Code(export.declared.yaml()));
    } else {
        let words = format!(
            "It has {}, and each takes a moment to read. The file marks what it could not read as `unread`.",
            plural(topics, "topic")
        );
        blocks.insert(0, text(words, TextStyle::Quiet));
    }
    let line = Line::new("export")
        .argument(cx.text(Param::Field("from")).trim())
        .flag("wake", cx.view.flag(Param::Wake));
    blocks.push(Block::Command { line: line.for_pulsarscope(), note: None });
    Ok(vec![card("The file", blocks)])
}

pub async fn blocks(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let mut form = Form::new(cx);
    let from = form.ask("from", "Export").example(EXAMPLE).required(|typed| selected(cx, typed));
    let mut blocks = vec![region(Layout::Card, "Form", form.blocks)];
    if let Some(from) = from {
        blocks.extend(or_notice(of(cx, from).await)?);
    }
    Ok(blocks)
}
