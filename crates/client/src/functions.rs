//! The calls about functions, sources and sinks, and reading them without their secrets.

use crate::call::Call;
use crate::routes::{self, ApiRoot, Concern, Effects, JSON_LIMIT, PASSIVE, Route, WRITES};
use crate::{Client, Error, ErrorKind, Target};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::functions::{
    Config, FunctionName, Kind, Observed, PACKAGE_LIMIT, Status,
};
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::secrets;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// The worker stores the code in BookKeeper before it answers.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(300);

/// There is none that restarts all instances. With them on several workers, that call has hung its
/// worker for a minute, as seen on 4.2.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    List,
    BuiltIn,
    Definition,
    Config,
    Status,
    Create,
    Update,
    Delete,
    Start,
    Stop,
    StartInstance,
    StopInstance,
    RestartInstance,
    Trigger,
    State,
}

impl Action {
    const ALL: [Self; 15] = [
        Self::List,
        Self::BuiltIn,
        Self::Definition,
        Self::Config,
        Self::Status,
        Self::Create,
        Self::Update,
        Self::Delete,
        Self::Start,
        Self::Stop,
        Self::StartInstance,
        Self::StopInstance,
        Self::RestartInstance,
        Self::Trigger,
        Self::State,
    ];

    fn is_for(self, kind: Kind) -> bool {
        match self {
            Self::Definition => kind != Kind::Function,
            Self::Trigger | Self::State => kind == Kind::Function,
            _ => true,
        }
    }

    pub fn route(self, kind: Kind) -> Route {
        let [all, one, built_in] = match kind {
            Kind::Source => {
                ["sources/{namespace}", "sources/{namespace}/{name}", "sources/builtinsources"]
            }
            Kind::Function => {
                ["functions/{namespace}", "functions/{namespace}/{name}", "functions/builtins"]
            }
            Kind::Sink => ["sinks/{namespace}", "sinks/{namespace}/{name}", "sinks/builtinsinks"],
        };
        let at = |method, pattern, suffix, effects, purpose| Route {
            api: ApiRoot::AdminV3,
            suffix,
            holds_a_thread: !matches!(
                self,
                Self::List | Self::BuiltIn | Self::Definition | Self::Config
            ),
            ..routes::route(method, pattern, effects, purpose)
        };
        let shared = |route| Route { concern: Concern::Shared, ..route };
        let secret = |route| Route { redact: true, ..route };
        // The code runs with the worker's own credentials, which reach every tenant.
        let upload = |route| Route {
            administers: true,
            concern: Concern::Cluster,
            upload_limit: Some(PACKAGE_LIMIT + JSON_LIMIT),
            ..route
        };
        let reveals = Effects { reveals: true, ..PASSIVE };
        match self {
            Self::List => at(Get, all, "", PASSIVE, "list what the workers run in"),
            Self::BuiltIn => shared(at(Get, built_in, "", PASSIVE, "list the built-in code")),
            Self::Definition => {
                let purpose = "read the definition of";
                shared(at(Get, built_in, "{name}/configdefinition", PASSIVE, purpose))
            }
            Self::Config => secret(at(Get, one, "", PASSIVE, "read")),
            Self::Status => secret(at(Get, one, "status", PASSIVE, "read the status of")),
            Self::Create => upload(at(Post, one, "", WRITES, "create")),
            Self::Update => upload(at(Put, one, "", WRITES, "update")),
            Self::Delete => Route { administers: true, ..at(Delete, one, "", WRITES, "delete") },
            Self::Start => at(Post, one, "start", WRITES, "start"),
            Self::Stop => at(Post, one, "stop", WRITES, "stop"),
            Self::StartInstance => at(Post, one, "{id}/start", WRITES, "start an instance of"),
            Self::StopInstance => at(Post, one, "{id}/stop", WRITES, "stop an instance of"),
            Self::RestartInstance => {
                at(Post, one, "{id}/restart", WRITES, "restart an instance of")
            }
            Self::Trigger => Route {
                upload_limit: Some(JSON_LIMIT),
                ..at(Post, one, "trigger", Effects { writes: true, ..reveals }, "trigger")
            },
            Self::State => at(Get, one, "state/{key}", reveals, "read the state of"),
        }
    }

    pub fn call(self, function: &FunctionName) -> Call {
        let call = Call::on_namespace(self.route(function.kind), &function.namespace);
        let call = call.argument(&function.name);
        if matches!(self, Self::Create | Self::Update) { call.within(UPLOAD_TIMEOUT) } else { call }
    }
}

fn actions() -> impl Iterator<Item = (Action, Kind)> {
    let all = Action::ALL.into_iter().flat_map(|action| Kind::ALL.map(|kind| (action, kind)));
    all.filter(|(action, kind)| action.is_for(*kind))
}

pub(crate) fn routes() -> impl Iterator<Item = Route> {
    actions().map(|(action, kind)| action.route(kind))
}

/// What a call does, if it is about one function.
pub fn subject_of(call: &Call) -> Option<(Action, FunctionName)> {
    let namespace = call.namespace.as_ref().filter(|_| call.route.api == ApiRoot::AdminV3)?;
    let (action, kind) = actions().find(|(action, kind)| action.route(*kind) == call.route)?;
    Some((action, FunctionName::new(kind, namespace, call.arguments.first()?)))
}

