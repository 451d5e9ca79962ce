//! The list of tenants, and one tenant's page.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::coverage::Marks;
use crate::list_view::ListView;
use crate::lists;
use crate::parts::{self, card, facts, head, link, rows, strings, text, trail};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::sentence;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Cell, LinkStyle, Refresh, Screen, TextStyle, links};
use pulsarscope_service::lists::{TenantTotals, tenants};
use pulsarscope_survey::SurveyFilter;

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let mut names = strings(&cx.read(Call::new(routes::TENANTS)).await?);
    names.sort();
    cx.screens.console.await_topic_names().await;
    let totals = tenants(&cx.surveyor().survey(), &cx.guard.area());
    let marks = Marks::of(cx);
    let row = |name: &String| {
        let TenantTotals { namespaces, topics, has_unlisted, load, coverage } =
            totals.get(name).copied().unwrap_or_default();
        let first = [
            Cell::link(name, links::tenant(name)),
            Cell::count(namespaces),
            if has_unlisted { Cell::figure(None) } else { Cell::count(topics) },
        ];
        first
            .into_iter()
            .chain(
                [Metric::Throughput, Metric::Backlog, Metric::Storage]
                    .map(|metric| marks.cell(metric, load, &coverage)),
            )
            .chain(marks.remark(load.is_some(), &coverage))
            .collect()
    };
    let columns = keyed(
        &[("tenant", "Tenant")],
        &[
            ("namespaces", "Namespaces"),
            ("topics", "Topics"),
            ("throughput", "Throughput"),
            ("backlog", "Backlog"),
            ("storage", "Storage"),
        ],
        &[],
    );
    let columns = columns.into_iter().chain(marks.column()).collect();
    let list = ListView::new("Tenants", columns, "There is no tenant to show.")
        .of_all(cx, rows(names.iter().map(row)));
    let create = link("New tenant…", links::task("create-tenant", &[]), LinkStyle::Button);
    Ok(parts::screen(
        Refresh::Live,
        vec![head("Tenants", vec![text("", TextStyle::Spacer), create]), list],
    ))
}

pub async fn one(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let name = cx.text(Param::Tenant);
    let about = match cx.read(Call::new(routes::TENANT).argument(name)).await {
        Ok(tenant) => {
            let listed = |key| {
                Some(strings(field(&tenant, key)).join(", "))
                    .filter(|all| !all.is_empty())
                    .unwrap_or_else(|| "none".to_owned())
            };
            facts(vec![
                ("Administered by", listed("adminRoles")),
                ("Allowed clusters", listed("allowedClusters")),
            ])
        }
        // Pulsar shows these to a superuser alone.
        Err(error) if error.kind() == pulsarscope_client::ErrorKind::Forbidden => {
            text(sentence(&error.to_string()), TextStyle::Quiet)
        }
        Err(error) => return Err(error),
    };
    cx.screens.console.await_topic_names().await;
    let tasks = [
        ("create-namespace", "New namespace…"),
        ("change-tenant", "Change…"),
        ("delete-tenant", "Delete…"),
    ];
    let [create, change, delete] = tasks.map(|(task, label)| {
        link(label, links::task(task, &[(Param::Tenant, name)]), LinkStyle::Button)
    });
    let export = link("Export…", crate::settings::link_to("export", name), LinkStyle::Button);
    let blocks = vec![
        trail(vec![("tenants".to_owned(), links::page(Page::Tenants))]),
        head(name, parts::actions(Some(create), vec![change, export, delete])),
        card("In Pulsar", vec![about]),
        lists::namespaces_of(cx, &SurveyFilter::Tenants(vec![name.to_owned()])),
    ];
    Ok(parts::screen(Refresh::Live, blocks))
}
