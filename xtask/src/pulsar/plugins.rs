//! The entry filters and the offloader that the proofs need.

use super::{BROKER, DEFAULT_VERSION, Jars};
use crate::shell;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

const FILTERS: [&str; 3] = ["Accept", "Reject", "Faulty"];

pub fn install(folder: &Path, major_version: u32) -> Result<()> {
    let (classes, filters) = (folder.join("plugin-classes"), folder.join("filters"));
    for made in [
        &filters,
        &classes.join("META-INF/services"),
        &classes.join("META-INF/bundled-dependencies"),
    ] {
        fs::create_dir_all(made)?;
    }
    shell::run(
        shell::command("javac -proc:none -nowarn -d")
            .arg(&classes)
            .args([
                "xtask/pulsar/plugins/Filters.java",
                "xtask/pulsar/plugins/OffloaderAdapter.java",
            ])
            .env("CLASSPATH", Jars::fetch(BROKER, DEFAULT_VERSION)?.class_path),
    )?;
    for class in FILTERS {
        let name = class.to_lowercase();
        let definition =
            format!("name: {name}\ndescription: {name}\nentryFilterClass: Filters${class}\n");
        fs::write(classes.join("META-INF/services/entry_filter.yml"), definition)?;
        let nar = filters.join(format!("{name}.nar"));
        shell::output(
            shell::command("jar --create --file").arg(nar).arg("-C").arg(&classes).arg("."),
        )?;
    }

    // The artifact is a NAR under a jar's name. Not every mirror has it in every version.
    let version = if major_version < 4 { "2.10.1" } else { "4.0.8" };
    let offloaders = folder.join("offloaders");
    shell::run(
        shell::command("mvn --batch-mode --quiet dependency:copy -Dmdep.stripVersion=true")
            .arg(format!("-Dartifact=org.apache.pulsar:tiered-storage-file-system:{version}"))
            .arg(format!("-DoutputDirectory={}", offloaders.display())),
    )
    .context("could not download the filesystem offloader")?;
    let nar = offloaders.join("filesystem.nar");
    fs::rename(offloaders.join("tiered-storage-file-system.jar"), &nar)?;
    if major_version == 3 {
        let path = "META-INF/services/pulsar-offloader.yaml";
        fs::write(
            classes.join(path),
            "name: filesystem\noffloaderFactoryClass: OffloaderAdapter\n",
        )?;
        let mut update = shell::command("jar --update --file");
        shell::output(
            update.arg(nar).args([path, "OffloaderAdapter.class"]).current_dir(&classes),
        )?;
    }
    Ok(())
}
