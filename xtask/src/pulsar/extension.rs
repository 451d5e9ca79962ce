//! The broker extension, built for the test cluster.

use crate::shell;
use anyhow::{Context, Result};

/// Builds the NAR, and returns the broker settings that load it.
pub fn set_up() -> Result<String> {
    let output = shell::target_dir().join("broker-extension");
    shell::run(
        shell::command("mvn --batch-mode --quiet package --file broker-extension/pom.xml")
            .arg(format!("-Doutput.directory={}", output.display())),
    )
    .context("could not build the broker extension")?;
    Ok(format!(
        "additionalServlets=pulsarscope\nadditionalServletDirectory={}\nnarExtractionDirectory=nar\n",
        output.display()
    ))
}
