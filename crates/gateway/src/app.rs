//! The app's files.

use crate::routing::Address;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use pulsarscope_protocol::page::{Page, View};
use pulsarscope_protocol::screen::links;

/// Proxies refuse a long header.
const LONGEST_PRELOAD: usize = 1000;

pub struct Asset {
    /// Relative to the app's root.
    pub path: &'static str,
    pub etag: &'static str,
    pub plain: &'static [u8],
    pub brotli: &'static [u8],
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}

/// The map's data can be on its way while the app loads. A screen's question has the browser's zone.
fn preload(query: &str) -> Option<String> {
    let view = Some(View::of_link(query)).filter(|view| view.page() == Some(Page::Ownership))?;
    let link =
        format!("<api/v1/{}>; rel=preload; as=fetch; crossorigin", links::picture_question(view));
    (link.len() <= LONGEST_PRELOAD).then_some(link)
}

pub fn serve(assets: &[Asset], address: &Address, headers: &HeaderMap) -> Response {
    let path =
        address.path.strip_prefix('/').filter(|path| !path.is_empty()).unwrap_or("index.html");
    let Some(asset) = assets.iter().find(|asset| asset.path == path) else {
        if path.contains('.') {
            return (StatusCode::NOT_FOUND, "no such file\n").into_response();
        }
        // The app's links are relative, so it works only at its root, wherever a proxy puts that.
        let query = &address.query;
        return Redirect::temporary(&format!(
            "./{}{query}",
            "../".repeat(path.matches('/').count())
        ))
        .into_response();
    };
    let lists = |name, wanted: &str| {
        let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        values.flat_map(|value| value.split(',')).any(|item| item.trim() == wanted)
    };
    let common = [
        (header::ETAG, asset.etag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "accept-encoding"),
        (header::CONTENT_TYPE, content_type(path)),
    ];
    let early = preload(&address.query).filter(|_| path == "index.html");
    let early = early.map(|link| [(header::LINK, link)]);
    if lists(header::IF_NONE_MATCH, asset.etag) {
        (StatusCode::NOT_MODIFIED, common, early, ()).into_response()
    } else if lists(header::ACCEPT_ENCODING, "br") {
        (common, early, [(header::CONTENT_ENCODING, "br")], asset.brotli).into_response()
    } else {
        (common, early, asset.plain).into_response()
    }
}
