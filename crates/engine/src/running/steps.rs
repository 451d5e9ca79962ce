//! The calls that make up one step, under each load manager.

use super::Placed;
use crate::runner::Runner;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed, lock};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes, wire};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::probe;
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use pulsarscope_protocol::plan::{Action, OwnershipPlan, RunOptions, Step};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

/// A client's own lookup can beat the modular manager's hint, and take the bundle elsewhere.
const PLACING_ATTEMPTS: usize = 3;
/// Just after an unload, a lookup can fail or still name the old owner.
const LOOKUP_ATTEMPTS: usize = 12;
const LOOKUP_PAUSE: Duration = Duration::from_millis(250);
/// The extensible manager can assign a bundle to a broker that has just died. It notices after 30 s,
/// in a check that runs every 60 s, and until then calls about the bundle time out.
const REASSIGNMENT_MS: u64 = 120_000;
/// Under an assigner that core cannot predict, this many names are tried for a bundle.
const PROBE_ATTEMPTS: u32 = 500;

pub(super) struct BundleExecutor<'a> {
    client: &'a Client,
    pub way: RunOptions,
    pub plan: &'a OwnershipPlan,
    pub runner: &'a Runner<'a>,
    /// Destinations that have stopped answering, which would cost each further step a timeout.
    silent: Mutex<BTreeMap<String, Error>>,
    /// When the run first waited for a bundle's reassignment.
    waiting_since: OnceLock<u64>,
    /// Namespaces that one call has preloaded whole.
    preloaded: Mutex<BTreeSet<NamespaceName>>,
}

fn done(owner: Option<String>) -> Placed {
    Placed { owner, untouched: false }
}

impl<'a> BundleExecutor<'a> {
    pub fn new(runner: &'a Runner<'a>, plan: &'a OwnershipPlan) -> Self {
        Self {
            client: runner.cx.client,
            way: plan.way,
            plan,
            runner,
            silent: Mutex::default(),
            waiting_since: OnceLock::new(),
            preloaded: Mutex::default(),
        }
    }

