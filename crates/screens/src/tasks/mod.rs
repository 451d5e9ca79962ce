//! Everyday administration. A task is a form that builds a request. The screen shows the request's
//! plan, and its button starts that as a job.

mod cluster;
mod containers;
mod cursors;
mod deploying;
mod excerpt;
mod form;
mod functions;
mod labels;
mod messages;
mod on_call;
mod scalable;
mod schemas;
mod topics;

pub use form::{Form, in_sight, items, topic_in_sight};

use crate::context::ScreenContext;
use crate::parts::{self, card, group, head, link, notice, region, sentence, text, trail};
use crate::topic::asleep;
use pulsarscope_client::transport::boxed;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_engine::{Plan, PlanError, Request};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};

/// `None` while the form is not valid.
type Asked = Result<Option<Request>, Error>;

/// Ends a task's form if one of these fields is not valid.
macro_rules! filled {
    ($($field:ident),+) => {
        $(let Some($field) = $field else { return Ok(None) };)+
    };
}
use filled;

macro_rules! tasks {
    ($($name:literal, $title:literal => $ask:path;)*) => {
        /// Each task's name and title.
        pub fn titles() -> impl Iterator<Item = (&'static str, &'static str)> {
            [$(($name, $title)),*].into_iter()
        }

        async fn ask(form: &mut Form<'_>) -> Asked {
            match form.cx.text(Param::Task) {
                $($name => boxed($ask(form)).await,)*
                other => Err(Error::new(ErrorKind::InvalidInput, format!("there is no task `{other}`"))),
            }
        }
    };
}

tasks! {
    "create-tenant", "Create a tenant" => containers::create_tenant;
    "change-tenant", "Change a tenant" => containers::change_tenant;
    "delete-tenant", "Delete a tenant" => containers::delete_tenant;
    "create-namespace", "Create a namespace" => containers::create_namespace;
    "delete-namespace", "Delete a namespace" => containers::delete_namespace;
    "create-topic", "Create a topic" => topics::create;
    "add-partitions", "Add partitions" => topics::add_partitions;
    "create-missed-partitions", "Create the missing partitions" => topics::create_missed_partitions;
    "load-topic", "Load a topic" => topics::load;
    "unload-topic", "Unload a topic" => topics::unload;
    "compact", "Compact a topic" => topics::compact;
    "offload", "Offload a topic" => topics::offload;
    "delete-topic", "Delete a topic" => topics::delete;
    "split-segment", "Split a segment" => scalable::split;
    "merge-segments", "Merge two segments" => scalable::merge;
    "set-property", "Set a property" => labels::set_property;
    "remove-property", "Remove a property" => labels::remove_property;
    "grant", "Grant permissions" => labels::grant;
    "revoke", "Revoke permissions" => labels::revoke;
    "create-subscription", "Create a subscription" => cursors::create;
    "delete-subscription", "Delete a subscription" => cursors::delete;
    "skip", "Skip messages" => cursors::skip;
    "clear", "Clear a backlog" => cursors::clear;
    "expire", "Expire messages" => cursors::expire;
    "reset", "Reset a cursor" => cursors::reset;
    "upload-schema", "Upload a schema" => schemas::upload;
    "delete-schema", "Delete a topic's schemas" => schemas::delete;
    "send", "Send messages" => messages::send;
    "replay", "Replay dead letters" => messages::replay;
    "create-function", "Create a function, source or sink" => deploying::create;
    "update-function", "Update a function, source or sink" => deploying::update;
    "scale-function", "Scale a function, source or sink" => functions::scale;
    "start-function", "Start a function, source or sink" => functions::start;
    "stop-function", "Stop a function, source or sink" => functions::stop;
    "restart-function", "Restart a function, source or sink" => functions::restart;
    "trigger-function", "Trigger a function" => functions::trigger;
    "delete-function", "Delete a function, source or sink" => functions::delete;
    "set-isolation", "Set an isolation policy" => cluster::set_isolation;
    "delete-isolation", "Delete an isolation policy" => cluster::delete_isolation;
    "set-setting", "Change a broker setting" => cluster::set_setting;
    "remove-setting", "Remove a broker setting's override" => cluster::remove_setting;
    "set-resource-group", "Set a resource group" => on_call::set_resource_group;
    "delete-resource-group", "Delete a resource group" => on_call::delete_resource_group;
    "abort-transaction", "Abort a transaction" => on_call::abort_transaction;
    "check-health", "Run the brokers' health check" => on_call::check_health;
    "restart-brokers", "Restart the brokers in turn" => on_call::restart_brokers;
}

