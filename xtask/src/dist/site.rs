//! The demo as a static site, with the simulator inside the page.

use super::{Part, VERSION, pack, staging};
use crate::{shell, tools};
use anyhow::Result;
use std::path::Path;

pub fn name() -> String {
    format!("pulsarscope-{VERSION}-demo-site")
}

/// `target` is a folder in which the binary has been built, and so the app's dependencies.
pub fn build_into(folder: &Path, target: &Path) -> Result<()> {
    let mut trunk = tools::trunk("build --release --locked")?;
    shell::run(trunk.arg("--dist").arg(folder).env("CARGO_TARGET_DIR", target.join("embedded-app")))
}

pub fn build() -> Result<()> {
    tools::wasm_target()?;
    let folder = staging(&name())?;
    build_into(&folder, &shell::target_dir())?;
    pack(&folder, Part::Site)
}
