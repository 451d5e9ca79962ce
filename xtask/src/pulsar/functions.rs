//! A functions worker in each broker, and the code that the tests give it.

use super::{BROKER, DEFAULT_VERSION, Jars, read_settings};
use crate::shell;
use anyhow::Result;
use std::fs;
use std::path::Path;

pub const JAR: &str = "pipeline.jar";

const CONNECTOR: &str = "\
name: count
description: Counts for ever
sourceClass: Pipeline$Count
sourceConfigClass: Pipeline$Settings
";

/// Builds the jar, and the same classes as a built-in connector. Returns the broker's settings.
pub fn set_up(folder: &Path) -> Result<String> {
    let (classes, connectors) = (folder.join("function-classes"), folder.join("connectors"));
    shell::run(
        shell::command("javac -proc:none -Xlint:all,-classfile,-path -Werror -d")
            .arg(&classes)
            .arg("xtask/pulsar/functions/Pipeline.java")
            .env("CLASSPATH", Jars::fetch(BROKER, DEFAULT_VERSION)?.class_path),
    )?;
    let pack = |file: &Path| {
        shell::output(
            shell::command("jar --create --file").arg(file).arg("-C").arg(&classes).arg("."),
        )
    };
    pack(&folder.join(JAR))?;
    let services = classes.join("META-INF/services");
    for made in [&connectors, &services, &classes.join("META-INF/bundled-dependencies")] {
        fs::create_dir_all(made)?;
    }
    fs::write(services.join("pulsar-io.yaml"), CONNECTOR)?;
    pack(&connectors.join("count.nar"))?;
    Ok("functionsWorkerEnabled=true\n".to_owned())
}

/// Writes one broker's worker file, and gives its name.
pub fn worker_file(folder: &Path, broker: &str) -> Result<String> {
    let file = format!("{broker}-worker.yml");
    let own =
        format!("downloadDirectory: {broker}-download\nnarExtractionDirectory: {broker}-nar\n");
    fs::write(folder.join(&file), read_settings("functions/worker.yml")? + &own)?;
    Ok(file)
}
