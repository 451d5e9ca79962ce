//! Reading messages and schemas by the admin API, from brokers that have no binary port and fail as
//! real ones do.

use crate::rig::{Setup, call_of};
use crate::roles::grant;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, ErrorKind, routes};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::Caller;
use pulsarscope_sim::{Config, Simulator};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const START_MS: u64 = 1_767_600_000_000;
const PAID: &str = "topic=shop/orders/paid";
const AT_CURSOR: &str = "topic=shop/orders/cancelled&from=cursor&cursor=fulfilment";

/// Changes the owner's reply. `None` is no answer at all.
type Fault = Box<dyn Fn(&Call, Response) -> Option<Response> + Send + Sync>;

struct Brokers {
    simulator: Simulator,
    start: Instant,
    fault: Fault,
    /// What reached a broker that did not redirect it.
    reached: Mutex<Vec<Call>>,
    /// How many requests the gateway is waiting for in vain.
    hanging: Arc<()>,
}

impl Transport for Brokers {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            let (call, reply) = (call_of(&request), self.simulator.handle(&request, self.now()));
            let reply = reply.unwrap();
            if reply.status == 307 {
                return Ok(reply);
            }
            self.reached.lock().unwrap().push(call.clone());
            tokio::task::yield_now().await;
            if let Some(reply) = (self.fault)(&call, reply) {
                return Ok(reply);
            }
            let _hanging = self.hanging.clone();
            sleep(request.timeout).await;
            Err(Error::new(ErrorKind::Timeout, "the broker did not answer"))
        })
    }

    fn now(&self) -> u64 {
        START_MS + self.start.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

impl Brokers {
    fn with(
        fault: impl Fn(&Call, Response) -> Option<Response> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            simulator: Simulator::new(Config::demo(3, 0), START_MS),
            start: Instant::now(),
            fault: Box::new(fault),
            reached: Mutex::default(),
            hanging: Arc::default(),
        })
    }

    fn screens(self: &Arc<Self>) -> Screens {
        let connection = Connection::new(&self.simulator.service_url(), self.clone()).unwrap();
        Screens::new(ClusterService::new(Client::over(connection), Session::default(), Vec::new()))
    }

    fn pages(self: &Arc<Self>) -> Pages {
        let screens = Arc::new(self.screens());
        let running = screens.clone();
        tokio::spawn(async move { running.run().await });
        Pages(screens)
    }

    fn count(&self, which: impl Fn(&Call) -> bool) -> usize {
        self.reached.lock().unwrap().iter().filter(|call| which(call)).count()
    }

    fn reads(&self) -> usize {
        self.count(|call| call.effects().reveals)
    }

    fn history_reads(&self) -> usize {
        self.count(|call| [routes::SCHEMAS, routes::SCHEMA_VERSION].contains(&call.route))
    }
}

struct Pages(Arc<Screens>);

impl Pages {
    async fn send(&self, role: Role, method: Method, target: &str, body: &str) -> Response {
        let caller = Caller {
            name: Some(format!("{role:?}")),
            grants: vec![grant(role, None, true)],
            clusters: Vec::new(),
        };
        self.0.handle(caller, method, target, Body::json(body)).await
    }

    /// A fresh visit, after every shared reply has run out.
    async fn open(&self, role: Role, tab: &str, query: &str) -> Page {
        sleep(Duration::from_secs(6)).await;
        let target =
            format!("/api/v1/screen/topic-{tab}?{}", query.trim_start_matches(['.', '/', '?']));
        let reply = self.send(role, Method::Get, &target, "").await;
        Page(serde_json::from_slice(&reply.body).unwrap())
    }

    async fn press(&self, role: Role, page: &Page) -> Page {
        let action = page.all("action")[0].as_str().unwrap();
        let reply = self.send(role, Method::Post, "/api/v1/screen", action).await;
        Page(serde_json::from_slice(&reply.body).unwrap())
    }
}

struct Page(Value);

fn objects(value: &Value) -> Vec<&Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    let inner = fields.chain(value.as_array().into_iter().flatten()).flat_map(objects);
    [value].into_iter().chain(inner).collect()
}

impl Page {
    fn all(&self, key: &str) -> Vec<&Value> {
        objects(&self.0).into_iter().filter_map(|own| own.get(key)).collect()
    }

    fn has(&self, words: &str) -> bool {
        self.0.to_string().contains(words)
    }

    #[track_caller]
    fn expect(&self, words: &str) -> &Self {
        assert!(self.has(words), "no “{words}” in {}", self.0);
        self
    }

