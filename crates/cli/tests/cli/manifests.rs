//! The crates use each other as the diagram in docs/architecture.md says.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

type Uses = BTreeMap<String, BTreeSet<String>>;

/// Each arrow of the diagram is `user --> used & used`. A dotted one is for the static app.
fn drawn() -> Uses {
    let mut uses = Uses::new();
    for line in include_str!("../../../../docs/architecture.md").lines() {
        if let Some((user, used)) = line.replace("-.->", "-->").trim().split_once(" --> ") {
            uses.entry(user.to_owned()).or_default().extend(used.split(" & ").map(str::to_owned));
        }
    }
    uses
}

fn declared() -> Uses {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short = |package: &Value| match package["name"].as_str()? {
        "pulsarscope" => Some("cli".to_owned()),
        name => name.strip_prefix("pulsarscope-").map(str::to_owned),
    };
    let mut uses = Uses::new();
    for package in metadata["packages"].as_array().unwrap() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let used = dependencies.filter(|dependency| dependency["kind"].is_null()).filter_map(short);
        uses.extend(short(package).map(|name| (name, used.collect())));
    }
    uses.retain(|name, used| !used.is_empty() && !["conformance", "fuzz"].contains(&name.as_str()));
    uses
}

fn below(uses: &Uses, name: &str) -> BTreeSet<String> {
    let direct = uses.get(name).into_iter().flatten();
    direct.flat_map(|used| below(uses, used).into_iter().chain([used.clone()])).collect()
}

#[test]
fn every_arrow_is_in_a_manifest_and_every_dependency_follows_arrows() {
    let (drawn, declared) = (drawn(), declared());
    assert_eq!(Vec::from_iter(drawn.keys()), Vec::from_iter(declared.keys()));
    for (name, used) in &declared {
        assert!(drawn[name].is_subset(used), "{name} uses only {used:?}");
        assert!(used.is_subset(&below(&drawn, name)), "{name} uses {used:?}");
    }
}
