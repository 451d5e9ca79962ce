//! Who is connected, with which versions, and what a role may do.

use crate::context::ScreenContext;
use crate::parts::{columns, group, head, link, notice, rows, table, table_card, text, topic_cell};
use crate::scans::{self, Scanned};
use pulsarscope_client::Error;
use pulsarscope_client::transport::boxed;
use pulsarscope_core::internal::units::{count, plural, short_list};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Field, Input, Layout, LinkStyle, Row, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::clients::{self, Connection, Side};
use pulsarscope_service::roles::{Permission, Through, permissions};
use pulsarscope_survey::{Batch, SurveyFilter};
use std::collections::BTreeSet;

const CONNECTIONS: usize = 0;
const VERSIONS: usize = 1;
/// Of one version. The rest are not counted.
const HOSTS_KEPT: usize = 1000;

#[derive(Clone)]
pub enum Found {
    Connection(Connection),
    Version { name: Option<String>, connections: u64, hosts: BTreeSet<String> },
}

pub fn link_to(filter: &str) -> String {
    links::to(Page::Clients, &[(Param::Filter, filter)])
}

fn searching(text: Option<&str>, filter: Option<&str>) -> Cell {
    text.zip(filter).map_or_else(
        || Cell::plain("—", "quiet"),
        |(text, filter)| Cell::link(text, link_to(filter)),
    )
}

impl Scanned for Found {
    const KINDS: &[(&str, &str)] = &[("", "Clients"), ("versions", "Versions")];

    fn kind(&self) -> usize {
        if matches!(self, Self::Connection(_)) { CONNECTIONS } else { VERSIONS }
    }

    fn is_news(&self, _: &[Self]) -> bool {
        false
    }

    fn joins(&self, kept: &mut [Self]) -> bool {
        let Self::Version { name, hosts: new, .. } = self else { return false };
        kept.iter_mut().any(|other| match other {
            Self::Version { name: known, connections, hosts } if known == name => {
                *connections += 1;
                hosts.extend(new.iter().take(HOSTS_KEPT.saturating_sub(hosts.len())).cloned());
                true
            }
            _ => false,
        })
    }

    fn size(&self) -> Option<u64> {
        if let Self::Version { connections, .. } = self { Some(*connections) } else { None }
    }

    fn row(&self) -> Row {
        match self {
            Self::Version { name, connections, hosts } => {
                let more = if hosts.len() >= HOSTS_KEPT { ", at least" } else { "" };
                let hosts = short_list(&Vec::from_iter(hosts.iter().cloned())) + more;
                let cells = vec![
                    searching(name.as_deref(), name.as_deref()),
                    Cell::count(*connections),
                    Cell::plain(hosts, "quiet prose"),
                ];
                Row { key: format!("{name:?}"), cells }
            }
            Self::Connection(own) => {
                let subscription = match &own.subscription {
                    Some(name) => Cell::link(name, links::subscription(&own.topic, name)),
                    None => Cell::tags(vec![Tag::new("producer", "")]),
                };
                let cells = vec![
                    searching(Some(&own.address), Some(own.host())),
                    Cell::plain(&own.name, "name"),
                    topic_cell(&own.topic),
                    subscription,
                    searching(own.role.as_deref(), own.role.as_deref()),
                    Cell::plain(own.version.as_deref().unwrap_or("—"), "quiet"),
                ];
                Row {
                    key: format!(
                        "{} {} {:?} {}",
                        own.address, own.topic, own.subscription, own.name
                    ),
                    cells,
                }
            }
        }
    }
}

fn found(batch: Batch<Connection>, filter: &str) -> Batch<Found> {
    let both = |own: Connection| {
        let hosts = BTreeSet::from([own.host().to_owned()]);
        [
            Found::Version { name: own.version.clone(), connections: 1, hosts },
            Found::Connection(own),
        ]
    };
    let Batch { rows, checked, total, next, notes } = batch;
    let rows = rows.into_iter().filter(|own| own.matches(filter)).flat_map(both).collect();
    Batch { rows, checked, total, next, notes }
}

