//! Files without a server: opening a snapshot, and saving what a download link asks for.

use crate::backend::Browser;
use crate::components::notices::sentence;
use crate::state::{App, app};
use leptos::ev;
use leptos::prelude::*;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::snapshot;
use pulsarscope_admin::internal::transport::Shared;
use pulsarscope_core::internal::http::{Method, Request};
use pulsarscope_screens::Desk;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, Element, File, FileList, HtmlElement, HtmlInputElement, Url};

/// A file picker. It also makes the page take a file that is dropped on it, and serve downloads.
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
    window_event_listener(ev::click, move |click| {
        let link = click
            .target()
            .and_then(|target| target.dyn_into::<Element>().ok()?.closest("a.download").ok()?);
        if let Some(href) = link.and_then(|link| link.get_attribute("href")) {
            click.prevent_default();
            leptos::task::spawn_local(async move { report(save(app, href).await) });
        }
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
    super::show(Desk::new(snapshot::console(taken, Shared::new(Browser))));
    app.go("?");
    app.replaced.notify();
    Ok(())
}

async fn save(app: App, href: String) -> Result<(), String> {
    let reply = app
        .client()
        .transport()
        .send(Request::new(Method::Get, href))
        .await
        .map_err(|error| error.to_string())?;
    if !reply.is_success() {
        return Err(Error::from_response(&reply, "save the file").to_string());
    }
    let name =
        reply.headers.iter().find_map(|(_, value)| value.split('"').nth(1)).unwrap_or_default();
    let offer = || {
        let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(&*reply.body));
        let url = Url::create_object_url_with_blob(&Blob::new_with_u8_array_sequence(&parts)?)?;
        let link = document().create_element("a")?;
        link.set_attribute("href", &url)?;
        link.set_attribute("download", name)?;
        link.unchecked_into::<HtmlElement>().click();
        Url::revoke_object_url(&url)
    };
    offer().map_err(|_| "the browser refused to save the file".to_owned())
}
