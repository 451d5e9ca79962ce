//! How a Key_Shared subscription's keys and messages divide among its consumers.

use super::gained;
use crate::internal::stats::{ConsumerStats, SubscriptionStats};

/// A consumer that gets less than this is not told from a slow one.
const HOT_SHARE: f64 = 0.6;
/// Fewer messages are too few to divide.
const SAMPLE: f64 = 20.0;

/// The consumer that one key, or a few, keep busy.
pub struct HotKey<'a> {
    pub consumer: &'a ConsumerStats,
    pub of_messages: f64,
    pub of_hashes: f64,
}

fn shares(amounts: Vec<f64>, least: f64) -> Option<Vec<f64>> {
    let total: f64 = amounts.iter().sum();
    (total > least).then(|| amounts.iter().map(|amount| amount / total).collect())
}

/// Each consumer's share of the hash range.
pub fn hash_shares(own: &SubscriptionStats) -> Option<Vec<f64>> {
    let width = |consumer: &ConsumerStats| {
        consumer.hash_ranges().iter().map(|[low, high]| *high as f64 - *low as f64 + 1.0).sum()
    };
    shares(own.consumers.iter().map(width).collect(), 0.0)
}

/// Each consumer's share of what was delivered in the broker's last period.
pub fn traffic_shares(own: &SubscriptionStats) -> Option<Vec<f64>> {
    shares(own.consumers.iter().map(|consumer| consumer.msg_rate_out.or_zero()).collect(), 0.0)
}

pub fn hot<'a>(own: &'a SubscriptionStats, before: &SubscriptionStats) -> Option<HotKey<'a>> {
    let consumers = own.consumers.len() as f64;
    (own.kind.as_deref() == Some("Key_Shared") && consumers > 1.0).then_some(())?;
    // A consumer asks for hundreds of messages at a time, so a few seconds show little of it.
    let recent = || {
        let delivered = own.consumers.iter().zip(&before.consumers).map(|(now, then)| {
            let more = gained(now.msg_out_counter, then.msg_out_counter);
            more.filter(|_| now.address == then.address).map(|more| more as f64)
        });
        shares(delivered.collect::<Option<_>>()?, SAMPLE)
    };
    let of_messages = traffic_shares(own).or_else(recent)?;
    let (index, of_messages) =
        of_messages.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let of_hashes = hash_shares(own).and_then(|all| all.get(index).copied());
    let of_hashes = of_hashes.unwrap_or(1.0 / consumers);
    let is_hot = of_messages >= HOT_SHARE && of_messages >= 1.45 * of_hashes;
    is_hot.then_some(HotKey { consumer: own.consumers.get(index)?, of_messages, of_hashes })
}
