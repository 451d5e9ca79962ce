//! `cargo xtask test-dist`: installs what `dist` built, and has it serve a real Pulsar.

mod archive;
mod binary;
mod chart;
mod console;
mod install;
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
    let installed = [archive::unpack()?, install::build()?];
    let kubernetes = Kubernetes::start(dist::staging("kubernetes")?)?;
    chart::refuses_mistakes(&kubernetes)?;
    let options =
        pulsar::Options { load_manager: LoadManager::Standalone, auth: true, ..Default::default() };
    let pulsar = Cluster::start(&options)?;
    installed.iter().try_for_each(|folder| binary::serves(folder, &pulsar))?;
    chart::serves(&kubernetes, &pulsar)?;
    println!("The archive, `cargo install`, the image and the chart passed.");
    Ok(())
}
