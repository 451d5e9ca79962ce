//! The brokers, one broker's page, and isolation policies.

mod bookies;
mod resource_groups;
mod settings;
mod upgrade;

use pulsarscope_engine::broker::{SettingKind, isolation_policies};
use pulsarscope_protocol::page::{Page, Param};

use crate::columns::{ListColumn, RATES, keyed};
use crate::context::{AT_ONCE, ScreenContext};
use crate::history::charts::{self, Now};
use crate::history::with_trend;
use crate::list_view::ListView;
use crate::parts::{
    self, card, entries, facts, head, link, notice, row_action, rows, strings, trail,
};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::{age, plural, sentence};
use pulsarscope_history::Subject;
use pulsarscope_protocol::screen::{Block, Cell, LinkStyle, Refresh, Screen, Tag, Tone, links};
use pulsarscope_protocol::views::{Broker, Map};
use pulsarscope_service::map;
use serde_json::Value;

const FIGURES: [(&str, Metric); 6] = [
    ("Topics", Metric::Topics),
    ("Clients", Metric::Clients),
    ("Throughput", Metric::Throughput),
    RATES[0],
    RATES[1],
    RATES[2],
];

fn whole_map(cx: &ScreenContext<'_>) -> Result<Map, Error> {
    cx.guard.require(Demand::new(Role::Viewer, Scope::Cluster), "show the brokers")?;
    let survey = cx.surveyor().survey();
    let unlisted = survey.brokers_problem.clone().filter(|_| survey.brokers.is_empty());
    unlisted.map_or_else(|| Ok(map(&survey, &cx.guard.area(), false)), Err)
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let map = whole_map(cx)?;
    let tabs = [
        ("", "Brokers"),
        ("settings", "Settings"),
        ("isolation", "Isolation"),
        ("resource-groups", "Resource groups"),
        ("bookies", "Bookies"),
        ("upgrade", "Upgrade"),
    ];
    let (tabs, chosen) = cx.tabs("Brokers", &tabs.map(|(key, label)| (key, label.to_owned())));
    let (refresh, content) = match chosen {
        0 => (Refresh::Live, Ok(vec![list(cx, &map).await])),
        1 => (Refresh::Never, settings::compared(cx, &map.brokers).await),
        2 => (Refresh::Live, isolation(cx).await),
        3 => (Refresh::Live, resource_groups::tab(cx).await),
        4 => (Refresh::Live, bookies::tab(cx).await),
        _ => (Refresh::Never, upgrade::tab(cx).await),
    };
    let content = match content {
        Err(error) if error.kind() == ErrorKind::Forbidden => {
            vec![notice(Tone::Danger, "", sentence(&error.to_string()))]
        }
        content => content?,
    };
    let tools = parts::actions(
        Some(link("Rebalance…", links::plan("rebalance", &[]), LinkStyle::Button)),
        vec![
            link("Health check…", links::task("check-health", &[]), LinkStyle::Button),
            link("Rolling restart…", links::task("restart-brokers", &[]), LinkStyle::Button),
        ],
    );
    Ok(parts::screen(refresh, [vec![head("Brokers", tools), tabs], content].concat()))
}

async fn version(cx: &ScreenContext<'_>, broker: &Broker) -> Option<String> {
    let (target, call) = (Target::Broker(broker.name.id.clone()), Call::new(routes::VERSION));
    broker.silence.is_none().then_some(())?;
    Some(cx.guard.read(&target, &call).await.ok()?.as_str()?.to_owned())
}

fn flags(cx: &ScreenContext<'_>, broker: &Broker) -> Vec<Tag> {
    // A snapshot of some tenants lacks the others' bundles.
    let is_empty = broker.bundles == 0 && cx.screens.console.snapshot_reach.tenants.is_none();
    let flags = [
        (broker.silence.is_none() && cx.screens.console.snapshot_at.is_none(), "ready", "good"),
        (broker.leader, "leader", ""),
        (broker.silence.is_some(), "no answer", "danger"),
        (broker.silence.is_none() && is_empty, "empty", "warning"),
    ];
    flags
        .into_iter()
        .filter(|(holds, ..)| *holds)
        .map(|(_, words, kind)| Tag::new(words, kind))
        .collect()
}

fn share(share: Option<f32>) -> Cell {
    Cell::measure(share.map(|share| f64::from(share * 100.0).round()), |percent| {
        format!("{}%", percent as u32)
    })
}

/// The share of its direct memory in use, and how long ago it started.
fn process(cx: &ScreenContext<'_>, broker: &Broker) -> [Cell; 2] {
    let survey = cx.surveyor().survey();
    let process = survey
        .live_brokers()
        .find(|(_, own)| own.id == broker.name.id)
        .and_then(|(_, own)| own.process);
    let process = process.filter(|_| broker.silence.is_none());
    let direct = process.and_then(|own| own.direct_memory().share());
    let seconds = process
        .and_then(|own| own.started_at)
        .map(|at| (cx.now().saturating_sub(at) / 1000) as f64);
    [
        share(direct.map(|share| share as f32)),
        Cell::measure(seconds, |seconds| format!("{} ago", age(seconds as u64 * 1000))),
    ]
}

