//! `cargo xtask test`: linters, Rust tests, browser tests, and real Pulsar.

use crate::pulsar::{self, Jars};
use crate::test_pulsar::{self, Configuration};
use crate::{dist, shell, tools};
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use std::process::Command;
use std::time::Instant;

const JAVA_FOLDERS: [&str; 4] = [
    "crates/conformance/java",
    "crates/conformance/java5",
    "xtask/pulsar/plugins",
    "xtask/pulsar/functions",
];

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Stage {
    Lint,
    Rust,
    Browser,
    Pulsar,
}

#[derive(Args)]
pub struct Options {
    /// Test every Pulsar configuration, and 1,000 combinations of each policy
    #[arg(long)]
    full: bool,
    /// Test only these Pulsar configurations
    #[arg(long, value_enum, value_delimiter = ',')]
    on: Vec<Configuration>,
    /// Run only these stages
    #[arg(value_enum)]
    stages: Vec<Stage>,
}

pub fn run(options: &Options) -> Result<()> {
    tools::wasm_target()?;
    let without_java = tools::java().err();
    if let Some(missing) = without_java.as_ref().filter(|_| std::env::var_os("CI").is_some()) {
        bail!("{missing}, and CI never skips it");
    }
    let mut report = Vec::new();
    for stage in Stage::value_variants() {
        if !options.stages.is_empty() && !options.stages.contains(stage) {
            continue;
        }
        let start = Instant::now();
        match stage {
            Stage::Lint => lint(without_java.is_none())?,
            Stage::Rust => shell::run(&mut cargo_test())?,
            Stage::Browser => browser()?,
            Stage::Pulsar if without_java.is_some() => continue,
            Stage::Pulsar => test_pulsar::run(options.full, &options.on)?,
        }
        report.push(format!("{stage:?} passed in {} s", start.elapsed().as_secs()));
    }
    report.extend(
        without_java.map(|missing| format!("SKIPPED real Pulsar and the Java linter: {missing}")),
    );
    println!("\n{}", report.join("\n"));
    Ok(())
}

fn lint(with_java: bool) -> Result<()> {
    tools::rust_linters()?;
    tools::node_packages()?;
    let app = format!("cargo clippy --locked --package pulsarscope-app --target {}", tools::WASM);
    for line in [
        "cargo fmt --all --check",
        "cargo clippy --locked --workspace --exclude pulsarscope-app --all-targets -- -D warnings",
        "cargo clippy --locked --package pulsarscope-fuzz --features libfuzzer-sys -- -D warnings",
        &format!("{app} --bins --examples --features split -- -D warnings"),
        &format!("{app} --features sim -- -D warnings"),
    ] {
        shell::run(&mut shell::command(line))?;
    }
    let library =
        "cargo doc --locked --no-deps --package pulsarscope-core --package pulsarscope-admin";
    shell::run(shell::command(library).env("RUSTDOCFLAGS", "-D warnings"))?;
    shell::run(&mut tools::in_e2e("npm run --silent lint"))?;
    shell::run(&mut tools::in_e2e("npm run --silent types"))?;
    if with_java {
        lint_java()?;
        let ruff = ["-m", "ruff", "check", "--no-cache", "crates/conformance/python"];
        shell::run(Command::new(tools::python()?).args(ruff).current_dir(shell::root()))?;
    }
    Ok(())
}

fn lint_java() -> Result<()> {
    // It is compiled against another release, and its build fails on a warning.
    pulsar::build_extension()?;
    // Pulsar's jars name jars and annotations that they do not need, and carry annotation processors.
    let mut javac = shell::command("javac -Xlint:all,-path,-classfile -proc:none -Werror -d");
    javac.arg(shell::target_dir().join("java"));
    for folder in JAVA_FOLDERS {
        for file in std::fs::read_dir(shell::root().join(folder))? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "java") {
                javac.arg(path);
            }
        }
    }
    let jars = Jars::fetch(pulsar::BROKER, pulsar::DEFAULT_VERSION)?;
    let lists = [jars, Jars::pulsar_admin()?, Jars::fetch("pulsar-client-api-v5", "5.0.1")?]
        .map(|own| own.class_path);
    shell::run(
        javac.env("CLASSPATH", std::env::join_paths(lists.iter().flat_map(std::env::split_paths))?),
    )
}

/// Every stage selects the same packages, so that they share one build. It embeds the app as
/// released, so that the browser tests see what users get.
pub fn cargo_test() -> Command {
    let mut cargo = shell::command("cargo test --locked --workspace --exclude pulsarscope-app");
    cargo.env("PULSARSCOPE_OPTIMISE_APP", "1");
    cargo
}

pub fn playwright(project: &str) -> Result<Command> {
    tools::node_packages()?;
    shell::run(cargo_test().args(["--no-run", "--quiet"]))?;
    let mut command = tools::in_e2e("npx playwright test --project");
    command.arg(project).env("PULSARSCOPE_BINARY", shell::target_dir().join("debug/pulsarscope"));
    command.envs(tools::browser()?.map(|path| ("PULSARSCOPE_BROWSER", path)));
    Ok(command)
}

fn browser() -> Result<()> {
    let site = shell::target_dir().join("static-demo");
    dist::site::build_into(&site, &shell::target_dir())?;
    shell::run(
        playwright("walking")?
            .args(["--project", "simulated"])
            .env("PULSARSCOPE_STATIC_DEMO", site),
    )
}

pub fn screenshots() -> Result<()> {
    tools::wasm_target()?;
    shell::run(&mut playwright("screenshots")?)
}
