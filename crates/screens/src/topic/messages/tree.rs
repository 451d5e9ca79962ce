//! A value as a tree, in which a click on a leaf filters by it.

use super::asking;
use crate::context::ScreenContext;
use crate::parts::{group, link, text};
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_messages::expression::equality;
use pulsarscope_messages::json::{self, Node};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, TextStyle};

/// A larger value is shown as text.
const MOST_NODES: usize = 300;
const MOST_DEPTH: usize = 12;
/// A longer leaf is no link, since an expression is short.
const LONGEST_LINKED: usize = 200;

/// This view, listing only the messages in which `path` has this single value of JSON.
pub fn narrowed(cx: &ScreenContext<'_>, path: &str, json: &str) -> String {
    let bracketed =
        |own: &str| if own.contains(['|', '?']) { format!("({own})") } else { own.to_owned() };
    let is_name = !path.contains([' ', '<', '>', '=', '&', '|', '?']) || path.ends_with("\"]");
    let test = equality(&if is_name { path.to_owned() } else { format!("({path})") }, json);
    let both = match cx.text(Param::Where).trim() {
        "" => test,
        earlier if earlier.ends_with(&test) && !earlier.contains(['|', '?']) => earlier.to_owned(),
        earlier => format!("{} && {test}", bracketed(earlier)),
    };
    // From its own id on, a search would miss the others that are like it.
    let from = if cx.text(Param::From) == "id" {
        vec![(Param::From, ""), (Param::At, ""), (Param::Older, "")]
    } else {
        Vec::new()
    };
    asking(cx, &[&[(Param::Where, both.as_str()), (Param::Count, "")], &*from].concat())
}

pub fn leaf(cx: &ScreenContext<'_>, path: &str, json: &str, shown: &str) -> Block {
    match json.len() > LONGEST_LINKED || json == json::quoted(MASK) {
        true => text(clipped(shown, 64 << 10), TextStyle::Plain),
        false => link(shown, narrowed(cx, path, json), LinkStyle::Plain),
    }
}

/// `None` if it is too large for one.
pub fn of(cx: &ScreenContext<'_>, json: &str) -> Option<Block> {
    let mut room = MOST_NODES;
    match branch(cx, json, "value", MOST_DEPTH, &mut room)? {
        tree @ Block::Group { .. } => Some(group(Layout::Code, vec![tree])),
        _ => None,
    }
}

fn branch(
    cx: &ScreenContext<'_>,
    json: &str,
    path: &str,
    depth: usize,
    room: &mut usize,
) -> Option<Block> {
    *room = room.checked_sub(1)?;
    let children: Vec<(String, String, &str)> = match Node::parse(json).ok()? {
        Node::Scalar(own) => {
            return Some(leaf(
                cx,
                path,
                own,
                &json::unquoted(own).map_or(own.to_owned(), |own| json::quoted(&own)),
            ));
        }
        Node::Array(items) => items
            .into_iter()
            .enumerate()
            .map(|(at, own)| (at.to_string(), format!("{path}[{at}]"), own))
            .collect(),
        Node::Object(fields) => fields
            .into_iter()
            .map(|(name, own)| (name.to_string(), json::field_path(path, &name), own))
            .collect(),
    };
    if children.is_empty() {
        return Some(text(json.split_whitespace().collect::<String>(), TextStyle::Plain));
    }
    let mut blocks = Vec::new();
    for (name, path, own) in children {
        blocks.extend([
            text(name, TextStyle::Quiet),
            branch(cx, own, &path, depth.checked_sub(1)?, room)?,
        ]);
    }
    Some(group(Layout::Tree, blocks))
}