async fn list(cx: &ScreenContext<'_>, map: &Map) -> Block {
    let versions =
        bounded(AT_ONCE, map.brokers.iter().map(|broker| boxed(version(cx, broker))).collect())
            .await;
    cx.surveyor().refresh_processes().await;
    let mixed = versions.iter().flatten().any(|one| Some(one) != versions.iter().flatten().next());
    let row = |(broker, version): (&Broker, &Option<String>)| {
        let version = version.as_ref().map_or_else(
            || Cell::plain("—", "quiet"),
            |own| {
                if mixed {
                    Cell::tags(vec![Tag::new(own, "warning")])
                } else {
                    Cell::plain(own, "")
                }
            },
        );
        let first = [
            Cell::link(&broker.name.id, links::broker(&broker.name.id)),
            Cell::tags(flags(cx, broker)),
            version,
            Cell::count(broker.bundles as u64),
        ];
        let (history, subject) =
            (&cx.screens.console.recorder.history, Subject::Broker(broker.name.id.clone()));
        let figures = FIGURES.map(|(_, metric)| match Cell::metric(metric, broker.load) {
            cell if metric == Metric::Throughput => with_trend(cell, history, &subject),
            cell => cell,
        });
        let last = [share(broker.cpu), share(broker.memory)].into_iter().chain(process(cx, broker));
        first.into_iter().chain(figures).chain(last).collect()
    };
    let first = keyed(
        &[("broker", "Broker"), ("state", "State"), ("version", "Version")],
        &[("bundles", "Bundles")],
        &[],
    );
    let figures = FIGURES.map(|(title, metric)| ListColumn::metric(title, metric));
    let later = [("direct-memory", "Direct"), ("started", "Started")]
        .map(|(key, title)| ListColumn::figure(key, title).exported_last());
    let columns =
        [first, figures.into(), keyed(&[], &[("cpu", "CPU"), ("heap", "Heap")], &[]), later.into()]
            .concat();
    ListView::new("Brokers", columns, "No broker is registered.")
        .of_all(cx, rows(map.brokers.iter().zip(&versions).map(row)))
}

pub async fn one(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (map, id) = (whole_map(cx)?, cx.text(Param::Broker));
    let broker = map.brokers.iter().find(|broker| broker.name.id == id);
    let broker = broker.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("`{id}` is not a broker of this cluster"))
    })?;
    let others = vec![
        link(
            "Show on the map",
            links::to(Page::Ownership, &[(Param::View, "brokers"), (Param::Broker, id)]),
            LinkStyle::Button,
        ),
        link(
            "Health check…",
            links::task("check-health", &[(Param::Field("broker"), id)]),
            LinkStyle::Button,
        ),
    ];
    let drain = link("Drain…", links::plan("drain", &[(Param::Broker, id)]), LinkStyle::Button);
    let tools = parts::actions(Some(drain), others);
    let carried = broker.load.map_or_else(
        || "not reported".to_owned(),
        |load| {
            let [bytes, published, delivered] =
                [Metric::Throughput, Metric::Published, Metric::Delivered]
                    .map(|metric| metric.show(&load));
            format!(
                "{bytes} · {published} in · {delivered} out · {} · {}",
                plural(load.topics as usize, "loaded topic"),
                plural(load.clients() as usize, "client")
            )
        },
    );
    cx.surveyor().refresh_processes().await;
    let [direct, started] = process(cx, broker);
    let about = vec![
        ("Started", started.text),
        ("Version", version(cx, broker).await.unwrap_or_else(|| "not known".to_owned())),
        ("Carries", carried),
        ("CPU and heap", format!("{} · {}", share(broker.cpu).text, share(broker.memory).text)),
        ("Direct memory", direct.text),
    ];
    let (tabs, chosen) = cx.tabs(
        "Broker",
        &[
            ("", format!("Bundles {}", broker.bundles)),
            ("history", "History".to_owned()),
            ("settings", "Settings".to_owned()),
        ],
    );
    let mut blocks = vec![
        trail(vec![("brokers".to_owned(), links::page(Page::Brokers))]),
        head(id, flags(cx, broker).into_iter().map(Block::Tag).chain(tools).collect()),
    ];
    blocks.extend(
        broker.silence.iter().map(|why| notice(Tone::Danger, "It does not answer.", sentence(why))),
    );
    blocks.extend([card("Now", vec![facts(about)]), tabs]);
    blocks.extend(match chosen {
        0 => vec![crate::lists::bundles_of(cx, &map, |columns| {
            ListView::new("Bundles", columns, "It owns no bundle.")
        })],
        1 => {
            let subject = Subject::Broker(id.to_owned());
            vec![charts::section(cx, &subject, Now::of(cx, &subject), None).await]
        }
        _ => settings::compared(cx, std::slice::from_ref(broker)).await?,
    });
    Ok(parts::screen(if chosen < 2 { Refresh::Live } else { Refresh::Never }, blocks))
}

async fn isolation(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let policies = isolation_policies(cx.client(), &cx.client().cluster().await?).await?;
    let row = |(name, policy): (&String, &Value)| {
        let patterns = ["namespaces", "primary", "secondary"]
            .map(|key| Cell::plain(strings(field(policy, key)).join("  "), "name"));
        let tasks =
            [("set-isolation", "Change…"), ("delete-isolation", "Delete…")].map(|(task, label)| {
                row_action(label, links::task(task, &[(Param::Field("name"), name)]))
            });
        [Cell::plain(name, "name")].into_iter().chain(patterns).chain(tasks).collect()
    };
    let columns = keyed(
        &[
            ("policy", "Policy"),
            ("namespaces", "Namespaces"),
            ("primary-brokers", "Primary brokers"),
            ("secondary-brokers", "Secondary brokers"),
        ],
        &[],
        &["Change", "Remove"],
    );
    let list_view = ListView::new(
        "Isolation policies",
        columns,
        "There is none, so any broker may own any namespace's bundles.",
    );
    let create = link("New policy…", links::task("set-isolation", &[]), LinkStyle::Button);
    Ok(vec![
        list_view.tools(Vec::new(), vec![create]).of_all(cx, rows(entries(&policies).map(row))),
    ])
}
