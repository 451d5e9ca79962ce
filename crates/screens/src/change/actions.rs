//! Saving a policy, and putting its former value back.

use super::{ALSO, draft, origin, slot};
use crate::context::ScreenContext;
use crate::failover;
use crate::parts::{action, button, link, notice, notice_with};
use pulsarscope_client::Error;
use pulsarscope_core::internal::policy::replication;
use pulsarscope_engine::change::views::Ending;
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::screen::{Acted, Block, Tone, links};
use pulsarscope_survey::SurveyFilter;

pub async fn save(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let asked = PolicyChange::from_query(&cx.query)?;
    let receipt = change::save(cx.client(), &asked, cx.query.get("shown")).await?;

    let (tone, headline) = match receipt.ending {
        Ending::Saved => (Tone::Good, "Saved, and read back."),
        Ending::Unchanged => (Tone::Info, ""),
        Ending::NotVisible => (Tone::Warning, "Accepted, not visible yet."),
        Ending::Conflict => {
            return Ok(Acted {
                blocks: vec![notice(Tone::Warning, "Not saved.", receipt.message)],
                ..Acted::default()
            });
        }
    };
    let undo = receipt.undo.map(|before| {
        let own = slot(cx).with("json", &before).with("shown", &receipt.shown);
        let others = receipt.undo_also.iter();
        let all = others.fold(own, |all, (key, before)| all.with(&format!("{ALSO}{key}"), before));
        button("Undo", "", action("undo", all))
    });
    let back = origin(cx).map(|(_, href)| link("Back to the policies", href, "button"));
    let mut blocks =
        vec![notice_with(tone, headline, receipt.message, undo.into_iter().chain(back).collect())];
    let onward = onward(cx, &asked).into_iter().collect();
    blocks.extend(receipt.caveat.map(|caveat| notice_with(Tone::Warning, "", caveat, onward)));
    let next = receipt.marks.then(|| failover::marking(&asked.area, &blocks));
    Ok(Acted { blocks, next, go: Some(links::href(slot(cx))), forget: true })
}

/// The way to what a change leaves to be done.
fn onward(cx: &ScreenContext<'_>, asked: &PolicyChange) -> Option<Block> {
    if asked.slot.policy.key == replication::KEY {
        let href = match &asked.area {
            SurveyFilter::Topic(topic) => links::topic_tab(topic, "subscriptions", &[]),
            area => failover::link_to(area, "ready"),
        };
        return Some(link("Show the subscriptions", href, "button"));
    }
    let (topic, name) = (cx.topic().ok()?, cx.query.get("blocked")?);
    Some(link(format!("Unload {name}…"), links::unload(&topic, name), "button primary"))
}

/// Going back can delete data too, and then takes the same care as any change.
pub async fn undo(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let mut asked = PolicyChange::from_query(&cx.query)?;
    asked.wake = true;
    match change::preview(cx.client(), cx.surveyor(), &asked).await?.plan {
        Some(plan) if !plan.grave && plan.at_stake(&[], false).is_none() => save(cx).await,
        _ => Ok(Acted {
            blocks: vec![notice(
                Tone::Info,
                "Not undone yet.",
                "Putting the former value back takes a decision of yours, shown below.",
            )],
            go: Some(links::href(draft(cx))),
            ..Acted::default()
        }),
    }
}
