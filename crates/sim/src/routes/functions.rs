//! The functions worker.

use super::Exchange;
use crate::functions::Function;
use crate::reply::{Reply, bare, done, ok, refusal, require};
use pulsarscope_core::internal::functions::{Config, FunctionName, Kind};
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{field, put, text};
use pulsarscope_core::internal::units::capitalised;
use serde_json::{Map, Value, json};

/// Each one's kind, name and description.
const BUILT_IN: [(Kind, &str, &str); 2] = [
    (Kind::Source, "mqtt", "Reads from an MQTT broker"),
    (Kind::Sink, "jdbc-postgres", "Writes rows into a PostgreSQL table"),
];

fn definition(connector: &str) -> Value {
    let setting = |name: &str, kind: &str, default: &str, sensitive: bool, help: &str| {
        let attributes = json!({
            "help": help, "defaultValue": default, "sensitive": sensitive.to_string(),
            "required": (default.is_empty() && !sensitive).to_string(),
        });
        json!({"fieldName": name, "typeName": kind, "attributes": attributes})
    };
    let text = "java.lang.String";
    let login = [
        setting("userName", text, "", true, "Who it signs in as"),
        setting("password", text, "", true, "That user's password"),
    ];
    let own = match connector {
        "mqtt" => [
            setting("serverUri", text, "", false, "The address of the MQTT broker"),
            setting("qos", "int", "1", false, "The quality of service, from 0 to 2"),
        ],
        _ => [
            setting("jdbcUrl", text, "", false, "The address of the database"),
            setting("batchSize", "int", "200", false, "The rows in one insert"),
        ],
    };
    own.into_iter().chain(login).collect()
}

fn require_worker(exchange: &Exchange<'_>) -> Result<(), Response> {
    require(exchange.cluster.has_worker, 409, "Pulsar Function Worker is not enabled")
}

pub fn assignments(exchange: &Exchange<'_>) -> Reply {
    require_worker(exchange)?;
    exchange.require_superuser()?;
    let mut all = std::collections::BTreeMap::<String, Vec<String>>::new();
    for (name, function) in &exchange.cluster.functions {
        for id in 0..function.instances.len() {
            all.entry(exchange.cluster.worker_of(id)).or_default().push(format!("{name}:{id}"));
        }
    }
    ok(json!(all))
}

pub fn route(exchange: &mut Exchange<'_>, kind: Kind, segments: &[&str]) -> Reply {
    require_worker(exchange)?;
    let built_in = || BUILT_IN.into_iter().filter(move |(own, ..)| *own == kind);
    let (namespace, rest) = match (exchange.method, segments) {
        (Get, ["builtins" | "builtinsources" | "builtinsinks"]) => {
            let each =
                built_in().map(|(_, name, words)| json!({"name": name, "description": words}));
            return ok(each.collect::<Value>());
        }
        (Get, ["builtinsources" | "builtinsinks", name, "configdefinition"]) => {
            require(
                built_in().any(|(_, own, _)| own == *name),
                404,
                "builtin connector does not exist",
            )?;
            return ok(definition(name));
        }
        (_, [tenant, namespace, rest @ ..]) => {
            exchange.require_tenant_admin(tenant, 401)?;
            let name = format!("{tenant}/{namespace}").parse();
            (name.map_err(|_| refusal(400, "Namespace is not provided"))?, rest)
        }
        _ => return exchange.no_route(),
    };
    match (exchange.method, rest) {
        (Get, []) => {
            let all = exchange.cluster.functions.keys();
            let own = all.filter(|own| own.kind == kind && own.namespace == namespace);
            ok(own.map(|own| own.name.clone()).collect::<Value>())
        }
        (Post, [name]) => create(exchange, &FunctionName::new(kind, &namespace, name)),
        (_, [name, rest @ ..]) => one(exchange, &FunctionName::new(kind, &namespace, name), rest),
        _ => exchange.no_route(),
    }
}

/// As Pulsar gives it back: each input has its settings, and only built-in code is named.
pub fn normalised(name: &FunctionName, sent: &Value) -> Config {
    let mut fields = sent.as_object().cloned().unwrap_or_default();
    let spec = |is_pattern: bool| json!({"schemaProperties": {}, "regexPattern": is_pattern});
    let listed = field(sent, "inputs").as_array().into_iter().flatten();
    let mut specs = Map::from_iter(listed.map(|own| (text(own, "").to_owned(), spec(false))));
    specs.extend(field(sent, "topicsPattern").as_str().map(|own| (own.to_owned(), spec(true))));
    let unknown = Config::new(name.kind, sent.clone()).unknown_keys();
    fields.retain(|key, value| {
        let is_code = ["jar", "py", "go", "archive"].contains(&key.as_str());
        !["inputs", "topicsPattern"].contains(&key.as_str())
            && !unknown.contains(key)
            && (!is_code || text(value, "").starts_with("builtin://"))
    });
    fields.extend((!specs.is_empty()).then(|| ("inputSpecs".to_owned(), specs.into())));
    let (tenant, namespace) = name.namespace.as_str().split_once('/').unwrap_or_default();
    fields.extend(
        [("tenant", tenant), ("namespace", namespace), ("name", &name.name)]
            .map(|(key, value)| (key.to_owned(), value.into())),
    );
    Config::new(name.kind, fields.into())
}

