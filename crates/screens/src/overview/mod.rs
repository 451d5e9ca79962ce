//! The first page: how each stage of a message's path stands, and what needs attention.

mod small_map;
pub mod stages;

use crate::context::ScreenContext;
use crate::history::charts::{self, Now};
use crate::history::timeline;
use crate::parts::{self, group, head, link, notice, sentence, table_card, text};
use crate::{findings, subscriptions};
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use pulsarscope_service::doctor::Checkup;
use pulsarscope_survey::SurveyFilter;

const LINES_SHOWN: usize = 40;
const WORST_SHOWN: usize = 8;

pub async fn screen(cx: &ScreenContext<'_>) -> Screen {
    let history =
        charts::section(cx, &Subject::Cluster, Now::of(cx, &Subject::Cluster), None).await;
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
    let mut blocks = vec![head("Overview", beside), Block::Result];
    blocks.extend(timeline::failures(cx));
    blocks.extend(checkup.map(|checkup| stages::tiles(cx, checkup)));
    blocks.extend(checkup.and_then(failure));
    blocks.extend(small_map::card(cx));
    blocks.extend([attention(cx, checkup), history, worst]);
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

fn attention(cx: &ScreenContext<'_>, checkup: Option<&Checkup>) -> Block {
    const TITLE: &str = "Needs attention";
    let Some(checkup) = checkup else {
        let waiting = text("Looking for problems…", TextStyle::Loading);
        return table_card(TITLE, Vec::new(), waiting, None);
    };
    let stage = checkup.stages.iter().find(|own| own.stage.key() == cx.text(Param::Only));
    let wanted =
        checkup.findings.iter().filter(|own| stage.is_none_or(|only| only.stage == own.stage));
    let (undecided, decided): (Vec<&Finding>, Vec<&Finding>) =
        wanted.partition(|finding| finding.code == Finding::CANNOT_TELL);
    let (notes, pressing): (Vec<&Finding>, Vec<&Finding>) =
        decided.into_iter().partition(|finding| finding.severity == Severity::Note);
    let (known, pressing): (Vec<&Finding>, Vec<&Finding>) =
        pressing.into_iter().partition(|finding| cx.screens.console.known(finding).is_some());
    let marked = known.len();
    let mut lists = vec![
        ("", "Problems", pressing),
        ("notes", "Notes", notes),
        ("undecided", "Cannot tell yet", undecided),
    ];
    lists.extend(
        (marked > 0 || cx.text(Param::Show) == "known").then_some(("known", "Known", known)),
    );
    let choices =
        lists.iter().map(|(value, label, list)| (*value, format!("{label} {}", list.len())));
    let (switcher, chosen) = cx.switcher("Show", Param::Show, &Vec::from_iter(choices));
    let shown = lists.get(chosen).map_or(&[][..], |(.., list)| list);
    let mut lines = findings::lines(cx, shown.iter().copied());
    let more = lines.split_off(LINES_SHOWN.min(lines.len())).len();
    let is_blind = cx.surveyor().survey().reports == 0;
    let empty = |words: String| Some(text(words, TextStyle::Empty));
    lines.extend(match (shown.len(), stage) {
        (0, _) if is_blind => {
            empty("No broker has given its figures, so topics cannot be examined.".to_owned())
        }
        (0, _) if chosen > 0 => empty("None.".to_owned()),
        (0, _) if marked > 0 => empty(format!("Nothing but {}.", plural(marked, "known problem"))),
        (0, _) if checkup.is_open() => {
            empty("Nothing so far. Some topics need a second look.".to_owned())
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
