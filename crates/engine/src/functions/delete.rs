//! Deleting a function, and with it its subscription.

use super::{PATIENCE, stored};
use crate::calls::{CallStep, Replies, expect};
use crate::plan::Planned;
use crate::{Context, Plan};
use pulsarscope_client::functions::Action;
use pulsarscope_core::internal::functions::{Config, FunctionName, Input};
use pulsarscope_core::internal::units::{capitalised, entries, short_list};
use pulsarscope_survey::SurveyFilter;

/// By the brokers' last reports. `None` unless they have all of its inputs.
async fn backlog(cx: &Context<'_>, config: &Config, subscription: &str) -> Option<u64> {
    let mut sum = 0;
    for input in config.inputs() {
        let Input::Topic(topic) = input else { return None };
        let (area, mut found) = (SurveyFilter::Topic(topic), None);
        cx.survey(&area).await.ok()?.survey().each_subscription(&area, |own| {
            found = found.or((own.name == subscription).then_some(own.backlog));
        });
        sum += found?;
    }
    Some(sum)
}

pub async fn delete(cx: &Context<'_>, function: &FunctionName) -> Planned {
    let title = format!("Delete {}", function.with_kind());
    let Some(config) = stored(cx.client, function).await? else {
        return Ok(Plan::nothing(title, format!("there is no {} {function}", function.kind.key())));
    };
    let inputs = Vec::from_iter(config.inputs().iter().map(Input::to_string));
    let subscription = config.subscription(function);
    let place = format!("Its subscription {subscription} on {}", short_list(&inputs));
    let mut loss = "Its configuration and its uploaded code are gone.".to_owned();
    let mut kept = None;
    if config.deletes_subscription() {
        let backlog = backlog(cx, &config, &subscription).await;
        let size =
            backlog.map(|count| format!(", which was {} at the last report", entries(count)));
        loss += &format!(" {place} is deleted too, with its backlog{}.", size.unwrap_or_default());
    } else if !inputs.is_empty() {
        kept = Some(format!("{place} stays, and its backlog grows until someone deletes it."));
    }
    let has_pattern = config.inputs().iter().any(|own| matches!(own, Input::Pattern(_)));
    let stray = (has_pattern && config.deletes_subscription())
        .then_some("On topics that a pattern names, Pulsar may leave the subscription behind.");
    let check = Replies::new([Action::Config.call(function)], |[config]| {
        expect(config.is_null(), "it is still there")
    });
    let summary = format!("{} is stopped and deleted.", capitalised(&function.with_kind()));
    Ok(Plan::new("Delete", title, summary, format!("{function} is deleted."))
        .warning(kept)
        .warning(stray)
        .losing(loss, &function.name)
        .steps([CallStep::new(function, Action::Delete.call(function), check).waiting(PATIENCE)]))
}
