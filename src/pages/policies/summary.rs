//! What happens to a message, as a few labelled values beside a topic's or namespace's health.

use super::{Policies, Resolved};
use crate::components::controls::{dynamic, link, paragraph};
use crate::components::copy::ticket_button;
use crate::components::tags::{Tag, tag};
use crate::links;
use leptos::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{Labelled, Subject, summary};
use pulsarscope_core::policy::Source;
use pulsarscope_protocol::page::{Page, Param, View};

pub fn heading(subject: &Subject) -> &'static str {
    match subject {
        Subject::Topic(_) => "What happens to a message here",
        Subject::Namespace(_) => "What happens to a message here, unless its topic sets otherwise",
    }
}

pub fn source_tag(source: Source, certain: bool) -> Tag {
    match certain {
        true => Tag::source(source),
        false => Tag::new(format!("{}, unless overridden", source.label()), "from-unknown"),
    }
}

impl Policies {
    /// `health` is the screen that the gateway describes.
    pub fn beside(self, health: &str) -> AnyView {
        let values = dynamic(move || Some(self.when_read(|resolved| untrack(|| card(&resolved)))));
        view! { <div class="health">{crate::pages::described(health)}{values}</div> }.into_any()
    }
}

fn card(resolved: &Resolved) -> AnyView {
    let subject = &resolved.readout.settings.subject;
    let (page, param, name) = match subject {
        Subject::Topic(topic) => (Page::Topic, Param::Topic, topic.to_string()),
        Subject::Namespace(name) => (Page::Namespace, Param::Namespace, name.to_string()),
    };
    let values =
        summary(&resolved.explanations, subject.topic().is_none_or(TopicName::is_persistent));
    let source = |own: &Labelled| own.source.map(|source| source_tag(source, own.certain));
    let row = |own: &Labelled| {
        let label = link(links::policy(page, (param, &name), own.key), own.label, "");
        view! { <dt>{label}</dt><dd>{own.text.clone()}" "{source(own).map(tag)}</dd> }.into_any()
    };
    let rows: Vec<AnyView> = values.iter().map(row).collect();
    let mut ticket = format!("{name}\n{}:", heading(subject));
    for own in &values {
        let source = source(own).map(|tag| format!(" ({})", tag.text.to_ascii_lowercase()));
        ticket += &format!("\n- {}: {}{}", own.label, own.text, source.unwrap_or_default());
    }
    let notes = &resolved.readout.notes;
    notes.iter().for_each(|note| ticket += &format!("\n{note}"));
    let notes: Vec<AnyView> = notes.iter().map(|note| paragraph(note, "quiet")).collect();
    let suspect = resolved.explanations.iter().any(|own| !own.findings.is_empty()).then(|| {
        let view = View::of(page).with_all(&[(param, &name), (Param::Show, "suspect")]);
        link(links::href(view.named()), "Some policies may not do what was meant", "")
    });
    let copy = ticket_button("Copy for a ticket", Box::new(move || Some(ticket.clone())));
    view! {
        <section class="card stack values" aria-label="What happens to a message">
            <h2>{heading(subject)}</h2><dl>{rows}</dl>{notes}{suspect}<div class="actions">{copy}</div>
        </section>
    }
    .into_any()
}
