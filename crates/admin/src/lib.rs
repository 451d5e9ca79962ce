//! A client for Apache Pulsar's admin API that knows the side effects of each call.
//!
//! Many of Pulsar's GET requests give a bundle an owner or load a topic. Nothing here does either,
//! unless its name or an argument says so. To change ownership, see [`Operation`].
//!
//! ```no_run
//! use pulsarscope_admin::{Client, Wake};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::connect("http://localhost:8080", None)?;
//! for bundle in client.ownership(Some(&"shop/orders".parse()?)).await? {
//!     println!("{} is {:?}", bundle.range, bundle.state);
//! }
//! let settings = client.settings(&"shop/orders/created".parse()?, Wake::Never).await?;
//! println!("{}", settings.explain("retention")?.sentence());
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod client;
mod operation;
mod ownership;
mod subscription_replication;
mod subscription_unload;

pub use client::Client;
pub use operation::{Operation, Plan, Report};
pub use ownership::{BundleOwnership, BundleState};
#[doc(inline)]
pub use pulsarscope_client::{Error, ErrorKind, Wake};
#[doc(inline)]
pub use pulsarscope_engine::planning::{Cut, Strategy};
#[doc(inline)]
pub use pulsarscope_engine::unload::Fallback;
pub use subscription_unload::{SubscriptionUnload, UnloadPlan, UnloadReport, UnloadResult};
