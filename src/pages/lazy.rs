//! Pages whose code is fetched when they are first opened, so that the first page stays small.

use crate::components::controls::{button, dynamic, paragraph};
use crate::components::notices::{Tone, notice};
use leptos::prelude::*;
use leptos::wasm_split::SplitLoaderError;

type Loaded = Result<fn() -> AnyView, SplitLoaderError>;

/// `$name` names the page's file too.
macro_rules! lazy {
    ($name:ident, $page:expr) => {
        #[cfg(feature = "split")]
        #[leptos::wasm_split::wasm_split($name, wasm_split_path = ::leptos::wasm_split, fallible)]
        pub fn $name() -> Loaded {
            Ok($page)
        }

        #[cfg(not(feature = "split"))]
        pub async fn $name() -> Loaded {
            Ok($page)
        }
    };
}

lazy!(plan, super::plan::page);
lazy!(policies, super::topic_or_namespace);

pub fn page(load: impl AsyncFnOnce() -> Loaded + 'static) -> AnyView {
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
