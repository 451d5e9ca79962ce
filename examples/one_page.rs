//! The yardstick of `cargo xtask bench`: a Leptos app with a router, one page and one JSON request.

use leptos::prelude::*;
use leptos_router::components::{Route, Router, Routes};
use leptos_router::path;

#[component]
fn Page() -> impl IntoView {
    let names = RwSignal::new(Vec::<String>::new());
    leptos::task::spawn_local(async move {
        if let Ok(reply) = gloo_net::http::Request::get("names.json").send().await {
            names.set(
                serde_json::from_slice(&reply.binary().await.unwrap_or_default())
                    .unwrap_or_default(),
            );
        }
    });
    view! {
        <h1>"One page"</h1>
        <ul><For each=move || names.get() key=String::clone children=|name| view! { <li>{name}</li> } /></ul>
    }
}

fn main() {
    leptos::mount::mount_to_body(|| {
        view! { <Router><Routes fallback=|| "Not found"><Route path=path!("/") view=Page /></Routes></Router> }
    });
}
