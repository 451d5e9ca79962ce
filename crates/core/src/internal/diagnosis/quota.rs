//! Producers that a backlog quota holds, or soon will.

use super::wording::change;
use super::{Case, Finding, Look, MIN_GAP_MS, Severity, Stage};
use crate::internal::policy::{number, text};
use crate::internal::stats::is_internal_cursor;
use crate::internal::units::{age, size};
use crate::policy::Explanation;

/// A quota is worth a warning when this much of it is used, or so little time is left.
const NEAR: f64 = 0.8;
const SOON_S: u64 = 3600;

/// One partition's backlog against one quota.
pub struct Pressure<'a> {
    look: &'a Look,
    quota: Explanation,
    used: String,
    share: f64,
    pub laggard: &'a str,
    /// `None` if the backlog does not grow, or has been seen only once.
    pub seconds_left: Option<u64>,
}

impl<'a> Pressure<'a> {
    pub fn worst(case: &Case<'a>) -> Option<Self> {
        let quotas =
            ["backlog-quota-size", "backlog-quota-age"].map(|key| case.settings.explain(key).ok());
        let each = case.looks.iter().flat_map(|(look, earlier)| {
            quotas.iter().flatten().filter_map(|quota| Self::of(look, *earlier, quota))
        });
        each.min_by_key(|pressure| {
            (
                pressure.seconds_left.unwrap_or(u64::MAX),
                std::cmp::Reverse((pressure.share * 1000.0) as u64),
            )
        })
    }

    fn of(look: &'a Look, earlier: Option<&Look>, quota: &Explanation) -> Option<Self> {
        let by_age = quota.key() == "backlog-quota-age";
        let limit = Some(number(
            &quota.outcome.as_ref()?.0,
            if by_age { "limitTime" } else { "limitSize" },
        ))
        .filter(|limit| *limit > 0)? as f64;
        let measure = |look: &Look| {
            if by_age {
                look.stats.oldest_backlog_message_age_seconds
            } else {
                look.stats.backlog_size
            }
            .filter(|used| *used > 0)
        };
        let durable = look.stats.subscriptions.iter().filter(|(name, own)| {
            own.msg_backlog > 0 && own.is_durable != Some(false) && !is_internal_cursor(name)
        });
        let oldest = |name: &String| {
            by_age && look.stats.oldest_backlog_message_subscription_name.as_ref() == Some(name)
        };
        let (laggard, own) =
            durable.max_by_key(|(name, own)| (oldest(name), own.backlog_size, own.msg_backlog))?;
        let used = measure(look)? as f64;
        // The broker's size moves in steps even when all is well, so the laggard must be growing too.
        let earlier = earlier.filter(|earlier| look.at >= earlier.at + MIN_GAP_MS);
        let growth = earlier.and_then(|earlier| {
            let before =
                earlier.stats.subscriptions.get(laggard).filter(|before| before.msg_backlog > 0)?;
            let grows =
                own.msg_backlog > before.msg_backlog.saturating_add(10) || own.consumers.is_empty();
            Some((used - measure(earlier)? as f64) * 1000.0 / (look.at - earlier.at) as f64)
                .filter(|growth| grows && *growth > 0.0)
        });
        Some(Self {
            look,
            quota: quota.clone(),
            used: if by_age { format!("{} old", age(used as u64 * 1000)) } else { size(used) },
            share: used / limit,
            laggard,
            seconds_left: if used >= limit {
                Some(0)
            } else {
                growth.map(|growth| ((limit - used) / growth).ceil() as u64)
            },
        })
    }

    pub fn stops_producers(&self) -> bool {
        let action = self.quota.outcome.as_ref().map(|(quota, _)| text(quota, "policy"));
        self.seconds_left == Some(0) && action != Some("consumer_backlog_eviction")
    }

    pub fn finding(&self, case: &Case<'_>) -> Option<Finding> {
        let action = match text(&self.quota.outcome.as_ref()?.0, "policy") {
            "consumer_backlog_eviction" => "messages are dropped",
            "producer_exception" => "producers are refused",
            _ => "producers are held",
        };
        let (code, severity, headline) = match self.seconds_left {
            Some(0) => (
                "quota-reached",
                Severity::Danger,
                format!("The backlog quota is reached: {action}"),
            ),
            Some(left @ ..SOON_S) => (
                "quota-soon",
                Severity::Warning,
                format!("In about {}, {action}", age(left * 1000)),
            ),
            _ if self.share >= NEAR => (
                "quota-soon",
                Severity::Warning,
                format!("Near the backlog quota, at which {action}"),
            ),
            _ => return None,
        };
        let index = self.look.name.part_number();
        let evidence = format!(
            "The backlog{} is {}, {}% of the quota. {} Furthest behind is {}.",
            index
                .map(|index| format!(" of {} {index}", self.look.name.part_noun()))
                .unwrap_or_default(),
            self.used,
            (self.share * 100.0) as u64,
            self.quota.sentence(),
            self.laggard
        );
        let fix = format!("Get {} to catch up, or raise the quota.", self.laggard);
        Some(Finding {
            subscription: Some(self.laggard.to_owned()),
            partitions: index.into_iter().collect(),
            remedy: Some(change(&self.quota)),
            backlog: self
                .look
                .stats
                .subscriptions
                .get(self.laggard)
                .map_or(0, |own| own.msg_backlog.unsigned_abs()),
            quota_in_seconds: self.seconds_left,
            stops_producers: self.stops_producers(),
            ..Finding::new(code, severity, headline, evidence, fix)
                .about(case.topic)
                .at(Stage::Producers)
        })
    }
}
