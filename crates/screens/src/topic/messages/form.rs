//! The form that says what to read, and the question that it makes.

use super::{asking, letters};
use crate::context::ScreenContext;
use crate::parts::{self, group, link, region, sentence, text};
use crate::tasks::{Form, items, topic_in_sight};
use pulsarscope_core::TopicName;
use pulsarscope_engine::moments::{parse_id, parse_time};
use pulsarscope_messages::avro::unhex;
use pulsarscope_messages::codec::protobuf::{self, MessageDescriptor};
use pulsarscope_messages::expression::{Expression, NAMES};
use pulsarscope_messages::filter::{Criteria, Filter};
use pulsarscope_messages::search::{Extent, Query};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Field, Input, Layout, LinkStyle, TextStyle, links};
use pulsarscope_survey::Partition;

const NAMES_OFFERED: usize = 6;
const MOST_TOPICS: usize = 20;
const MOST_COMPLETIONS: usize = 50;
/// How many messages are listed before Continue is pressed.
pub const FIRST_LIMIT: u64 = 100;
/// The parameters that say what is read.
const WHAT: [Param<'static>; 13] = [
    Param::Topic,
    Param::Topics,
    Param::From,
    Param::At,
    Param::Until,
    Param::Cursor,
    Param::Partition,
    Param::Run,
    Param::Older,
    Param::Filter,
    Param::Key,
    Param::Where,
    Param::Count,
];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    List,
    Count,
    Follow,
}

pub struct Asked {
    pub mode: Mode,
    pub query: Query,
    /// Topics, or the one partition that was chosen.
    pub topics: Vec<TopicName>,
    pub limit: u64,
    /// It differs for any other question that a link can ask.
    pub key: String,
}

/// Rows of fields.
#[derive(Default)]
pub struct Fields {
    extent: Vec<Block>,
    filters: Vec<Block>,
    more: Vec<Block>,
    is_wrong: bool,
}

