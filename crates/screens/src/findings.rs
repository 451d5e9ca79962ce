//! Findings on a page: one line each, which opens to the evidence and the next step.

use crate::context::ScreenContext;
use crate::history::known;
use crate::parts::{group, labelled, link, notice_with, sentence, text};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::units::{age, count, plural};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Tag, TextStyle, Tone, links};
use pulsarscope_service::doctor::grouped;

/// Of the findings of one cause, when it is opened.
const MEMBERS_SHOWN: usize = 50;

pub fn tag(finding: &Finding, words: &str) -> Tag {
    let kind = match finding.severity {
        Severity::Danger => "danger flagged",
        Severity::Warning => "warning flagged",
        Severity::Note => "",
    };
    Tag::new(words, kind)
}

fn word(severity: Severity) -> &'static str {
    match severity {
        Severity::Danger => "Danger",
        Severity::Warning => "Warning",
        Severity::Note => "Note",
    }
}

fn severity(finding: &Finding) -> Block {
    Block::Tag(tag(finding, word(finding.severity)))
}

fn for_a_ticket(finding: &Finding) -> Block {
    let contact = &finding.contact;
    let lines = [
        Some(format!("{}: {}", word(finding.severity), finding.headline)),
        Some(finding.subject()),
        Some(finding.evidence.clone()),
        Some(finding.fix.clone()),
        contact.owner.as_ref().map(|owner| format!("Owner: {owner}")),
        contact.runbook.as_ref().map(|runbook| format!("Runbook: {runbook}")),
    ];
    let lines = lines.into_iter().flatten().filter(|line| !line.is_empty());
    Block::Copy(Vec::from_iter(lines).join("\n"))
}

fn buttons(finding: &Finding) -> Block {
    group(Layout::Actions, remedy(finding).into_iter().chain([for_a_ticket(finding)]).collect())
}

/// How long until the quota bites.
pub fn quota_time(finding: &Finding) -> Option<String> {
    finding.quota_in_seconds.map(|left| {
        if left == 0 {
            "reached".to_owned()
        } else {
            format!("in {}", age(left.saturating_mul(1000)))
        }
    })
}

fn remedy(finding: &Finding) -> Option<Block> {
    let name = finding.subscription.as_deref().unwrap_or_default();
    let namespace = finding.namespace.as_ref().map_or("", |name| name.as_str());
    let is_scalable = finding.topic.as_ref().is_some_and(|topic| topic.is_scalable());
    let (label, href) = match finding.remedy.as_ref()? {
        // Pulsar has no route for these on a segment.
        Remedy::Unload { .. } | Remedy::ShowMessages if is_scalable => return None,
        Remedy::Unload { topic } => {
            let label = topic.partition_index().map_or_else(
                || "Unload it…".to_owned(),
                |index| format!("Unload it on partition {index}…"),
            );
            return Some(link(label, links::unload(topic, name), LinkStyle::Button));
        }
        Remedy::ChangePolicy { policy, level } => {
            let own = if *policy == "subscription-level-dispatch-rate" { name } else { "" };
            let blocked = if finding.code == "unacked-limit" { name } else { "" };
            let topic = finding.topic.as_ref().map(ToString::to_string);
            let subject =
                topic.as_deref().map_or((Param::Namespace, namespace), |own| (Param::Topic, own));
            let place = [
                (Param::Blocked, blocked),
                (Param::Level, level.key()),
                subject,
                (Param::Subscription, own),
            ];
            let label = match *policy {
                "persistence" => "Change the quorum…",
                quota if quota.contains("quota") => "Change the quota…",
                _ => "Change the limit…",
            };
            (label, links::change(policy, &place))
        }
        Remedy::ChangeResourceGroup { name } => (
            "Change the limit…",
            links::task("set-resource-group", &[(Param::Field("name"), name)]),
        ),
        Remedy::ChangeSetting { key } => {
            ("Change the limit…", links::task("set-setting", &[(Param::Field("key"), key)]))
        }
        Remedy::AbortTransaction { transaction } => {
            let id = [(Param::Field("transaction"), &*transaction.to_string())];
            ("Abort it…", links::task("abort-transaction", &id))
        }
        Remedy::CreateSubscription => {
            let topic = finding.topic.as_ref()?.to_string();
            let form = [
                (Param::Topic, &*topic),
                (Param::Subscription, "keep"),
                (Param::Field("start"), "earliest"),
            ];
            ("Keep them…", links::task("create-subscription", &form))
        }
        Remedy::Reconcile => (
            "Mark them…",
            links::to(Page::Failover, &[(Param::Namespace, namespace), (Param::Fix, "true")]),
        ),
        Remedy::Rebalance { by } => (
            "Rebalance…",
            links::plan("rebalance", &[(Param::By, if *by == "load" { "" } else { by })]),
        ),
        Remedy::Explain { policy } => (
            "Show the policy",
            links::policy(Page::Namespace, (Param::Namespace, namespace), policy),
        ),
        Remedy::ShowBundle { range } => {
            ("Show on the map", links::bundle(finding.namespace.as_ref()?, *range))
        }
        Remedy::StartFunction => {
            ("Start it…", links::function_task("start-function", finding.function.as_ref()?, &[]))
        }
        Remedy::ShowFunction => {
            let function = finding.function.as_ref()?;
            let label = format!("Open the {}", function.kind.key());
            return Some(link(label, links::function(function), LinkStyle::Button));
        }
        Remedy::ShowMessages => {
            let cursor = [(Param::From, "cursor"), (Param::Cursor, name)];
            ("Show the messages", links::topic_tab(finding.topic.as_ref()?, "messages", &cursor))
        }
        Remedy::ShowDeadLetters => {
            ("Show the messages", links::topic_tab(finding.topic.as_ref()?, "messages", &[]))
        }
        Remedy::ShowPartitions => {
            ("Show the partitions", links::parts_tab(finding.topic.as_ref()?))
        }
        Remedy::ShowVersions => ("Show the brokers", links::page(Page::Brokers)),
        Remedy::ShowDifferingSettings => (
            "Show the settings",
            links::to(Page::Brokers, &[(Param::Tab, "settings"), (Param::Show, "differing")]),
        ),
        Remedy::ShowBookies => ("Show the bookies", links::brokers_tab("bookies")),
    };
    Some(link(label, href, LinkStyle::Button))
}

