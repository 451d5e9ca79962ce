//! Replication to one other cluster: whether it is connected, how far behind, and why.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::history::charts::{self, Now};
use crate::list_view::ListView;
use crate::parts::{self, group, head, link, notice, rows, table_card, text, topic_cell};
use crate::{findings, subscriptions};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_core::internal::units::{age, count, entries, plural, rate};
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::history::of_remote;
use pulsarscope_survey::{Replication, SurveyFilter};
use std::collections::BTreeMap;

pub async fn screen(cx: &ScreenContext<'_>) -> Screen {
    cx.screens.console.await_topics().await;
    let (area, checkup) = (cx.guard.area(), cx.checkup());
    let remotes = cx.surveyor().survey().remotes(&area);
    let failover = link("Failover readiness", links::page(Page::Failover), LinkStyle::Button);
    let mut blocks = vec![head(
        "Replication",
        vec![text("of loaded topics, to other clusters", TextStyle::Lead), failover],
    )];
    let asked = cx.text(Param::Remote);
    let choices: Vec<(&str, String)> =
        remotes.iter().map(|own| (own.cluster.as_str(), own.cluster.clone())).collect();
    let (switcher, chosen) = cx.switcher("Other cluster", Param::Remote, &choices);
    blocks.extend(
        (remotes.len() > 1 || remotes.iter().any(|own| !["", &own.cluster].contains(&asked)))
            .then(|| group(Layout::Actions, vec![switcher])),
    );
    let remote = remotes.get(chosen).filter(|own| asked.is_empty() || own.cluster == asked);
    let Some(remote) = remote else {
        let whither = if asked.is_empty() { String::new() } else { format!(" to “{asked}”") };
        blocks.push(notice(
            Tone::Info,
            format!("No broker's report has a topic that is replicated{whither}."),
            "Brokers report only loaded topics, and a topic that is not loaded sends nothing.",
        ));
        return parts::screen(Refresh::Live, blocks);
    };
    let known = checkup.iter().flat_map(|checkup| &checkup.findings);
    let known: Vec<&Finding> =
        known.filter(|own| own.remote.as_ref() == Some(&remote.cluster)).collect();
    let oldest = known.iter().filter_map(|own| own.oldest_seconds).max();
    blocks.extend([summary(cx, remote, &known, oldest), Block::Result, measures(cx, remote).await]);
    let decided = known.iter().copied().filter(|own| own.code != Finding::CANNOT_TELL);
    let lines = findings::lines(cx, decided);
    blocks.extend(
        (!lines.is_empty())
            .then(|| table_card("Causes", Vec::new(), group(Layout::Findings, lines), None)),
    );
    blocks.push(topics(cx, remote, &area, &known));
    parts::screen(Refresh::Live, blocks)
}

fn summary(
    cx: &ScreenContext<'_>,
    remote: &Replication,
    known: &[&Finding],
    oldest: Option<u64>,
) -> Block {
    let Replication { cluster, replicators, disconnected, suspect, backlog, .. } = remote;
    let worst = known.iter().map(|own| own.severity).min();
    let oldest = oldest.map(|old| format!(", and the oldest is at least {} old", age(old * 1000)));
    let (tone, headline) = match (suspect, worst) {
        (0, None | Some(Severity::Note)) => {
            (Tone::Good, format!("{cluster} is up to date, but for what is on its way."))
        }
        _ => (
            if worst == Some(Severity::Danger) { Tone::Danger } else { Tone::Warning },
            format!("{cluster} lacks {}{}.", entries(*backlog), oldest.unwrap_or_default()),
        ),
    };
    let made_after = cx.surveyor().survey().figures_made_after();
    let as_of = made_after
        .map(|at| format!(", by figures up to {} old", age(cx.now().saturating_sub(at).max(1000))));
    let connected = format!(
        "{} of {}",
        count((replicators - disconnected) as u64),
        plural(*replicators, "replicator")
    );
    notice(tone, headline, format!("Connected: {connected}{}.", as_of.unwrap_or_default()))
}

async fn measures(cx: &ScreenContext<'_>, remote: &Replication) -> Block {
    let trend = subscriptions::trend(remote.backlog, remote.growth, remote.rate_out);
    let now = Now { figures: Some(of_remote(remote)), trend };
    charts::section(cx, &Subject::Remote(remote.cluster.clone()), now, None).await
}

fn topics(
    cx: &ScreenContext<'_>,
    remote: &Replication,
    area: &SurveyFilter,
    known: &[&Finding],
) -> Block {
    let known: BTreeMap<&TopicName, &Finding> =
        known.iter().filter_map(|own| Some((own.topic.as_ref()?, *own))).collect();
    let is_lagging = |own: &Replication| {
        own.cluster == remote.cluster && (own.backlog > 0 || own.disconnected > 0)
    };
    let mut all = Vec::from_iter(cx.surveyor().survey().replicated_topics(area, is_lagging));
    all.sort_by_key(|(_, own)| std::cmp::Reverse(own.backlog));
    let row = |((topic, _), own): &((TopicName, String), Replication)| {
        let finding = known.get(topic).filter(|own| own.code != Finding::CANNOT_TELL);
        let state = match own.disconnected {
            0 => Tag::new("connected", "good"),
            _ if own.backlog == 0 => Tag::new("idle, not connected", ""),
            all if all == own.replicators => Tag::new("disconnected", "danger flagged"),
            some => {
                Tag::new(format!("{some} of {} disconnected", own.replicators), "danger flagged")
            }
        };
        let href = links::topic_tab(topic, "traffic", &[(Param::Show, "replicators")]);
        vec![
            Cell { href: Some(href), ..topic_cell(topic) },
            Cell::tags(vec![state]),
            Cell::plain(finding.map_or("", |own| &own.headline), "prose"),
            Cell::count(own.backlog),
            subscriptions::age_cell(finding.and_then(|own| own.oldest_seconds)),
            Cell {
                exact: own.growth.map(f64::from),
                ..Cell::figure(subscriptions::trend(own.backlog, own.growth, own.rate_out))
            },
            Cell::measure(Some(own.rate_out.into()), rate),
        ]
    };
    let columns = keyed(
        &[("topic", "Topic"), ("state", "State"), ("cause", "Cause")],
        &[("backlog", "Backlog"), ("oldest", "Oldest"), ("trend", "Trend"), ("sent", "Sent")],
        &[],
    );
    ListView::new("Topics behind", columns, "No reported topic has anything waiting.")
        .of_all(cx, rows(all.iter().map(row)))
}
