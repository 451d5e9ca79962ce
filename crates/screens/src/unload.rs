//! Unloading subscriptions: what a selector matches, the run, and its proof.

use crate::context::ScreenContext;
use crate::parts::{
    action, button, card, group, head, link, notice, notice_with, region, sentence, table,
    table_card, text, trail,
};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_core::internal::unloading::ALL;
use pulsarscope_engine::unload::{self, Fallback, Item, Request, State, Unloading};
use pulsarscope_protocol::screen::{
    Acted, Block, Cell, Column, Field, Refresh, Row, Screen, Tag, Tone, links,
};

const ROWS_SHOWN: usize = 200;

fn request(cx: &ScreenContext<'_>) -> Result<Request, Error> {
    let fallback = [Fallback::Rewind, Fallback::Topic]
        .into_iter()
        .find(|fallback| fallback.key() == cx.text("fallback"));
    Ok(Request {
        topic: cx.text("topic").parse()?,
        selector: cx.text("subscription").to_owned(),
        fallback,
    })
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let request = request(cx)?;
    let topic = &request.topic;
    let tab = links::topic_tab(topic, "subscriptions", &[]);
    let whole = topic.partition_index().map(|index| {
        link(
            format!("on partition {index}"),
            cx.with(&[("topic", &topic.base().to_string())]),
            "button dismiss",
        )
    });
    let mut blocks = vec![
        trail(vec![(format!("{}/{}", topic.namespace(), topic.base().local_name()), tab)]),
        head("Unload subscriptions", whole.into_iter().collect()),
        Block::Result,
    ];
    if cx.query.flag("done") {
        blocks.push(group("actions", vec![link("Plan again", cx.with(&[("done", "")]), "button")]));
        return Ok(Screen { blocks, refresh: Refresh::Never, memory: String::new() });
    }
    cx.screens.console.await_topics().await;
    let plan = match request.selector.as_str() {
        "" => None,
        _ => Some(unload::plan(cx.client(), &request, Some(cx.surveyor())).await),
    };
    let (plan, problem) = match plan.transpose() {
        Ok(plan) => (plan, Vec::new()),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Refused) => {
            (None, vec![text(format!("{} Nothing is unloaded.", sentence(&error.to_string())), "")])
        }
        Err(error) => return Err(error),
    };
    let selector = Field {
        parameter: "subscription".to_owned(),
        label: "Subscriptions".to_owned(),
        example: "a name, or reader-.*".to_owned(),
        words: vec![ALL.to_owned()],
        problem,
        ..Field::default()
    };
    let mut choice = vec![
        Block::Field(selector),
        text(
            "An exact name, ** for all, or a regular expression over the whole name. Their consumers reconnect by themselves, and no acknowledgement is lost.",
            "quiet",
        ),
    ];
    choice.extend(plan.iter().filter(|plan| !plan.extension).flat_map(|plan| fallbacks(cx, plan)));
    let outcome = plan.as_ref().map_or_else(
        || vec![text("Nothing, until a subscription matches.", "quiet")],
        |plan| consequences(cx, &request, plan),
    );
    blocks.push(group(
        "halves",
        vec![region("card stack", "Choice", choice), card("What would happen", outcome)],
    ));
    blocks.extend(plan.as_ref().map(matches));
    Ok(Screen { blocks, refresh: Refresh::Never, memory: String::new() })
}

fn fallbacks(cx: &ScreenContext<'_>, plan: &Unloading) -> Vec<Block> {
    let option = |(fallback, cost): (Fallback, String)| {
        let text_of =
            if fallback == Fallback::Rewind { "Rewind the cursor" } else { "Unload the topic" };
        let choose = Block::Link {
            text: text_of.to_owned(),
            href: cx.with(&[("fallback", fallback.key())]),
            class: "button choice".to_owned(),
            current: plan.fallback == Some(fallback),
        };
        group("option", vec![choose, text(cost, "quiet")])
    };
    let lack = notice(
        Tone::Info,
        "The brokers lack pulsarscope's extension.",
        "Released Pulsar has no call that unloads one subscription, so choose a fallback.",
    );
    [lack].into_iter().chain(plan.costs().map(option)).collect()
}

fn consequences(cx: &ScreenContext<'_>, request: &Request, plan: &Unloading) -> Vec<Block> {
    if plan.needs_fallback() {
        return vec![text("Nothing, until a fallback is chosen.", "quiet")];
    }
    if plan.items.is_empty() {
        return vec![text("Nothing: every match is skipped.", "quiet")];
    }
    let mut blocks = vec![text(plan.summary(), "sentence")];
    blocks.extend(plan.warnings().iter().map(|warning| notice(Tone::Warning, "", warning)));
    let verb = match plan.fallback {
        Some(Fallback::Rewind) => {
            format!("Rewind {}", plural(plan.subscriptions().len(), "subscription"))
        }
        Some(_) => "Unload the topic".to_owned(),
        None => format!("Unload {}", plural(plan.subscriptions().len(), "subscription")),
    };
    blocks.push(match cx.denial(Some(request.topic.namespace().tenant())) {
        None => group(
            "actions",
            vec![button(verb, "primary", step(plan, &cx.with(&[("done", "true")])))],
        ),
        Some(why) => crate::parts::barred(&why),
    });
    let fallback =
        plan.fallback.map(|fallback| format!(" --fallback {}", fallback.key())).unwrap_or_default();
    let line = format!(
        "pulsarscope topics unload {} -s {}{fallback}",
        shell_word(&request.topic.to_string()),
        shell_word(&request.selector)
    );
    blocks.push(Block::Command { line, note: None });
    blocks
}

