//! Finds each tool that the chores need, or installs it.

use crate::shell;
use anyhow::{Context, Result, bail};
use std::path::PathBuf;
use std::process::Command;

pub const WASM: &str = "wasm32-unknown-unknown";
/// Newer releases need a newer Rust.
const TRUNK: &str = "0.21.14";
const BROWSERS: [&str; 4] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

pub fn wasm_target() -> Result<()> {
    rust_target(WASM)
}

/// Installs a target. Rustup does not do that for a toolchain file.
pub fn rust_target(target: &str) -> Result<()> {
    let libraries =
        shell::output(shell::command("rustc --print target-libdir --target").arg(target))?;
    if PathBuf::from(libraries).exists() {
        return Ok(());
    }
    shell::run(shell::command("rustup target add").arg(target))
}

pub fn rust_linters() -> Result<()> {
    let present = |line| shell::output(&mut shell::command(line)).is_ok();
    if present("cargo clippy --version") && present("cargo fmt --version") {
        return Ok(());
    }
    shell::run(&mut shell::command("rustup component add clippy rustfmt"))
}

/// Fails, naming what is missing, unless a real Pulsar can be started.
pub fn java() -> Result<()> {
    match ["java", "javac", "mvn"].into_iter().find(|tool| which::which(tool).is_err()) {
        Some(tool) => {
            bail!("`{tool}` is not installed; real Pulsar needs a JDK (17 or later) and Maven")
        }
        None => Ok(()),
    }
}

/// A `java` of this release or a later one: the one on the path, or one that the system has beside it.
pub fn java_from(release: u32) -> Result<PathBuf> {
    let installed = std::fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten();
    let release_of = |java: &PathBuf| {
        // It prints, for example, `openjdk 17.0.15 2025-04-15`.
        let printed = shell::output(Command::new(java).arg("--version")).ok()?;
        printed.split([' ', '.']).nth(1)?.parse::<u32>().ok()
    };
    std::iter::once(PathBuf::from("java"))
        .chain(installed.map(|home| home.path().join("bin/java")))
        .find(|java| release_of(java) >= Some(release))
        .with_context(|| format!("this Pulsar needs Java {release} or later; put one on the path"))
}

/// A command that also finds the tools that were installed here.
fn with_tools(line: &str) -> Result<Command> {
    let installed = [shell::cache_dir().join("tools/bin"), shell::cache_dir().join("conda/bin")];
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let mut command = shell::command(line);
    command.env(
        "PATH",
        std::env::join_paths(installed.into_iter().chain(std::env::split_paths(&inherited)))?,
    );
    Ok(command)
}

fn has(tool: &str, version: &str) -> bool {
    with_tools(tool)
        .and_then(|mut tool| shell::output(tool.arg("--version")))
        .is_ok_and(|printed| printed.ends_with(version))
}

fn install(package: &str) -> Result<()> {
    shell::run(
        shell::command(&format!("cargo install --debug --force {package} --root"))
            .arg(shell::cache_dir().join("tools")),
    )
}

pub fn wasm_bindgen(arguments: &str) -> Result<Command> {
    let version = locked_version("wasm-bindgen")?;
    if !has("wasm-bindgen", &version) {
        install(&format!("wasm-bindgen-cli --bin wasm-bindgen --version {version}"))?;
    }
    with_tools(&format!("wasm-bindgen {arguments}"))
}

/// A command for Trunk, which finds the matching wasm-bindgen without downloading it.
pub fn trunk(arguments: &str) -> Result<Command> {
    wasm_bindgen("--version")?;
    if !has("trunk", TRUNK) {
        // A prebuilt Trunk saves several minutes.
        let mut conda =
            shell::command("micromamba create --yes --quiet --channel conda-forge --prefix");
        conda.arg(shell::cache_dir().join("conda")).arg(format!("trunk={TRUNK}"));
        if which::which("micromamba").is_err() || shell::run(&mut conda).is_err() {
            install(&format!("--locked trunk --version {TRUNK}"))?;
        }
    }
    with_tools(&format!("trunk {arguments} --offline"))
}

/// A command for helm, kubectl, kube-apiserver or etcd. If one is missing, all come from conda-forge.
pub fn kubernetes(line: &str) -> Result<Command> {
    let programs = ["helm", "kubectl", "kube-apiserver", "etcd"];
    if programs.iter().all(|name| which::which(name).is_ok()) {
        return Ok(shell::command(line));
    }
    let folder = shell::cache_dir().join("kubernetes");
    if !programs.iter().all(|name| folder.join("bin").join(name).exists()) {
        let mut conda =
            shell::command("micromamba create --yes --quiet --channel conda-forge --prefix");
        conda.arg(&folder).args([
            "kubernetes-helm",
            "kubernetes-client",
            "kubernetes-server",
            "etcd",
        ]);
        shell::run(&mut conda)
            .with_context(|| format!("this needs micromamba, or else {}", programs.join(", ")))?;
    }
    let mut command = shell::command(line);
    command.env("PATH", folder.join("bin"));
    Ok(command)
}

fn locked_version(package: &str) -> Result<String> {
    let id = shell::output(shell::command("cargo pkgid").arg(package))?;
    Ok(id.rsplit('@').next().context("Cargo named no version")?.to_owned())
}

/// A command in the folder of the browser tests.
pub fn in_e2e(line: &str) -> Command {
    let mut command = shell::command(line);
    command.current_dir(shell::root().join("e2e"));
    command
}

pub fn node_packages() -> Result<()> {
    which::which("npm")
        .context("`npm` is not installed; the browser tests need Node.js 20 or later")?;
    let changed = |file: &str| shell::root().join("e2e").join(file).metadata()?.modified();
    match (changed("node_modules/.package-lock.json"), changed("package-lock.json")) {
        (Ok(installed), Ok(wanted)) if installed >= wanted => Ok(()),
        _ => shell::run(&mut in_e2e("npm ci --no-audit --no-fund")),
    }
}

/// A Python with Pulsar's client and the linter.
pub fn python() -> Result<PathBuf> {
    let (folder, wanted) = (
        shell::cache_dir().join("python"),
        shell::root().join("crates/conformance/python/requirements.txt"),
    );
    let (python, installed) = (folder.join("bin/python"), folder.join("requirements.txt"));
    if std::fs::read(&installed).ok() != Some(std::fs::read(&wanted)?) {
        shell::run(shell::command("python3 -m venv").arg(&folder))
            .context("the tests on real Pulsar need Python 3, with venv")?;
        shell::run(
            Command::new(&python)
                .args(["-m", "pip", "install", "--quiet", "--requirement"])
                .arg(&wanted),
        )?;
        std::fs::copy(wanted, installed)?;
    }
    Ok(python)
}

/// The system's Chromium, or `None` once Playwright has installed its own.
pub fn browser() -> Result<Option<PathBuf>> {
    let chosen = std::env::var_os("PULSARSCOPE_BROWSER").map(PathBuf::from);
    let found = chosen.or_else(|| BROWSERS.into_iter().find_map(|name| which::which(name).ok()));
    if found.is_none() {
        shell::run(&mut in_e2e("npx playwright install chromium"))
            .context("found no browser; install Chromium, or name one in PULSARSCOPE_BROWSER")?;
    }
    Ok(found)
}
