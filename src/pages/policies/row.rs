//! One policy: its value and source, and when opened, every level.

use super::Resolved;
use crate::components::controls::{actions, dynamic, link, paragraph};
use crate::components::notices::{Tone, notice, sentence};
use crate::components::tags::{Tag, tag, tags};
use crate::links;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_client::applied_check::AppliedCheck;
use pulsarscope_core::internal::policy::applied::{self, Verdict};
use pulsarscope_core::internal::policy::{LevelReport, Merge, Removal, Severity, Standing};
use pulsarscope_core::policy::{Explanation, Level};
use pulsarscope_protocol::page::Param;
use std::sync::Arc;

/// The value in force and who set it, with a question mark where an unread level could change it.
pub fn verdict(explanation: &Explanation) -> (String, Tag) {
    let presumed = explanation.outcome.is_some() && !explanation.certain;
    (
        format!("{}{}", explanation.text, if presumed { " ?" } else { "" }),
        Tag::source(explanation.source()),
    )
}

pub fn finding_tags(explanation: &Explanation) -> Vec<Tag> {
    let kind =
        |severity| if severity == Severity::Danger { "danger flagged" } else { "warning flagged" };
    explanation
        .findings
        .iter()
        .map(|finding| Tag::new(finding.headline.clone(), kind(finding.severity)))
        .collect()
}

pub fn view(
    resolved: &Arc<Resolved>,
    explanation: &Explanation,
    check: Option<&AppliedCheck>,
) -> AnyView {
    let app = app();
    let key = explanation.key();
    let opened = app.parameter(Param::Open);
    let open = Memo::new(move |_| opened.get().split(' ').any(|open| open == key));
    let toggle = move |_| {
        let others = opened.get_untracked();
        let mut keys: Vec<&str> = others.split_whitespace().filter(|other| *other != key).collect();
        keys.extend((!open.get_untracked()).then_some(key));
        app.adjust(&[(Param::Open, &keys.join(" "))]);
    };
    let (value, source) = verdict(explanation);
    let mut flags = finding_tags(explanation);
    flags.extend(check.and_then(|check| match check.verdict {
        Verdict::Agrees => Some(Tag::new("applied agrees", "good")),
        Verdict::KnownDifference(_) => Some(Tag::new("applied differs, as known", "warning")),
        Verdict::Unexpected(_) => Some(Tag::new("applied differs unexpectedly", "danger flagged")),
        Verdict::NotCompared(_) => None,
    }));
    let remark = match &explanation.outcome {
        Some((_, source)) if !explanation.certain => {
            Some(format!("from the {}, unless overridden", source.label().to_ascii_lowercase()))
        }
        _ => explanation.hides().filter(|_| explanation.findings.is_empty()),
    };
    let (resolved, shown, check) = (resolved.clone(), explanation.clone(), check.cloned());
    view! {
        <div class="policy" data-key=key>
            <button type="button" class="policy-columns" aria-expanded=move || open.get().to_string() on:click=toggle>
                <span class="title">{explanation.title()}</span>
                <strong class="value">{value}</strong>
                <span class="source">{tag(source)}</span>
                <span class="remarks">{tags(flags)}<span class="quiet">{remark}</span></span>
            </button>
            {dynamic(move || open.get().then(|| details(&resolved, &shown, check.as_ref())))}
        </div>
    }
    .into_any()
}

fn details(
    resolved: &Resolved,
    explanation: &Explanation,
    check: Option<&AppliedCheck>,
) -> AnyView {
    let levels: Vec<AnyView> =
        explanation.levels.iter().map(|report| level(resolved, explanation, report)).collect();
    let tone = |severity| if severity == Severity::Danger { Tone::Danger } else { Tone::Warning };
    let findings = explanation.findings.iter().map(|finding| {
        notice(
            tone(finding.severity),
            format!("{}.", finding.headline),
            finding.detail.clone(),
            None,
        )
    });
    let settings = &resolved.readout.settings;
    let foreseen = || {
        settings.subject.topic().and_then(|_| applied::foreseen_difference(settings, explanation))
    };
    let applied = check
        .filter(|check| check.answer.is_some())
        .map(|check| check.sentence(explanation))
        .or_else(foreseen);
    let applied = applied.or_else(|| check.map(|check| check.sentence(explanation)));
    let mut words = vec![paragraph(explanation.sentence(), "sentence")];
    words.extend(findings.chain(applied.map(|applied| paragraph(applied, "quiet"))));
    words.push(actions(changes(resolved, explanation)));
    view! { <div class="explanation"><ol class="levels" aria-label="Levels, in order of precedence">{levels}</ol>{words}</div> }.into_any()
}

/// The way to the form, at the narrowest level that this page can change.
fn changes(resolved: &Resolved, explanation: &Explanation) -> Vec<AnyView> {
    let (subject, policy) = (&resolved.readout.settings.subject, explanation.policy);
    let (kind, name) = (
        if subject.topic().is_some() { Param::Topic } else { Param::Namespace },
        subject.to_string(),
    );
    let to = |level: Level, json| {
        let subscription = explanation.subscription.as_deref().unwrap_or_default();
        links::change(
            policy.key,
            &[
                (Param::Level, level.key()),
                (kind, &name),
                (Param::Subscription, subscription),
                (Param::Json, json),
            ],
        )
    };
    let by_subscription = matches!(policy.merge, Merge::Subscription(_));
    let own = || {
        let levels = explanation.levels.iter().filter(move |report| {
            report.level != Level::Broker && report.of_subscription == by_subscription
        });
        levels.filter(|report| report.standing != Standing::Absent)
    };
    let change = own().next().map(|first| link(to(first.level, ""), "Change…", "button primary"));
    let removable = |level: Level| match policy.namespace.filter(|_| level == Level::Namespace) {
        Some(route) => route.remove != Removal::Impossible,
        None => policy.topic.is_some_and(|route| route.remove != Removal::Impossible),
    };
    let removals = own().filter(|report| report.value.is_some() && removable(report.level));
    change
        .into_iter()
        .chain(removals.map(|report| {
            link(
                to(report.level, "null"),
                format!("Remove {}…", report.level.value_name()),
                "button",
            )
        }))
        .collect()
}

fn level(resolved: &Resolved, explanation: &Explanation, report: &LevelReport) -> AnyView {
    let readout = &resolved.readout;
    let place = match report.level {
        Level::Namespace => readout.settings.subject.namespace().to_string(),
        Level::Broker => readout.owner.clone().unwrap_or_default(),
        _ => String::new(),
    };
    let kind = match report.standing {
        Standing::InForce | Standing::Merged => "good",
        Standing::Ignored | Standing::Unreadable => "warning",
        _ => "",
    };
    let keys: Vec<&str> = explanation
        .policy
        .broker
        .iter()
        .filter(|_| report.level == Level::Broker)
        .map(|setting| setting.key)
        .collect();
    view! {
        <li class=report.standing.key() data-level=report.level.key() title=keys.join("\n")>
            <span class="quiet place">{format!("{} {place}", report.label())}</span>
            <strong>{explanation.level_text(report).unwrap_or_else(|| "—".to_owned())}</strong>
            {tag(Tag::new(report.standing.label(), kind))}
            {report.reason.as_deref().map(|reason| paragraph(sentence(reason), "quiet"))}
        </li>
    }
    .into_any()
}
