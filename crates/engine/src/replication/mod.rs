//! Subscription replication by policy: who enforces it, and marking subscriptions where we do.

mod mark;
mod reconciler;
mod sweep;
mod sweeping;

pub use mark::check_unmarking;
pub(crate) use mark::{marking_again, switch};
pub use reconciler::{Tally, due, keep_reconciling};
pub use sweep::{FailoverStatus, Mode, Position, Sweep};
pub use sweeping::Sweeping;
pub(crate) use sweeping::{by_policy, loads, marks, run};