    fn link(&self, label: &str) -> Option<&str> {
        objects(&self.0).into_iter().find(|own| own["text"] == label)?["href"].as_str()
    }

    fn ids(&self) -> Vec<&str> {
        let rows = self.all("rows").into_iter().flat_map(|rows| rows.as_array().unwrap());
        rows.map(|row| row["key"].as_str().unwrap()).collect()
    }
}

fn header<'a>(reply: &'a mut Response, name: &str) -> Option<&'a mut String> {
    reply.headers.iter_mut().find(|(own, _)| own == name).map(|(_, value)| value)
}

#[tokio::test(start_paused = true)]
async fn a_compressed_chunk_stops_all_reading_of_its_topic_until_an_operator_asks() {
    const ONWARD: &str = "Read other entries, at that risk";
    let brokers = Brokers::with(|call, reply| match call.route {
        routes::ENTRY => None,
        routes::EXAMINE => {
            let trace = "Message: Malformed input\n\tat org.apache.pulsar.common.compression.CompressionCodecLZ4.decode";
            Some(Response::json(500, json!({"reason": trace}).to_string()))
        }
        _ => Some(reply),
    });
    let (pages, oldest) = (brokers.pages(), format!("{PAID}&from=earliest"));
    let (first, second) = tokio::join!(
        pages.open(Role::Viewer, "messages", &oldest),
        pages.open(Role::Operator, "messages", &oldest)
    );
    assert_eq!(brokers.reads(), 1);
    assert_eq!(first.expect("harms its broker").link(ONWARD), None);

    sleep(Duration::from_secs(3600)).await;
    let onward = second.link(ONWARD).unwrap();
    for query in [PAID, &format!("{PAID}&partition=2&run=1"), onward] {
        pages.open(Role::Viewer, "messages", query).await.expect("harms its broker");
    }
    assert_eq!(brokers.reads(), 1);

    // The click is good for one more failure, and the first entry is not asked for again.
    for _ in 0..2 {
        pages.open(Role::Operator, "messages", onward).await.expect("harms its broker");
    }
    let mut asked = brokers.reached.lock().unwrap().clone();
    asked.retain(|call| call.effects().reveals);
    assert!(asked.len() == 2 && asked[0] != asked[1], "{asked:?}");
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_keeps_its_place_and_is_repeated_only_by_a_click() {
    let refusal = Response::json(500, r#"{"reason":"Bookie down"}"#);
    for failure in [None, Some(Response::empty(503)), Some(Response::empty(500)), Some(refusal)] {
        let broken = Arc::new(AtomicBool::new(true));
        let is_broken = broken.clone();
        let brokers = Brokers::with(move |call, reply| {
            if call.effects().reveals && is_broken.load(SeqCst) {
                failure.clone()
            } else {
                Some(reply)
            }
        });
        let pages = brokers.pages();
        let failed = pages.open(Role::Viewer, "messages", AT_CURSOR).await;
        pages.open(Role::Admin, "messages", AT_CURSOR).await.expect("Reading stopped");
        let export = format!("/api/v1/export/topic-messages?format=csv&{AT_CURSOR}");
        assert_eq!(pages.send(Role::Viewer, Method::Get, &export, "").await.status, 409);
        assert_eq!(brokers.reads(), 1);

        broken.store(false, SeqCst);
        let read = pages.open(Role::Viewer, "messages", failed.link("Try again").unwrap()).await;
        assert_eq!(failed.expect("Not read").ids(), read.expect("orderId").ids()[..1]);
        pages.open(Role::Admin, "messages", AT_CURSOR).await.expect("orderId");
    }
}

#[tokio::test]
async fn reading_ends_when_the_browser_gives_up() {
    let brokers = Brokers::with(|call, reply| (!call.effects().reveals).then_some(reply));
    let clusters = vec![brokers.screens()];
    let gateway = Setup::default()
        .start_with(
            |gateway| pulsarscope_gateway::Gateway { clusters, ..gateway },
            std::future::pending(),
        )
        .await;
    let is_waiting = async |wanted: bool| {
        while (Arc::strong_count(&brokers.hanging) > 1) != wanted {
            sleep(Duration::from_millis(20)).await;
        }
    };
    let page = gateway.request(Method::Get, &format!("/api/v1/screen/topic-messages?{PAID}"));
    tokio::select! {
        answer = page.send() => panic!("{answer:?}"),
        () = is_waiting(true) => {}
    }
    // Left alone, the read would wait for longer than this.
    tokio::time::timeout(Duration::from_secs(10), is_waiting(false)).await.unwrap();
    assert_eq!(brokers.reads(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_ledger_that_is_trimmed_meanwhile_shifts_no_message() {
    let looks = AtomicUsize::new(0);
    let trimming = Brokers::with(move |call, reply| {
        if call.route != routes::INTERNAL_STATS || looks.fetch_add(1, SeqCst) > 0 {
            return Some(reply);
        }
        let mut stats: Value = serde_json::from_slice(&reply.body).unwrap();
        stats["ledgers"].as_array_mut().unwrap().insert(0, json!({"ledgerId": 1, "entries": 5}));
        Some(Response::json(200, stats.to_string()))
    });
    let shifted = trimming.pages().open(Role::Viewer, "messages", AT_CURSOR).await;
    let still = Brokers::with(|_, reply| Some(reply));
    let expected = still.pages().open(Role::Viewer, "messages", AT_CURSOR).await;
    assert_eq!(shifted.expect("orderId").all("rows"), expected.all("rows"));
}

#[tokio::test(start_paused = true)]
async fn xml_is_a_message_like_any_other() {
    let brokers = Brokers::with(|_, mut reply| {
        if header(&mut reply, "x-pulsar-partition-key").is_some() {
            reply.body = b"<order/>".to_vec();
        }
        Some(reply)
    });
    let page = brokers.pages().open(Role::Viewer, "messages", AT_CURSOR).await;
    assert!(page.expect("<order/>").ids()[0].ends_with(":1000"), "{:?}", page.ids());
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_headers_can_defeat_says_so() {
    let pages = Brokers::with(|_, reply| Some(reply)).pages();
    let plain = pages.open(Role::Viewer, "messages", AT_CURSOR).await;
    assert!(!plain.expect("may be incomplete").has("can miss messages"));
    let seeking = format!("{AT_CURSOR}&q=%E5%AE%A2%E6%88%B7");
    pages.open(Role::Viewer, "messages", &seeking).await.expect("can miss messages");
}

#[tokio::test(start_paused = true)]
async fn older_schemas_are_read_only_by_an_operator_s_click() {
    let brokers = Brokers::with(|_, mut reply| {
        if let Some(version) = header(&mut reply, "x-pulsar-base64-schema-version") {
            "AAAAAAAAAAA=".clone_into(version);
        }
        Some(reply)
    });
    let (pages, compared) = (brokers.pages(), format!("{PAID}&version=1&against=0"));
    for (tab, query) in [("schema", compared.as_str()), ("messages", PAID)] {
        let page = pages.open(Role::Viewer, tab, query).await;
        assert!(page.expect("Pulsar erases every version").all("action").is_empty());
    }
    for path in ["schemas", "schema/0"] {
        let target = format!("/admin/v2/schemas/shop/orders/paid/{path}");
        assert_eq!(pages.send(Role::Viewer, Method::Get, &target, "").await.status, 403);
    }
    let offer = pages.open(Role::Operator, "schema", &compared).await;
    offer.expect("Pulsar erases every version").expect("currency");
    pages.press(Role::Viewer, &offer).await.expect("forbidden");
    assert_eq!(brokers.history_reads(), 0);

    pages.press(Role::Operator, &offer).await;
    pages.open(Role::Viewer, "schema", &compared).await.expect("Difference");
    // Version 0 has one field fewer than these messages.
    let messages = pages.open(Role::Viewer, "messages", &format!("{AT_CURSOR}&run=1")).await;
    messages.expect("Pulsar erases every version");
    let offer = pages.open(Role::Operator, "messages", AT_CURSOR).await;
    pages.press(Role::Operator, &offer).await;
    pages.open(Role::Viewer, "messages", AT_CURSOR).await.expect("bytes are left over");
    assert_eq!(brokers.history_reads(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_schema_that_pulsar_erases_is_reported_with_what_was_left() {
    let erased = AtomicBool::new(false);
    let brokers = Brokers::with(move |call, reply| {
        erased.fetch_or(call.route == routes::SCHEMAS, SeqCst);
        let gone = Response::json(404, r#"{"reason":"Schema not found"}"#);
        Some(if call.route == routes::SCHEMA && erased.load(SeqCst) { gone } else { reply })
    });
    let pages = brokers.pages();
    let offer = pages.open(Role::Operator, "schema", PAID).await;
    pages.press(Role::Operator, &offer).await.expect("has erased the schema").expect("currency");
}
