//! Two topics' policies, side by side.

use super::row::{finding_tags, verdict};
use super::{Policies, Resolved};
use crate::components::controls::{dynamic, link, paragraph, switcher, text};
use crate::components::tags::tags;
use crate::links;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{CATALOGUE, Group, Policy, Subject, describe};
use pulsarscope_core::policy::Explanation;
use pulsarscope_protocol::page::Param;

pub fn comparison(left: Policies, other: TopicName) -> AnyView {
    let app = app();
    let right = Policies::of(Subject::Topic(other.base())).read();
    let show = app.parameter(Param::Show);
    dynamic(move || {
        let all = show.get() == "all";
        Some(left.when_read(|first| {
            right.when_read(|second| untrack(|| sides([(left, &first), (right, &second)], all)))
        }))
    })
}

fn entries<'a>(
    resolved: &'a Resolved,
    policy: &'a Policy,
) -> impl Iterator<Item = &'a Explanation> {
    resolved.explanations.iter().filter(move |explanation| explanation.policy == policy)
}

/// Topics count as the same only where both are known, and enforce the same.
fn is_same(sides: [&Resolved; 2], policy: &Policy) -> bool {
    let [left, right] = sides.map(|side| {
        let enforced = |explanation: &Explanation| {
            let value = explanation.value().map(|value| describe(policy, value));
            let value = value.or_else(|| explanation.needs.map(|_| explanation.text.clone()))?;
            Some((explanation.subscription.clone(), value, explanation.shared_limits.clone()))
        };
        entries(side, policy).map(enforced).collect::<Option<Vec<_>>>()
    });
    left.is_some() && left == right
}

fn sides(pair: [(Policies, &Resolved); 2], all: bool) -> AnyView {
    let app = app();
    let sides = pair.map(|(_, resolved)| resolved);
    let differing = CATALOGUE.iter().filter(|policy| !is_same(sides, policy)).count();
    let cell = |side: &Resolved, policy: &Policy| {
        let entry = |explanation: &Explanation| {
            let (value, source) = verdict(explanation);
            let whose = explanation
                .subscription
                .as_ref()
                .map(|name| format!("{name}: "))
                .unwrap_or_default();
            let labels = tags([source].into_iter().chain(finding_tags(explanation)).collect());
            view! { <div title=explanation.sentence().to_owned()><strong>{whose + &value}</strong>{labels}</div> }.into_any()
        };
        view! { <td>{entries(side, policy).map(entry).collect::<Vec<_>>()}</td> }.into_any()
    };
    let mut rows = Vec::new();
    for group in Group::ALL {
        let shown = CATALOGUE
            .iter()
            .filter(|policy| policy.group == group && (all || !is_same(sides, policy)));
        for (index, policy) in shown.enumerate() {
            rows.extend((index == 0).then(|| view! { <tr class="group"><th colspan="3" scope="colgroup">{group.question()}</th></tr> }.into_any()));
            let class = if is_same(sides, policy) { "same" } else { "differs" };
            rows.push(view! { <tr class=class><th scope="row">{policy.title}</th>{sides.map(|side| cell(side, policy))}</tr> }.into_any());
        }
    }
    let heading = |side: &Resolved| {
        let name = side.readout.settings.subject.topic().map(|topic| {
            link(
                links::topic_tab(topic, "policies", &[]),
                format!("{}/{}", topic.namespace(), topic.local_name()),
                "name",
            )
        });
        view! { <th scope="col">{name}</th> }
    };
    let notices = pair.into_iter().filter(|(_, side)| !side.readout.notes.is_empty()).flat_map(
        |(policies, side)| {
            [paragraph(side.readout.settings.subject.to_string(), "name whose")]
                .into_iter()
                .chain(policies.notices(side))
        },
    );
    let choices = vec![
        ("", format!("Different or unknown {differing}")),
        ("all", format!("All {}", CATALOGUE.len())),
    ];
    view! {
        {notices.collect::<Vec<_>>()}
        <section class="card flush comparison">
            <div class="toolbar">
                {switcher("Show", Param::Show, choices)}<span class="grow"></span>
                <a class="button" href=text(move || app.link_with(&[(Param::With, ""), (Param::Show, "")]))>"Stop comparing"</a>
            </div>
            <table aria-label="Comparison"><thead><tr><th scope="col">"Policy"</th>{sides.map(heading)}</tr></thead><tbody>{rows}</tbody></table>
            {(differing == 0 && !all).then(|| paragraph("Both topics enforce the same values.", "empty"))}
        </section>
    }
    .into_any()
}
