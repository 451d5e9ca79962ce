//! The archive, unpacked and used from its own folder, with no variable but ours.

use super::console::Console;
use crate::dist::{self, Part};
use crate::pulsar::{Cluster, Server, free_address};
use crate::shell;
use anyhow::{Result, ensure};
use std::net::Ipv4Addr;
use std::process::Command;

const FILES: [&str; 4] = [
    "pulsarscope-broker-extension.nar",
    "share/bash-completion/completions/pulsarscope",
    "share/man/man1/pulsarscope-check.1",
    "docs/deployment.md",
];

pub fn serves(pulsar: &Cluster) -> Result<()> {
    let folder = dist::staging("unpacked")?;
    let mut tar = shell::command("tar --strip-components=1 -xzf");
    shell::run(tar.arg(Part::Archive.file()).arg("-C").arg(&folder))?;
    for file in FILES {
        ensure!(folder.join(file).metadata().is_ok_and(|own| own.len() > 0), "it lacks {file}");
    }
    let console = Console(free_address(Ipv4Addr::LOCALHOST)?);
    let command = |name: &str, role: &str| {
        let mut command = Command::new(folder.join("pulsarscope"));
        command.arg(name).current_dir(&folder).env_clear().env("HOME", &folder);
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

    let mut gateway = Server::start("gateway", &folder, &mut command("serve", "admin"))?;
    gateway.wait_until(|| console.is_up())?;
    console.expect_serving("/", &[])
}
