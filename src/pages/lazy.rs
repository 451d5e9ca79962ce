//! Code that is fetched when it is first needed, so that the first page stays small.

use crate::components::controls::{button, dynamic, paragraph};
use crate::components::notices::{Tone, notice};
use crate::screen::forms::Draw;
use leptos::prelude::*;
use leptos::wasm_split::SplitLoaderError;

type Loaded<T> = Result<T, SplitLoaderError>;
type Page = fn() -> AnyView;

/// `$name` names its file too.
macro_rules! lazy {
    ($name:ident: $type:ty = $draw:expr) => {
        #[cfg(feature = "split")]
        #[leptos::wasm_split::wasm_split($name, wasm_split_path = ::leptos::wasm_split, fallible)]
        pub fn $name() -> Loaded<$type> {
            Ok($draw)
        }

        #[cfg(not(feature = "split"))]
        pub async fn $name() -> Loaded<$type> {
            Ok($draw)
        }
    };
}

lazy!(plan: Page = super::plan::page);
lazy!(policies: Page = super::topic_or_namespace);
lazy!(forms: Draw = crate::screen::forms::draw);

pub fn page(load: impl AsyncFnOnce() -> Loaded<Page> + 'static) -> AnyView {
    let loaded = RwSignal::new(None);
    leptos::task::spawn_local(async move {
        loaded.try_set(Some(load().await.ok()));
    });
    dynamic(move || {
        Some(match loaded.get() {
            None => paragraph("Loading…", "skeleton tall"),
            Some(Some(draw)) => untrack(draw),
            Some(None) => notice(
                Tone::Danger,
                "This page could not be loaded.",
                "The gateway did not answer, or has been upgraded since this tab was opened.",
                Some(button("Reload", "", || drop(location().reload()))),
            ),
        })
    })
}
