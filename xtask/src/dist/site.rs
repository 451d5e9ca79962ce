//! The demo as a static site, with the simulator inside the page.

use super::{Part, VERSION, binary, pack, staging};
use crate::{shell, tools};
use anyhow::Result;

pub fn name() -> String {
    format!("pulsarscope-{VERSION}-demo-site")
}

pub fn build() -> Result<()> {
    tools::wasm_target()?;
    let folder = staging(&name())?;
    // The embedded app's folder has the dependencies built already.
    shell::run(
        tools::trunk("build --release --locked")?
            .arg("--dist")
            .arg(&folder)
            .env("CARGO_TARGET_DIR", binary::target_dir().join("embedded-app")),
    )?;
    pack(&folder, Part::Site)
}
