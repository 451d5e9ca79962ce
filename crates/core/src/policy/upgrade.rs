//! What a later release of Pulsar would change for one broker and its namespaces.

use super::releases::{BEHAVIOURS, Behaviour};
use super::{BrokerConfig, Settings, catalogue};
use crate::internal::version::Version;
use serde::Serialize;
use std::collections::BTreeMap;

/// The releases whose defaults and behaviour the tests know.
pub const RELEASES: [Version; 5] =
    [Version(2, 10, 4), Version(3, 0, 7), Version(4, 0, 8), Version(4, 2, 4), Version(5, 0, 1)];

/// Reads a release such as `5.0` or `4.2.4`. A line alone stands for the release that was tested.
pub fn target(text: &str) -> Result<Version, String> {
    let lines = || RELEASES.map(line).join(", ");
    let version = Version::parse(text)
        .ok_or_else(|| format!("`{text}` is not a release; give one of {}", lines()))?;
    let tested = RELEASES.into_iter().find(|own| line(*own) == line(version));
    let tested = tested.ok_or_else(|| {
        format!("Pulsar {} is not known here; give one of {}", line(version), lines())
    })?;
    Ok(if text.matches('.').count() > 1 { version } else { tested })
}

/// `4.2` for 4.2.4.
pub fn line(version: Version) -> String {
    format!("{}.{}", version.0, version.1)
}

/// A broker setting whose default changed, and that an operator would notice.
pub struct NewDefault {
    pub key: &'static str,
    pub old: &'static str,
    pub new: &'static str,
    /// The first of the known lines with the new default.
    pub line: Version,
    meaning: &'static str,
}

const fn changed(
    line: Version,
    key: &'static str,
    [old, new]: [&'static str; 2],
    meaning: &'static str,
) -> NewDefault {
    NewDefault { key, old, new, line, meaning }
}

const V3_0: Version = Version(3, 0, 0);
const V4_0: Version = Version(4, 0, 0);
const V4_2: Version = Version(4, 2, 0);
const V5_0: Version = Version(5, 0, 0);
const ON: [&str; 2] = ["false", "true"];
const OFF: [&str; 2] = ["true", "false"];
const AVERAGE: &str = "org.apache.pulsar.broker.loadbalance.impl.AvgShedder";

/// From each release's `ServiceConfiguration`. The proofs hold this list against running brokers.
#[rustfmt::skip]
pub const DEFAULTS: &[NewDefault] = &[
    changed(V3_0, "systemTopicEnabled", ON, "Each namespace in use gets a topic __change_events."),
    changed(V3_0, "topicLevelPoliciesEnabled", ON, "Topics can have policies of their own."),
    changed(V4_0, "topicCompactionRetainNullKey", OFF, "Compaction drops the messages that have no key."),
    changed(V4_0, "loadBalancerDirectMemoryResourceWeight", ["1.0", "0.0"], "Direct memory no longer counts as load."),
    changed(V4_0, "bookkeeperClientReorderReadSequenceEnabled", ON, "Reads avoid slow bookies."),
    changed(V4_2, "acknowledgmentAtBatchIndexLevelEnabled", ON, "Brokers keep track of single messages within a batch."),
    changed(V4_2, "managedLedgerPersistIndividualAckAsLongArray", ON, "Gaps in acknowledgements are saved in a newer form, which matters for a downgrade."),
    changed(V4_2, "replicatedSubscriptionsSnapshotMaxCachedPerSubscription", ["10", "30"], "Replicated subscriptions keep more snapshots."),
    changed(V5_0, "defaultNumberOfNamespaceBundles", ["4", "32"], "A new namespace gets 32 bundles. Those that exist keep theirs."),
    changed(V5_0, "loadBalancerLoadSheddingStrategy", ["org.apache.pulsar.broker.loadbalance.impl.ThresholdShedder", AVERAGE], "Load moves from the busiest broker to the idlest."),
    changed(V5_0, "loadBalancerLoadPlacementStrategy", ["org.apache.pulsar.broker.loadbalance.impl.LeastLongTermMessageRate", AVERAGE], "A new bundle goes to a broker by chance, not to the least loaded."),
    changed(V5_0, "loadBalancerDistributeBundlesEvenlyEnabled", OFF, "A namespace's bundles are no longer spread evenly by number."),
    changed(V5_0, "maxUnloadPercentage", ["0.2", "0.5"], "One round of shedding moves more load."),
    changed(V5_0, "managedLedgerMaxUnackedRangesToPersist", ["10000", "200000"], "Far more gaps in acknowledgements survive an unload."),
    changed(V5_0, "managedLedgerMaxUnackedRangesToPersistInMetadataStore", ["1000", "200000"], "More of those gaps are saved in the metadata store."),
    changed(V5_0, "managedLedgerInfoCompressionType", ["NONE", "LZ4"], "Topics' metadata is compressed."),
    changed(V5_0, "managedCursorInfoCompressionType", ["NONE", "LZ4"], "Cursors' metadata is compressed."),
    changed(V5_0, "dispatcherMaxReadBatchSize", ["100", "500"], "Dispatchers read more entries at a time."),
    changed(V5_0, "keySharedLookAheadMsgInReplayThresholdPerConsumer", ["2000", "4000"], "Key_Shared looks further past blocked keys."),
    changed(V5_0, "keySharedLookAheadMsgInReplayThresholdPerSubscription", ["20000", "40000"], "Key_Shared looks further past blocked keys."),
    changed(V5_0, "enableShadowTopics", OFF, "Shadow topics no longer load or get messages, unless this new setting is switched on."),
    changed(V5_0, "tlsHostnameVerificationEnabled", ON, "A broker refuses another whose certificate does not name its host."),
    changed(V5_0, "authenticateOriginalAuthData", ON, "A proxy must forward its clients' credentials."),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It must be dealt with first.
    Obstacle,
    /// What a policy enforces.
    Value,
    Behaviour,
    Default,
    NewPolicy,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Obstacle => "obstacle",
            Self::Value => "effective value",
            Self::Behaviour => "behaviour",
            Self::Default => "default",
            Self::NewPolicy => "new policy",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub kind: Kind,
    /// Of a policy or a broker setting.
    pub key: &'static str,
    pub from: String,
    pub to: String,
    pub meaning: String,
    /// Where Pulsar's source shows it.
    pub source: Option<&'static str>,
}

impl Change {
    fn new(kind: Kind, key: &'static str, from: &str, to: &str, meaning: &str) -> Self {
        let [from, to, meaning] = [from, to, meaning].map(str::to_owned);
        Self { kind, key, from, to, meaning, source: None }
    }
}

/// One broker's way to a later release.
pub struct Upgrade<'a> {
    pub from: Version,
    pub to: Version,
    /// What it runs with. Pulsar does not say which of it is written in `broker.conf`.
    pub running: &'a BTreeMap<String, String>,
    /// Dynamic settings outlast an upgrade.
    pub overridden: &'a [String],
}

