//! The Helm chart's package, which is its folder as an archive.

use super::{DEFAULT_REPOSITORY, Part, VERSION, pack, staging};
use crate::shell;
use anyhow::{Result, ensure};
use std::fs;

pub fn build(repository: &str) -> Result<()> {
    let folder = staging("pulsarscope")?;
    shell::run(shell::command("cp -RL deploy/helm/pulsarscope/.").arg(&folder))?;
    let chart = fs::read_to_string(folder.join("Chart.yaml"))?;
    for key in ["version", "appVersion"] {
        let line = format!("{key}: {VERSION}");
        ensure!(chart.lines().any(|own| own == line), "Chart.yaml must say `{line}`");
    }
    let (values, line) = (folder.join("values.yaml"), |name| format!("repository: \"{name}\""));
    let text = fs::read_to_string(&values)?;
    fs::write(values, text.replace(&line(DEFAULT_REPOSITORY), &line(repository)))?;
    pack(&folder, Part::Chart)
}
