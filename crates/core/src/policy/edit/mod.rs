//! Changing a policy: from what was typed to a value, and from the value to its consequences.

mod amounts;
mod assess;
mod command;
mod form;
mod order;
mod slot;
mod stakes;

pub use amounts::{bytes, count, milliseconds};
pub use assess::{Assessment, Effect, aftermath, assess, can_stall_broker, effect};
pub use command::{pulsar_admin, pulsar_admin_caveat};
pub use form::{Field, Problem, Unit, compose, fields, why_field_lacks};
pub use order::{Change, Step, companions, is_compared, order, without_other_axis};
pub use slot::Slot;
pub use stakes::{Backlog, stake};
