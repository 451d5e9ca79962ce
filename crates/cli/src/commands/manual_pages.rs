//! `manual-pages`: the help of every command, for `man`.

use anyhow::Context;
use std::path::Path;

pub fn run(folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(crate::variables::command(), folder))
        .with_context(|| format!("cannot write into {}", folder.display()))
}
