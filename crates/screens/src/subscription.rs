//! One subscription: why it is stuck, its trend, its consumers and its partitions.

use crate::context::ScreenContext;
use crate::history::charts::{self, Now};
use crate::parts::{
    self, group, head, link, notice, notice_with, sentence, table, table_card, text, trail,
};
use crate::topic::messages::letters;
use crate::topic::part_title;
use crate::{failover, findings, functions, subscriptions};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Backlog, Finding, Look, hash_shares, traffic_shares};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::stats::{ConsumerStats, SubscriptionStats};
use pulsarscope_core::internal::units::{
    age, count, entries, percent, plural, rate, short_list, size,
};
use pulsarscope_engine::moments::Zone;
use pulsarscope_history::{Figure, Figures, Subject};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Column, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::doctor::Inspection;
use pulsarscope_survey::SurveyFilter;

const CONSUMERS_SHOWN: usize = 100;

type Seen<'a> = (&'a Look, &'a SubscriptionStats);

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (topic, name) = (cx.topic()?, cx.text(Param::Subscription));
    let inspection = cx.inspect(&topic).await?;
    let seen: Vec<Seen<'_>> = inspection
        .looks
        .iter()
        .filter_map(|look| Some((look, look.stats.subscriptions.get(name)?)))
        .collect();
    let tab = links::topic_tab(&topic, "subscriptions", &[]);
    let steps = vec![
        ("subscriptions".to_owned(), links::page(Page::Subscriptions)),
        (format!("{}/{}", topic.namespace(), topic.local_name()), tab),
    ];
    let function = functions::on_topic(cx, &topic).into_iter().find(|own| own.reads(&topic, name));
    let owner = function.map(|own| {
        link(format!("of {}", own.name.with_kind()), links::function(&own.name), LinkStyle::Plain)
    });
    let beside = owner.into_iter().chain(tools(cx, &topic, name, &seen)).collect();
    let mut blocks = vec![trail(steps), head(name, beside), Block::Result];
    match (&inspection.failure, seen.is_empty()) {
        (Some(failure), true) => return Err(failure.clone()),
        // The page keeps what it showed last.
        (_, true)
            if inspection.parts.iter().all(|part| part.state == BundleState::Unknown)
                && cx.memory.flag("seen") =>
        {
            return Err(Error::new(
                ErrorKind::Unreachable,
                format!("the broker of {topic} does not answer"),
            ));
        }
        (_, true) if inspection.looks.is_empty() => {
            blocks.push(notice(Tone::Info, "The topic is not known to be loaded.", "Asking about its subscriptions would load it. Brokers report a newly loaded topic within about a minute."));
        }
        (_, true) => {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{topic} has no subscription `{name}`"),
            ));
        }
        (failure, false) => {
            blocks.extend(failure.iter().map(|error| {
                notice(Tone::Warning, "A partition did not answer.", sentence(&error.to_string()))
            }));
            blocks.extend(absences(&inspection, &topic, name, &seen));
            blocks.extend([
                diagnosis(cx, &inspection, &topic, name),
                measures(cx, &inspection, &topic, name, &seen).await,
                consumers(&topic, &seen, &cx.zone()),
                partitions(&inspection, &topic, name, &seen),
            ]);
            blocks.extend(replication(cx, &topic, name).await);
        }
    }
    Ok(Screen { blocks, refresh: Refresh::Live, memory: format!("seen={}", !seen.is_empty()) })
}

/// Pulsar does not replicate a scalable topic.
async fn replication(cx: &ScreenContext<'_>, topic: &TopicName, name: &str) -> Option<Block> {
    (!topic.is_scalable()).then_some(())?;
    Some(match failover::positions(cx, topic).await {
        Ok(positions) => failover::card(cx, topic, name, &positions),
        Err(error) => {
            notice(Tone::Info, "Its replication was not read.", sentence(&error.to_string()))
        }
    })
}

