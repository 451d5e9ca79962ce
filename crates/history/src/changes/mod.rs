//! Finds events, by comparing each reading of the cluster with the one before.

mod brokers;
mod causes;
mod findings;
mod owners;
mod policies;
mod settings;
mod shifts;

pub use brokers::Brokers;
pub use causes::{Loads, OwnMove};
pub use findings::{Findings, Known, Open, UNREACHABLE};
pub(crate) use owners::ONE_MOVE_MS;
pub use owners::{Owners, Sighting};
pub use policies::{OwnWrite, Policies, Target};
pub use settings::Settings;
pub use shifts::Shifts;

use crate::history::{deflate, inflate};
use crate::store::{Kind, Row};
use crate::{Event, History, event};
use serde::{Deserialize, Serialize};

/// All that the next reading is compared with. It is stored, so that what changes while the
/// gateway is down is found when it is back.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastSeen {
    /// When it was last compared with.
    pub at: Option<u64>,
    /// The audit log's writes up to this time are events already.
    pub logged_until: u64,
    pub brokers: Brokers,
    pub owners: Owners,
    pub policies: Policies,
    pub settings: Settings,
    pub findings: Findings,
    #[serde(skip)]
    pub shifts: Shifts,
}

impl History {
    pub fn last_seen(&self) -> LastSeen {
        let json = self.latest(Kind::LAST_SEEN, u64::MAX).and_then(|(_, data)| inflate(&data));
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    /// Together, so that a kill neither loses an event nor finds it twice.
    pub fn add_changes(&self, now: u64, events: &[Event], seen: &LastSeen) {
        let data = deflate(&serde_json::to_vec(seen).unwrap_or_default());
        let mut rows = event::rows(events);
        rows.push(Row { kind: Kind::LAST_SEEN, at: now, data });
        self.add(rows, now);
        // The file keeps its last one for as long as it takes no new one.
        match self.problem() {
            None => self.remove(&[(Kind::LAST_SEEN, now)]),
            Some(_) => self.remove_in_memory(&[(Kind::LAST_SEEN, now)]),
        }
    }
}