/// The pages of what the task is about.
fn origin(cx: &ScreenContext<'_>) -> Vec<(String, String)> {
    let topic = cx.topic().ok();
    let steps = [
        (Param::Tenant, Some(links::tenant(cx.text(Param::Tenant)))),
        (
            Param::Namespace,
            cx.text(Param::Namespace).parse().ok().map(|name| links::namespace(&name)),
        ),
        (Param::Function, crate::functions::named(cx).ok().as_ref().map(links::function)),
        (Param::Topic, topic.as_ref().map(links::topic)),
        (
            Param::Subscription,
            topic.map(|topic| links::subscription(&topic, cx.text(Param::Subscription))),
        ),
    ];
    steps
        .into_iter()
        .filter_map(|(key, href)| Some((cx.view.get(key)?.to_owned(), href?)))
        .collect()
}

async fn plan(form: &mut Form<'_>) -> Result<Option<(Request, Plan)>, PlanError> {
    form.cx.screens.console.await_topics().await;
    let Some(request) = ask(form).await? else { return Ok(None) };
    let plan = pulsarscope_engine::plan(&form.cx.engine(), &request).await?;
    Ok(Some((request, plan)))
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let title =
        titles().find(|(name, _)| *name == cx.text(Param::Task)).map_or("", |(_, title)| title);
    let title = match crate::functions::named(cx).ok().zip(title.split_once(" a function")) {
        Some((function, (verb, _))) => format!("{verb} a {}", function.kind.key()),
        None => title.to_owned(),
    };
    let mut blocks = vec![head(&title, Vec::new())];
    blocks.splice(..0, Some(origin(cx)).filter(|steps| !steps.is_empty()).map(trail));
    if cx.has_acted() {
        let back = link("Back to the form", cx.with(&[]), LinkStyle::Button);
        blocks.extend([Block::Result, group(Layout::Actions, vec![back])]);
        return Ok(parts::screen(Refresh::Never, blocks));
    }
    let mut form = Form::new(cx);
    let incomplete = || vec![text("Nothing, until the form is complete.", TextStyle::Quiet)];
    let outcome = match plan(&mut form).await {
        Ok(Some((request, plan))) => consequences(cx, request, plan).await,
        Ok(None) => incomplete(),
        Err(PlanError::Field(key, why)) if form.blame(key, &why) => incomplete(),
        Err(PlanError::Idle(parts)) => {
            form.blocks.extend(asleep(cx, &parts, "Its ledgers"));
            incomplete()
        }
        Err(error) => match Error::from(error) {
            error if error.is_silence() || title.is_empty() => return Err(error),
            error => vec![notice(Tone::Danger, "", sentence(&error.to_string()))],
        },
    };
    let outcome = card("What would happen", [vec![Block::Result], form.preview, outcome].concat());
    let form = (!form.blocks.is_empty()).then(|| region(Layout::Card, "Form", form.blocks));
    blocks.push(group(Layout::Halves, form.into_iter().chain([outcome]).collect()));
    Ok(parts::screen(Refresh::Never, blocks))
}

pub async fn consequences(cx: &ScreenContext<'_>, request: Request, plan: Plan) -> Vec<Block> {
    let mut blocks = match &request {
        Request::Skip { subscription, .. } if !plan.is_empty() => {
            excerpt::dropped(cx, subscription, &plan.dropped).await
        }
        _ => vec![text(&plan.summary, TextStyle::Sentence)],
    };
    if !plan.is_empty() {
        blocks.extend(cx.offer(request, &plan).await);
    }
    blocks
}
