//! Opening a snapshot without a server.

use crate::backend::Browser;
use crate::components::notices::sentence;
use crate::state::{App, app};
use leptos::ev;
use leptos::prelude::*;
use pulsarscope_client::transport::Shared;
use pulsarscope_screens::Screens;
use pulsarscope_service::snapshot;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, FileList, HtmlInputElement};

/// A file picker. It also makes the page take a file that is dropped on it.
pub fn opener() -> AnyView {
    let (app, problem) = (app(), RwSignal::new(String::new()));
    let report = move |result: Result<(), String>| {
        problem.set(result.err().map(|error| sentence(&error)).unwrap_or_default())
    };
    let take = move |files: Option<FileList>| {
        if let Some(file) = files.and_then(|files| files.get(0)) {
            leptos::task::spawn_local(async move {
                report(
                    open(app, &file)
                        .await
                        .map_err(|why| format!("cannot open {}: {why}", file.name())),
                )
            });
        }
    };
    window_event_listener(ev::dragover, |drag| drag.prevent_default());
    window_event_listener(ev::drop, move |drop| {
        drop.prevent_default();
        take(drop.data_transfer().and_then(|data| data.files()));
    });
    view! {
        <label class="opener">"Open a snapshot…"<input type="file" on:change=move |event| take(event_target::<HtmlInputElement>(&event).files()) /></label>
        <p class="problem" role="status">{problem}</p>
    }
    .into_any()
}

async fn open(app: App, file: &File) -> Result<(), String> {
    if file.size() > pulsarscope_files::snapshot::LIMIT as f64 {
        return Err("it is larger than any snapshot".to_owned());
    }
    let buffer =
        JsFuture::from(file.array_buffer()).await.map_err(|_| "the browser cannot read it")?;
    let taken = pulsarscope_files::snapshot::read(&js_sys::Uint8Array::new(&buffer).to_vec())
        .map_err(|error| error.to_string())?;
    super::show(Screens::new(snapshot::console(taken, Shared::new(Browser))));
    app.go("?");
    app.replaced.notify();
    Ok(())
}
