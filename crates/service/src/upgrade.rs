//! What a later release of Pulsar would change for this cluster.

use pulsarscope_client::call::Call;
use pulsarscope_client::capabilities::Configuration;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::upgrade::{Change, Kind, Upgrade};
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_core::internal::version::Version;
use pulsarscope_survey::{Survey, Surveyor};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

pub const CAVEAT: &str = "Pulsar does not show whether a value at its old default is written in broker.conf. If it is, and you keep the file, it stays.";

#[derive(Debug, Serialize)]
pub struct Affected {
    #[serde(flatten)]
    pub change: Change,
    pub brokers: BTreeSet<String>,
    /// Empty for what holds for a whole broker.
    pub namespaces: BTreeSet<NamespaceName>,
}

#[derive(Debug, Default, Serialize)]
pub struct Outlook {
    /// What must be dealt with comes first.
    pub changes: Vec<Affected>,
    /// The brokers that run an older release.
    pub brokers: Vec<String>,
    /// What was not compared, as sentences.
    pub gaps: Vec<String>,
}

impl Affected {
    /// Whom it concerns, of so many brokers that are to be upgraded.
    pub fn whom(&self, brokers: usize) -> String {
        let names = Vec::from_iter(self.namespaces.iter().map(ToString::to_string));
        match names.len() {
            0 if self.brokers.len() == brokers => "every broker".to_owned(),
            0 => short_list(&Vec::from_iter(self.brokers.iter().cloned())),
            1..=3 => short_list(&names),
            many => plural(many, "namespace"),
        }
    }
}

impl Outlook {
    pub fn has_obstacle(&self) -> bool {
        self.changes.iter().any(|own| own.change.kind == Kind::Obstacle)
    }
}

/// Each broker with its release and its settings.
fn running(survey: &Survey, gaps: &mut Vec<String>) -> Vec<(String, Version, Configuration)> {
    let (mut known, mut unread) = (Vec::new(), Vec::new());
    for (_, broker) in survey.live_brokers() {
        match broker.release().zip(broker.running.settings.clone()) {
            Some((release, settings)) => known.push((broker.id.clone(), release, settings)),
            None => unread.push(broker.id.clone()),
        }
    }
    if !unread.is_empty() {
        gaps.push(format!("The version and settings of {} were not read.", short_list(&unread)));
    }
    known
}

pub async fn outlook(client: &Client, surveyor: &Surveyor, to: Version) -> Result<Outlook, Error> {
    let overrides = client.value(&Target::Service, &Call::new(routes::DYNAMIC_VALUES)).await?;
    let overridden =
        Vec::from_iter(overrides.as_object().into_iter().flatten().map(|(key, _)| key.clone()));
    surveyor.refresh_releases().await;
    let (survey, mut outlook) = (surveyor.survey(), Outlook::default());
    let mut brokers = running(&survey, &mut outlook.gaps);
    if brokers.is_empty() {
        let why = "no broker has told its version and settings; behind a proxy, give their addresses with --broker-url";
        return Err(Error::new(ErrorKind::Unreachable, why));
    }
    brokers.retain(|(_, from, _)| *from < to);
    let listed = || survey.namespaces.iter().filter(|(name, own)| own.listed && !name.is_system());
    let unread =
        listed().filter(|(_, own)| own.policies.is_none()).map(|(name, _)| name.to_string());
    let unread = Some(Vec::from_iter(unread)).filter(|names| !names.is_empty());
    outlook.gaps.extend(
        unread.map(|names| format!("The policies of {} were not read.", short_list(&names))),
    );

    let mut all = BTreeMap::<Change, (BTreeSet<String>, BTreeSet<NamespaceName>)>::new();
    let mut compared = BTreeSet::new();
    for (id, from, running) in &brokers {
        let upgrade = Upgrade { from: *from, to, running, overridden: &overridden };
        let own = upgrade.of_broker();
        for change in &own {
            all.entry(change.clone()).or_default().0.insert(id.clone());
        }
        // Brokers with the same changes give the namespaces the same.
        if !compared.insert((*from, own)) {
            continue;
        }
        for (name, settings) in
            listed().filter_map(|(name, _)| Some((name, survey.settings_of(name)?)))
        {
            for change in upgrade.of_namespace(&settings) {
                all.entry(change).or_default().1.insert(name.clone());
            }
        }
    }
    let affected = |(change, (brokers, namespaces))| Affected { change, brokers, namespaces };
    outlook.changes = all.into_iter().map(affected).collect();
    outlook.brokers = brokers.into_iter().map(|(id, ..)| id).collect();
    Ok(outlook)
}
