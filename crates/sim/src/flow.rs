//! How far each producer and subscription has got, as a function of the topic and the time.

use crate::cluster::Cluster;
use crate::namespace::Part;
use crate::topic::{Move, Sent, Subscription, Trouble, mix};
use pulsarscope_core::internal::policy::{Subject, number, text};

/// How long the topics have been running when the simulator starts.
const HEAD_START_S: f64 = 1500.0;
/// How long a cured subscription takes to catch up.
const CATCH_UP_S: f64 = 20.0;
/// Messages a second, in a redelivery loop.
pub const REDELIVERIES: f64 = 20.0;

/// One partition at this instant.
pub struct Flow<'a> {
    cluster: &'a Cluster,
    part: &'a Part<'a>,
    mean: f64,
    /// For how long producers have written.
    pub seconds: f64,
    /// Whether the backlog quota has stopped them.
    pub held: bool,
}

impl<'a> Flow<'a> {
    pub fn new(cluster: &'a Cluster, part: &'a Part<'a>) -> Self {
        let mean = part.topic.mean_rate(part.name.part_number());
        let seconds = HEAD_START_S + (cluster.now - cluster.started) as f64 / 1000.0;
        let abandoned = mean > 0.0 && part.topic.subscriptions.iter().any(|own| own.consumers == 0);
        let full_after = abandoned
            .then(|| holding_quota(cluster, part))
            .flatten()
            .map(|bytes| (bytes / part.topic.message_size + 1.0).ceil() / mean);
        let held = full_after.is_some_and(|full| seconds >= full);
        Self {
            cluster,
            part,
            mean,
            seconds: full_after.map_or(seconds, |full| seconds.min(full)),
            held,
        }
    }

    pub fn index(&self) -> u32 {
        self.part.name.part_number().unwrap_or(0)
    }

    /// Messages a second, swinging gently about the mean.
    pub fn rate_in(&self) -> f64 {
        let chance = mix(self.part.hash);
        let phase = (self.cluster.now - self.cluster.started) as f64
            / f64::from(3000 + chance % 5000)
            + f64::from(chance >> 20);
        if self.held {
            0.0
        } else {
            (self.mean * (1.0 + 0.15 * phase.sin()) * 100.0).round() / 100.0
        }
    }

    pub fn written(&self) -> u64 {
        self.part.topic.history + (self.mean * self.seconds) as u64 + self.sent().len() as u64
    }

    fn sent(&self) -> &[Sent] {
        self.part.topic.sent.get(&self.index()).map_or(&[], |all| all)
    }

    /// The entry if it was sent to the binary port, or else its number among those that are made up.
    pub fn origin(&self, entry: u64) -> Result<&Sent, u64> {
        let before = self.sent().partition_point(|own| own.number < entry);
        self.sent().get(before).filter(|own| own.number == entry).ok_or(entry - before as u64)
    }

    /// When an entry was published, in milliseconds.
    pub fn published(&self, entry: u64) -> u64 {
        let entry = match self.origin(entry) {
            Ok(sent) => return sent.content.metadata.publish_time,
            Err(made_up) => made_up,
        };
        let seconds = (entry as f64 - self.part.topic.history as f64)
            / if self.mean > 0.0 { self.mean } else { 1.0 };
        (self.cluster.started as f64 + (seconds - HEAD_START_S) * 1000.0) as u64
    }

