//! The brokers, one broker's page, isolation policies, and the bookies.

mod settings;

use pulsarscope_engine::broker::{SettingKind, isolation_policies};
use pulsarscope_protocol::page::{Page, Param};

use crate::columns::keyed;
use crate::context::{AT_ONCE, ScreenContext};
use crate::list_view::ListView;
use crate::parts::{
    self, card, entries, facts, head, link, notice, row_action, rows, strings, text, trail,
};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::policy::{self, field};
use pulsarscope_core::internal::units::{plural, sentence};
use pulsarscope_protocol::screen::{
    Block, Cell, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_protocol::views::{Broker, Map};
use pulsarscope_service::map;
use serde_json::Value;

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
        ("bookies", "Bookies"),
    ];
    let (tabs, chosen) = cx.tabs("Brokers", &tabs.map(|(key, label)| (key, label.to_owned())));
    let (refresh, content) = match chosen {
        0 => (Refresh::Live, Ok(vec![list(cx, &map).await])),
        1 => (Refresh::Never, settings::compared(cx, &map.brokers).await),
        2 => (Refresh::Live, isolation(cx).await),
        _ => (Refresh::Live, bookies(cx).await),
    };
    let content = match content {
        Err(error) if error.kind() == ErrorKind::Forbidden => {
            vec![notice(Tone::Danger, "", sentence(&error.to_string()))]
        }
        content => content?,
    };
    let rebalance = link("Rebalance…", links::plan("rebalance", &[]), LinkStyle::Button);
    Ok(parts::screen(
        refresh,
        [vec![head("Brokers", vec![text("", TextStyle::Spacer), rebalance]), tabs], content]
            .concat(),
    ))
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

async fn list(cx: &ScreenContext<'_>, map: &Map) -> Block {
    let versions =
        bounded(AT_ONCE, map.brokers.iter().map(|broker| boxed(version(cx, broker))).collect())
            .await;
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
        let figures = [Metric::Topics, Metric::Clients, Metric::Throughput, Metric::Messages]
            .map(|metric| Cell::metric(metric, broker.load));
        first.into_iter().chain(figures).chain([share(broker.cpu), share(broker.memory)]).collect()
    };
    let columns = keyed(
        &[("broker", "Broker"), ("state", "State"), ("version", "Version")],
        &[
            ("bundles", "Bundles"),
            ("topics", "Topics"),
            ("clients", "Clients"),
            ("throughput", "Throughput"),
            ("messages", "Messages"),
            ("cpu", "CPU"),
            ("heap", "Heap"),
        ],
        &[],
    );
    ListView::new("Brokers", columns, "No broker is registered.")
        .of_all(cx, rows(map.brokers.iter().zip(&versions).map(row)))
}

pub async fn one(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (map, id) = (whole_map(cx)?, cx.text(Param::Broker));
    let broker = map.brokers.iter().find(|broker| broker.name.id == id);
    let broker = broker.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("`{id}` is not a broker of this cluster"))
    })?;
    let tools = [
        text("", TextStyle::Spacer),
        link(
            "Show on the map",
            links::to(Page::Ownership, &[(Param::View, "brokers"), (Param::Broker, id)]),
            LinkStyle::Button,
        ),
        link("Drain…", links::plan("drain", &[(Param::Broker, id)]), LinkStyle::Button),
    ];
    let carried = broker.load.map_or_else(
        || "not reported".to_owned(),
        |load| {
            let figures =
                [Metric::Throughput, Metric::Messages].map(|metric| metric.show(&load)).join(" · ");
            format!(
                "{figures} · {} · {}",
                plural(load.topics as usize, "loaded topic"),
                plural(load.clients() as usize, "client")
            )
        },
    );
    let about = vec![
        ("Version", version(cx, broker).await.unwrap_or_else(|| "not known".to_owned())),
        ("Carries", carried),
        ("CPU and heap", format!("{} · {}", share(broker.cpu).text, share(broker.memory).text)),
    ];
    let (tabs, chosen) = cx.tabs(
        "Broker",
        &[("", format!("Bundles {}", broker.bundles)), ("settings", "Settings".to_owned())],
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
        _ => settings::compared(cx, std::slice::from_ref(broker)).await?,
    });
    Ok(parts::screen(if chosen == 0 { Refresh::Live } else { Refresh::Never }, blocks))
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

async fn bookies(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let (all, racks) =
        (cx.read(Call::new(routes::BOOKIES)).await?, cx.read(Call::new(routes::RACKS)).await?);
    let mut ids: Vec<&str> = field(&all, "bookies")
        .as_array()
        .into_iter()
        .flatten()
        .map(|bookie| policy::text(bookie, "bookieId"))
        .collect();
    ids.sort_unstable();
    let row = |id: &str| {
        let placed =
            entries(&racks).find_map(|(group, bookies)| Some((group.as_str(), bookies.get(id)?)));
        let (group, about) = placed.unwrap_or(("", &Value::Null));
        [id, group, policy::text(about, "rack"), policy::text(about, "hostname")]
            .map(|words| Cell::plain(words, "name"))
            .to_vec()
    };
    let list_view = ListView::new(
        "Bookies",
        keyed(
            &[("bookie", "Bookie"), ("group", "Group"), ("rack", "Rack"), ("host", "Host")],
            &[],
            &[],
        ),
        "No bookie is registered.",
    );
    Ok(vec![list_view.of_all(cx, rows(ids.into_iter().map(row)))])
}
