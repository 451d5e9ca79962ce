//! The demo's way to its troubles, and back to its beginning.

use crate::context::ScreenContext;
use crate::parts::{self, action, button, group, head, link, notice, table_card, text};
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{
    Acted, Block, ButtonStyle, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};

type Stop = (&'static str, &'static str, &'static [(Param<'static>, &'static str)]);

const STOPS: [Stop; 19] = [
    (
        "A backlog alert names no topic",
        "The Overview lists the worst subscriptions, each with its cause and the smallest fix.",
        &[(Param::Page, Page::Overview.key())],
    ),
    (
        "Consumers are connected, and nothing moves",
        "One partition's dispatcher has stalled. Unload the subscription there, and watch the cursor move.",
        &[
            (Param::Page, Page::Subscription.key()),
            (Param::Topic, "shop/orders/paid"),
            (Param::Subscription, "analytics"),
        ],
    ),
    (
        "One broker is hot",
        "Two busy partitions share a bundle of shop/orders, so no move can help. Select the fullest tile, split it, and then rebalance.",
        &[(Param::Page, Page::Ownership.key()), (Param::Filter, "shop/")],
    ),
    (
        "A quota blocks the producers",
        "Raise it to 2 GiB. Retention stands in the way, and the form says so before anything is sent.",
        &[
            (Param::Page, Page::Change.key()),
            (Param::Policy, "backlog-quota-size"),
            (Param::Topic, "data/exports/daily-orders"),
        ],
    ),
    (
        "“Where did my messages go?”",
        "Each policy comes with the level that set it. Here retention keeps nothing, though it looks like three days. Give it a size.",
        &[(Param::Page, Page::Topic.key()), (Param::Topic, "shop/carts/item-added")],
    ),
    (
        "A broker is due for a restart",
        "A paced drain empties it, and ends with “safe to restart”.",
        &[(Param::Page, Page::Plan.key()), (Param::Action, "drain"), (Param::Broker, "broker-1")],
    ),
    (
        "A launch is coming",
        "No broker owns shop/launch yet. One preload spreads its bundles evenly.",
        &[
            (Param::Page, Page::Plan.key()),
            (Param::Action, "preload"),
            (Param::Namespace, "shop/launch"),
        ],
    ),
    (
        "A message blocks a subscription",
        "Read it at the cursor, decoded by its schema, then skip it or replay from an earlier time.",
        &[
            (Param::Page, Page::Topic.key()),
            (Param::Topic, "shop/orders/cancelled"),
            (Param::Tab, "messages"),
            (Param::From, "cursor"),
            (Param::Cursor, "fulfilment"),
        ],
    ),
    (
        "“My app is refused”",
        "Its role has a grant, so that is not why. One of the limits on the same page is reached. Raise it.",
        &[
            (Param::Page, Page::Topic.key()),
            (Param::Topic, "shop/orders/shipped"),
            (Param::Tab, "access"),
        ],
    ),
    (
        "“Did order 48213 arrive?”",
        "A search finds it among thousands. Open it to see which subscriptions have acknowledged it.",
        &[
            (Param::Page, Page::Topic.key()),
            (Param::Topic, "shop/orders/refunded"),
            (Param::Tab, "messages"),
            (Param::Where, "value.orderId == 48213"),
        ],
    ),
    (
        "Dead letters, after a fix",
        "They are counted by origin. Choose one origin, and replay its letters. A second replay sends none of them again.",
        &[
            (Param::Page, Page::Topic.key()),
            (Param::Topic, "shop/orders/created-fulfilment-DLQ"),
            (Param::Tab, "messages"),
            (Param::Count, "properties.REAL_TOPIC"),
        ],
    ),
    (
        "Would a failover keep our positions?",
        "Some consumers never asked for replication. One policy fixes them all.",
        &[(Param::Page, Page::Failover.key()), (Param::Namespace, "shop/orders")],
    ),
    (
        "“Our sends time out”",
        "A limit that several namespaces share holds the producers. The finding names it. Raise it.",
        &[(Param::Page, Page::Overview.key()), (Param::Only, "producers")],
    ),
    (
        "Is the other cluster up to date?",
        "One replicator is disconnected, and a rate that someone set holds another back. Lift that rate.",
        &[(Param::Page, Page::Replication.key())],
    ),
    (
        "Every broker is due for a restart",
        "One job drains each in turn, waits until it is back, and evens out. Here they restart by themselves.",
        &[(Param::Page, Page::Task.key()), (Param::Task, "restart-brokers")],
    ),
    (
        "“What happened at three?”",
        "A broker left in the night, and a subscription stalled. Open that entry, zoom to it, and see the map before and after.",
        &[(Param::Page, Page::Timeline.key())],
    ),
    (
        "Make one namespace like another",
        "shop/launch lacks the retention and grants of shop/orders. Pick them, see which topics that changes, and copy them.",
        &[
            (Param::Page, Page::Settings.key()),
            (Param::Tab, "compare"),
            (Param::Field("from"), "shop/orders"),
            (Param::Field("to"), "shop/launch"),
        ],
    ),
    (
        "The disks are filling",
        "A subscription that nobody reads holds most of one topic. See what clearing it would free, or find it under Clean-up.",
        &[(Param::Page, Page::Storage.key()), (Param::Namespace, "shop/carts")],
    ),
    (
        "“Who is 192.0.2.157?”",
        "Type an address into the search box. Here are its producers and consumers, with their roles and versions.",
        &[(Param::Page, Page::Clients.key()), (Param::Filter, "192.0.2.157")],
    ),
];

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let stop = |(number, (title, words, view)): (usize, Stop)| {
        let title = link(format!("{number}. {title}"), links::query(view), LinkStyle::Headline);
        parts::group(
            Layout::Finding,
            vec![group(Layout::Words, vec![title, text(words, TextStyle::Quiet)])],
        )
    };
    let reset = cx
        .denial(None)
        .is_none()
        .then(|| button("Reset the demo", ButtonStyle::Plain, action("reset", View::default())));
    let beside = [text("The cluster is simulated, so nothing here can break.", TextStyle::Lead)]
        .into_iter()
        .chain(reset);
    let stops = table_card(
        "Nineteen troubles to find and fix",
        Vec::new(),
        group(Layout::Findings, (1..).zip(STOPS).map(stop).collect()),
        None,
    );
    parts::screen(Refresh::Live, vec![head("Tour", beside.collect()), Block::Result, stops])
}

pub async fn reset(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let reset = cx.screens.reset.as_ref();
    let reset =
        reset.ok_or_else(|| Error::new(ErrorKind::Refused, "only the demo can be reset"))?;
    // A job, such as a drain, would go on in the new cluster.
    cx.screens.console.jobs.end_all().await;
    reset();
    cx.screens.console.restart();
    lock(&cx.screens.topic_positions).clear();
    cx.screens.sessions.forget();
    Ok(Acted { blocks: vec![notice(Tone::Good, "The demo is as it began.", "")] })
}
