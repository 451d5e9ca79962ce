//! Findings on the brokers' processes and on the bookies.

use pulsarscope_core::internal::bookies::{BookieState, Bookies, DISK_WARNING};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity, Stage};
use pulsarscope_core::internal::units::{age, percent, plural, short_list, size};
use pulsarscope_core::policy::Level;
use pulsarscope_survey::{BrokerRecord, Survey, SurveyFilter};
use std::collections::BTreeSet;

const DIRECT_MEMORY_WARNING: f64 = 0.9;
/// A broker that is younger than this, while another is twice as old, has restarted by itself.
const RECENT_MS: u64 = 15 * 60_000;

pub fn findings(
    survey: &Survey,
    area: &SurveyFilter,
    bookies: Option<&Bookies>,
    now: u64,
) -> Vec<Finding> {
    let mut findings =
        Vec::from_iter(bookies.into_iter().flat_map(|own| quorums(survey, area, own)));
    if *area == SurveyFilter::Cluster {
        let of_brokers = brokers(survey, now).into_iter().chain(differences(survey));
        findings.extend(of_brokers.map(|own| own.at(Stage::Brokers)));
        let of_bookies = bookies.into_iter().flat_map(each_bookie);
        findings
            .extend(of_bookies.map(|own| own.at(Stage::Bookies).mended_by(Remedy::ShowBookies)));
    }
    findings
}

fn brokers(survey: &Survey, now: u64) -> Vec<Finding> {
    let known = || survey.live_brokers().filter_map(|(_, own)| Some((&own.id, own.process?)));
    let uptime = |started_at: Option<u64>| started_at.map(|at| now.saturating_sub(at));
    let longest = known().filter_map(|(_, process)| uptime(process.started_at)).max();
    let mut findings = Vec::new();
    for (id, process) in known() {
        let direct = process.direct_memory();
        if let Some(share) = direct.share().filter(|share| *share >= DIRECT_MEMORY_WARNING) {
            findings.push(
                Finding::new(
                    "direct-memory",
                    Severity::Warning,
                    "Its direct memory is nearly full",
                    format!(
                        "{} of {} is in use. A broker exits when it runs out.",
                        percent(share),
                        size(direct.limit.or_zero())
                    ),
                    "Move load off it, or give it more with -XX:MaxDirectMemorySize.",
                )
                .on_server(id),
            );
        }
        let is_alone = longest > Some(2 * RECENT_MS) && !survey.is_snapshot;
        if let Some(up) = uptime(process.started_at).filter(|up| *up < RECENT_MS && is_alone) {
            findings.push(
                Finding::new(
                    "broker-restarted",
                    Severity::Note,
                    "It was started a short while ago",
                    format!("It began {} ago, long after the oldest broker.", age(up)),
                    "If nobody restarted or added it, read the end of its earlier log.",
                )
                .on_server(id),
            );
        }
    }
    findings
}

/// Only notes, since every rolling change passes through them. A value can be a secret.
fn differences(survey: &Survey) -> impl Iterator<Item = Finding> {
    let ids = |brokers: &[&BrokerRecord]| {
        short_list(&Vec::from_iter(brokers.iter().map(|own| own.id.clone())))
    };
    let versions = survey.versions();
    let told =
        Vec::from_iter(versions.iter().map(|(version, own)| format!("{version} on {}", ids(own))));
    let mixed = (versions.len() > 1).then(|| {
        let finding = Finding::new(
            "mixed-versions",
            Severity::Note,
            "The brokers run different versions",
            format!("{}. A topic can behave otherwise when its bundle moves.", told.join("; ")),
            "Finish the upgrade, or take it back.",
        );
        finding.mended_by(Remedy::ShowVersions)
    });
    let differing = survey.differing_settings();
    let keys = Vec::from_iter(differing.keys().map(|key| (*key).to_owned()));
    let odd: BTreeSet<String> = differing.values().flatten().map(|id| (*id).to_owned()).collect();
    let settings = (!keys.is_empty()).then(|| {
        let finding = Finding::new(
            "differing-settings",
            Severity::Note,
            "The brokers' settings differ",
            format!(
                "Unlike the others of the same version: {}, in {}.",
                short_list(&Vec::from_iter(odd)),
                short_list(&keys)
            ),
            "Unless that is meant, give them the same broker.conf and restart them.",
        );
        finding.mended_by(Remedy::ShowDifferingSettings)
    });
    mixed.into_iter().chain(settings)
}

/// One finding for each quorum that cannot be had.
fn quorums(survey: &Survey, area: &SurveyFilter, bookies: &Bookies) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (quorum, mut namespaces) in survey.quorums() {
        namespaces.retain(|name| area.covers(name));
        let Some((first, why)) = namespaces.first().zip(bookies.shortage(quorum, None)) else {
            continue;
        };
        let names = short_list(&Vec::from_iter(namespaces.iter().map(ToString::to_string)));
        let finding = Finding::new(
            "too-few-bookies",
            Severity::Danger,
            "Too few bookies for the quorum: topics cannot be written",
            format!(
                "{why} So no topic of {names} can load, or begin its next ledger, unless it has a quorum of its own."
            ),
            "Bring bookies back or add some, or lower the quorum.",
        );
        let remedy = Remedy::ChangePolicy { policy: "persistence", level: Level::Namespace };
        findings.push(Finding {
            namespace: Some(first.clone()),
            ..finding.at(Stage::Bookies).mended_by(remedy)
        });
    }
    findings
}

fn each_bookie(bookies: &Bookies) -> Vec<Finding> {
    let mut findings = Vec::new();
    for bookie in &bookies.all {
        let disk = bookie.disk.map(|disk| {
            format!("Its disks are {} full, with {} free.", percent(disk.used()), size(disk.free))
        });
        let (code, headline, evidence, fix) = match bookie.state {
            BookieState::Gone => (
                "bookie-gone",
                "The bookie is down",
                "It has joined the cluster, and is neither writable nor read-only now.".to_owned(),
                "Start it again. If it is gone for good, decommission it, so that its ledgers are copied.",
            ),
            BookieState::ReadOnly => (
                "bookie-read-only",
                "The bookie is read-only",
                disk.unwrap_or_else(|| "Its disks could not be read.".to_owned()),
                "Free or add disk space; it then takes writes again by itself. If someone made it read-only, switch it back.",
            ),
            _ if bookie.disk.is_some_and(|disk| disk.used() >= DISK_WARNING) => (
                "bookie-disk",
                "The bookie's disks are nearly full",
                disk.unwrap_or_default() + " By default it turns read-only at 95%.",
                "Shorten retention, clear dead backlogs, or add disk space or bookies.",
            ),
            _ => continue,
        };
        findings.push(
            Finding::new(code, Severity::Warning, headline, evidence, fix).on_server(&bookie.id),
        );
    }
    findings.extend(bookies.under_replicated.filter(|ledgers| *ledgers > 0).map(|ledgers| {
        Finding::new(
            "under-replicated",
            Severity::Warning,
            "Some ledgers have too few copies",
            format!("BookKeeper's auditor lists {}.", plural(ledgers, "ledger")),
            "Take no bookie down until they are copied. If their number does not fall, look at auto-recovery.",
        )
    }));
    findings
}
