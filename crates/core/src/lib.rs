//! Apache Pulsar's rules as plain functions: topic names, bundles, and which value of each policy
//! a broker enforces. There is no I/O here, and the crate compiles to WebAssembly.
//!
//! To resolve policies, start at [`policy`]. To find a topic's bundle:
//!
//! ```
//! use pulsarscope_core::{Bundles, TopicName};
//!
//! let topic: TopicName = "my-topic".parse()?;
//! assert_eq!(Bundles::even(4).range_of(&topic).to_string(), "0x00000000_0x40000000");
//! # Ok::<(), pulsarscope_core::NameError>(())
//! ```
#![warn(missing_docs)]

mod bundles;
mod file_error;
#[doc(hidden)]
pub mod internal;
mod names;
pub mod policy;

pub use bundles::{BundleRange, Bundles};
pub use file_error::FileError;
pub use names::{NameError, NamespaceName, TopicName};
