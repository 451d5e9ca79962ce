//! YAML as a tree that knows its lines. Every scalar stays text, so `no` and `007` are what was typed.

use pulsarscope_core::FileError;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const MAX_DEPTH: usize = 32;
/// Aliases can make a short file stand for a vast one.
const MAX_ALIASED_BYTES: usize = 64 << 20;
/// About what a node takes in memory.
const NODE_BYTES: usize = 64;

#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub content: Content,
    /// Whether it was written without quotes or a tag, so that it can be a number or a flag.
    pub is_plain: bool,
}

#[derive(Clone)]
pub enum Content {
    Empty,
    Text(String),
    List(Vec<Node>),
    /// Each value has the line of its key.
    Map(Vec<(String, Node)>),
}

impl Node {
    /// A number is one only as JSON writes it, so `007` stays text.
    pub fn json(&self) -> Value {
        match &self.content {
            Content::Empty => Value::Null,
            Content::Text(text) => {
                let typed = serde_json::from_str::<Value>(&text.to_lowercase()).ok();
                let is_exact = |own: &Value| {
                    own.is_boolean() || own.as_number().is_some_and(|own| own.to_string().eq(text))
                };
                typed
                    .filter(|own| self.is_plain && is_exact(own))
                    .unwrap_or_else(|| text.clone().into())
            }
            Content::List(items) => items.iter().map(Self::json).collect(),
            Content::Map(all) => all.iter().map(|(key, node)| (key.clone(), node.json())).collect(),
        }
    }

    fn bytes(&self) -> usize {
        NODE_BYTES
            + match &self.content {
                Content::Empty => 0,
                Content::Text(text) => text.len(),
                Content::List(items) => items.iter().map(Self::bytes).sum(),
                Content::Map(all) => all.iter().map(|(key, node)| key.len() + node.bytes()).sum(),
            }
    }
}

struct Tree<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Node>,
    aliased_bytes: usize,
}

/// Those that hold something.
pub fn documents(text: &str) -> Result<Vec<Node>, FileError> {
    let mut tree =
        Tree { parser: Parser::new_from_str(text), anchors: BTreeMap::new(), aliased_bytes: 0 };
    let mut documents = Vec::new();
    loop {
        match tree.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, line) => documents.push(tree.node(event, line, 0)?),
        }
    }
    documents.retain(|node| !matches!(node.content, Content::Empty));
    Ok(documents)
}

fn at(line: usize, problem: impl Into<String>) -> FileError {
    FileError::new(Some(line), problem)
}

fn check_tag(tag: Option<&Tag>, line: usize) -> Result<(), FileError> {
    match tag.filter(|tag| !tag.is_yaml_core_schema() || tag.suffix == "binary") {
        Some(tag) => Err(at(line, format!("the tag `!{}` has no meaning here", tag.suffix))),
        None => Ok(()),
    }
}

impl<'a> Tree<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), FileError> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                Err(at(error.marker().line(), format!("this is not YAML: {}", error.info())))
            }
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node, FileError> {
        if depth > MAX_DEPTH {
            return Err(at(line, format!("it is nested more than {MAX_DEPTH} deep")));
        }
        let is_plain = matches!(event, Event::Scalar(_, ScalarStyle::Plain, _, None));
        let (content, anchor, tag) = match event {
            Event::Alias(anchor) => return self.alias(anchor, line),
            Event::Scalar(text, style, anchor, tag) => {
                let is_null = ["", "~", "null", "Null", "NULL"].contains(&&*text);
                match is_null && style == ScalarStyle::Plain && tag.is_none() {
                    true => (Content::Empty, anchor, tag),
                    false => (Content::Text(text.into_owned()), anchor, tag),
                }
            }
            Event::SequenceStart(anchor, tag) => (self.list(depth)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.map(depth)?, anchor, tag),
            _ => return Err(at(line, "this is not YAML: it ends in the middle of a value")),
        };
        check_tag(tag.as_deref(), line)?;
        let node = Node { line, content, is_plain };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Result<Node, FileError> {
        let node = self.anchors.get(&anchor).ok_or_else(|| at(line, "this alias holds itself"))?;
        self.aliased_bytes += node.bytes();
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            return Err(at(line, "its aliases stand for more than the limit of 64 MiB"));
        }
        Ok(node.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Content, FileError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Content::List(items)),
                (event, line) => items.push(self.node(event, line, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Content, FileError> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut keys = BTreeSet::new();
        loop {
            let (key, style, line) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, style, ..), line) => (key.into_owned(), style, line),
                (_, line) => return Err(at(line, "a key must be text")),
            };
            let (event, _) = self.next()?;
            let value = Node { line, ..self.node(event, line, depth + 1)? };
            if key == "<<" && style == ScalarStyle::Plain {
                merged.extend(to_merge(value)?);
            } else if keys.insert(key.clone()) {
                entries.push((key, value));
            } else {
                return Err(at(line, format!("`{key}` is given twice")));
            }
        }
        entries.extend(merged.into_iter().filter(|(key, _)| keys.insert(key.clone())));
        Ok(Content::Map(entries))
    }
}

fn to_merge(node: Node) -> Result<Vec<(String, Node)>, FileError> {
    match node.content {
        Content::Map(entries) => Ok(entries),
        Content::List(all) => {
            Ok(all.into_iter().map(to_merge).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Err(at(node.line, "`<<` takes keys with values")),
    }
}
