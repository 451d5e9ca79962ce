mod interrupt;
mod pulsar;
mod shell;
use clap::Parser;
#[derive(Parser)]
enum Task {
    Pulsar(pulsar::Options),
}
fn main() -> anyhow::Result<()> {
    interrupt::install()?;
    let Task::Pulsar(o) = Task::parse();
    let c = pulsar::Cluster::start(&o)?;
    println!("{:?} {}", c.admin_urls(), c.description().display());
    interrupt::wait();
    Ok(())
}
