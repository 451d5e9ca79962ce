//! The first tab of a topic or a namespace: is it healthy, and if not, why?

use crate::context::ScreenContext;
use crate::parts::{self, group, link, notice, sentence, table_card, text};
use crate::{findings, flow, functions, history};
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, Stage};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::units::{entries, plural, short_list};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::doctor::{Inspection, reported};
use std::collections::BTreeMap;

const SHOWN: usize = 5;

/// What can be said where no problem was found.
enum Otherwise {
    Healthy(String),
    /// Why that is not known.
    Unknown(String),
}

/// `rest` leads to the findings that it has no room for.
fn card(
    mut found: Vec<&Finding>,
    otherwise: Otherwise,
    rest: String,
    last: Option<Block>,
) -> Block {
    found.sort_by_key(|own| own.rank());
    let is_open = found.iter().any(|own| own.code == Finding::CANNOT_TELL);
    // Each busy subscription has one for its first seconds.
    found.retain(|own| own.code != Finding::CANNOT_TELL);
    let problems = Vec::from_iter(found.iter().filter(|own| own.is_problem()));
    let (verdict, words) = match (problems.first(), otherwise) {
        (Some(worst), _) => (findings::tag(worst, &plural(problems.len(), "problem")), None),
        (None, Otherwise::Unknown(why)) => (Tag::new("not known", "from-unknown"), Some(why)),
        (None, _) if is_open => {
            let words = "Nothing so far. It takes another look to see whether each backlog moves.";
            (Tag::new("cannot tell yet", "from-unknown"), Some(words.to_owned()))
        }
        (None, Otherwise::Healthy(words)) => (Tag::new("healthy", "good"), Some(words)),
    };
    let mut blocks = Vec::from_iter(
        words.map(|words| group(Layout::Finding, vec![text(words, TextStyle::Sentence)])),
    );
    blocks.extend(found.iter().take(SHOWN).map(|own| findings::named_entry(own)));
    let more = (found.len() > SHOWN)
        .then(|| link(plural(found.len() - SHOWN, "more finding"), rest, LinkStyle::Plain));
    blocks.extend(more.into_iter().chain(last).map(|own| group(Layout::Finding, vec![own])));
    table_card("Health", vec![Block::Tag(verdict)], group(Layout::Findings, blocks), None)
}

fn otherwise(inspection: &Inspection, topic: &TopicName) -> Otherwise {
    let (parts, looks) = (&inspection.parts, &inspection.looks);
    if let Some(error) = &inspection.failure {
        return Otherwise::Unknown(sentence(&error.to_string()));
    }
    if looks.is_empty() {
        return Otherwise::Unknown(match parts.iter().any(|own| own.state == BundleState::Unknown) {
            true => "It is not known which broker has this topic.".to_owned(),
            false => "No broker is known to have this topic loaded. Looking at its backlog would load it, so that was not done.".to_owned(),
        });
    }
    let words = "Nothing was found that holds up its producers, subscriptions or replication.";
    match looks.len() < parts.len() {
        true => Otherwise::Unknown(format!(
            "{words} That covers only {} of {}.",
            looks.len(),
            plural(parts.len(), topic.part_noun())
        )),
        false => Otherwise::Healthy(words.to_owned()),
    }
}

/// It is no trouble now, but it is where messages have gone.
fn expired(inspection: &Inspection) -> Option<Block> {
    let mut counts = BTreeMap::<&str, i64>::new();
    for (name, own) in inspection.looks.iter().flat_map(|look| &look.stats.subscriptions) {
        if own.total_msg_expired > 0 && !is_internal_cursor(name) {
            let sum = counts.entry(name).or_default();
            *sum = sum.saturating_add(own.total_msg_expired);
        }
    }
    let each =
        Vec::from_iter(counts.iter().map(|(name, all)| format!("{} of “{name}”", entries(*all))));
    let words =
        format!("Expired unacknowledged, since the topic was loaded: {}.", short_list(&each));
    (!each.is_empty()).then(|| text(words, TextStyle::Sentence))
}

pub async fn topic(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let inspection = cx.inspect(&topic).await?;
    let mut found = functions::claimed(cx, &inspection.findings);
    found.extend(reported(&cx.surveyor().survey(), &topic));
    let own = functions::on_topic(cx, &topic);
    if !own.is_empty() {
        cx.screens.console.show_functions();
    }
    found.extend(own.iter().flat_map(|function| {
        cx.screens.console.functions().findings(function, &inspection.findings, cx.now())
    }));
    let failure =
        inspection.failure.as_ref().filter(|_| found.iter().any(Finding::is_problem)).map(
            |error| notice(Tone::Warning, "Not all of it answered.", sentence(&error.to_string())),
        );
    let rest = links::topic_tab(&topic, "subscriptions", &[]);
    let health =
        card(found.iter().collect(), otherwise(&inspection, &topic), rest, expired(&inspection));
    let blocks = failure.into_iter().chain([health, flow::of_topic(cx, &topic, &inspection)]);
    Ok(parts::screen(Refresh::Live, blocks.collect()))
}

pub async fn namespace(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let name = history::namespace::named(cx).await?;
    let overview = links::page(Page::Overview);
    let Some(checkup) = cx.checkup() else {
        let waiting = table_card("Health", Vec::new(), text("Looking…", TextStyle::Loading), None);
        return Ok(parts::screen(Refresh::Live, vec![waiting]));
    };
    let found = checkup.findings.iter().filter(|own| own.namespace.as_ref() == Some(&name));
    let of_servers = checkup.findings.iter().filter(|own| {
        matches!(own.stage, Stage::Brokers | Stage::Bookies)
            && own.namespace.is_none()
            && own.is_problem()
    });
    let shared = Some(of_servers.count()).filter(|count| *count > 0).map(|count| {
        let words = format!(
            "The brokers and bookies have {}, which can reach it too",
            plural(count, "problem")
        );
        link(words, overview.clone(), LinkStyle::Plain)
    });
    let otherwise = match checkup.is_whole() {
        true => Otherwise::Healthy("Nothing was found in its loaded topics or its policies.".to_owned()),
        false => Otherwise::Unknown(
            "Nothing was found in it, but not all could be checked. The Overview says what is left.".to_owned(),
        ),
    };
    let subscriptions = [(Param::Namespace, name.as_str()), (Param::Sort, "backlog")];
    let rest = links::to(Page::Subscriptions, &subscriptions);
    Ok(parts::screen(Refresh::Live, vec![card(found.collect(), otherwise, rest, shared)]))
}
