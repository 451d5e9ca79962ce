//! `token create`: an access token, and the lines that make the gateway accept it.

use crate::args::{Format, Global};
use crate::{output, usage};
use clap::Subcommand;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::check_part;
use pulsarscope_engine::moments::{parse_age, parse_time, rfc3339};
use serde_json::json;
use std::time::{SystemTime, UNIX_EPOCH};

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
        /// When it stops working: a span such as 90d, or a date and time, in UTC unless it has an offset
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<String>,
    },
}

/// As the configuration has it.
fn expiry(typed: &str) -> Result<String, String> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |own| own.as_millis() as u64);
    let after_span = parse_age(typed).map(|seconds| now + u64::from(seconds) * 1000);
    match after_span.or_else(|_| parse_time(typed, now)) {
        Ok(at) if at > now => Ok(rfc3339(at.next_multiple_of(1000)).replace(".000Z", "Z")),
        Ok(_) => Err("that time has passed".to_owned()),
        Err(_) => Err("give a span such as 90d, or a date such as 2027-03-31".to_owned()),
    }
}

pub fn run(
    global: &Global,
    tenants: Vec<String>,
    Command::Create { name, role, messages, expires }: Command,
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
        expires.as_ref().map(|time| ("expires", json!(time))),
    ];
    let table = keys
        .into_iter()
        .flatten()
        .fold("\n[[tokens]]".to_owned(), |table, (key, value)| format!("{table}\n{key} = {value}"));
    if global.output == Format::Json {
        let table = table + "\n";
        return output::json(
            &json!({"name": name, "token": token, "sha256": sha256, "expires": expires, "table": table}),
        );
    }
    eprintln!(
        "The token, which is shown only now: {token}\nAdd its table to the configuration. A gateway that has sign-in takes it up without a restart."
    );
    output::print(&table)
}