/// A partition that comes back after its deletion has no subscriptions until a consumer connects.
fn absences(
    inspection: &Inspection,
    topic: &TopicName,
    name: &str,
    seen: &[Seen<'_>],
) -> Option<Block> {
    let lacking =
        inspection.looks.iter().filter(|look| !look.stats.subscriptions.contains_key(name));
    let lacking: Vec<String> = lacking.map(partition_name).collect();
    let is_durable = seen.iter().all(|(_, own)| own.is_durable != Some(false));
    let replicated = seen.iter().any(|(_, own)| own.is_replicated == Some(true));
    let repair = links::task(
        "create-subscription",
        &[
            (Param::Topic, &topic.to_string()),
            (Param::Subscription, name),
            (Param::Field("start"), "earliest"),
            (Param::Field("replicated"), if replicated { "true" } else { "" }),
        ],
    );
    // A sealed segment lacks the subscriptions that came after it.
    (is_durable && topic.is_persistent() && !topic.is_scalable() && !lacking.is_empty()).then(
        || {
            notice_with(
                Tone::Warning,
                format!(
                    "It is missing on {}: {}.",
                    plural(lacking.len(), "partition"),
                    short_list(&lacking)
                ),
                "What is published there is not kept for it.",
                vec![link("Create it there…", repair, LinkStyle::Button)],
            )
        },
    )
}

fn tools(cx: &ScreenContext<'_>, topic: &TopicName, name: &str, seen: &[Seen<'_>]) -> Vec<Block> {
    let Some((_, own)) = seen.first() else { return Vec::new() };
    let kinds = [
        own.kind.as_deref().filter(|kind| *kind != "None"),
        (own.is_durable == Some(false)).then_some("not durable"),
    ];
    let kinds = kinds.into_iter().flatten().map(|kind| Block::Tag(Tag::new(kind, "")));
    kinds.chain(letters::of_subscription(cx, topic, name)).chain(actions(topic, name)).collect()
}

fn actions(topic: &TopicName, name: &str) -> Vec<Block> {
    let of = [(Param::Topic, &*topic.to_string()), (Param::Subscription, name)];
    // A scalable topic has no route for most of them.
    let is_classic = !topic.is_scalable();
    let others = [
        (is_classic, "Unload…", links::unload(topic, name)),
        (is_classic, "Limit its rate…", links::change("subscription-level-dispatch-rate", &of)),
        (is_classic, "Skip…", links::task("skip", &of)),
        (is_classic, "Expire…", links::task("expire", &of)),
        (true, "Clear the backlog…", links::task("clear", &of)),
        (true, "Reset the cursor…", links::task("reset", &of)),
        (true, "Delete…", links::task("delete-subscription", &of)),
    ];
    let others = others.into_iter().filter(|(is_offered, ..)| *is_offered);
    let others = others.map(|(_, label, href)| link(label, href, LinkStyle::Button));
    let cursor = [(Param::From, "cursor"), (Param::Cursor, name)];
    let at_cursor = is_classic.then(|| {
        link(
            "Messages at its cursor",
            links::topic_tab(topic, "messages", &cursor),
            LinkStyle::Button,
        )
    });
    parts::actions(at_cursor, others.collect())
}

fn diagnosis(
    cx: &ScreenContext<'_>,
    inspection: &Inspection,
    topic: &TopicName,
    name: &str,
) -> Block {
    let all = functions::claimed(cx, &inspection.findings);
    let own = all.iter().filter(|finding| finding.subscription.as_deref() == Some(name));
    let mut found: Vec<Block> = own.map(findings::entry).collect();
    if found.is_empty() {
        found.push(text("Nothing is holding it up.", TextStyle::AllWell));
    }
    let unseen = inspection.parts.len() - inspection.looks.len();
    let coverage = (unseen > 0).then(|| {
        text(
            format!(
                "Checked {} of {}",
                inspection.looks.len(),
                plural(inspection.parts.len(), topic.part_noun())
            ),
            TextStyle::Trailing,
        )
    });
    table_card("Diagnosis", coverage.into_iter().collect(), group(Layout::Findings, found), None)
}

