//! `functions`, `sources` and `sinks`, with pulsar-admin's options and files.

mod config;
mod reading;

pub use config::upload;

use super::change;
use crate::args::Global;
use crate::usage;
use clap::{Args, Subcommand};
use config::ConfigOptions;
use pulsarscope_core::internal::functions::{FunctionName, Kind};
use pulsarscope_core::internal::policy::text;
use pulsarscope_core::internal::text::decode;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::functions::{Operation, Upload};
use pulsarscope_engine::{Context, Request};
use serde_json::Value;
use std::path::PathBuf;

const TRIGGER_LIMIT: usize = 512 << 10;

/// The tenant is the global `--tenant`.
#[derive(Args)]
pub struct Named {
    /// Its whole name; or give --tenant, --namespace and --name
    #[arg(value_name = "TENANT/NAMESPACE/NAME", conflicts_with_all = ["name", "namespace", "fqfn"])]
    whole: Option<String>,
    #[arg(long, hide = true, conflicts_with_all = ["name", "namespace"])]
    fqfn: Option<String>,
    /// Without its tenant [default: default]
    #[arg(long)]
    namespace: Option<String>,
    #[arg(long)]
    name: Option<String>,
}

#[derive(Args)]
pub struct Instances {
    #[command(flatten)]
    named: Named,
    /// Only this instance
    #[arg(long, value_name = "N")]
    instance_id: Option<u32>,
}

#[derive(Args)]
pub struct Deploying {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    config: ConfigOptions,
}

#[derive(Subcommand)]
pub enum Command {
    /// List them, with their instances and exceptions
    List {
        /// Only this namespace; or give --tenant and --namespace [default: all]
        #[arg(value_name = "TENANT/NAMESPACE", conflicts_with = "namespace")]
        only: Option<NamespaceName>,
        /// Without its tenant
        #[arg(long)]
        namespace: Option<String>,
    },
    /// Show each instance, its latest exceptions, and what is wrong
    #[command(alias = "getstatus")]
    Status(Instances),
    /// Print the configuration, without its secrets
    Get(Named),
    /// Create one from a file, a package URL or built-in code
    Create(Box<Deploying>),
    /// Change its configuration, its code or its number of instances
    Update(Box<Deploying>),
    /// Start the instances that are stopped
    Start(Instances),
    /// Stop it
    Stop(Instances),
    /// Restart its instances, one after the other
    Restart(Instances),
    /// Delete it, and with it its subscription
    Delete(Named),
}

#[derive(Subcommand)]
pub enum FunctionCommand {
    #[command(flatten)]
    Common(Command),
    /// Publish a value to its input, and print its output
    Trigger {
        #[command(flatten)]
        named: Named,
        #[arg(
            long,
            value_name = "TEXT",
            required_unless_present = "trigger_file",
            allow_hyphen_values = true
        )]
        trigger_value: Option<String>,
        /// A file with the text
        #[arg(long, value_name = "FILE", conflicts_with = "trigger_value")]
        trigger_file: Option<PathBuf>,
        /// Which of its inputs
        #[arg(long)]
        topic: Option<TopicName>,
    },
    /// Print the value that it keeps under a key
    Querystate {
        #[command(flatten)]
        named: Named,
        #[arg(long, short)]
        key: String,
    },
}

fn only_tenant(tenants: &[String]) -> anyhow::Result<Option<&str>> {
    match tenants {
        [] | [_] => Ok(tenants.first().map(String::as_str)),
        _ => Err(usage("give --tenant only once here")),
    }
}

