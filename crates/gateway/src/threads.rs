//! Work that may compute for long, or wait for a lock or a disk, runs on a thread of its own. The
//! runtime's few threads then only move bytes, and go on answering whatever one request costs.

use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// Starts the work at once. Dropping the result stops it, at the next point where it waits.
/// `None` if it panicked.
pub fn apart<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Option<T>> {
    let (mut sender, receiver) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                result = work => drop(sender.send(result)),
            }
        });
    });
    async { receiver.await.ok() }
}