/// Brokers answer 409. A proxy that knows of no worker has no such route.
pub fn is_without_worker(error: &Error) -> bool {
    error.status() == Some(409) || error.kind() == ErrorKind::Unsupported
}

/// A connector or function that the workers have at hand.
#[derive(Clone, Debug, Deserialize)]
pub struct BuiltIn {
    pub name: String,
    #[serde(default)]
    pub description: Option<String>,
}

/// One setting of a built-in connector.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub field_name: String,
    /// Java's.
    pub type_name: String,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
}

impl Setting {
    fn attribute(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }

    pub fn help(&self) -> &str {
        self.attribute("help")
    }

    pub fn default_value(&self) -> &str {
        self.attribute("defaultValue")
    }

    pub fn is_required(&self) -> bool {
        self.attribute("required") == "true"
    }

    pub fn is_sensitive(&self) -> bool {
        self.attribute("sensitive") == "true"
    }
}

/// Reads from the functions workers. None of them loads a topic.
#[derive(Clone, Copy)]
pub struct Workers<'a>(pub &'a Client);

impl Workers<'_> {
    async fn get<T: serde::de::DeserializeOwned>(self, call: Call) -> Result<T, Error> {
        self.0.get(&Target::Service, &call).await
    }

    /// The names of all that have an instance, stopped or not, by namespace.
    pub async fn assigned(self) -> Result<BTreeMap<NamespaceName, BTreeSet<String>>, Error> {
        let by_worker: BTreeMap<String, Vec<String>> =
            self.get(Call::new(routes::FUNCTION_ASSIGNMENTS)).await?;
        let mut all = BTreeMap::<_, BTreeSet<_>>::new();
        for instance in by_worker.values().flatten() {
            let whole = instance.rsplit_once(':').map_or("", |(whole, _)| whole);
            if let Ok(function) = FunctionName::parse(Kind::Function, whole) {
                all.entry(function.namespace).or_default().insert(function.name);
            }
        }
        Ok(all)
    }

    pub async fn list(
        self,
        kind: Kind,
        namespace: &NamespaceName,
    ) -> Result<Vec<FunctionName>, Error> {
        if namespace.is_v1() {
            return Ok(Vec::new());
        }
        let names: BTreeSet<String> =
            self.get(Call::on_namespace(Action::List.route(kind), namespace)).await?;
        Ok(names.iter().map(|name| FunctionName::new(kind, namespace, name)).collect())
    }

    pub async fn built_in(self, kind: Kind) -> Result<Vec<BuiltIn>, Error> {
        self.get(Call::new(Action::BuiltIn.route(kind))).await
    }

    /// Empty for a connector that has none.
    pub async fn definition(self, kind: Kind, connector: &str) -> Result<Vec<Setting>, Error> {
        if kind == Kind::Function {
            return Ok(Vec::new());
        }
        match self.get(Call::new(Action::Definition.route(kind)).argument(connector)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            settings => settings,
        }
    }

    /// A document with what its connector calls sensitive. If that cannot be read, all of it is.
    pub async fn described(self, kind: Kind, document: Value) -> Config {
        let mut config = Config::new(kind, document);
        let Some(connector) = config.built_in() else { return config };
        config.sensitive = match self.definition(kind, connector).await {
            Ok(all) => {
                all.into_iter().filter(Setting::is_sensitive).map(|own| own.field_name).collect()
            }
            Err(_) => {
                let settings = field(&config.document, kind.settings_key()).as_object();
                settings.into_iter().flat_map(|own| own.keys().cloned()).collect()
            }
        };
        config
    }

    pub async fn config(self, function: &FunctionName) -> Result<Config, Error> {
        Ok(self.described(function.kind, self.get(Action::Config.call(function)).await?).await)
    }

    /// `config` tells which secrets its exceptions must not show.
    pub async fn observe(self, function: &FunctionName, config: Config) -> Result<Observed, Error> {
        let status: Status = self.get(Action::Status.call(function)).await?;
        Ok(Observed::new(function.clone(), config, status, self.0.transport().now()))
    }

    /// The value that a function keeps under a key, as Pulsar gives it.
    pub async fn state(self, function: &FunctionName, key: &str) -> Result<Value, Error> {
        self.get(Action::State.call(function).argument(key)).await.map_err(|error| {
            let why = "the workers have no state store, or it is still starting";
            match error.status() {
                Some(503) => Error::new(error.kind(), format!("cannot read its state: {why}")),
                _ => error,
            }
        })
    }

    /// The reply to a call that may hold secrets, without them.
    pub async fn redacted(self, call: &Call, mut reply: Value) -> Result<Value, Error> {
        match subject_of(call) {
            Some((Action::Config, function)) => {
                return Ok(self.described(function.kind, reply).await.masked());
            }
            Some((Action::Status, function)) => {
                scrub(&mut reply, &self.config(&function).await?.secrets());
            }
            _ => {}
        }
        secrets::redact(&mut reply);
        Ok(reply)
    }
}

fn scrub(value: &mut Value, known: &[String]) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|own| scrub(own, known)),
        Value::Array(items) => items.iter_mut().for_each(|own| scrub(own, known)),
        Value::String(text) => *text = secrets::scrubbed(text, known),
        _ => {}
    }
}
