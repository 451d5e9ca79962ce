//! What was tried and how it went, as a table or as JSON.

use crate::output;
use pulsarscope_core::internal::units::sentence;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Ok,
    /// The rest works without it.
    Limited,
    Untried,
    /// Something that was configured does not work.
    Failed,
}

impl Outcome {
    fn key(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Limited => "limited",
            Self::Untried => "untried",
            Self::Failed => "failed",
        }
    }
}

/// What will be missing, and how to get it.
#[derive(Clone, Copy, PartialEq)]
pub struct Lack {
    pub missing: &'static str,
    pub fix: &'static str,
}

pub struct Check {
    pub cluster: Option<String>,
    pub name: &'static str,
    pub outcome: Outcome,
    pub found: String,
    pub lack: Option<Lack>,
}

impl Check {
    pub fn ok(name: &'static str, found: impl ToString) -> Self {
        Self { cluster: None, name, outcome: Outcome::Ok, found: found.to_string(), lack: None }
    }

    pub fn lacking(name: &'static str, outcome: Outcome, found: impl ToString, lack: Lack) -> Self {
        Self { outcome, lack: Some(lack), ..Self::ok(name, found) }
    }

    pub fn limited(name: &'static str, found: impl ToString, lack: Lack) -> Self {
        Self::lacking(name, Outcome::Limited, found, lack)
    }

    pub fn failed(name: &'static str, found: impl ToString, lack: Lack) -> Self {
        Self::lacking(name, Outcome::Failed, found, lack)
    }

    /// Ok with what was found, or failed with the error.
    pub fn of(name: &'static str, tried: Result<String, impl ToString>, lack: Lack) -> Self {
        tried.map_or_else(|error| Self::failed(name, error, lack), |found| Self::ok(name, found))
    }
}

pub fn as_json(checks: &[Check]) -> Value {
    let one = |check: &Check| {
        json!({
            "cluster": check.cluster,
            "check": check.name,
            "result": check.outcome.key(),
            "found": check.found,
            "missing": check.lack.map(|lack| lack.missing),
            "fix": check.lack.map(|lack| lack.fix),
        })
    };
    let ok = checks.iter().all(|check| check.outcome != Outcome::Failed);
    json!({"ok": ok, "checks": Vec::from_iter(checks.iter().map(one))})
}

pub fn as_text(checks: &[Check]) -> String {
    let skipped = usize::from(checks.iter().all(|check| check.cluster.is_none()));
    let row = |cells: [&str; 4]| Vec::from_iter(cells.into_iter().skip(skipped).map(str::to_owned));
    let mut rows = vec![row(["CLUSTER", "CHECK", "RESULT", "FOUND"])];
    let mut lacks = Vec::new();
    for check in checks {
        let cluster = check.cluster.as_deref().unwrap_or("-");
        rows.push(row([cluster, check.name, check.outcome.key(), &check.found]));
        let lack = check.lack.map(|lack| (check.outcome, lack));
        lacks.extend(lack.filter(|lack| !lacks.contains(lack)));
    }
    lacks.sort_by_key(|(outcome, _)| *outcome != Outcome::Failed);
    let advice = lacks.into_iter().map(|(outcome, Lack { missing, fix })| {
        let word = if outcome == Outcome::Untried { "May be missing" } else { "Missing" };
        let missing = output::wrapped(&format!("{word}: {missing}."), "");
        format!("\n\n{missing}\n{}", output::wrapped(&sentence(fix), "  "))
    });
    output::table(&rows) + &advice.collect::<String>()
}
