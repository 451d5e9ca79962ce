//! When each of a topic's ledgers was closed, and which bookies have it.

use crate::context::{AT_ONCE, ScreenContext};
use crate::parts::{link, text};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::bookies::{BookieState, in_metadata};
use pulsarscope_core::internal::policy::{self, field, number};
use pulsarscope_core::internal::stats::InternalStats;
use pulsarscope_core::internal::units::age;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Layout, LinkStyle, Tag, TextStyle};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// To name a ledger's bookies the broker opens it, an offloaded one in its bucket. Of more than this,
/// that is done only when asked for.
const OPENED_UNASKED: usize = 200;

#[derive(Default)]
pub struct Details {
    /// By ledger, in seconds.
    closed_for: BTreeMap<i64, u64>,
    bookies: BTreeMap<i64, Vec<String>>,
    gone: BTreeSet<String>,
}

async fn ledgers_of(cx: &ScreenContext<'_>, calls: impl Iterator<Item = Call>) -> Vec<Value> {
    let replies = bounded(AT_ONCE, calls.map(|call| boxed(cx.read(call))).collect()).await;
    let lists = replies.iter().flatten().filter_map(|reply| field(reply, "ledgers").as_array());
    lists.flatten().cloned().collect()
}

impl Details {
    /// What cannot be read stays unknown.
    pub async fn read(
        cx: &ScreenContext<'_>,
        reports: &[(&TopicName, InternalStats)],
        blocks: &mut Vec<Block>,
    ) -> Self {
        let calls = |route| reports.iter().map(move |(part, _)| Call::on_topic(route, part));
        let (mut details, now) =
            (Self::default(), cx.screens.console.snapshot_at.unwrap_or(cx.now()));
        for ledger in ledgers_of(cx, calls(routes::STORED_STATE)).await {
            let closed_at = u64::try_from(number(&ledger, "timestamp")).ok().filter(|at| *at > 0);
            let seconds = closed_at.map(|at| now.saturating_sub(at) / 1000);
            details
                .closed_for
                .extend(seconds.map(|seconds| (number(&ledger, "ledgerId"), seconds)));
        }
        let all = || reports.iter().flat_map(|(_, internal)| &internal.ledgers);
        let is_dear = all().count() > OPENED_UNASKED || all().any(|ledger| ledger.offloaded);
        if is_dear && !cx.view.flag(Param::Check) {
            let why = "To name the bookies, the broker must open every ledger, an offloaded one in its bucket.";
            let ask =
                link("Show the bookies", cx.with(&[(Param::Check, "true")]), LinkStyle::Button);
            blocks
                .push(crate::parts::group(Layout::Actions, vec![text(why, TextStyle::Quiet), ask]));
            return details;
        }
        for ledger in
            ledgers_of(cx, calls(routes::INTERNAL_STATS).map(|call| call.flag("metadata", true)))
                .await
        {
            let ids = in_metadata(policy::text(&ledger, "metadata")).into_iter().map(str::to_owned);
            details.bookies.insert(number(&ledger, "ledgerId"), ids.collect());
        }
        let bookies = cx.surveyor().bookies().await.into_iter().flat_map(|bookies| bookies.all);
        details.gone =
            bookies.filter(|own| own.state == BookieState::Gone).map(|own| own.id).collect();
        details
    }

    pub fn age_cell(&self, ledger: i64) -> Cell {
        let seconds = self.closed_for.get(&ledger).map(|seconds| *seconds as f64);
        Cell::measure(seconds, |seconds| format!("{} ago", age(seconds as u64 * 1000)))
    }

    pub fn bookies_cell(&self, ledger: i64) -> Cell {
        let Some(ids) = self.bookies.get(&ledger).filter(|ids| !ids.is_empty()) else {
            return Cell::plain("", "quiet");
        };
        let gone = ids.iter().filter(|id| self.gone.contains(*id));
        let tags = gone.map(|id| Tag::new(format!("{id} is down"), "danger flagged")).collect();
        Cell { tags, ..Cell::plain(ids.join(", "), "name quiet") }
    }
}
