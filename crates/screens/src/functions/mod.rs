//! Functions, sources and sinks: their list, and a page for each.

mod list;
mod one;
mod settings;

pub use list::screen as list;
pub use one::screen as one;

use crate::context::ScreenContext;
use crate::parts::{notice, sentence};
use pulsarscope_client::transport::Shared;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_core::internal::functions::{FunctionName, Kind, Observed};
use pulsarscope_engine::functions::NO_WORKER;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Tone};
use pulsarscope_service::functions::Worker;
use pulsarscope_survey::SurveyFilter;

/// The one that the view names.
pub fn named(cx: &ScreenContext<'_>) -> Result<FunctionName, Error> {
    let invalid = |why| Error::new(ErrorKind::InvalidInput, why);
    let kind = Kind::parse(cx.text(Param::Kind))
        .ok_or_else(|| invalid("its kind must be source, function or sink".to_owned()))?;
    let whole = format!("{}/{}", cx.text(Param::Namespace), cx.text(Param::Function));
    FunctionName::parse(kind, &whole).map_err(invalid)
}

/// Why there is nothing, nothing current or not everything of an area to show.
fn worker_notice(cx: &ScreenContext<'_>, area: &SurveyFilter) -> Option<Block> {
    let directory = cx.screens.console.functions();
    Some(match directory.worker() {
        Worker::Present => {
            let why = format!("Not all could be listed in {}.", directory.withheld(area)?);
            notice(Tone::Info, "Some may be missing.", why)
        }
        Worker::NotAsked => notice(Tone::Info, "", "The functions worker has not answered yet."),
        Worker::Absent => notice(Tone::Info, "", sentence(NO_WORKER)),
        Worker::Failing(error) => notice(
            Tone::Warning,
            "The functions worker is starting, or does not answer.",
            format!("Anything below is from before. {}", sentence(&error.to_string())),
        ),
        Worker::Hidden(error) => {
            notice(Tone::Info, "Functions cannot be shown.", sentence(&error.to_string()))
        }
    })
}

/// Those that the caller may see, of all that read or write a topic.
pub fn on_topic(
    cx: &ScreenContext<'_>,
    topic: &pulsarscope_core::TopicName,
) -> Vec<Shared<Observed>> {
    let mut all = cx.screens.console.functions().observed(&SurveyFilter::Topic(topic.clone()));
    all.retain(|own| cx.guard.area().contains(&own.name.namespace));
    all
}

/// Its own findings, from its latest reading and the latest findings about topics.
pub fn findings(cx: &ScreenContext<'_>, function: &Observed) -> Vec<Finding> {
    let checkup = cx.checkup();
    let of_topics = checkup.as_ref().map_or(&[][..], |checkup| &checkup.findings);
    cx.screens.console.functions().findings(function, of_topics, cx.now())
}

/// A topic's findings, in which a subscription that belongs to a function names it.
pub fn claimed(cx: &ScreenContext<'_>, findings: &[Finding]) -> Vec<Finding> {
    let mut claimed = findings.to_vec();
    let topic = findings.iter().find_map(|own| own.topic.as_ref());
    for function in topic.into_iter().flat_map(|topic| on_topic(cx, topic)) {
        let own = function.findings(findings);
        claimed.iter_mut().for_each(|finding| function.claim(finding, own.first()));
    }
    claimed
}

pub fn worst_problem(findings: &[Finding]) -> Option<&Finding> {
    findings.iter().filter(|own| own.is_problem()).min_by_key(|own| own.rank())
}
