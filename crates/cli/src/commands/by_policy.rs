//! `policy find`: the topics that end up with a value of a policy.

use super::explain::find_policy;
use super::scan;
use crate::args::{Format, Global};
use crate::{output, usage};
use clap::Args;
use pulsarscope_core::internal::policy::Policy;
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::settings::Selected;
use pulsarscope_service::by_policy::{Question, TopicValue};
use serde_json::json;

#[derive(Args)]
pub struct Options {
    /// Such as message-ttl or retention
    #[arg(value_name = "KEY", value_parser = find_policy)]
    policy: &'static Policy,
    /// Such as unlimited, not off, over 7d, overridden or inherited. Without any, every topic
    #[arg(value_name = "CONDITION")]
    condition: Vec<String>,
    /// Only there
    #[arg(long = "in", value_name = "TENANT|NAMESPACE")]
    only: Option<Selected>,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let question = Question::parse(options.policy, &options.condition.join(" ")).map_err(usage)?;
    let client = global.client()?;
    let (area, surveyor) = scan::survey(global, &client, options.only).await?;
    let found =
        scan::all(async |from| question.batch(&client, &surveyor, &area, from).await).await?;
    let those = |matches: Option<bool>| found.rows.iter().filter(move |own| own.matches == matches);
    let (unread, missing) = (those(None).count(), scan::lacking(&found));
    if global.output == Format::Json {
        let topic = |own: &TopicValue| json!({"topic": own.topic, "value": own.text, "source": own.source.key(), "reason": own.unread});
        let [topics, not_read] =
            [Some(true), None].map(|matches| Vec::from_iter(those(matches).map(topic)));
        return output::json(
            &json!({"topics": topics, "unread": not_read, "complete": unread == 0 && missing.is_empty(), "missing": missing}),
        );
    }
    let line = |own: &TopicValue| match &own.unread {
        None => vec![own.topic.to_string(), own.source.key().to_owned(), own.text.clone()],
        Some(why) => vec![
            own.topic.to_string(),
            "not read".to_owned(),
            format!("{}, unless overridden ({why})", own.text),
        ],
    };
    scan::print(&["TOPIC", "SET BY", "IN FORCE"], those(Some(true)).chain(those(None)).map(line))?;
    eprintln!(
        "Of {}, {} match, and {unread} could not be read.",
        plural(found.rows.len(), "topic"),
        those(Some(true)).count()
    );
    Ok(())
}
