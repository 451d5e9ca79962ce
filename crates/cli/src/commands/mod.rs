//! One module for each command.

pub mod bulk;
pub mod bundle_range;
pub mod bundles;
pub mod by_policy;
mod change;
pub mod check;
pub mod cleanup;
pub mod clients;
pub mod doctor;
pub mod explain;
pub mod failover;
pub mod functions;
pub mod list;
pub mod manual_pages;
pub mod messages;
mod operation;
pub mod ownership;
pub mod policy;
pub mod replication;
pub mod restart;
mod scan;
pub mod serve;
pub mod settings;
pub mod simulate;
pub mod snapshot;
pub mod storage;
pub mod tasks;
pub mod timeline;
pub mod token;
pub mod unload;
pub mod upgrade;

/// Resolves on Ctrl-C, or when a service manager asks the process to stop.
async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}

async fn bind(address: &str) -> anyhow::Result<tokio::net::TcpListener> {
    tokio::net::TcpListener::bind(address).await.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidInput => crate::usage(format!(
            "`{address}` is not an address to listen on; write it like 127.0.0.1:8650"
        )),
        _ => anyhow::anyhow!(
            "cannot listen on {address}: {error}; choose another address with --listen"
        ),
    })
}