fn place(topic: &TopicName, subscription: Option<&str>) -> Vec<Cell> {
    vec![
        Cell::plain(topic.local_name(), "name"),
        subscription
            .map_or_else(Cell::default, |name| Cell::link(name, links::subscription(topic, name))),
    ]
}

fn listing(title: &str, columns: Vec<Column>, rows: Vec<Vec<Cell>>) -> Block {
    let cut = (rows.len() > ROWS_SHOWN).then(|| {
        text(format!("The first {ROWS_SHOWN} of {} are shown.", count(rows.len() as u64)), "hint")
    });
    let rows = rows
        .into_iter()
        .take(ROWS_SHOWN)
        .enumerate()
        .map(|(index, cells)| Row { key: index.to_string(), cells })
        .collect();
    table_card(
        title,
        Vec::new(),
        table(
            title,
            [["Partition", "Subscription"].map(Column::plain).to_vec(), columns].concat(),
            rows,
            "",
        ),
        cut,
    )
}

fn matches(plan: &Unloading) -> Block {
    let chosen = plan.items.iter().map(|item| {
        let figures = [item.consumers.len() as u64, item.backlog]
            .map(|figure| Cell::figure(Some(count(figure))));
        [
            place(&item.topic, Some(&item.subscription)),
            figures.to_vec(),
            vec![Cell::plain("unload", "")],
        ]
        .concat()
    });
    let skipped = plan.skipped.iter().map(|row| {
        [
            place(&row.topic, row.subscription.as_deref()),
            vec![
                Cell::figure(None),
                Cell::figure(None),
                Cell::plain(format!("skipped: {}", row.reason), "quiet prose"),
            ],
        ]
        .concat()
    });
    listing(
        "Matches",
        vec![Column::figure("Consumers"), Column::figure("Backlog"), Column::plain("Plan")],
        skipped.chain(chosen).collect(),
    )
}

/// The action for the next step. `done` is the view that shows only the result.
fn step(unloading: &Unloading, done: &str) -> String {
    let state = serde_json::to_string(unloading).unwrap_or_default();
    action(
        "unload",
        Query::default()
            .with("topic", &unloading.topic.to_string())
            .with("state", &state)
            .with("view", done),
    )
}

pub async fn act(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let mut unloading: Unloading = serde_json::from_str(cx.text("state")).map_err(|_| {
        Error::new(ErrorKind::InvalidInput, "the action cannot be read; reload the page")
    })?;
    unloading.advance(cx.client()).await?;

    let row = |item: &Item| {
        let rest = match item.state {
            State::Waiting => {
                vec![Cell::plain("waiting", "quiet"), Cell::default(), Cell::default()]
            }
            State::Failed => vec![
                Cell::tags(vec![Tag::new("failed", "danger")]),
                Cell::plain(sentence(item.reason.as_deref().unwrap_or_default()), "problem prose"),
                Cell::default(),
            ],
            State::Unloaded => vec![
                Cell::tags(vec![Tag::new("unloaded", "good")]),
                Cell::plain(item.consumers_text(), ""),
                Cell::plain(item.cursor_text(), ""),
            ],
        };
        [place(&item.topic, Some(&item.subscription)), rest].concat()
    };
    let mut items: Vec<&Item> = unloading.items.iter().collect();
    items.sort_by_key(|item| item.state != State::Failed);
    let back = items.first().map(|item| {
        link(
            "Back to the subscription",
            links::subscription(&item.topic, &item.subscription),
            "button",
        )
    });
    let verdict = match (unloading.finished, unloading.is_complete()) {
        (false, _) => {
            notice(Tone::Info, "Unloading, and watching for the consumers and the cursor…", "")
        }
        (true, true) => notice_with(
            if unloading.is_still_stuck() { Tone::Warning } else { Tone::Good },
            unloading.verdict(),
            "",
            back.into_iter().collect(),
        ),
        (true, false) => notice(Tone::Danger, unloading.verdict(), ""),
    };
    Ok(Acted {
        blocks: vec![
            verdict,
            listing(
                "Result",
                ["Result", "Consumers", "Cursor"].map(Column::plain).to_vec(),
                items.into_iter().map(row).collect(),
            ),
        ],
        next: (!unloading.finished).then(|| step(&unloading, "")),
        go: cx.query.get("view").filter(|view| view.starts_with('?')).map(str::to_owned),
        forget: false,
    })
}
