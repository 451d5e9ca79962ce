//! A file's differences from the cluster, their effects, and the plan that removes them.

use super::{or_notice, wake_offer};
use crate::context::{PAGE_SIZE, ScreenContext};
use crate::parts::{card, columns, notice, region, rows, table, table_card, text, topic_cell};
use crate::tasks::{Form, consequences, in_sight};
use pulsarscope_client::Error;
use pulsarscope_core::internal::units::{count, plural, sentence};
use pulsarscope_engine::Request;
use pulsarscope_engine::settings::{self, Apply, Comparison, Declared, Difference, TopicEffect};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Layout, Tag, TextStyle, Tone};
use std::collections::BTreeSet;

pub fn value_cell(value: Option<&String>) -> Cell {
    value.map_or_else(|| Cell::plain("—", "quiet"), |value| Cell::plain(value, "prose"))
}

pub fn name_cells(own: &Difference) -> Vec<Cell> {
    let subject = own.subject.to_string();
    vec![
        Cell::plain(subject.strip_prefix("persistent://").unwrap_or(&subject), "name"),
        Cell::plain(own.key_name(), "name"),
    ]
}

fn effects_card(effects: &[TopicEffect]) -> Block {
    let row = |own: &TopicEffect| {
        let key = own
            .subscription
            .as_ref()
            .map_or_else(|| own.key.to_owned(), |name| format!("{} of {name}", own.key));
        let doubt = (!own.certain).then(|| Tag::new("unless it has its own", "from-unknown"));
        let findings = own.findings.iter().map(|headline| Tag::new(headline, "warning"));
        let to = Cell {
            tags: doubt.into_iter().chain(findings).collect(),
            ..Cell::plain(&own.to, "prose")
        };
        vec![topic_cell(&own.topic), Cell::plain(key, "name"), Cell::plain(&own.from, "prose"), to]
    };
    // What needs a look comes first, since not all may fit.
    let mut ordered = Vec::from_iter(effects);
    ordered.sort_by_key(|own| own.findings.is_empty());
    let topics = BTreeSet::from_iter(effects.iter().map(|own| &own.topic)).len();
    let titles = columns(&["Topic", "Policy", "Now", "Then"], &[], &[]);
    let all = table(
        "Effective values",
        titles,
        rows(ordered.into_iter().take(PAGE_SIZE).map(row)),
        "No existing topic's effective value would change.",
    );
    let cut = (effects.len() > PAGE_SIZE).then(|| {
        text(
            format!(
                "These are {PAGE_SIZE} of {}. `pulsarscope diff` lists all.",
                count(effects.len() as u64)
            ),
            TextStyle::Hint,
        )
    });
    table_card(
        "Effective values",
        vec![text(format!("{} would change", plural(topics, "topic")), TextStyle::Trailing)],
        all,
        cut,
    )
}

/// The plan with its button, and what it would do to each topic.
pub async fn outcome(
    cx: &ScreenContext<'_>,
    apply: Apply,
    comparison: &Comparison,
) -> Result<Vec<Block>, Error> {
    let plan = match settings::planned(&cx.engine(), &apply, comparison).await {
        Ok(plan) if plan.is_empty() => {
            let warnings = plan.warnings.iter().map(|warning| notice(Tone::Warning, "", warning));
            let blocks = [text(&plan.summary, TextStyle::Sentence)].into_iter().chain(warnings);
            return Ok(vec![card("What would happen", blocks.collect())]);
        }
        Ok(plan) => plan,
        Err(error) => {
            let refusal = notice(
                Tone::Danger,
                "It cannot be applied.",
                sentence(&Error::from(error).to_string()),
            );
            return Ok(vec![card("What would happen", vec![refusal])]);
        }
    };
    let effects = settings::effects(cx.client(), &apply, comparison).await?;
    let has_policies =
        comparison.differences.iter().any(|own| matches!(own.key, settings::Key::Policy(..)));
    let offer = card("What would happen", consequences(cx, Request::Apply(apply), plan).await);
    Ok([offer].into_iter().chain(has_policies.then(|| effects_card(&effects))).collect())
}

async fn of_file(cx: &ScreenContext<'_>, apply: Apply) -> Result<Vec<Block>, Error> {
    let comparison = settings::compare(cx.client(), &apply.settings, apply.wake).await?;
    let row = |own: &Difference| {
        let fate = match (&own.kept, own.is_removal() && !apply.prune) {
            (Some(_), _) => Some(Tag::new("cannot change", "warning")),
            (None, true) => Some(Tag::new("stays", "")),
            (None, false) => None,
        };
        let to = Cell { tags: Vec::from_iter(fate), ..value_cell(own.to.as_ref()) };
        [name_cells(own), vec![value_cell(own.from.as_ref()), to]].concat()
    };
    let (offset, pager) = cx.pager(comparison.differences.len());
    let shown = rows(comparison.differences.iter().skip(offset).take(PAGE_SIZE).map(row));
    let all = table(
        "Differences",
        columns(&["Subject", "Key", "In the cluster", "In the file"], &[], &[]),
        shown,
        "",
    );
    let mut blocks = Vec::from_iter(wake_offer(cx, comparison.asleep));
    blocks.extend(
        (!comparison.differences.is_empty())
            .then(|| table_card("Differences", Vec::new(), all, pager)),
    );
    blocks.extend(outcome(cx, apply, &comparison).await?);
    Ok(blocks)
}

pub async fn blocks(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let mut form = Form::new(cx);
    let read = |typed: &str| {
        let mut declared = Declared::default();
        declared.read("the file", typed.as_bytes())?;
        let namespaces = declared.namespaces.keys().map(|name| name.tenant());
        declared
            .tenants
            .keys()
            .map(String::as_str)
            .chain(namespaces)
            .try_for_each(|tenant| in_sight(cx, tenant))?;
        Ok(declared)
    };
    let declared = form
        .ask("file", "File")
        .example("Paste or drop what an export wrote")
        .lines()
        .private()
        .untrimmed()
        .required(read);
    let prune = form.ask("prune", "Remove what the file lacks").flag();
    let mut blocks = vec![region(Layout::Card, "Form", form.blocks)];
    if let Some(settings) = declared {
        let apply = Apply { settings, prune, wake: cx.view.flag(Param::Wake), only: None };
        blocks.extend(or_notice(of_file(cx, apply).await)?);
    }
    Ok(blocks)
}
