//! Everyday administration. A task is one function that turns a form into a chore: the screen
//! shows that chore, and the action works it out again and runs it.

mod backlog;
mod chore;
mod cluster;
mod containers;
mod cursors;
mod excerpt;
mod form;
mod labels;
mod releases;
mod reset;
mod schemas;
mod settings;
mod skip;
mod topics;

pub use form::Form;

use crate::context::ScreenContext;
use crate::parts::{self, action, card, group, head, link, notice, region, sentence, text, trail};
use chore::Chore;
use futures_util::lock::Mutex;
use pulsarscope_client::transport::boxed;
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_protocol::screen::{Acted, Block, Refresh, Screen, Tone, links};

/// `None` while the form is not valid.
type Planned = Result<Option<Chore>, Error>;

/// Ends a task's planning if one of these fields is not valid.
macro_rules! filled {
    ($($field:ident),+) => {
        $(let Some($field) = $field else { return Ok(None) };)+
    };
}
use filled;

macro_rules! tasks {
    ($($name:literal, $title:literal => $plan:path;)*) => {
        /// Each task's name and title.
        pub fn titles() -> impl Iterator<Item = (&'static str, &'static str)> {
            [$(($name, $title)),*].into_iter()
        }

        async fn work_out(form: &mut Form<'_>) -> Planned {
            match form.cx.text("task") {
                $($name => boxed($plan(form)).await,)*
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
    "set-property", "Set a property" => labels::set_property;
    "remove-property", "Remove a property" => labels::remove_property;
    "grant", "Grant permissions" => labels::grant;
    "revoke", "Revoke permissions" => labels::revoke;
    "create-subscription", "Create a subscription" => cursors::create;
    "delete-subscription", "Delete a subscription" => cursors::delete;
    "skip", "Skip messages" => skip::plan;
    "clear", "Clear a backlog" => cursors::clear;
    "expire", "Expire messages" => cursors::expire;
    "reset", "Reset a cursor" => reset::plan;
    "upload-schema", "Upload a schema" => schemas::upload;
    "delete-schema", "Delete a topic's schemas" => schemas::delete;
    "set-isolation", "Set an isolation policy" => cluster::set_isolation;
    "delete-isolation", "Delete an isolation policy" => cluster::delete_isolation;
    "set-setting", "Change a broker setting" => settings::set;
    "remove-setting", "Remove a broker setting's override" => settings::remove;
}

/// Carries a chore's premise from its screen to its action.
const PREMISE: &str = "premise";
static ONE_PREMISE_AT_A_TIME: Mutex<()> = Mutex::new(());

async fn plan(form: &mut Form<'_>) -> Planned {
    let chore = work_out(form).await?;
    chore
        .iter()
        .flat_map(Chore::calls)
        .try_for_each(|call| releases::require(form.cx, call.route))?;
    Ok(chore)
}

/// The pages of what the task is about.
fn origin(cx: &ScreenContext<'_>) -> Vec<(String, String)> {
    let topic = cx.topic().ok();
    let steps = [
        ("tenant", Some(links::tenant(cx.text("tenant")))),
        ("namespace", cx.text("namespace").parse().ok().map(|name| links::namespace(&name))),
        ("topic", topic.as_ref().map(links::topic)),
        ("subscription", topic.map(|topic| links::subscription(&topic, cx.text("subscription")))),
    ];
    steps
        .into_iter()
        .filter_map(|(key, href)| Some((cx.query.get(key)?.to_owned(), href?)))
        .collect()
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let title = titles().find(|(name, _)| *name == cx.text("task")).map_or("", |(_, title)| title);
    let mut blocks = vec![head(title, Vec::new())];
    blocks.splice(..0, Some(origin(cx)).filter(|steps| !steps.is_empty()).map(trail));
    if cx.query.flag("done") {
        blocks.extend([
            Block::Result,
            group("actions", vec![link("Back to the form", cx.with(&[("done", "")]), "button")]),
        ]);
        return Ok(parts::screen(Refresh::Never, blocks));
    }
    let mut form = Form::new(cx);
    let outcome = match plan(&mut form).await {
        Ok(Some(chore)) => consequences(cx, chore).await,
        Ok(None) => vec![text("Nothing, until the form is complete.", "quiet")],
        Err(error) if error.is_silence() || title.is_empty() => return Err(error),
        Err(error) => vec![notice(Tone::Danger, "", sentence(&error.to_string()))],
    };
    let form = (!form.blocks.is_empty()).then(|| region("card stack", "Form", form.blocks));
    let outcome = card("What would happen", [vec![Block::Result], outcome].concat());
    blocks.push(group("halves", form.into_iter().chain([outcome]).collect()));
    Ok(parts::screen(Refresh::Never, blocks))
}

async fn consequences(cx: &ScreenContext<'_>, chore: Chore) -> Vec<Block> {
    let mut blocks = vec![text(&chore.summary, "sentence")];
    blocks.extend(chore.details);
    blocks.extend(chore.warnings.iter().map(|warning| notice(Tone::Warning, "", warning)));
    blocks.extend(
        chore.loss.iter().map(|(loss, _)| notice(Tone::Danger, "This cannot be undone.", loss)),
    );
    let Some(first) = chore.steps.first().and_then(|step| step.calls.first()) else {
        return blocks;
    };
    let send = Block::Button {
        text: chore.verb,
        class: if chore.loss.is_some() { "primary danger" } else { "primary" }.to_owned(),
        action: action(
            "task",
            cx.query.clone().with(PREMISE, chore.premise.as_ref().map_or("", |own| &own.digest)),
        ),
        confirm: chore.loss.map(|(_, name)| name),
    };
    let denial = cx.guard.denial(first).await.or_else(|| cx.denial(None));
    blocks.push(denial.map_or_else(|| group("actions", vec![send]), |why| parts::barred(&why)));
    blocks.extend(match chore.commands.is_empty() {
        true => chore.command_note.map(|reason| text(reason, "quiet")),
        false => Some(Block::Command { line: chore.commands.join("\n"), note: chore.command_note }),
    });
    blocks
}

pub async fn act(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let mut form = Form::new(cx);
    // Otherwise two clicks at once could both find their premise true.
    let _turn = match cx.query.get(PREMISE) {
        Some(_) => Some(ONE_PREMISE_AT_A_TIME.lock().await),
        None => None,
    };
    let chore = plan(&mut form).await?.ok_or_else(|| form.error())?;
    if let Some(premise) = chore.premise.as_ref().filter(|own| own.digest != cx.text(PREMISE)) {
        return Err(Error::new(ErrorKind::Refused, premise.otherwise));
    }
    if chore.steps.is_empty() {
        return Err(Error::new(ErrorKind::Refused, chore.summary));
    }
    let (blocks, complete) = chore.run(cx).await;
    // The next page must not offer the repair again.
    let repair = chore.calls().find(|call| call.route == routes::CREATE_MISSED);
    if let Some(namespace) = repair.and_then(|call| call.namespace.as_ref()) {
        cx.surveyor().read_topic_lists(std::slice::from_ref(namespace)).await;
    }
    Ok(Acted {
        blocks,
        go: complete.then(|| cx.with(&[("do", ""), (PREMISE, ""), ("done", "true")])),
        ..Acted::default()
    })
}
