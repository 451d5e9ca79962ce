//! Brokers report once a minute. What is shown, and what is asked, must allow for that.

use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::views::{Session, Status};
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::Caller;
use pulsarscope_service::{ClusterService, doctor};
use pulsarscope_sim::{Config, Health, LoadManager, Simulator};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Some way into the brokers' first minute.
const START_MS: u64 = 1_000_000;
const BROKERS: usize = 3;
const SLOW_REPLY: Duration = Duration::from_secs(1);

type Tampering = Box<dyn Fn(&Request, u64, Response) -> Response + Send>;

struct Brokers {
    simulator: Simulator,
    began: Instant,
    /// Each URL, with when it was asked for.
    asked: Mutex<Vec<(u64, String)>>,
    tampering: Mutex<Tampering>,
    /// How the paths end whose replies arrive late.
    slow: Mutex<Option<&'static str>>,
}

impl Transport for Brokers {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        self.asked.lock().unwrap().push((self.now(), request.url.clone()));
        let reply = self.simulator.handle(&request, self.now());
        let reply = reply.map(|reply| self.tampering.lock().unwrap()(&request, self.now(), reply));
        let path = request.url.split('?').next().unwrap();
        let is_slow = self.slow.lock().unwrap().is_some_and(|end| path.ends_with(end));
        Box::pin(async move {
            if is_slow {
                sleep(SLOW_REPLY).await;
            }
            reply.ok_or_else(|| Error::new(ErrorKind::Unreachable, "refused"))
        })
    }

    fn now(&self) -> u64 {
        START_MS + self.began.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

struct Watched {
    brokers: Arc<Brokers>,
    screens: Arc<Screens>,
    /// Another tool's way to the cluster.
    other: Client,
}

impl Watched {
    fn new(mut config: Config) -> Self {
        config.settings.push(("statsUpdateFrequencyInSecs".to_owned(), "60".to_owned()));
        let brokers = Arc::new(Brokers {
            simulator: Simulator::new(config, START_MS),
            began: Instant::now(),
            asked: Mutex::default(),
            tampering: Mutex::new(Box::new(|_, _, reply| reply)),
            slow: Mutex::default(),
        });
        let url = brokers.simulator.service_url();
        let client = || Client::over(Connection::new(&url, brokers.clone()).unwrap());
        let screens =
            Arc::new(Screens::new(ClusterService::new(client(), Session::default(), Vec::new())));
        let running = screens.clone();
        tokio::spawn(async move { running.run().await });
        Self { other: client(), brokers, screens }
    }

    fn demo() -> Self {
        Self::new(Config::demo(BROKERS, 0))
    }

    fn tamper(&self, change: impl Fn(&Request, u64, Response) -> Response + Send + 'static) {
        *self.brokers.tampering.lock().unwrap() = Box::new(change);
    }

    async fn request(&self, method: Method, target: &str) -> Response {
        let reply =
            self.screens.handle(Caller::anonymous(false), method, target, Body::Empty).await;
        assert!(reply.is_success(), "{target}: {}", String::from_utf8_lossy(&reply.body));
        reply
    }

    async fn ask(&self, question: &str) -> Value {
        let reply = self.request(Method::Get, &format!("/api/v1/{question}")).await;
        serde_json::from_slice(&reply.body).unwrap()
    }

    /// The answer after a page has been open for so long.
    async fn watch(&self, question: &str, seconds: u64) -> Value {
        for _ in 0..seconds / 2 {
            self.ask(question).await;
            sleep(Duration::from_secs(2)).await;
        }
        self.ask(question).await
    }

    async fn change(&self, call: Call) {
        self.other.send(&Target::Service, &call).await.unwrap();
    }

    /// A topic with a backlog and no client, so that nothing but a look loads it again.
    async fn abandoned(&self, name: &str, partitions: u32) -> TopicName {
        let topic: TopicName = name.parse().unwrap();
        self.change(match partitions {
            0 => Call::on_topic(routes::CREATE_TOPIC, &topic),
            count => Call::on_topic(routes::CREATE_PARTITIONED, &topic).json(&json!(count)),
        })
        .await;
        self.change(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("gone")).await;
        self.tamper(|request, _, mut reply| {
            if request.url.ends_with("/broker-stats/topics") {
                let mut report: Value = serde_json::from_slice(&reply.body).unwrap();
                let topics = within(&mut report).flat_map(within).flat_map(within).flat_map(within);
                for own in topics.filter_map(|topic| topic.pointer_mut("/subscriptions/gone")) {
                    own["msgBacklog"] = json!(100_000_000);
                }
                reply.body = report.to_string().into_bytes();
            }
            reply
        });
        topic
    }

    async fn is_loaded(&self, topic: &TopicName) -> bool {
        let (api, mut loaded) = (Api(&self.other), Vec::new());
        for id in api.brokers().await.unwrap() {
            loaded.extend(api.loaded_topics(&id).await.unwrap());
        }
        loaded.iter().any(|name| name.starts_with(&topic.to_string()))
    }

    /// Every page and command that reads a topic's stats.
    async fn look_at(&self, topic: &TopicName) {
        for tab in ["traffic", "storage", "subscriptions", "messages", "manage"] {
            self.ask(&format!("screen/topic-{tab}?topic={topic}")).await;
        }
        self.request(Method::Get, "/api/v1/snapshot").await;
        self.watch("screen/overview", 18).await;
    }
}

fn within(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value.as_object_mut().into_iter().flat_map(|fields| fields.values_mut())
}

fn status(answer: &Value) -> Status {
    serde_json::from_value(answer["status"].clone()).unwrap()
}

fn problems(overview: &Value) -> usize {
    let text = overview.to_string();
    text.split("\"Problems ").nth(1).unwrap().split('"').next().unwrap().parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn no_look_loads_a_topic_that_another_tool_has_just_unloaded() {
    for whole_namespace in [false, true] {
        let cluster = Watched::demo();
        let topic = cluster.abandoned("shop/launch/left", 0).await;
        assert!(
            cluster.watch("screen/overview", 64).await.to_string().contains("shop/launch/left")
        );
        cluster
            .change(match whole_namespace {
                true => Call::on_namespace(routes::UNLOAD_NAMESPACE, topic.namespace()),
                false => Call::on_topic(routes::UNLOAD_TOPIC, &topic),
            })
            .await;
        sleep(Duration::from_secs(1)).await;
        let surveyor =
            Surveyor::of_area(&cluster.other, &SurveyFilter::Cluster, &[]).await.unwrap();
        let checkup = doctor::examine(&cluster.other, &surveyor, &SurveyFilter::Cluster, 50).await;
        assert!(checkup.coverage().contains("Not checked: 1 topic just unloaded"), "{checkup:?}");
        cluster.look_at(&topic).await;
        assert!(!cluster.is_loaded(&topic).await, "whole namespace: {whole_namespace}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_look_assigns_a_bundle_that_another_tool_has_just_unloaded() {
    let looks = [
        "screen/topic-subscriptions?topic=public/brief/left",
        "screen/settings?page=settings&memory=opened%3D1&tab=ask&f.policy=retention&f.is=overridden",
        "screen/storage?page=storage&memory=opened%3D1&check=true",
    ];
    for load_manager in [LoadManager::Modular, LoadManager::Extensible] {
        // Owners are read every 2 s, so one of these falls just after a reading.
        for (look, phase) in
            looks.into_iter().flat_map(|look| [100, 800, 1500].map(|ms| (look, ms)))
        {
            let cluster = Watched::new(Config { load_manager, ..Config::empty(BROKERS) });
            let topic: TopicName = "public/brief/left".parse().unwrap();
            cluster.change(Call::on_namespace(routes::CREATE_NAMESPACE, topic.namespace())).await;
            cluster.change(Call::on_topic(routes::CREATE_TOPIC, &topic)).await;
            let api = Api(&cluster.other);
            let range = api.bundle_of(&topic).await.unwrap();
            // Reading ledgers may assign that one.
            assert_ne!(range, api.bundle_of(&topic.namespace().policy_events()).await.unwrap());
            cluster.watch("picture?q=public/brief", 8).await;
            sleep(Duration::from_millis(phase)).await;
            let unload = Call::on_namespace(routes::UNLOAD_BUNDLE, topic.namespace());
            cluster.change(unload.argument(range)).await;
            while cluster.ask(look).await["data"]["refresh"] == "now" {}
            let is_owned = api.is_owned(topic.namespace(), range).await.unwrap();
            assert!(!is_owned, "{load_manager:?}, {phase} ms, {look}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bundle_that_is_unloaded_while_its_topic_is_examined_gets_no_owner() {
    let cluster = Watched::new(Config::empty(BROKERS));
    let topic: TopicName = "public/brief/one".parse().unwrap();
    cluster.change(Call::on_namespace(routes::CREATE_NAMESPACE, topic.namespace())).await;
    cluster.change(Call::on_topic(routes::CREATE_TOPIC, &topic)).await;
    cluster.watch("map", 8).await;
    let api = Api(&cluster.other);
    let range = api.bundle_of(&topic).await.unwrap();
    *cluster.brokers.slow.lock().unwrap() = Some("/internalStats");
    let unload = async {
        sleep(SLOW_REPLY / 2).await;
        let unload = Call::on_namespace(routes::UNLOAD_BUNDLE, topic.namespace());
        cluster.change(unload.argument(range)).await;
    };
    let (began, look) = (Instant::now(), format!("screen/topic-subscriptions?topic={topic}"));
    tokio::join!(cluster.ask(&look), unload);
    assert!(began.elapsed() >= SLOW_REPLY);
    assert!(!api.is_owned(topic.namespace(), range).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_late_list_takes_no_newer_namespace_for_gone() {
    let cluster = Watched::demo();
    cluster.watch("map", 4).await;
    let surveyor = cluster.screens.console.surveyor();
    let name: NamespaceName = "shop/newer".parse().unwrap();
    *cluster.brokers.slow.lock().unwrap() = Some("/namespaces/shop");
    let create = async {
        sleep(SLOW_REPLY / 2).await;
        cluster.change(Call::on_namespace(routes::CREATE_NAMESPACE, &name)).await;
        surveyor.read_namespaces(std::slice::from_ref(&name)).await;
    };
    tokio::join!(surveyor.refresh_namespaces(), create);
    let is_listed = || surveyor.survey().namespaces.get(&name).is_some_and(|own| own.listed);
    assert!(is_listed());

    cluster.change(Call::on_namespace(routes::DELETE_NAMESPACE, &name)).await;
    surveyor.refresh_namespaces().await;
    assert!(!is_listed());
}

#[tokio::test(start_paused = true)]
async fn our_own_unload_is_remembered_where_brokers_do_not_list_their_loaded_topics() {
    let cluster = Watched::demo();
    let topic = cluster.abandoned("shop/launch/left", 0).await;
    cluster.tamper(|request, _, reply| match request.url.ends_with("/bookieops") {
        true => Response::empty(404),
        false => reply,
    });
    let traffic = format!("screen/topic-traffic?topic={topic}");
    assert!(!cluster.watch(&traffic, 64).await.to_string().contains("Load it"));
    cluster.request(Method::Put, "/admin/v2/persistent/shop/launch/left/unload").await;
    assert!(cluster.ask(&traffic).await.to_string().contains("left is not known to be loaded"));
    cluster.look_at(&topic).await;
    cluster.tamper(|_, _, reply| reply);
    assert!(!cluster.is_loaded(&topic).await);
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_is_in_no_report_yet_is_not_called_idle() {
    let cluster = Watched::demo();
    let list = "topics?q=stock-alerts";
    assert_eq!(cluster.watch(list, 4).await["data"]["rows"][0]["loaded"], "no");
    let topic: TopicName = "shop/launch/stock-alerts".parse().unwrap();
    Api(&cluster.other).stats(&Target::Service, &topic).await.unwrap();
    let traffic =
        cluster.watch(&format!("screen/topic-traffic?topic={topic}"), 2).await.to_string();
    assert!(!traffic.contains("Load it") && traffic.contains("Producers 0"), "{traffic}");
    let row = cluster.ask(list).await["data"]["rows"][0].clone();
    assert_eq!((&row["loaded"], &row["load"]), (&json!("yes"), &Value::Null));

    cluster.tamper(|request, _, reply| match request.url.ends_with("/bookieops") {
        true => Response::empty(404),
        false => reply,
    });
    assert_eq!(cluster.watch(list, 6).await["data"]["rows"][0]["loaded"], "unreported");
}

#[tokio::test(start_paused = true)]
async fn a_new_report_is_taken_within_seconds_and_its_age_is_never_understated() {
    let kinds = [LoadManager::Modular, LoadManager::Extensible];
    for (load_manager, padding) in kinds.into_iter().flat_map(|kind| [(kind, 0), (kind, 2 << 20)]) {
        let cluster = Watched::new(Config { load_manager, ..Config::demo(1, 0) });
        cluster.tamper(move |request, _, mut reply| {
            if request.url.ends_with("/broker-stats/topics") {
                reply.body.resize(reply.body.len() + padding, b' ');
            }
            reply
        });
        sleep(Duration::from_secs(23)).await;
        // A large report with no load report beside it takes a minute longer to be timed.
        cluster.watch("status", if padding > 0 { 170 } else { 44 }).await;
        cluster.brokers.asked.lock().unwrap().clear();
        for _ in 0..90 {
            let said = status(&cluster.watch("status", 2).await).figures_age_ms.unwrap();
            let latest = (cluster.brokers.now() - START_MS) % 60_000;
            let is_true = match latest {
                ..7000 => (latest..latest + 7000).contains(&(said % 60_000)),
                _ => (latest..latest + 7000).contains(&said),
            };
            assert!(is_true, "{load_manager:?}, {padding}: {said} ms, for a report of {latest} ms");
        }
        let asked = cluster.brokers.asked.lock().unwrap();
        let reads = asked.iter().filter(|(_, url)| url.ends_with("/broker-stats/topics")).count();
        let is_probed = load_manager == LoadManager::Modular && padding > 0;
        assert!(reads <= if is_probed { 3 } else { 12 }, "{reads} readings in three minutes");
    }
}

#[tokio::test(start_paused = true)]
async fn the_overview_says_how_old_its_all_clear_is_and_follows_the_next_report() {
    let cluster = Watched::new(Config::empty(1));
    cluster.abandoned("public/default/stuck", 0).await;
    let calm = cluster.watch("screen/overview", 56).await.to_string();
    let words = ["Nothing needs attention in what", "backlog that looks wrong, by figures up to 6"];
    assert!(words.iter().all(|words| calm.contains(words)), "{calm}");
    let later = cluster.watch("screen/overview", 10).await.to_string();
    assert!(
        later.contains("Checked 1 of 1 topic whose backlog looked wrong, by figures up to"),
        "{later}"
    );
}

#[tokio::test(start_paused = true)]
async fn every_suspect_is_inspected_at_a_bounded_pace_and_one_cause_takes_one_line() {
    let cluster = Watched::new(Config::empty(1));
    for number in 0..200 {
        cluster.abandoned(&format!("public/default/left-{number}"), 0).await;
    }
    let wide = cluster.abandoned("public/default/wide", 150).await;
    cluster.tamper(|request, _, reply| {
        let text = String::from_utf8(reply.body).unwrap();
        let text = text.replace(r#""msgBacklog":0"#, r#""msgBacklog":500"#);
        let text = if request.url.contains("/internalStats") { "{}".to_owned() } else { text };
        Response { body: text.into_bytes(), ..reply }
    });
    let overview = cluster.watch("screen/overview", 150).await.to_string();
    assert!(overview.contains("Checked 201 of 201 topics whose"), "{overview}");
    assert!(overview.contains("201 subscriptions") && overview.len() < 30_000, "{overview}");

    let asked = cluster.brokers.asked.lock().unwrap();
    let last = wide.partition(149);
    assert!(asked.iter().any(|(_, url)| url.contains(&format!("{}/stats", last.local_name()))));
    let late = asked.iter().filter(|(at, _)| *at >= START_MS + 120_000).count();
    assert!(late <= 30 * 110, "{late} calls in 30 s");
}

#[tokio::test(start_paused = true)]
async fn a_ranking_keeps_the_last_known_figures_and_says_what_it_lacks() {
    let cluster = Watched::demo();
    let topic = cluster.abandoned("shop/launch/left", 4).await;
    cluster.change(Call::on_topic(routes::UNLOAD_TOPIC, &topic.partition(3))).await;
    let ranking = "screen/topics?sort=backlog";
    let partial = cluster.watch(ranking, 64).await.to_string();
    assert!(partial.contains(r#""prefix":"≥ ","text":"300,000,000""#), "{partial}");

    cluster.change(Call::on_namespace(routes::UNLOAD_NAMESPACE, topic.namespace())).await;
    let page = cluster.watch(ranking, 130).await.to_string();
    assert!(page.contains("This ranking is incomplete.") && page.contains("2 min old"), "{page}");
    for (list, name) in
        [("topics", "topic"), ("subscriptions", "topic"), ("namespaces", "namespace")]
    {
        let rows = cluster.ask(&format!("export/{list}?format=json&sort=backlog")).await;
        let first = &rows[0];
        assert!(first[name].as_str().unwrap().contains("shop/launch"), "{first}");
        assert_eq!(first["backlog"], 300_000_000);
        assert_eq!(first["figures"], "partial, and last known, up to 2 min old");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bundle_that_has_moved_is_never_drawn_as_carrying_nothing() {
    let cluster = Watched::demo();
    let topic: TopicName = "shop/orders/refunded".parse().unwrap();
    let question = format!("location?topic={topic}");
    let place = cluster.watch(&question, 100).await["data"]["places"][0].clone();
    // The first broker's timer is the last to go off.
    let (brokers, range) = (Api(&cluster.other).brokers().await.unwrap(), &place["range"]);
    let mut seen = Vec::new();
    for to in [&brokers[2], &brokers[0]] {
        let unload = Call::on_namespace(routes::UNLOAD_BUNDLE, topic.namespace());
        cluster
            .change(unload.argument(range.as_str().unwrap()).parameter("destinationBroker", to))
            .await;
        Api(&cluster.other).lookup(&topic).await.unwrap();
        for _ in 0..30 {
            let map = cluster.watch("picture?q=shop/orders", 2).await;
            let bundles = map["data"]["map"]["namespaces"][0]["bundles"].as_array().unwrap();
            let bundle = bundles.iter().find(|bundle| bundle["range"] == *range).unwrap();
            seen.push(bundle["load"]["topics"].as_u64());
        }
    }
    assert!(seen.contains(&None) && !seen.contains(&Some(0)), "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn problems_outlast_the_brokers_that_stop_answering() {
    for silent in [1..BROKERS, 0..BROKERS] {
        let cluster = Watched::demo();
        let before = problems(&cluster.watch("screen/overview", 30).await);
        silent
            .clone()
            .for_each(|index| cluster.brokers.simulator.set_health(index, Health::Silent));
        let during = cluster.watch("screen/overview", 40).await;
        assert_eq!(status(&during).brokers_answered, BROKERS - silent.len());
        assert!(before >= 8 && problems(&during) >= before, "{before}, {}", problems(&during));
        let text = during.to_string();
        assert!(
            text.contains("could not be checked again") && text.contains("last seen "),
            "{text}"
        );

        silent.for_each(|index| cluster.brokers.simulator.set_health(index, Health::Up));
        assert!(!cluster.watch("screen/overview", 40).await.to_string().contains("last seen"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_namespace_goes_although_a_broker_still_lists_its_bundle() {
    for load_manager in [LoadManager::Modular, LoadManager::Extensible] {
        let cluster = Watched::new(Config { load_manager, ..Config::empty(BROKERS) });
        let topic: TopicName = "public/brief/one".parse().unwrap();
        cluster.change(Call::on_namespace(routes::CREATE_NAMESPACE, topic.namespace())).await;
        cluster.change(Call::on_topic(routes::CREATE_TOPIC, &topic)).await;
        assert!(cluster.watch("map", 4).await.to_string().contains("public/brief"));
        cluster.change(Call::on_topic(routes::DELETE_TOPIC, &topic)).await;
        cluster.change(Call::on_namespace(routes::DELETE_NAMESPACE, topic.namespace())).await;
        cluster.tamper(|request, _, mut reply| {
            if request.url.ends_with("/ownedNamespaces") {
                let mut owned: Value = serde_json::from_slice(&reply.body).unwrap();
                owned["public/brief/0x00000000_0x40000000"] = json!({"is_active": false});
                reply.body = owned.to_string().into_bytes();
            }
            reply
        });
        cluster.watch("screen/overview", 50).await;
        for page in ["map", "namespaces", "screen/overview?show=notes"] {
            let answer = crate::lab::present(cluster.ask(page).await).to_string();
            assert!(!answer.contains("public/brief"), "{load_manager:?}: {answer}");
        }
    }
}
