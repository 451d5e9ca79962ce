//! What the commands on functions print. None of it holds a secret.

use crate::args::{Format, Global};
use crate::{output, usage};
use anyhow::anyhow;
use pulsarscope_client::api::Api;
use pulsarscope_client::functions::{Workers, is_without_worker};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::functions::{FunctionName, Instance, Kind, State};
use pulsarscope_core::internal::units::count;
use pulsarscope_engine::functions::{NO_WORKER, config_of, existing};
use pulsarscope_engine::moments::rfc3339;
use pulsarscope_files::settings::function_config;
use serde_json::{Value, json};

const AT_ONCE: usize = 4;
const EXCEPTIONS_SHOWN: usize = 5;

async fn namespaces(
    client: &Client,
    named: &[String],
    configured: &[String],
) -> Result<Vec<NamespaceName>, Error> {
    let tenants = match named {
        [] => match Api(client).tenants().await {
            Err(error) if error.kind() == ErrorKind::Forbidden && !configured.is_empty() => {
                configured.to_vec()
            }
            all => all?,
        },
        named => named.to_vec(),
    };
    let mut all = Vec::new();
    for tenant in tenants {
        all.extend(Api(client).namespaces(&tenant).await?);
    }
    Ok(all)
}

pub async fn list(
    global: &Global,
    kind: Kind,
    only: Option<NamespaceName>,
    tenants: &[String],
) -> anyhow::Result<()> {
    let client = &global.client()?;
    let namespaces = match only {
        // The worker gives an empty list for a namespace that does not exist.
        Some(name) => Api(client).namespace_policies(&name).await.map(|_| vec![name])?,
        None => namespaces(client, tenants, &global.tenant).await?,
    };
    let lists = namespaces.iter().map(|name| boxed(Workers(client).list(kind, name)));
    let (mut names, mut missing) = (Vec::new(), Vec::new());
    for listed in bounded(AT_ONCE, lists.collect()).await {
        match listed {
            Ok(some) => names.extend(some),
            Err(error) if is_without_worker(&error) => return Err(anyhow!(NO_WORKER)),
            Err(error) if error.kind() == ErrorKind::Forbidden && namespaces.len() > 1 => {
                missing.push(error.to_string())
            }
            Err(error) => return Err(error.into()),
        }
    }
    names.sort();
    let read =
        bounded(AT_ONCE, names.iter().map(|name| boxed(existing(client, name))).collect()).await;
    missing.extend(read.iter().filter_map(|own| Some(own.as_ref().err()?.to_string())));
    let keys = ["instances", "running", "received", "exceptions", "restarts"];
    let (mut rows, mut objects) = (Vec::new(), Vec::new());
    for (name, observed) in names.iter().zip(read) {
        let figures = observed.ok().map(|own| own.status).map(|own| {
            let counters =
                [own.sum(|it| it.received), own.sum(|it| it.exceptions), own.sum(|it| it.restarts)];
            [[own.instances.len() as u64, own.count(State::Running) as u64].as_slice(), &counters]
                .concat()
        });
        let figures =
            Vec::from_iter((0..keys.len()).map(|index| figures.as_ref()?.get(index).copied()));
        let shown = figures.iter().map(|own| own.map_or_else(|| "-".to_owned(), count));
        rows.push([name.to_string()].into_iter().chain(shown).collect());
        let fields = keys.into_iter().zip(figures.into_iter().map(Value::from));
        objects.push(Value::from_iter(fields.chain([("name", name.to_string().into())])));
    }
    match global.output {
        Format::Json => output::json(
            &json!({kind.plural(): objects, "complete": missing.is_empty(), "missing": missing}),
        )?,
        Format::Table if rows.is_empty() => output::note(&format!("no {} to list", kind.plural())),
        Format::Table => {
            let heading = ["name"].into_iter().chain(keys).map(str::to_uppercase).collect();
            output::print(&output::table(&[vec![heading], rows].concat()))?
        }
    }
    missing.iter().for_each(|why| output::note(why));
    Ok(())
}

pub async fn status(
    global: &Global,
    function: &FunctionName,
    only: Option<u32>,
) -> anyhow::Result<()> {
    let mut observed = existing(&global.client()?, function).await?;
    let findings = observed.findings(&[]);
    let status = &mut observed.status;
    if let Some(id) = only.filter(|id| status.instance(*id).is_none()) {
        return Err(usage(format!("{function} has no instance {id}")));
    }
    status.instances.retain(|own| only.is_none_or(|id| id == own.id));
    if global.output == Format::Json {
        return output::json(&json!({
            "name": function.to_string(), "running": status.count(State::Running),
            "instances": status.instances, "findings": findings,
        }));
    }
    let row = |own: &Instance| {
        let counters = [own.received, own.done, own.exceptions, own.restarts].map(count);
        let first = [own.id.to_string(), own.state.key().to_owned(), own.worker.clone()];
        first.into_iter().chain(counters).chain([own.error.clone()]).collect()
    };
    let heading =
        ["INSTANCE", "STATE", "WORKER", "RECEIVED", "DONE", "EXCEPTIONS", "RESTARTS", "ERROR"];
    let rows = [output::heading(&heading)].into_iter().chain(status.instances.iter().map(row));
    let mut parts = vec![output::table(&Vec::from_iter(rows))];
    let mut latest = status.exceptions();
    latest.dedup_by(|a, b| a.1.text == b.1.text);
    let latest = latest
        .iter()
        .take(EXCEPTIONS_SHOWN)
        .map(|(id, own)| vec![rfc3339(own.at), id.to_string(), own.text.clone()]);
    let latest = Vec::from_iter(
        [output::heading(&["THROWN", "INSTANCE", "EXCEPTION"])].into_iter().chain(latest),
    );
    parts.extend((latest.len() > 1).then(|| output::table(&latest)));
    parts.extend(
        findings.iter().map(|own| output::wrapped(&format!("{}. {}", own.headline, own.fix), "")),
    );
    output::print(&parts.join("\n\n"))
}

pub async fn config(global: &Global, function: &FunctionName) -> anyhow::Result<()> {
    let config = config_of(&global.client()?, function).await?;
    match global.output {
        Format::Json => output::json(&config.masked()),
        Format::Table => output::print(function_config::yaml(&config.masked()).trim_end()),
    }
}

pub async fn state(global: &Global, function: &FunctionName, key: &str) -> anyhow::Result<()> {
    let client = global.client()?;
    config_of(&client, function).await?;
    output::json(&Workers(&client).state(function, key).await?)
}
