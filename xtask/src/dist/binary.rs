//! The release binary. On Linux it is static, and so runs on any distribution and in an empty image.

use crate::{shell, tools};
use anyhow::{Context, Result};
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::PathBuf;

const IS_STATIC: bool = cfg!(target_os = "linux");

pub fn platform() -> String {
    if IS_STATIC { format!("{ARCH}-unknown-linux-musl") } else { format!("{ARCH}-{OS}") }
}

/// Where Cargo puts what it builds for this platform.
pub fn target_dir() -> PathBuf {
    if IS_STATIC { shell::target_dir().join(platform()) } else { shell::target_dir() }
}

pub fn build() -> Result<PathBuf> {
    tools::wasm_target()?;
    let mut cargo = shell::command("cargo build --locked --release --package pulsarscope");
    if IS_STATIC {
        which::which("musl-gcc")
            .context("a static binary needs musl-gcc, of the package musl-tools")?;
        tools::rust_target(&platform())?;
        cargo.args(["--target", &platform()]);
    }
    shell::run(&mut cargo)?;
    Ok(target_dir().join(format!("release/pulsarscope{EXE_SUFFIX}")))
}
