//! Saving a snapshot from the app.

use crate::context::ScreenContext;
use crate::export::attachment;
use crate::parts::{self, card, group, head, notice, region, text};
use crate::tasks::Form;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_engine::moments::parse_age;
use pulsarscope_files::snapshot::Writer;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Layout, Refresh, Screen, TextStyle, Tone};
use pulsarscope_service::snapshot::{self, Order, Progress};
use std::sync::Arc;

const MAX_SUSPECTS: u32 = 200;
/// Each costs about 70 calls.
const MAX_TOPICS: usize = 50;

/// Before it is encoded and compressed.
const MAX_HISTORY_BYTES: usize = 128 << 20;

/// For how many milliseconds back. Its rows hold all tenants together.
fn history(form: &mut Form<'_>, order: Option<&Order>) -> Option<Option<u64>> {
    form.ask("history", "History of the last").example("none, or such as 6h").optional(|typed| {
        match order.is_some_and(|order| order.tenants.is_some()) {
            true => Err("only a snapshot of all tenants can carry history".to_owned()),
            false => Ok(u64::from(parse_age(typed)?) * 1000),
        }
    })
}

fn order(cx: &ScreenContext<'_>, form: &mut Form<'_>) -> Option<Order> {
    let sees =
        |tenant: &str| cx.guard.rights.check(Demand::new(Role::Viewer, Scope::Tenant(tenant)));
    let only =
        form.ask("tenant", "Only the tenant").example("all that you may see").optional(|name| {
            check_part("tenant", name).and_then(|()| sees(name)).map(|()| name.to_owned())
        });
    let tenants = only.clone().flatten().map(|name| vec![name]).or(cx.guard.rights.tenants());
    let suspects = form.ask("inspect", "Topics to inspect").start("25").number(0..=MAX_SUSPECTS);
    let topics = form
        .ask("topics", "Topics to explain")
        .example("tenant/namespace/topic, one to a line")
        .lines()
        .optional(|lines| {
            let topic =
                |line: &str| match line.parse::<TopicName>().map_err(|error| error.to_string())? {
                    topic
                        if tenants.as_ref().is_some_and(|own| {
                            own.iter().all(|name| name != topic.namespace().tenant())
                        }) =>
                    {
                        Err(format!("{topic} is outside this snapshot"))
                    }
                    topic => Ok(topic),
                };
            let topics: Vec<TopicName> = lines
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(topic)
                .collect::<Result<_, _>>()?;
            if topics.len() > MAX_TOPICS {
                Err(format!("name {MAX_TOPICS} at most; the command line takes more"))
            } else {
                Ok(topics)
            }
        });
    only.and(Some(Order {
        tenants,
        suspects: suspects? as usize,
        topics: topics?.unwrap_or_default(),
    }))
}

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let head = head(
        "Snapshot",
        vec![text("The cluster in one file, to look at without access to it", TextStyle::Quiet)],
    );
    if cx.screens.console.snapshot_at.is_some() {
        let here = notice(
            Tone::Info,
            "This is a snapshot.",
            "It shows what was read when it was taken, and reaches no cluster.",
        );
        return parts::screen(Refresh::Never, vec![head, here]);
    }
    let mut form = Form::new(cx);
    let order = order(cx, &mut form);
    let past = history(&mut form, order.as_ref());
    let mut outcome = order.zip(past).map_or_else(
        || vec![text("Nothing, until the form is valid.", TextStyle::Quiet)],
        |(order, past)| {
            let tenants = order.tenants.iter().flatten().map(|name| format!(" --tenant {}", shell_word(name)));
            let topics = order.topics.iter().map(|topic| format!(" --topic {}", shell_word(&topic.to_string())));
            let line = format!("pulsarscope snapshot --inspect {}{}", order.suspects, tenants.chain(topics).collect::<String>());
            let save = Block::Download {
                text: "Save the snapshot".to_owned(),
                href: format!("./api/v1/snapshot{}", cx.with(&[(Param::Page, "")])),
                is_main: true,
            };
            let note = match past {
                Some(_) => "That command reads the cluster and so has no history. To open a snapshot, run: pulsarscope serve --snapshot FILE",
                None => "To open one, drop it on the static app, or run: pulsarscope serve --snapshot FILE",
            };
            vec![
                text("The map, the lists, the findings and each namespace's policies. A topic's own policies, clients and schema are in it only if you name the topic.", TextStyle::Sentence),
                text("It holds names, settings and the addresses of inspected clients, but no secret and no message. Taking it wakes nothing, and lasts some seconds.", TextStyle::Quiet),
                group( Layout::Actions, vec![save]),
                Block::Command { line, note: Some(note.to_owned()) },
            ]
        },
    );
    let progress = lock(&cx.screens.snapshot_progress).upgrade();
    outcome.extend(
        progress.map(|own| notice(Tone::Info, "A snapshot is being taken.", own.to_string())),
    );
    parts::screen(
        Refresh::Live,
        vec![
            head,
            group(
                Layout::Halves,
                vec![
                    region(Layout::Card, "Form", form.blocks),
                    card("What it would hold", outcome),
                ],
            ),
        ],
    )
}

pub async fn download(cx: &ScreenContext<'_>) -> Result<Response, Error> {
    cx.guard.require_visible(&cx.view)?;
    if let Some(tenant) =
        Some(cx.text(Param::Field("tenant")).trim()).filter(|name| !name.is_empty())
    {
        cx.guard.require(
            Demand::new(Role::Viewer, Scope::Tenant(tenant)),
            &format!("take a snapshot of {tenant}"),
        )?;
    }
    let mut form = Form::new(cx);
    let order = order(cx, &mut form).ok_or_else(|| form.error())?;
    let past = history(&mut form, Some(&order)).ok_or_else(|| form.error())?;
    let busy = || {
        Error::new(
            ErrorKind::Refused,
            "another snapshot or export is being made; try again in a moment",
        )
    };
    let _turn = cx.screens.bulky.try_lock().ok_or_else(busy)?;
    let known: Vec<String> = cx
        .surveyor()
        .survey()
        .namespaces
        .keys()
        .map(|name| name.tenant().to_owned())
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect();
    let rows = |span: u64| {
        let times = cx.now().saturating_sub(span)..u64::MAX;
        cx.screens.console.recorder.history.rows(times, MAX_HISTORY_BYTES)
    };
    let history = past.map(rows).transpose().map_err(|why| Error::new(ErrorKind::Refused, why))?;
    let (writer, progress) = (Arc::new(Writer::default()), Arc::new(Progress::default()));
    *lock(&cx.screens.snapshot_progress) = Arc::downgrade(&progress);
    // The order is limited to the caller's tenants. Their figures need the gateway's own rights.
    let client = cx.screens.console.shared_client();
    let mut taken = snapshot::take(&client, &order, &known, writer.clone(), progress).await?;
    // The snapshot's own survey cannot know of a broker that is no longer listed.
    taken.missing.extend(cx.surveyor().survey().departed(cx.now()).map(|broker| {
        format!("{} has just left the cluster, and its topics have no figures until they are loaded again.", broker.id)
    }));
    taken.history = history;
    let (name, missing) = (snapshot::file_name(&taken), taken.missing.clone());
    let file =
        writer.finish(taken).map_err(|error| Error::new(ErrorKind::Refused, error.to_string()))?;
    Ok(attachment(&name, "application/octet-stream", file, &missing))
}
