//! The lines of every gateway's audit log, in the journal.

use crate::journal::{Journal, Kind, Record};
use pulsarscope_service::audit::{Archive, Entry, Old, time_of};
use std::ops::Range;
use std::sync::Arc;

/// A longer line is shared without its values, so that it fits into a message.
const LONGEST_LINE: usize = 256 << 10;

pub struct AuditCopies {
    pub journal: Arc<Journal>,
    pub keep_ms: u64,
}

impl Archive for AuditCopies {
    fn append(&self, line: &str, _durable: bool) -> Result<(), String> {
        let mut entry: Entry = serde_json::from_str(line).map_err(|error| error.to_string())?;
        if line.len() > LONGEST_LINE {
            let why = "it is too large to share between gateways".to_owned();
            (entry.old, entry.reason) = (Some(Old::Unread(why)), None);
        }
        let line = serde_json::to_string(&entry).map_err(|error| error.to_string())?;
        let time = time_of(&entry);
        self.journal.add(Record::new(Kind::Audit, entry.id, time..time + self.keep_ms, line))
    }

    fn read(&self, times: &Range<u64>, visit: &mut dyn FnMut(&str)) -> Vec<String> {
        let read = self.journal.read(Kind::Audit, times, &mut |record| visit(&record.body));
        let failure = read.inspect_err(|problem| tracing::error!("{problem}")).err();
        Vec::from_iter(failure.map(|_| "What other gateways logged cannot be read.".to_owned()))
    }
}
