//! Creating and updating a function, a source or a sink. What can hold a secret stays out of links.

use super::form::{Form, items};
use super::functions::function;
use super::{Asked, filled};
use crate::parts::text;
use crate::topic::schema::difference;
use pulsarscope_client::functions::{Setting, Workers, is_without_worker};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::functions::{Config, FunctionName, Kind, PACKAGE_LIMIT};
use pulsarscope_core::internal::policy::{field, put};
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_core::internal::units::{list, sentence, size};
use pulsarscope_core::{NameError, NamespaceName, TopicName};
use pulsarscope_engine::functions::{NO_WORKER, config_of, is_url};
use pulsarscope_engine::settings::function_config;
use pulsarscope_engine::{Request, names};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::TextStyle;
use serde_json::{Map, Value, json};

const FILE: &str = "a file";
const URL: &str = "a URL";
const BUILT_IN: &str = "built in";

fn hint(form: &mut Form<'_>, words: impl Into<String>) {
    form.blocks.push(text(words, TextStyle::FieldHint));
}

fn yaml(typed: &str) -> Result<Value, String> {
    function_config::read(typed.as_bytes()).map_err(|error| error.to_string())
}

/// `Some(None)` while none is chosen.
fn upload(form: &mut Form<'_>, label: &str) -> Option<Option<String>> {
    let held = form.cx.engine().uploads;
    let chosen = form.ask("code", label).upload().optional(|name| {
        let found = held.iter().find(|own| own.name == name);
        found.ok_or_else(|| "the gateway no longer has that file; choose it again".to_owned())
    });
    let words = match chosen.flatten() {
        Some(own) => {
            let name = own.name.rsplit('/').next().unwrap_or_default();
            format!(
                "The gateway has {name} ({}), and keeps it for half an hour.",
                size(own.bytes.len() as f64)
            )
        }
        None => format!("A jar, NAR or Python file of up to {}.", size(PACKAGE_LIMIT as f64)),
    };
    hint(form, words);
    chosen.map(|own| own.map(|own| own.name.clone()))
}

/// The key by which a configuration names this code.
fn code_key(kind: Kind, place: &str, runtime: &str) -> &'static str {
    let is_python = [".py", ".zip", ".whl"].iter().any(|end| place.ends_with(end));
    match kind {
        Kind::Function if runtime == "GO" => "go",
        Kind::Function if is_python || runtime == "PYTHON" => "py",
        Kind::Function => "jar",
        Kind::Source | Kind::Sink => "archive",
    }
}

fn with_code(kind: Kind, mut config: Value, place: &str) -> Value {
    if let Value::Object(fields) = &mut config {
        fields.retain(|key, _| !["jar", "py", "go", "archive"].contains(&key.as_str()));
    }
    let key = code_key(kind, place, field(&config, "runtime").as_str().unwrap_or_default());
    put(&mut config, key, place.into());
    config
}

fn typed_as(setting: &Setting, typed: &str) -> Result<Value, String> {
    let kind = setting.type_name.trim_start_matches("java.lang.").to_lowercase();
    let json = serde_json::from_str::<Value>(typed).ok();
    match kind.as_str() {
        "int" | "integer" | "long" | "short" => {
            json.filter(Value::is_i64).ok_or("give a whole number")
        }
        "double" | "float" => json.filter(Value::is_number).ok_or("give a number"),
        "boolean" => json.filter(Value::is_boolean).ok_or("give true or false"),
        _ if ["list", "set", "map", "[l"].iter().any(|own| kind.contains(own)) => json
            .filter(|own| own.is_array() || own.is_object())
            .ok_or("give it as JSON, such as [\"a\"]"),
        _ => Ok(typed.into()),
    }
    .map_err(str::to_owned)
}

/// Its place, and the settings that its definition asks for.
async fn built_in(
    form: &mut Form<'_>,
    kind: Kind,
) -> Result<Option<(String, Map<String, Value>)>, Error> {
    let workers = Workers(form.cx.client());
    let known = workers.built_in(kind).await.map_err(|error| match is_without_worker(&error) {
        true => Error::new(ErrorKind::Refused, NO_WORKER),
        false => error,
    })?;
    if known.is_empty() {
        hint(form, format!("The workers have no built-in {}.", kind.key()));
        return Ok(None);
    }
    let names = Vec::from_iter(known.iter().map(|own| own.name.as_str()));
    let Some(name) = form.ask("connector", "Which").one_or_none(&names) else { return Ok(None) };
    let description =
        known.iter().find(|own| own.name == name).and_then(|own| own.description.clone());
    description.into_iter().for_each(|words| hint(form, sentence(&words)));
    let (mut settings, mut is_complete) = (Map::new(), true);
    for setting in workers.definition(kind, name).await? {
        let is_required = setting.is_required() && setting.default_value().is_empty();
        let example = match setting.default_value() {
            "" if !is_required => "optional",
            usual => usual,
        };
        // With the connector's name in the key, no secret is carried over to another.
        let key = format!("{name}.{}", setting.field_name);
        let question = form.ask(&key, &setting.field_name).example(example).private();
        let value = match is_required {
            true => question.required(|typed| typed_as(&setting, typed)).map(Some),
            false => question.optional(|typed| typed_as(&setting, typed)),
        };
        hint(form, setting.help());
        is_complete &= value.is_some();
        settings.extend(value.flatten().map(|value| (setting.field_name, value)));
    }
    Ok(is_complete.then(|| (format!("builtin://{name}"), settings)))
}

