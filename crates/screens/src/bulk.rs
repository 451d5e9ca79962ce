//! One change of the rows that are selected in a list.

use crate::context::ScreenContext;
use crate::parts::{
    self, card, group, head, link, notice, region, sentence, table, table_card, text, trail,
};
use crate::selection::{Selection, item_of, key_of};
use crate::tasks::{Form, consequences, in_sight};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::edit::{self, Unit};
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_engine::bulk::{Action, Bulk, Item};
use pulsarscope_engine::moments::{parse_age, parse_goal};
use pulsarscope_engine::request::Goal;
use pulsarscope_engine::settings::values::{self, Fields};
use pulsarscope_engine::{PlanError, Report, Request, names, tenancy};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use pulsarscope_service::jobs::Job;
use pulsarscope_service::lists::TopicFilter;
use pulsarscope_service::ranking::ListQuery;
use pulsarscope_service::selection::List;

const UNDO: Param<'static> = Param::Field("undo");

fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, why)
}

/// What can follow a bulk change that has ended.
pub fn onward(job: &Job, report: &Report) -> Vec<Block> {
    let button = |label: String, param| {
        link(label, links::to(Page::Bulk, &[(param, &job.id)]), LinkStyle::Button)
    };
    let retry = report
        .details
        .retry
        .iter()
        .map(|own| format!("Try the other {} again…", count(own.items.len() as u64)));
    let undo = report.details.undo.iter().map(|_| button("Undo…".to_owned(), UNDO));
    retry.map(|label| button(label, Param::Retry)).chain(undo).collect()
}

/// The retry or the undo that the view names.
fn of_job(cx: &ScreenContext<'_>) -> Result<Option<Bulk>, Error> {
    let Some(id) = cx.view.get(Param::Retry).or(cx.view.get(UNDO)) else { return Ok(None) };
    let report = cx.guard.job(id)?.report().ok_or_else(|| invalid("that job is still running"))?;
    let wanted = if cx.view.get(Param::Retry).is_some() {
        &report.details.retry
    } else {
        &report.details.undo
    };
    wanted.clone().map(Some).ok_or_else(|| invalid("that job has left nothing of the kind to do"))
}

async fn selected(cx: &ScreenContext<'_>, list: List) -> Result<Vec<Item>, Error> {
    let selection = Selection::of(cx).unwrap_or_default();
    cx.screens.console.await_topics().await;
    if selection.all {
        let filter = TopicFilter { area: cx.area_or_tenant()?, bundle: None, members: None };
        let mut items =
            list.matching(cx.surveyor(), &filter, ListQuery::with_conditions(&cx.view))?;
        items.retain(|item| !selection.toggled.contains(&key_of(item)));
        return Ok(items);
    }
    let items = Vec::from_iter(selection.toggled.iter().filter_map(|key| item_of(list, key)));
    let visible = items.iter().try_for_each(|item| in_sight(cx, item.namespace().tenant()));
    visible.map(|()| items).map_err(|why| Error::new(ErrorKind::Forbidden, why))
}

fn policy(form: &mut Form<'_>, first: &Item, is_set: bool) -> Option<Action> {
    let is_here = |key: &&str| first.slot(key).is_ok_and(|slot| slot.why_absent().is_none());
    let keys = Vec::from_iter(pulsarscope_core::policy::keys().filter(is_here));
    let known = |key: &str| {
        let slot = first.slot(key).map_err(|error| error.to_string())?;
        slot.why_absent().map_or(Ok(slot), Err)
    };
    let slot = form
        .ask("policy", "Policy")
        .example(keys.first().unwrap_or(&""))
        .completing(&keys)
        .required(known)?;
    let (policy, mut fields, mut is_complete) = (slot.policy.key.to_owned(), Fields::new(), true);
    for field in edit::fields(slot.policy, slot.level).into_iter().filter(|_| is_set) {
        let words = Vec::from_iter(
            field.words.iter().map(|(word, _)| *word).filter(|_| field.unit != Unit::List),
        );
        let default = values::default(&slot, field.key);
        // Each policy keeps what was typed for it, and gets nothing that was typed for another.
        let question = form.ask(&format!("{policy}.{}", field.key), field.label).words(&words);
        let question = question.start(default.unwrap_or_default()).example(field.example());
        let check = |typed: &str| field.parse(typed).map(|_| typed.to_owned());
        let typed = if default.is_some() {
            question.optional(check)
        } else {
            question.required(check).map(Some)
        };
        is_complete &= typed.is_some();
        fields.extend(typed.flatten().map(|text| (field.key.to_owned(), text)));
    }
    is_complete.then(|| Action::SetPolicy { policy, fields: is_set.then_some(fields) })
}

