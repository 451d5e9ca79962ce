//! The sessions that were ended before their cookies ran out.

use crate::journal::{Journal, Kind, Record};
use crate::now;
use pulsarscope_client::transport::lock;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Without a journal, they are forgotten when the gateway stops.
#[derive(Default)]
pub struct SignOuts {
    /// With when each would have ended anyway.
    ended: Mutex<HashMap<String, u64>>,
    journal: Option<Arc<Journal>>,
}

impl SignOuts {
    pub fn kept_in(journal: Arc<Journal>) -> Result<Self, String> {
        journal.forget_what_has_run_out(now())?;
        let mut ended = HashMap::new();
        journal.read(Kind::SignOut, &(0..u64::MAX), &mut |record| {
            ended.insert(record.key, record.until);
        })?;
        Ok(Self { ended: Mutex::new(ended), journal: Some(journal) })
    }

    pub(crate) fn has(&self, session: &str) -> bool {
        lock(&self.ended).contains_key(session)
    }

    /// One that is in the journal already.
    pub(crate) fn recall(&self, session: String, until: u64) {
        let (mut ended, now) = (lock(&self.ended), now());
        ended.retain(|_, until| now < *until);
        ended.insert(session, until);
    }

    /// After an error, the session has ended only here, and only until a restart.
    pub(crate) fn add(&self, session: String, until: u64) -> Result<(), String> {
        self.recall(session.clone(), until);
        let Some(journal) = &self.journal else { return Ok(()) };
        journal.add(Record::new(Kind::SignOut, session, now()..until, String::new()))
    }
}