/// A topic's own name stands for one in the function's namespace, not in public/default.
fn topic_in(namespace: Option<&NamespaceName>, typed: &str) -> Result<String, String> {
    let whole = match namespace.filter(|_| !typed.contains('/')) {
        Some(namespace) => format!("{namespace}/{typed}"),
        None => typed.to_owned(),
    };
    whole
        .parse::<TopicName>()
        .map(|own| own.to_string())
        .map_err(|error: NameError| error.to_string())
}

pub async fn create(form: &mut Form<'_>) -> Asked {
    let kind = form.ask("kind", "Kind").one(&["function", "source", "sink"]).and_then(Kind::parse);
    let namespace = form.namespace();
    let name = form.ask("name", "Name").required(|name| names::part("name", name));
    filled!(kind);
    let origin = form.ask("from", "Its code is").one(&[FILE, URL, BUILT_IN]);
    let without_settings = |place: String| (place, Map::new());
    let code = match origin {
        Some(FILE) => upload(form, "File").flatten().map(without_settings),
        Some(URL) => {
            let question =
                form.ask("code", "Package URL").example("https://… or function://…").private();
            let url = |typed: &str| match is_url(typed) {
                true => Ok(typed.to_owned()),
                false => {
                    Err("it begins with http, https, file, function, source or sink".to_owned())
                }
            };
            question.required(url).map(without_settings)
        }
        Some(_) => built_in(form, kind).await?,
        None => None,
    };
    let mut own = Map::new();
    let mut is_valid = true;
    let mut add = |key: &str, value: Option<Option<Value>>| {
        is_valid &= value.is_some();
        own.extend(value.flatten().map(|value| (key.to_owned(), value)));
    };
    if origin != Some(BUILT_IN) {
        let question = form.ask("class", "Class").example("a NAR names its own");
        add("className", question.optional(|typed| Ok(typed.into())));
    }
    let topic = |typed: &str| topic_in(namespace.as_ref(), typed).map(Value::from);
    if kind != Kind::Source {
        let question = form.ask("inputs", "Input topics").example("one, or several between commas");
        add(
            "inputs",
            question.optional(|typed| items(typed, ',').iter().map(|own| topic(own)).collect()),
        );
    }
    if kind != Kind::Sink {
        let key = if kind == Kind::Source { "topicName" } else { "output" };
        add(key, form.ask("output", "Output topic").optional(topic));
    }
    let question = form.ask("instances", "Instances").example("1");
    add(
        "parallelism",
        question.optional(|typed| super::form::number_in(typed, 1..=1000).map(Value::from)),
    );
    let example = format!("{}:\n  key: value", kind.settings_key());
    let more =
        form.ask("config", "More").example(&example).lines().private().untrimmed().optional(yaml);
    hint(form, "Any keys of pulsar-admin's configuration file. The fields above win.");
    filled!(namespace, name, code, more);
    let (mut config, (place, settings)) = (more.unwrap_or_else(|| json!({})), code);
    own.into_iter().for_each(|(key, value)| put(&mut config, &key, value));
    if !settings.is_empty() {
        let mut all = field(&config, kind.settings_key()).as_object().cloned().unwrap_or_default();
        all.extend(settings);
        put(&mut config, kind.settings_key(), all.into());
    }
    let (function, config) =
        (FunctionName::new(kind, &namespace, &name), with_code(kind, config, &place));
    Ok(is_valid.then_some(Request::CreateFunction { function, config }))
}

pub async fn update(form: &mut Form<'_>) -> Asked {
    let function = function(form);
    filled!(function);
    let present = config_of(form.cx.client(), &function).await?;
    let (written, mut start) = (present.written(), present.written());
    form.cx
        .view
        .get(Param::Field("log"))
        .into_iter()
        .for_each(|own| put(&mut start, "logTopic", own.into()));
    let question = form.ask("config", "Configuration").start(&function_config::yaml(&start));
    let config = question.lines().private().untrimmed().required(yaml);
    if written.to_string().contains(MASK) {
        hint(form, format!("Where {MASK} stays, so does the secret."));
    }
    let code = if present.built_in().is_none() { upload(form, "New code") } else { Some(None) };
    filled!(config, code);
    let (mut after, mut kept) =
        (Config { document: config.clone(), ..present }.masked(), Vec::new());
    for (key, value) in written.as_object().into_iter().flatten() {
        if field(&after, key).is_null() {
            put(&mut after, key, value.clone());
            kept.push(key.clone());
        }
    }
    if !kept.is_empty() {
        hint(
            form,
            format!(
                "Pulsar keeps what is left out: {}. To empty a list of settings, write {{}}.",
                list(&kept)
            ),
        );
    }
    if after != written {
        form.preview
            .push(difference(&function_config::yaml(&written), &function_config::yaml(&after)));
    }
    let config = code.iter().fold(config, |config, place| with_code(function.kind, config, place));
    Ok(Some(Request::UpdateFunction { function, config }))
}
