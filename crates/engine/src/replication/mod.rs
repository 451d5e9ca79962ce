//! Subscription replication by policy: who enforces it, and marking subscriptions where we do.

mod mark;
mod reconciler;
mod sweep;

pub use mark::{check_unmarking, mark, marking};
pub use reconciler::{Tally, due, keep_reconciling, reconcile};
pub use sweep::{FailoverStatus, Mode, Position, Sweep};
