//! `cargo install --git`, from the checkout's last commit.

use crate::{dist, shell, tools};
use anyhow::Result;
use std::path::PathBuf;

/// Gives the folder that has the binary.
pub fn build() -> Result<PathBuf> {
    tools::wasm_target()?;
    let folder = dist::staging("installed")?;
    let mut cargo = shell::command("cargo install --locked pulsarscope --git");
    cargo.arg(format!("file://{}", shell::root().display())).arg("--root").arg(&folder);
    // Cargo would take what it has built from another copy of the sources for current, and build nothing.
    let target = dist::staging("install-target")?;
    shell::run(cargo.env("CARGO_TARGET_DIR", &target).current_dir(&folder))?;
    std::fs::remove_dir_all(target)?;
    Ok(folder.join("bin"))
}
