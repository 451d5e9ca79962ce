//! Small labels. Each says in words whatever its colour says.

use leptos::prelude::*;
use pulsarscope_admin::BundleState;
use pulsarscope_admin::internal::console::views::BrokerName;
use pulsarscope_core::policy::Source;

/// Colour-blind-safe palettes end here; further brokers are grey, and told apart by number.
const BROKER_COLOURS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub text: String,
    pub class: String,
}

pub fn colour_class(broker: &BrokerName) -> String {
    format!("hue-{}", broker.slot.min(BROKER_COLOURS))
}

impl Tag {
    pub fn new(text: impl Into<String>, kind: &str) -> Self {
        Self { text: text.into(), class: format!("tag {kind}") }
    }

    pub fn broker(broker: &BrokerName) -> Self {
        Self { text: broker.label.clone(), class: format!("broker {}", colour_class(broker)) }
    }

    pub fn mark(broker: &BrokerName) -> Self {
        Self { text: broker.mark.to_string(), class: format!("mark {}", colour_class(broker)) }
    }

    pub fn state(state: BundleState) -> Self {
        Self::new(state.key(), &format!("state-{}", state.key()))
    }

    pub fn source(source: Source) -> Self {
        Self::new(source.label(), &format!("from-{}", source.key()))
    }

    pub fn view(self) -> AnyView {
        view! { <span class=self.class>{self.text}</span> }.into_any()
    }
}

pub fn tags(tags: Vec<Tag>) -> Vec<AnyView> {
    tags.into_iter().map(Tag::view).collect()
}
