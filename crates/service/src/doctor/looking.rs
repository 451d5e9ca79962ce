//! One look at a loaded partition, and the age of its backlogs.

use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::diagnosis::{Look, is_behind};
use pulsarscope_core::internal::stats::{Position, TopicStats, is_internal_cursor};
use pulsarscope_survey::Partition;
use std::collections::BTreeMap;

/// Asking makes the broker read a message for each subscription.
const AGES_FRESH_MS: u64 = 30_000;

/// A segment has ledgers too, but no route that shows them.
fn has_ledgers_to_show(part: &Partition) -> bool {
    part.name.is_persistent() && !part.name.is_scalable()
}

pub async fn look(
    client: &Client,
    part: &Partition,
    wants_ledgers: fn(&TopicStats) -> bool,
) -> Result<Look, Error> {
    let (api, target) = (Api(client), part.target());
    let stats = api.stats(&target, &part.name).await?;
    let at = client.transport().now();
    let internal = match has_ledgers_to_show(part) && wants_ledgers(&stats) {
        true => api.internal_stats(&target, &part.name).await.ok(),
        false => None,
    };
    Ok(Look::new(part.name.clone(), at, stats, internal))
}

/// When the first message in each backlog of one partition was published.
#[derive(Clone, Debug, Default)]
pub struct Ages {
    read_at: Option<u64>,
    /// By cursor, with where that stood.
    published: BTreeMap<String, (Option<Position>, u64)>,
}

fn position(look: &Look, cursor: &str) -> Option<Position> {
    look.internal.as_ref()?.acknowledged(cursor)
}

/// The cursors with more than what is on its way.
fn lagging(look: &Look) -> Vec<String> {
    let subscriptions = look.stats.subscriptions.iter().filter(|(name, own)| {
        !is_internal_cursor(name) && own.msg_backlog as f64 > own.msg_rate_out.or_zero()
    });
    let replicators = look.stats.replication.iter().filter_map(|(cluster, own)| {
        let backlog = u64::try_from(own.replication_backlog).ok().filter(|backlog| *backlog > 0)?;
        let is_late = !own.connected || is_behind(backlog, own.msg_rate_out.or_zero());
        look.internal.as_ref().filter(|_| is_late)?.replicator_cursor(cluster)
    });
    subscriptions.map(|(name, _)| name.clone()).chain(replicators).collect()
}

impl Ages {
    /// While its cursor stands still, a backlog's first message stays the same.
    fn stands(&self, look: &Look, cursor: &str) -> bool {
        let then = self.published.get(cursor).and_then(|(then, _)| *then);
        then.is_some() && then == position(look, cursor)
    }

    /// Fills in the look's ages. It says whether that took a call.
    pub async fn fill_in(&mut self, client: &Client, part: &Partition, look: &mut Look) -> bool {
        let lagging = lagging(look);
        let is_due = self.read_at.is_none_or(|at| look.at >= at + AGES_FRESH_MS)
            && has_ledgers_to_show(part)
            && lagging.iter().any(|cursor| !self.stands(look, cursor));
        if is_due {
            let times = Api(client).backlog_times(&part.target(), &part.name).await;
            self.take(look, &times.unwrap_or_default());
        }
        for cursor in lagging {
            let as_of = if self.stands(look, &cursor) { Some(look.at) } else { self.read_at };
            let age = self.published.get(&cursor).zip(as_of);
            look.oldest.extend(age.map(|((_, time), at)| (cursor, at.saturating_sub(*time))));
        }
        is_due
    }

    fn take(&mut self, look: &Look, times: &TopicStats) {
        let of_subscriptions = times.subscriptions.iter();
        let of_subscriptions = of_subscriptions
            .map(|(name, own)| (name.clone(), own.earliest_msg_publish_time_in_backlog));
        // Pulsar gives no time for a replicator, only that of the cursor furthest behind.
        let slowest = look.internal.iter().flat_map(|own| own.cursors.values());
        let slowest =
            slowest.filter_map(|own| Position::parse(own.mark_delete_position.as_ref())).min();
        let of_replicators = look.stats.replication.keys().filter_map(|cluster| {
            let cursor = look.internal.as_ref()?.replicator_cursor(cluster)?;
            let is_slowest = position(look, &cursor) == slowest;
            is_slowest.then_some((cursor, times.earliest_msg_publish_time_in_backlogs))
        });
        let known = of_subscriptions.chain(of_replicators).filter(|(_, time)| *time > 0);
        let placed = |(cursor, time): (String, i64)| {
            let stood = position(look, &cursor);
            (cursor, (stood, time.unsigned_abs()))
        };
        *self = Self { read_at: Some(look.at), published: known.map(placed).collect() };
    }
}
