//! Reads what is due: who runs what, then the namespaces' lists, then each function.

use super::{Directory, Entry, Worker};
use pulsarscope_client::functions::{Workers, is_without_worker};
use pulsarscope_client::transport::{Shared, bounded, boxed, lock};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::functions::{FunctionName, Kind, Observed};
use pulsarscope_survey::Surveyor;
use std::collections::BTreeSet;

const AT_ONCE: usize = 4;
/// A cluster that had no worker, or would not tell, is asked again so rarely.
const ABSENT_MS: u64 = 60_000;
const CONFIG_MS: u64 = 60_000;
const SWEEP_MS: u64 = 120_000;

#[derive(Clone, Copy)]
pub struct Periods {
    between_ms: u64,
    /// Functions or namespaces in one go. Half a second passes before the next.
    most: usize,
}

impl Periods {
    /// While a page about functions is open.
    pub const SHOWN: Self = Self { between_ms: 4000, most: 8 };
    pub const WATCHED: Self = Self { between_ms: 15_000, most: 4 };
    pub const UNWATCHED: Self = Self { between_ms: 60_000, most: 1 };
    pub const ONCE: Self = Self { between_ms: u64::MAX / 2, most: 64 };
}

fn is_due(at: Option<u64>, period: u64, now: u64) -> bool {
    at.is_none_or(|at| now.abs_diff(at) >= period)
}

impl Directory {
    /// For someone who waits for all of it.
    pub async fn read_all(&self, client: &Client, surveyor: &Surveyor) {
        while !self.is_complete() {
            self.advance(client, surveyor, Periods::ONCE).await;
        }
    }

    pub(super) async fn advance(&self, client: &Client, surveyor: &Surveyor, periods: Periods) {
        self.ask_workers(client, surveyor, periods).await;
        let (now, namespaces) = {
            let state = &mut *lock(&self.0);
            if state.worker != Worker::Present {
                return;
            }
            (
                client.transport().now(),
                Vec::from_iter(state.unlisted.iter().take(periods.most).cloned()),
            )
        };
        bounded(AT_ONCE, namespaces.iter().map(|name| boxed(self.list(client, name))).collect())
            .await;
        let mut due = Vec::new();
        for (name, entry) in &lock(&self.0).entries {
            if is_due(entry.read_at, periods.between_ms, now) {
                due.push((entry.read_at, name.clone()));
            }
        }
        due.sort();
        let reads = due.iter().take(periods.most).map(|(_, name)| boxed(self.read(client, name)));
        bounded(AT_ONCE, reads.collect()).await;
    }

