//! The policy page of a topic or namespace. Core resolves the levels here, in the browser.

mod compare;
mod row;
mod summary;

pub use compare::comparison;

use crate::components::controls::{button, dynamic, filter, paragraph, switcher, text};
use crate::components::copy::ticket_button;
use crate::components::notices::{Tone, notice, sentence};
use crate::components::tags::tag;
use crate::state::{App, app, now};
use leptos::prelude::*;
use pulsarscope_client::Wake;
use pulsarscope_client::applied_check::AppliedCheck;
use pulsarscope_client::explain::{Readout, Selection, read_namespace, read_topic};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::applied::Verdict;
use pulsarscope_core::internal::policy::{Group, StoryPart, Subject, markdown, story};
use pulsarscope_core::internal::units::age;
use pulsarscope_core::policy::Explanation;
use pulsarscope_protocol::page::Param;
use std::sync::Arc;

pub struct Resolved {
    pub readout: Readout,
    pub explanations: Vec<Explanation>,
    read_at: u64,
}

/// One subject's policies. They are read when the page opens and on request, not polled.
#[derive(Clone, Copy)]
pub struct Policies {
    subject: StoredValue<Subject>,
    resolved: RwSignal<Option<Result<Arc<Resolved>, String>>>,
    /// One for each explanation, once the broker has been asked.
    checks: RwSignal<Vec<AppliedCheck>>,
    busy: RwSignal<bool>,
    /// Why they could not be read again. What was read before stays.
    failure: RwSignal<Option<String>>,
}

impl Policies {
    pub fn of(subject: Subject) -> Self {
        Self {
            subject: StoredValue::new(subject),
            resolved: RwSignal::new(None),
            checks: RwSignal::default(),
            busy: RwSignal::new(false),
            failure: RwSignal::default(),
        }
    }

    /// Reads them, unless that has been done.
    pub fn read(self) -> Self {
        if self.resolved.with_untracked(Option::is_none) && !self.busy.get_untracked() {
            self.reread(app(), Wake::Never);
        }
        self
    }

    fn reread(self, app: App, wake: Wake) {
        let (client, subject) = (app.client(), self.subject.get_value());
        self.busy.set(true);
        leptos::task::spawn_local(async move {
            let readout = match &subject {
                Subject::Topic(topic) => {
                    read_topic(&client, topic, wake, &Selection::default()).await
                }
                Subject::Namespace(namespace) => {
                    read_namespace(&client, namespace, &Selection::default()).await
                }
            };
            let resolve = |readout: Readout| {
                Arc::new(Resolved {
                    explanations: readout.settings.explain_all(),
                    readout,
                    read_at: now(),
                })
            };
            let readout = readout.map(resolve).map_err(|error| error.to_string());
            let failure = readout
                .as_ref()
                .err()
                .filter(|_| matches!(self.resolved.try_get_untracked(), Some(Some(Ok(_)))))
                .cloned();
            if failure.is_none() {
                self.checks.try_set(Vec::new());
                self.resolved.try_set(Some(readout));
            }
            self.failure.try_set(failure);
            self.busy.try_set(false);
        });
    }

    fn check_applied(self, app: App, resolved: Arc<Resolved>) {
        self.busy.set(true);
        leptos::task::spawn_local(async move {
            self.checks.try_set(
                resolved.readout.compare_applied(&app.client(), &resolved.explanations).await,
            );
            self.busy.try_set(false);
        });
    }

    /// What could not be read, with the way to read it where there is one.
    fn notices(self, resolved: &Resolved) -> Vec<AnyView> {
        let app = app();
        let mut wake = resolved.readout.asleep.then(|| {
            button("Give the bundle an owner and read them", "primary", move || {
                self.reread(app, Wake::IfNeeded)
            })
        });
        // The note on the topic's own levels comes last.
        let mut notices: Vec<AnyView> = resolved
            .readout
            .notes
            .iter()
            .rev()
            .map(|note| notice(Tone::Info, "", note, wake.take()))
            .collect();
        notices.reverse();
        notices
    }

    /// The page for the policies once they are read; until then, a placeholder or the failure.
    fn when_read(self, draw: impl FnOnce(Arc<Resolved>) -> AnyView) -> AnyView {
        let app = app();
        match self.resolved.get() {
            None => paragraph("Reading every level…", "skeleton tall"),
            Some(Err(error)) => notice(
                Tone::Danger,
                "Cannot explain the policies.",
                sentence(&error),
                Some(button("Try again", "", move || self.reread(app, Wake::Never))),
            ),
            Some(Ok(resolved)) => draw(resolved),
        }
    }

    pub fn view(self) -> AnyView {
        dynamic(move || Some(self.when_read(|resolved| untrack(|| self.page(resolved)))))
    }