    fn api(&self) -> Api<'_> {
        Api(self.client)
    }

    fn on_bundle(route: routes::Route, step: &Step) -> Call {
        Call::on_namespace(route, &step.namespace).argument(step.range)
    }

    pub async fn take(&self, step: &Step) -> Result<Placed, Error> {
        let placed = match (&step.action, &step.to) {
            (Action::Unload, _) => {
                self.client
                    .send(&Target::Service, &Self::on_bundle(routes::UNLOAD_BUNDLE, step))
                    .await?;
                done(None)
            }
            (Action::Split { algorithm, points }, _) => self.split(step, algorithm, points).await?,
            (Action::Load, owner) => done(owner.clone()),
            (Action::Assign, _) if self.way.extensible => self.assign_patiently(step).await?,
            _ => self.give_owner(step).await?,
        };
        if self.way.load_topics && !lock(&self.preloaded).contains(&step.namespace) {
            self.load_topics(step).await?;
        }
        Ok(placed)
    }

    async fn give_owner(&self, step: &Step) -> Result<Placed, Error> {
        match &step.to {
            Some(to) => self.place(step, to).await,
            None => self.leave_to_pulsar(step).await,
        }
    }

    async fn assign_patiently(&self, step: &Step) -> Result<Placed, Error> {
        loop {
            // Another lookup could strand this bundle on the silent broker too.
            let silence = lock(&self.silent).values().next().cloned();
            silence.map_or(Ok(()), Err)?;
            match self.give_owner(step).await {
                Err(error) if self.is_worth_waiting(&error) => {}
                result => return result,
            }
            self.client.transport().sleep(4 * LOOKUP_PAUSE).await;
        }
    }

    /// All steps share one wait, which the first such error starts.
    fn is_worth_waiting(&self, error: &Error) -> bool {
        let now = self.client.transport().now();
        matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Server)
            && !self.runner.stopped()
            && now < self.waiting_since.get_or_init(|| now) + REASSIGNMENT_MS
    }

    async fn leave_to_pulsar(&self, step: &Step) -> Result<Placed, Error> {
        if self.way.proposed
            && self.way.whole_namespaces
            && !lock(&self.preloaded).contains(&step.namespace)
        {
            let call = Call::on_namespace(routes::PRELOAD_NAMESPACE, &step.namespace)
                .flag("loadTopicInBundle", self.way.load_topics)
                .flag("authoritative", self.way.authoritative);
            self.client.send(&Target::Service, &call).await?;
            lock(&self.preloaded).insert(step.namespace.clone());
        }
        let call = lookup_call(self.client, self.way, &step.namespace, step.range).await?;
        Ok(done(
            self.owner(&Target::Service, &call.flag("authoritative", self.way.authoritative))
                .await?,
        ))
    }

    async fn owner(&self, target: &Target, lookup: &Call) -> Result<Option<String>, Error> {
        Ok(self.client.get::<wire::Lookup>(target, lookup).await?.broker_id().map(str::to_owned))
    }

    /// The bundle's owner once it is no longer `leaving`, or once patience has run out.
    async fn next_owner(
        &self,
        lookup: &Call,
        leaving: Option<&String>,
    ) -> Result<Option<String>, Error> {
        for _ in 1..LOOKUP_ATTEMPTS {
            let asked_at = self.client.transport().now();
            match self.owner(&Target::Service, lookup).await {
                Ok(owner) if leaving.is_some() && owner.as_ref() == leaving => {}
                Err(error)
                    if error.kind() == ErrorKind::Server
                        && self.client.transport().now() < asked_at + 5000 => {}
                answer => return answer,
            }
            self.client.transport().sleep(LOOKUP_PAUSE).await;
        }
        self.owner(&Target::Service, lookup).await
    }

    /// Spares the clients an unload towards a broker that is gone.
    async fn require_answer(&self, broker: &str) -> Result<(), Error> {
        let known = lock(&self.silent).get(broker).cloned();
        known.map_or(Ok(()), Err)?;
        match self.api().ping(broker).await {
            Err(error) if error.kind() != ErrorKind::NoDirectRoute => {
                let error =
                    Error::new(ErrorKind::Refused, format!("{broker} does not answer: {error}"));
                lock(&self.silent).insert(broker.to_owned(), error.clone());
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// A lookup can name an address that is no broker's id. Then a reading of the owners decides.
    async fn is_on(&self, broker: &str, owner: Option<&str>, step: &Step) -> Result<bool, Error> {
        let is_id = |address| self.plan.brokers.iter().any(|share| share.name.id == address);
        if owner.is_none_or(is_id) {
            return Ok(owner == Some(broker));
        }
        let bundles = self.runner.cx.ownership(Some(&step.namespace)).await?;
        Ok(bundles.iter().any(|bundle| {
            (bundle.range, bundle.state) == (step.range, BundleState::Owned)
                && bundle.owner.as_deref() == Some(broker)
        }))
    }

    async fn place(&self, step: &Step, to: &str) -> Result<Placed, Error> {
        self.require_answer(to).await?;
        let lookup = lookup_call(self.client, self.way, &step.namespace, step.range).await?;
        let owned = self.api().is_owned(&step.namespace, step.range).await?;
        let mut owner = match (owned, self.way.extensible) {
            (false, false) => self.claim(&lookup, to).await?,
            // A bundle that is stuck in unloading fails every lookup, and needs the unload below.
            (true, _) if step.from.is_some() => {
                self.owner(&Target::Service, &lookup).await.unwrap_or_default()
            }
            _ => self.next_owner(&lookup, None).await?,
        };
        let taken = owned || (!self.way.extensible && owner.is_some());
        for attempt in 0..=PLACING_ATTEMPTS {
            if self.is_on(to, owner.as_deref(), step).await? {
                return Ok(done(Some(to.to_owned())));
            }
            // Someone else gave it an owner first, and a preload disconnects nobody.
            if step.action == Action::Assign && step.from.is_none() && taken {
                return Ok(Placed { owner, untouched: true });
            }
            if attempt < PLACING_ATTEMPTS {
                let unload =
                    Self::on_bundle(routes::UNLOAD_BUNDLE, step).parameter("destinationBroker", to);
                self.client.send(&Target::Service, &unload).await?;
                if self.way.no_destination {
                    self.claim(&lookup, to).await?;
                }
                // An ordinary lookup uses the hint up. One that is left over would misdirect a later unload.
                owner = self.next_owner(&lookup, owner.as_ref()).await?;
            }
        }
        let elsewhere = owner.unwrap_or_else(|| "another broker".to_owned());
        Err(Error::new(
            ErrorKind::Refused,
            format!("after {PLACING_ATTEMPTS} attempts it is on {elsewhere}"),
        ))
    }

    /// Has a broker take an unowned bundle, under the modular manager. `None` behind a proxy,
    /// where only the hint of an unload can steer it.
    async fn claim(&self, lookup: &Call, broker: &str) -> Result<Option<String>, Error> {
        match self
            .owner(&Target::Broker(broker.to_owned()), &lookup.clone().flag("authoritative", true))
            .await
        {
            Err(error) if error.kind() == ErrorKind::NoDirectRoute => Ok(None),
            answer => answer,
        }
    }

    async fn split(&self, step: &Step, algorithm: &str, points: &[u32]) -> Result<Placed, Error> {
        // The extensible manager makes two pieces at a time.
        let mut rest = step.range;
        for points in points.chunks(if self.way.extensible { 1 } else { points.len().max(1) }) {
            let call = Call::on_namespace(routes::SPLIT_BUNDLE, &step.namespace)
                .argument(rest)
                .parameter("splitAlgorithmName", algorithm);
            self.client.send(&Target::Service, &call.json(&json!(points))).await?;
            rest = rest.cut(points).pop().unwrap_or(rest);
        }
        Ok(done(step.to.clone()))
    }

    async fn load_topics(&self, step: &Step) -> Result<(), Error> {
        if self.way.proposed {
            let call =
                Self::on_bundle(routes::PRELOAD_BUNDLE, step).flag("loadTopicInBundle", true);
            return self.client.send(&Target::Service, &call).await.map(drop);
        }
        let names = self.api().persistent_topics(&step.namespace, Some(step.range)).await?;
        let load = |topic: TopicName| {
            boxed(async move {
                if self.runner.stopped() {
                    return Some("the run was stopped".to_owned());
                }
                let call = Call::on_topic(routes::STATS, &topic)
                    .flag("excludePublishers", true)
                    .flag("excludeConsumers", true);
                let error = self
                    .client
                    .send(&Target::Service, &call.parameter("subscriptionBacklogSize", "false"))
                    .await
                    .err();
                // One that was deleted meanwhile needs no loading.
                error
                    .filter(|error| error.kind() != ErrorKind::NotFound)
                    .map(|error| error.to_string())
            })
        };
        let results =
            bounded(3, names.iter().filter_map(|name| name.parse().ok()).map(load).collect()).await;
        let problems: Vec<String> = results.into_iter().flatten().collect();
        problems.first().map_or(Ok(()), |first| {
            Err(Error::new(
                ErrorKind::Refused,
                format!(
                    "{} of {} did not load: {first}",
                    problems.len(),
                    plural(names.len(), "topic")
                ),
            ))
        })
    }
}

/// The call that answers with a bundle's owner, and gives it one if it has none.
pub async fn lookup_call(
    client: &Client,
    way: RunOptions,
    namespace: &NamespaceName,
    range: BundleRange,
) -> Result<Call, Error> {
    if way.proposed {
        return Ok(Call::on_namespace(routes::PRELOAD_BUNDLE, namespace).argument(range));
    }
    if !way.own_assigner {
        return Ok(Call::on_topic(routes::LOOKUP, &probe::within(namespace, range)));
    }
    let listed = Api(client).persistent_topics(namespace, Some(range)).await?;
    let candidates = listed.first().and_then(|name| name.parse().ok()).into_iter();
    for name in candidates.chain((0..PROBE_ATTEMPTS).map(|number| probe::named(namespace, number)))
    {
        if Api(client).bundle_of(&name).await? == range {
            return Ok(Call::on_topic(routes::LOOKUP, &name));
        }
    }
    Err(Error::new(
        ErrorKind::Unsupported,
        "found no name that the brokers' assigner puts in this bundle",
    ))
}
