//! The past on a page: charts, the timeline, and the map as it was.

mod axes;
pub mod charts;
pub mod known;
pub mod map;
pub mod namespace;
pub mod range;
pub mod stories;
pub mod timeline;

use pulsarscope_history::{History, Subject};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{Cell, links};

/// The timeline of a subject.
fn timeline_view(subject: &Subject) -> View {
    let view = View::of(Page::Timeline);
    match subject {
        Subject::Cluster | Subject::Bookie(_) | Subject::Remote(_) => view,
        Subject::Broker(id) => view.with(Param::Broker, id),
        Subject::Tenant(name) => view.with(Param::Tenant, name),
        Subject::Namespace(name) => view.with(Param::Namespace, name.as_str()),
        Subject::Bundle(name, range) => view.with(Param::Bundle, &links::bundle_key(name, *range)),
        Subject::Function(function) => links::of_function(Page::Timeline, function),
        Subject::Topic(topic) => view.with(Param::Topic, &topic.to_string()),
        Subject::Subscription(topic, name) => {
            view.with(Param::Topic, &topic.to_string()).with(Param::Subscription, name)
        }
    }
}

/// The cell with the subject's last hour beside its figure: the throughput, or a subscription's backlog.
pub fn with_trend(cell: Cell, history: &History, subject: &Subject) -> Cell {
    let points = history.trend(subject);
    let top = points.iter().flatten().fold(0.0, |top: f32, value| top.max(*value));
    let bar = |(x, value): (usize, &Option<f32>)| {
        Some(format!("M{x} 10V{:.1}h1V10", 9.5 - (*value)? / top * 9.5))
    };
    let bars = Vec::from_iter(points.iter().enumerate().filter_map(bar));
    Cell { trend: if bars.len() > 1 && top > 0.0 { bars.concat() } else { String::new() }, ..cell }
}
