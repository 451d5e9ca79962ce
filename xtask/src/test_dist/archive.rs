//! The archive, unpacked.

use crate::dist::{self, Part};
use crate::shell;
use anyhow::{Result, ensure};
use std::path::PathBuf;

const FILES: [&str; 4] = [
    "pulsarscope-broker-extension.nar",
    "share/bash-completion/completions/pulsarscope",
    "share/man/man1/pulsarscope-check.1",
    "docs/deployment.md",
];

/// Gives the folder that has the binary.
pub fn unpack() -> Result<PathBuf> {
    let folder = dist::staging("unpacked")?;
    let mut tar = shell::command("tar --strip-components=1 -xzf");
    shell::run(tar.arg(Part::Archive.file()).arg("-C").arg(&folder))?;
    for file in FILES {
        ensure!(folder.join(file).metadata().is_ok_and(|own| own.len() > 0), "it lacks {file}");
    }
    Ok(folder)
}
