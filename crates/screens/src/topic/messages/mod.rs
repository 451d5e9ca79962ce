//! A topic's Messages tab: searching, counting and following.

mod by_admin;
mod details;
mod form;
pub mod letters;
mod listing;
mod originals;
mod sessions;
mod tree;

pub use originals::{Originals, original};
pub use sessions::Sessions;

use super::{all_awake, awake};
use crate::context::ScreenContext;
use crate::parts::{self, link, notice, notice_with, sentence};
use crate::scans::opened_at;
use form::{Asked, Mode};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{boxed, lock};
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_engine::Line;
use pulsarscope_messages::connection::is_port_failure;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, LinkStyle, Refresh, Screen, Tone, links};
use pulsarscope_survey::SurveyFilter;
use sessions::Awake;
use std::collections::BTreeSet;

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let mut parts = cx.parts(&topic).await?;
    let demand = Demand {
        messages: true,
        ..Demand::new(Role::Viewer, Scope::Tenant(topic.namespace().tenant()))
    };
    if let (Err(_), Err(why)) = (
        cx.guard.require(demand, &format!("read messages of {topic}")),
        cx.guard.rights.check(demand),
    ) {
        let line = Line::new("messages search").argument(&topic).for_pulsarscope();
        return Ok(parts::screen(
            Refresh::Never,
            vec![parts::barred(&why), Block::Command { line, note: None }],
        ));
    }
    let opened = opened_at(cx);
    let (mut form, asked) = boxed(form::read(cx, &topic, &mut parts)).await;
    // What is running follows its topic across an unload.
    let running = asked.as_ref().and_then(|asked| cx.screens.sessions.running(cx, &opened, asked));
    let awake = match running {
        Some(awake) => awake,
        None => {
            all_awake(cx, parts, "Its messages").map(|(parts, notices)| Awake { parts, notices })?
        }
    };
    let mut screen = Screen {
        blocks: awake.notices.clone(),
        refresh: Refresh::Never,
        memory: format!("opened={opened}"),
    };
    if let Some(asked) = asked.filter(|_| !awake.parts.is_empty()) {
        let names = awake.names();
        match boxed(results(cx, &opened, &asked, awake)).await {
            Ok((blocks, refresh)) => {
                screen.blocks.extend(blocks);
                screen.refresh = refresh;
            }
            Err(error) if lock(&cx.export).is_some() => return Err(error),
            // The next drawing names what is missing, and reads the rest.
            Err(error) if error.kind() == ErrorKind::NotFound && is_any_gone(cx, &names).await => {
                screen.refresh = Refresh::Now;
            }
            Err(error) => screen.blocks.push(failure(cx, &error)),
        }
    }
    form.complete(cx, &cx.screens.sessions.fields(cx, &opened));
    screen.blocks.splice(
        ..0,
        [letters::of_topic(cx, &topic), letters::unkept(cx, &topic), Some(form.card(cx, &topic))]
            .into_iter()
            .flatten(),
    );
    Ok(screen)
}

async fn results(
    cx: &ScreenContext<'_>,
    opened: &str,
    asked: &Asked,
    loaded: Awake,
) -> Result<(Vec<Block>, Refresh), Error> {
    let (session, names) = (cx.screens.sessions.of(cx, opened, asked, &loaded)?, loaded.names());
    let mut session = session.lock().await;
    if let Some(first) = names
        .first()
        .filter(|own| own.is_persistent() && !own.is_scalable() && !session.has_begun())
    {
        // An owner that hangs is found soon this way, and is not taken for a port that is closed.
        let asked = cx.read(Call::on_topic(routes::INTERNAL_STATS, first)).await;
        asked.err().filter(Error::is_silence).map_or(Ok(()), Err)?;
    }
    match session.advance(cx, asked, &names).await {
        Err(error) if !session.has_begun() && is_port_failure(&error) => {
            let (parts, notices) = if cx.text(Param::From) == "id" { all_awake } else { awake }(
                cx,
                loaded.parts,
                "Its messages",
            )?;
            let blocks = boxed(by_admin::instead(cx, opened, asked, &parts, &error)).await?;
            Ok(([notices, blocks].concat(), Refresh::Never))
        }
        Err(error) if !session.has_begun() || lock(&cx.export).is_some() => Err(error),
        advanced => {
            let mut blocks = Vec::from_iter(advanced.err().map(|error| failure(cx, &error)));
            blocks.extend(boxed(details::of_open(cx, asked, &mut session, &names)).await);
            blocks.extend(listing::blocks(cx, opened, asked, &session, loaded.notices.is_empty()));
            Ok((blocks, if session.is_running(cx, asked) { Refresh::Now } else { Refresh::Never }))
        }
    }
}

