//! Namespace isolation policies: which brokers may own a namespace's bundles.

use super::brokers::host;
use super::input::clipped;
use super::pattern;
use super::policy::field;
use crate::NamespaceName;
use regex_lite::Regex;
use serde_json::Value;

#[derive(Clone, Debug)]
struct Policy {
    namespaces: Vec<Regex>,
    primary: Vec<Regex>,
    secondary: Vec<Regex>,
    /// With fewer live primaries than this, secondaries are used too.
    min_primaries: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Isolation(Vec<Policy>);

fn any_matches(patterns: &[Regex], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(text))
}

impl Isolation {
    /// Reads `namespaceIsolationPolicies`. Java's patterns can do more than ours; one that we cannot
    /// read is an error, since a guess could break the isolation.
    pub fn parse(policies: &Value) -> Result<Self, String> {
        let policy = |(name, policy): (&String, &Value)| {
            let compile = |pattern: &str| {
                pattern::whole_name(pattern, 0).map_err(|why| {
                    let quoted = clipped(pattern, 120);
                    format!(
                        "cannot evaluate the pattern `{quoted}` of the isolation policy `{name}`: {why}"
                    )
                })
            };
            let patterns = |list| {
                field(policy, list)
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .map(compile)
                    .collect::<Result<Vec<_>, _>>()
            };
            let limit = policy
                .pointer("/auto_failover_policy/parameters/min_limit")
                .and_then(Value::as_str);
            Ok(Policy {
                namespaces: patterns("namespaces")?,
                primary: patterns("primary")?,
                secondary: patterns("secondary")?,
                min_primaries: limit.and_then(|limit| limit.parse().ok()).unwrap_or(1),
            })
        };
        policies.as_object().into_iter().flatten().map(policy).collect::<Result<_, _>>().map(Self)
    }

    /// The indices of the `live` brokers that may own the namespace's bundles.
    pub fn allowed(&self, namespace: &NamespaceName, live: &[&str]) -> Vec<usize> {
        let those = |test: &dyn Fn(&str) -> bool| {
            live.iter()
                .enumerate()
                .filter(|(_, id)| test(host(id)))
                .map(|(index, _)| index)
                .collect::<Vec<_>>()
        };
        let by_policy = |policy: &Policy| match those(&|host| any_matches(&policy.primary, host)) {
            primaries if primaries.len() >= policy.min_primaries => primaries,
            _ => those(&|host| {
                any_matches(&policy.primary, host) || any_matches(&policy.secondary, host)
            }),
        };
        let mut matching = self
            .0
            .iter()
            .filter(|policy| any_matches(&policy.namespaces, namespace.as_str()))
            .map(by_policy);
        match matching.next() {
            // Pulsar takes the first in an order of its own, so only brokers that suit all are safe.
            Some(first) => matching.fold(first, |kept, other| {
                kept.into_iter().filter(|index| other.contains(index)).collect()
            }),
            None => those(&|host| self.0.iter().all(|policy| !any_matches(&policy.primary, host))),
        }
    }
}
