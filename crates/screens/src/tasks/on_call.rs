//! Resource groups, transactions, and the brokers' health and restart.

use super::form::{Form, items};
use super::{Asked, filled};
use pulsarscope_client::Error;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::policy::edit;
use pulsarscope_engine::resource_group::ResourceGroup;
use pulsarscope_engine::{Request, names};

const NO_LIMIT: &str = "unlimited";

fn require_cluster(form: &Form<'_>, what: &str) -> Result<(), Error> {
    form.cx.guard.require(Demand::new(Role::Viewer, Scope::Cluster), what)
}

/// -1 for no limit.
fn limit<T: TryFrom<i128>>(
    typed: &str,
    read: fn(&str) -> Option<i128>,
    example: &str,
) -> Result<T, String> {
    let limit = if typed == NO_LIMIT { Some(-1) } else { read(typed).filter(|limit| *limit > 0) };
    let limit = limit.and_then(|limit| T::try_from(limit).ok());
    limit.ok_or_else(|| format!("give a rate such as {example}, or “{NO_LIMIT}”"))
}

pub async fn set_resource_group(form: &mut Form<'_>) -> Asked {
    require_cluster(form, "show the resource groups")?;
    let name = form.ask("name", "Name").required(|name| names::part("name", name));
    let stored = match &name {
        Some(name) => ResourceGroup::read(form.cx.client(), name).await?.unwrap_or_default(),
        None => ResourceGroup::default(),
    };
    let start =
        |limit: Option<i64>| limit.map_or_else(|| NO_LIMIT.to_owned(), |own| own.to_string());
    let messages = form
        .ask("messages", "Messages a second")
        .start(&start(stored.messages()))
        .words(&[NO_LIMIT])
        .required(|typed| limit(typed, edit::count, "5000"));
    let bytes = form
        .ask("bytes", "Bytes a second")
        .start(&start(stored.bytes()))
        .words(&[NO_LIMIT])
        .required(|typed| limit(typed, edit::bytes, "10 MiB"));
    filled!(name, messages, bytes);
    Ok(Some(Request::SetResourceGroup { name, messages: Some(messages), bytes: Some(bytes) }))
}

pub async fn delete_resource_group(form: &mut Form<'_>) -> Asked {
    require_cluster(form, "show the resource groups")?;
    Ok(form
        .ask("name", "Name")
        .required(names::segment)
        .map(|name| Request::DeleteResourceGroup { name }))
}

pub async fn abort_transaction(form: &mut Form<'_>) -> Asked {
    require_cluster(form, "show transactions")?;
    let transaction = form.ask("transaction", "Transaction").example("(0,7)").required(str::parse);
    Ok(transaction.map(|transaction| Request::AbortTransaction { transaction }))
}

pub async fn check_health(form: &mut Form<'_>) -> Asked {
    require_cluster(form, "show the brokers")?;
    let broker =
        form.ask("broker", "Broker").example("all of them").optional(|id| Ok(id.to_owned()));
    Ok(broker.map(|broker| Request::CheckHealth { broker }))
}

pub async fn restart_brokers(form: &mut Form<'_>) -> Asked {
    require_cluster(form, "show the brokers")?;
    let done = form
        .ask("skip", "Restarted already")
        .example("none  (ids, one to a line)")
        .lines()
        .optional(|typed| Ok(items(typed, '\n')));
    let pace_ms = form.ask("pace", "Pause between bundles").start("1s").required(|typed| {
        let pause = edit::milliseconds(typed).filter(|pause| (0..=3_600_000).contains(pause));
        pause
            .map(|pause| pause as u64)
            .ok_or_else(|| "give a time up to an hour, such as 2s".to_owned())
    });
    filled!(done, pace_ms);
    Ok(Some(Request::RestartBrokers { done: done.unwrap_or_default(), pace_ms }))
}
