//! `cargo xtask fuzz`: each fuzz target under libFuzzer, on stable Rust.

use crate::shell;
use anyhow::Result;
use std::fs;
use std::process::Command;

/// What cargo-fuzz would pass, without the sanitizer that needs a nightly compiler.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Copt-level=1";

pub fn run(seconds: u32) -> Result<()> {
    let (host, folder) = (
        shell::output(&mut shell::command("rustc --print host-tuple"))?,
        shell::target_dir().join("fuzz"),
    );
    // With a target named, build scripts are left without coverage.
    let mut build = shell::command(
        "cargo build --locked --package pulsarscope-fuzz --features libfuzzer-sys --target",
    );
    shell::run(build.arg(&host).env("RUSTFLAGS", COVERAGE).env("CARGO_TARGET_DIR", &folder))?;
    for seeds in fs::read_dir(shell::root().join("crates/fuzz/seeds"))? {
        let seeds = seeds?;
        let corpus = folder.join("corpus").join(seeds.file_name());
        fs::create_dir_all(&corpus)?;
        let mut fuzzer = Command::new(folder.join(&host).join("debug/fuzz"));
        fuzzer
            .current_dir(&folder)
            .env("FUZZ_TARGET", seeds.file_name())
            .arg(corpus)
            .arg(seeds.path());
        shell::run(fuzzer.args([
            &format!("-max_total_time={seconds}"),
            "-timeout=10",
            "-verbosity=0",
            "-print_final_stats=1",
        ]))?;
    }
    Ok(())
}
