//! A finding as a card's entry: what is wrong, the evidence, and the next step.

use crate::parts::{group, link, text};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::units::age;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Tag, TextStyle, links};

pub fn tag(finding: &Finding, words: &str) -> Tag {
    let kind = match finding.severity {
        Severity::Danger => "danger flagged",
        Severity::Warning => "warning flagged",
        Severity::Note => "",
    };
    Tag::new(words, kind)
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
    let (label, href) = match finding.remedy.as_ref()? {
        Remedy::Unload { topic } => {
            let label = topic.partition_index().map_or_else(
                || "Unload it…".to_owned(),
                |index| format!("Unload it on partition {index}…"),
            );
            (label, links::unload(topic, name))
        }
        Remedy::ChangePolicy { policy, level } => {
            let own = if *policy == "subscription-level-dispatch-rate" { name } else { "" };
            let blocked = if finding.code == "unacked-limit" { name } else { "" };
            let place = [
                (Param::Blocked, blocked),
                (Param::Level, level.key()),
                (Param::Topic, &finding.topic.as_ref()?.to_string()),
                (Param::Subscription, own),
            ];
            (
                if policy.contains("quota") {
                    "Change the quota…"
                } else {
                    "Change the limit…"
                }
                .to_owned(),
                links::change(policy, &place),
            )
        }
        Remedy::Rebalance { by } => (
            "Rebalance…".to_owned(),
            links::plan("rebalance", &[(Param::By, if *by == "load" { "" } else { by })]),
        ),
        Remedy::Explain { policy } => (
            "Show the policy".to_owned(),
            links::to(
                Page::Namespace,
                &[(Param::Namespace, finding.namespace.as_ref()?.as_str()), (Param::Open, policy)],
            ),
        ),
        Remedy::ShowBundle { range } => {
            ("Show on the map".to_owned(), links::bundle(finding.namespace.as_ref()?, *range))
        }
    };
    Some(link(label, href, LinkStyle::Button))
}

/// `with_place` names the subscription too.
pub fn entry(finding: &Finding, with_place: bool) -> Block {
    let severity = match finding.severity {
        Severity::Danger => "Urgent",
        Severity::Warning => "Warning",
        Severity::Note => "Note",
    };
    let mut top =
        vec![Block::Tag(tag(finding, severity)), text(&finding.headline, TextStyle::Headline)];
    if let Some((topic, name)) =
        finding.topic.as_ref().zip(finding.subscription.as_ref()).filter(|_| with_place)
    {
        top.push(link(
            format!("{name} on {}/{}", topic.namespace(), topic.local_name()),
            links::subscription(topic, name),
            LinkStyle::Name,
        ));
    }
    let mut words = vec![group(Layout::Actions, top), text(&finding.evidence, TextStyle::Quiet)];
    words.extend((!finding.fix.is_empty()).then(|| text(&finding.fix, TextStyle::Plain)));
    // Its label keeps its element, and so the focus, when findings change places.
    let label = [
        Some(finding.code),
        finding.subscription.as_deref(),
        finding.topic.as_ref().map(|topic| topic.local_name()),
    ];
    Block::Group {
        layout: Layout::Finding,
        role: "group".to_owned(),
        label: label.into_iter().flatten().collect::<Vec<_>>().join(" "),
        blocks: [group(Layout::Words, words)].into_iter().chain(remedy(finding)).collect(),
    }
}
