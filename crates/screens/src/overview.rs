//! What needs attention now, worst first, and the cluster's traffic.

use crate::context::ScreenContext;
use crate::parts::{group, head, link, notice, sentence, table_card, text};
use crate::{Screens, charts, findings, subscriptions};
use pulsarscope_client::transport::lock;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, MIN_GAP_MS, Severity};
use pulsarscope_core::internal::units::{age, plural, short_list};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, Unit, links,
};
use pulsarscope_service::doctor::{self, Checkup};
use pulsarscope_survey::{Sample, SurveyFilter};
use std::collections::BTreeSet;
use std::time::Duration;

const TOPICS_INSPECTED: usize = 25;
const FINDINGS_SHOWN: usize = 30;
const WORST_SHOWN: usize = 8;
const BETWEEN_ROUNDS_MS: u64 = 15_000;
/// Between rounds, new reports are searched for other suspects at most this often.
const BETWEEN_SEARCHES_MS: u64 = 3000;
/// Inspections stop this long after the last look at their findings.
const IDLE_AFTER_MS: u64 = 6000;
/// After so long without a round, its findings are not shown as current.
const STALE_AFTER_MS: u64 = 120_000;
const TICK: Duration = Duration::from_millis(200);

/// The inspections that all viewers of one area share.
#[derive(Default)]
pub struct Rounds {
    wanted_at: u64,
    due_at: u64,
    latest: Option<(u64, Checkup)>,
    /// The most urgent suspects, and when and after how many reports they were searched for.
    suspects: BTreeSet<TopicName>,
    searched: (u64, u32),
}

impl Rounds {
    pub fn hurry(&mut self) {
        self.due_at = 0;
    }
}

impl Screens {
    /// Never returns.
    pub(crate) async fn keep_checking(&self) {
        let (console, transport) = (&self.console, self.console.client().transport());
        loop {
            let now = transport.now();
            lock(&self.rounds).retain(|_, rounds| now < rounds.wanted_at + STALE_AFTER_MS);
            self.hurry_for_new_suspects(now);
            let is_due =
                |rounds: &Rounds| now >= rounds.due_at && now <= rounds.wanted_at + IDLE_AFTER_MS;
            let due: Vec<SurveyFilter> = lock(&self.rounds)
                .iter()
                .filter(|(_, rounds)| is_due(rounds))
                .map(|(area, _)| area.clone())
                .collect();
            for area in due {
                console.await_topics().await;
                let checkup = console
                    .inspector
                    .check_up(&console.shared_client(), console.surveyor(), &area, TOPICS_INSPECTED)
                    .await;
                let (now, rest) = (
                    transport.now(),
                    if checkup.is_open() { MIN_GAP_MS } else { BETWEEN_ROUNDS_MS },
                );
                if let Some(rounds) = lock(&self.rounds).get_mut(&area) {
                    (rounds.due_at, rounds.latest) = (now + rest, Some((now, checkup)));
                }
            }
            transport.sleep(TICK).await;
        }
    }

    /// Trouble that a new report shows does not wait for the next round.
    fn hurry_for_new_suspects(&self, now: u64) {
        let is_waiting = |rounds: &Rounds| {
            now >= rounds.searched.0 + BETWEEN_SEARCHES_MS
                && now <= rounds.wanted_at + IDLE_AFTER_MS
        };
        let waiting: Vec<(SurveyFilter, u32)> = lock(&self.rounds)
            .iter()
            .filter(|(_, rounds)| is_waiting(rounds))
            .map(|(area, rounds)| (area.clone(), rounds.searched.1))
            .collect();
        for (area, reports_then) in waiting {
            let (reports, suspects) = match &*self.console.surveyor().survey() {
                survey if survey.reports == reports_then => continue,
                survey => (survey.reports, doctor::suspects(survey, &area)),
            };
            let suspects: BTreeSet<TopicName> =
                suspects.into_iter().take(TOPICS_INSPECTED).collect();
            if let Some(rounds) = lock(&self.rounds).get_mut(&area) {
                if !suspects.is_subset(&rounds.suspects) {
                    rounds.hurry();
                }
                (rounds.suspects, rounds.searched) = (suspects, (now, reports));
            }
        }
    }

