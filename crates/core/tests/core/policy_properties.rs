use proptest::prelude::*;
use pulsarscope_core::internal::policy::{
    CATALOGUE, Kind, Merge, Place, Policy, Reading, Standing, describe,
};
use pulsarscope_core::policy::{BrokerConfig, Level, NamespacePolicies, Settings, Source};
use serde_json::{Value, json};

/// A value of the policy's shape, from numbers that include the extremes.
fn value(policy: &Policy, seed: u8) -> Value {
    let part = |index: usize, kind: Kind| {
        let choice = usize::from(seed) / (index * 3 + 1);
        match kind {
            Kind::Int => [-1, 0, 1, 500, i32::MAX][choice % 5].into(),
            Kind::Long => [-1, 0, 4096, 9_000_000, i64::MAX][choice % 5].into(),
            Kind::Float => [-1.0, 0.0, 2.5][choice % 3].into(),
            Kind::Flag => json!(choice.is_multiple_of(2)),
            Kind::Text => ["aws-s3", "b"][choice % 2].into(),
            Kind::Choice(words) => json!(words[words.len() - 1 - choice % 2]),
            Kind::List(_) => vec![["Shared", "Failover"][choice % 2]].into(),
        }
    };
    match policy.shape.fields().as_slice() {
        [("", kind)] => part(0, *kind),
        fields => fields
            .iter()
            .enumerate()
            .map(|(index, (name, kind))| (*name, part(index, *kind)))
            .collect(),
    }
}

fn settings(
    topic: &str,
    conf: &str,
    policy: &Policy,
    [local, global, inherited]: [Option<u8>; 3],
) -> Settings {
    let mut namespace = json!({"bookieAffinityGroup": null, "namespaceAntiAffinityGroup": null});
    if let Some((route, seed)) = policy.namespace.zip(inherited) {
        namespace[route.field] = match route.place {
            Place::Field | Place::FilledByBroker | Place::Local => value(policy, seed),
            Place::Entry(key) => json!({key: value(policy, seed)}),
            _ => json!({"east": value(policy, seed)}),
        };
    }
    let broker = BrokerConfig::parse(conf.as_bytes()).unwrap();
    let mut settings = Settings::new(topic.parse().unwrap())
        .with_cluster("east")
        .with_broker(broker)
        .with_namespace(NamespacePolicies::from_json(namespace));
    settings.enforcer = pulsarscope_core::internal::policy::replication::Enforcer::Broker;
    for (level, seed) in [(Level::TopicLocal, local), (Level::TopicGlobal, global)] {
        settings
            .topic
            .values
            .extend(seed.map(|seed| ((policy.key, level), Reading::Set(value(policy, seed)))));
    }
    settings
}

const TOPICS: [&str; 5] = [
    "topic://a/b/c",
    "a/b/c",
    "a/b/c-partition-1",
    "non-persistent://a/b/c",
    "a/b/__transaction_buffer_snapshot",
];
const CONFS: [&str; 2] = [
    "",
    "isSchemaValidationEnforced=true\nallowOverrideEntryFilters=true\nttlDurationDefaultInSeconds=9\nmanagedLedgerOffloadDriver=x\nmanagedLedgerDefaultMarkDeleteRateLimit=3",
];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn with_every_level_read_the_source_is_the_level_in_force(topic in 0..5_usize, conf in 0..2_usize, seeds: [Option<u8>; 3]) {
        for policy in CATALOGUE {
            let explanation = settings(TOPICS[topic], CONFS[conf], policy, seeds).explain(policy.key).unwrap();
            let deciding: Vec<_> = explanation.levels.iter().filter(|level| matches!(level.standing, Standing::InForce | Standing::Merged)).collect();
            match explanation.source() {
                Source::Unknown => prop_assert!(false, "{explanation:?}"),
                Source::System => prop_assert!(deciding.is_empty()),
                Source::Merged => prop_assert!(deciding.len() > 1),
                source => {
                    prop_assert_eq!((deciding.len(), Source::from(deciding[0].level)), (1, source));
                    prop_assert!(policy.merge == Merge::Fields || deciding[0].value.as_ref() == explanation.value());
                }
            }
            prop_assert!(explanation.sentence().ends_with('.') && !explanation.sentence().contains('}'), "{}", explanation.sentence());
            prop_assert!(explanation.levels.iter().all(|level| matches!(level.standing, Standing::Ignored | Standing::Absent) == level.reason.is_some()));
        }
    }

    /// Whatever is stated as certain with a level unread must hold for anything that level could be.
    #[test]
    fn an_unread_level_never_leads_to_a_wrong_answer(topic in 0..5_usize, conf in 0..2_usize, seeds: [Option<u8>; 3], unread in 0..4_usize) {
        for policy in CATALOGUE {
            let whole = settings(TOPICS[topic], CONFS[conf], policy, seeds);
            let mut partial = whole.clone();
            match Level::ALL[unread] {
                Level::Namespace => partial.namespace = Err("unread".to_owned()),
                // A broker refuses a size above its own limit, so one that is stored is taken to be within it.
                Level::Broker if policy.merge == Merge::BelowBroker => continue,
                Level::Broker => partial.broker = Err("unread".to_owned()),
                level => drop(partial.topic.values.insert((policy.key, level), Reading::Unreadable("unread".to_owned()))),
            }
            let (whole, partial) = (whole.explain(policy.key).unwrap(), partial.explain(policy.key).unwrap());
            if let Some(stated) = partial.value() {
                prop_assert_eq!(describe(policy, stated), describe(policy, whole.value().unwrap()), "{}", policy.key);
            }
        }
    }
}
