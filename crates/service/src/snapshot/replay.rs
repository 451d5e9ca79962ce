//! Answers calls from a snapshot.

use super::key;
use crate::ClusterService;
use crate::doctor::Inspector;
use crate::history::Recorder;
use pulsarscope_client::api::{bundles_in, uses_default_assigner};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, Shared, Transport};
use pulsarscope_client::{CallSender, Client, ClusterOptions, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::Look;
use pulsarscope_core::internal::http::{Method, Response};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::snapshot::Snapshot;
use pulsarscope_core::internal::units::short_list;
use pulsarscope_history::History;
use pulsarscope_protocol::views::{Gap, Session, Status};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::BTreeMap;

struct Replay {
    snapshot: Snapshot,
    clock: Shared<dyn Transport>,
}

/// What a snapshot leaves out of its cluster.
#[derive(Default)]
pub struct Reach {
    /// `None` for all.
    pub tenants: Option<Vec<String>>,
    missing: Vec<String>,
}

impl Reach {
    /// The status of a console on the snapshot, which every page shows.
    pub fn added_to(&self, mut status: Status) -> Status {
        // Most of what was missing shows by itself, since failures are played back too.
        if status.gaps.is_empty() && !self.missing.is_empty() {
            let what = "This snapshot is incomplete.".to_owned();
            status.gaps.push(Gap { what, why: self.missing.join(" ") });
        }
        if let Some(tenants) = &self.tenants {
            let noun = if tenants.len() == 1 { "tenant" } else { "tenants" };
            let held = format!("{noun} {}", short_list(tenants));
            status.viewer.snapshot = status.viewer.snapshot.map(|time| format!("{held}, {time}"));
            let why = "Other tenants' bundles and traffic are in no figure, so a broker or the cluster may carry more than is shown.";
            let what = format!("This snapshot holds only the {held}.");
            status.gaps.insert(0, Gap { what, why: why.to_owned() });
        }
        status
    }
}

/// A read-only console that never reaches a cluster. `clock` lends only its time.
pub fn console(mut snapshot: Snapshot, clock: Shared<dyn Transport>) -> ClusterService {
    let (taken_at, inspector) =
        (snapshot.taken_at, Inspector::of_snapshot(earlier_looks(&snapshot)));
    // A token that could not list tenants named them.
    let listed = snapshot.replies.keys().filter_map(|path| Call::parse(Method::Get, path).ok());
    let tenants = listed
        .filter(|call| call.route == routes::NAMESPACES)
        .flat_map(|call| call.arguments)
        .collect();
    let reach = Reach { tenants: snapshot.tenants.clone(), missing: snapshot.missing.clone() };
    let history = snapshot.history.take().map(|past| History::of_rows(&past));
    let mut console = ClusterService::new(
        Client::over(Replay { snapshot, clock }),
        Session { read_only: true, demo: false },
        tenants,
    );
    (console.snapshot_at, console.inspector) = (Some(taken_at), inspector);
    console.snapshot_reach = reach;
    console.recorder = Recorder::of(history.unwrap_or_default());
    console
}

fn earlier_looks(snapshot: &Snapshot) -> BTreeMap<TopicName, Look> {
    let looks = snapshot.earlier.iter().filter_map(|(path, first)| {
        let name = Call::parse(Method::Get, path)
            .ok()
            .filter(|call| call.route == routes::STATS && first.status == 200)
            .filter(|call| !call.query.flag("getEarliestTimeInBacklog"))?
            .topic?;
        let internal =
            snapshot.earlier.get(&Call::on_topic(routes::INTERNAL_STATS, &name).path().ok()?);
        let look = Look {
            name: name.clone(),
            at: snapshot.replies.get(path)?.at.checked_sub(first.at)?,
            stats: serde_json::from_str(&first.body).ok()?,
            internal: internal
                .filter(|reply| reply.status == 200)
                .and_then(|reply| serde_json::from_str(&reply.body).ok()),
            oldest: BTreeMap::new(),
        };
        Some((name, look))
    });
    looks.collect()
}

impl Replay {
    fn answer(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let recorded = self
            .snapshot
            .replies
            .get(&key(target, call)?)
            .filter(|_| call.route.method == Method::Get);
        let answer = match recorded {
            // Asking a snapshot wakes nothing, so no bundle needs to be left alone.
            _ if [routes::BUNDLE_TOPICS, routes::READY].contains(&call.route) => {
                Some(Response::json(200, "[]"))
            }
            Some(reply) => Some(Response::json(reply.status, reply.body.clone())),
            None => self.derive(call),
        };
        answer.ok_or_else(|| {
            Error::new(
                ErrorKind::Forbidden,
                format!("cannot {}: that is not in this snapshot", call.purpose()),
            )
        })
    }

    fn read<T: DeserializeOwned>(&self, call: Call) -> Option<T> {
        let reply =
            self.snapshot.replies.get(&call.path().ok()?).filter(|reply| reply.status == 200)?;
        serde_json::from_str(&reply.body).ok()
    }

    /// What follows from a namespace's policies and its list of topics.
    fn derive(&self, call: &Call) -> Option<Response> {
        let namespace = call.namespace.as_ref()?;
        let policies =
            || self.read::<Value>(Call::on_namespace(routes::NAMESPACE_POLICIES, namespace));
        let body = match (call.route, &call.topic) {
            (routes::BUNDLES, _) => field(&policies()?, "bundles").to_string(),
            (routes::TOPIC_BUNDLE, Some(topic)) => {
                let settings =
                    self.read(Call::new(routes::RUNTIME_CONFIGURATION)).unwrap_or_default();
                let bundles = bundles_in(namespace, &policies()?)
                    .ok()
                    .filter(|_| uses_default_assigner(&settings))?;
                bundles.range_of(topic).to_string()
            }
            // An inspection asked for the same and more.
            (routes::STATS | routes::SEGMENT_STATS, Some(_)) => {
                let inspected = call.clone().flag("subscriptionBacklogSize", true);
                let reply = self.snapshot.replies.get(&inspected.path().ok()?)?;
                return Some(Response::json(reply.status, reply.body.clone()));
            }
            (routes::PARTITIONS, Some(topic)) => {
                let listing = Call::on_namespace(routes::PERSISTENT_TOPICS, namespace)
                    .flag("includeSystemTopic", true);
                let names: Vec<TopicName> = self.read(listing)?;
                let partitions =
                    names.iter().filter(|name| *name != topic && name.base() == *topic).count();
                if partitions == 0 && !names.contains(topic) {
                    return Some(
                        Error::new(ErrorKind::NotFound, format!("{topic} is not in this snapshot"))
                            .to_response(),
                    );
                }
                json!({"partitions": partitions}).to_string()
            }
            _ => return None,
        };
        Some(Response::json(200, body))
    }
}

impl CallSender for Replay {
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>> {
        Box::pin(async move { self.answer(target, call) })
    }

    fn transport(&self) -> &dyn Transport {
        &*self.clock
    }

    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(async { Ok(self.snapshot.cluster.clone()) })
    }

    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>> {
        let replicate_subscription_state = self.snapshot.replicate_subscription_state;
        Box::pin(
            async move { Ok(ClusterOptions { replicate_subscription_state, reconciles: None }) },
        )
    }
}
