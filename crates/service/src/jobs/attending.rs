//! The gateway's part in a rolling restart. It restarts no real broker; the job's page asks for that.

use crate::ClusterService;
use crate::doctor::{Examination, Inspector};
use pulsarscope_client::Error;
use pulsarscope_client::transport::{BoxFuture, Portable, boxed};
use pulsarscope_core::internal::diagnosis::Remedy;
use pulsarscope_engine::restart::Attendant;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use std::collections::BTreeMap;
use std::time::Duration;

const LONGEST_CHECK: Duration = Duration::from_secs(60);

pub trait RestartBroker: Fn(&str) + Portable {}
impl<F: Fn(&str) + Portable> RestartBroker for F {}

/// The warnings and worse, but for the imbalance that a restart itself makes.
pub async fn problems(surveyor: &Surveyor) -> BTreeMap<String, String> {
    let (examination, inspector) =
        (Examination::once(SurveyFilter::Cluster).without_screening(), Inspector::default());
    let checkup =
        examination.finish(&surveyor.client, surveyor, &inspector, LONGEST_CHECK, &|_| {}).await;
    let pressing = checkup.findings.iter().filter(|finding| {
        finding.is_problem() && !matches!(finding.remedy, Some(Remedy::Rebalance { .. }))
    });
    // A topic that was in trouble before may show it in another way once it has moved.
    let keyed = pressing.map(|finding| {
        let key = if finding.topic.is_some() { finding.subject() } else { finding.key() };
        (key, format!("“{}” ({})", finding.headline, finding.subject()).replace(" ()", ""))
    });
    keyed.collect()
}

impl Attendant for ClusterService {
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.restarter.iter().for_each(|restart| restart(broker));
        boxed(async { Ok(()) })
    }

    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>> {
        boxed(async {
            self.await_topics().await;
            problems(self.surveyor()).await
        })
    }
}