    fn page(self, resolved: Arc<Resolved>) -> AnyView {
        let app = app();
        let count = |test: fn(&Explanation) -> bool| {
            resolved.explanations.iter().filter(|explanation| test(explanation)).count()
        };
        let choices = vec![
            ("", format!("All {}", count(|_| true))),
            ("overridden", format!("Overridden {}", count(Explanation::is_overridden))),
            (
                "suspect",
                format!("With a remark {}", count(|explanation| !explanation.findings.is_empty())),
            ),
        ];
        let read_at = resolved.read_at;
        let viewer = app.viewer();
        let is_saved = move || viewer.get().is_some_and(|(viewer, _)| viewer.snapshot.is_some());
        let freshness = text(move || match self.busy.get() {
            true => "Reading…".to_owned(),
            false if is_saved() => "As of the snapshot".to_owned(),
            false => format!("Read {} ago", age(app.clock.get().saturating_sub(read_at))),
        });
        let for_check = resolved.clone();
        let check = resolved.readout.settings.subject.topic().map(|_| {
            button("Compare with Pulsar's answer", "", move || {
                self.check_applied(app, for_check.clone())
            })
        });
        let tally = dynamic(move || {
            let checks = Some(self.checks.get()).filter(|checks| !checks.is_empty())?;
            let unexpected =
                checks.iter().any(|check| matches!(check.verdict, Verdict::Unexpected(_)));
            Some(notice(
                if unexpected { Tone::Warning } else { Tone::Info },
                "",
                AppliedCheck::tally(&checks),
                None,
            ))
        });
        view! {
            {dynamic(move || Some(notice(Tone::Danger, "Cannot get current data.", sentence(&self.failure.get()?), None)))}
            {self.notices(&resolved)}
            {story_card(&resolved)}
            {tally}
            <section class="card flush policies" aria-label="Policies">
                <div class="toolbar">
                    {switcher("Show", Param::Show, choices)}{filter("Filter policies")}
                    <span class="quiet grow end">{freshness}</span>
                    {button("Read again", "", move || self.reread(app, Wake::Never))}{check}
                </div>
                <div class="policy-columns" aria-hidden="true"><span>"Policy"</span><span>"In force"</span><span>"Set by"</span></div>
                {self.rows(resolved)}
            </section>
        }
        .into_any()
    }

    fn rows(self, resolved: Arc<Resolved>) -> AnyView {
        let app = app();
        let (show, typed) = (app.parameter(Param::Show), app.parameter(Param::Filter));
        dynamic(move || {
            let (show, typed, checks) = (show.get(), typed.get(), self.checks.get());
            let shown: Vec<_> = resolved
                .explanations
                .iter()
                .enumerate()
                .filter(|(index, explanation)| {
                    passes(explanation, checks.get(*index), &show, &typed)
                })
                .collect();
            let group = |group: Group| {
                let members =
                    shown.iter().filter(|(_, explanation)| explanation.policy.group == group);
                let rows: Vec<AnyView> = members
                    .map(|(index, explanation)| {
                        row::view(&resolved, explanation, checks.get(*index))
                    })
                    .collect();
                (!rows.is_empty()).then(|| view! { <h3>{group.question()}</h3>{rows} }.into_any())
            };
            Some(match shown.is_empty() {
                true => paragraph("No policy fits this filter.", "empty"),
                false => untrack(|| {
                    Group::ALL.into_iter().filter_map(group).collect::<Vec<_>>().into_any()
                }),
            })
        })
    }

    /// Copies the policies shown as Markdown, with a link to this view.
    pub fn copy_button(self) -> AnyView {
        let app = app();
        let copy = move || {
            let Some(Ok(resolved)) = self.resolved.get_untracked() else { return None };
            let query = app.location.get_untracked();
            let (show, typed) = (
                query.get(Param::Show).unwrap_or_default(),
                query.get(Param::Filter).unwrap_or_default(),
            );
            let shown: Vec<Explanation> = resolved
                .explanations
                .iter()
                .filter(|explanation| passes(explanation, None, show, typed))
                .cloned()
                .collect();
            Some(markdown(&resolved.readout.settings, &shown, &resolved.readout.notes))
        };
        ticket_button("Copy for a ticket", Box::new(copy))
    }
}

fn passes(
    explanation: &Explanation,
    check: Option<&AppliedCheck>,
    show: &str,
    typed: &str,
) -> bool {
    let kind = match show {
        "overridden" => explanation.is_overridden(),
        "suspect" => {
            !explanation.findings.is_empty()
                || check.is_some_and(|check| matches!(check.verdict, Verdict::Unexpected(_)))
        }
        _ => true,
    };
    let words = format!(
        "{} {} {}",
        explanation.title(),
        explanation.key(),
        explanation.policy.group.question()
    )
    .to_ascii_lowercase();
    kind && typed.to_ascii_lowercase().split_whitespace().all(|word| words.contains(word))
}

fn story_card(resolved: &Resolved) -> AnyView {
    let topic = resolved.readout.settings.subject.topic();
    let part = |part: StoryPart| match part {
        StoryPart::Text(words) => words.into_any(),
        StoryPart::Value { text, source, certain, .. } => {
            let label = summary::source_tag(source, certain);
            view! { <strong>{text}</strong>"\u{a0}"{tag(label)} }.into_any()
        }
    };
    let parts: Vec<AnyView> =
        story(&resolved.explanations, topic.is_none_or(TopicName::is_persistent))
            .into_iter()
            .map(part)
            .collect();
    let heading = summary::heading(&resolved.readout.settings.subject);
    view! { <section class="card story" aria-label="What happens to a message"><h2>{heading}</h2><p>{parts}</p></section> }.into_any()
}