/// `None` while the form is not valid.
fn action(form: &mut Form<'_>, list: List, first: &Item) -> Option<Action> {
    let actions: &[&str] = match list {
        List::Subscriptions => {
            &["clear", "expire", "reset", "delete", "set a policy", "unset a policy"]
        }
        _ => &["set a policy", "unset a policy", "unload", "grant", "revoke", "delete"],
    };
    let (now, role) =
        (form.cx.now(), |form: &mut Form<'_>| form.ask("role", "Role").required(names::segment));
    Some(match form.ask("action", "Do").one_or_none(actions)? {
        "set a policy" => policy(form, first, true)?,
        "unset a policy" => policy(form, first, false)?,
        "unload" => Action::Unload,
        "clear" => Action::Clear,
        "expire" => Action::Expire {
            seconds: form.ask("age", "Older than").example("2h").required(parse_age)?,
        },
        "reset" => {
            let by_time = |typed: &str| match parse_goal(typed, now)? {
                Goal::Id(_) if typed.contains(':') => {
                    Err("a message's id is of one topic; give a time".to_owned())
                }
                goal => Ok(goal),
            };
            let question = form
                .ask("to", "To")
                .time()
                .example("2h ago, or a time")
                .words(&["earliest", "latest"]);
            Action::Reset { goal: question.required(by_time)? }
        }
        "grant" => {
            let (role, actions) = (role(form), form.ask("actions", "May").many(&tenancy::ACTIONS));
            Action::Grant { role: role?, actions: actions.filter(|all| !all.is_empty())? }
        }
        "revoke" => Action::Grant { role: role(form)?, actions: Vec::new() },
        "delete" => Action::Delete,
        _ => return None,
    })
}

fn listing(cx: &ScreenContext<'_>, items: &[Item]) -> Block {
    let (offset, pager) = cx.pager(items.len());
    let row = |item: &Item| {
        let href = match item {
            Item::Namespace(name) => links::namespace(name),
            Item::Topic(topic) => links::topic(topic),
            Item::Subscription(own) => links::subscription(&own.topic, &own.name),
        };
        vec![Cell::link(item.to_string().replace("persistent://", ""), href)]
    };
    let rows = parts::rows(items.iter().skip(offset).take(crate::context::PAGE_SIZE).map(row));
    table_card(
        "Selected",
        Vec::new(),
        table("Selected", parts::columns(&["Name"], &[], &[]), rows, ""),
        pager,
    )
}

/// A plan's words and its button, or why there is none.
pub async fn outcome(cx: &ScreenContext<'_>, bulk: Bulk) -> Result<Vec<Block>, Error> {
    let request = Request::Bulk(bulk);
    let planned = pulsarscope_engine::plan(&cx.engine(), &request).await;
    Ok(match planned {
        Ok(plan) => consequences(cx, request, plan).await,
        Err(PlanError::Field(_, why)) => vec![notice(Tone::Danger, "", sentence(&why))],
        Err(error) => match Error::from(error) {
            error if error.is_silence() => return Err(error),
            error => vec![notice(Tone::Danger, "", sentence(&error.to_string()))],
        },
    })
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let list = List::parse(cx.text(Param::Field("list"))).ok();
    let back = list.map(|list| {
        let place =
            cx.view.only(|param| matches!(param, Param::Namespace | Param::Topic | Param::Filter));
        trail(vec![(list.key().to_owned(), links::href(place.with(Param::Page, list.key())))])
    });
    let mut blocks = Vec::from_iter(back);
    if cx.job.iter().flatten().next().is_some() {
        blocks.extend([head("Bulk change", Vec::new()), Block::Result]);
        return Ok(parts::screen(Refresh::Never, blocks));
    }
    let mut form = Form::new(cx);
    let (items, action) = match (of_job(cx)?, list) {
        (Some(Bulk { items, action }), _) => (items, Some(action)),
        (None, Some(list)) => {
            let items = selected(cx, list).await?;
            let action = items.first().and_then(|first| action(&mut form, list, first));
            (items, action)
        }
        (None, None) => (Vec::new(), None),
    };
    let first =
        items.first().ok_or_else(|| invalid("nothing is selected; choose “Select…” in a list"))?;
    blocks.push(head(format!("Change {}", plural(items.len(), first.noun())), Vec::new()));
    let selected = listing(cx, &items);
    let outcome = match action {
        Some(action) => outcome(cx, Bulk { action, items }).await?,
        None => vec![text("Nothing, until the form is complete.", TextStyle::Quiet)],
    };
    let form = (!form.blocks.is_empty()).then(|| region(Layout::Card, "Form", form.blocks));
    let outcome = card("What would happen", [vec![Block::Result], outcome].concat());
    blocks.extend([group(Layout::Halves, form.into_iter().chain([outcome]).collect()), selected]);
    Ok(parts::screen(Refresh::Never, blocks))
}
