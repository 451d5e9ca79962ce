//! The first page: how each stage of a message's path stands, and what needs attention.

mod small_map;
pub mod stages;

use crate::context::ScreenContext;
use crate::parts::{self, group, head, link, notice, sentence, table_card, text};
use crate::{charts, findings, subscriptions};
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, Unit, links,
};
use pulsarscope_service::doctor::Checkup;
use pulsarscope_survey::{Sample, SurveyFilter};

const LINES_SHOWN: usize = 40;
const WORST_SHOWN: usize = 8;

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let checkup = cx.checkup();
    let checkup = checkup.as_deref();
    let known = checkup.map_or(&[][..], |checkup| &checkup.findings);
    let all = link("All subscriptions", links::page(Page::Subscriptions), LinkStyle::Button);
    let worst = table_card(
        "Largest backlogs",
        vec![text("", TextStyle::Spacer), all],
        subscriptions::worst(cx, known, WORST_SHOWN),
        None,
    );
    let mut beside = match cx.guard.area() {
        SurveyFilter::Tenants(tenants) => {
            vec![text(format!("of {} only", short_list(&tenants)), TextStyle::Lead)]
        }
        _ => vec![text("", TextStyle::Spacer)],
    };
    if cx.guard.caller.clusters.len() > 1 {
        beside.push(link("All clusters", links::page(Page::Clusters), LinkStyle::Button));
    }
    let mut blocks = vec![head("Overview", beside)];
    blocks.extend(checkup.map(|checkup| stages::tiles(cx, checkup)));
    blocks.extend(checkup.and_then(failure));
    blocks.extend(small_map::card(cx));
    blocks.extend([attention(cx, checkup), traffic(cx), worst]);
    parts::screen(Refresh::Live, blocks)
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
        let waiting = text("Looking at the suspects…", TextStyle::Loading);
        return table_card(TITLE, Vec::new(), waiting, None);
    };
    let stage = checkup.stages.iter().find(|own| own.stage.key() == cx.text(Param::Only));
    let wanted =
        checkup.findings.iter().filter(|own| stage.is_none_or(|only| only.stage == own.stage));
    let (undecided, decided): (Vec<&Finding>, Vec<&Finding>) =
        wanted.partition(|finding| finding.code == Finding::CANNOT_TELL);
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
    let mut lines = findings::lines(cx, shown.iter().copied());
    let more = lines.split_off(LINES_SHOWN.min(lines.len())).len();
    let is_blind = cx.surveyor().survey().history.cluster.is_empty();
    let empty = |words: String| Some(text(words, TextStyle::Empty));
    lines.extend(match (shown.len(), stage) {
        (0, _) if is_blind => {
            empty("No broker has given its figures, so topics cannot be examined.".to_owned())
        }
        (0, _) if chosen > 0 => empty("None.".to_owned()),
        (0, _) if checkup.is_open() => {
            empty("Nothing so far. Some suspects need a second look.".to_owned())
        }
        (0, Some(stage)) => empty(format!("Nothing was found. {}", stage.sentences())),
        (0, None) => empty(checkup.all_clear()),
        _ => (more > 0).then(|| {
            let words = format!(
                "{} are not shown. `pulsarscope doctor` lists all.",
                plural(more, "more line")
            );
            text(words, TextStyle::Hint)
        }),
    });
    let only =
        stage.map(|own| link(own.stage.key(), cx.with(&[(Param::Only, "")]), LinkStyle::Dismiss));
    let coverage =
        text(if is_blind { String::new() } else { checkup.coverage() }, TextStyle::Trailing);
    let tools = [switcher].into_iter().chain(only).chain([coverage]).collect();
    table_card(TITLE, tools, group(Layout::Findings, lines), None)
}
