//! Output of real brokers of many versions, published by other projects. The files are not part of
//! this repository: they are read from `PULSARSCOPE_SAMPLES` or `../shared/pulsar/samples`.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

use libtest_mimic::{Arguments, Completion, Trial};
use pulsarscope_client::wire::{InternalStats, LoadReport, TopicStats};
use pulsarscope_client::{api, figures};
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies, Settings};
use pulsarscope_core::{Bundles, TopicName};
use serde_json::from_slice;
use std::path::PathBuf;

type Check = fn(&[u8]);

const SAMPLES: [(&str, Check); 13] = [
    ("broker-stats-topics-2.5.json", |file| {
        let report = figures::parse(file).unwrap();
        let (range, topics) = &report[0].1[0];
        let (name, load) = (&topics[0].0, topics[0].1.load());
        assert_eq!(
            (report[0].0.as_ref(), *range),
            ("public/functions", Bundles::even(4).range_of(&name.parse::<TopicName>().unwrap()))
        );
        // The rates in its replication block are not the topic's.
        assert_eq!(
            (load.producers, load.consumers, load.subscriptions, load.backlog, load.throughput()),
            (1, 1, 1, 0, 0.0)
        );
    }),
    ("bundles-1.json", |file| {
        assert_eq!(
            ranges(file),
            ["0x00000000_0x3fffffff", "0x3fffffff_0x7fffffff", "0x7fffffff_0xffffffff"]
        )
    }),
    ("bundles-2.json", |file| {
        assert_eq!((ranges(file).len(), ranges(file)[1].as_str()), (18, "0x04000000_0x08000000"))
    }),
    ("internal-stats-2.8.json", |file| {
        let stats: InternalStats = from_slice(file).unwrap();
        let cursor = &stats.cursors["__compaction"];
        assert_eq!(
            [&stats.last_confirmed_entry, &cursor.mark_delete_position, &cursor.read_position]
                .map(Option::as_deref),
            ["44946:0", "44946:0", "44946:1"].map(Some)
        );
    }),
    ("load-report-2.11.json", |file| {
        assert_eq!(usage(file), (Some(3), Some(50), "2.11.0-vendor-0.0.4-SNAPSHOT".to_owned()))
    }),
    ("load-report-2.2a.json", |file| {
        assert_eq!(usage(file), (None, Some(41), "2.2.0.0-incubating-SNAPSHOT".to_owned()))
    }),
    ("load-report-2.2b.json", |file| {
        assert_eq!(usage(file), (Some(0), Some(59), "2.2.0.0-incubating-SNAPSHOT".to_owned()))
    }),
    ("owned-namespaces-1.json", |file| {
        let owned = api::owned_bundles(from_slice(file).unwrap());
        let seen: Vec<_> = owned
            .iter()
            .map(|bundle| {
                (
                    bundle.namespace.as_str(),
                    bundle.namespace.is_system(),
                    bundle.range.upper(),
                    bundle.active,
                )
            })
            .collect();
        assert_eq!(
            seen,
            [
                ("public/functions", false, 0x8000_0000, true),
                ("pulsar/standalone/127.0.0.1:8080", true, u32::MAX, true)
            ]
        );
    }),
    ("partitioned-stats-2.4.json", |file| {
        let stats: TopicStats = from_slice(file).unwrap();
        let names: Vec<TopicName> =
            stats.partitions.keys().map(|name| name.parse().unwrap()).collect();
        assert_eq!(
            (names[1].namespace().as_str(), names[1].partition_index()),
            ("sample/standalone/ns1", Some(1))
        );
        assert_eq!(
            (stats.msg_rate_in.0, stats.backlog_size, stats.subscriptions["sub1"].is_replicated),
            (Some(0.0), None, Some(false))
        );
    }),
    ("partitioned-stats-2.8.json", |file| {
        let stats: TopicStats = from_slice(file).unwrap();
        let backlogs: Vec<_> = stats
            .subscriptions
            .values()
            .map(|subscription| (subscription.msg_backlog, subscription.kind.clone()))
            .collect();
        assert_eq!(
            (stats.storage_size, stats.backlog_size, backlogs),
            (Some(875), Some(585), vec![(10, None), (5, None)])
        );
    }),
    ("standalone-go-client.conf", |file| {
        let settings = Settings::new("t".parse().unwrap())
            .with_broker(BrokerConfig::parse(file).unwrap())
            .with_namespace(NamespacePolicies::default());
        let texts = ["max-message-size", "backlog-quota-size", "max-unacked-messages-per-consumer"]
            .map(|key| settings.explain(key).unwrap().text);
        assert_eq!(
            (texts, settings.cluster.as_deref()),
            (["1 MiB", "10 GiB, hold producers", "50,000"].map(String::from), Some("standalone"))
        );
    }),
    ("topic-stats-2.4.0.json", |file| {
        let stats: TopicStats = from_slice(file).unwrap();
        let subscription = &stats.subscriptions["public/default/pulsar-mongo-sink"];
        assert_eq!(
            (subscription.kind.as_deref(), subscription.consumers[0].available_permits),
            (Some("Shared"), 999)
        );
    }),
    ("topic-stats-2.8.0.json", |file| {
        let stats: TopicStats = from_slice(file).unwrap();
        let subscription = &stats.subscriptions["my-sub"];
        assert_eq!(
            (
                stats.publishers.len(),
                stats.storage_size,
                (stats.msg_rate_out.or_zero() * 1000.0) as i64
            ),
            (1, Some(7097), 1833)
        );
        assert_eq!(
            (subscription.is_replicated, subscription.consumers[0].consumer_name.as_str()),
            (Some(false), "3c544f1daa")
        );
    }),
];

fn ranges(file: &[u8]) -> Vec<String> {
    from_slice::<Bundles>(file).unwrap().ranges().map(String::from).collect()
}

/// CPU and heap in percent, and the version.
fn usage(file: &[u8]) -> (Option<i64>, Option<i64>, String) {
    let report: LoadReport = from_slice(file).unwrap();
    let [cpu, memory] = [report.cpu, report.memory]
        .map(|usage| usage.share().map(|share| (share * 100.0).round() as i64));
    (cpu, memory, report.broker_version_string.unwrap())
}

fn main() {
    let folder = std::env::var_os("PULSARSCOPE_SAMPLES")
        .map_or_else(|| PathBuf::from("../../../shared/pulsar/samples"), PathBuf::from);
    let trials = SAMPLES.map(|(name, check)| {
        let folder = folder.clone();
        Trial::ignorable_test(name, move || {
            if !folder.is_dir() {
                return Ok(Completion::ignored_with("the folder of samples is absent"));
            }
            check(&std::fs::read(folder.join(name))?);
            Ok(Completion::Completed)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}