/// Pulsar deletes idle partitions at any time, so one can go between being listed and being read.
async fn is_any_gone(cx: &ScreenContext<'_>, names: &[TopicName]) -> bool {
    let mut left = BTreeSet::new();
    for topic in names.iter().map(TopicName::base).collect::<BTreeSet<_>>() {
        // If this fails, the old list stands, and the reading's own error is shown.
        boxed(cx.surveyor().renew(&SurveyFilter::Topic(topic.clone()))).await.ok();
        left.extend(cx.surveyor().survey().parts(&topic).into_iter().map(|part| part.name));
    }
    names.iter().any(|name| !left.contains(name))
}

fn failure(cx: &ScreenContext<'_>, error: &Error) -> Block {
    let why = sentence(&error.to_string());
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::InvalidInput => notice(Tone::Danger, "", why),
        _ => notice_with(
            Tone::Danger,
            "The messages could not be read.",
            why,
            vec![read_again(cx, "Try again")],
        ),
    }
}

/// This view with another question, and nothing left of the last one's answer.
fn asking(cx: &ScreenContext<'_>, changes: &[(Param<'_>, &str)]) -> String {
    let dropped = [Param::Open, Param::Offset, Param::Limit, Param::Check, Param::Chosen]
        .map(|own| (own, ""));
    cx.with(&[&dropped, changes].concat())
}

fn read_again(cx: &ScreenContext<'_>, label: &str) -> Block {
    link(label, asking(cx, &[(Param::Run, &cx.now().to_string())]), LinkStyle::Button)
}

fn from_id(cx: &ScreenContext<'_>, position: Position, older: bool) -> String {
    let older = if older { "true" } else { "" };
    asking(cx, &[(Param::From, "id"), (Param::At, &position.to_string()), (Param::Older, older)])
}

/// The tab, with one message open.
pub fn link_to(part: &TopicName, id: &str) -> String {
    links::topic_tab(part, "messages", &[(Param::From, "id"), (Param::At, id), (Param::Open, id)])
}

/// What can be done to a cursor at an entry. `is_head` if no entry of its partition waits before it.
fn cursor_offers(
    cx: &ScreenContext<'_>,
    part: &TopicName,
    position: Position,
    is_head: bool,
) -> Vec<Block> {
    let task = |name, topic: &TopicName, parameter| {
        let of =
            [(Param::Topic, &*topic.to_string()), (Param::Subscription, cx.text(Param::Cursor))];
        let more = [(parameter, &*position.to_string()), (Param::Wake, cx.text(Param::Wake))];
        links::task(name, &[of, more].concat())
    };
    // Pulsar skips only from the cursor on.
    let skip = (cx.text(Param::From) == "cursor").then(|| {
        let label = if is_head { "Skip…" } else { "Skip up to here…" };
        link(label, task("skip", part, Param::Through), LinkStyle::Button)
    });
    let reset = link(
        "Reset a cursor to here…",
        task("reset", &part.base(), Param::Field("to")),
        LinkStyle::Button,
    );
    let unfiltered =
        [Param::Filter, Param::Key, Param::Where, Param::Until, Param::Older].map(|own| (own, ""));
    let onward = asking(
        cx,
        &[&unfiltered[..], &[(Param::From, "id"), (Param::At, &position.to_string())]].concat(),
    );
    let moves = skip.into_iter().chain([reset]).filter(|_| !part.is_scalable());
    moves.chain([link("Read on from here", onward, LinkStyle::Button)]).collect()
}

impl Asked {
    /// The command that asks the same. From an id, it prints just that message.
    fn command(&self, cx: &ScreenContext<'_>) -> Block {
        let line =
            Line::new(if self.mode == Mode::Follow { "messages tail" } else { "messages search" });
        let line =
            self.topics.iter().fold(line, Line::argument).criteria(&self.query.filter.criteria);
        let line = match self.mode {
            Mode::Follow => line,
            _ => line
                .optional(
                    "subscription",
                    (cx.text(Param::From) == "cursor").then(|| cx.text(Param::Cursor)),
                )
                .optional("id", (cx.text(Param::From) == "id").then(|| cx.text(Param::At).trim()))
                .optional(
                    "count-by",
                    (self.mode == Mode::Count).then(|| cx.text(Param::Count).trim()),
                )
                .flag("newest-first", self.query.is_newest_first && self.mode == Mode::List),
        };
        Block::Command { line: line.for_pulsarscope(), note: None }
    }
}
