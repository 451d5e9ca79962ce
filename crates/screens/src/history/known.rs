//! Marking a finding as known, with a reason and an end.

use crate::context::ScreenContext;
use crate::parts::{action, button, group, link, notice, text};
use crate::tasks::Form;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_engine::moments::parse_age;
use pulsarscope_history::DAY;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::{Acted, Block, ButtonStyle, Layout, LinkStyle, TextStyle, Tone};

const LONGEST_REASON: usize = 300;

/// The reason, and when the mark ends.
fn ask(form: &mut Form<'_>) -> Option<(String, u64)> {
    let reason = form.ask("reason", "Reason").example("a fix is on its way").required(|typed| {
        match typed.chars().count() > LONGEST_REASON {
            true => Err(format!("keep it to {LONGEST_REASON} characters")),
            false => Ok(typed.to_owned()),
        }
    });
    let lasts = form.ask("for", "For").start("4h").words(&["4h", "1d", "7d"]).required(|typed| {
        let lasts = u64::from(parse_age(typed)?) * 1000;
        if lasts > 30 * DAY { Err("give at most 30 days".to_owned()) } else { Ok(lasts) }
    });
    Some((reason?, form.cx.now() + lasts?))
}

/// For a finding that is opened: its mark, or the way to give it one.
pub fn blocks(cx: &ScreenContext<'_>, finding: &Finding) -> Vec<Block> {
    let may_mark = cx.guard.marking_denial(finding).is_none() && finding.is_problem();
    let of = View::default().with(Param::Entry, &finding.key());
    if let Some(known) = cx.screens.console.known(finding) {
        let words = format!(
            "Known until {}, says {}: {}",
            cx.zone().show(known.until),
            known.by,
            known.reason
        );
        let unmark = may_mark
            .then(|| button("Take the mark off", ButtonStyle::Plain, action("unmark-known", of)));
        return vec![group(
            Layout::Actions,
            [text(words, TextStyle::Plain)].into_iter().chain(unmark).collect(),
        )];
    }
    let fields = [(Param::Field("reason"), ""), (Param::Field("for"), "")];
    let opener = |label: &str, key: &str| {
        link(
            label,
            cx.with(&[[(Param::Known, key)].as_slice(), &fields].concat()),
            LinkStyle::Plain,
        )
    };
    if !may_mark || cx.text(Param::Known) != finding.key() {
        return Vec::from_iter(
            may_mark
                .then(|| group(Layout::Actions, vec![opener("Mark as known…", &finding.key())])),
        );
    }
    let mut form = Form::new(cx);
    let mark = ask(&mut form).map(|_| {
        let typed =
            fields.into_iter().fold(of, |view, (param, _)| view.with(param, cx.text(param)));
        button("Mark as known", ButtonStyle::Primary, action("mark-known", typed))
    });
    let hint =
        "It then leaves the list of problems. Its alert goes on; silence that in Alertmanager.";
    let last = mark.into_iter().chain([opener("Cancel", ""), text(hint, TextStyle::Quiet)]);
    form.blocks.into_iter().chain([group(Layout::Actions, last.collect())]).collect()
}

pub fn act(cx: &ScreenContext<'_>, marks: bool) -> Result<Acted, Error> {
    let checkup = cx.checkup();
    let mut findings = checkup.iter().flat_map(|checkup| &checkup.findings);
    let finding = findings.find(|own| own.key() == cx.text(Param::Entry));
    let finding = finding
        .ok_or_else(|| Error::new(ErrorKind::NotFound, "that finding is not there any more"))?;
    let mut form = Form::new(cx);
    let mark = marks.then(|| ask(&mut form).ok_or_else(|| form.error())).transpose()?;
    let headline = if marks { "It is marked as known." } else { "It is among the problems again." };
    cx.guard.mark_known(finding, mark)?;
    cx.screens.console.examine_again();
    Ok(Acted { blocks: vec![notice(Tone::Good, headline, "")] })
}
