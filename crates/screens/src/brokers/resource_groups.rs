//! The resource groups, each with its limits and what its namespaces publish.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{link, row_action, rows};
use pulsarscope_client::Error;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::units::{count, exact_size, short_list, throughput};
use pulsarscope_engine::resource_group::ResourceGroup;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, LinkStyle, links};

pub async fn tab(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    let groups = ResourceGroup::all(cx.client()).await?;
    let survey = cx.surveyor().survey();
    let row = |(name, group): &(String, ResourceGroup)| {
        let members = survey.members_of(name);
        let load = survey.total(|namespace| members.contains(namespace));
        let limit = |limit: Option<i64>, show: fn(f64) -> String| match limit {
            Some(limit) => Cell::measure(Some(limit as f64), show),
            None => Cell::plain("none", "figure quiet"),
        };
        let task =
            |task, label| row_action(label, links::task(task, &[(Param::Field("name"), name)]));
        vec![
            Cell::plain(name, "name"),
            Cell::plain(
                short_list(&Vec::from_iter(members.iter().map(ToString::to_string))),
                "name",
            ),
            limit(group.messages(), |limit| format!("{} msg/s", count(limit as i64))),
            Cell::metric(Metric::Published, load),
            limit(group.bytes(), |limit| format!("{}/s", exact_size(limit as i64))),
            Cell::measure(load.map(|load| load.bytes_in.into()), throughput),
            task("set-resource-group", "Change…"),
            task("delete-resource-group", "Delete…"),
        ]
    };
    let columns = keyed(
        &[("group", "Group"), ("namespaces", "Namespaces")],
        &[
            ("message-limit", "Message limit"),
            ("published", "Published"),
            ("byte-limit", "Byte limit"),
            ("bytes-published", "Bytes published"),
        ],
        &["Change", "Remove"],
    );
    let create = link("New group…", links::task("set-resource-group", &[]), LinkStyle::Button);
    let empty = "There is none. A resource group limits what several namespaces publish together.";
    let rows = rows(groups.iter().map(row));
    Ok(vec![
        ListView::new("Resource groups", columns, empty)
            .tools(Vec::new(), vec![create])
            .of_all(cx, rows),
    ])
}