/// Adds a field, and gives what it holds unless it is empty or wrong.
fn ask<T>(
    (cx, row, is_wrong): (&ScreenContext<'_>, &mut Vec<Block>, &mut bool),
    (parameter, label, example): (Param<'_>, &str, &str),
    input: Input,
    parse: impl FnOnce(&str) -> Result<T, Vec<Block>>,
) -> Option<T> {
    let typed = Some(cx.text(parameter).trim()).filter(|typed| !typed.is_empty());
    let (value, problem) = match typed.map(parse).transpose() {
        Ok(value) => (value, Vec::new()),
        Err(problem) => (None, problem),
    };
    *is_wrong |= !problem.is_empty();
    let (parameter, label, example) = (parameter.name(), label.to_owned(), example.to_owned());
    row.push(Block::Field(Field { parameter, label, example, input, problem, ..Field::default() }));
    value
}

fn wrong(why: impl ToString) -> Vec<Block> {
    vec![text(sentence(&why.to_string()), TextStyle::Plain)]
}

fn expression(source: &str) -> Result<Expression, Vec<Block>> {
    Expression::parse(source)
        .map_err(|mistake| [wrong(&mistake), vec![Block::Code(mistake.marked(source))]].concat())
}

/// `None` until the form is complete. `parts` is left with all that is to be read.
pub async fn read(
    cx: &ScreenContext<'_>,
    topic: &TopicName,
    parts: &mut Vec<Partition>,
) -> (Fields, Option<Asked>) {
    let (mut fields, mut criteria) = (Fields::default(), Criteria::default());
    let from = if topic.is_persistent() { cx.text(Param::From) } else { "live" };
    let extent = fields.extent(cx, from, parts, &mut criteria);
    let mut topics = vec![fields.partition(cx, from, parts).unwrap_or(topic.clone())];
    fields.filters(cx, &mut criteria);
    let (count_by, others, protobuf) = fields.more(cx, from);
    for other in others.into_iter().filter(|other| other != topic) {
        match cx.parts(&other).await {
            Ok(own) => parts.extend(own),
            Err(error) => fields.blame(Param::Topics, wrong(error)),
        }
        topics.push(other);
    }
    let filter = Filter::new(criteria).map_err(|why| {
        fields.blame(
            if from == "time" && cx.text(Param::Filter).is_empty() {
                Param::Until
            } else {
                Param::Filter
            },
            wrong(why),
        )
    });
    let (Ok(filter), Some(extent), false) = (filter, extent, fields.is_wrong) else {
        return (fields, None);
    };
    let mode = match (from, &count_by) {
        ("live", _) => Mode::Follow,
        (_, Some(_)) => Mode::Count,
        _ => Mode::List,
    };
    let is_newest_first = match from {
        "id" => cx.view.flag(Param::Older),
        _ => !["earliest", "cursor", "time"].contains(&from),
    };
    let key = cx.view.only(|name| WHAT.contains(&name)).suffix();
    let limit = cx.text(Param::Limit).parse().unwrap_or(FIRST_LIMIT).max(1);
    let query = Query { filter, extent, is_newest_first, count_by, protobuf };
    (fields, Some(Asked { mode, query, topics, limit, key }))
}

impl Fields {
    fn extent(
        &mut self,
        cx: &ScreenContext<'_>,
        from: &str,
        parts: &[Partition],
        criteria: &mut Criteria,
    ) -> Option<Extent> {
        let time = |typed: &str| parse_time(typed, cx.now()).map_err(wrong);
        let Self { extent: row, is_wrong, .. } = self;
        match from {
            "id" => {
                let id = ask(
                    (cx, row, is_wrong),
                    (Param::At, "Message id", "1204:17"),
                    Input::Text,
                    |typed| parse_id(typed).map_err(wrong),
                );
                id.map(if cx.view.flag(Param::Older) { Extent::Before } else { Extent::From })
            }
            "time" => {
                criteria.since = ask(
                    (cx, row, is_wrong),
                    (Param::At, "Time", "15m ago, or 2026-01-05 08:00"),
                    Input::Time,
                    time,
                );
                criteria.until =
                    ask((cx, row, is_wrong), (Param::Until, "Until", "now"), Input::Time, time);
                row.push(text(cx.zone().hint(cx.now()), TextStyle::ZoneHint));
                criteria.since.or(criteria.until).map(|_| Extent::All)
            }
            "cursor" => {
                let known = parts.iter().find_map(|part| part.figures.as_ref());
                let known =
                    known.into_iter().flat_map(|topic| &topic.subscriptions).take(NAMES_OFFERED);
                let words = known.map(|own| own.name.to_string()).collect();
                let (parameter, label) = (Param::Cursor.name(), "Subscription".to_owned());
                row.push(Block::Field(Field { parameter, label, words, ..Field::default() }));
                cx.view
                    .get(Param::Cursor)
                    .filter(|name| !name.is_empty())
                    .map(|name| Extent::Backlog(name.to_owned()))
            }
            _ => Some(Extent::All),
        }
    }

    /// Leaves only the one that is chosen, and gives its name.
    fn partition(
        &mut self,
        cx: &ScreenContext<'_>,
        from: &str,
        parts: &mut Vec<Partition>,
    ) -> Option<TopicName> {
        let last = &parts.last().filter(|_| parts.len() > 1 && from != "id")?.name;
        let (noun, last) = (last.part_noun(), last.part_number().unwrap_or(0));
        let existing = |typed: &str| {
            let part = parts.iter().find(|part| part.name.part_number() == typed.parse().ok());
            part.cloned().ok_or_else(|| {
                wrong(format!("give the number of a {noun} that exists, from 0 to {last}"))
            })
        };
        let row = (cx, &mut self.extent, &mut self.is_wrong);
        let only =
            ask(row, (Param::Partition, &format!("Only {noun}"), "all"), Input::Text, existing)?;
        let name = only.name.clone();
        *parts = vec![only];
        Some(name)
    }

    fn filters(&mut self, cx: &ScreenContext<'_>, criteria: &mut Criteria) {
        let Self { filters: row, is_wrong, .. } = self;
        let as_typed = |typed: &str| Ok(typed.to_owned());
        criteria.text = ask(
            (cx, row, is_wrong),
            (Param::Filter, "Text", "anywhere in a message"),
            Input::Text,
            as_typed,
        );
        criteria.key = ask((cx, row, is_wrong), (Param::Key, "Key", ""), Input::Text, as_typed);
        let checked = |typed: &str| expression(typed).map(|_| typed.to_owned());
        criteria.expression = ask(
            (cx, row, is_wrong),
            (Param::Where, "Where", "value.customer.id == 42"),
            Input::Text,
            checked,
        );
    }

    fn more(
        &mut self,
        cx: &ScreenContext<'_>,
        from: &str,
    ) -> (Option<Expression>, Vec<TopicName>, Option<MessageDescriptor>) {
        let is_used = [Param::Count, Param::Topics].iter().any(|own| !cx.text(*own).is_empty());
        if !is_used && cx.text(Param::Show) != "more" {
            return Default::default();
        }
        let Self { more: row, is_wrong, .. } = self;
        let count_by = (from != "live").then(|| {
            ask((cx, row, is_wrong), (Param::Count, "Count by", "key"), Input::Text, expression)
        });
        let topics = |typed: &str| {
            let named = items(typed, ',')
                .into_iter()
                .map(|name| topic_in_sight(cx, &name).map(|own| own.base()));
            let mut all =
                named.take(MOST_TOPICS + 1).collect::<Result<Vec<_>, _>>().map_err(wrong)?;
            all.sort();
            all.dedup();
            if all.len() > MOST_TOPICS {
                Err(wrong(format!("name at most {MOST_TOPICS}")))
            } else {
                Ok(all)
            }
        };
        let others = ask(
            (cx, row, is_wrong),
            (Param::Topics, "Also in", "tenant/namespace/topic, …"),
            Input::Text,
            topics,
        );
        let mut form = Form::new(cx);
        let kind = cx.text(Param::Field("type")).trim();
        let file = |typed: &str| {
            let binary = typed.strip_prefix("0x").and_then(unhex);
            protobuf::of_file(binary.as_deref().unwrap_or(typed.as_bytes()), kind)
        };
        let protobuf = form
            .ask("proto", "Protobuf")
            .example("A .proto file or a descriptor set, to decode by")
            .lines()
            .private()
            .optional(file);
        if !matches!(protobuf, Some(None)) {
            form.ask("type", "Message type").optional(|_| Ok(()));
        }
        row.extend(form.blocks);
        *is_wrong |= protobuf.is_none();
        (count_by.flatten(), others.unwrap_or_default(), protobuf.flatten())
    }

    fn field(&mut self, parameter: Param<'_>) -> Option<&mut Field> {
        let all = self.extent.iter_mut().chain(&mut self.filters).chain(&mut self.more);
        all.into_iter().find_map(|block| match block {
            Block::Field(field) if field.parameter == parameter.name() => Some(field),
            _ => None,
        })
    }

    fn blame(&mut self, parameter: Param<'_>, problem: Vec<Block>) {
        self.is_wrong = true;
        self.field(parameter).into_iter().for_each(|field| field.problem.clone_from(&problem));
    }

    /// Offers the names that go on from the word that is being typed.
    pub fn complete(&mut self, cx: &ScreenContext<'_>, fields: &[String]) {
        for parameter in [Param::Where, Param::Count] {
            let typed = cx.text(parameter);
            let before = typed.trim_end_matches(|c: char| c.is_alphanumeric() || "_.".contains(c));
            let word = typed.strip_prefix(before).unwrap_or_default();
            let names = fields
                .iter()
                .map(String::as_str)
                .chain(NAMES)
                .filter(|name| name.starts_with(word) && *name != word);
            let is_name_due = !word.is_empty()
                || before.trim_end().is_empty()
                || before.trim_end().ends_with(['&', '|', '(', '!']);
            let completions = names
                .take(MOST_COMPLETIONS)
                .filter(|_| is_name_due)
                .map(|name| format!("{before}{name}"));
            if let Some(field) = self.field(parameter) {
                field.completions = completions.collect();
            }
        }
    }

    pub fn card(self, cx: &ScreenContext<'_>, topic: &TopicName) -> Block {
        let ends = [
            ("", "Newest"),
            ("earliest", "Oldest"),
            ("cursor", "At a cursor"),
            ("id", "From an id"),
            ("time", "From a time"),
            ("live", "Follow"),
        ];
        let is_offered = |(key, _): &(&str, &str)| match *key {
            "live" => true,
            // Pulsar has no route to a segment's cursors.
            "cursor" if topic.is_scalable() => false,
            _ => topic.is_persistent(),
        };
        let way = |(key, label): (&str, &str)| Block::Link {
            text: label.to_owned(),
            href: asking(
                cx,
                &[(Param::From, key), (Param::At, ""), (Param::Until, ""), (Param::Older, "")],
            ),
            style: LinkStyle::Plain,
            current: key == cx.text(Param::From) || !topic.is_persistent(),
        };
        let ways = parts::navigation(
            Layout::Segments,
            "Begin",
            ends.into_iter().filter(is_offered).map(way).collect(),
        );
        let of = [(Param::Topic, &*topic.to_string()), (Param::Wake, cx.text(Param::Wake))];
        let send = (!topic.is_scalable())
            .then(|| link("Send…", links::task("send", &of), LinkStyle::Button));
        let actions = [text("", TextStyle::Spacer)]
            .into_iter()
            .chain(letters::replay_link(cx, topic))
            .chain(send);
        let is_open = !self.more.is_empty();
        let toggled = match is_open {
            true => asking(cx, &[(Param::Show, ""), (Param::Count, ""), (Param::Topics, "")]),
            false => cx.with(&[(Param::Show, "more")]),
        };
        let opener = Block::Link {
            text: "More".to_owned(),
            href: toggled,
            style: LinkStyle::Opener,
            current: is_open,
        };
        let rows = [
            [ways].into_iter().chain(self.extent).chain(actions).collect(),
            self.filters.into_iter().chain([opener]).collect(),
            self.more,
        ];
        let rows =
            rows.into_iter().filter(|row| !row.is_empty()).map(|row| group(Layout::FieldRow, row));
        region(Layout::Card, "What to read", rows.collect())
    }
}
