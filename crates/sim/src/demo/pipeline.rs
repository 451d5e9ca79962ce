//! From the devices' heartbeats to a table of alarms. The function in the middle asks a registry
//! that has moved, and so fails on some of them.

use crate::cluster::Cluster;
use crate::functions::Function;
use crate::routes::normalised;
use pulsarscope_core::internal::functions::{FunctionName, Kind};
use serde_json::json;

const RUNNING_MS: u64 = 25 * 60_000;

pub fn add(cluster: &mut Cluster) {
    let (heartbeats, alarms) = ("iot/telemetry/heartbeats", "iot/telemetry/alarms");
    let all = [
        (
            Kind::Source,
            "from-devices",
            json!({
                "archive": "builtin://mqtt", "topicName": heartbeats, "parallelism": 2,
                "configs": {"serverUri": "ssl://mqtt.example:8883", "userName": "simulated-user", "password": "simulated-secret"},
            }),
        ),
        (
            Kind::Function,
            "detect-offline",
            json!({
                "className": "example.DetectOffline", "runtime": "JAVA", "parallelism": 3,
                "inputs": [heartbeats], "subName": "processor", "retainKeyOrdering": true, "output": alarms,
                "userConfig": {"registryUrl": "https://registry-old.example/devices", "password": "simulated-secret"},
            }),
        ),
        (
            Kind::Sink,
            "to-postgres",
            json!({
                "archive": "builtin://jdbc-postgres", "parallelism": 1,
                "inputs": [alarms], "sourceSubscriptionName": "archiver", "retainOrdering": true,
                "configs": {"jdbcUrl": "jdbc:postgresql://db.example/alarms", "userName": "simulated-user", "password": "simulated-secret"},
            }),
        ),
    ];
    for (kind, name, config) in all {
        let Ok(name) = FunctionName::parse(kind, &format!("iot/telemetry/{name}")) else {
            continue;
        };
        let function =
            Function::new(normalised(&name, &config), cluster.now.saturating_sub(RUNNING_MS));
        cluster.functions.insert(name, function);
    }
}
