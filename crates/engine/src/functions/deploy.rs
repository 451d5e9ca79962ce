//! Creating and updating a function.

use super::package::{self, Package};
use super::restarted::Witness;
use super::{PATIENCE, existing, standing, stored};
use crate::calls::{Before, CallStep, Check};
use crate::plan::{Planned, refusal, valid};
use crate::readings::Readings;
use crate::runner::Seen;
use crate::{Context, Plan, PlanError, names};
use pulsarscope_client::Error;
use pulsarscope_client::functions::{Action, Workers};
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_core::internal::functions::{Change, Config, FunctionName, Input, Kind, State};
use pulsarscope_core::internal::policy::{field, put, text};
use pulsarscope_core::internal::secrets::{self, MASK};
use pulsarscope_core::internal::units::{capitalised, list, plural, short_list};
use serde_json::Value;

const MOST_INSTANCES: u64 = 1000;
const RUNS_CODE: &str =
    "This code runs on the cluster's workers, and can reach whatever their credentials can.";

/// The count, if an update changes nothing else.
pub fn only_parallelism(config: &Value) -> Option<u64> {
    field(config, "parallelism")
        .as_u64()
        .filter(|_| config.as_object().is_some_and(|all| all.len() == 1))
}

fn wrong(why: impl Into<String>) -> PlanError {
    PlanError::Field("config", why.into())
}

fn vet(function: &FunctionName, document: &Value) -> Result<(), PlanError> {
    valid("name", names::part("name", &function.name))?;
    if !document.is_object() {
        return Err(wrong("it takes keys with values, as in `parallelism: 2`"));
    }
    let count = field(document, "parallelism");
    if !count.is_null() && !count.as_u64().is_some_and(|own| (1..=MOST_INSTANCES).contains(&own)) {
        return Err(wrong(format!(
            "give parallelism as a whole number from 1 to {MOST_INSTANCES}"
        )));
    }
    Ok(())
}

fn unknown_keys(config: &Config) -> Option<String> {
    let keys = Some(config.unknown_keys()).filter(|keys| !keys.is_empty())?;
    Some(format!(
        "Pulsar ignores a key that it does not know. Check the spelling of {}.",
        list(&keys)
    ))
}

/// Shows that the configuration is stored and, for new code alone, that it was started again.
struct Deployed {
    function: FunctionName,
    sent: Value,
    is_new: bool,
    /// Those beyond so many are new, and look stopped while they start.
    instances_before: usize,
    has_code: bool,
    /// Only where a restart is all that can be seen.
    witness: Option<Witness>,
}

impl Check for Deployed {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            if self.is_new {
                return Ok(Before::Send(Value::Null));
            }
            let present = existing(readings.client, &self.function).await?;
            if !self.has_code && present.config.holds(&self.sent).is_ok() {
                return Ok(Before::Unchanged("it has these values already".to_owned()));
            }
            Ok(Before::Send(match &self.witness {
                Some(witness) => witness.note(readings, &present.status).await,
                None => Value::Null,
            }))
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let Some(config) = stored(readings.client, &self.function).await? else {
                return Ok(Seen::NotYet("it is not there".to_owned()));
            };
            // A new one may have more than was sent, and in another form.
            if let (Err(paths), false) = (config.holds(&self.sent), self.is_new) {
                return Ok(Seen::NotYet(format!("Pulsar has kept the old {}", short_list(&paths))));
            }
            let wanted = config.parallelism().unwrap_or(1) as usize;
            let status = Workers(readings.client).observe(&self.function, config).await?.status;
            if let Some(witness) = &self.witness
                && !witness.shows_restart(readings, &status, before, None).await
            {
                let why =
                    "Pulsar does not tell which code it has, and no instance was seen to restart";
                return Ok(Seen::NotYet(why.to_owned()));
            }
            // The workers add and remove instances a moment after the configuration is stored.
            if status.instances.len() != wanted {
                let (now, wanted) = (standing(&status), plural(wanted, "instance"));
                return Ok(Seen::Settling(format!("{now}; it is to have {wanted}")));
            }
            let mut added = status.instances.iter().skip(self.instances_before);
            let is_starting = (self.is_new || status.count(State::Running) > 0)
                && added.any(|own| own.state == State::Stopped);
            Ok(match is_starting {
                true => Seen::Settling(standing(&status)),
                false => Seen::Done(standing(&status)),
            })
        })
    }
}

