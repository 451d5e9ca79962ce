//! `cargo xtask test-dist`: installs what `dist` built, and has it serve a real Pulsar.

mod archive;
mod chart;
mod console;
mod kubernetes;
mod pod;

use crate::dist::{self, Part};
use crate::pulsar::{self, Cluster, LoadManager};
use crate::{shell, tools};
use anyhow::{Result, ensure};
use kubernetes::Kubernetes;

pub fn run() -> Result<()> {
    for file in [Part::Archive, Part::Image, Part::Chart].map(Part::file) {
        ensure!(file.exists(), "there is no {}; run `cargo xtask dist` first", file.display());
    }
    let user = shell::output(&mut shell::command("id -u"))?;
    ensure!(user == "0", "this mounts the image read-only, which only root can");
    tools::java()?;
    dist::image::check_tools()?;
    let kubernetes = Kubernetes::start(dist::staging("kubernetes")?)?;
    chart::refuses_mistakes(&kubernetes)?;
    let options =
        pulsar::Options { load_manager: LoadManager::Standalone, auth: true, ..Default::default() };
    let pulsar = Cluster::start(&options)?;
    archive::serves(&pulsar)?;
    chart::serves(&kubernetes, &pulsar)?;
    println!("The archive, the image and the chart passed.");
    Ok(())
}