impl Named {
    /// As in pulsar-admin, an option wins over the file, and the default is public/default.
    fn of(&self, kind: Kind, tenants: &[String], file: &Value) -> anyhow::Result<FunctionName> {
        let written = |key| Some(text(file, key)).filter(|own| !own.is_empty());
        let whole = match (
            self.whole.as_ref().or(self.fqfn.as_ref()),
            self.name.as_deref().or(written("name")),
        ) {
            (Some(whole), _) => whole.clone(),
            (None, Some(name)) => {
                let tenant = only_tenant(tenants)?.or(written("tenant")).unwrap_or("public");
                let namespace = self.namespace.as_deref().or(written("namespace"));
                format!("{tenant}/{}/{name}", namespace.unwrap_or("default"))
            }
            (None, None) => written("fqfn").unwrap_or_default().to_owned(),
        };
        FunctionName::parse(kind, &whole).map_err(usage)
    }
}

async fn carry_out(global: &Global, request: &Request, uploads: Vec<Upload>) -> anyhow::Result<()> {
    let client = global.client()?;
    let cx = Context { uploads, ..change::context(global, &client, false) };
    change::report_of(global, &cx, request).await?.as_ref().map_or(Ok(()), change::conclude)
}

/// `tenants` are those that the command line names.
pub async fn run(
    global: &Global,
    tenants: &[String],
    kind: Kind,
    command: Command,
) -> anyhow::Result<()> {
    let name = |named: &Named| named.of(kind, tenants, &Value::Null);
    let operate = |operation, own: Instances| {
        let (function, instance) = (name(&own.named)?, own.instance_id);
        anyhow::Ok(Request::OperateFunction { function, operation, instance })
    };
    let deploy = |own: Box<Deploying>| {
        let (config, uploads) = own.config.read(kind)?;
        anyhow::Ok((own.named.of(kind, tenants, &config)?, config, uploads))
    };
    let (request, uploads) = match command {
        Command::List { only, namespace } => {
            let tenant = only_tenant(tenants);
            let named =
                namespace.map(|own| anyhow::Ok(format!("{}/{own}", tenant?.unwrap_or("public"))));
            let named = named.transpose()?.map(|own| own.parse::<NamespaceName>());
            let only = only.or(named.transpose().map_err(|error| usage(error.to_string()))?);
            return reading::list(global, kind, only, tenants).await;
        }
        Command::Status(own) => {
            return reading::status(global, &name(&own.named)?, own.instance_id).await;
        }
        Command::Get(named) => return reading::config(global, &name(&named)?).await,
        Command::Create(own) => {
            let (function, config, uploads) = deploy(own)?;
            (Request::CreateFunction { function, config }, uploads)
        }
        Command::Update(own) => {
            let (function, config, uploads) = deploy(own)?;
            (Request::UpdateFunction { function, config }, uploads)
        }
        Command::Start(own) => (operate(Operation::Start, own)?, Vec::new()),
        Command::Stop(own) => (operate(Operation::Stop, own)?, Vec::new()),
        Command::Restart(own) => (operate(Operation::Restart, own)?, Vec::new()),
        Command::Delete(named) => (Request::DeleteFunction { function: name(&named)? }, Vec::new()),
    };
    carry_out(global, &request, uploads).await
}

pub async fn run_for_function(
    global: &Global,
    tenants: &[String],
    command: FunctionCommand,
) -> anyhow::Result<()> {
    let name = |named: Named| named.of(Kind::Function, tenants, &Value::Null);
    match command {
        FunctionCommand::Common(command) => run(global, tenants, Kind::Function, command).await,
        FunctionCommand::Querystate { named, key } => {
            reading::state(global, &name(named)?, &key).await
        }
        FunctionCommand::Trigger { named, trigger_value, trigger_file, topic } => {
            let value = match trigger_file {
                Some(file) => pulsarscope_files::read_limited(&file, TRIGGER_LIMIT)
                    .and_then(|bytes| decode(&bytes).map_err(|error| error.to_string()))
                    .map_err(|why| usage(format!("cannot read {}: {why}", file.display())))?,
                None => trigger_value.unwrap_or_default(),
            };
            let request = Request::TriggerFunction { function: name(named)?, value, topic };
            carry_out(global, &request, Vec::new()).await
        }
    }
}
