//! `bulk`: one change of everything in a list that matches a filter.

use super::explain::find_policy;
use super::tasks::subscriptions::time;
use super::{change, policy, scan};
use crate::args::{Format, Global};
use crate::{output, usage};
use clap::{ArgGroup, Args, Subcommand};
use pulsarscope_core::internal::policy::Policy;
use pulsarscope_core::internal::policy::edit;
use pulsarscope_engine::bulk::{Action, Bulk, Item};
use pulsarscope_engine::moments::parse_age;
use pulsarscope_engine::request::Goal;
use pulsarscope_engine::settings::{Selected, values};
use pulsarscope_engine::{Context, Request};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_service::lists::TopicFilter;
use pulsarscope_service::missing;
use pulsarscope_service::ranking::ListQuery;
use pulsarscope_service::selection::List;

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true).multiple(true))]
pub struct Selection {
    /// namespaces, topics or subscriptions
    #[arg(value_parser = List::parse)]
    list: List,
    /// Only there
    #[arg(long = "in", value_name = "TENANT|NAMESPACE|TOPIC", group = "which")]
    only: Option<Selected>,
    /// Words of their names, and conditions such as "backlog over 1,000, no consumers"
    #[arg(long, value_name = "TEXT", group = "which")]
    filter: Option<String>,
    /// All in the cluster
    #[arg(long, group = "which", conflicts_with_all = ["only", "filter"])]
    all: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set a policy on each
    SetPolicy {
        #[command(flatten)]
        selection: Selection,
        #[arg(value_name = "KEY", value_parser = find_policy)]
        policy: &'static Policy,
        /// Such as 7d, or time=7d size=50GiB
        #[arg(value_name = "[FIELD=]VALUE", allow_negative_numbers = true)]
        values: Vec<String>,
    },
    /// Remove each one's value of a policy
    UnsetPolicy {
        #[command(flatten)]
        selection: Selection,
        #[arg(value_name = "KEY", value_parser = find_policy)]
        policy: &'static Policy,
    },
    /// Unload each namespace or topic
    Unload(Selection),
    /// Drop each subscription's whole backlog
    ClearBacklog(Selection),
    /// Drop what is older than an age from each subscription's backlog
    ExpireMessages {
        #[command(flatten)]
        selection: Selection,
        /// Such as 90s, 2h or 7d
        #[arg(long = "expireTime", short = 't', alias = "expire-time", value_name = "AGE", value_parser = parse_age)]
        expire_time: u32,
    },
    /// Move each subscription's cursor to a time
    ResetCursor {
        #[command(flatten)]
        selection: Selection,
        /// RFC 3339, or a span before now such as 10m
        #[arg(long, short, value_parser = time)]
        time: u64,
    },
    /// Delete each. Pulsar refuses what has clients, and a namespace that has topics
    Delete(Selection),
    /// Give a role these actions on each namespace or topic
    GrantPermission {
        #[command(flatten)]
        selection: Selection,
        #[arg(long)]
        role: String,
        #[arg(long, value_delimiter = ',', required = true)]
        actions: Vec<String>,
    },
    /// Take a role's grant on each namespace or topic away
    RevokePermission {
        #[command(flatten)]
        selection: Selection,
        #[arg(long)]
        role: String,
    },
}

impl Command {
    fn selection(&self) -> &Selection {
        match self {
            Self::Unload(selection)
            | Self::ClearBacklog(selection)
            | Self::Delete(selection)
            | Self::SetPolicy { selection, .. }
            | Self::UnsetPolicy { selection, .. }
            | Self::ExpireMessages { selection, .. }
            | Self::ResetCursor { selection, .. }
            | Self::GrantPermission { selection, .. }
            | Self::RevokePermission { selection, .. } => selection,
        }
    }

    fn action(self, first: &Item) -> anyhow::Result<Action> {
        Ok(match self {
            Self::SetPolicy { policy, values: given, .. } => {
                let slot = first.slot(policy.key)?;
                let fields = values::Fields::from_iter(policy::typed(&slot, &given)?);
                let known = Vec::from_iter(
                    edit::fields(slot.policy, slot.level).into_iter().map(|field| field.key),
                );
                if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str())) {
                    return Err(usage(format!(
                        "`{}` has no field `{key}`, only {}",
                        policy.key,
                        known.join(", ")
                    )));
                }
                Action::SetPolicy { policy: policy.key.to_owned(), fields: Some(fields) }
            }
            Self::UnsetPolicy { policy, .. } => {
                Action::SetPolicy { policy: policy.key.to_owned(), fields: None }
            }
            Self::Unload(_) => Action::Unload,
            Self::ClearBacklog(_) => Action::Clear,
            Self::ExpireMessages { expire_time, .. } => Action::Expire { seconds: expire_time },
            Self::ResetCursor { time, .. } => Action::Reset { goal: Goal::Time(time) },
            Self::Delete(_) => Action::Delete,
            Self::GrantPermission { role, actions, .. } => Action::Grant { role, actions },
            Self::RevokePermission { role, .. } => Action::Grant { role, actions: Vec::new() },
        })
    }
}

pub async fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    let (Selection { list, only, filter, .. }, client) = (command.selection(), global.client()?);
    // An unset variable in a script must not stand for everything.
    if filter.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(usage("the filter is empty; for all, use --all or --in"));
    }
    if matches!(only, Some(Selected::Topic(_))) && *list != List::Subscriptions {
        return Err(usage(format!("a topic holds no {}", list.key())));
    }
    let (area, surveyor) = scan::survey(global, &client, only.clone()).await?;
    surveyor.renew(&area).await?;
    let query = ListQuery::with_conditions(
        &View::default().with(Param::Filter, filter.as_deref().unwrap_or_default()),
    );
    if *list == List::Subscriptions || !query.conditions.is_empty() {
        output::note(
            "This goes by the brokers' last reports, which have only the topics that are loaded.",
        );
        missing(&surveyor.survey(), &area, client.transport().now())
            .iter()
            .for_each(|note| output::note(note));
    }
    let within = TopicFilter { area: area.clone(), bundle: None, members: None };
    let items = list.matching(&surveyor, &within, query)?;
    let Some(first) = items.first() else {
        output::note(&format!("no {} match", list.key()));
        return if global.output == Format::Json {
            output::json(&serde_json::json!({"steps": []}))
        } else {
            Ok(())
        };
    };
    let action = command.action(first)?;
    if global.dry_run && global.output == Format::Table {
        scan::print(&["SELECTED"], items.iter().map(|item| vec![item.to_string()]))?;
    }
    let cx = Context { surveyor: Some(&surveyor), ..change::context(global, &client, false) };
    let request = Request::Bulk(Bulk { action, items });
    change::report_of(global, &cx, &request).await?.as_ref().map_or(Ok(()), change::conclude)
}
