//! The list of tenants, and one tenant's page.

use crate::lists;
use crate::parts::{self, card, columns, facts, head, link, rows, strings, text, trail};
use crate::sheet::Sheet;
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::{Cell, Refresh, Screen, links};
use pulsarscope_admin::internal::survey::Area;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::sentence;

pub async fn screen(visit: &Visit<'_>) -> Result<Screen, Error> {
    let mut names = strings(&visit.read(Call::new(routes::TENANTS)).await?);
    names.sort();
    visit.desk.console.await_topic_names().await;
    let survey = visit.surveyor().survey();
    let row = |name: &String| {
        let own = || {
            survey
                .namespaces
                .iter()
                .filter(|(namespace, record)| namespace.tenant() == name && record.listed)
        };
        let topics: Option<usize> =
            own().map(|(_, record)| record.topics.is_listed.then_some(record.topics.own)).sum();
        let load = survey.total(|namespace| namespace.tenant() == name);
        let first = [
            Cell::link(name, links::tenant(name)),
            Cell::count(own().count() as u64),
            topics.map_or_else(|| Cell::figure(None), |topics| Cell::count(topics as u64)),
        ];
        first
            .into_iter()
            .chain(
                [Metric::Throughput, Metric::Backlog, Metric::Storage]
                    .map(|metric| Cell::metric(metric, load)),
            )
            .collect()
    };
    let columns =
        columns(&["Tenant"], &["Namespaces", "Topics", "Throughput", "Backlog", "Storage"], &[]);
    let list = Sheet::new("Tenants", columns, "There is no tenant to show.")
        .of_all(visit, rows(names.iter().map(row)));
    let create = link("New tenant…", links::task("create-tenant", &[]), "button");
    Ok(parts::screen(Refresh::Live, vec![head("Tenants", vec![text("", "grow"), create]), list]))
}

pub async fn one(visit: &Visit<'_>) -> Result<Screen, Error> {
    let name = visit.text("tenant");
    let about = match visit.read(Call::new(routes::TENANT).argument(name)).await {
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
        Err(error) if error.kind() == pulsarscope_admin::ErrorKind::Forbidden => {
            text(sentence(&error.to_string()), "quiet")
        }
        Err(error) => return Err(error),
    };
    visit.desk.console.await_topic_names().await;
    let tasks = [
        ("create-namespace", "New namespace…"),
        ("change-tenant", "Change…"),
        ("delete-tenant", "Delete…"),
    ];
    let tasks =
        tasks.map(|(task, label)| link(label, links::task(task, &[("tenant", name)]), "button"));
    let blocks = vec![
        trail(vec![("tenants".to_owned(), links::page("tenants"))]),
        head(name, [text("", "grow")].into_iter().chain(tasks).collect()),
        card("In Pulsar", vec![about]),
        lists::namespaces_of(visit, &Area::Tenants(vec![name.to_owned()])),
    ];
    Ok(parts::screen(Refresh::Live, blocks))
}
