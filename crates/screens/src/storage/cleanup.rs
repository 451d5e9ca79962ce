//! What nobody seems to use, and the one job that removes it.

use crate::bulk;
use crate::context::ScreenContext;
use crate::parts::{card, group, link, region, text, topic_cell};
use crate::scans::{self, Scanned};
use crate::selection::{RowKey, Selection, key_of};
use crate::tasks::Form;
use pulsarscope_client::Error;
use pulsarscope_client::transport::boxed;
use pulsarscope_core::internal::units::{count, exact_duration, size};
use pulsarscope_engine::bulk::{Bulk, Item};
use pulsarscope_engine::cleanup::{Candidate, Kind, Search, USUAL_IDLE_SECONDS};
use pulsarscope_engine::moments::parse_age;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, links,
};
use pulsarscope_survey::SurveyFilter;

const PROVED: usize = 0;
const UNPROVED: usize = 1;

impl Scanned for Candidate {
    const KINDS: &[(&str, &str)] = &[("", "Proved"), ("unproved", "Not proved")];

    fn kind(&self) -> usize {
        if self.is_proved { PROVED } else { UNPROVED }
    }

    fn is_news(&self, _: &[Self]) -> bool {
        false
    }

    fn size(&self) -> Option<u64> {
        Some(self.bytes.unwrap_or(0))
    }

    fn row(&self) -> Row {
        let name = match &self.item {
            Item::Namespace(name) => Cell::link(name.as_str(), links::namespace(name)),
            Item::Topic(topic) => topic_cell(topic),
            Item::Subscription(own) => Cell {
                prefix: format!("{} · ", links::whole_name(&own.topic)),
                ..Cell::link(&own.name, links::subscription(&own.topic, &own.name))
            },
        };
        let cells = vec![
            name,
            Cell::tags(vec![Tag::new(self.sighting.kind.label(), "")]),
            Cell::measure(self.bytes.map(|bytes| bytes as f64), size),
            Cell::plain(&self.evidence, "quiet prose"),
        ];
        Row { key: row_key(self).join(" "), cells }
    }
}

/// A topic can be idle and lack partitions too.
fn row_key(own: &Candidate) -> RowKey {
    let mut key = key_of(&own.item);
    key.extend((own.sighting.kind == Kind::MissingPartitions).then(String::new));
    key
}

pub async fn screen(
    cx: &ScreenContext<'_>,
    area: &SurveyFilter,
    wanted: bool,
    mut blocks: Vec<Block>,
) -> Result<Screen, Error> {
    let mut form = Form::new(cx);
    let usual = format!("{}d", USUAL_IDLE_SECONDS / 86_400);
    let idle = form.ask("idle", "Unused for").start(&usual).example("30d").required(parse_age);
    blocks.extend([Block::Result, region(Layout::Card, "Form", form.blocks)]);
    let Some(idle_seconds) = idle else { return Ok(crate::parts::screen(Refresh::Never, blocks)) };
    let search =
        &Search { client: cx.client(), surveyor: cx.surveyor(), area: area.clone(), idle_seconds };
    let next = |from: Option<String>| boxed(async move { search.batch(from.as_deref()).await });
    let scan = cx
        .screens
        .unused
        .advance(&scans::key(cx, area, &idle_seconds.to_string()), wanted, next)
        .await;
    let has_job = cx.job.is_some();
    let selection = Selection::of(cx).filter(|_| !has_job).unwrap_or_default();
    let chosen = scan.rows.iter().filter(|own| selection.has(&row_key(own), own.is_proved));
    let (ticked, bulk, is_still) =
        (chosen.clone().count(), Bulk::cleaning(chosen), scan.done || !wanted);
    if scan.done {
        let span = exact_duration(i64::from(idle_seconds) * 1000);
        let mut words = format!(
            "Unused for {span}, or lacking partitions: {}.",
            count(scan.count(PROVED) as u64)
        );
        if scan.count(UNPROVED) > 0 {
            let unproved = count(scan.count(UNPROVED) as u64);
            words += &format!(" For {unproved} more, Pulsar does not show how long.");
        }
        blocks.push(text(words, TextStyle::Sentence));
    }
    let mut tools = Vec::new();
    if is_still && scan.count(PROVED) > 0 {
        tools.push(match selection.all {
            true => link("Select none", Selection::default().link(cx), LinkStyle::Button),
            false => link(
                "Select all that are proved",
                Selection::everything().link(cx),
                LinkStyle::Button,
            ),
        });
    }
    if is_still && !bulk.items.is_empty() {
        match cx.view.flag(Param::Fix) {
            true => blocks.push(card("What would happen", bulk::outcome(cx, bulk).await?)),
            false => {
                let label = format!("Clean up {}…", count(ticked as u64));
                tools.push(link(label, cx.with(&[(Param::Fix, "true")]), LinkStyle::Primary));
            }
        }
    }
    let row = |own: &Candidate| {
        let mut row = own.row();
        row.cells
            .insert(0, selection.cell(cx, &row_key(own), own.is_proved, &own.item.to_string()));
        row
    };
    let tools = (!tools.is_empty()).then(|| group(Layout::Actions, tools));
    blocks.extend(scan.view_with(
        cx,
        "Unused",
        &["Pick", "Name", "Kind", "At stake#", "Evidence"],
        wanted,
        tools,
        &row,
    ));
    Ok(scan.screen(cx, wanted, blocks))
}
