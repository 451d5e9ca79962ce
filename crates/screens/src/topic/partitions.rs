//! Each partition with its bundle and its broker.

use crate::parts::{self, columns, rows, text};
use crate::sheet::Sheet;
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::console::locate;
use pulsarscope_admin::internal::console::views::Place;
use pulsarscope_admin::internal::screen::{Cell, Refresh, Screen, links};
use pulsarscope_core::internal::load::Metric;

pub async fn screen(visit: &Visit<'_>) -> Result<Screen, Error> {
    visit.desk.console.await_topic_names().await;
    let location = locate(visit.surveyor(), &visit.topic()?).await?;
    let row = |place: &Place| {
        let hash = Cell::plain(
            place.hash.map(|hash| format!("{hash:#010x}")).unwrap_or_default(),
            "name quiet",
        );
        let figures = [Metric::Throughput, Metric::Messages, Metric::Backlog, Metric::Clients]
            .map(|metric| Cell::metric(metric, place.load));
        let placed = place.cells(links::bundle(place.name.namespace(), place.range));
        [Cell::plain(place.name.local_name(), "name"), hash]
            .into_iter()
            .chain(placed)
            .chain([Cell::loaded(place.loaded)])
            .chain(figures)
            .collect()
    };
    let columns = columns(
        &["Partition", "Hash", "Bundle", "Broker", "State"],
        &["Throughput", "Messages", "Backlog", "Clients"],
        &[],
    );
    let list =
        Sheet::new("Partitions", columns, "").of_all(visit, rows(location.places.iter().map(row)));
    Ok(parts::screen(Refresh::Live, vec![text(location.spread(), ""), list]))
}
