//! A topic's rates and sizes over time, and who is connected to it.

use super::{answered, awake, part_title, partition_cell, read_each};
use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::findings;
use crate::history::charts::{self, Now};
use crate::list_view::ListView;
use crate::parts::{self, group, rows};
use pulsarscope_client::{Error, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::Stage;
use pulsarscope_core::internal::stats::TopicStats;
use pulsarscope_core::internal::units::{age, count, rate, throughput};
use pulsarscope_engine::moments::Zone;
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Layout, Refresh, Screen, Tag, links};

type Reports<'a> = [(&'a TopicName, TopicStats)];

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let (parts, mut blocks) = awake(cx, cx.parts(&topic).await?, "Its clients")?;
    let reports = answered(read_each(cx, routes::STATS, &parts).await, &mut blocks)?;
    blocks.extend(diagnosis(cx, &topic).await);
    let subject = Subject::Topic(topic.clone());
    blocks.push(charts::section(cx, &subject, Now::of(cx, &subject), None).await);
    if reports.is_empty() {
        return Ok(parts::screen(Refresh::Live, blocks));
    }
    let lists = [
        (
            "",
            "Producers",
            keyed(
                &[
                    ("producer", "Producer"),
                    ("address", "Address"),
                    ("connected-since", "Connected since"),
                    ("client", "Client"),
                ],
                &[
                    ("partition", part_title(&topic)),
                    ("published", "Published"),
                    ("throughput", "Throughput"),
                ],
                &[],
            ),
            producers(&reports, &cx.zone()),
            "No producer is connected.",
        ),
        (
            "consumers",
            "Consumers",
            keyed(
                &[
                    ("consumer", "Consumer"),
                    ("subscription", "Subscription"),
                    ("address", "Address"),
                    ("connected-since", "Connected since"),
                ],
                &[
                    ("partition", part_title(&topic)),
                    ("permits", "Permits"),
                    ("unacknowledged", "Unacknowledged"),
                    ("delivered", "Delivered"),
                ],
                &[],
            ),
            consumers(&reports, &cx.zone()),
            "No consumer is connected.",
        ),
        (
            "replicators",
            "Replicators",
            keyed(
                &[("cluster", "Cluster"), ("state", "State")],
                &[
                    ("partition", part_title(&topic)),
                    ("backlog", "Backlog"),
                    ("delay", "Send delay"),
                    ("sent", "Sent"),
                    ("received", "Received"),
                ],
                &[],
            ),
            replicators(&reports),
            "The topic is on this cluster only.",
        ),
    ];
    let (switcher, chosen) = cx.switcher(
        "Show",
        Param::Show,
        &lists.each_ref().map(|(key, label, _, cells, _)| {
            (*key, format!("{label} {}", count(cells.len() as u64)))
        }),
    );
    blocks.extend(lists.into_iter().nth(chosen).map(|(_, label, columns, cells, empty)| {
        ListView::new(label, columns, empty)
            .tools(vec![switcher], Vec::new())
            .of_all(cx, rows(cells))
    }));
    Ok(parts::screen(Refresh::Live, blocks))
}

/// What holds its producers or replicators up. Each subscription's page has its own.
async fn diagnosis(cx: &ScreenContext<'_>, topic: &TopicName) -> Option<Block> {
    let inspection = cx.inspect(topic).await.ok()?;
    let own = inspection.findings.iter().filter(|finding| finding.stage != Stage::Consumers);
    let found: Vec<Block> = own.map(findings::entry).collect();
    (!found.is_empty())
        .then(|| parts::table_card("Diagnosis", Vec::new(), group(Layout::Findings, found), None))
}

fn connection(address: Option<&String>, since: Option<&String>, zone: &Zone) -> [Cell; 2] {
    [
        address.map(|address| address.trim_start_matches('/').to_owned()),
        since.map(|time| zone.show_written(time)),
    ]
    .map(|words| Cell::plain(words.unwrap_or_default(), "name quiet"))
}

fn producers(reports: &Reports<'_>, zone: &Zone) -> Vec<Vec<Cell>> {
    let all = reports
        .iter()
        .flat_map(|(part, stats)| stats.publishers.iter().map(move |own| (part, own)));
    all.map(|(part, own)| {
        let [address, since] = connection(own.address.as_ref(), own.connected_since.as_ref(), zone);
        let client = Cell::plain(own.client_version.clone().unwrap_or_default(), "quiet");
        vec![
            Cell::plain(&own.producer_name, "name"),
            address,
            since,
            client,
            partition_cell(part),
            Cell::measure(own.msg_rate_in.0, rate),
            Cell::measure(own.msg_throughput_in.0, throughput),
        ]
    })
    .collect()
}

fn consumers(reports: &Reports<'_>, zone: &Zone) -> Vec<Vec<Cell>> {
    let mut cells = Vec::new();
    for (part, stats) in reports {
        for (name, subscription) in &stats.subscriptions {
            cells.extend(subscription.consumers.iter().map(|own| {
                let [address, since] =
                    connection(own.address.as_ref(), own.connected_since.as_ref(), zone);
                let figures = [
                    partition_cell(part),
                    Cell::count(own.available_permits),
                    Cell::count(own.unacked_messages),
                    Cell::measure(own.msg_rate_out.0, rate),
                ];
                [
                    Cell::plain(&own.consumer_name, "name"),
                    Cell::link(name, links::subscription(part, name)),
                    address,
                    since,
                ]
                .into_iter()
                .chain(figures)
                .collect()
            }));
        }
    }
    cells
}

fn replicators(reports: &Reports<'_>) -> Vec<Vec<Cell>> {
    let all = reports.iter().flat_map(|(part, stats)| {
        stats.replication.iter().map(move |(cluster, own)| (part, cluster, own))
    });
    all.map(|(part, cluster, own)| {
        let state = if own.connected {
            Tag::new("connected", "good")
        } else {
            Tag::new("disconnected", "danger flagged")
        };
        let delay = Cell::measure(Some(own.replication_delay_in_seconds as f64), |seconds| {
            age((seconds * 1000.0) as u64)
        });
        vec![
            Cell::plain(cluster, "name"),
            Cell::tags(vec![state]),
            partition_cell(part),
            Cell::count(own.replication_backlog),
            delay,
            Cell::measure(own.msg_rate_out.0, rate),
            Cell::measure(own.msg_rate_in.0, rate),
        ]
    })
    .collect()
}
