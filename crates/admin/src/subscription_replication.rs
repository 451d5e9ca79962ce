//! Setting the policy that replicates subscriptions.

use crate::{Client, Error, ErrorKind};
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{catalogue, replication};
use pulsarscope_core::policy::Level;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::change::{PolicyChange, Wanted};
use pulsarscope_engine::{Context, Request, Unwatched};
use pulsarscope_protocol::jobs::Verdict;
use pulsarscope_survey::SurveyFilter;

impl Client {
    /// Sets the namespace's `replicate-subscription-state`, or removes it for `None`. To read it,
    /// see [`Client::settings`].
    ///
    /// A broker that has this policy enforces it itself. With a released broker the value goes
    /// into the namespace's properties, and this call marks the subscriptions of loaded topics;
    /// call it again to mark later ones. It never unmarks one.
    pub async fn set_namespace_replicate_subscription_state(
        &self,
        namespace: &NamespaceName,
        value: Option<bool>,
    ) -> Result<(), Error> {
        self.set_replication(SurveyFilter::Namespace(namespace.clone()), Level::Namespace, value)
            .await
    }

    /// The same for one topic, whose value comes before its namespace's.
    pub async fn set_topic_replicate_subscription_state(
        &self,
        topic: &TopicName,
        value: Option<bool>,
    ) -> Result<(), Error> {
        self.set_replication(SurveyFilter::Topic(topic.clone()), Level::TopicLocal, value).await
    }

    async fn set_replication(
        &self,
        area: SurveyFilter,
        level: Level,
        value: Option<bool>,
    ) -> Result<(), Error> {
        let slot = Slot { policy: catalogue::find(replication::KEY)?, level, subscription: None };
        let (cx, change) =
            (Context::new(self), PolicyChange::new(slot, area, Wanted::Json(value.into()))?);
        let request = Request::SetPolicy { change, shown: None, check_topics: false };
        let plan = pulsarscope_engine::plan(&cx, &request).await?;
        let report = pulsarscope_engine::run(&cx, &plan, &Unwatched).await;
        let failed = report.details.tally.as_ref().and_then(|tally| tally.failed.first());
        Err(match (report.verdict, failed, report.error.clone()) {
            (Verdict::Done | Verdict::Unchanged, ..) => return Ok(()),
            (_, Some(failed), _) => Error::new(
                ErrorKind::Server,
                format!("the value is set, but on {}: {}", failed.topic, failed.why),
            ),
            (_, _, Some(error)) => error,
            _ => Error::new(ErrorKind::Timeout, report.detail),
        })
    }
}
