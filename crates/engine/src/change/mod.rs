//! A change of one policy value: its preview, its impact on each topic, and the write.
//!
//! For the app the gateway does all three, since only it sees the secrets that a write must keep.

mod draft;
mod impact;
mod planning;
mod preview;
mod save;
mod state;
mod together;
pub mod views;
pub(crate) mod warming;

pub use draft::{PolicyChange, Wanted};
pub use impact::impact;
pub use planning::{PolicyWork, planned};
pub(crate) use planning::{WOULD_ASSIGN, plan};
pub use preview::preview;
pub(crate) use save::run;
