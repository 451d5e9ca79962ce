//! An installed binary, used from its own folder, with no variable but ours.

use super::console::Console;
use crate::pulsar::{Cluster, Server, free_address};
use crate::shell;
use anyhow::{Result, ensure};
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;

pub fn serves(folder: &Path, pulsar: &Cluster) -> Result<()> {
    let console = Console(free_address(Ipv4Addr::LOCALHOST)?);
    let command = |name: &str, role: &str| {
        let mut command = Command::new(folder.join("pulsarscope"));
        command.arg(name).current_dir(folder).env_clear().env("HOME", folder);
        command.env("PULSARSCOPE_ADMIN_URL", pulsar.admin_urls().concat());
        command.env("PULSARSCOPE_TOKEN_FILE", pulsar.folder.join(format!("{role}.token")));
        command.env("PULSARSCOPE_LISTEN", console.0.to_string());
        command
    };
    let printed = shell::output(&mut command("check", "admin"))?;
    ensure!(printed.contains("a superuser's") && !printed.contains("untried"), "{printed}");
    let limited = command("check", "tenant-admin").output()?;
    let printed = String::from_utf8_lossy(&limited.stdout);
    ensure!(!limited.status.success() && printed.contains("superUserRoles"), "{printed}");

    let mut gateway = Server::start("gateway", folder, &mut command("serve", "admin"))?;
    gateway.wait_until(|| console.is_up())?;
    console.expect_serving("/", &[])
}