fn step(cx: &Context<'_>, config: &Config, package: Option<Package>, check: Deployed) -> CallStep {
    let (function, mut document) = (check.function.clone(), package::without_path(config));
    let (tenant, namespace) = function.namespace.as_str().split_once('/').unwrap_or_default();
    for (key, value) in [("tenant", tenant), ("namespace", namespace), ("name", &function.name)] {
        put(&mut document, key, value.into());
    }
    let mut call = if check.is_new { Action::Create } else { Action::Update }.call(&function);
    let (part, identity) = package.map(|own| (own.part, own.identity)).unwrap_or_default();
    // The body is a copy of the whole file, which a plan that is only shown does without.
    if !cx.is_preview {
        let settings = Part::json(&function.kind.config_part(), &document);
        call.body = multipart::join(&Vec::from_iter([settings].into_iter().chain(part)));
    }
    CallStep::new(function, call, check).given(identity).holding(config.secrets()).waiting(PATIENCE)
}

fn route_words(function: &FunctionName, config: &Config) -> String {
    let inputs = Vec::from_iter(config.inputs().iter().map(Input::to_string));
    let start = match text(&config.document, "subscriptionPosition") {
        "Earliest" => "the earliest message",
        _ if text(&config.document, "sourceSubscriptionPosition") == "Earliest" => {
            "the earliest message"
        }
        _ => "the next message",
    };
    let reads = (!inputs.is_empty()).then(|| {
        let subscription = config.subscription(function);
        format!(
            " It reads {} as {subscription}, which if it is new begins at {start}.",
            short_list(&inputs)
        )
    });
    let writes = config.output().map(|own| format!(" It publishes to {}.", Input::Topic(own)));
    reads.unwrap_or_default() + &writes.unwrap_or_default()
}

/// Pulsar takes a short name for one in public/default.
fn elsewhere(function: &FunctionName, config: &Config) -> Option<String> {
    let listed = field(&config.document, "inputs").as_array().into_iter().flatten();
    let others = ["output", "topicName", "logTopic", "deadLetterTopic"];
    let named =
        listed.filter_map(Value::as_str).chain(others.map(|key| text(&config.document, key)));
    let short = named.filter(|name| !name.is_empty() && !name.contains('/')).map(str::to_owned);
    let short = Some(Vec::from_iter(short)).filter(|all| !all.is_empty())?;
    (function.namespace.as_str() != "public/default").then(|| {
        format!(
            "Pulsar looks for {} in public/default, not in {}.",
            list(&short),
            function.namespace
        )
    })
}

