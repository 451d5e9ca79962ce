//! A subject's charts, with where their data came from, and its part of the timeline.

use super::range::Chosen;
use super::{axes, stories, timeline_view};
use crate::context::ScreenContext;
use crate::parts::{columns, group, link, notice, region, rows, sentence, table, table_card, text};
use pulsarscope_core::internal::functions::Kind;
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::internal::units::exact_duration;
use pulsarscope_history::{Figure, Figures, Grid, HOUR, MINUTE, Series, Subject};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Chart, Layout, LinkStyle, TextStyle, Tone, Unit, links,
};
use pulsarscope_service::history::{Charted, Source, Timeline};

/// More would hide the lines.
const MOST_MARKS: usize = 12;

/// A chart's label and unit, and the name and figure of each of its lines.
type Drawing = (&'static str, Unit, &'static [(&'static str, Figure)]);

const MESSAGES: Drawing = (
    "Messages",
    Unit::MessagesPerSecond,
    &[("Published", Figure::Published), ("Delivered", Figure::Delivered)],
);
const BACKLOG: Drawing = ("Backlog", Unit::Count, &[("Backlog, in entries", Figure::Backlog)]);
const LOADED_BACKLOG: Drawing =
    ("Backlog", Unit::Count, &[("Backlog of loaded topics, in entries", Figure::Backlog)]);
const THROUGHPUT: Drawing = (
    "Throughput",
    Unit::BytesPerSecond,
    &[("Bytes in", Figure::BytesIn), ("Bytes out", Figure::BytesOut)],
);
const STORAGE: Drawing = ("Storage", Unit::Bytes, &[("Storage", Figure::Storage)]);
const LOADED_STORAGE: Drawing =
    ("Storage", Unit::Bytes, &[("Storage of loaded topics", Figure::Storage)]);
const CLIENTS: Drawing =
    ("Clients", Unit::Count, &[("Producers", Figure::Producers), ("Consumers", Figure::Consumers)]);
const RESOURCES: Drawing =
    ("CPU and heap", Unit::Percent, &[("CPU", Figure::Cpu), ("Heap", Figure::Heap)]);
const DELIVERED: Drawing =
    ("Delivered", Unit::MessagesPerSecond, &[("Delivered", Figure::Delivered)]);
const CONSUMERS: Drawing = ("Consumers", Unit::Count, &[("Consumers", Figure::Consumers)]);
const REPLICATED: Drawing = (
    "Messages",
    Unit::MessagesPerSecond,
    &[("Sent", Figure::Delivered), ("Received", Figure::Published)],
);

const WORKED: Drawing = (
    "Messages",
    Unit::MessagesPerSecond,
    &[("Received", Figure::Published), ("Done", Figure::Delivered)],
);
const EXCEPTIONS: Drawing =
    ("Exceptions", Unit::MessagesPerSecond, &[("Exceptions", Figure::Exceptions)]);
const INSTANCES: Drawing = ("Instances", Unit::Count, &[("Instances running", Figure::Consumers)]);

fn drawings(subject: &Subject) -> &'static [Drawing] {
    match subject {
        Subject::Cluster | Subject::Tenant(_) => &[MESSAGES, LOADED_BACKLOG, THROUGHPUT],
        Subject::Broker(_) => &[MESSAGES, LOADED_BACKLOG, THROUGHPUT, CLIENTS, RESOURCES],
        Subject::Namespace(_) => &[MESSAGES, LOADED_BACKLOG, THROUGHPUT, CLIENTS, LOADED_STORAGE],
        Subject::Topic(_) => &[MESSAGES, BACKLOG, THROUGHPUT, CLIENTS, STORAGE],
        Subject::Subscription(..) => &[BACKLOG, DELIVERED, CONSUMERS],
        Subject::Remote(_) => &[BACKLOG, REPLICATED],
        Subject::Function(own) if own.kind == Kind::Source => &[WORKED, EXCEPTIONS, INSTANCES],
        Subject::Function(_) => &[WORKED, BACKLOG, EXCEPTIONS, INSTANCES],
        Subject::Bookie(_) | Subject::Bundle(..) => &[],
    }
}

/// What a subject's figures are now.
#[derive(Default)]
pub struct Now {
    pub figures: Option<Figures>,
    /// Where its backlog is heading.
    pub trend: Option<String>,
}

impl Now {
    /// By the brokers' last reports, and as far as the caller may see.
    pub fn of(cx: &ScreenContext<'_>, subject: &Subject) -> Self {
        Self { figures: cx.guard.present_figures(subject), trend: None }
    }
}

pub struct Charts<'a> {
    cx: &'a ScreenContext<'a>,
    subject: &'a Subject,
    pub range: Chosen,
    pub timeline: Timeline,
    charted: Charted,
}

impl<'a> Charts<'a> {
    pub async fn read(cx: &'a ScreenContext<'a>, subject: &'a Subject, usual: u64) -> Self {
        let range = Chosen::of(cx, usual);
        let source = match cx.text(Param::Source) {
            "gateway" => Some(Source::Own),
            "prometheus" => Some(Source::Prometheus),
            _ => None,
        };
        let charted = cx.guard.series(subject, Grid::over(&range.times), source).await;
        let timeline = cx.guard.timeline(subject, range.times.clone(), &cx.zone());
        Self { cx, subject, range, timeline, charted }
    }

    fn marks(&self) -> Vec<(u64, String)> {
        let zone = self.cx.zone();
        let mut stories = Vec::from_iter(&self.timeline.stories);
        stories.sort_by_key(|story| stories::rank(story));
        let clock = |at, beside| zone.show_beside(at, beside);
        stories.iter().take(MOST_MARKS).map(|story| (story.at(), story.headline(&clock))).collect()
    }

    pub fn cards(&self, now: &Now) -> Vec<Block> {
        let Series { grid, points, .. } = &self.charted.series;
        let (ticks, marks) = (axes::ticks(*grid, &self.cx.zone()), self.marks());
        let card = |(label, unit, lines): &Drawing| {
            let line = |(name, figure): &(&str, Figure)| {
                let present = now.figures.and_then(|own| own.get(*figure));
                let present = present.map_or_else(|| "—".to_owned(), |value| unit.show(value));
                let trend = now.trend.iter().filter(|_| *figure == Figure::Backlog);
                let values = points
                    .iter()
                    .map(|own| Some((own.as_ref()?.get(*figure)? * 100.0).round() / 100.0));
                let present = trend.fold(present, |words, trend| format!("{words} · {trend}"));
                ((*name).to_owned(), present, Vec::from_iter(values))
            };
            let lines = Vec::from_iter(lines.iter().map(line));
            let highest = lines
                .iter()
                .flat_map(|(.., values)| values)
                .flatten()
                .fold(0.0, |a: f64, b| a.max(*b));
            let chart = Chart {
                label: format!("Chart: {label}"),
                unit: *unit,
                start: grid.start,
                step: grid.step,
                top: axes::top(highest, *unit),
                lines,
                ticks: ticks.clone(),
                marks: marks.clone(),
            };
            group(Layout::Measure, vec![Block::Chart(chart)])
        };
        drawings(self.subject).iter().map(card).collect()
    }

    fn caption(&self) -> String {
        let Charted { series, source, remark } = &self.charted;
        let (console, step) = (&self.cx.screens.console, exact_duration(series.grid.step as i64));
        let origin = match (source, series.first()) {
            (Source::Prometheus, _) => format!("From Prometheus, a point every {}.", step.trim_start_matches("1 ")),
            (_, None) if console.snapshot_at.is_some() => "This snapshot has no history of it.".to_owned(),
            (_, None) if self.subject.topic().is_some() => {
                "This gateway has no figures of it in this range. While it is loaded, it is recorded from now on.".to_owned()
            }
            (_, None) => "This gateway has no figures of it in this range.".to_owned(),
            _ if console.session.demo => "History from before the demo started is made up.".to_owned(),
            _ if series.is_coarse => "From this gateway's history, which after two days has means of half hours.".to_owned(),
            _ if series.grid.step > MINUTE => format!("From this gateway's history, as means of {step}."),
            _ => "From this gateway's history, by the minute.".to_owned(),
        };
        let is_partial = series.points.iter().flatten().any(|own| own.is_partial);
        let partial = is_partial
            .then(|| "Some sums lack a broker's figures; the table says which.".to_owned());
        let all = [Some(origin), partial, remark.as_deref().map(sentence)];
        Vec::from_iter(all.into_iter().flatten()).join(" ")
    }

    /// The user's dashboard, on the same subject and range.
    fn grafana(&self) -> Option<Block> {
        let (base, query) = Query::split(self.cx.screens.console.recorder.grafana_url.as_deref()?);
        let (subject, cluster) = (self.subject, self.cx.surveyor().survey().facts.cluster.clone());
        let named = match subject {
            Subject::Broker(id) => Some(("var-instance", id)),
            Subject::Remote(name) => Some(("var-remote_cluster", name)),
            Subject::Subscription(_, name) => Some(("var-subscription", name)),
            _ => None,
        };
        let pairs = [
            ("from", Some(self.charted.series.grid.start.to_string())),
            ("to", Some(self.charted.series.grid.end().to_string())),
            ("var-cluster", cluster),
            ("var-tenant", subject.tenant().map(str::to_owned)),
            ("var-namespace", subject.namespace().map(ToString::to_string)),
            ("var-topic", subject.topic().map(ToString::to_string)),
        ];
        let given = pairs.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
        let query = given.chain(named).fold(query, |query, (name, value)| query.with(name, value));
        Some(link("Grafana", format!("{base}{}", query.suffix()), LinkStyle::Outside))
    }

    /// The caption, and the other ways to see the same.
    pub fn tools(&self) -> Vec<Block> {
        let cx = self.cx;
        let other =
            cx.screens.console.recorder.prometheus.as_ref().map(|_| match self.charted.source {
                Source::Own => link(
                    "Use Prometheus",
                    cx.with(&[(Param::Source, "prometheus")]),
                    LinkStyle::Button,
                ),
                Source::Prometheus => link(
                    "Use the gateway's",
                    cx.with(&[(Param::Source, "gateway")]),
                    LinkStyle::Button,
                ),
            });
        let values = match cx.view.flag(Param::Values) {
            true => link("Hide the table", cx.with(&[(Param::Values, "")]), LinkStyle::Button),
            false => link("Table", cx.with(&[(Param::Values, "true")]), LinkStyle::Button),
        };
        let all =
            [Some(text(self.caption(), TextStyle::Lead)), other, Some(values), self.grafana()];
        all.into_iter().flatten().collect()
    }

    /// The latest first, if the view asks for them.
    pub fn values(&self) -> Option<Block> {
        self.cx.view.flag(Param::Values).then_some(())?;
        let (Series { grid, points, .. }, zone) = (&self.charted.series, self.cx.zone());
        let lines = || {
            drawings(self.subject)
                .iter()
                .flat_map(|(_, unit, lines)| lines.iter().map(move |own| (unit, own)))
        };
        let row = |(index, figures): (usize, &Option<Figures>)| {
            let figures = figures.as_ref()?;
            let values = lines().map(|(unit, (_, own))| {
                Cell::figure(figures.get(*own).map(|value| unit.show(value)))
            });
            let remark = Cell::plain(
                if figures.is_partial { "lacks a broker's figures" } else { "" },
                "quiet",
            );
            Some(
                [Cell::plain(zone.show(grid.time(index)), "name")]
                    .into_iter()
                    .chain(values)
                    .chain([remark])
                    .collect(),
            )
        };
        let titles = Vec::from_iter(lines().map(|(_, (name, _))| *name));
        let all = rows(points.iter().enumerate().rev().filter_map(row));
        let table = table(
            "Values",
            columns(&["Time"], &titles, &["Remark"]),
            all,
            "There is none in this range.",
        );
        Some(table_card("Values", Vec::new(), table, None))
    }

    /// The same subject and range on the Timeline page.
    pub fn timeline_link(&self) -> String {
        let from = Some(self.cx.text(Param::From)).filter(|_| self.range.problem.is_none());
        let until = from.map_or("", |_| self.cx.text(Param::Until));
        links::href(
            timeline_view(self.subject)
                .with(Param::From, from.unwrap_or_default())
                .with(Param::Until, until),
        )
    }
}

/// For a subject's own page: its charts, with `beside` among them, and its latest events.
pub async fn section(
    cx: &ScreenContext<'_>,
    subject: &Subject,
    now: Now,
    beside: Option<Block>,
) -> Block {
    let charts = Charts::read(cx, subject, HOUR).await;
    let problem = charts.range.problem.as_ref().map(|(param, why)| {
        let headline =
            format!("The link's “{}” is no time, so this is the last hour.", param.name());
        notice(Tone::Warning, headline, sentence(why))
    });
    let tools = group(Layout::Actions, [charts.range.switcher(cx), charts.tools()].concat());
    let cards = group(Layout::Measures, charts.cards(&now).into_iter().chain(beside).collect());
    let events = (!matches!(subject, Subject::Remote(_)))
        .then(|| stories::latest(cx, &charts.timeline, charts.timeline_link()));
    let all = [problem, Some(tools), Some(cards), charts.values(), events];
    region(Layout::Stack, "History", all.into_iter().flatten().collect())
}
