//! Runs the target that `FUZZ_TARGET` names under libFuzzer. `cargo xtask fuzz` builds and runs it.
#![no_main]

use pulsarscope_fuzz::{TARGETS, Target};
use std::sync::LazyLock;

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("FUZZ_TARGET names no target");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    (CHOSEN.run)(input);
});
