//! Each partition with its bundle and its broker.

use crate::columns::{ListColumn, RATES, keyed};
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, link, notice_with, rows, text};
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_protocol::page::{Page, Param, ScreenName};
use pulsarscope_protocol::screen::{
    Block, Cell, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use pulsarscope_protocol::views::Place;
use pulsarscope_service::locate;
use pulsarscope_survey::Partitions;

/// The screens that show nothing but partitions' contents.
const OF_CONTENTS: [ScreenName; 5] = [
    ScreenName::Subscription,
    ScreenName::TopicMessages,
    ScreenName::TopicStorage,
    ScreenName::TopicSubscriptions,
    ScreenName::TopicTraffic,
];

/// Heads a screen about a topic with the partitions that it lacks, and the repair.
pub async fn with_gaps(
    cx: &ScreenContext<'_>,
    draw: impl Future<Output = Result<Screen, Error>>,
) -> Result<Screen, Error> {
    let is_tab = cx.name.is_some_and(|name| name.page() == Page::Topic);
    let is_of_contents = cx.name.is_some_and(|name| OF_CONTENTS.contains(&name));
    let Some(topic) = cx.topic().ok().filter(|_| is_tab || is_of_contents) else {
        return draw.await;
    };
    cx.guard.require_visible(&cx.view)?;
    cx.screens.console.await_topic_names().await;
    cx.surveyor().confirm_partition_count(&topic).await;
    let partitions = cx.surveyor().survey().partitions(&topic);
    let Some(partitions) = partitions.filter(|own| own.count.missing > 0) else {
        return draw.await;
    };
    let mut screen = if partitions.count.missing == partitions.count.declared && is_of_contents {
        let head = (!is_tab).then(|| parts::head(cx.text(Param::Subscription), Vec::new()));
        parts::screen(Refresh::Live, head.into_iter().collect())
    } else {
        draw.await?
    };
    // A page's own trail and title come first.
    let place = if is_tab { 0 } else { screen.blocks.len().min(2) };
    screen.blocks.insert(place, gaps(&topic, &partitions));
    Ok(screen)
}

fn gaps(topic: &TopicName, partitions: &Partitions) -> Block {
    let repair = links::task("create-missed-partitions", &[(Param::Topic, &topic.to_string())]);
    notice_with(
        Tone::Warning,
        format!("{}.", partitions.shortage()),
        format!(
            "Pulsar deletes the partitions that it finds inactive. This topic lacks {}.",
            partitions.missing_named()
        ),
        vec![link("Create the missing partitions…", repair, LinkStyle::Button)],
    )
}

const FIGURES: [(&str, Metric); 6] = [
    ("Throughput", Metric::Throughput),
    RATES[0],
    RATES[1],
    RATES[2],
    ("Backlog", Metric::Backlog),
    ("Clients", Metric::Clients),
];

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    cx.screens.console.await_topic_names().await;
    let location = locate(cx.surveyor(), &cx.topic()?).await?;
    let row = |place: &Place| {
        let hash = Cell::plain(
            place.hash.map(|hash| format!("{hash:#010x}")).unwrap_or_default(),
            "name quiet",
        );
        let figures = FIGURES.map(|(_, metric)| Cell::metric(metric, place.load));
        let placed = place.cells(links::bundle(place.name.namespace(), place.range));
        [Cell::plain(place.name.local_name(), "name"), hash]
            .into_iter()
            .chain(placed)
            .chain([Cell::loaded(place.loaded)])
            .chain(figures)
            .collect()
    };
    let columns = keyed(
        &[
            ("partition", "Partition"),
            ("hash", "Hash"),
            ("bundle", "Bundle"),
            ("broker", "Broker"),
            ("state", "State"),
        ],
        &[],
        &[],
    );
    let columns =
        [columns, FIGURES.map(|(title, metric)| ListColumn::metric(title, metric)).into()].concat();
    let list =
        ListView::new("Partitions", columns, "").of_all(cx, rows(location.places.iter().map(row)));
    Ok(parts::screen(Refresh::Live, vec![text(location.spread(), TextStyle::Plain), list]))
}