pub async fn create(cx: &Context<'_>, function: &FunctionName, document: &Value) -> Planned {
    vet(function, document)?;
    for kind in Kind::ALL {
        let namesake = FunctionName { kind, ..function.clone() };
        if stored(cx.client, &namesake).await?.is_some() {
            return Err(PlanError::Field(
                "name",
                format!("{} exists already", namesake.with_kind()),
            ));
        }
    }
    if document.to_string().contains(MASK) {
        return Err(wrong(format!("{MASK} stands for a secret; type the real value")));
    }
    let mut config = Workers(cx.client).described(function.kind, document.clone()).await;
    package::add_runtime(&mut config);
    let key = if function.kind == Kind::Function { "jar, py or go" } else { "archive" };
    let package = package::of(cx, &config).await?;
    let package =
        package.ok_or_else(|| PlanError::Field("code", format!("name its code with {key}")))?;
    match function.kind {
        Kind::Source if config.output().is_none() => return Err(wrong("give topicName, a topic")),
        Kind::Function | Kind::Sink if config.inputs().is_empty() => {
            return Err(wrong("give inputs, a list of topics"));
        }
        _ => {}
    }
    let instances = plural(config.parallelism().unwrap_or(1) as usize, "instance");
    let summary = format!(
        "{} is created from {}, and starts with {instances}.{}",
        capitalised(&function.with_kind()),
        package.words,
        route_words(function, &config)
    );
    let (title, done) =
        (format!("Create {}", function.with_kind()), format!("{function} is created."));
    let check = Deployed {
        function: function.clone(),
        sent: config.document.clone(),
        is_new: true,
        instances_before: 0,
        has_code: true,
        witness: None,
    };
    Ok(Plan::new("Create", title, summary, done)
        .warning(config.built_in().is_none().then_some(RUNS_CODE))
        .warning(elsewhere(function, &config))
        .warning(unknown_keys(&config))
        .steps([step(cx, &config, Some(package), check)]))
}

pub async fn update(cx: &Context<'_>, function: &FunctionName, document: &Value) -> Planned {
    vet(function, document)?;
    let present = existing(cx.client, function).await?;
    let changes = present.config.changes(document);
    if let Some(fixed) = changes.iter().find(|own| own.is_fixed()) {
        let path = &fixed.path;
        return Err(wrong(format!(
            "Pulsar cannot change {path}; for that, delete it and create it anew"
        )));
    }
    let mut config = present.config.with_document(document.clone());
    if !secrets::unmask(&mut config.document, &present.config.document) {
        return Err(wrong(format!("no secret is stored where {MASK} stands; type the real value")));
    }
    // Pulsar would refuse another spelling of the same inputs, or drop their settings.
    if let Value::Object(fields) = &mut config.document {
        fields.retain(|key, _| !["inputs", "topicsPattern"].contains(&key.as_str()));
    }
    let package = package::of(cx, &config).await?.filter(|own| own.part.is_some());
    let is_scaling = only_parallelism(document).is_some();
    let verb = if is_scaling { "Scale" } else { "Update" };
    let title = format!("{verb} {}", function.with_kind());
    if changes.is_empty() && package.is_none() {
        let plan = Plan::nothing(title, format!("{function} has these values already"));
        return Ok(plan.warning(unknown_keys(&config)));
    }
    if config.built_in().is_some() && present.config.built_in().is_none() && package.is_none() {
        return Err(refusal(
            "to change from its own code to built-in code, create it anew".to_owned(),
        ));
    }
    let code = package.iter().map(|own| format!("its code becomes {}", own.words));
    let all = Vec::from_iter(code.chain(changes.iter().map(Change::to_string)));
    let summary = format!("In {}, {}.", function.with_kind(), all.join("; "));
    let restarts = (!is_scaling && present.status.count(State::Running) > 0).then_some(
        "Its instances are restarted. What they have not acknowledged is delivered again.",
    );
    let is_unseen = changes.iter().all(Change::is_secret) && package.is_some();
    let check = Deployed {
        function: function.clone(),
        sent: config.document.clone(),
        is_new: false,
        instances_before: present.status.instances.len(),
        has_code: package.is_some(),
        witness: if is_unseen { Some(Witness::of(cx, &present).await) } else { None },
    };
    let runs_code = package.is_some().then_some(RUNS_CODE);
    let premise = format!("{all:?} {}", package.as_ref().map_or("", |own| &own.identity));
    let done = format!("{function} is {}.", if is_scaling { "scaled" } else { "updated" });
    Ok(Plan::new(verb, title, summary, done)
        .warning(restarts)
        .warning(runs_code)
        .warning(unknown_keys(&config))
        .disrupting()
        .steps([step(cx, &config, package, check).given(premise)]))
}
