//! Unloading subscriptions without their topic: what to unload, its plan, and its report.

use crate::Fallback;
use crate::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_engine::unload::{self, State, UnloadRequest, Unloading};
use pulsarscope_engine::{Context, Unwatched};

/// Subscriptions to unload, to give to [`Client::plan_unload`].
///
/// ```no_run
/// use pulsarscope_admin::{Client, Fallback, SubscriptionUnload};
///
/// # async fn example(client: Client) -> Result<(), Box<dyn std::error::Error>> {
/// let unload = SubscriptionUnload::new("shop/orders/paid".parse()?, "analytics").or_else(Fallback::Rewind);
/// let plan = client.plan_unload(&unload).await?;
/// println!("{}", plan.summary());
/// assert!(client.run_unload(&plan).await?.is_complete());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct SubscriptionUnload(UnloadRequest);

impl SubscriptionUnload {
    /// `topic` can be one partition. `selector` is a subscription's name, `**` for all, or else a
    /// regular expression over the whole name.
    pub fn new(topic: TopicName, selector: &str) -> Self {
        Self(UnloadRequest { topic, selector: selector.to_owned(), fallback: None })
    }

    /// Allows a fallback. It is used only if the brokers lack the extension.
    #[must_use]
    pub fn or_else(self, fallback: Fallback) -> Self {
        Self(UnloadRequest { fallback: Some(fallback), ..self.0 })
    }
}

/// What a [`SubscriptionUnload`] would do.
#[derive(Clone, Debug)]
pub struct UnloadPlan(Unloading);

impl UnloadPlan {
    /// What will happen, with any warnings, in words that may change between releases.
    pub fn summary(&self) -> String {
        [vec![self.0.summary()], self.0.warnings()].concat().join(" ")
    }

    /// The names that the selector has chosen.
    pub fn subscriptions(&self) -> Vec<&str> {
        self.0.subscriptions().into_iter().collect()
    }
}

/// How one subscription fared on one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnloadResult {
    /// The partition, or the topic if it has none.
    pub topic: TopicName,
    /// The subscription's name.
    pub subscription: String,
    /// Why it was not unloaded.
    pub failure: Option<String>,
    /// Whether as many consumers have connected anew as it had.
    pub consumers_back: bool,
    /// Whether more was acknowledged afterwards. `None` if it has no cursor that could be read.
    pub cursor_moved: Option<bool>,
}

/// How an [`UnloadPlan`] turned out.
#[derive(Clone, Debug)]
pub struct UnloadReport(Unloading);

impl UnloadReport {
    /// Whether every subscription was unloaded, and has its consumers back.
    pub fn is_complete(&self) -> bool {
        !self.0.items.is_empty() && self.0.is_complete()
    }

    /// One for each partition and subscription.
    pub fn results(&self) -> Vec<UnloadResult> {
        let results = self.0.items.iter().map(|item| UnloadResult {
            topic: item.topic.clone(),
            subscription: item.subscription.clone(),
            failure: item.reason.clone(),
            consumers_back: item.state == State::Unloaded && item.consumers_are_back(),
            cursor_moved: item.cursor_moved(),
        });
        results.collect()
    }
}

impl Client {
    /// Finds the subscriptions to unload, and fails if there is none. It reads the stats of each
    /// partition whose bundle has an owner, which loads an idle one.
    pub async fn plan_unload(&self, unload: &SubscriptionUnload) -> Result<UnloadPlan, Error> {
        unload::plan(&Context::new(self), &unload.0).await.map(UnloadPlan)
    }

    /// Unloads them, then waits up to 15 seconds for their consumers and cursors. Without the
    /// extension or a fallback, it fails with [`Unsupported`](crate::ErrorKind::Unsupported) and
    /// changes nothing.
    pub async fn run_unload(&self, plan: &UnloadPlan) -> Result<UnloadReport, Error> {
        let report =
            pulsarscope_engine::run(&Context::new(self), &plan.0.clone().into(), &Unwatched).await;
        let refusal =
            || report.error.unwrap_or_else(|| Error::new(ErrorKind::Unsupported, report.detail));
        report.details.unloading.map(UnloadReport).ok_or_else(refusal)
    }
}
