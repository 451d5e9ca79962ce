//! What each broker runs: its version and its settings. They differ in the middle of an upgrade.

use crate::owners::CALLS_AT_ONCE;
use crate::{BrokerRecord, Survey, Surveyor};
use futures_util::future::join;
use pulsarscope_client::Target;
use pulsarscope_client::api::Api;
use pulsarscope_client::capabilities::Configuration;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_core::internal::version::Version;
use std::collections::BTreeMap;

/// Only a restart or a dynamic setting changes them.
const FRESH_MS: u64 = 120_000;

/// Each broker has its own address and its own memory, so these differ by design.
const OWN: [&str; 13] = [
    "advertisedAddress",
    "advertisedListeners",
    "bindAddress",
    "bindAddresses",
    "brokerServicePort",
    "brokerServicePortTls",
    "webServicePort",
    "webServicePortTls",
    "properties",
    "statusFilePath",
    "tlsCertificateFilePath",
    "tlsKeyFilePath",
    "tlsKeyStore",
];

pub fn differs_by_design(key: &str) -> bool {
    OWN.contains(&key)
}

#[derive(Clone, Debug, Default)]
pub struct Running {
    pub version: Option<String>,
    pub settings: Option<Configuration>,
    pub read_at: Option<u64>,
}

impl BrokerRecord {
    pub fn release(&self) -> Option<Version> {
        Version::parse(self.running.version.as_deref()?)
    }
}

impl Surveyor {
    /// All are read together, so that a setting that has just changed does not seem to differ.
    pub async fn refresh_releases(&self) {
        let (now, written_at) = (self.now(), self.precautions.written_at());
        let ids: Vec<String> = {
            let survey = &mut *self.survey();
            let answers = |own: &&mut BrokerRecord| own.left_at.is_none() && own.silence.is_none();
            let mut brokers: Vec<_> = survey.brokers.iter_mut().filter(answers).collect();
            let is_due = brokers.iter().any(|own| {
                let changed_at = own.process.and_then(|process| process.started_at).max(written_at);
                own.running
                    .read_at
                    .is_none_or(|at| now >= at + FRESH_MS || Some(at) < changed_at.min(Some(now)))
            });
            brokers.retain(|_| is_due);
            brokers.iter_mut().for_each(|own| own.running.read_at = Some(now));
            brokers.into_iter().map(|own| own.id.clone()).collect()
        };
        let read = async |id: &String| {
            let (api, target) = (Api(&self.client), Target::Broker(id.clone()));
            let (version, settings) = join(api.version(&target), api.configuration(&target)).await;
            Running { version: version.ok(), settings: settings.ok(), read_at: Some(now) }
        };
        let all = bounded(CALLS_AT_ONCE, ids.iter().map(|id| boxed(read(id))).collect()).await;
        let mut survey = self.survey();
        for (id, running) in ids.iter().zip(all) {
            if let Some((_, broker)) = survey.live_broker(id) {
                broker.running = running;
            }
        }
    }
}

impl Survey {
    /// The brokers that have told theirs, by version.
    pub fn versions(&self) -> BTreeMap<&str, Vec<&BrokerRecord>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for (_, broker) in self.live_brokers() {
            if let Some(version) = broker.running.version.as_deref() {
                versions.entry(version).or_default().push(broker);
            }
        }
        versions
    }

    /// Each setting in which brokers of one version differ, with those that are in the minority.
    pub fn differing_settings(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut differing = BTreeMap::<_, Vec<_>>::new();
        for fellows in self.versions().into_values() {
            let mut values = BTreeMap::<&str, BTreeMap<&str, Vec<&str>>>::new();
            for broker in fellows {
                for (key, value) in broker.running.settings.iter().flatten() {
                    values.entry(key).or_default().entry(value).or_default().push(&broker.id);
                }
            }
            for (key, holders) in values {
                let mut groups: Vec<Vec<&str>> = holders.into_values().collect();
                groups.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
                if groups.len() > 1 && !differs_by_design(key) {
                    differing.entry(key).or_default().extend(groups.into_iter().skip(1).flatten());
                }
            }
        }
        differing
    }
}
