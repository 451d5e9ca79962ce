//! Settings in the large: a file to apply, an export, two things side by side, and a question by policy.

mod applying;
mod asking;
mod comparing;
mod exporting;

pub use exporting::download;

use crate::context::ScreenContext;
use crate::parts::{self, group, head, link, notice, notice_with, sentence};
use crate::tasks::in_sight;
use pulsarscope_client::transport::boxed;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::settings::Selected;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Refresh, Screen, Tone, links};

const EXAMPLE: &str = "tenant, tenant/namespace or a topic";

/// A tab, about a tenant, namespace or topic.
pub fn link_to(tab: &str, name: &str) -> String {
    links::to(Page::Settings, &[(Param::Tab, tab), (Param::Field("from"), name)])
}

fn selected(cx: &ScreenContext<'_>, text: &str) -> Result<Selected, String> {
    let selected: Selected = text.parse().map_err(|error: Error| error.to_string())?;
    in_sight(cx, selected.tenant()).map(|()| selected)
}

/// The offer to read the topics whose bundles have no owner.
fn wake_offer(cx: &ScreenContext<'_>, asleep: usize) -> Option<Block> {
    let offer =
        link("Read them all the same", cx.with(&[(Param::Wake, "true")]), LinkStyle::Button);
    let why = "Their bundles have no owner, and asking gives them one. No topic is loaded by that.";
    (asleep > 0).then(|| {
        notice_with(
            Tone::Info,
            format!("Not all of {} was read.", plural(asleep, "topic")),
            why,
            vec![offer],
        )
    })
}

/// What is wrong with a name or a file belongs beside the form, which must stay.
fn or_notice(blocks: Result<Vec<Block>, Error>) -> Result<Vec<Block>, Error> {
    match blocks {
        Err(error) if !error.is_silence() && error.kind() != ErrorKind::Unauthenticated => {
            Ok(vec![notice(Tone::Danger, "", sentence(&error.to_string()))])
        }
        other => other,
    }
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let tabs = [
        ("", "Apply a file"),
        ("export", "Export"),
        ("compare", "Compare and copy"),
        ("ask", "Ask by policy"),
    ];
    let (tabs, chosen) = cx.tabs("Settings", &tabs.map(|(key, title)| (key, title.to_owned())));
    let mut blocks = vec![head("Settings", Vec::new()), tabs, Block::Result];
    if cx.has_acted() {
        blocks.push(group(
            Layout::Actions,
            vec![link("Compare again", cx.with(&[(Param::Chosen, "")]), LinkStyle::Button)],
        ));
        return Ok(parts::screen(Refresh::Never, blocks));
    }
    blocks.extend(match chosen {
        0 => boxed(applying::blocks(cx)).await?,
        1 => boxed(exporting::blocks(cx)).await?,
        2 => boxed(comparing::blocks(cx)).await?,
        _ => return boxed(asking::screen(cx, blocks)).await,
    });
    Ok(parts::screen(Refresh::Never, blocks))
}
