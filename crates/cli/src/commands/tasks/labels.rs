//! Properties and grants, with the same commands under `namespaces` and `topics`.

use super::{Task, items, pair};
use clap::Subcommand;
use pulsarscope_core::NameError;
use pulsarscope_engine::Request;
use pulsarscope_engine::request::Place;
use std::str::FromStr;

#[derive(Subcommand)]
pub enum LabelTask<Name>
where
    Name: FromStr<Err = NameError> + Clone + Send + Sync + 'static,
{
    /// Set one property
    SetProperty {
        name: Name,
        #[arg(long, short)]
        key: String,
        #[arg(long, short, allow_hyphen_values = true)]
        value: String,
    },
    /// Set several properties; the others stay
    #[command(alias = "update-properties")]
    SetProperties {
        name: Name,
        /// Repeatable
        #[arg(long, short, alias = "property", value_name = "KEY=VALUE,…", required = true, value_delimiter = ',', value_parser = pair)]
        properties: Vec<(String, String)>,
    },
    /// Remove a property
    #[command(alias = "remove-properties")]
    RemoveProperty {
        name: Name,
        #[arg(long, short)]
        key: String,
    },
    /// Give a role permissions, in place of those that it has here
    GrantPermission {
        name: Name,
        #[arg(long, short)]
        role: String,
        /// Of produce, consume, functions, sources, sinks and packages
        #[arg(long, short, required = true, value_delimiter = ',')]
        actions: Vec<String>,
    },
    /// Take away the permissions that a role has here
    RevokePermission {
        name: Name,
        #[arg(long, short)]
        role: String,
    },
}

impl<Name> Task for LabelTask<Name>
where
    Name: FromStr<Err = NameError> + Clone + Send + Sync + Into<Place>,
{
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::SetProperty { name, key, value } => {
                Request::SetProperty { place: name.into(), key, value }
            }
            Self::SetProperties { name, properties } => {
                let set =
                    |(key, value)| Request::SetProperty { place: name.clone().into(), key, value };
                Request::Many(properties.into_iter().map(set).collect())
            }
            Self::RemoveProperty { name, key } => {
                Request::RemoveProperty { place: name.into(), key }
            }
            Self::GrantPermission { name, role, actions } => {
                Request::Grant { place: name.into(), role, actions: items(actions) }
            }
            Self::RevokePermission { name, role } => Request::Revoke { place: name.into(), role },
        })
    }
}
