//! Aborting a transaction that holds delivery back.

use crate::calls::{CallStep, Replies, expect};
use crate::plan::Planned;
use crate::{Context, Plan};
use pulsarscope_client::api::{Api, open_transactions_call};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::diagnosis::TransactionId;
use pulsarscope_core::internal::units::short_list;

pub async fn abort(cx: &Context<'_>, id: TransactionId) -> Planned {
    let (name, title) = (id.to_string(), format!("Abort the transaction {id}"));
    let open = Api(cx.client).open_transactions(Some(id.coordinator)).await?;
    let Some(open) = open.into_iter().find(|own| own.txn_id == name) else {
        return Ok(Plan::nothing(title, format!("no transaction {id} is open")));
    };
    let topics = match short_list(&Vec::from_iter(open.produced_partitions.keys().cloned())) {
        topics if topics.is_empty() => "It has published nothing yet.".to_owned(),
        topics => format!("What it has published to {topics} is never delivered."),
    };
    let call = Call::new(routes::ABORT_TRANSACTION).argument(id.coordinator).argument(id.number);
    let own = name.clone();
    let check = Replies::new([open_transactions_call(Some(id.coordinator))], move |[open]| {
        expect(open.is_object() && open.get(&own).is_none(), "it is still listed as open")
    });
    let plan = Plan::new(
        "Abort",
        title,
        format!(
            "{} Once it is aborted, the messages behind it are delivered.",
            open.sentence(cx.now())
        ),
        // Pulsar keeps no record of how a transaction ended.
        format!("The transaction {id} is no longer open."),
    );
    let loss = format!("{topics} Its application's commit will fail.");
    Ok(plan.losing(loss, &name).steps([CallStep::new(
        &name,
        call,
        check.unless("it has ended by itself"),
    )]))
}
