//! The messages that a skip would drop, for a caller who may read them.

use crate::context::ScreenContext;
use crate::parts::{columns, group, notice, rows, sentence, table, text};
use crate::topic::payload::{self, Format};
use crate::topic::reading::{Item, Start, read_up_to};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_engine::request::Subscription;
use pulsarscope_engine::subscription::{Dropped, entries};
use pulsarscope_protocol::screen::{Block, Cell, Layout, Row, TextStyle, Tone};
use pulsarscope_survey::Partition;

const ENTRIES_SHOWN: usize = 24;
const PREVIEW_CHARS: usize = 240;

/// Entries that follow one another in a partition.
struct Span<'a> {
    part: &'a Partition,
    entries: Vec<Position>,
}

#[derive(Default)]
struct Excerpt {
    blocks: Vec<Block>,
    /// How many messages the entries hold, if every one was read and taken apart.
    messages: Option<usize>,
}

fn row(item: &Item) -> Row {
    let line = |bytes: &[u8], decoded| {
        payload::in_line(bytes, decoded, Format::Best).chars().take(PREVIEW_CHARS).collect()
    };
    let decoded = item.decoded.as_ref().and_then(|decoded| decoded.as_deref().ok());
    let value: String = match item.entry.caveat.and_then(|own| own.label(item.entry.batch_size)) {
        Some(words) => words,
        None => item.message.payload.as_ref().map_or("null".to_owned(), |own| line(own, decoded)),
    };
    let key = item.message.key.as_ref().map(|key| line(key, None)).unwrap_or_default();
    let cells = vec![
        Cell::plain(item.id(), "name"),
        Cell::wrapped(key, "name narrow"),
        Cell::wrapped(value, "name wide"),
    ];
    Row { key: item.id(), cells }
}

/// `spans` are the first of `total` entries.
async fn read(cx: &ScreenContext<'_>, spans: &[Span<'_>], total: u64) -> Excerpt {
    let Some(first) = spans.first() else { return Excerpt::default() };
    let scope = Scope::Tenant(first.part.name.namespace().tenant());
    if let Err(why) =
        cx.guard.rights.check(Demand { messages: true, ..Demand::new(Role::Viewer, scope) })
    {
        let blocks = vec![text(format!("Their contents are not shown: {why}."), TextStyle::Quiet)];
        return Excerpt { blocks, messages: None };
    }
    let (mut items, mut notices, mut is_whole) = (Vec::new(), Vec::new(), true);
    for span in spans {
        let Some(start) = span.entries.first().copied().map(Start::From) else { continue };
        match read_up_to(cx, std::slice::from_ref(span.part), &start, span.entries.len()).await {
            Ok(reading) => {
                is_whole = !reading.cut_short;
                notices.extend(reading.notices);
                items.extend(
                    reading.items.into_iter().filter(|item| span.entries.contains(&item.position)),
                );
            }
            Err(error) => {
                is_whole = false;
                notices.push(notice(
                    Tone::Warning,
                    "The messages could not be read.",
                    sentence(&error.to_string()),
                ));
            }
        }
        if !is_whole {
            break;
        }
    }
    let shown = items.chunk_by(|a, b| a.position == b.position).count() as u64;
    let is_counted =
        is_whole && shown == total && items.iter().all(|item| item.entry.caveat.is_none());
    let listing = (shown > 0).then(|| {
        let columns = columns(&["Id", "Key", "Payload"], &[], &[]);
        group(
            Layout::Excerpt,
            vec![table("Messages that are dropped", columns, items.iter().map(row).collect(), "")],
        )
    });
    let cut = (0 < shown && shown < total).then(|| {
        text(
            format!("Only the first {shown} of {} entries are shown.", count(total)),
            TextStyle::Quiet,
        )
    });
    Excerpt {
        blocks: listing.into_iter().chain(cut).chain(notices).collect(),
        messages: is_counted.then_some(items.len()),
    }
}

fn by_partition(all: &[Dropped]) -> Block {
    let row = |own: &Dropped| {
        vec![
            Cell::plain(own.part.name.local_name(), "name"),
            Cell::count(own.entries),
            Cell::plain(own.ids(), "name prose"),
        ]
    };
    let columns = columns(&["Partition"], &["Entries"], &["Ids"]);
    group(
        Layout::Excerpt,
        vec![table("Entries that are dropped", columns, rows(all.iter().map(row)), "")],
    )
}

/// A skip's summary, and all that can be shown of what it drops.
pub async fn dropped(
    cx: &ScreenContext<'_>,
    subscription: &Subscription,
    all: &[Dropped],
) -> Vec<Block> {
    let (mut spans, mut left) = (Vec::new(), ENTRIES_SHOWN);
    for own in all {
        let first: Vec<Position> = own.positions().take(left).collect();
        left -= first.len();
        let runs = first.chunk_by(|a, b| a.next() == *b);
        spans.extend(runs.map(|run| Span { part: &own.part, entries: run.to_vec() }));
    }
    let total = all.iter().map(|own| own.entries).sum();
    let shown = read(cx, &spans, total).await;
    let amount = match shown.messages {
        Some(messages) if messages as u64 == total => plural(messages, "message"),
        Some(messages) => format!("{} in {}", plural(messages, "message"), entries(total)),
        None => entries(total),
    };
    let is_batched = shown.messages.is_none_or(|messages| messages as u64 != total);
    let mut blocks = vec![text(Dropped::summary(all, subscription, &amount), TextStyle::Sentence)];
    blocks.extend((all.len() > 1).then(|| by_partition(all)));
    blocks.extend(shown.blocks);
    blocks.extend(
        is_batched.then(|| {
            text("A batch is one entry, and goes with all its messages.", TextStyle::Quiet)
        }),
    );
    blocks
}
