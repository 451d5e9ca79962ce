//! The release archive: the binary, its licence and its manual.

use crate::{shell, tools};
use anyhow::Result;
use std::env::consts::EXE_SUFFIX;
use std::fs;

pub fn build() -> Result<()> {
    tools::wasm_target()?;
    shell::run(&mut shell::command("cargo build --locked --release --package pulsarscope"))?;
    let host = shell::output(&mut shell::command("rustc --print host-tuple"))?;
    let name = format!("pulsarscope-{}-{host}", env!("CARGO_PKG_VERSION"));
    let dist = shell::target_dir().join("dist");
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let binary = format!("pulsarscope{EXE_SUFFIX}");
    fs::copy(shell::target_dir().join("release").join(&binary), folder.join(binary))?;
    shell::run(shell::command("cp -R README.md LICENSE docs").arg(&folder))?;
    let archive = dist.join(format!("{name}.tar.gz"));
    shell::run(shell::command("tar -czf").arg(&archive).arg("-C").arg(&dist).arg(&name))?;
    println!("{}", archive.display());
    Ok(())
}
