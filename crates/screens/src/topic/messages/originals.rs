//! The messages that forms start from. A form is drawn again at each key, and reads its message once.

use super::details::fetch;
use crate::context::ScreenContext;
use pulsarscope_client::Error;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_core::TopicName;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::{Id, Query};
use std::collections::VecDeque;
use std::sync::Mutex;

const KEPT: usize = 4;
const KEPT_FOR_MS: u64 = 600_000;

/// Each with who read it, and when.
#[derive(Default)]
pub struct Originals(Mutex<VecDeque<(String, u64, Shared<Record>)>>);

pub async fn original(
    cx: &ScreenContext<'_>,
    parts: &[TopicName],
    id: Id,
) -> Result<Shared<Record>, Error> {
    let (kept, who) = (&cx.screens.originals.0, cx.guard.who());
    lock(kept).retain(|(_, at, _)| cx.now() < at + KEPT_FOR_MS);
    let is_it = |record: &Record| {
        parts.contains(&record.part) && id.covers(record.position, record.message.index)
    };
    if let Some((.., record)) =
        lock(kept).iter().find(|(own, _, record)| own == who && is_it(record))
    {
        return Ok(record.clone());
    }
    let record = Shared::new(fetch(cx, parts, id, Query::default()).await?);
    let mut kept = lock(kept);
    kept.push_front((who.to_owned(), cx.now(), record.clone()));
    kept.truncate(KEPT);
    Ok(record)
}
