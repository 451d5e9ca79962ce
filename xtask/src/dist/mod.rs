//! `cargo xtask dist`: what a release consists of.

mod archive;
mod binary;
mod chart;
pub mod image;
pub mod site;

use crate::{shell, tools};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::fs;
use std::path::{Path, PathBuf};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const DEFAULT_REPOSITORY: &str = "pulsarscope";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// The binary, the broker extension, completions and the manual
    Archive,
    /// An OCI image
    Image,
    /// The Helm chart
    Chart,
    /// The demo as a static site
    Site,
}

#[derive(Args)]
pub struct Options {
    /// Where the image will be pushed, for the chart to pull it from
    #[arg(long, value_name = "NAME", default_value = DEFAULT_REPOSITORY)]
    repository: String,
    /// Build only these
    #[arg(value_enum)]
    parts: Vec<Part>,
}

impl Part {
    pub fn file(self) -> PathBuf {
        folder().join(match self {
            Self::Archive => format!("{}.tar.gz", archive::name()),
            Self::Image => format!("pulsarscope-{VERSION}-{}.oci.tar", std::env::consts::ARCH),
            Self::Chart => format!("pulsarscope-{VERSION}.tgz"),
            Self::Site => format!("{}.tar.gz", site::name()),
        })
    }
}

fn folder() -> PathBuf {
    shell::target_dir().join("dist")
}

pub fn build(options: &Options) -> Result<()> {
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "./:_-".contains(c);
    let last = options.repository.rsplit('/').next().unwrap_or_default();
    ensure!(
        options.repository.chars().all(is_plain) && !last.is_empty() && !last.contains(':'),
        "--repository must be an image's name in lower case, without a tag"
    );
    // Before the long build, not after it.
    if parts.contains(&Part::Archive) {
        tools::java()?;
    }
    if parts.contains(&Part::Image) {
        image::check_tools()?;
    }
    fs::create_dir_all(folder())?;
    for part in parts {
        match part {
            Part::Archive => archive::build(&binary::build()?)?,
            Part::Image => image::build(&binary::build()?, &options.repository)?,
            Part::Chart => chart::build(&options.repository)?,
            Part::Site => site::build()?,
        }
    }
    parts.iter().for_each(|part| println!("{}", part.file().display()));
    Ok(())
}

/// An empty folder, in which a part is put together.
pub fn staging(name: &str) -> Result<PathBuf> {
    let folder = shell::target_dir().join("staging").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Packs a folder under its own name, with what its links lead to.
fn pack(folder: &Path, part: Part) -> Result<()> {
    let mut tar = shell::command("tar --owner=0 --group=0 --numeric-owner -czhf");
    shell::run(tar.arg(part.file()).arg("-C").args(folder.parent()).args(folder.file_name()))
}