/// The backlog in other terms than entries, each of which can be a batch.
fn waiting(backlog: &Backlog, quota: Option<String>, expired: i64) -> Block {
    let known = |words: Option<String>| words.unwrap_or_else(|| "not known".to_owned());
    let mut pairs = vec![
        ("Messages, estimated", known(backlog.messages.map(Backlog::about))),
        ("Size", known(backlog.bytes.map(size))),
    ];
    pairs.extend(backlog.oldest_ms.map(|old| ("Oldest", format!("{} old", age(old)))));
    if backlog.delayed > 0 {
        pairs.push(("Due", entries(backlog.entries - backlog.delayed)));
        pairs.push(("Delayed", entries(backlog.delayed)));
    }
    pairs.extend(quota.map(|when| ("Quota full", when)));
    pairs.extend(
        (expired > 0)
            .then(|| ("Expired", format!("{}, since the topic was loaded", entries(expired)))),
    );
    parts::region(Layout::Measure, "What waits", vec![parts::facts(pairs)])
}

async fn measures(
    cx: &ScreenContext<'_>,
    inspection: &Inspection,
    topic: &TopicName,
    name: &str,
    seen: &[Seen<'_>],
) -> Block {
    let own = inspection.findings.iter().filter(|own| own.subscription.as_deref() == Some(name));
    let quota = own.into_iter().find_map(findings::quota_time);
    let mut trend = None;
    cx.surveyor().survey().each_subscription(&SurveyFilter::Topic(topic.clone()), |own| {
        if own.name == name {
            trend = subscriptions::trend(own.backlog, own.growth, own.rate_out);
        }
    });
    let whole =
        Backlog::total(seen.iter().map(|(look, own)| Backlog::of_subscription(look, name, own)));
    let consumers = seen.iter().map(|(_, own)| own.consumers.len()).max().unwrap_or(0);
    let figures = Figures::default()
        .with(Figure::Backlog, whole.entries as f64)
        .with(
            Figure::Delivered,
            seen.iter().map(|(_, own)| own.msg_rate_out.or_zero()).sum::<f64>(),
        )
        .with(Figure::Consumers, consumers as f64);
    let expired = seen.iter().map(|(_, own)| own.total_msg_expired).fold(0, i64::saturating_add);
    let subject = Subject::Subscription(topic.clone(), name.to_owned());
    charts::section(
        cx,
        &subject,
        Now { figures: Some(figures), trend },
        Some(waiting(&whole, quota, expired)),
    )
    .await
}

fn partition_name(look: &Look) -> String {
    look.name.part_number().map_or_else(|| "—".to_owned(), |index| index.to_string())
}

/// By default a consumer has a hundred small ones, which only their sum says anything about.
fn hash_ranges(consumer: &ConsumerStats, share: Option<String>) -> Cell {
    let ranges = consumer.hash_ranges();
    let ranges = match ranges.len() {
        0 => return Cell::plain("—", "quiet"),
        1..=3 => {
            Vec::from_iter(ranges.iter().map(|[low, high]| format!("{low}–{high}"))).join(", ")
        }
        many => plural(many, "range"),
    };
    Cell::plain(format!("{}: {ranges}", share.unwrap_or_default()), "")
}

fn consumers(topic: &TopicName, seen: &[Seen<'_>], zone: &Zone) -> Block {
    let flags = |own: &SubscriptionStats, consumer: &ConsumerStats| {
        let standby = own
            .active_consumer_name
            .as_ref()
            .is_some_and(|active| *active != consumer.consumer_name);
        let flags = [
            (consumer.available_permits <= 0 && !standby, "no permits", true),
            (consumer.blocked_consumer_on_unacked_msgs, "at the unacknowledged limit", true),
            (consumer.draining_hashes_count > 0, "holds keys that others wait for", true),
            (standby, "standby", false),
        ];
        flags
            .into_iter()
            .filter(|(holds, ..)| *holds)
            .map(|(_, words, is_fault)| (words, is_fault))
            .collect::<Vec<_>>()
    };
    let tag = |(words, is_fault)| Tag::new(words, if is_fault { "warning flagged" } else { "" });
    let mut rows = Vec::new();
    let by_key = seen.iter().any(|(_, own)| own.kind.as_deref() == Some("Key_Shared"));
    for (look, own) in seen {
        let (of_messages, of_hashes) = (traffic_shares(own), hash_shares(own));
        for (index, consumer) in own.consumers.iter().enumerate() {
            let quiet = |words: &Option<String>| {
                Cell::plain(
                    words.as_deref().unwrap_or_default().trim_start_matches('/'),
                    "name quiet",
                )
            };
            let since = consumer.connected_since.as_ref().map(|time| zone.show_written(time));
            let share = |all: &Option<Vec<f64>>| all.as_ref()?.get(index).copied().map(percent);
            let mut cells = vec![
                Cell::plain(&consumer.consumer_name, "name"),
                Cell::plain(partition_name(look), "figure"),
                quiet(&consumer.address),
                quiet(&since),
                Cell::figure(Some(count(consumer.available_permits))),
                Cell::figure(Some(count(consumer.unacked_messages))),
                Cell::figure(consumer.msg_rate_out.0.map(rate)),
                Cell::figure(share(&of_messages)),
            ];
            cells.extend(by_key.then(|| hash_ranges(consumer, share(&of_hashes))));
            cells.push(Cell::tags(flags(own, consumer).into_iter().map(tag).collect()));
            let is_flagged = flags(own, consumer).iter().any(|(_, is_fault)| *is_fault);
            rows.push((is_flagged, Row { key: format!("{} {index}", look.name), cells }));
        }
    }
    // Those to blame come first, so that they are never among the ones left out.
    rows.sort_by_key(|(is_flagged, _)| !is_flagged);
    let mut rows: Vec<Row> = rows.into_iter().map(|(_, row)| row).collect();
    let cut = (rows.len() > CONSUMERS_SHOWN).then(|| {
        text(
            format!(
                "The first {CONSUMERS_SHOWN} of {} are shown.",
                plural(rows.len(), "connection")
            ),
            TextStyle::Hint,
        )
    });
    rows.truncate(CONSUMERS_SHOWN);
    let columns = [
        Column::plain("Consumer"),
        Column::figure(part_title(topic)),
        Column::plain("Address"),
        Column::plain("Connected since"),
    ];
    let columns = columns
        .into_iter()
        .chain(["Permits", "Unacknowledged", "Delivered", "Share"].map(Column::figure))
        .chain(by_key.then(|| Column::plain("Hash ranges")))
        .chain([Column::plain("State")])
        .collect();
    table_card(
        "Consumers",
        Vec::new(),
        table("Consumers", columns, rows, "No consumer is connected."),
        cut,
    )
}

fn partitions(inspection: &Inspection, topic: &TopicName, name: &str, seen: &[Seen<'_>]) -> Block {
    let row = |(look, own): &Seen<'_>| {
        let position = |position: Option<pulsarscope_core::internal::stats::Position>| {
            Cell::plain(position.map_or_else(|| "—".to_owned(), |at| at.to_string()), "name")
        };
        let holds = |finding: &&Finding| {
            finding.subscription.as_deref() == Some(name)
                && look.name.part_number().is_none_or(|index| finding.partitions.contains(&index))
        };
        let causes = inspection
            .findings
            .iter()
            .filter(holds)
            .map(|finding| findings::tag(finding, &finding.headline));
        let owner = inspection
            .parts
            .iter()
            .find(|part| part.name == look.name)
            .and_then(|part| part.owner.clone());
        let cells = vec![
            Cell::plain(look.name.local_name(), "name"),
            Cell::plain(owner.unwrap_or_default(), "name quiet"),
            Cell::figure(Some(count(own.msg_backlog))),
            Cell::figure(look.stats.msg_rate_in.0.map(rate)),
            Cell::figure(own.msg_rate_out.0.map(rate)),
            position(look.internal.as_ref().and_then(|internal| internal.acknowledged(name))),
            position(look.internal.as_ref().and_then(|internal| internal.last_entry())),
            Cell::tags(causes.collect()),
        ];
        Row { key: look.name.to_string(), cells }
    };
    let columns = [part_title(topic), "Broker"]
        .map(Column::plain)
        .into_iter()
        .chain(["Backlog", "Published", "Delivered"].map(Column::figure));
    let columns =
        columns.chain(["Acknowledged up to", "Last entry", "State"].map(Column::plain)).collect();
    let title = format!("{}s", part_title(topic));
    table_card(&title, Vec::new(), table(&title, columns, seen.iter().map(row).collect(), ""), None)
}
