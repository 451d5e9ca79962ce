//! `token create`: an access token, and the lines that make the gateway accept it.

use crate::args::{Format, Global};
use crate::{output, usage};
use clap::Subcommand;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::check_part;
use serde_json::json;

#[derive(Subcommand)]
pub enum Command {
    /// Make a token, limited by --cluster and --tenant. Its table for the configuration goes to
    /// standard output, and the token itself to standard error
    Create {
        /// What the audit log calls it
        name: String,
        #[arg(long, default_value = "viewer", value_parser = Role::ALL.map(Role::key))]
        role: String,
        /// Let it see message contents
        #[arg(long)]
        messages: bool,
    },
}

pub fn run(
    global: &Global,
    tenants: Vec<String>,
    Command::Create { name, role, messages }: Command,
) -> anyhow::Result<()> {
    tenants.iter().try_for_each(|tenant| check_part("tenant", tenant)).map_err(usage)?;
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(usage("a token's name must be one line of text"));
    }
    let (token, sha256) = pulsarscope_gateway::new_token().map_err(anyhow::Error::msg)?;
    // These JSON values are TOML too.
    let keys = [
        Some(("name", json!(name))),
        Some(("sha256", json!(sha256))),
        Some(("role", json!(role))),
        global.cluster.as_ref().map(|cluster| ("clusters", json!([cluster]))),
        (!tenants.is_empty()).then(|| ("tenants", json!(tenants))),
        messages.then_some(("messages", json!(true))),
    ];
    let table = keys
        .into_iter()
        .flatten()
        .fold("\n[[tokens]]".to_owned(), |table, (key, value)| format!("{table}\n{key} = {value}"));
    if global.output == Format::Json {
        return output::json(
            &json!({"name": name, "token": token, "sha256": sha256, "table": table + "\n"}),
        );
    }
    eprintln!(
        "The token, which is shown only now: {token}\nAdd its table to the configuration, and restart the gateway."
    );
    output::print(&table)
}
