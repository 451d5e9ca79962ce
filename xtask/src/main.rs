//! The project's chores: `cargo xtask --help` lists them.

mod bench;
mod dist;
mod fuzz;
mod interrupt;
mod proofs;
mod pulsar;
mod shell;
mod soak;
mod test;
mod test_dist;
mod test_pulsar;
mod tools;

use anyhow::Result;
use clap::Parser;
use std::process::ExitCode;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, runs and tests pulsarscope")]
enum Task {
    /// Open the console on a simulated cluster
    Demo {
        /// Options of `pulsarscope demo`, such as --no-open
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Run a real Pulsar cluster on loopback until Ctrl-C
    Pulsar(pulsar::Options),
    /// Run the linters and the tests
    Test(test::Options),
    /// Show with real clients that each release of Pulsar enforces every policy as explained
    Proofs(proofs::Options),
    /// Measure speed, size and memory, and print each figure beside its target
    Bench(bench::Options),
    /// Run two gateways for an hour, with traffic and restarts, and check their memory and audit logs
    Soak(soak::Options),
    /// Fuzz each of our own parsers
    Fuzz {
        /// For each parser
        #[arg(long, default_value_t = 30)]
        seconds: u32,
    },
    /// Build a release: the archive, the image, the Helm chart and the demo site
    Dist(dist::Options),
    /// Install what `dist` built, on a real API server of Kubernetes, and have it serve real Pulsar
    TestDist,
    /// Take the screenshots of the manual again
    Screenshots,
}

fn main() -> ExitCode {
    match interrupt::install().and_then(|()| run(Task::parse())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo { options } => {
            tools::wasm_target()?;
            shell::run(
                shell::command("cargo run --locked --package pulsarscope -- demo").args(options),
            )
        }
        Task::Pulsar(options) => serve_pulsar(&options),
        Task::Test(options) => test::run(&options),
        Task::Proofs(options) => proofs::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::Fuzz { seconds } => fuzz::run(seconds),
        Task::Dist(options) => dist::build(&options),
        Task::TestDist => test_dist::run(),
        Task::Screenshots => test::screenshots(),
    }
}

fn serve_pulsar(options: &pulsar::Options) -> Result<()> {
    tools::java()?;
    let cluster = pulsar::Cluster::start(options)?;
    let urls = cluster.admin_urls();
    let token = match options.auth {
        true => format!(" --token-file {}", cluster.folder.join("admin.token").display()),
        false => String::new(),
    };
    println!("Brokers:     {}", urls.join(" "));
    if let Some(url) = cluster.remote_admin_url() {
        println!("Remote:      {url}");
    }
    for (name, url) in cluster.monitoring.as_object().into_iter().flatten() {
        println!("{name}: {url}");
    }
    let bookies: String =
        cluster.bookie_urls.iter().map(|url| format!(" --bookie-url {url}")).collect();
    println!(
        "The console: pulsarscope serve --admin-url {}{token}{bookies}",
        urls.first().map_or("", String::as_str)
    );
    println!("The tests:   PULSARSCOPE_TEST_CLUSTER={}", cluster.description().display());
    println!("Ctrl-C stops the cluster and deletes its data.");
    interrupt::wait();
    Ok(())
}
