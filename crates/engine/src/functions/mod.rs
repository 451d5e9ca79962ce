//! Changes to functions, sources and sinks.

mod delete;
mod deploy;
mod operate;
mod package;
mod restarted;
mod trigger;

pub(crate) use delete::delete;
pub use deploy::only_parallelism;
pub(crate) use deploy::{create, update};
pub use operate::Operation;
pub(crate) use operate::operate;
pub use package::{Upload, is_url};
pub(crate) use trigger::trigger;

use crate::readings::Readings;
use pulsarscope_client::functions::{Workers, is_without_worker};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::functions::{Config, FunctionName, Observed, State, Status};
use pulsarscope_core::internal::input::clipped;
use std::time::Duration;

/// An instance may have to fetch its code and start a process.
const PATIENCE: Duration = Duration::from_secs(30);

pub const NO_WORKER: &str = "this cluster has no functions worker. To run one in each broker, set functionsWorkerEnabled=true. If one runs by itself, point --admin-url at a proxy that leads to it";

/// `None` if there is no such function.
pub async fn stored(client: &Client, function: &FunctionName) -> Result<Option<Config>, Error> {
    match Workers(client).config(function).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if is_without_worker(&error) => Err(Error::new(ErrorKind::Refused, NO_WORKER)),
        config => config.map(Some),
    }
}

pub async fn config_of(client: &Client, function: &FunctionName) -> Result<Config, Error> {
    stored(client, function).await?.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("there is no {} {function}", function.kind.key()))
    })
}

/// With its status, for which the worker asks each instance.
pub async fn existing(client: &Client, function: &FunctionName) -> Result<Observed, Error> {
    Workers(client).observe(function, config_of(client, function).await?).await
}

async fn status(readings: &Readings<'_>, function: &FunctionName) -> Result<Status, Error> {
    Ok(existing(readings.client, function).await?.status)
}

/// How its instances stand, as a clause.
fn standing(status: &Status) -> String {
    let error = status.those(State::Down).next().map(|down| {
        let line = clipped(down.error.lines().next().unwrap_or_default(), 300);
        format!("; instance {} is down: {line}", down.id)
    });
    format!("{}{}", status.words(), error.unwrap_or_default())
}
