//! A topic's ledgers, and the cursors in them.

use super::ledger_details::Details;
use super::{answered, awake, partition_cell, read_each};
use crate::columns::{ListColumn, keyed};
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, notice, rows};
use pulsarscope_client::{Error, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::decode;
use pulsarscope_core::internal::stats::{InternalStats, is_internal_cursor};
use pulsarscope_core::internal::units::{count, size};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Cell, LinkStyle, Refresh, Screen, Tag, Tone, links};

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    if !topic.is_persistent() {
        return Ok(parts::screen(
            Refresh::Never,
            vec![notice(Tone::Info, "", "A non-persistent topic has no ledgers and no cursors.")],
        ));
    }
    let (parts, mut blocks) = awake(cx, cx.parts(&topic).await?, "Its ledgers and cursors")?;
    let reports = answered(
        read_each::<InternalStats>(cx, routes::INTERNAL_STATS, &parts).await,
        &mut blocks,
    )?;
    let details = match cx.text(Param::Show) {
        "cursors" => Details::default(),
        _ => Details::read(cx, &reports, &mut blocks).await,
    };
    let later = [ListColumn::figure("age", "Closed"), ListColumn::text("bookies", "Bookies")];
    let first = keyed(
        &[("ledger", "Ledger"), ("state", "State")],
        &[("partition", "Partition"), ("entries", "Entries"), ("size", "Size")],
        &[],
    );
    let lists = [
        (
            "",
            "Ledgers",
            [first, later.into()].concat(),
            reports.iter().flat_map(|(part, own)| ledgers(part, own, &details)).collect(),
            "It has no ledger.",
        ),
        (
            "cursors",
            "Cursors",
            keyed(
                &[
                    ("cursor", "Cursor"),
                    ("acknowledged-up-to", "Acknowledged up to"),
                    ("next-to-read", "Next to read"),
                    ("last-entry", "Last entry"),
                ],
                &[("partition", "Partition"), ("gaps", "Gaps")],
                &[],
            ),
            reports.iter().flat_map(|(part, own)| cursors(part, own)).collect::<Vec<_>>(),
            "It has no cursor.",
        ),
    ];
    let (switcher, chosen) = cx.switcher(
        "Show",
        Param::Show,
        &lists.each_ref().map(|(key, label, _, cells, _)| {
            (*key, format!("{label} {}", count(cells.len() as u64)))
        }),
    );
    let list = lists.into_iter().nth(chosen).filter(|_| !reports.is_empty());
    blocks.extend(list.map(|(_, label, columns, cells, empty)| {
        let holders = links::to(Page::Storage, &[(Param::Topic, &topic.to_string())]);
        ListView::new(label, columns, empty)
            .tools(
                vec![switcher],
                vec![parts::link("What holds its bytes?", holders, LinkStyle::Button)],
            )
            .of_all(cx, rows(cells))
    }));
    Ok(parts::screen(Refresh::Live, blocks))
}

fn ledgers(part: &TopicName, internal: &InternalStats, details: &Details) -> Vec<Vec<Cell>> {
    let newest_first = internal.filled_ledgers().rev().enumerate();
    newest_first
        .map(|(index, ledger)| {
            let state = match index {
                0 => Tag::new("open", "good"),
                _ if ledger.offloaded => Tag::new("offloaded", "from-topic-local"),
                _ => Tag::new("closed", ""),
            };
            let first = (ledger.entries > 0).then(|| {
                links::topic_tab(
                    part,
                    "messages",
                    &[(Param::From, "id"), (Param::At, &format!("{}:0", ledger.ledger_id))],
                )
            });
            let id = Cell { href: first, ..Cell::plain(ledger.ledger_id.to_string(), "name") };
            vec![
                id,
                Cell::tags(vec![state]),
                partition_cell(part),
                Cell::count(ledger.entries),
                Cell::measure(Some(ledger.size as f64), size),
                // Pulsar gives an open ledger the time of its last write.
                if index == 0 { Cell::figure(None) } else { details.age_cell(ledger.ledger_id) },
                details.bookies_cell(ledger.ledger_id),
            ]
        })
        .collect()
}

fn cursors(part: &TopicName, internal: &InternalStats) -> Vec<Vec<Cell>> {
    let position = |text: &Option<String>| Cell::plain(text.as_deref().unwrap_or("—"), "name");
    let row = |(key, cursor): (&String, &pulsarscope_core::internal::stats::CursorStats)| {
        let name = decode(key).unwrap_or_else(|| key.clone());
        let href = (!is_internal_cursor(&name)).then(|| links::subscription(part, &name));
        let positions =
            [&cursor.mark_delete_position, &cursor.read_position, &internal.last_confirmed_entry]
                .map(position);
        [Cell { href, ..Cell::plain(name, "name") }]
            .into_iter()
            .chain(positions)
            .chain([
                partition_cell(part),
                Cell::count(cursor.total_non_contiguous_deleted_messages_range),
            ])
            .collect()
    };
    internal.cursors.iter().map(row).collect()
}
