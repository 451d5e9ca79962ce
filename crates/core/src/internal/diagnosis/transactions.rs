//! The open transactions that hold a topic's delivery back.

use super::Look;
use crate::internal::stats::Transaction;
use crate::internal::units::age;
use crate::internal::version::Version;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TransactionId {
    pub coordinator: u32,
    pub number: u64,
}

impl TransactionId {
    /// The first release whose admin API can abort one.
    pub const ABORT_FROM: Version = Version(3, 3, 0);
}

impl std::str::FromStr for TransactionId {
    type Err = String;

    /// Pulsar writes `(0,7)`, and its logs `0:7`.
    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().trim_matches(['(', ')']).split_once([',', ':']);
        let id = parts.and_then(|(coordinator, number)| {
            Some(Self {
                coordinator: coordinator.trim().parse().ok()?,
                number: number.trim().parse().ok()?,
            })
        });
        id.ok_or_else(|| format!("`{text}` is not a transaction's id; write it like (0,7)"))
    }
}

impl std::fmt::Display for TransactionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "({},{})", self.coordinator, self.number)
    }
}

impl TryFrom<String> for TransactionId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TransactionId> for String {
    fn from(id: TransactionId) -> Self {
        id.to_string()
    }
}

/// Nothing behind this one's first message is delivered.
pub fn oldest_on<'a>(all: &'a [Transaction], look: &Look) -> Option<&'a Transaction> {
    let name = look.name.to_string();
    let own = all.iter().filter(|open| open.produced_partitions.contains_key(&name));
    own.min_by_key(|open| open.open_timestamp)
}

impl Transaction {
    pub fn sentence(&self, now: u64) -> String {
        let open_for = now.saturating_sub(self.open_timestamp);
        let owner = self.owner.as_ref().map(|role| format!(" of {role}")).unwrap_or_default();
        let end = match self.timeout_at.checked_sub(open_for) {
            Some(left) => format!("and times out in {}", age(left)),
            None => "which is past its timeout".to_owned(),
        };
        format!("Transaction {}{owner} has been open for {}, {end}.", self.txn_id, age(open_for))
    }
}
