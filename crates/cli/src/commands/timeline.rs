//! `timeline`: what happened, from a gateway's history.

use crate::args::{Format, Global};
use crate::{output, usage};
use anyhow::bail;
use clap::Args;
use pulsarscope_client::Error;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::Transport;
use pulsarscope_core::internal::http::{Method, Request};
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::moments::{Zone, parse_time};
use pulsarscope_engine::names::strings;
use pulsarscope_protocol::page::{Param, View};
use serde_json::Value;

#[derive(Args)]
pub struct Options {
    /// An age such as 2h, or a date and time, which is UTC unless it has an offset [default: a day before --to]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Only what concerns this broker, by its id
    #[arg(long, value_name = "ID", conflicts_with_all = ["namespace", "topic"])]
    broker: Option<String>,
    /// Only what concerns this namespace
    #[arg(long, conflicts_with = "topic")]
    namespace: Option<NamespaceName>,
    /// Only what concerns this topic
    #[arg(long)]
    topic: Option<TopicName>,
    /// Only what concerns this subscription of that topic
    #[arg(long, value_name = "NAME", requires = "topic")]
    subscription: Option<String>,
    /// Print every event as Markdown, for an incident report
    #[arg(long)]
    markdown: bool,
}

impl Options {
    fn view(&self, now: u64) -> anyhow::Result<View> {
        for (option, typed) in [("--from", &self.from), ("--to", &self.to)] {
            let typed = typed.iter().filter(|typed| *typed != "now");
            let problem = typed.filter_map(|typed| parse_time(typed, now).err()).next();
            problem.map_or(Ok(()), |problem| Err(usage(format!("{option}: {problem}"))))?;
        }
        let pairs = [
            (Param::From, self.from.clone()),
            (Param::Until, self.to.clone()),
            (Param::Broker, self.broker.clone()),
            (Param::Namespace, self.namespace.as_ref().map(ToString::to_string)),
            (Param::Topic, self.topic.as_ref().map(ToString::to_string)),
            (Param::Subscription, self.subscription.clone()),
        ];
        Ok(pairs.into_iter().fold(View::default(), |view, (param, value)| {
            view.with(param, &value.unwrap_or_default())
        }))
    }
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    if options.markdown && global.output == Format::Json {
        return Err(usage("choose --markdown or --output json"));
    }
    let cluster = global.settings.clusters.first().cloned().unwrap_or_default();
    let url = cluster.admin_url.as_deref().ok_or_else(|| {
        usage("this command needs a gateway's address, such as --admin-url http://127.0.0.1:8650")
    })?;
    let (url, transport) =
        (url.trim_end_matches('/'), HttpTransport::with_login(cluster.login, &cluster.tls)?);
    let path = if options.markdown { "export/timeline" } else { "timeline" };
    let target = format!("{url}/api/v1/{path}{}", options.view(transport.now())?.suffix());
    let reply = transport.send(Request::new(Method::Get, target)).await?;
    let is_ours = reply.body.starts_with(if options.markdown { b"#" } else { b"{" });
    if reply.status == 404 || (reply.is_success() && !is_ours) {
        bail!(
            "{url} has no timeline. Pulsar keeps none, so give --admin-url the address of `pulsarscope serve`"
        );
    } else if !reply.is_success() {
        return Err(Error::from_response(&reply, "read the timeline").into());
    } else if options.markdown {
        return output::print(String::from_utf8_lossy(&reply.body).trim_end());
    }
    let timeline: Value = serde_json::from_slice(&reply.body)?;
    let entries = field(&timeline, "entries").as_array().map_or(&[][..], Vec::as_slice);
    let line = |entry: &Value| {
        vec![Zone::default().show_written(text(entry, "time")), text(entry, "headline").to_owned()]
    };
    match global.output {
        Format::Json => output::json(&timeline)?,
        Format::Table if entries.is_empty() => {
            output::note("nothing was seen to happen in that time")
        }
        Format::Table => {
            let heading = vec!["TIME".to_owned(), "WHAT".to_owned()];
            output::print(&output::table(&Vec::from_iter(
                [heading].into_iter().chain(entries.iter().map(line)),
            )))?;
        }
    }
    strings(field(&timeline, "missing")).iter().for_each(|sentence| output::note(sentence));
    Ok(())
}
