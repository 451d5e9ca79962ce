//! The operation that this tab is running. It goes on while the user looks at other pages.

use crate::state::{App, now};
use crate::{backend, links};

use leptos::prelude::*;
use pulsarscope_client::transport::BoxFuture;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::ownership::BundleOwnership;
use pulsarscope_engine::running::{self, Item, Lookout, Watcher};
use pulsarscope_protocol::plan::{Outcome, OwnershipPlan};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Job {
    /// The link to its page, and its plan.
    pub started: RwSignal<Option<(String, Arc<OwnershipPlan>)>>,
    pub items: RwSignal<Vec<Item>>,
    pub outcome: RwSignal<Option<Arc<Outcome>>>,
    /// When the brokers reported the outcome.
    pub ended_at: StoredValue<u64>,
    pub stopping: RwSignal<bool>,
}

pub fn job() -> Job {
    expect_context()
}

impl Job {
    pub fn provide() {
        let job = Self {
            started: RwSignal::new(None),
            items: RwSignal::default(),
            outcome: RwSignal::new(None),
            ended_at: StoredValue::new(0),
            stopping: RwSignal::new(false),
        };
        // A run does not outlive the cluster that it was planned for.
        let app = crate::state::app();
        Effect::new(move |_| {
            app.halts.track();
            job.stopping.set(true);
            job.forget();
        });
        provide_context(job);
    }

    pub fn is_running(self) -> bool {
        self.started.with(Option::is_some) && self.outcome.with(Option::is_none)
    }

    /// Steps that have ended, and all steps.
    pub fn progress(self) -> (usize, usize) {
        self.items
            .with(|items| (items.iter().filter(|item| item.state.is_final()).count(), items.len()))
    }

    pub fn start(self, app: App, link: String, plan: Arc<OwnershipPlan>) {
        if untrack(|| self.is_running()) {
            return;
        }
        self.forget();
        self.started.set(Some((link, plan.clone())));
        let (client, working, halts) = (app.client(), app.working(), app.halts.get_untracked());
        leptos::task::spawn_local(async move {
            let _working = working;
            let outcome = running::run(&client, &plan, &Gateway(&client), &self).await;
            self.ended_at.set_value(now());
            self.outcome.set(Some(Arc::new(outcome)));
            if app.halts.get_untracked() != halts {
                self.forget();
            }
        });
    }

    /// Drops a run that has ended.
    pub fn forget(self) {
        if !untrack(|| self.is_running()) {
            self.started.set(None);
            self.items.set(Vec::new());
            self.outcome.set(None);
            self.stopping.set(false);
        }
    }
}

impl Watcher for Job {
    fn changed(&self, index: usize, item: &Item) {
        self.items.update(|items| match items.get_mut(index) {
            Some(known) => known.clone_from(item),
            None => items.push(item.clone()),
        });
    }

    fn stopped(&self) -> bool {
        self.stopping.get_untracked()
    }
}

struct Gateway<'a>(&'a Client);

impl Lookout for Gateway<'_> {
    fn ownership<'a>(
        &'a self,
        only: Option<&'a NamespaceName>,
    ) -> BoxFuture<'a, Result<Vec<BundleOwnership>, Error>> {
        let query = links::query(&[("namespace", only.map_or("", NamespaceName::as_str))]);
        Box::pin(backend::read(self.0, format!("ownership{query}")))
    }

    fn drain_plan<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<OwnershipPlan, Error>> {
        Box::pin(backend::read(
            self.0,
            format!("plan{}", links::query(&[("action", "drain"), ("broker", broker)])),
        ))
    }
}
