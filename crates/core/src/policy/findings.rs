//! Settings that defeat their purpose. Each rule looks at one explanation.

use super::explanation::{Finding, LevelReport, Severity, Standing};
use super::releases::{LASTING_GLOBALS, SEPARATE_SCOPES};
use super::replication::{self, Enforcer};
use super::spec::{Merge, Shape, is_true, number, text};
use super::{
    Explanation, Level, Settings, Source, auto_scale, catalogue, offload, resolve, wording,
};
use crate::internal::units::{self, capitalised};
use serde_json::Value;

type Rule = fn(&Settings, &Explanation) -> Option<Finding>;

const RULES: [Rule; 16] = [
    topics_cannot_load,
    deleted_from_cluster,
    quota_always_exceeded,
    retention_keeps_nothing,
    value_without_effect,
    quota_above_retention,
    age_quota_after_ttl,
    quota_never_checked,
    limit_never_reached,
    offload_without_driver,
    deletion_never_runs,
    auto_scale_invalid,
    scopes_share_a_slot,
    global_value_forgotten,
    replication_not_kept_up,
    properties_left_behind,
];

/// The worst first.
pub fn about(settings: &Settings, explanation: &Explanation) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        RULES.iter().filter_map(|rule| rule(settings, explanation)).collect();
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn warning(code: &'static str, headline: impl Into<String>, detail: String) -> Option<Finding> {
    Some(Finding { code, severity: Severity::Warning, headline: headline.into(), detail })
}

fn danger(code: &'static str, headline: &str, detail: String) -> Option<Finding> {
    warning(code, headline, detail).map(|finding| Finding { severity: Severity::Danger, ..finding })
}

/// The value that the levels read lead to, if the policy has this shape and is not switched off.
fn active(explanation: &Explanation, shape: Shape) -> Option<&Value> {
    let (value, _) = explanation.outcome.as_ref().filter(|_| explanation.policy.shape == shape)?;
    wording::amount(explanation.policy, value).map(|_| value)
}

fn other(settings: &Settings, key: &str) -> Option<Explanation> {
    Some(resolve::resolve(settings, catalogue::find(key).ok()?, None))
}

fn value_without_effect(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    // A namespace's value that Pulsar's own rule sets aside here still serves its other topics.
    let own_rule =
        explanation.outcome.as_ref().is_some_and(|(_, source)| *source == Source::System);
    let serves_others = own_rule && !matches!(explanation.policy.merge, Merge::OnlyIf(_));
    let report = explanation.levels.iter().find(|report| {
        let meant_for_this =
            report.level.is_topic() || (report.level == Level::Namespace && !serves_others);
        report.standing == Standing::Ignored && report.value.is_some() && meant_for_this
    })?;
    let reason = report.reason.as_deref()?;
    let written = explanation.level_text(report)?;
    let limited = active(explanation, explanation.policy.shape).is_some();
    let detail = match reason {
        resolve::NO_LIMIT | resolve::NEGATIVE if !limited => return None,
        resolve::NO_LIMIT => format!(
            "{reason}, so {written} does not lift the inherited limit. To lift it, set a very large rate."
        ),
        resolve::NEGATIVE => {
            format!("{reason}, so {written} does not lift the inherited limit. To lift it, set 0.")
        }
        _ if written == "0" => return None,
        _ => format!("It is {written}, but {reason}."),
    };
    warning(
        "no-effect",
        format!("{} has no effect", capitalised(report.level.value_name())),
        detail,
    )
}

fn topics_cannot_load(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let decides = |report: &&LevelReport| {
        matches!(report.standing, Standing::InForce | Standing::Merged | Standing::Presumed)
    };
    let value = explanation.levels.iter().find(decides)?.value.as_ref()?;
    let why = settings.why_unloadable(explanation.policy, value)?;
    danger("topics-cannot-load", "Topics cannot load", units::sentence(&why))
}

