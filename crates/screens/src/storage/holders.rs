//! What holds each topic's bytes, and what would free them.

use super::shares;
use crate::context::ScreenContext;
use crate::parts::{card, columns, facts, row_action, rows, table, table_card, text, topic_cell};
use crate::scans::{self, Scanned};
use pulsarscope_client::transport::boxed;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::storage::{EXPIRED, Holder, Holding};
use pulsarscope_core::internal::units::{capitalised, count, size};
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Cell, Row, Screen, TextStyle, links};
use pulsarscope_service::storage::{self, TopicStorage};
use pulsarscope_survey::SurveyFilter;

fn stored(own: &TopicStorage) -> String {
    format!("{}{}", if own.is_lower_bound { "at least " } else { "" }, size(own.bytes as f64))
}

impl Scanned for TopicStorage {
    const KINDS: &[(&str, &str)] = &[("", "Topics")];

    fn kind(&self) -> usize {
        0
    }

    fn is_news(&self, _: &[Self]) -> bool {
        false
    }

    fn size(&self) -> Option<u64> {
        Some(self.bytes)
    }

    fn row(&self) -> Row {
        let (name, largest) = (self.topic.to_string(), self.held_by.first());
        let cells = vec![
            Cell {
                href: Some(links::to(Page::Storage, &[(Param::Topic, &name)])),
                ..topic_cell(&self.topic)
            },
            Cell::figure(Some(stored(self))),
            Cell::plain(largest.map(|own| capitalised(&own.holder())).unwrap_or_default(), "prose"),
            Cell::plain(largest.map(Holding::remedy).unwrap_or_default(), "quiet prose"),
        ];
        Row { key: name, cells }
    }
}

fn remedy(topic: &TopicName, own: &Holding) -> Cell {
    let name = topic.to_string();
    let place = (Param::Topic, name.as_str());
    match own.kind {
        Holder::Subscription => {
            row_action("Clear…", links::task("clear", &[place, (Param::Subscription, &own.name)]))
        }
        Holder::Replication => row_action("Why is it behind?", links::replication(&own.name)),
        Holder::Compaction => row_action("Compact…", links::task("compact", &[place])),
        Holder::Retention if own.name != EXPIRED => {
            row_action("Change…", links::change("retention", &[place]))
        }
        Holder::NotLoaded => row_action("Load…", links::task("load-topic", &[place])),
        _ => Cell::default(),
    }
}

fn of_topic(cx: &ScreenContext<'_>, own: &TopicStorage) -> Vec<Block> {
    let holder = own
        .held_by
        .first()
        .filter(|first| first.kind != Holder::NotLoaded && first.name != EXPIRED);
    let most = holder.map(|first| format!(" Most of it is held by {}.", first.holder()));
    let on_disk = own
        .disk_bytes
        .map_or_else(|| "not known".to_owned(), |bytes| format!("about {}", size(bytes as f64)));
    let figures = facts(vec![
        ("One copy", stored(own)),
        ("Of that, offloaded", size(own.offloaded_bytes as f64)),
        ("On the bookies, with every copy", on_disk),
        ("Growth", shares::growth(cx, &Subject::Topic(own.topic.clone())).text),
    ]);
    let row = |holding: &Holding| {
        let name = Cell::plain(capitalised(&holding.holder()), "");
        vec![
            name,
            Cell::measure(Some(holding.bytes as f64), size),
            Cell::plain(holding.remedy(), "prose"),
            remedy(&own.topic, holding),
        ]
    };
    let holders = table(
        "Held by",
        columns(&["Held by"], &["Holds"], &["What would free it", "Action"]),
        rows(own.held_by.iter().map(row)),
        "It holds nothing.",
    );
    let timing = "Several can hold the same bytes. By default Pulsar trims every 2 minutes, and bookies give the room back to their disks from 15 minutes to a day later.";
    vec![
        text(
            format!("It stores {}.{}", stored(own), most.unwrap_or_default()),
            TextStyle::Sentence,
        ),
        table_card("What holds it", Vec::new(), holders, []),
        text(timing, TextStyle::Quiet),
        card("Where it is", vec![figures]),
    ]
}

pub async fn screen(
    cx: &ScreenContext<'_>,
    area: &SurveyFilter,
    wanted: bool,
    mut blocks: Vec<Block>,
) -> Screen {
    let next = |from: Option<String>| {
        boxed(
            async move { storage::batch(cx.client(), cx.surveyor(), area, from.as_deref()).await },
        )
    };
    let scan = cx.screens.sizes.advance(&scans::key(cx, area, ""), wanted, next).await;
    match (area, scan.rows.first()) {
        (SurveyFilter::Topic(_), Some(own)) => {
            blocks.extend(of_topic(cx, own));
            return scan.screen(cx, wanted, blocks);
        }
        (SurveyFilter::Topic(_), None) => {}
        _ => {
            let (bytes, shares) = shares::blocks(cx, area, &scan.rows);
            let unreported = cx
                .surveyor()
                .survey()
                .coverage(area)
                .left_out(pulsarscope_core::internal::load::Metric::Clients);
            let (least, lacking) = match (unreported, scan.done) {
                (0, _) => ("", String::new()),
                (_, true) => {
                    ("At least ", " What is not loaded does not show its last ledger.".to_owned())
                }
                (left, false) => (
                    "At least ",
                    format!(
                        " Topics or partitions that are not loaded, {} in all, count once they are checked.",
                        count(left as u64)
                    ),
                ),
            };
            blocks.push(text(
                format!("{least}{} is stored, counting one copy.{lacking}", size(bytes as f64)),
                TextStyle::Sentence,
            ));
            blocks.extend(shares);
        }
    }
    blocks.extend(scan.view(
        cx,
        "What holds it",
        &["Topic", "Stored#", "Most is held by", "What would free that"],
        wanted,
        None,
    ));
    scan.screen(cx, wanted, blocks)
}
