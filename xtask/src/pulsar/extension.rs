//! The broker extension, built for the test cluster.

use crate::shell;
use anyhow::{Context, Result, ensure};

/// Builds the NAR, and returns the broker settings that load it.
pub fn set_up(pulsar_version: &str) -> Result<String> {
    ensure!(
        loads_on(pulsar_version),
        "the extension needs Pulsar 4.2, or 4.0.10 or a later 4.0, not {pulsar_version}"
    );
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

/// Other releases have another interface for additional servlets.
fn loads_on(pulsar_version: &str) -> bool {
    let numbers: Vec<u32> = pulsar_version.split('.').map_while(|part| part.parse().ok()).collect();
    matches!(numbers.as_slice(), [4, 0, (10..)] | [4, (2..), _])
}
