//! The static demo: a simulated cluster and the gateway's logic, both inside the page.

use pulsarscope_admin::internal::connection::Connection;
use pulsarscope_admin::internal::console::Console;
use pulsarscope_admin::internal::console::views::Session;
use pulsarscope_admin::internal::guard;
use pulsarscope_admin::internal::transport::{BoxFuture, InProcess, Shared, Transport};
use pulsarscope_admin::{Client, Error};
use pulsarscope_core::internal::http::{Method, Request, Response};
use pulsarscope_screens::Desk;
use pulsarscope_sim::{Config, Simulator};
use std::time::Duration;

struct InPage(Shared<Desk>);

pub fn in_page(clock: Shared<dyn Transport>) -> Shared<dyn Transport> {
    let simulator =
        Simulator::new(Config::demo(Config::DEMO_BROKERS, Config::DEMO_TOPICS), clock.now());
    let service = simulator.service_url();
    let brokers = InProcess {
        answer: move |request: &Request, now| simulator.handle(request, now),
        clock: clock.clone(),
    };
    let Ok(connection) = Connection::new(&service, Shared::new(brokers)) else { return clock };
    let desk = Shared::new(Desk::new(Console::new(
        Client::over(connection),
        Session { read_only: false, demo: true },
        Vec::new(),
    )));
    let surveying = desk.clone();
    wasm_bindgen_futures::spawn_local(async move { surveying.run().await });
    Shared::new(InPage(desk))
}

impl Transport for InPage {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            let path = request.url.trim_start_matches('.');
            let answer = match path.strip_prefix("/api/v1/") {
                Some(action) if request.method == Method::Post => {
                    self.0.act(action, &request.body).await.map(|json| Response::json(200, json))
                }
                Some(question) => {
                    self.0.answer(question).await.map(|json| Response::json(200, json))
                }
                None => guard::relay(&self.0.console, request.method, path, request.body).await,
            };
            Ok(answer.unwrap_or_else(|error| error.to_response()))
        })
    }

    fn now(&self) -> u64 {
        self.0.console.client().transport().now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        self.0.console.client().transport().sleep(duration)
    }
}
