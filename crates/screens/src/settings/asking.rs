//! Which topics end up with a value of a policy.

use crate::context::ScreenContext;
use crate::parts::{self, group, link, region, text, topic_cell};
use crate::scans::{self, Scanned};
use crate::selection::Selection;
use crate::tasks::Form;
use pulsarscope_client::Error;
use pulsarscope_client::transport::boxed;
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_engine::settings::Selected;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, links,
};
use pulsarscope_service::by_policy::{EXAMPLES, Question, TopicValue};
use pulsarscope_survey::SurveyFilter;

const MATCHING: usize = 0;
const UNREAD: usize = 1;
const OTHERS: usize = 2;
const USUAL: [(&str, &str, &str); 3] = [
    ("Which keep data for ever?", "retention", "unlimited"),
    ("Which override their namespace's TTL?", "message-ttl", "overridden"),
    ("Which have no backlog quota?", "backlog-quota-size", "unlimited"),
];

impl Scanned for TopicValue {
    const KINDS: &[(&str, &str)] = &[("", "Match"), ("unread", "Not read"), ("others", "Others")];

    fn kind(&self) -> usize {
        self.matches.map_or(UNREAD, |matches| if matches { MATCHING } else { OTHERS })
    }

    fn is_news(&self, _: &[Self]) -> bool {
        false
    }

    fn row(&self) -> Row {
        let why = self.unread.as_ref().map(|why| format!("Not read, since {why}."));
        let cells = vec![
            topic_cell(&self.topic),
            Cell::plain(
                if self.matches.is_some() { self.text.clone() } else { format!("{} ?", self.text) },
                "prose",
            ),
            Cell::tags(vec![Tag::source(self.source)]),
            Cell::plain(why.unwrap_or_default(), "quiet prose"),
        ];
        Row { key: self.topic.to_string(), cells }
    }
}

fn area(cx: &ScreenContext<'_>, typed: &str) -> Result<SurveyFilter, String> {
    Ok(match super::selected(cx, typed)? {
        Selected::Tenant(name) => SurveyFilter::Tenants(vec![name]),
        Selected::Namespace(name) => SurveyFilter::Namespace(name),
        Selected::Topic(name) => SurveyFilter::Topic(name),
    })
}

pub async fn screen(cx: &ScreenContext<'_>, mut blocks: Vec<Block>) -> Result<Screen, Error> {
    let mut form = Form::new(cx);
    let keys = Vec::from_iter(pulsarscope_core::policy::keys());
    let known = |key: &str| catalogue::find(key).map_err(|error| error.to_string());
    let policy =
        form.ask("policy", "Policy").example("retention").completing(&keys).required(known);
    let parse = |typed: &str| policy.map(|policy| Question::parse(policy, typed)).transpose();
    let question = form.ask("is", "Is").example(EXAMPLES).optional(parse);
    let within = form
        .ask("in", "In")
        .start(cx.text(Param::Namespace))
        .example("the whole cluster")
        .optional(|typed| area(cx, typed));
    let usual = USUAL.map(|(words, policy, is)| {
        let asked = [
            (Param::Field("policy"), policy),
            (Param::Field("is"), is),
            (Param::Show, ""),
            (Param::Offset, ""),
        ];
        link(words, cx.with(&asked), LinkStyle::Button)
    });
    form.blocks.push(group(Layout::Actions, usual.into()));
    blocks.push(region(Layout::Card, "Form", form.blocks));
    let (Some(policy), Some(question), Some(within)) = (policy, question, within) else {
        return Ok(parts::screen(Refresh::Never, blocks));
    };
    let question = match question.flatten().map_or_else(|| Question::parse(policy, ""), Ok) {
        Ok(question) => question,
        Err(why) => {
            blocks.push(text(parts::sentence(&why), TextStyle::Sentence));
            return Ok(parts::screen(Refresh::Never, blocks));
        }
    };
    cx.screens.console.await_topics().await;
    let (area, question) = (&within.unwrap_or_else(|| cx.guard.area()), &question);
    let wanted = cx.text(Param::Check) != "false";
    let next = |from: Option<String>| {
        boxed(
            async move { question.batch(cx.client(), cx.surveyor(), area, from.as_deref()).await },
        )
    };
    let key = scans::key(cx, area, &format!("{} {}", policy.key, cx.text(Param::Field("is"))));
    let scan = cx.screens.values.advance(&key, wanted, next).await;
    let matching = scan.rows.iter().filter(|own| own.kind() == MATCHING);
    let selection = Selection {
        all: false,
        toggled: matching.map(|own| vec![links::whole_name(&own.topic)]).collect(),
    };
    let change = (scan.done && scan.count(MATCHING) > 0 && selection.fits_link()).then(|| {
        let view = [
            (Param::Field("list"), "topics"),
            (Param::Chosen, &*selection.text()),
            (Param::Field("policy"), policy.key),
        ];
        link("Change these…", links::to(Page::Bulk, &view), LinkStyle::Button)
    });
    if scan.done {
        let unread = Some(scan.count(UNREAD)).filter(|unread| *unread > 0);
        let unread = unread
            .map(|unread| format!(" Another {} could not be read, and may.", count(unread as u64)));
        let verb = if scan.count(MATCHING) == 1 { "matches" } else { "match" };
        blocks.push(text(
            format!(
                "{} {verb}.{}",
                plural(scan.count(MATCHING), "topic"),
                unread.unwrap_or_default()
            ),
            TextStyle::Sentence,
        ));
    }
    blocks.extend(scan.view(
        cx,
        "Topics",
        &["Topic", policy.title, "Set by", "Remark"],
        wanted,
        change,
    ));
    Ok(scan.screen(cx, wanted, blocks))
}
