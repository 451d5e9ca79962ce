//! Asking before a change.

use crate::args::Global;
use crate::usage;
use anyhow::bail;
use pulsarscope_core::internal::text::printable;
use std::io::{IsTerminal, stderr, stdin};

pub fn can_ask() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Goes on only with `--yes`, or with the user's yes. `what` is a command, such as "Drain broker-1".
pub fn confirm(global: &Global, what: &str) -> anyhow::Result<()> {
    expect(global, what, &format!("{what}{}? [y/N]", place(global)), &["y", "yes", "Y"])
}

/// For what can delete data: the user must type its name.
pub fn confirm_by_name(global: &Global, what: &str, name: &str) -> anyhow::Result<()> {
    expect(global, what, &format!("{what}{}? Type {name} to confirm:", place(global)), &[name])
}

fn place(global: &Global) -> String {
    let name = global.settings.clusters.first().and_then(|cluster| cluster.name.as_ref());
    name.map(|name| format!(", in the cluster {name}")).unwrap_or_default()
}

fn expect(global: &Global, what: &str, question: &str, answers: &[&str]) -> anyhow::Result<()> {
    if global.yes {
        return Ok(());
    }
    if !can_ask() {
        return Err(usage(format!(
            "\"{what}\" is disruptive, and there is no terminal to ask; add --yes, or --dry-run to see the plan"
        )));
    }
    eprint!("{} ", printable(question));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    if !answers.contains(&answer.trim()) {
        bail!("not confirmed; nothing was changed");
    }
    Ok(())
}