impl Upgrade<'_> {
    /// For a setting that came later, what the broker acts as if it had.
    fn value_of(&self, key: &str) -> Option<&str> {
        let assumed = || Some(catalogue::settings().find(|own| own.key == key)?.default);
        self.running.get(key).map(String::as_str).or_else(assumed)
    }

    /// Those that the broker has at the older default.
    fn defaults(&self) -> impl Iterator<Item = &'static NewDefault> {
        DEFAULTS.iter().filter(|own| {
            (self.from < own.line && own.line <= self.to)
                && self.value_of(own.key) == Some(own.old)
                && !self.overridden.iter().any(|key| key == own.key)
        })
    }

    /// What changes whatever its namespaces set.
    pub fn of_broker(&self) -> Vec<Change> {
        let short = |value: &'static str| {
            value.strip_prefix("org.apache.pulsar.broker.loadbalance.impl.").unwrap_or(value)
        };
        let defaults = self.defaults().map(|own| {
            Change::new(Kind::Default, own.key, short(own.old), short(own.new), own.meaning)
        });
        let is_crossed = |own: &&Behaviour| !self.from.has(own.since) && self.to.has(own.since);
        let behaviours = BEHAVIOURS.iter().filter(is_crossed).map(|own| Change {
            source: Some(own.source),
            ..Change::new(Kind::Behaviour, own.subject, "", "", own.afterwards)
        });
        defaults.chain(behaviours).collect()
    }

    /// What changes for the topics of a namespace that set nothing themselves.
    pub fn of_namespace(&self, settings: &Settings) -> Vec<Change> {
        let running = BrokerConfig::from_runtime(self.running.clone());
        let upgraded = self.defaults().fold(running.clone(), |all, own| all.with(own.key, own.new));
        let explained = |version, config| {
            Settings { version: Some(version), ..settings.clone() }
                .with_broker(config)
                .explain_all()
        };
        let pairs = explained(self.from, running).into_iter().zip(explained(self.to, upgraded));
        let differing = pairs.filter(|(now, then)| now.text != then.text);
        let mut changes: Vec<Change> = differing
            .map(|(now, then)| match now.needs {
                Some(_) => Change::new(Kind::NewPolicy, now.key(), "", &then.text, then.sentence()),
                None => Change::new(Kind::Value, now.key(), &now.text, &then.text, then.sentence()),
            })
            .collect();
        if settings.subject.namespace().is_v1() && self.from < V4_2 && V4_2 <= self.to {
            let why = "Pulsar 4.2 and later refuse topics whose namespace has a cluster in its name. Move them first.";
            changes.push(Change::new(Kind::Obstacle, "v1 names", "", "", why));
        }
        changes
    }
}