    /// How many entries are older than a time.
    pub fn written_before(&self, time: u64) -> u64 {
        let (mut low, mut high) = (0, self.written());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if self.published(middle) < time { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    /// The move of a cursor to behind so many entries.
    pub fn moving_to(&self, acknowledged: u64) -> Move {
        let acknowledged = acknowledged.min(self.written());
        Move { at: self.cluster.now, acknowledged, lag: self.written() - acknowledged }
    }

    pub fn acknowledged(&self, subscription: &Subscription) -> u64 {
        self.written().saturating_sub(self.lag(subscription))
    }

    fn lag_since(&self, subscription: &Subscription, moved: Move) -> u64 {
        let seconds = (self.cluster.now - moved.at) as f64 / 1000.0;
        match subscription.consumers > 0 && self.trouble(subscription).is_none() {
            true => (moved.lag as f64 * (1.0 - seconds / CATCH_UP_S)) as u64,
            false => self.written().saturating_sub(
                moved.acknowledged + (self.mean * self.pace(subscription) * seconds) as u64,
            ),
        }
    }

    /// The trouble that a subscription still has on this partition.
    pub fn trouble(&self, subscription: &Subscription) -> Option<Trouble> {
        let is_skipped = subscription.trouble == Some(Trouble::Redelivering)
            && subscription.moved.contains_key(&self.index());
        let is_over = is_skipped || subscription.cured.contains_key(&self.index());
        self.began_with(subscription).filter(|_| !is_over)
    }

    fn began_with(&self, subscription: &Subscription) -> Option<Trouble> {
        subscription.trouble.filter(
            |trouble| !matches!(trouble, Trouble::Stalled(Some(only)) if *only != self.index()),
        )
    }

    /// The share of the incoming rate that it kept up with before any cure.
    fn pace(&self, subscription: &Subscription) -> f64 {
        match self.began_with(subscription) {
            _ if subscription.consumers == 0 => 0.0,
            None | Some(Trouble::Estimate | Trouble::Delayed) => 1.0,
            Some(Trouble::Slow | Trouble::HotKey) => 0.7,
            Some(Trouble::Throttled(limit)) => (f64::from(limit) / self.mean).min(1.0),
            Some(_) => 0.0,
        }
    }

    /// Entries that it has not acknowledged.
    pub fn lag(&self, subscription: &Subscription) -> u64 {
        if let Some(moved) = subscription.moved.get(&self.index()) {
            return self.lag_since(subscription, *moved);
        }
        let acknowledged = (self.mean * self.pace(subscription) * self.seconds) as u64;
        let lag = ((self.mean * self.seconds) as u64).saturating_sub(acknowledged);
        match subscription.cured.get(&self.index()) {
            _ if !self.part.name.is_persistent() => 0,
            _ if self.trouble(subscription) == Some(Trouble::Delayed) => 240,
            _ if self.trouble(subscription) == Some(Trouble::Redelivering) => 40,
            Some(at) => {
                (lag as f64 * (1.0 - (self.cluster.now - at) as f64 / 1000.0 / CATCH_UP_S)) as u64
            }
            None if self.pace(subscription) == 0.0 => lag + self.sent().len() as u64,
            None => lag,
        }
    }

    /// As the broker counts it, with what is in flight.
    pub fn backlog(&self, subscription: &Subscription) -> u64 {
        let flowing = self.part.name.is_persistent()
            && self.rate_out(subscription) > 0.0
            && self.trouble(subscription).is_none();
        let miscounted = if self.trouble(subscription) == Some(Trouble::Estimate) { 3 } else { 0 };
        let singly = subscription.acknowledged_singly.get(&self.index()).map_or(0, |all| all.len());
        self.lag(subscription).saturating_sub(singly as u64)
            + miscounted
            + if flowing { (self.rate_in() / 50.0) as u64 } else { 0 }
    }

    pub fn rate_out(&self, subscription: &Subscription) -> f64 {
        match self.trouble(subscription) {
            Some(Trouble::Throttled(limit)) => f64::from(limit),
            Some(Trouble::Redelivering) => REDELIVERIES,
            None if subscription.cured.contains_key(&self.index()) => {
                self.rate_in()
                    + if self.lag(subscription) > 0 {
                        self.mean * self.seconds / CATCH_UP_S
                    } else {
                        0.0
                    }
            }
            _ => self.rate_in() * self.pace(subscription),
        }
    }
}

/// Whether a limit on the topic or its resource group is no higher than what it takes in.
pub fn is_throttled(cluster: &Cluster, part: &Part<'_>) -> bool {
    let settings = part
        .topic
        .is_eager
        .then(|| cluster.settings(Subject::Topic(part.name.base()), Some(&part.topic)));
    let Some(Ok(settings)) = settings else { return false };
    let own = settings.explain("publish-rate").ok();
    let own = own.and_then(|policy| Some(number(policy.value()?, "publishThrottlingRateInMsg")));
    let group = settings.resource_group_name().and_then(|name| cluster.resource_groups.get(name));
    let shared = group
        .map(|group| number(group, "publishRateInMsgs") / i64::from(part.topic.partitions.max(1)));
    own.into_iter().chain(shared).any(|limit| limit > 0 && limit as f64 <= 1.2 * part.topic.rate)
}

/// The size of a quota that stops producers.
fn holding_quota(cluster: &Cluster, part: &Part<'_>) -> Option<f64> {
    let settings = cluster.settings(Subject::Topic(part.name.base()), Some(&part.topic)).ok()?;
    let quota = settings.explain("backlog-quota-size").ok()?.value()?.clone();
    let limit = number(&quota, "limitSize");
    (limit > 0 && text(&quota, "policy") != "consumer_backlog_eviction").then_some(limit as f64)
}
