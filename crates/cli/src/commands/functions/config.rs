//! A configuration from pulsar-admin's file, with its options laid over it.

use crate::usage;
use clap::Args;
use pulsarscope_core::internal::functions::{Config, Kind, PACKAGE_LIMIT};
use pulsarscope_core::internal::policy::put;
use pulsarscope_engine::functions::{Upload, is_url};
use pulsarscope_files::read_limited;
use pulsarscope_files::settings::function_config;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct ConfigOptions {
    /// pulsar-admin's YAML file; also --function-config-file, --source-config-file, --sink-config-file
    #[arg(long, value_name = "FILE", aliases = ["function-config-file", "source-config-file", "sink-config-file"])]
    config_file: Option<PathBuf>,
    /// Its jar or NAR: a file or a package URL; also --jar
    #[arg(long, short = 'a', value_name = "PLACE", alias = "jar", group = "code")]
    archive: Option<String>,
    /// A Python function's file or package URL
    #[arg(long, value_name = "PLACE", group = "code")]
    py: Option<String>,
    /// A Go function's file or package URL
    #[arg(long, value_name = "PLACE", group = "code")]
    go: Option<String>,
    /// Built-in code; also --function-type, --source-type, --sink-type
    #[arg(long = "type", short = 't', value_name = "NAME", aliases = ["function-type", "source-type", "sink-type"], group = "code")]
    built_in: Option<String>,
    #[arg(long, value_name = "CLASS")]
    classname: Option<String>,
    /// The topics that it reads
    #[arg(long, short, value_name = "TOPIC,…", value_delimiter = ',')]
    inputs: Vec<String>,
    /// The topic that it publishes to; also --destination-topic-name
    #[arg(long, value_name = "TOPIC", alias = "destination-topic-name")]
    output_topic: Option<String>,
    #[arg(long, value_name = "TOPIC")]
    log_topic: Option<String>,
    /// Its subscription [default: its whole name]
    #[arg(long, value_name = "NAME")]
    subs_name: Option<String>,
    /// Its number of instances
    #[arg(long, value_name = "N")]
    parallelism: Option<u32>,
    /// Its own settings, whole; also --source-config, --sink-config. Put a secret in the file
    #[arg(long, value_name = "JSON", aliases = ["source-config", "sink-config"])]
    user_config: Option<String>,
}

/// The file that a configuration names as its code.
pub fn upload(path: &str) -> anyhow::Result<Upload> {
    match read_limited(Path::new(path), PACKAGE_LIMIT) {
        Ok(bytes) if bytes.is_empty() => Err(usage(format!("cannot use {path}: it is empty"))),
        Ok(bytes) => Ok(Upload::new(path.to_owned(), bytes.into())),
        Err(why) => Err(usage(format!("cannot read {path}: {why}"))),
    }
}

fn file(path: &Path) -> anyhow::Result<Value> {
    read_limited(path, function_config::MAX_BYTES)
        .and_then(|bytes| function_config::read(&bytes).map_err(|error| error.to_string()))
        .map_err(|why| usage(format!("cannot use {}: {why}", path.display())))
}

impl ConfigOptions {
    pub fn read(&self, kind: Kind) -> anyhow::Result<(Value, Vec<Upload>)> {
        let mut config = self.config_file.as_deref().map_or(Ok(json!({})), file)?;
        let [archive, output, subscription] = match kind {
            Kind::Source => ["archive", "topicName", ""],
            Kind::Function => ["jar", "output", "subName"],
            Kind::Sink => ["archive", "", "sourceSubscriptionName"],
        };
        let of_function = |key| if kind == Kind::Function { key } else { "" };
        let written_type = config.get(format!("{}Type", kind.key())).and_then(Value::as_str);
        let built_in =
            self.built_in.as_deref().or(written_type).map(|name| format!("builtin://{name}"));
        let code = [
            ("--py", of_function("py"), self.py.clone()),
            ("--go", of_function("go"), self.go.clone()),
            ("--archive", archive, self.archive.clone().or(built_in)),
        ];
        if let (Some(_), Value::Object(fields)) =
            (code.iter().find(|own| own.2.is_some()), &mut config)
        {
            fields.retain(|key, _| !["jar", "py", "go", "archive"].contains(&key.as_str()));
        }
        let settings = self.user_config.as_deref().map(|text| {
            let parsed = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
            parsed.ok_or_else(|| usage(r#"give its settings as JSON, such as {"key": "value"}"#))
        });
        let text = |given: &Option<String>| given.clone().map(Value::from);
        let others = [
            ("--classname", "className", text(&self.classname)),
            (
                "--inputs",
                if kind == Kind::Source { "" } else { "inputs" },
                (!self.inputs.is_empty()).then(|| json!(self.inputs)),
            ),
            ("--output-topic", output, text(&self.output_topic)),
            ("--log-topic", "logTopic", text(&self.log_topic)),
            ("--subs-name", subscription, text(&self.subs_name)),
            ("--parallelism", "parallelism", self.parallelism.map(Value::from)),
            ("--user-config", kind.settings_key(), settings.transpose()?),
        ];
        for (option, key, value) in
            code.map(|(option, key, place)| (option, key, text(&place))).into_iter().chain(others)
        {
            match value {
                Some(_) if key.is_empty() => {
                    return Err(usage(format!("a {} takes no {option}", kind.key())));
                }
                Some(value) => put(&mut config, key, value),
                None => {}
            }
        }
        let config = Config::new(kind, config);
        let path = config.package().map(|(_, place)| place).filter(|place| !is_url(place));
        let uploads = path.map(upload).into_iter().collect::<Result<_, _>>()?;
        Ok((config.document, uploads))
    }
}