fn subject(finding: &Finding) -> Block {
    let href = match (&finding.topic, &finding.subscription, &finding.server) {
        (Some(topic), Some(name), _) => links::subscription(topic, name),
        (Some(topic), None, _) => {
            let show = if finding.remote.is_some() { "replicators" } else { "" };
            links::topic_tab(topic, "traffic", &[(Param::Show, show)])
        }
        (.., Some(_)) if finding.remedy == Some(Remedy::ShowBookies) => {
            links::brokers_tab("bookies")
        }
        (.., Some(id)) => links::broker(id),
        _ if let Some(function) = &finding.function => links::function(function),
        _ => match &finding.namespace {
            Some(namespace) => links::namespace(namespace),
            None => return text("", TextStyle::Subject),
        },
    };
    link(finding.subject(), href, LinkStyle::Name)
}

fn evidence(finding: &Finding) -> Vec<Block> {
    let mut words = vec![text(&finding.evidence, TextStyle::Quiet)];
    words.extend((!finding.fix.is_empty()).then(|| text(&finding.fix, TextStyle::Plain)));
    let contact = &finding.contact;
    let owner = contact.owner.iter().map(|owner| text(format!("Owner: {owner}"), TextStyle::Plain));
    let runbook = contact.runbook.iter().map(|runbook| match contact.runbook_url() {
        Some(url) => link("Runbook", url.to_owned(), LinkStyle::Outside),
        None => text(format!("Runbook: {runbook}"), TextStyle::Plain),
    });
    let contacts: Vec<Block> = owner.chain(runbook).collect();
    words.extend((!contacts.is_empty()).then(|| group(Layout::Actions, contacts)));
    words
}

