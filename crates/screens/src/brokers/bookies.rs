//! The bookies: whether they can take writes, and which of them can be spared.

use crate::columns::{ListColumn, Place, keyed};
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{columns, group, notice, rows, sentence, table, table_card, text};
use pulsarscope_client::Error;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::bookies::{
    Bookie, BookieState, Bookies, DISK_WARNING, Disk, Quorum,
};
use pulsarscope_core::internal::units::{percent, plural, short_list, size};
use pulsarscope_protocol::screen::{Block, Cell, Layout, Tag, TextStyle, Tone};
use std::collections::{BTreeMap, BTreeSet};

type InUse = BTreeMap<Quorum, Vec<NamespaceName>>;

pub async fn tab(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    cx.screens.console.await_topic_names().await;
    let bookies = cx.surveyor().bookies().await?;
    let in_use = cx.surveyor().survey().quorums();
    let unasked = bookies.unasked.iter().map(|why| {
        notice(
            Tone::Info,
            "It is not known which bookies run, since Pulsar lists all that ever joined.",
            sentence(why),
        )
    });
    // Only notices at the top level mark an export as incomplete.
    let answer = group(Layout::Stack, Vec::from_iter(can_write(&bookies, &in_use)));
    let cards = [list(cx, &bookies, &in_use), quorums(&bookies, &in_use)];
    Ok([answer].into_iter().chain(unasked).chain(cards).collect())
}

fn can_write(bookies: &Bookies, in_use: &InUse) -> Option<Block> {
    if let Some(why) = in_use.keys().find_map(|quorum| bookies.shortage(*quorum, None)) {
        return Some(notice(Tone::Danger, "Some namespaces cannot be written.", why));
    }
    (bookies.unasked.is_none() && !in_use.is_empty()).then_some(())?;
    let writable = bookies.count(BookieState::Writable);
    let (tone, copies) = match bookies.under_replicated {
        Some(0) => (Tone::Good, " No ledger is listed as under-replicated.".to_owned()),
        Some(some) => (Tone::Warning, format!(" Under-replicated: {}.", plural(some, "ledger"))),
        None => (Tone::Good, String::new()),
    };
    let detail =
        format!("Writable: {writable} of {}.{copies}", plural(bookies.all.len(), "bookie"));
    Some(notice(tone, "Every namespace's quorum can be met.", detail))
}

fn list(cx: &ScreenContext<'_>, bookies: &Bookies, in_use: &InUse) -> Block {
    let quorums: BTreeSet<Quorum> = in_use.keys().copied().collect();
    let row = |bookie: &Bookie| {
        let kind = match bookie.state {
            BookieState::Writable => "good",
            BookieState::ReadOnly => "warning flagged",
            BookieState::Gone => "danger flagged",
            BookieState::Unknown => "from-unknown",
        };
        let (spare, used) = (bookies.can_spare(bookie, &quorums), bookie.disk.map(Disk::used));
        let verdict = match spare.verdict {
            _ if bookie.state == BookieState::Gone => None,
            Some(true) => Some(Tag::new("yes", "good")),
            Some(false) => Some(Tag::new("no", "warning")),
            None => Some(Tag::new("not known", "from-unknown")),
        };
        let full =
            used.filter(|used| *used >= DISK_WARNING).map(|_| Tag::new("nearly full", "warning"));
        let name = |words: &str| Cell::plain(words, "name");
        vec![
            name(&bookie.id),
            Cell::tags(vec![Tag::new(bookie.state.key(), kind)]),
            name(&bookie.group),
            name(&bookie.rack),
            name(&bookie.host),
            Cell { tags: Vec::from_iter(full), ..Cell::measure(used, percent) },
            Cell::measure(bookie.disk.map(|disk| disk.free), size),
            Cell::tags(Vec::from_iter(verdict)),
            Cell::wrapped(spare.why, "quiet wide"),
        ]
    };
    let mut columns = keyed(
        &[("bookie", "Bookie"), ("group", "Group"), ("rack", "Rack"), ("host", "Host")],
        &[],
        &[],
    );
    if let Some(host) =
        columns.last_mut().filter(|_| bookies.all.iter().all(|own| own.host.is_empty()))
    {
        host.place = Place::ExportOnly;
    }
    columns.insert(1, ListColumn::text("state", "State").exported_last());
    let last = [
        ListColumn::figure("disk-used", "Disk"),
        ListColumn::figure("disk-free", "Free"),
        ListColumn::text("can-take-down", "Can go down"),
        ListColumn::text("why", "Why"),
    ];
    columns.extend(last.map(ListColumn::exported_last));
    ListView::new("Bookies", columns, "No bookie is registered.")
        .of_all(cx, rows(bookies.all.iter().map(row)))
}

fn quorums(bookies: &Bookies, in_use: &InUse) -> Block {
    let row = |(quorum, namespaces): (&Quorum, &Vec<NamespaceName>)| {
        let shortage = bookies.shortage(*quorum, None);
        let state = match (&shortage, &bookies.unasked) {
            (Some(_), _) => Tag::new("cannot be met", "danger flagged"),
            (_, Some(_)) => Tag::new("enough are registered", "from-unknown"),
            _ => Tag::new("can be met", "good"),
        };
        let names = short_list(&Vec::from_iter(namespaces.iter().map(ToString::to_string)));
        vec![
            Cell::plain(quorum.to_string(), "name"),
            Cell::plain(names, "name"),
            Cell::tags(vec![state]),
        ]
    };
    let columns = columns(&["Ensemble, write, ack", "Namespaces", "State"], &[], &[]);
    let table = table(
        "Quorums in use",
        columns,
        rows(in_use.iter().map(row)),
        "No namespace's quorum could be read.",
    );
    let reach = "A topic's own quorum, and a namespace's bookie affinity, are not counted here.";
    table_card("Quorums in use", Vec::new(), table, Some(text(reach, TextStyle::Hint)))
}
