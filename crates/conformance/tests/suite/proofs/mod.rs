//! For every policy: what pulsarscope explains is what a real client meets. Two levels are given
//! values that a probe can tell apart, and the probe must find the one that was explained. Nothing
//! here says which level wins.

mod diagnoses;
mod probes;
mod trial;

use crate::cluster::Cluster;
use crate::{Case, Outcome, releases};
use futures_util::future::{LocalBoxFuture, join};
use futures_util::{FutureExt, StreamExt, stream};
use pulsarscope_client::Wake;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_core::internal::policy::applied::Verdict;
use pulsarscope_core::internal::policy::{
    CATALOGUE, Merge, Policy, Reading, catalogue, field, replication,
};
use pulsarscope_core::policy::Level::{self, Namespace, TopicGlobal, TopicLocal};
use pulsarscope_core::policy::Settings;
use serde_json::Value;
use std::panic::AssertUnwindSafe;
use trial::{Bench, SUBSCRIPTION, Trial};

crate::cases![every_policy_is_enforced_as_explained];

pub fn all() -> Vec<Case> {
    [releases::CASES, CASES, diagnoses::CASES].concat()
}

const AT_ONCE: usize = 16;

type Step<T> = Box<dyn for<'a> Fn(&'a Trial<'a>) -> LocalBoxFuture<'a, T>>;

pub struct Proof {
    policy: &'static Policy,
    /// The value that the probe finds, and one that it does not. `{topic}` and `{folder}` are filled in.
    values: [Value; 2],
    /// A level that takes another set-up, and so a proof of its own.
    skips: Option<Level>,
    /// A level without which a release has no use for this proof.
    needs: Option<Level>,
    partitions: u32,
    /// Before any value is set.
    prepare: Step<()>,
    probe: Step<bool>,
    /// Whether it waits minutes for a timer, and so need not take turns.
    waits: bool,
}