fn label(finding: &Finding) -> String {
    let topic = finding.topic.as_ref().map(|topic| topic.local_name());
    let function = finding.function.iter().find(|_| topic.is_none()).map(|own| own.name.as_str());
    let server = finding.server.as_deref().or(function);
    let parts = [Some(finding.code), finding.subscription.as_deref(), topic, server];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// In full, for the page of its subject.
pub fn entry(finding: &Finding) -> Block {
    entry_with(finding, None)
}

/// The same on a page that has several subjects.
pub fn named_entry(finding: &Finding) -> Block {
    entry_with(finding, Some(subject(finding)))
}

fn entry_with(finding: &Finding, subject: Option<Block>) -> Block {
    let top = [severity(finding), text(&finding.headline, TextStyle::Headline)];
    let top = group(Layout::Actions, top.into_iter().chain(subject).collect());
    let words = group(Layout::Words, [vec![top], evidence(finding)].concat());
    labelled(Layout::Finding, label(finding), vec![words, buttons(finding)])
}

/// For a tab on which it matters, but which lists no findings.
pub fn as_notice(finding: &Finding) -> Block {
    let tone = if finding.severity == Severity::Danger { Tone::Danger } else { Tone::Warning };
    let detail = format!("{} {}", finding.evidence, finding.fix);
    notice_with(tone, sentence(&finding.headline), detail, Vec::from_iter(remedy(finding)))
}

/// The same on a function's page, where no link needs to lead to that.
pub fn on_own_page(finding: &Finding) -> Block {
    let remedy = finding.remedy.clone().filter(|own| *own != Remedy::ShowFunction);
    entry(&Finding { remedy, ..finding.clone() })
}

/// The parameter `open` names a cause that is opened to its findings, and `entry` one finding.
pub fn lines<'a>(
    cx: &ScreenContext<'_>,
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Block> {
    let each = |group: Vec<&Finding>| match group.as_slice() {
        [only] => Some(line(cx, only)),
        all => cause(cx, all),
    };
    grouped(findings).into_iter().filter_map(each).collect()
}

fn opener(cx: &ScreenContext<'_>, param: Param<'_>, key: &str, headline: &str) -> (Block, bool) {
    let is_open = cx.text(param) == key;
    let href = cx.with(&[(param, if is_open { "" } else { key })]);
    (
        Block::Link { text: headline.to_owned(), href, style: LinkStyle::Opener, current: is_open },
        is_open,
    )
}

/// A gateway knows only since when it has seen a finding, which may be long after it began.
fn since(cx: &ScreenContext<'_>, since: Option<u64>) -> Block {
    let words = since.map(|at| format!("first seen {} ago", age(cx.now().saturating_sub(at))));
    text(words.unwrap_or_default(), TextStyle::Since)
}

fn line(cx: &ScreenContext<'_>, finding: &Finding) -> Block {
    let (opener, is_open) = opener(cx, Param::Entry, &finding.key(), &finding.headline);
    let when = match finding.last_seen {
        Some(at) => {
            text(format!("last seen {} ago", age(cx.now().saturating_sub(at))), TextStyle::Since)
        }
        None => since(cx, finding.since),
    };
    let top = group(Layout::Line, vec![severity(finding), opener, subject(finding), when]);
    let details = is_open.then(|| {
        let words = group(Layout::Words, [evidence(finding), known::blocks(cx, finding)].concat());
        group(Layout::Finding, vec![words, buttons(finding)])
    });
    labelled(Layout::Evidence, label(finding), [top].into_iter().chain(details).collect())
}

fn cause(cx: &ScreenContext<'_>, all: &[&Finding]) -> Option<Block> {
    let worst = all.first()?;
    let key = format!(
        "{} {:?} {}",
        worst.code,
        worst.severity,
        worst.remote.as_deref().unwrap_or_default()
    );
    let key = key.trim_end().to_lowercase();
    let is_alike = all.iter().all(|own| own.headline == worst.headline);
    let headline = format!("{}{}", worst.headline, if is_alike { "" } else { ", and the like" });
    let noun = match (&worst.subscription, &worst.topic, &worst.server) {
        (Some(_), ..) => "subscription",
        (_, Some(_), _) => "topic",
        (.., Some(_)) => "server",
        _ if worst.function.is_some() => "function",
        _ => "finding",
    };
    let (opener, is_open) = opener(cx, Param::Open, &key, &headline);
    let (many, first) = (
        text(plural(all.len(), noun), TextStyle::Subject),
        all.iter().filter_map(|own| own.since).min(),
    );
    let mut blocks =
        vec![group(Layout::Line, vec![severity(worst), opener, many, since(cx, first)])];
    if is_open {
        let mut members: Vec<Block> =
            all.iter().take(MEMBERS_SHOWN).map(|own| line(cx, own)).collect();
        members.extend((all.len() > MEMBERS_SHOWN).then(|| {
            let rest = count((all.len() - MEMBERS_SHOWN) as u64);
            text(
                format!("{rest} more are not shown. `pulsarscope doctor --output json` lists all."),
                TextStyle::Hint,
            )
        }));
        blocks.push(group(Layout::Findings, members));
    }
    Some(labelled(Layout::Evidence, key, blocks))
}
