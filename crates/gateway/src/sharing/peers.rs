//! Which other gateways are heard, and whether this one can tell.

use crate::journal::Holdings;
use pulsarscope_service::jobs::Contact;
use std::collections::BTreeMap;

/// A gateway that is not heard for so long has stopped.
const SILENCE_MS: u64 = 30_000;

#[derive(Default)]
pub struct Peers {
    /// Since when this gateway has been hearing its own beats.
    in_touch_since: Option<u64>,
    heard_at: BTreeMap<String, u64>,
    /// What each had at its last beat, until that is answered.
    unanswered: BTreeMap<String, Holdings>,
    /// Why the last link broke.
    failure: Option<String>,
    /// What could not be read, and when.
    unreadable: Option<(String, u64)>,
}

impl Peers {
    pub fn is_in_touch(&self) -> bool {
        self.in_touch_since.is_some()
    }

    pub fn hear_self(&mut self, now: u64) {
        if !self.is_in_touch() {
            tracing::info!("in touch with the topic that gateways share");
        }
        self.in_touch_since.get_or_insert(now);
        self.heard_at.retain(|_, at| now < *at + SILENCE_MS);
        self.failure = None;
    }

    /// What comes before this gateway's own first beat can be of any age.
    pub fn hear(&mut self, gateway: String, holdings: Holdings, now: u64) {
        if self.is_in_touch() {
            self.heard_at.insert(gateway.clone(), now);
            self.unanswered.insert(gateway, holdings);
        }
    }

    pub fn fail_to_read(&mut self, problem: String, now: u64) {
        if !self.is_in_touch() {
            return;
        }
        if self.problem(now).is_none() {
            tracing::warn!("{problem}");
        }
        self.unreadable = Some((problem, now));
    }

    pub fn lose_touch(&mut self, why: String) {
        if self.failure.as_ref() != Some(&why) {
            tracing::warn!("out of touch with other gateways: {why}. This one keeps trying.");
        }
        (self.in_touch_since, self.failure) = (None, Some(why));
    }

    pub fn take_unanswered(&mut self) -> Vec<Holdings> {
        std::mem::take(&mut self.unanswered).into_values().collect()
    }

    pub fn contact_with(&self, gateway: &str, now: u64) -> Contact {
        let Some(since) = self.in_touch_since else { return Contact::Unknown };
        match self.heard_at.get(gateway) {
            Some(at) if now < at + SILENCE_MS => Contact::Heard,
            _ if now < since + SILENCE_MS => Contact::Unknown,
            _ => Contact::Silent,
        }
    }

    /// How many others are heard.
    pub fn count(&self, now: u64) -> usize {
        self.heard_at.keys().filter(|name| self.contact_with(name, now) == Contact::Heard).count()
    }

    /// A clause.
    pub fn problem(&self, now: u64) -> Option<String> {
        if !self.is_in_touch() {
            return self.failure.clone().or(Some("it has yet to reach their topic".to_owned()));
        }
        let lately = self.unreadable.clone().filter(|(_, at)| now < at + SILENCE_MS);
        lately.map(|(problem, _)| problem)
    }
}
