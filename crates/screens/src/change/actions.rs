//! Saving a policy, and putting its former value back.

use super::{ALSO, draft, origin, slot};
use crate::failover;
use crate::parts::{action, button, link, notice, notice_with};
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::change::views::Ending;
use pulsarscope_admin::internal::change::{self, Draft};
use pulsarscope_admin::internal::screen::{Acted, Block, Tone, links};
use pulsarscope_admin::internal::survey::Area;
use pulsarscope_core::internal::policy::replication;

pub async fn save(visit: &Visit<'_>) -> Result<Acted, Error> {
    let asked = Draft::from_query(&visit.query)?;
    let receipt = change::save(visit.client(), &asked, visit.query.get("shown")).await?;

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
        let own = slot(visit).with("json", &before).with("shown", &receipt.shown);
        let others = receipt.undo_also.iter();
        let all = others.fold(own, |all, (key, before)| all.with(&format!("{ALSO}{key}"), before));
        button("Undo", "", action("undo", all))
    });
    let back = origin(visit).map(|(_, href)| link("Back to the policies", href, "button"));
    let mut blocks =
        vec![notice_with(tone, headline, receipt.message, undo.into_iter().chain(back).collect())];
    let onward = onward(visit, &asked).into_iter().collect();
    blocks.extend(receipt.caveat.map(|caveat| notice_with(Tone::Warning, "", caveat, onward)));
    let next = receipt.marks.then(|| failover::marking(&asked.area, &blocks));
    Ok(Acted { blocks, next, go: Some(links::href(slot(visit))), forget: true })
}

/// The way to what a change leaves to be done.
fn onward(visit: &Visit<'_>, asked: &Draft) -> Option<Block> {
    if asked.slot.policy.key == replication::KEY {
        let href = match &asked.area {
            Area::Topic(topic) => links::topic_tab(topic, "subscriptions", &[]),
            area => failover::link_to(area, "ready"),
        };
        return Some(link("Show the subscriptions", href, "button"));
    }
    let (topic, name) = (visit.topic().ok()?, visit.query.get("blocked")?);
    Some(link(format!("Unload {name}…"), links::unload(&topic, name), "button primary"))
}

/// Going back can delete data too, and then takes the same care as any change.
pub async fn undo(visit: &Visit<'_>) -> Result<Acted, Error> {
    let mut asked = Draft::from_query(&visit.query)?;
    asked.wake = true;
    match change::preview(visit.client(), visit.surveyor(), &asked).await?.plan {
        Some(plan) if !plan.grave && plan.at_stake(&[], false).is_none() => save(visit).await,
        _ => Ok(Acted {
            blocks: vec![notice(
                Tone::Info,
                "Not undone yet.",
                "Putting the former value back takes a decision of yours, shown below.",
            )],
            go: Some(links::href(draft(visit))),
            ..Acted::default()
        }),
    }
}
