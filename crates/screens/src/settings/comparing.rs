//! Two tenants, namespaces, topics or clusters side by side, and the copying of chosen settings.

use super::applying::{name_cells, outcome, value_cell};
use super::{EXAMPLE, or_notice, selected, wake_offer};
use crate::context::{PAGE_SIZE, ScreenContext};
use crate::parts::{columns, link, notice, region, rows, table, table_card, text};
use crate::selection::Selection;
use crate::tasks::Form;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::settings::{self, Apply, Difference, Selected};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Layout, LinkStyle, TextStyle, Tone};
use pulsarscope_service::guard::Guard;

struct Sides {
    /// The caller's way to the cluster that is copied from.
    source: Client,
    /// `None` for the whole of two clusters.
    names: Option<(Selected, Selected)>,
    titles: [String; 2],
    with_topics: bool,
}

fn sides(form: &mut Form<'_>) -> Option<Sides> {
    let cx = form.cx;
    let here = cx.screens.console.name.as_str();
    let clusters = Vec::from_iter(cx.guard.caller.clusters.iter().map(String::as_str));
    let cluster = match clusters.len() > 1 {
        true => form.ask("cluster", "From the cluster").start(here).one_or_none(&clusters)?,
        false => here,
    };
    let other = cx.clusters.iter().find(|own| own.console.name == cluster && cluster != here);
    let source = other.map_or_else(
        || cx.client().clone(),
        |own| Guard::new(own.console.clone(), (*cx.guard.caller).clone()).client(),
    );
    let named = |typed: &str| {
        typed
            .parse::<Selected>()
            .map(|own| (own, typed.to_owned()))
            .map_err(|error| error.to_string())
    };
    let visible = |typed: &str| selected(cx, typed).and_then(|_| named(typed));
    let (from, to) = match other {
        Some(_) => (
            form.ask("from", "From").example("the whole cluster").optional(named),
            form.ask("to", &format!("To, in {here}")).example("the same name").optional(visible),
        ),
        None => (
            form.ask("from", "From").example(EXAMPLE).required(visible).map(Some),
            form.ask("to", "To")
                .example("one of the same kind, which may be new")
                .required(visible)
                .map(Some),
        ),
    };
    let is_topic = matches!(from, Some(Some((Selected::Topic(_), _))));
    let with_topics = is_topic || form.ask("topics", "With the topics").flag();
    let (from, to) = (from?, to?);
    let to = to.or(from.clone());
    let title = |cluster: &str, own: &Option<(Selected, String)>| match (own, other) {
        (Some((_, name)), Some(_)) => format!("{name} in {cluster}"),
        (Some((_, name)), None) => name.clone(),
        (None, _) => cluster.to_owned(),
    };
    let titles = [title(cluster, &from), title(here, &to.clone().filter(|_| from.is_some()))];
    Some(Sides {
        source,
        names: from.zip(to).map(|(from, to)| (from.0, to.0)),
        titles,
        with_topics,
    })
}

async fn compared(cx: &ScreenContext<'_>, sides: Sides) -> Result<Vec<Block>, Error> {
    let (wake, [left, right]) = (cx.view.flag(Param::Wake), &sides.titles);
    let from = Vec::from_iter(sides.names.iter().map(|(from, _)| from.clone()));
    let export = settings::export(&sides.source, &from, sides.with_topics, wake).await?;
    let declared = match &sides.names {
        Some((from, to)) => settings::renamed(export.declared, from, to)?,
        None => export.declared,
    };
    let comparison = settings::compare(cx.client(), &declared, wake).await?;
    let all = &comparison.differences;
    // Only an asleep topic's note is left out, which the offer replaces.
    let of_source = export.notes.iter().take(export.notes.len() - usize::from(export.asleep > 0));
    let mut blocks = Vec::from_iter(wake_offer(cx, export.asleep + comparison.asleep));
    let is_whole = blocks.is_empty() && export.notes.is_empty() && comparison.unread.is_empty();
    blocks.extend(of_source.map(|note| notice(Tone::Warning, "", note)));
    if all.is_empty() {
        let reach = if is_whole { "" } else { " in what was read" };
        blocks.push(notice(
            Tone::Info,
            format!("{right} has all the settings of {left}{reach}."),
            comparison.notes().join(" "),
        ));
        return Ok(blocks);
    }
    let is_new = all.first().is_some_and(|first| {
        first.is_creation()
            && right.contains(first.subject.to_string().trim_start_matches("persistent://"))
    });
    let selection =
        Selection::of(cx).unwrap_or_else(|| Selection { all: is_new, ..Selection::default() });
    // What only the other side has is removed only if it is picked by itself.
    let is_usual = |own: &Difference| !own.is_removal();
    let row = |own: &Difference| {
        let name = format!("{} of {}", own.key_name(), own.subject);
        let pick = if own.kept.is_none() {
            selection.cell(cx, &vec![own.id()], is_usual(own), &name)
        } else {
            Cell::default()
        };
        [
            vec![pick],
            name_cells(own),
            vec![value_cell(own.to.as_ref()), value_cell(own.from.as_ref())],
        ]
        .concat()
    };
    let (offset, pager) = cx.pager(all.len());
    let titles = columns(&["Pick", "Subject", "Key", left, right], &[], &[]);
    let shown =
        table("Differences", titles, rows(all.iter().skip(offset).take(PAGE_SIZE).map(row)), "");
    let other = match selection.all {
        true => link("Select none", Selection::default().link(cx), LinkStyle::Button),
        false => link(
            format!("Select all that {left} has"),
            Selection::everything().link(cx),
            LinkStyle::Button,
        ),
    };
    let lead = match is_new {
        true => format!("{right} does not exist yet."),
        false => format!("{}. Pick those to copy to {right}.", plural(all.len(), "difference")),
    };
    blocks.push(table_card("Differences", vec![text(lead, TextStyle::Lead), other], shown, pager));
    let chosen = all
        .iter()
        .filter(|own| own.kept.is_none() && selection.has(&vec![own.id()], is_usual(own)));
    let only = std::collections::BTreeSet::from_iter(chosen.map(Difference::id));
    if !only.is_empty() {
        blocks.extend(
            outcome(
                cx,
                Apply { settings: declared, prune: true, wake, only: Some(only) },
                &comparison,
            )
            .await?,
        );
    }
    Ok(blocks)
}

pub async fn blocks(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let mut form = Form::new(cx);
    let sides = sides(&mut form);
    let mut blocks = vec![region(Layout::Card, "Form", form.blocks)];
    if let Some(sides) = sides {
        blocks.extend(or_notice(compared(cx, sides).await)?);
    }
    Ok(blocks)
}
