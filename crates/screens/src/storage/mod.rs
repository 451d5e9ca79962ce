//! What fills the disks, and what can go.

mod cleanup;
mod holders;
mod shares;

use crate::context::ScreenContext;
use crate::parts::{head, trail};
use pulsarscope_client::Error;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Screen, links};
use pulsarscope_survey::SurveyFilter;

/// The heading, with the way up to the cluster and the tabs.
fn frame(cx: &ScreenContext<'_>, area: &SurveyFilter) -> (Vec<Block>, bool) {
    let here = |place: (Param<'_>, &str)| {
        links::to(Page::Storage, &[place, (Param::Tab, cx.text(Param::Tab))])
    };
    let tenant = area.namespace().map_or(cx.text(Param::Tenant), |name| name.tenant());
    let mut steps = vec![("all tenants".to_owned(), here((Param::Tenant, "")))];
    steps.extend((!tenant.is_empty()).then(|| (tenant.to_owned(), here((Param::Tenant, tenant)))));
    steps.extend(
        area.namespace().map(|name| (name.to_string(), here((Param::Namespace, name.as_str())))),
    );
    if let SurveyFilter::Topic(topic) = area {
        steps.push((links::whole_name(topic), String::new()));
    }
    let own = steps.pop().filter(|_| !steps.is_empty());
    let title = own.map_or_else(|| "Storage".to_owned(), |(name, _)| format!("Storage of {name}"));
    let (tabs, chosen) =
        cx.tabs("Storage", &[("", "Usage".to_owned()), ("clean-up", "Clean-up".to_owned())]);
    let way_up = (!steps.is_empty()).then(|| trail(steps));
    (way_up.into_iter().chain([head(title, Vec::new()), tabs]).collect(), chosen == 1)
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let area = match cx.area_or_tenant()? {
        SurveyFilter::Topic(topic) => SurveyFilter::Topic(topic.base()),
        area => area,
    };
    cx.screens.console.await_topics().await;
    // It can give a bundle of each idle namespace an owner, so all of them are read only when asked.
    let wanted = match cx.text(Param::Check) {
        "" => area.namespace().is_some(),
        given => given == "true",
    };
    match frame(cx, &area) {
        (blocks, true) => cleanup::screen(cx, &area, wanted, blocks).await,
        (blocks, false) => Ok(holders::screen(cx, &area, wanted, blocks).await),
    }
}
