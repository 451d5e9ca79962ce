//! The audit log: who did what, and how it ended.

use super::transport::{Portable, lock};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

const VERSION: u32 = 1;
/// How many the Activity page can show.
pub const KEPT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Write,
    Refusal,
    /// Message contents were read.
    Messages,
    SignIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Logged before a write is sent. A second line with the same id says how it ended.
    Sending,
    Done,
    /// Pulsar turned it down, or could not be reached.
    Failed,
    /// It was sent, and no answer came.
    Unknown,
    /// pulsarscope did not allow it.
    Refused,
}

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "v")]
    pub version: u32,
    pub id: String,
    pub time: String,
    pub who: String,
    pub event: Event,
    pub what: String,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The method and path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// What was sent, without secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<Old>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What a write replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Old {
    /// Null if nothing was set.
    Value(Value),
    /// Why it is not known.
    Unread(String),
}

/// Where the lines are kept for good.
pub trait Archive: Portable {
    /// With `durable`, it returns only once the line would survive a crash.
    fn append(&self, line: &str, durable: bool) -> Result<(), String>;
}

#[derive(Default)]
pub struct Audit {
    archive: Option<Box<dyn Archive>>,
    /// The oldest first, and each write once.
    recent: Mutex<VecDeque<Entry>>,
    count: AtomicU64,
    failures: AtomicU64,
}

/// `2026-01-05T08:00:00.000Z`.
pub fn timestamp(milliseconds: u64) -> String {
    const YEAR_9999_MS: u64 = 253_370_764_800_000;
    let time = UNIX_EPOCH + Duration::from_millis(milliseconds.min(YEAR_9999_MS));
    humantime::format_rfc3339_millis(time).to_string()
}

impl Audit {
    /// `past` is the end of what the archive holds. Lines that cannot be read are passed over.
    pub fn new(archive: Box<dyn Archive>, past: &str) -> Self {
        let audit = Self { archive: Some(archive), ..Self::default() };
        past.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .for_each(|entry| audit.remember(entry));
        audit
    }

    /// An entry to fill in and record.
    pub fn begin(&self, now: u64, who: &str, event: Event, what: String) -> Entry {
        let (cluster, tenant, request, value, old, status, reason) = Default::default();
        Entry {
            version: VERSION,
            id: format!("{now}-{}", self.count.fetch_add(1, Ordering::Relaxed)),
            time: timestamp(now),
            who: who.to_owned(),
            event,
            what,
            outcome: match event {
                Event::Write => Outcome::Sending,
                Event::Refusal => Outcome::Refused,
                Event::Messages | Event::SignIn => Outcome::Done,
            },
            cluster,
            tenant,
            request,
            value,
            old,
            status,
            reason,
        }
    }

    pub fn record(&self, entry: &Entry) -> Result<(), String> {
        if let Some(archive) = &self.archive {
            let line = serde_json::to_string(entry).map_err(|error| error.to_string())?;
            archive.append(&line, entry.outcome == Outcome::Sending).inspect_err(|_| {
                self.failures.fetch_add(1, Ordering::Relaxed);
            })?;
        }
        self.remember(entry.clone());
        Ok(())
    }

    /// For what has happened whether or not it can be logged. A failure is counted.
    pub fn note(&self, entry: Entry) {
        if self.record(&entry).is_err() {
            self.remember(entry);
        }
    }

    fn remember(&self, entry: Entry) {
        let mut recent = lock(&self.recent);
        let ends_a_write = entry.event == Event::Write && entry.outcome != Outcome::Sending;
        let searched = if ends_a_write { KEPT } else { 0 };
        match recent.iter_mut().rev().take(searched).find(|own| own.id == entry.id) {
            Some(begun) => *begun = entry,
            None => recent.push_back(entry),
        }
        if recent.len() > KEPT {
            recent.pop_front();
        }
    }

    /// The newest first.
    pub fn recent(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        lock(&self.recent).iter().rev().filter(|entry| wanted(entry)).cloned().collect()
    }

    /// Whether the same was recorded since that time.
    pub fn has_repeat(&self, entry: &Entry, since: u64) -> bool {
        let since = timestamp(since);
        let recent = lock(&self.recent);
        let mut lately = recent.iter().rev().take_while(|own| own.time >= since);
        lately.any(|own| {
            (&own.who, &own.cluster, &own.what) == (&entry.who, &entry.cluster, &entry.what)
        })
    }

    /// How many lines could not be written.
    pub fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }
}
