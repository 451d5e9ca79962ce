//! `cargo xtask bench`: the release binary and a browser, against simulated clusters and real Pulsar.

use crate::pulsar::{self, Cluster};
use crate::{shell, tools};
use anyhow::Result;
use clap::Args;

#[derive(Args)]
pub struct Options {
    /// Leave out the figures that need real Pulsar
    #[arg(long)]
    no_pulsar: bool,
}

pub fn run(options: &Options) -> Result<()> {
    tools::wasm_target()?;
    tools::node_packages()?;
    let (target, folder) = (shell::target_dir(), shell::target_dir().join("bench"));
    std::fs::create_dir_all(&folder)?;
    shell::run(&mut shell::command(
        "cargo build --locked --release --package pulsarscope --bins --examples",
    ))?;

    let mut yardstick =
        shell::command("cargo build --locked --example one_page --profile wasm-release --target");
    shell::run(yardstick.arg(tools::WASM).env("CARGO_TARGET_DIR", target.join("embedded-app")))?;
    let mut bind =
        tools::wasm_bindgen("--target web --no-typescript --remove-name-section --out-dir")?;
    shell::run(bind.arg(&folder).arg(
        target.join("embedded-app").join(tools::WASM).join("wasm-release/examples/one_page.wasm"),
    ))?;

    let measure = |part: &str| {
        let mut command = tools::in_e2e("npx playwright test --project=bench");
        command
            .arg(part)
            .env("PULSARSCOPE_BINARY", target.join("release/pulsarscope"))
            .env("PULSARSCOPE_BENCH", &folder);
        command.envs(tools::browser()?.map(|path| ("PULSARSCOPE_BROWSER", path)));
        anyhow::Ok(command)
    };
    let table = folder.join("figures.md");
    std::fs::write(&table, "| Figure | Measured | Target | |\n|---|---|---|---|\n")?;
    shell::run(&mut measure("simulated")?)?;
    match tools::java() {
        Ok(()) if !options.no_pulsar => {
            let cluster = Cluster::start(&pulsar::Options::default())?;
            shell::run(measure("real")?.env("PULSARSCOPE_TEST_CLUSTER", cluster.description()))?;
        }
        _ => println!("SKIPPED the figures on real Pulsar"),
    }
    println!("\n{}", std::fs::read_to_string(table)?);
    Ok(())
}
