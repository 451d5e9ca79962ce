//! Which subscriptions would keep their position in a failover, and the policy that fixes the rest.

use crate::context::ScreenContext;
use crate::parts::{barred, group, head, link, notice, notice_with, text, topic_cell};
use crate::scans::{self, Scan, Scanned};
use pulsarscope_client::Error;
use pulsarscope_client::transport::{boxed, lock};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::failover::Hazard;
use pulsarscope_core::internal::policy::replication::KEY;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::{count, list, plural, short_list};
use pulsarscope_engine::Request;
use pulsarscope_engine::replication::{FailoverStatus, Mode, Position, Sweep};
use pulsarscope_engine::request::Subscription;
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{
    Block, ButtonStyle, Cell, Layout, LinkStyle, Row, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_survey::SurveyFilter;
use std::collections::BTreeSet;

const FIXABLE: usize = 0;
const BLOCKED: usize = 1;
const SURVIVES: usize = 2;
const UNCHECKED: usize = 3;

impl Scanned for Position {
    const KINDS: &[(&str, &str)] = &[
        ("", "A policy can fix"),
        ("blocked", "Lost for another reason"),
        ("ready", "Would survive"),
        ("unchecked", "Topics not checked"),
    ];

    fn kind(&self) -> usize {
        match self.outlook {
            FailoverStatus::Lost if self.fixable => FIXABLE,
            FailoverStatus::Lost => BLOCKED,
            FailoverStatus::Survives => SURVIVES,
            FailoverStatus::Unchecked => UNCHECKED,
        }
    }

    /// Each namespace that a policy would help must be known.
    fn is_news(&self, kept: &[Self]) -> bool {
        self.fixable
            && kept
                .iter()
                .rfind(|row| row.fixable)
                .is_none_or(|last| last.topic.namespace() != self.topic.namespace())
    }

    fn row(&self) -> Row {
        let name = self.subscription.as_deref();
        let cells = vec![
            topic_cell(&self.topic),
            name.map_or_else(Cell::default, |name| {
                Cell::link(name, links::subscription(&self.topic, name))
            }),
            Cell::tags(verdict(self)),
            Cell::plain(&self.why, "quiet prose"),
        ];
        Row { key: format!("{} {}", self.topic, name.unwrap_or_default()), cells }
    }
}

fn verdict(position: &Position) -> Vec<Tag> {
    match position.outlook {
        FailoverStatus::Survives => vec![Tag::new("replicated", "good")],
        FailoverStatus::Unchecked => vec![Tag::new("not checked", "from-unknown")],
        FailoverStatus::Lost => {
            position.hazards.iter().map(|hazard| Tag::new(hazard.label(), "warning")).collect()
        }
    }
}

/// The same where failover is not the subject. Most subscriptions are not meant to be replicated.
pub fn remarks(position: &Position) -> Vec<Tag> {
    let is_ordinary = |own: &Hazard| matches!(own, Hazard::NotMarked | Hazard::OneCluster);
    let mut tags = verdict(position);
    if position.outlook == FailoverStatus::Lost && position.hazards.iter().any(is_ordinary) {
        tags.iter_mut().for_each(|tag| *tag = Tag::new(&tag.text, ""));
    }
    tags
}

fn area_query(area: &SurveyFilter) -> View {
    match area {
        SurveyFilter::Cluster | SurveyFilter::Tenants(_) => View::default(),
        SurveyFilter::Namespace(namespace) => {
            View::default().with(Param::Namespace, namespace.as_str())
        }
        SurveyFilter::Topic(topic) => View::default().with(Param::Topic, &topic.to_string()),
    }
}

/// This page for an area, showing one kind of row.
pub fn link_to(area: &SurveyFilter, show: &str) -> String {
    links::href(area_query(area).with(Param::Page, Page::Failover.key()).with(Param::Show, show))
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (area, opened, wanted) =
        (cx.area()?, scans::opened_at(cx), cx.text(Param::Check) != "false");
    cx.screens.console.await_topics().await;
    let sweep = &Sweep {
        client: cx.client(),
        surveyor: cx.surveyor(),
        area: area.clone(),
        mode: Mode::Look,
        wake: false,
    };
    let key = format!("{area:?} {opened} {}", cx.text(Param::Run));
    let scan = cx
        .screens
        .positions
        .advance(&key, wanted, |from| boxed(async move { sweep.batch(from.as_deref()).await }))
        .await;
    let within = area_query(&area).params().next().map(|(_, name)| {
        link(format!("in {name}"), links::page(Page::Failover), LinkStyle::Dismiss)
    });
    let question = text(
        "Which subscriptions would resume where they were, in another cluster?",
        TextStyle::Quiet,
    );
    let load = (cx.text(Param::Show) == "unchecked"
        && cx.denial(None).is_none()
        && scan.count(UNCHECKED) > 0)
        .then(|| {
            let request = Request::LoadIdleTopics { area: area.clone() };
            cx.start_button(
                "Load the idle topics",
                ButtonStyle::Plain,
                request,
                cx.shareable_link(),
            )
        });
    let mut blocks = vec![
        head("Failover readiness", within.into_iter().chain([question]).collect()),
        Block::Result,
    ];
    if scan.done || !wanted {
        blocks.push(summary(cx, &scan));
        blocks.extend(cx.view.flag(Param::Fix).then(|| fix_preview(cx, &area, &scan)).flatten());
    }
    blocks.extend(scan.view(
        cx,
        "Subscriptions",
        &["Topic", "Subscription", "State", "Why"],
        wanted,
        load,
    ));
    Ok(Screen { blocks, refresh: scan.refresh(wanted), memory: format!("opened={opened}") })
}

fn summary(cx: &ScreenContext<'_>, scan: &Scan<Position>) -> Block {
    let lost = scan.count(FIXABLE) + scan.count(BLOCKED);
    let (tone, headline) = match lost {
        0 if scan.count(UNCHECKED) == 0 && scan.done => {
            (Tone::Good, "No position would be lost.".to_owned())
        }
        0 => (Tone::Info, "No position would be lost, among those that were checked.".to_owned()),
        _ => (
            Tone::Warning,
            format!(
                "{} of {} would lose their position.",
                count(lost as u64),
                plural(lost + scan.count(SURVIVES), "subscription")
            ),
        ),
    };
    let names = fixable_namespaces(scan);
    if names.is_empty() {
        let others = (lost > 0 && cx.text(Param::Show) != "blocked")
            .then(|| link("Show why", cx.with(&[(Param::Show, "blocked")]), LinkStyle::Button));
        return notice_with(
            tone,
            headline,
            if lost > 0 { "No policy can fix these." } else { "" },
            others.into_iter().collect(),
        );
    }
    let remedy = format!(
        "A policy on {} marks {} of them, and every later durable subscription there.",
        short_list(&names),
        count(scan.count(FIXABLE) as u64)
    );
    let fix = link(
        "Replicate them by policy…",
        cx.with(&[(Param::Fix, "true"), (Param::Show, ""), (Param::Offset, "")]),
        LinkStyle::Primary,
    );
    notice_with(
        tone,
        headline,
        remedy,
        (!cx.view.flag(Param::Fix)).then_some(fix).into_iter().collect(),
    )
}

fn fixable_namespaces(scan: &Scan<Position>) -> Vec<String> {
    let fixable = scan.rows.iter().filter(|row| row.fixable);
    let names: BTreeSet<String> = fixable.map(|row| row.topic.namespace().to_string()).collect();
    names.into_iter().collect()
}

/// What fixing would write, with the button that does it and the commands that do the same.
fn fix_preview(
    cx: &ScreenContext<'_>,
    area: &SurveyFilter,
    scan: &Scan<Position>,
) -> Option<Block> {
    let names = Some(fixable_namespaces(scan)).filter(|names| !names.is_empty())?;
    let mut blocks = vec![
        text(
            format!("This switches “Subscription replication” on for {}.", list(&names)),
            TextStyle::Sentence,
        ),
        text(
            format!(
                "That marks the {} listed below, and every other durable subscription of the loaded topics there. Later ones are marked by a reconciler, or by brokers that have the policy. A topic that switches the policy off is left alone.",
                plural(scan.count(FIXABLE), "subscription")
            ),
            TextStyle::Plain,
        ),
        notice(
            Tone::Warning,
            "",
            "A replicated subscription never expires, and switching the policy off again does not unmark it.",
        ),
    ];
    let narrower = match area {
        SurveyFilter::Topic(topic) => {
            let place = [(Param::Topic, &*topic.to_string()), (Param::Field("value"), "on")];
            Some(link("Only this topic…", links::change(KEY, &place), LinkStyle::Button))
        }
        _ => None,
    };
    let cancel = link("Cancel", cx.with(&[(Param::Fix, "")]), LinkStyle::Button);
    let each = names.iter().filter_map(|name| name.parse().ok());
    let request = Request::Many(
        each.map(|namespace| Request::ReplicateByPolicy { namespace, wake: false }).collect(),
    );
    let fix = match names.iter().find_map(|name| cx.denial(name.split('/').next())) {
        None => Some(cx.start_button(
            format!("Switch it on for {}", plural(names.len(), "namespace")),
            ButtonStyle::Primary,
            request,
            cx.with(&[(Param::Fix, "")]),
        )),
        Some(why) => {
            blocks.push(barred(&why));
            None
        }
    };
    blocks.push(group(Layout::Actions, fix.into_iter().chain(narrower).chain([cancel]).collect()));
    // Without its namespace, the command would go through every tenant.
    let lines = names.iter().map(|name| format!("pulsarscope failover {} --fix", shell_word(name)));
    blocks.push(Block::Command { line: lines.collect::<Vec<_>>().join("\n"), note: None });
    Some(crate::parts::card("What would happen", blocks))
}

/// A topic's subscriptions, read now and then while its page is open.
pub async fn positions(cx: &ScreenContext<'_>, topic: &TopicName) -> Result<Vec<Position>, Error> {
    const FRESH_MS: u64 = 30_000;
    let (now, known) = (cx.now(), &cx.screens.topic_positions);
    lock(known).retain(|_, (at, _)| now < *at + FRESH_MS);
    if let Some((_, rows)) = lock(known).get(topic) {
        return Ok(rows.clone());
    }
    // All viewers share the result, so it is read with the gateway's own rights.
    let sweep = Sweep {
        client: &cx.screens.console.shared_client(),
        surveyor: cx.surveyor(),
        area: SurveyFilter::Topic(topic.clone()),
        mode: Mode::Look,
        wake: false,
    };
    let rows = sweep.batch(None).await?.rows;
    lock(known).insert(topic.clone(), (now, rows.clone()));
    Ok(rows)
}

/// One subscription's replication, with its switch. `rows` are its topic's.
pub fn card(cx: &ScreenContext<'_>, topic: &TopicName, name: &str, rows: &[Position]) -> Block {
    let own = rows.iter().find(|row| row.subscription.as_deref() == Some(name));
    let Some(position) = own.or(rows.iter().find(|row| row.subscription.is_none())) else {
        return crate::parts::card(
            "Replication",
            vec![text("It is not durable, so it has no position to replicate.", TextStyle::Quiet)],
        );
    };
    let subscription = Subscription { topic: topic.clone(), name: name.to_owned() };
    let request = Request::SetReplicated { subscription, on: !position.replicated };
    let switch = own.map(|own| match cx.denial(Some(topic.namespace().tenant())) {
        None => cx.start_button(
            if own.replicated { "Stop replicating it" } else { "Replicate it" }, ButtonStyle::Plain,
            request,
            cx.shareable_link(),
        ),
        Some(why) => {
            let (topic, name) = (shell_word(&topic.to_string()), shell_word(name));
            let line = format!(
                "pulsarscope topics set-replicated-subscription-status {topic} --subscription={name} --{}",
                if own.replicated { "disable" } else { "enable" }
            );
            Block::Command {
                line,
                note: Some(format!("You cannot switch it: {why}. Pass this to an administrator.")),
            }
        }
    });
    let policy = link(
        "Change the policy…",
        links::change(
            KEY,
            &[
                (Param::Topic, &topic.to_string()),
                (Param::Field("value"), if position.replicated { "" } else { "on" }),
            ],
        ),
        LinkStyle::Button,
    );
    let tags = group(Layout::Actions, remarks(position).into_iter().map(Block::Tag).collect());
    crate::parts::card(
        "Replication",
        vec![
            tags,
            text(&position.why, TextStyle::Plain),
            group(Layout::Actions, switch.into_iter().chain([policy]).collect()),
        ],
    )
}
