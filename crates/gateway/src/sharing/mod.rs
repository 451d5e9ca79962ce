//! Several gateways as one. Each writes to its own journal first, and takes what the others did
//! from there too, so that it works the same while the topic between them does not.

mod audit_copies;
mod link;
mod message;
mod peers;

use crate::journal::{Arrival, Journal, Kind, Record};
use crate::sign_in::{Sealer, SignOuts};
use audit_copies::AuditCopies;
use peers::Peers;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::login::Secret;
use pulsarscope_files::config;
use pulsarscope_history::{DAY, HOUR};
use pulsarscope_service::ClusterService;
use pulsarscope_service::audit::Audit;
use pulsarscope_service::news::News;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);
const JOBS_KEPT_MS: u64 = 7 * DAY;
/// How long a gateway that is stopping waits for its last records to go out.
const LAST_WORDS_MS: u64 = 3000;

pub struct Sharing {
    journal: Arc<Journal>,
    topic: TopicName,
    client: Client,
    sealer: Sealer,
    consoles: Vec<Arc<ClusterService>>,
    audit: Arc<Audit>,
    sign_outs: Arc<SignOuts>,
    peers: Mutex<Peers>,
    /// The number of this run's last record that the topic has taken.
    published: AtomicU64,
    /// The last arrival in the journal that has been acted on.
    applied: Mutex<i64>,
}

impl Sharing {
    /// `consoles` have one audit log, and have not begun to serve.
    pub fn new(
        consoles: Vec<Arc<ClusterService>>,
        sign_outs: Arc<SignOuts>,
        settings: &config::Sharing,
        secret: &Secret,
        journal: Arc<Journal>,
    ) -> Result<Self, Error> {
        let host = consoles
            .iter()
            .find(|own| settings.cluster.as_ref().is_none_or(|name| *name == own.name));
        let unusable = |problem: String| Error::new(ErrorKind::InvalidInput, problem);
        let host = host.ok_or_else(|| unusable("`sharing.cluster` is not served".to_owned()))?;
        let sharing = Self {
            journal: journal.clone(),
            topic: settings.topic.clone(),
            client: host.client().clone(),
            sealer: Sealer::new(Some(secret), "/", true)?,
            audit: host.audit.clone(),
            consoles,
            sign_outs,
            peers: Mutex::default(),
            published: AtomicU64::default(),
            applied: Mutex::default(),
        };
        sharing.consoles.iter().for_each(|console| console.begin_sharing(&journal.origin));
        let copies = AuditCopies { journal: journal.clone(), keep_ms: settings.keep_days * DAY };
        sharing.audit.copy_to(&journal.origin, Box::new(copies));
        sharing.apply_arrivals().map_err(unusable)?;
        Ok(sharing)
    }

    fn now(&self) -> u64 {
        self.client.transport().now()
    }

    /// Never returns.
    pub async fn run(&self) {
        futures_util::future::join(self.stay_linked(), self.keep_in_step()).await;
    }

    /// Before the gateway stops, and while `run` still goes on.
    pub(crate) async fn finish(&self) {
        self.store_news();
        let until = self.now() + LAST_WORDS_MS;
        while self.published.load(Ordering::Relaxed) < self.journal.last_number()
            && lock(&self.peers).is_in_touch()
            && self.now() < until
        {
            self.client.transport().sleep(TICK).await;
        }
    }

    /// How many other gateways are heard. `None` while the topic does not work.
    pub(crate) fn others(&self) -> Option<usize> {
        let peers = lock(&self.peers);
        peers.is_in_touch().then(|| peers.count(self.now()))
    }

    async fn keep_in_step(&self) {
        let mut tidy_at = 0;
        loop {
            self.store_news();
            let (now, mut failure) = (self.now(), self.apply_arrivals().err());
            if now >= tidy_at {
                tidy_at = now + HOUR;
                failure = failure.or(self.journal.forget_what_has_run_out(now).err());
            }
            for console in &self.consoles {
                let peers = lock(&self.peers);
                console.review_jobs(|gateway| peers.contact_with(gateway, now));
                console.outbox.set_problem(failure.clone().or_else(|| peers.problem(now)));
            }
            self.client.transport().sleep(TICK).await;
        }
    }

    fn store_news(&self) {
        for console in &self.consoles {
            for news in console.take_news() {
                let now = self.now();
                let until = match &news {
                    News::Known(mark) => mark.matters_until.max(now + DAY),
                    News::Job(_) | News::Stop(_) | News::Silent(_) => now + JOBS_KEPT_MS,
                };
                let key = format!("{} {}", console.name, news.key());
                let body = serde_json::json!([console.name, news]).to_string();
                // The journal logs its own failure.
                drop(self.journal.add(Record::new(Kind::News, key, now..until, body)));
            }
        }
    }

    fn apply_arrivals(&self) -> Result<(), String> {
        let mut applied = lock(&self.applied);
        loop {
            let arrivals = self.journal.arrivals(*applied)?;
            if arrivals.is_empty() {
                return Ok(());
            }
            for arrival in arrivals {
                let id = arrival.id;
                if arrival.origin != self.journal.origin {
                    self.apply(arrival.record)?;
                }
                *applied = id;
            }
        }
    }

    fn apply(&self, record: Record) -> Result<(), String> {
        match record.kind() {
            Some(Kind::SignOut) => self.sign_outs.recall(record.key, record.until),
            Some(Kind::Audit) => {
                if let Ok(entry) = serde_json::from_str(&record.body) {
                    self.consoles.iter().for_each(|console| console.hear_of_write(&entry));
                }
                self.audit.recall(&record.body);
            }
            // Two gateways can have marked one finding while they were apart.
            Some(Kind::News) => self.journal.latest_like(&record)?.into_iter().for_each(|latest| {
                self.pass_on(latest);
            }),
            None => {}
        }
        Ok(())
    }

    fn pass_on(&self, Arrival { origin, record, .. }: Arrival) {
        let Ok((cluster, news)) = serde_json::from_str::<(String, News)>(&record.body) else {
            return;
        };
        if let Some(console) = self.consoles.iter().find(|console| console.name == cluster) {
            console.hear(&origin, news);
        }
    }
}
