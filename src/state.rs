//! What all pages share. The view lives in the query string, so that every view has a link.

use crate::backend;
use leptos::ev;
use leptos::prelude::*;
use leptos::reactive::graph::Source;
use pulsarscope_client::Client;
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::views::{Session, Status, Viewer};
use std::sync::Arc;
use std::time::Duration;
use wasm_bindgen::{JsCast, JsValue};

const REFRESH: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct App {
    pub location: RwSignal<View>,
    /// The status that came with the page's data, and when it came.
    pub status: RwSignal<Option<(Status, u64)>>,
    /// Why the page's data could not be renewed.
    pub trouble: RwSignal<Option<String>>,
    /// The failure that the open screen shows for itself.
    pub screen_failure: RwSignal<String>,
    /// When the open screen got what it still shows in spite of that failure.
    pub screen_kept_since: RwSignal<Option<u64>>,
    pub paused: RwSignal<bool>,
    /// Fires when live data is due.
    pub refresh: Trigger,
    /// Fires when the page shows another cluster, such as a snapshot.
    pub replaced: Trigger,
    /// The time in milliseconds, renewed every second.
    pub clock: RwSignal<u64>,
    client: StoredValue<Client, LocalStorage>,
    /// Each download under way holds a clone.
    work: StoredValue<Arc<()>>,
}

pub fn app() -> App {
    expect_context()
}

pub fn now() -> u64 {
    js_sys::Date::now() as u64
}

pub fn address_bar() -> View {
    View::parse(location().search().unwrap_or_default().trim_start_matches('?')).named()
}

/// A signal never forgets a reader whose page has closed. So this has all of them read again, and
/// forgets them first.
fn renew(signal: impl Notify + Source) {
    signal.notify();
    signal.clear_subscribers();
}

impl App {
    pub fn provide() -> Self {
        let app = Self {
            location: RwSignal::new(address_bar()),
            status: RwSignal::new(None),
            trouble: RwSignal::new(None),
            screen_failure: RwSignal::default(),
            screen_kept_since: RwSignal::default(),
            paused: RwSignal::new(false),
            refresh: Trigger::new(),
            replaced: Trigger::new(),
            clock: RwSignal::new(now()),
            client: StoredValue::new_local(backend::connect()),
            work: StoredValue::default(),
        };
        provide_context(app);
        window_event_listener(ev::beforeunload, move |closing| {
            if app.work.with_value(Arc::strong_count) > 1 {
                closing.prevent_default();
            }
        });
        let tick = move || {
            app.clock.set(now());
            renew(app.clock);
            renew(app.status);
        };
        set_interval(tick, Duration::from_secs(1));
        // A hidden tab asks nothing, which lets the gateway leave the brokers alone.
        let refresh = move || {
            if !app.paused.get_untracked() && !document().hidden() {
                renew(app.refresh);
            }
        };
        set_interval(refresh, REFRESH);
        window_event_listener_untyped("visibilitychange", move |_| refresh());
        window_event_listener(ev::popstate, move |_| app.arrive(address_bar()));
        window_event_listener(ev::click, move |click| app.follow_link(&click).unwrap_or_default());
        app
    }

    pub fn client(self) -> Client {
        self.client.get_value()
    }

    /// The tab warns before it closes, until the result is dropped.
    pub fn working(self) -> Arc<()> {
        self.work.get_value()
    }

    /// Who is looking, and at what. It changes far less often than the status.
    pub fn viewer(self) -> Memo<Option<(Viewer, Session)>> {
        Memo::new(move |_| {
            self.status.with(|status| {
                status.as_ref().map(|(status, _)| (status.viewer.clone(), status.session))
            })
        })
    }

    /// `None` if there is no such page.
    pub fn page(self) -> Memo<Option<Page>> {
        Memo::new(move |_| self.location.with(View::page))
    }

    /// A parameter of the view; empty if it is not given.
    pub fn parameter(self, param: Param<'static>) -> Memo<String> {
        Memo::new(move |_| self.location.with(|query| query.text(param).to_owned()))
    }

    /// The link to this view with some parameters changed. An empty value removes one.
    pub fn link_with(self, changes: &[(Param<'_>, &str)]) -> String {
        crate::links::href(self.location.get().with_all(changes))
    }

    pub fn go(self, href: &str) {
        let before = self.location.get_untracked();
        self.show(href, false);
        if self.location.with_untracked(|query| query.get(Param::Page) != before.get(Param::Page)) {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    }

    /// Changes the view without a new history entry, as while typing.
    pub fn adjust(self, changes: &[(Param<'_>, &str)]) {
        self.replace(&untrack(|| self.link_with(changes)));
    }

    pub fn replace(self, href: &str) {
        self.show(href, true);
    }

    fn show(self, href: &str, replace: bool) {
        let query = View::of_link(href).named();
        if let Ok(history) = window().history() {
            let _ = match replace || query == address_bar() {
                true => history.replace_state_with_url(&JsValue::NULL, "", Some(href)),
                false => history.push_state_with_url(&JsValue::NULL, "", Some(href)),
            };
        }
        self.arrive(query);
    }

    fn arrive(self, query: View) {
        self.location.set(query);
        renew(self.location);
    }

    /// Links are real links, so that they open in a new tab too. A plain click stays in the page.
    fn follow_link(self, click: &ev::MouseEvent) -> Option<()> {
        let link =
            click.target()?.dyn_into::<web_sys::Element>().ok()?.closest("a[href^='?']").ok()??;
        let plain = click.button() == 0
            && !(click.ctrl_key() || click.meta_key() || click.shift_key() || click.alt_key());
        if plain && !click.default_prevented() {
            click.prevent_default();
            self.go(&link.get_attribute("href")?);
        }
        Some(())
    }
}
