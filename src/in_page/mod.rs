//! The static app: the gateway's logic inside the page, on a simulated cluster or a snapshot.

mod files;

pub use files::opener;

use futures_util::future::{AbortHandle, abortable};
use pulsarscope_client::Neighbours;
use pulsarscope_client::binary::WithPeers;
use pulsarscope_client::bookies::BookieService;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, InProcess, Shared, Transport};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::{Request, Response};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::Caller;
use pulsarscope_service::history::Recorder;
use pulsarscope_sim::{Config, Simulator};
use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

thread_local! {
    /// What the page shows, and the way to end its survey.
    static CURRENT: RefCell<Option<(Shared<Screens>, AbortHandle)>> = const { RefCell::new(None) };
}

/// It holds the browser's transport, for its clock.
struct InPage(Shared<dyn Transport>);

fn show(screens: Screens) {
    let screens = Shared::new(screens);
    let surveying = screens.clone();
    let (survey, end) = abortable(async move { surveying.run().await });
    wasm_bindgen_futures::spawn_local(async move { survey.await.unwrap_or_default() });
    CURRENT.replace(Some((screens, end))).into_iter().for_each(|(_, former)| former.abort());
}

pub fn connect(clock: Shared<dyn Transport>) -> Shared<dyn Transport> {
    let config = Config::demo(Config::DEMO_BROKERS, Config::DEMO_TOPICS);
    let simulator = Arc::new(Simulator::new(config.clone(), clock.now()));
    let (brokers, resetting) = (simulator.clone(), clock.clone());
    let transport = Shared::new(InProcess {
        answer: move |request: &Request, now| brokers.handle(request, now),
        clock: clock.clone(),
    });
    let ports = simulator.clone();
    let transport =
        Shared::new(WithPeers { accept: move |url: &str| ports.accept(url), inner: transport });
    let bookies = BookieService::new(&[Simulator::BOOKIE_URL.to_owned()], transport.clone()).ok();
    let Ok(connection) = Connection::new(&simulator.service_url(), transport) else {
        return clock;
    };
    let mut console = ClusterService::new(
        Client::over(connection).with_neighbours(Neighbours { bookies, clusters: Vec::new() }),
        Session { read_only: false, demo: true },
        Vec::new(),
    );
    console.recorder = Recorder::of_demo(-js_sys::Date::new_0().get_timezone_offset() as i64);
    let brokers = simulator.clone();
    console.restarter = Some(Box::new(move |broker: &str| brokers.restart(broker)));
    show(
        Screens::new(console).with_reset(move || simulator.reset(config.clone(), resetting.now())),
    );
    Shared::new(InPage(clock))
}

impl Transport for InPage {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            let screens =
                CURRENT.with_borrow(|current| current.as_ref().map(|(screens, _)| screens.clone()));
            let screens = screens
                .ok_or_else(|| Error::new(ErrorKind::Unreachable, "the page has no cluster"))?;
            let caller = Caller::anonymous(screens.console.session.read_only);
            Ok(screens
                .handle(caller, request.method, request.url.trim_start_matches('.'), request.body)
                .await)
        })
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.0.sleep(duration)
    }
}
