//! Small labels. Each says in words whatever its colour says.

use leptos::prelude::*;
pub use pulsarscope_protocol::screen::{Tag, colour_class};

pub fn tag(tag: Tag) -> AnyView {
    view! { <span class=tag.class>{tag.text}</span> }.into_any()
}

pub fn tags(tags: Vec<Tag>) -> Vec<AnyView> {
    tags.into_iter().map(tag).collect()
}