fn retention_keeps_nothing(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    let (value, _) =
        explanation.outcome.as_ref().filter(|_| explanation.policy.shape == Shape::Retention)?;
    let (minutes, megabytes) =
        (number(value, "retentionTimeInMinutes"), number(value, "retentionSizeInMB"));
    let (zero, meant) = match (minutes, megabytes) {
        (0, 0) => return None,
        (1.., 0) => ("size", format!("for {}", wording::seconds(minutes.saturating_mul(60)))),
        (0, 1..) => {
            ("time", format!("up to {}", units::exact_size(megabytes.saturating_mul(1 << 20))))
        }
        (_, 0) => ("size", "forever".to_owned()),
        (0, _) => ("time", "forever".to_owned()),
        _ => return None,
    };
    let detail = format!(
        "The {zero} is 0, which is reached at once, so acknowledged messages are not kept. To keep them {meant}, set the {zero} to -1."
    );
    warning("retention-keeps-nothing", "Retention keeps nothing", detail)
}

fn quota_always_exceeded(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    active(explanation, Shape::SizeQuota).filter(|quota| number(quota, "limitSize") == 0)?;
    let detail = "A size of 0 counts as reached even with no backlog. For no limit, set it to -1."
        .to_owned();
    danger("quota-always-exceeded", "This quota is always exceeded", detail)
}

fn quota_above_retention(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let (limit, kept, scale) = match explanation.policy.shape {
        Shape::SizeQuota => ("limitSize", "retentionSizeInMB", 1 << 20),
        Shape::AgeQuota => ("limitTime", "retentionTimeInMinutes", 60),
        _ => return None,
    };
    let quota = number(active(explanation, explanation.policy.shape)?, limit);
    let retention = other(settings, "retention")?;
    let kept = number(active(&retention, Shape::Retention)?, kept).saturating_mul(scale);
    let detail = format!(
        "Pulsar wants the quota below retention ({}), and can refuse a change to either while it is not. Raise retention, or lower the quota.",
        retention.text
    );
    warning("quota-above-retention", "The quota is not below retention", detail)
        .filter(|_| kept > 0 && quota >= kept)
}

fn age_quota_after_ttl(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let age = number(active(explanation, Shape::AgeQuota)?, "limitTime");
    let ttl = other(settings, "message-ttl")?;
    let sooner = number(active(&ttl, Shape::Seconds)?, "") < age && explanation.is_overridden();
    let detail = format!(
        "The TTL removes messages from the backlog after {}, before they are old enough for this quota.",
        ttl.text
    );
    warning("quota-after-ttl", "Messages expire before this quota", detail).filter(|_| sooner)
}

fn quota_never_checked(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    active(explanation, Shape::SizeQuota).or(active(explanation, Shape::AgeQuota))?;
    settings.broker.as_ref().ok().filter(|broker| !broker.is_on("backlogQuotaCheckEnabled"))?;
    let detail = "With backlogQuotaCheckEnabled=false, nothing is dropped and connected producers go on. Only a producer that connects can be stopped.";
    warning("quota-never-checked", "The broker runs no quota check", detail.to_owned())
}

fn limit_never_reached(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let outer = match explanation.key() {
        "max-consumers-per-subscription" => "max-consumers",
        "max-unacked-messages-per-consumer" => "max-unacked-messages-per-subscription",
        _ => return None,
    };
    let outer = other(settings, outer).filter(|_| explanation.is_overridden())?;
    let limit = |explanation: &Explanation| {
        active(explanation, explanation.policy.shape).map(|value| number(value, ""))
    };
    let detail = format!("{} is {}, which is reached first.", outer.policy.title, outer.text);
    let above = limit(explanation)? > limit(&outer)?;
    warning("limit-never-reached", "This limit is never reached", detail).filter(|_| above)
}

fn offload_without_driver(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    active(explanation, Shape::Offload)
        .filter(|value| explanation.certain && text(value, offload::DRIVER).is_empty())?;
    let detail =
        "A threshold is set, but no level names a driver, so all data stays on the bookies."
            .to_owned();
    warning("offload-without-driver", "Nothing is offloaded", detail)
}

fn deletion_never_runs(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    active(explanation, Shape::Inactivity)?;
    let default =
        explanation.levels.iter().find(|report| report.level == Level::Broker)?.value.as_ref()?;
    let detail = "A broker that starts with brokerDeleteInactiveTopicsEnabled=false never looks for idle topics, whatever a namespace or topic sets.";
    warning("deletion-never-runs", "The broker may never check", detail.to_owned())
        .filter(|_| !is_true(default, "deleteWhileInactive"))
}