    /// The latest round, and more of them for as long as someone asks.
    pub(crate) fn checkup(&self, area: SurveyFilter) -> Option<Checkup> {
        // Each new report is searched for suspects, so a round is as fresh as the figures.
        let made_after = self.console.surveyor().survey().figures_made_after();
        let (now, mut all) = (self.console.client().transport().now(), lock(&self.rounds));
        let rounds = all.entry(area).or_default();
        rounds.wanted_at = now;
        let (_, checkup) = rounds.latest.as_ref().filter(|(at, _)| now < at + STALE_AFTER_MS)?;
        let figures_age_ms = made_after.map(|at| now.saturating_sub(at));
        Some(Checkup { figures_age_ms, ..checkup.clone() })
    }
}

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let checkup = cx.screens.checkup(cx.guard.area());
    let known = checkup.as_ref().map_or(&[][..], |checkup| &checkup.findings);
    let all = link("All subscriptions", links::page(Page::Subscriptions), LinkStyle::Button);
    let worst = table_card(
        "Largest backlogs",
        vec![text("", TextStyle::Spacer), all],
        subscriptions::worst(cx, known, WORST_SHOWN),
        None,
    );
    let only = match cx.guard.area() {
        SurveyFilter::Tenants(tenants) => {
            vec![text(format!("of {} only", short_list(&tenants)), TextStyle::Quiet)]
        }
        _ => Vec::new(),
    };
    let mut blocks = vec![head("Overview", only), traffic(cx)];
    blocks.extend(checkup.as_ref().and_then(failure));
    blocks.extend([attention(cx, checkup.as_ref()), worst]);
    Screen { blocks, refresh: Refresh::Live, memory: String::new() }
}

fn failure(checkup: &Checkup) -> Option<Block> {
    let why = sentence(checkup.gaps.first()?);
    Some(match checkup.unconfirmed {
        0 => notice(Tone::Info, "An inspection failed.", why),
        some => {
            let headline = format!("{} could not be checked again.", plural(some, "finding"));
            notice(Tone::Warning, headline, format!("Each says when it was last seen. {why}"))
        }
    })
}

/// What stands in for an empty list of problems.
fn all_clear(checkup: &Checkup) -> String {
    let verdict = match checkup.is_whole() {
        true => "Nothing needs attention",
        false => "Nothing needs attention in what could be checked",
    };
    match checkup.figures_age_ms {
        Some(old) => format!("{verdict}, by figures up to {} old.", age(old.max(1000))),
        None => format!("{verdict}."),
    }
}

fn traffic(cx: &ScreenContext<'_>) -> Block {
    let survey = cx.surveyor().survey();
    // Only the whole cluster's past is kept.
    let samples: Vec<Sample> = match cx.guard.area() {
        SurveyFilter::Cluster => survey.history.cluster.iter().copied().collect(),
        area => survey
            .total(|name| area.contains(name))
            .map(|load| Sample::of(0, load))
            .into_iter()
            .collect(),
    };
    let figure =
        |label, value: fn(&Sample) -> f64, unit| charts::latest(label, &samples, value, unit);
    group(
        Layout::Measures,
        vec![
            figure("Published", |sample| sample.rate_in.into(), Unit::MessagesPerSecond),
            figure("Delivered", |sample| sample.rate_out.into(), Unit::MessagesPerSecond),
            figure(
                "Backlog of loaded topics, in entries",
                |sample| sample.backlog as f64,
                Unit::Count,
            ),
        ],
    )
}

fn attention(cx: &ScreenContext<'_>, checkup: Option<&Checkup>) -> Block {
    const TITLE: &str = "Needs attention";
    let Some(checkup) = checkup else {
        return table_card(
            TITLE,
            Vec::new(),
            text("Looking at the suspects…", TextStyle::Loading),
            None,
        );
    };
    let (undecided, decided): (Vec<&Finding>, Vec<&Finding>) =
        checkup.findings.iter().partition(|finding| finding.code == Finding::CANNOT_TELL);
    let (notes, pressing): (Vec<&Finding>, Vec<&Finding>) =
        decided.into_iter().partition(|finding| finding.severity == Severity::Note);
    let lists = [
        ("", "Problems", pressing),
        ("notes", "Notes", notes),
        ("undecided", "Cannot tell yet", undecided),
    ];
    let (switcher, chosen) = cx.switcher(
        "Show",
        Param::Show,
        &lists.each_ref().map(|(value, label, list)| (*value, format!("{label} {}", list.len()))),
    );
    let shown = lists.get(chosen).map_or(&[][..], |(.., list)| list);
    let mut entries: Vec<Block> =
        shown.iter().take(FINDINGS_SHOWN).map(|finding| findings::entry(finding, true)).collect();
    let is_blind = cx.surveyor().survey().history.cluster.is_empty();
    entries.extend(match shown.len() {
        0 if is_blind => Some(text(
            "No broker has given its figures, so subscriptions cannot be examined.",
            TextStyle::Empty,
        )),
        0 if chosen == 0 && checkup.is_open() => {
            Some(text("Nothing so far. Some suspects need a second look.", TextStyle::Empty))
        }
        0 if chosen == 0 => Some(text(all_clear(checkup), TextStyle::Empty)),
        0 => Some(text("None.", TextStyle::Empty)),
        all => (all > FINDINGS_SHOWN).then(|| {
            text(
                format!(
                    "{} are not shown. `pulsarscope doctor` lists more.",
                    plural(all - FINDINGS_SHOWN, "more finding")
                ),
                TextStyle::Hint,
            )
        }),
    });
    table_card(
        TITLE,
        vec![
            switcher,
            text(if is_blind { String::new() } else { checkup.coverage() }, TextStyle::Trailing),
        ],
        group(Layout::Findings, entries),
        None,
    )
}
