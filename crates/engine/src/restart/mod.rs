//! A rolling restart: each broker is drained, restarted by its user, and checked before the next.

mod comeback;
mod run;

pub use comeback::asking;
pub(crate) use run::run;

use crate::plan::{Planned, refusal};
use crate::{Context, Plan, PlanError, Work};
use pulsarscope_client::Error;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{BoxFuture, Portable};
use pulsarscope_core::internal::brokers::natural_key;
use pulsarscope_core::internal::units::{list, percent, plural, short_list};
use std::collections::BTreeMap;

/// What the engine cannot do itself.
pub trait Attendant: Portable {
    /// Has a drained broker restarted, or leaves that to the user.
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>>;
    /// What is wrong in the cluster now: words for each problem, by a key that stays the same.
    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>>;
}

pub struct Restart {
    /// Those to restart, in order.
    pub brokers: Vec<String>,
    done: Vec<String>,
    pace_ms: u64,
}

pub(crate) async fn plan(cx: &Context<'_>, done: &[String], pace_ms: u64) -> Planned {
    let api = Api(cx.reader());
    let mut brokers = api.brokers().await?;
    if brokers.len() < 2 {
        return Err(refusal("a rolling restart takes two brokers at least".to_owned()));
    }
    if let Some(stranger) = done.iter().find(|id| !brokers.contains(id)) {
        let why = format!(
            "`{stranger}` is not a broker of this cluster, which has {}",
            short_list(&brokers)
        );
        return Err(PlanError::Field("skip", why));
    }
    for id in &brokers {
        if let Err(error) = api.ping(id).await {
            return Err(refusal(format!(
                "every broker must answer before one is restarted, and {id} does not ({error})"
            )));
        }
    }
    // With the leader last, it changes only once.
    let (leader, all) = (api.leader().await.ok().flatten(), brokers.len());
    brokers.retain(|id| !done.contains(id));
    brokers.sort_by_cached_key(|id| (Some(id) == leader.as_ref(), natural_key(id)));
    let title = format!("Restart {}", plural(brokers.len(), "broker"));
    if brokers.is_empty() {
        return Ok(Plan::nothing(title, "every broker is to be skipped".to_owned()));
    }
    let summary = format!(
        "In turn, {}: each is drained towards those that are restarted already, is restarted, and must pass Pulsar's health check. Then the bundles are evened out. It halts if a new problem appears.",
        if brokers.len() > 12 { short_list(&brokers) } else { list(&brokers) }
    );
    let moves = format!(
        "Clients reconnect once, as their bundle moves. Those of about {} of the bundles do so twice.",
        percent(2.0 / all as f64)
    );
    let plan = Plan::new("Begin the restart", title, summary, String::new())
        .warning(Some(if all > 2 { moves } else { "Clients reconnect twice, as their bundle moves away and back.".to_owned() }))
        .warning(Some("Pulsar may give a drained broker new bundles while it waits. It hands them over as it shuts down, so restart it gracefully."))
        .disrupting();
    Ok(Plan { work: Work::Restart(Restart { brokers, done: done.to_vec(), pace_ms }), ..plan })
}
