//! Viewers' reads that are under way. Those who ask the same share one call, and nobody waits long
//! for the owner of a topic.

use crate::ClusterService;
use futures_util::future::{Either, select};
use pulsarscope_client::call::Call;
use pulsarscope_client::precautions::Precautions;
use pulsarscope_client::transport::{BoxFuture, Shared, Transport, lock};
use pulsarscope_client::{CallSender, Client, ClusterOptions, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Response;
use pulsarscope_survey::Survey;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

/// An owner answers these reads from memory, or after loading one topic.
const OWNER_WAIT: Duration = Duration::from_secs(8);
/// Each call that hangs holds one of the broker's slots for requests, so it gets none for this long.
const OWNER_REST: Duration = Duration::from_secs(20);
/// These do much work on a healthy broker too.
const SLOW: [routes::Route; 3] = [routes::LOOKUP, routes::PARTITIONED_STATS, routes::ID_AT_TIME];

/// Whoever holds the lock makes the call. If that caller gives up, the next one does.
type Flight = Shared<futures_util::lock::Mutex<Option<Result<Response, Error>>>>;

/// A topic with its partitions, or a bundle, on one broker.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Owned {
    name: String,
    slot: usize,
}

#[derive(Default)]
pub struct SharedCalls {
    /// By target and path.
    flights: Mutex<BTreeMap<String, Flight>>,
    /// What got no answer, and until when it is not asked about.
    resting: Mutex<BTreeMap<Owned, u64>>,
}

impl SharedCalls {
    /// After a write, an answer that is under way may be out of date, and a hung topic cured.
    pub fn forget(&self) {
        lock(&self.flights).clear();
        lock(&self.resting).clear();
    }

    fn join(&self, key: &str) -> Flight {
        let mut flights = lock(&self.flights);
        flights.retain(|_, flight| Shared::strong_count(flight) > 1);
        flights.entry(key.to_owned()).or_default().clone()
    }

    /// Whether others wait for its reply.
    fn end(&self, key: &str, flight: &Flight) -> bool {
        let mut flights = lock(&self.flights);
        if flights.get(key).is_some_and(|own| Shared::ptr_eq(own, flight)) {
            flights.remove(key);
        }
        Shared::strong_count(flight) > 1
    }
}

/// What a read asks an owner about. `None` if it needs no owner, or must wait until there is one.
fn owned(survey: &Survey, call: &Call) -> Option<Owned> {
    let namespace = call.namespace.as_ref()?;
    let record = survey.namespaces.get(namespace)?;
    let (name, index) = if call.route == routes::BUNDLE_TOPICS {
        let range = call.arguments.first()?.parse().ok()?;
        (format!("{namespace}/{range}"), record.bundles()?.ranges().position(|own| own == range)?)
    } else if call.effects().assigns && !SLOW.contains(&call.route) {
        // A schema's route has the topic's own name as an argument.
        let named = || Some(TopicName::from_parts(true, namespace, call.arguments.first()?));
        let topic = survey.subject_of(call).or_else(named)?;
        let reported = match record.topics.find(&topic) {
            [only] if only.partition == topic.part_number() => record.index_of(only),
            _ => None,
        };
        let (bundles, hashed) = (record.bundles()?, record.bundles()?.range_of(&topic));
        let index = reported.or_else(|| bundles.ranges().position(|own| own == hashed))?;
        (topic.base().to_string(), index)
    } else {
        return None;
    };
    Some(Owned { name, slot: survey.placements(record).get(index)?.slot? })
}

impl ClusterService {
    /// For what viewers ask. Like `client`, it has all the rights of the gateway's credentials.
    pub fn shared_client(self: &Shared<Self>) -> Client {
        let client = Client::over_shared(self.clone());
        if self.client().asks_by_bundle() { client.with_owners_by_bundle() } else { client }
    }

    pub(crate) async fn exchange_shared(
        &self,
        target: &Target,
        call: &Call,
    ) -> Result<Response, Error> {
        let effects = call.effects();
        if effects.writes || effects.reveals || call.route.streams || !call.body.is_empty() {
            self.await_turn().await;
            return self.client().exchange(target, call).await;
        }
        let key = format!("{target:?} {} {}", call.path()?, call.follows_redirects);
        let flight = self.calls.join(&key);
        let mut outcome = flight.lock().await;
        if let Some(reply) = &*outcome {
            return reply.clone();
        }
        self.await_turn().await;
        let reply = self.exchange_briefly(target, call).await;
        if self.calls.end(&key, &flight) {
            *outcome = Some(reply.clone());
        }
        reply
    }

    async fn exchange_briefly(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let (client, transport) = (self.client(), self.client().transport());
        let Some(owned) = owned(&self.surveyor.survey(), call) else {
            return client.exchange(target, call).await;
        };
        let hung = || {
            let (waited, rest) = (OWNER_WAIT.as_secs(), OWNER_REST.as_secs());
            let message = format!(
                "cannot {}: the broker that owns it did not answer within {waited} s, and is given {rest} s before it is asked again",
                call.purpose()
            );
            Err(Error::new(ErrorKind::Timeout, message))
        };
        lock(&self.calls.resting).retain(|_, until| transport.now() < *until);
        if lock(&self.calls.resting).contains_key(&owned) {
            return hung();
        }
        match select(Box::pin(client.exchange(target, call)), transport.sleep(OWNER_WAIT)).await {
            Either::Left((reply, _)) => reply,
            Either::Right(_) => {
                let until = transport.now() + OWNER_REST.as_millis() as u64;
                lock(&self.calls.resting).insert(owned, until);
                hung()
            }
        }
    }
}

impl CallSender for ClusterService {
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>> {
        Box::pin(self.exchange_shared(target, call))
    }

    fn transport(&self) -> &dyn Transport {
        self.client().transport()
    }

    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(self.client().cluster())
    }

    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>> {
        Box::pin(self.client().setup())
    }

    fn precautions(&self) -> Option<Shared<Precautions>> {
        self.client().precautions()
    }
}
