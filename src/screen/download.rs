//! A link that saves a file. A plain download would show no progress, and no reason for a failure.

use super::ScreenState;
use crate::components::controls::text;
use crate::components::notices::{Tone, sentence};
use leptos::ev::MouseEvent;
use leptos::prelude::*;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::units::size;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlElement, Url};

const NAME: &str = "content-disposition";
const MISSING: &str = "pulsarscope-incomplete";

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Idle,
    /// Clicked. The link is part of an answer, and the one to what was last typed may be yet to come.
    Wanted,
    Saving,
}

/// `href` is empty once the screen no longer has the link.
pub fn link(
    screen: ScreenState,
    is_main: bool,
    label: Signal<String>,
    href: Signal<String>,
) -> AnyView {
    let stage = RwSignal::new(Stage::Idle);
    let class = if is_main { "button primary download" } else { "button download" };
    Effect::new(move |_| {
        if stage.get() != Stage::Wanted {
            return;
        }
        if !screen.failure.get().is_empty() || href.get().is_empty() {
            stage.set(Stage::Idle);
        } else if screen.is_settled() {
            stage.set(Stage::Saving);
            let (client, href, working) = (screen.app.client(), href.get(), screen.app.working());
            leptos::task::spawn_local(async move {
                let (tone, headline, detail) = save(&client, href)
                    .await
                    .unwrap_or_else(|why| (Tone::Danger, "Not saved.".to_owned(), sentence(&why)));
                // The browser shows a download by itself, which is enough for a list.
                screen
                    .saved
                    .try_set((is_main || tone != Tone::Good).then_some((tone, headline, detail)));
                // The screen may still show how far the gateway had come.
                if stage.try_set(Stage::Idle).is_none() && is_main {
                    screen.again.notify();
                }
                drop(working);
            });
        }
    });
    let click = move |click: MouseEvent| {
        click.prevent_default();
        if stage.get_untracked() == Stage::Idle {
            screen.saved.set(None);
            stage.set(Stage::Wanted);
        }
    };
    let busy = move || (stage.get() != Stage::Idle).then_some("true");
    let label = text(move || busy().map_or_else(|| label.get(), |_| "Saving…".to_owned()));
    view! { <a href=href class=class download="" aria-disabled=busy on:click=click>{label}</a> }
        .into_any()
}

/// The result is a notice's tone, headline and detail.
async fn save(client: &Client, href: String) -> Result<(Tone, String, String), String> {
    let (reply, content) = fetch(client, href).await.ok_or("the gateway did not send the file")?;
    if !reply.is_success() {
        return Err(Error::from_response(&reply, "save the file").to_string());
    }
    let header = |name| reply.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value);
    let name = header(NAME).and_then(|value| value.split('"').nth(1)).unwrap_or_default();
    let offer = || {
        let url = Url::create_object_url_with_blob(&content)?;
        let link = document().create_element("a")?;
        link.set_attribute("href", &url)?;
        link.set_attribute("download", name)?;
        link.unchecked_into::<HtmlElement>().click();
        Url::revoke_object_url(&url)
    };
    offer().map_err(|_| "the browser refused to save the file")?;
    let saved = format!("Saved {name} ({})", size(content.size()));
    Ok(match header(MISSING) {
        Some(why) => (Tone::Warning, saved + ", but it is incomplete.", why.clone()),
        None => (Tone::Good, saved + ".", String::new()),
    })
}

/// The file stays in the browser's hands, since the app's own memory never shrinks.
#[cfg(not(feature = "sim"))]
async fn fetch(_: &Client, href: String) -> Option<(Response, Blob)> {
    let reply = gloo_net::http::Request::get(&href).send().await.ok()?;
    let header = |name: &str| Some((name.to_owned(), reply.headers().get(name)?));
    let headers = [NAME, MISSING].into_iter().filter_map(header).collect();
    let head = Response { headers, ..Response::empty(reply.status()) };
    if !head.is_success() {
        return Some((Response { body: reply.binary().await.ok()?, ..head }, Blob::new().ok()?));
    }
    let content = web_sys::Response::from(reply).blob().ok()?;
    Some((head, wasm_bindgen_futures::JsFuture::from(content).await.ok()?.unchecked_into()))
}

#[cfg(feature = "sim")]
async fn fetch(client: &Client, href: String) -> Option<(Response, Blob)> {
    use pulsarscope_core::internal::http::{Method, Request};
    let reply = client.transport().send(Request::new(Method::Get, href)).await.ok()?;
    let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(&*reply.body));
    Some((reply, Blob::new_with_u8_array_sequence(&parts).ok()?))
}