/// Nothing, unless the role has a grant.
async fn role(cx: &ScreenContext<'_>, area: &SurveyFilter, role: &str) -> Option<Block> {
    let found = permissions(cx.client(), cx.surveyor(), area, role).await;
    let row = |own: &Permission| {
        let href = match own.through {
            Through::Superuser => None,
            Through::Tenant => Some(links::tenant(&own.on)),
            Through::Topic => {
                own.on.parse().ok().map(|topic| links::topic_tab(&topic, "access", &[]))
            }
            _ => own.on.parse().ok().map(|name| links::namespace_tab(&name, "access")),
        };
        let pattern = (own.role != role).then(|| Tag::new(format!("for {}", own.role), ""));
        let through =
            Cell { tags: Vec::from_iter(pattern), ..Cell::plain(own.through.label(), "") };
        vec![
            Cell { href, ..Cell::plain(&own.on, "name") },
            Cell::plain(own.may.join(", "), ""),
            through,
        ]
    };
    let title = format!("What the role {role} may do");
    let grants = table(
        &title,
        columns(&["On", "May", "Through"], &[], &[]),
        rows(found.all.iter().map(row)),
        "",
    );
    let notes = found.notes.iter().map(|note| text(note, TextStyle::Hint));
    (!found.all.is_empty()).then(|| table_card(&title, Vec::new(), grants, notes))
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let (area, filter) = (&cx.area_or_tenant()?, cx.text(Param::Filter).trim());
    let wanted = cx.text(Param::Check) != "false";
    cx.screens.console.await_topics().await;
    let next = |from: Option<String>| {
        boxed(async move {
            Ok(found(
                clients::batch(cx.client(), cx.surveyor(), area, from.as_deref()).await?,
                filter,
            ))
        })
    };
    let scan = cx.screens.connections.advance(&scans::key(cx, area, filter), wanted, next).await;
    let within = area
        .namespace()
        .map(|name| link(format!("in {name}"), link_to(filter), LinkStyle::Dismiss));
    let search = Field {
        label: "Filter by address, name, role or version".to_owned(),
        input: Input::Search,
        ..Field::default()
    };
    let mut blocks = vec![
        head("Clients", within.into_iter().collect()),
        group(Layout::Actions, vec![Block::Field(search)]),
    ];
    if scan.done {
        let is_producer =
            |own: &&Found| matches!(own, Found::Connection(own) if own.kind == Side::Producer);
        let (all, producers) =
            (scan.count(CONNECTIONS), scan.rows.iter().filter(is_producer).count());
        let whose = if filter.is_empty() { String::new() } else { format!(" for “{filter}”") };
        let reach = if scan.is_whole() { "" } else { " in what was read" };
        blocks.push(match all {
            0 => notice(Tone::Info, format!("No connection was found{whose}{reach}."), "Behind a proxy, Pulsar shows the proxy's address. It names a role only for a consumer."),
            _ if all == scan.rows.len() - scan.count(VERSIONS) => {
                text(format!("{} and {}{whose}{reach}.", plural(producers, "producer"), plural(all - producers, "consumer")), TextStyle::Sentence)
            }
            _ => text(format!("{} connections{whose}{reach}.", count(all as u64)), TextStyle::Sentence),
        });
        if !filter.is_empty() {
            blocks.extend(role(cx, area, filter).await);
        }
    }
    let titles: &[&str] = match cx.text(Param::Show) {
        "versions" => &["Version", "Connections#", "Hosts"],
        _ => &["Address", "Name", "Topic", "Subscription", "Role", "Version"],
    };
    blocks.extend(scan.view(cx, "Connected", titles, wanted, None));
    Ok(scan.screen(cx, wanted, blocks))
}