fn auto_scale_invalid(_: &Settings, explanation: &Explanation) -> Option<Finding> {
    let (_, why) = auto_scale::problem(active(explanation, Shape::AutoScale)?)?;
    let detail = format!("The levels do not fit together: {why}. Pulsar then scales nothing.");
    warning("auto-scale-invalid", "Segments are not split or merged", detail)
}

fn deleted_from_cluster(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let listed = wording::names(
        explanation.value().filter(|_| explanation.key() == "replication-clusters")?,
    );
    let allowed = wording::names(settings.namespace.as_ref().ok()?.field("allowed_clusters"));
    let cluster = settings.cluster.as_ref()?;
    let omitted = !listed.is_empty() && !listed.contains(cluster) && !allowed.contains(cluster);
    let detail = format!(
        "The list omits {cluster}, so a broker here deletes the topic and its data as soon as it loads it."
    );
    danger("deleted-from-cluster", "This cluster is not listed", detail).filter(|_| omitted)
}

fn topic_value(explanation: &Explanation, level: Level) -> Option<&Value> {
    explanation.levels.iter().find(|report| report.level == level)?.value.as_ref()
}

fn scopes_share_a_slot(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let version = settings.version.filter(|version| !version.has(SEPARATE_SCOPES.since))?;
    let has_record = |level| {
        settings
            .topic
            .values
            .iter()
            .any(|((_, at), reading)| *at == level && reading.value().is_some())
    };
    let shared = matches!(
        explanation.policy.merge,
        Merge::FirstSkippingGlobal | Merge::Fields | Merge::BrokerFills(_)
    );
    let rival = match (
        topic_value(explanation, Level::TopicLocal),
        topic_value(explanation, Level::TopicGlobal),
    ) {
        _ if shared => return None,
        (Some(local), Some(global)) if local != global => {
            wording::describe(explanation.policy, global)
        }
        (Some(_), None) if has_record(Level::TopicGlobal) => "the inherited value".to_owned(),
        (None, Some(_)) if has_record(Level::TopicLocal) => "the inherited value".to_owned(),
        _ => return None,
    };
    let detail = format!(
        "Pulsar {version} keeps a topic's local and global policies in one slot, and the record written last replaces the other. It may enforce {rival}. Fixed in 3.0.12, 3.3.7, 4.0.5 and 4.1: {}",
        SEPARATE_SCOPES.source
    );
    warning("scopes-share-a-slot", format!("This broker may enforce {rival}"), detail)
}

fn global_value_forgotten(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let version = settings.version.filter(|version| {
        !version.has(LASTING_GLOBALS.since) && explanation.source() == Source::TopicGlobal
    })?;
    let detail = format!(
        "Pulsar {version} can forget a global value when the topic is unloaded. Fixed in 3.0.13, 3.3.8, 4.0.6 and 4.1: {}",
        LASTING_GLOBALS.source
    );
    warning("global-value-forgotten", "This broker may forget the value", detail)
}

fn replication_not_kept_up(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let idle = matches!(settings.enforcer, Enforcer::Pulsarscope { reconciles: Some(false), .. });
    let detail = format!(
        "This gateway runs no reconciler, so a subscription that is created or reset later stays unmarked unless one runs elsewhere. Start it with --reconcile, or run `{}` regularly.",
        replication::reconcile_command(settings.subject.namespace())
    );
    warning("no-reconciler", "Nothing here marks new subscriptions", detail).filter(|_| {
        idle && explanation.key() == replication::KEY && replication::forces(explanation)
    })
}

fn properties_left_behind(settings: &Settings, explanation: &Explanation) -> Option<Finding> {
    let policies = settings.namespace.as_ref().ok().filter(|_| {
        settings.enforcer == Enforcer::Broker && explanation.key() == replication::KEY
    })?;
    let topic = settings.subject.topic();
    let kept = replication::property_reading(policies, topic).value()?.clone();
    let detail = format!(
        "The property {} says {kept}, but this broker has the policy itself and does not read it. Set the value again, and remove the property.",
        replication::property(topic)
    );
    warning("property-left-behind", "A value that pulsarscope kept no longer counts", detail)
}
