//! Unloading subscriptions: what a selector matches, and the fallbacks.

use crate::context::ScreenContext;
use crate::parts::{
    card, group, head, link, notice, region, sentence, table, table_card, text, trail,
};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::count;
use pulsarscope_core::internal::unloading::ALL;
use pulsarscope_engine::unload::{Fallback, UnloadRequest, Unloading};
use pulsarscope_engine::{Plan, Request};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Column, Field, Layout, LinkStyle, Refresh, Row, Screen, TextStyle, Tone, links,
};

const ROWS_SHOWN: usize = 200;

fn request(cx: &ScreenContext<'_>) -> Result<UnloadRequest, Error> {
    let fallback = [Fallback::Rewind, Fallback::Topic]
        .into_iter()
        .find(|fallback| fallback.key() == cx.text(Param::Fallback));
    Ok(UnloadRequest {
        topic: cx.text(Param::Topic).parse()?,
        selector: cx.text(Param::Subscription).to_owned(),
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
            cx.with(&[(Param::Topic, &topic.base().to_string())]),
            LinkStyle::Dismiss,
        )
    });
    let mut blocks = vec![
        trail(vec![(format!("{}/{}", topic.namespace(), topic.base().local_name()), tab)]),
        head("Unload subscriptions", whole.into_iter().collect()),
        Block::Result,
    ];
    if cx.has_acted() {
        blocks.push(group(
            Layout::Actions,
            vec![link("Plan again", cx.with(&[]), LinkStyle::Button)],
        ));
        return Ok(Screen { blocks, refresh: Refresh::Never, memory: String::new() });
    }
    cx.screens.console.await_topics().await;
    let plan = match request.selector.is_empty() {
        true => None,
        false => {
            let asked = Request::UnloadSubscriptions(request.clone());
            Some(pulsarscope_engine::plan(&cx.engine(), &asked).await.map_err(Error::from))
        }
    };
    let (plan, problem) = match plan.transpose() {
        Ok(plan) => (plan, Vec::new()),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Refused) => (
            None,
            vec![text(
                format!("{} Nothing is unloaded.", sentence(&error.to_string())),
                TextStyle::Plain,
            )],
        ),
        Err(error) => return Err(error),
    };
    let selector = Field {
        parameter: Param::Subscription.name(),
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
            TextStyle::Quiet,
        ),
    ];
    let unloading = plan.as_ref().and_then(Plan::unloading);
    choice.extend(unloading.iter().filter(|own| !own.extension).flat_map(|own| fallbacks(cx, own)));
    let outcome = match plan.as_ref().zip(unloading) {
        None => vec![text("Nothing, until a subscription matches.", TextStyle::Quiet)],
        Some((_, own)) if own.needs_fallback() => {
            vec![text("Nothing, until a fallback is chosen.", TextStyle::Quiet)]
        }
        Some((plan, _)) if plan.is_empty() => {
            vec![text("Nothing: every match is skipped.", TextStyle::Quiet)]
        }
        Some((plan, _)) => {
            let offer = cx.offer(Request::UnloadSubscriptions(request), plan).await;
            [vec![text(&plan.summary, TextStyle::Sentence)], offer].concat()
        }
    };
    blocks.push(group(
        Layout::Halves,
        vec![region(Layout::Card, "Choice", choice), card("What would happen", outcome)],
    ));
    blocks.extend(unloading.map(matches));
    Ok(Screen { blocks, refresh: Refresh::Never, memory: String::new() })
}

fn fallbacks(cx: &ScreenContext<'_>, plan: &Unloading) -> Vec<Block> {
    let option = |(fallback, cost): (Fallback, String)| {
        let text_of =
            if fallback == Fallback::Rewind { "Rewind the cursor" } else { "Unload the topic" };
        let choose = Block::Link {
            text: text_of.to_owned(),
            href: cx.with(&[(Param::Fallback, fallback.key())]),
            style: LinkStyle::Choice,
            current: plan.fallback == Some(fallback),
        };
        group(Layout::Alternative, vec![choose, text(cost, TextStyle::Quiet)])
    };
    let lack = notice(
        Tone::Info,
        "The brokers lack pulsarscope's extension.",
        "Released Pulsar has no call that unloads one subscription, so choose a fallback.",
    );
    [lack].into_iter().chain(plan.costs().map(option)).collect()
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
        text(
            format!("The first {ROWS_SHOWN} of {} are shown.", count(rows.len() as u64)),
            TextStyle::Hint,
        )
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
