//! The most admin calls that callers can make the gateway send. Further ones wait their turn.
//! It is a rate, and not a number at once, which one hung broker could use up.

use crate::ClusterService;
use crate::allowance::Allowance;
use pulsarscope_client::transport::lock;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Ceiling(Mutex<Option<Rates>>);

struct Rates {
    per_second: u32,
    of_all: Allowance,
    by_caller: BTreeMap<String, Allowance>,
}

impl Ceiling {
    pub fn set(&self, per_second: u32) {
        let of_all = Allowance::new(per_second, SECOND);
        *lock(&self.0) = Some(Rates { per_second, of_all, by_caller: BTreeMap::new() });
    }
}

impl ClusterService {
    /// Before a call of any caller goes out.
    pub(crate) async fn await_turn(&self) {
        self.await_rate(|rates, now| rates.of_all.take(now)).await;
    }

    /// One caller has half of the ceiling, so that the others need not queue behind it.
    pub(crate) async fn await_turn_of(&self, caller: &str) {
        self.await_rate(|rates, now| {
            rates.by_caller.retain(|_, own| !own.is_full(now));
            let half = Allowance::new(rates.per_second.div_ceil(2), SECOND);
            rates.by_caller.entry(caller.to_owned()).or_insert(half).take(now)
        })
        .await;
    }

    async fn await_rate(&self, take: impl FnOnce(&mut Rates, u64) -> Duration) {
        let clock = self.client().transport();
        let wait = lock(&self.ceiling.0).as_mut().map(|rates| take(rates, clock.now()));
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            clock.sleep(wait).await;
        }
    }
}