fn create(exchange: &mut Exchange<'_>, name: &FunctionName) -> Reply {
    let (cluster, kind) = (&mut *exchange.cluster, capitalised(name.kind.key()));
    cluster.namespace(&name.namespace).map_err(|_| refusal(400, "Namespace does not exist"))?;
    let is_taken = cluster.functions.keys().any(|own| own.to_string() == name.to_string());
    require(!is_taken, 400, format!("{kind} {} already exists", name.name))?;
    let sent = field(&exchange.body, &name.kind.config_part());
    require(sent.is_object(), 400, format!("{kind} config is not provided"))?;
    let mut config = normalised(name, sent);
    let has_code = ["data", "url"].iter().any(|part| !field(&exchange.body, part).is_null());
    require(
        has_code || config.built_in().is_some(),
        400,
        format!("{kind} package is not provided"),
    )?;
    for (key, usual) in [("parallelism", json!(1)), ("processingGuarantees", json!("ATLEAST_ONCE"))]
    {
        if field(&config.document, key).is_null() {
            put(&mut config.document, key, usual);
        }
    }
    cluster.functions.insert(name.clone(), Function::new(config, cluster.now));
    cluster.connect_function(name);
    done()
}

fn update(
    function: &mut Function,
    name: &FunctionName,
    body: &Value,
    now: u64,
) -> Result<(), Response> {
    let sent = normalised(name, field(body, &name.kind.config_part())).document;
    let changes = function.config.changes(&sent);
    if let Some(fixed) = changes.iter().find(|own| own.is_fixed()) {
        return Err(refusal(400, format!("{} cannot be altered", fixed.path)));
    }
    let before = function.config.document.clone();
    for (key, value) in sent.as_object().into_iter().flatten() {
        put(&mut function.config.document, key, value.clone());
    }
    let has_code = ["data", "url"].iter().any(|part| !field(body, part).is_null());
    require(has_code || function.config.document != before, 400, "Update contains no change")?;
    if has_code || changes.iter().any(|own| own.path != "parallelism") {
        function.instances.iter_mut().flatten().for_each(|started| *started = now);
    }
    function.instances.resize(function.config.parallelism().unwrap_or(1) as usize, Some(now));
    Ok(())
}

fn operate(instances: &mut [Option<u64>], operation: &str, now: u64) -> Result<(), Response> {
    let is_due =
        |own: &Option<u64>| operation == "restart" || own.is_some() == (operation == "stop");
    require(instances.iter().any(is_due), 400, "Operation not permitted")?;
    let due = instances.iter_mut().filter(|own| is_due(own));
    due.for_each(|own| *own = (operation != "stop").then_some(now));
    Ok(())
}

fn one(exchange: &mut Exchange<'_>, name: &FunctionName, rest: &[&str]) -> Reply {
    let absent =
        || refusal(404, format!("{} {} doesn't exist", capitalised(name.kind.key()), name.name));
    let (cluster, is_function) = (&mut *exchange.cluster, name.kind == Kind::Function);
    if let (Get, ["status"]) = (exchange.method, rest) {
        return ok(cluster.function_status(cluster.functions.get(name).ok_or_else(absent)?));
    }
    let (now, function) = (cluster.now, cluster.functions.get_mut(name).ok_or_else(absent)?);
    match (exchange.method, rest) {
        (Get, []) => return ok(function.config.document.clone()),
        (Get, ["state", key]) if is_function => {
            return match *key {
                "seen" => ok(json!({"key": key, "numberValue": 48_211, "version": 48_211})),
                _ => Err(refusal(404, format!("key '{key}' doesn't exist."))),
            };
        }
        (Post, ["trigger"]) if is_function => {
            require(function.instances.iter().any(Option::is_some), 408, "Request Timed Out")?;
            let value = text(&exchange.body, "data").to_uppercase();
            return if function.config.output().is_some() { bare(value) } else { done() };
        }
        (Delete, []) => drop(cluster.delete_function(name)),
        (Put, []) => update(function, name, &exchange.body, now)?,
        (Post, [operation @ ("start" | "stop")]) => {
            operate(&mut function.instances, operation, now)?
        }
        (Post, [id, operation @ ("start" | "stop" | "restart")]) => {
            let one = id.parse().ok().and_then(|id: usize| function.instances.get_mut(id..=id));
            operate(
                one.ok_or_else(|| refusal(400, format!("{name}/{id} doesn't exist")))?,
                operation,
                now,
            )?
        }
        _ => return exchange.no_route(),
    }
    cluster.connect_function(name);
    done()
}
