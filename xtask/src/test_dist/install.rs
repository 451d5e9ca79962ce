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
    // A user's build has nothing of ours, but the dependencies need not be compiled again.
    shell::run(cargo.env("CARGO_TARGET_DIR", shell::target_dir()).current_dir(&folder))?;
    Ok(folder.join("bin"))
}