    async fn ask_workers(&self, client: &Client, surveyor: &Surveyor, periods: Periods) {
        let now = client.transport().now();
        {
            let state = lock(&self.0);
            let period = match state.worker {
                Worker::Absent | Worker::Hidden(_) => ABSENT_MS.max(periods.between_ms),
                _ => periods.between_ms,
            };
            if !is_due(state.asked_at, period, now) {
                return;
            }
        }
        let worker = match Workers(client).assigned().await {
            Ok(assigned) => {
                let state = &mut *lock(&self.0);
                let all = assigned.keys().chain(state.assigned.keys());
                let changed = all.filter(|name| assigned.get(*name) != state.assigned.get(*name));
                state.unlisted.extend(changed.cloned());
                state.withheld.retain(|name, _| assigned.contains_key(name));
                state.assigned = assigned;
                Worker::Present
            }
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                self.sweep(client, surveyor).await
            }
            Err(error) => failed(error),
        };
        let state = &mut *lock(&self.0);
        if worker == Worker::Absent {
            (state.entries, state.assigned, state.unlisted, state.withheld) = Default::default();
        }
        state.readings += u64::from(state.worker != worker);
        (state.worker, state.asked_at) = (worker, Some(now));
    }

    /// Only a superuser may read the assignments, so every namespace has to be listed.
    async fn sweep(&self, client: &Client, surveyor: &Surveyor) -> Worker {
        let now = client.transport().now();
        let namespaces = {
            let survey = surveyor.survey();
            Vec::from_iter(survey.namespaces.keys().filter(|name| !name.is_system()).cloned())
        };
        let Some(first) = namespaces.iter().find(|name| !name.is_v1()) else {
            return Worker::Absent;
        };
        if let Err(error) = Workers(client).list(Kind::Function, first).await {
            return failed(error);
        }
        let state = &mut *lock(&self.0);
        if is_due(state.swept_at, SWEEP_MS, now) {
            state.swept_at = Some(now);
            state.withheld.retain(|name, _| namespaces.contains(name));
            state.unlisted.extend(namespaces);
        }
        Worker::Present
    }

    async fn list(&self, client: &Client, namespace: &NamespaceName) {
        let (mut listed, mut refusal) = (BTreeSet::new(), None);
        for kind in Kind::ALL {
            match Workers(client).list(kind, namespace).await {
                Ok(names) => listed.extend(names),
                // Each kind has a grant of its own.
                Err(error) if error.kind() == ErrorKind::Forbidden => refusal = Some(error),
                // No function can have a namespace of that name.
                Err(error) if error.kind() == ErrorKind::InvalidInput => {}
                Err(error) => return lock(&self.0).worker = failed(error),
            }
        }
        let state = &mut *lock(&self.0);
        state.unlisted.remove(namespace);
        match refusal {
            Some(error) => state.withheld.insert(namespace.clone(), error),
            None => state.withheld.remove(namespace),
        };
        state.entries.retain(|name, _| name.namespace != *namespace || listed.contains(name));
        for name in listed {
            state.entries.entry(name).or_default();
        }
        state.readings += 1;
    }

    async fn read(&self, client: &Client, function: &FunctionName) {
        let (now, Some(before)) = (client.transport().now(), self.entry(function)) else { return };
        // An error can quote a secret that someone else has set since the configuration was read.
        let quotes = |own: &Observed| {
            own.status.instances.iter().any(|own| !own.error.is_empty() || !own.latest.is_empty())
        };
        let known = before
            .observed
            .as_ref()
            .filter(|own| !quotes(own) && !is_due(before.config_at, CONFIG_MS, now));
        let read = async |known| {
            let config = match known {
                Some(config) => config,
                None => Workers(client).config(function).await?,
            };
            Workers(client).observe(function, config).await
        };
        let mut observed = read(known.map(|own| own.config.clone())).await;
        if known.is_some() && observed.as_ref().is_ok_and(quotes) {
            observed = read(None).await;
        }
        let config_at = if known.is_some() { before.config_at } else { Some(now) };
        let state = &mut *lock(&self.0);
        state.readings += 1;
        let entry = match (observed, before.observed) {
            (Err(error), _) if error.kind() == ErrorKind::NotFound => {
                return drop(state.entries.remove(function));
            }
            (Err(error), observed) => {
                Entry { observed, failure: Some(error), read_at: Some(now), config_at: None }
            }
            (Ok(new), old) => {
                let new = old.iter().fold(new, |new, old| new.after(old));
                Entry {
                    observed: Some(Shared::new(new)),
                    failure: None,
                    read_at: Some(now),
                    config_at,
                }
            }
        };
        // A change that came meanwhile has it read again.
        let is_outdated = before.read_at.is_some()
            && state.entries.get(function).is_some_and(|own| own.read_at.is_none());
        if let Some(own) = state.entries.get_mut(function).filter(|_| !is_outdated) {
            *own = entry;
        }
    }
}

fn failed(error: Error) -> Worker {
    match error.kind() {
        _ if is_without_worker(&error) => Worker::Absent,
        ErrorKind::Forbidden | ErrorKind::InvalidInput => Worker::Hidden(error),
        _ => Worker::Failing(error),
    }
}