fn step<T>(step: impl AsyncFn(&Trial<'_>) -> T + Copy + 'static) -> Step<T> {
    Box::new(move |trial| Box::pin(async move { step(trial).await }))
}

impl Proof {
    fn new(
        key: &str,
        found: Value,
        other: Value,
        probe: impl AsyncFn(&Trial<'_>) -> bool + Copy + 'static,
    ) -> Self {
        let (policy, prepare) = (catalogue::find(key).unwrap(), step(async |_| {}));
        Self {
            policy,
            values: [found, other],
            prepare,
            probe: step(probe),
            skips: None,
            needs: None,
            partitions: 0,
            waits: false,
        }
    }

    fn after(self, prepare: impl AsyncFn(&Trial<'_>) + Copy + 'static) -> Self {
        Self { prepare: step(prepare), ..self }
    }

    fn skipping(self, level: Level) -> Self {
        Self { skips: Some(level), ..self }
    }

    fn needing(self, level: Level) -> Self {
        Self { needs: Some(level), ..self }
    }

    fn partitioned(self) -> Self {
        Self { partitions: 1, ..self }
    }

    fn waiting(self) -> Self {
        Self { waits: true, ..self }
    }

    /// The policy that holds a level's value. One subscription's rate falls back on that of all.
    fn policy_at(&self, level: Level) -> &'static Policy {
        match self.policy.merge {
            Merge::Subscription(shared) if level == Namespace => catalogue::find(shared).unwrap(),
            _ => self.policy,
        }
    }

    /// Each says which levels are set, in order, and whether to the value that the probe finds.
    fn contests(&self, settings: &Settings) -> Vec<Vec<(Level, bool)>> {
        // An older broker keeps only the record that came last, and the explanation warns of that.
        let both = match settings.predates(releases::SEPARATE_SCOPES) {
            true => [(TopicGlobal, false), (TopicLocal, true)],
            false => [(TopicLocal, true), (TopicGlobal, false)],
        };
        let all: [&[(Level, bool)]; 5] = [
            &[],
            &[(Namespace, true)],
            &[(TopicLocal, false), (Namespace, true)],
            &[(TopicGlobal, true), (Namespace, false)],
            &both,
        ];
        let exists = |(level, _): &(Level, bool)| {
            self.skips != Some(*level)
                && !matches!(
                    settings.reading(self.policy_at(*level), *level),
                    None | Some(Reading::Absent(_))
                )
        };
        if self.needs.is_some_and(|level| !exists(&(level, true))) {
            return Vec::new();
        }
        let mut contests =
            Vec::from_iter(all.map(|own| Vec::from_iter(own.iter().copied().filter(exists))));
        contests.retain(|own| own.iter().all(|(_, found)| *found || !self.values[1].is_null()));
        contests.sort();
        contests.dedup();
        contests
    }
}

fn holds(policy: &Policy, wanted: &Value, explained: &Value) -> bool {
    policy.shape.fields().iter().all(|(name, _)| {
        match (field(wanted, name), field(explained, name)) {
            (Value::Null, _) => true,
            (Value::Array(wanted), Value::Array(all)) => {
                wanted.len() == all.len() && wanted.iter().all(|own| all.contains(own))
            }
            (wanted, explained) => wanted == explained,
        }
    })
}

/// What the probe found, or how it differs from the explanation.
async fn try_out(
    bench: &Bench<'_>,
    proof: &Proof,
    contest: &[(Level, bool)],
) -> Result<bool, String> {
    let (policy, client) = (proof.policy, &bench.cluster.client);
    let trial = Trial::new(bench, policy, proof.partitions).await;
    let value = |found: bool| trial.filled_in(&proof.values[usize::from(!found)]);
    (proof.prepare)(&trial).await;
    for (level, found) in contest {
        trial.set(proof.policy_at(*level), *level, value(*found)).await;
    }
    trial.pause(3).await;
    let selection = Selection { policy: Some(policy), ..Selection::default() };
    let readout = read_topic(client, &trial.topic, Wake::IfNeeded, &selection).await.unwrap();
    let subscription = matches!(policy.merge, Merge::Subscription(_)).then_some(SUBSCRIPTION);
    let explanation = readout.settings.explain_one(policy, subscription);
    let said = format!("{}: {}", trial.topic, explanation.sentence());
    let check = readout.compare_applied(client, std::slice::from_ref(&explanation)).await.remove(0);
    if matches!(check.verdict, Verdict::Unexpected(_)) {
        return Err(format!("{said} {}", check.sentence(&explanation)));
    }
    // Pulsar hides a topic's false, and the explanation says that such a one would overrule it.
    let is_hidden = explanation.value().is_none() && policy.unset_reads_false();
    let presumed = explanation.outcome.as_ref().filter(|_| is_hidden).map(|(value, _)| value);
    let is_overruled = is_hidden && contest.first() == Some(&(TopicLocal, false));
    let explained = holds(policy, &value(true), explanation.value().or(presumed).ok_or(&said)?)
        && !is_overruled;
    match (proof.probe)(&trial).await {
        found if found == explained => Ok(found),
        found => Err(format!("{said} But the probe says {found}.")),
    }
}

/// `PULSARSCOPE_PROOFS` can name some keys, between commas.
async fn every_policy_is_enforced_as_explained(cluster: &Cluster) -> Outcome {
    let (bench, proofs) = (&Bench::new(cluster).await, probes::all());
    bench.warm_caches().await;
    let only = std::env::var("PULSARSCOPE_PROOFS").ok();
    let is_chosen = |policy: &&Policy| {
        only.as_ref().is_none_or(|keys| keys.split(',').any(|key| key == policy.key))
    };
    let mut trials = Vec::new();
    for proof in proofs
        .iter()
        .filter(|own| is_chosen(&own.policy) && own.policy.first_release() <= cluster.version)
    {
        trials.extend(
            proof
                .contests(&bench.settings_for(proof.policy))
                .into_iter()
                .map(|contest| (proof, contest)),
        );
    }
    let run = async |(proof, contest): (&Proof, Vec<(Level, bool)>)| {
        let result = AssertUnwindSafe(try_out(bench, proof, &contest)).catch_unwind().await;
        let result = result.unwrap_or_else(|_| Err("it could not be set up".to_owned()));
        if let Err(why) = &result {
            println!("{} {contest:?}: {why}", proof.policy.key);
        }
        (proof.policy.key, contest, result)
    };
    let (waiting, quick): (Vec<_>, Vec<_>) = trials.into_iter().partition(|(proof, _)| proof.waits);
    let all = |trials: Vec<_>| {
        stream::iter(trials).map(&run).buffer_unordered(AT_ONCE).collect::<Vec<_>>()
    };
    let results = <[_; 2]>::from(join(all(waiting), all(quick)).await).concat();

    let (mut column, mut failed) = (String::new(), Vec::new());
    for policy in CATALOGUE.iter().filter(is_chosen) {
        let own = || results.iter().filter(|(key, ..)| *key == policy.key);
        let told_apart =
            [true, false].iter().all(|found| own().any(|(.., result)| *result == Ok(*found)));
        let is_set = |level: &(Level, &str)| {
            own().any(|(_, contest, _)| contest.iter().any(|(at, _)| *at == level.0))
        };
        let levels =
            [(TopicLocal, "T"), (TopicGlobal, "G"), (Namespace, "N")].into_iter().filter(is_set);
        let cell = match () {
            // pulsarscope enforces it in the brokers' place, which the suite's other cases show.
            () if policy.key == replication::KEY => "not released".to_owned(),
            () if cluster.version < policy.first_release() => {
                format!("from {}", policy.first_release().short())
            }
            () if told_apart && own().all(|(.., result)| result.is_ok()) => {
                Vec::from_iter(levels.map(|(_, letter)| letter)).join(" ")
            }
            () if own().all(|(_, contest, result)| contest.is_empty() && result.is_ok()) => {
                "broker only".to_owned()
            }
            // Each value was explained as ignored, or its trial would have failed.
            () if own().all(|(.., result)| *result == Ok(false)) => "ignored".to_owned(),
            () => {
                failed.push(policy.key);
                "FAILED".to_owned()
            }
        };
        column += &format!("{}\t{cell}\n", policy.key);
    }
    if let Ok(file) = std::env::var("PULSARSCOPE_PROOFS_FILE") {
        std::fs::write(file, column).unwrap();
    }
    print!("({} trials) ", results.len());
    assert!(failed.is_empty(), "not proved: {failed:?}");
    Ok(())
}
