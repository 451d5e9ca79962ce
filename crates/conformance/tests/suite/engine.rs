//! Changes through the engine, as a command makes them.

use crate::cluster::Cluster;
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_engine::change::PolicyChange;
use pulsarscope_engine::change::views::Receipt;
use pulsarscope_engine::request::Subscription;
use pulsarscope_engine::{Context, Report, Request, Unwatched, plan, run};

impl Cluster {
    /// A call that failed is an error. Any other result than success is a panic.
    pub async fn carry_out(&self, request: Request) -> Result<Report, Error> {
        let cx = Context::new(&self.client);
        let report = run(&cx, &plan(&cx, &request).await?, &Unwatched).await;
        assert!(report.verdict.is_success() || report.error.is_some(), "{}", report.words());
        report.error.clone().map_or(Ok(report), Err)
    }

    pub async fn save(&self, change: &PolicyChange, shown: Option<&str>) -> Result<Receipt, Error> {
        let (change, shown) = (change.clone(), shown.map(str::to_owned));
        let request = Request::SetPolicy { change, shown, check_topics: false };
        Ok(self.carry_out(request).await?.details.receipt.unwrap())
    }

    pub async fn mark(&self, topic: &TopicName, name: &str, on: bool) -> Result<Report, Error> {
        let subscription = Subscription { topic: topic.clone(), name: name.to_owned() };
        self.carry_out(Request::SetReplicated { subscription, on }).await
    }
}
