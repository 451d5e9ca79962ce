//! What one caller may ask for.

mod processor;

use crate::now;
use crate::replies::refusal;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use processor::Processor;
use pulsarscope_client::ErrorKind;
use pulsarscope_client::transport::lock;
use pulsarscope_files::config;
use pulsarscope_service::ClusterService;
use pulsarscope_service::allowance::Allowance;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MINUTE: Duration = Duration::from_secs(60);
/// A script that has used up its reserve is slowed down, and not refused, if this wait is enough.
const LONGEST_DELAY: Duration = Duration::from_millis(250);
/// For each request under way, so many may wait for so long.
const WAITING_FOR_EACH: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// With more, those are forgotten who have used nothing up.
const CALLERS_KEPT: usize = 1000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Who {
    Named(String),
    /// Where there is no sign-in.
    Anonymous(IpAddr),
    /// Someone who has yet to sign in. Behind a proxy, all such have one address.
    Stranger(IpAddr),
}

pub struct Limits {
    requests_per_minute: Option<u32>,
    requests_at_once: Option<u32>,
    failed_sign_ins_per_minute: Option<u32>,
    jobs_at_once: Option<u32>,
    broker_calls_per_second: Option<u32>,
    callers: Mutex<HashMap<Who, Arc<Account>>>,
}

/// What one caller is using.
struct Account {
    requests: Mutex<Option<Allowance>>,
    failures: Mutex<Option<Allowance>>,
    under_way: Arc<Semaphore>,
    /// For those under way and those that wait.
    accepted: Arc<Semaphore>,
    processor: Option<Processor>,
}

/// A request's place among those of its caller.
pub struct Turn {
    account: Arc<Account>,
    _permits: [OwnedSemaphorePermit; 2],
}

impl Turn {
    /// It can block, so it needs a thread of its own.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> T {
        match &self.account.processor {
            Some(processor) => processor.run(work).await,
            None => work.await,
        }
    }
}

impl Account {
    fn is_unused(self: &Arc<Self>) -> bool {
        let is_full =
            |own: &Mutex<Option<Allowance>>| lock(own).is_none_or(|own| own.is_full(now()));
        Arc::strong_count(self) == 1 && is_full(&self.requests) && is_full(&self.failures)
    }
}

/// A limit that was reached.
pub struct TooMany {
    /// A clause.
    pub why: String,
    wait: Duration,
}

impl TooMany {
    fn new(problem: String, wait: Duration) -> Self {
        let wait = Duration::from_secs(wait.as_secs() + 1);
        Self { why: format!("{problem}; try again in {} s", wait.as_secs()), wait }
    }

    /// Any page, as the answer that says so.
    pub fn on(&self, page: Response) -> Response {
        let retry = [(header::RETRY_AFTER, self.wait.as_secs().to_string())];
        (axum::http::StatusCode::TOO_MANY_REQUESTS, retry, page).into_response()
    }

    pub fn reply(&self) -> Response {
        self.on(refusal(429, ErrorKind::Refused, &self.why))
    }
}

impl Limits {
    /// Without sign-in, one address can be any number of people, so none is limited by default.
    pub fn new(given: config::Limits, has_sign_in: bool) -> Self {
        let or = |given: Option<u32>, usual| Some(given.unwrap_or(usual)).filter(|most| *most > 0);
        let for_each = |given, usual| or(given, if has_sign_in { usual } else { 0 });
        Self {
            requests_per_minute: for_each(given.requests_per_minute, 12_000),
            requests_at_once: for_each(given.requests_at_once, 32),
            failed_sign_ins_per_minute: or(given.failed_sign_ins_per_minute, 20),
            jobs_at_once: for_each(given.jobs_at_once, 8),
            broker_calls_per_second: or(given.broker_calls_per_second, 2000),
            callers: Mutex::default(),
        }
    }

    /// Those that a cluster's service keeps.
    pub fn apply_to(&self, console: &ClusterService) {
        if let Some(most) = self.jobs_at_once {
            console.jobs.limit_each_caller(most as usize);
        }
        if let Some(most) = self.broker_calls_per_second {
            console.ceiling.set(most);
        }
    }

    fn open_account(&self, who: &Who) -> Account {
        let per_minute =
            |most: Option<u32>| Mutex::new(most.map(|own| Allowance::new(own, MINUTE)));
        let at_once = usize::from(
            self.requests_at_once.map_or(u16::MAX, |most| most.try_into().unwrap_or(u16::MAX)),
        );
        // Otherwise one stranger could keep the sign-in page from all behind the same proxy.
        let rate = self.requests_per_minute.filter(|_| !matches!(who, Who::Stranger(_)));
        Account {
            requests: per_minute(rate),
            failures: per_minute(self.failed_sign_ins_per_minute),
            under_way: Arc::new(Semaphore::new(at_once)),
            accepted: Arc::new(Semaphore::new(at_once * (1 + WAITING_FOR_EACH))),
            processor: self.requests_at_once.map(|_| Processor::default()),
        }
    }

    fn account(&self, who: &Who) -> Arc<Account> {
        let mut callers = lock(&self.callers);
        if callers.len() >= CALLERS_KEPT && !callers.contains_key(who) {
            callers.retain(|_, account| !account.is_unused());
        }
        callers.entry(who.clone()).or_insert_with(|| Arc::new(self.open_account(who))).clone()
    }

    /// A request that waits here holds nothing that other callers need.
    pub async fn admit(&self, who: &Who) -> Result<Turn, TooMany> {
        let account = self.account(who);
        let busy = || {
            let most = self.requests_at_once.unwrap_or_default();
            let problem = format!(
                "too many of your requests are waiting, and one caller may have {most} under way (requests-at-once)"
            );
            TooMany::new(problem, Duration::ZERO)
        };
        let accepted = account.accepted.clone().try_acquire_owned().map_err(|_| busy())?;
        let delay = self.book_request(&account)?;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let turn = tokio::time::timeout(LONGEST_WAIT, account.under_way.clone().acquire_owned());
        let under_way = turn.await.ok().and_then(Result::ok).ok_or_else(busy)?;
        Ok(Turn { account, _permits: [accepted, under_way] })
    }

    fn book_request(&self, account: &Account) -> Result<Duration, TooMany> {
        let mut requests = lock(&account.requests);
        let Some((allowance, most)) = requests.as_mut().zip(self.requests_per_minute) else {
            return Ok(Duration::ZERO);
        };
        let wait = allowance.wait(now());
        if wait > LONGEST_DELAY {
            let problem = format!(
                "you have sent too many requests, and one caller may send {most} a minute (requests-per-minute)"
            );
            return Err(TooMany::new(problem, wait));
        }
        Ok(allowance.take(now()))
    }

    /// It is asked only about a sign-in that has failed, so it never keeps out a valid one.
    pub fn count_failure(&self, address: IpAddr, why: &str) -> Result<(), TooMany> {
        let account = self.account(&Who::Stranger(address));
        let mut failures = lock(&account.failures);
        let Some(allowance) = failures.as_mut() else { return Ok(()) };
        let wait = allowance.wait(now());
        if !wait.is_zero() {
            let problem = format!(
                "{why}, and too many sign-ins from your address have failed (failed-sign-ins-per-minute)"
            );
            return Err(TooMany::new(problem, wait));
        }
        allowance.take(now());
        Ok(())
    }
}
