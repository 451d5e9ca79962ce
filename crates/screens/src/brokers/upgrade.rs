//! What a later release of Pulsar would change.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{notice, rows, text};
use pulsarscope_client::Error;
use pulsarscope_core::internal::policy::upgrade::{Kind, RELEASES, line};
use pulsarscope_core::internal::units::{list, plural};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Tag, TextStyle, Tone};
use pulsarscope_service::upgrade::{Affected, CAVEAT, outlook};

pub async fn tab(cx: &ScreenContext<'_>) -> Result<Vec<Block>, Error> {
    cx.surveyor().refresh_releases().await;
    let (oldest, running) = {
        let survey = cx.surveyor().survey();
        let told = |(version, brokers): (&str, Vec<_>)| {
            format!("{version} on {}", plural(brokers.len(), "broker"))
        };
        let oldest = survey.live_brokers().filter_map(|(_, own)| own.release()).min();
        (oldest, Vec::from_iter(survey.versions().into_iter().map(told)))
    };
    let later = Vec::from_iter(RELEASES.into_iter().filter(|own| oldest < Some(*own)));
    let keys = Vec::from_iter(later.iter().map(|own| line(*own)));
    let choices = Vec::from_iter(
        keys.iter().zip(&later).map(|(key, own)| (key.as_str(), format!("To {own}"))),
    );
    let (switcher, chosen) = cx.switcher("Release", Param::Show, &choices);
    let now = format!("This cluster runs {}.", list(&running));
    let Some(to) = later.get(chosen) else {
        return Ok(vec![notice(Tone::Info, now, "No later release of Pulsar is known here.")]);
    };
    let outlook = outlook(cx.client(), cx.surveyor(), *to).await?;
    let row = |own: &Affected| {
        let change = &own.change;
        let tone = match change.kind {
            Kind::Obstacle => "danger flagged",
            Kind::Value | Kind::Behaviour => "warning",
            Kind::Default | Kind::NewPolicy => "",
        };
        let values = match (change.from.as_str(), change.to.as_str()) {
            ("", to) => to.to_owned(),
            (from, to) => format!("{from} → {to}"),
        };
        vec![
            Cell { href: change.source.map(str::to_owned), ..Cell::wrapped(change.key, "name") },
            Cell::tags(vec![Tag::new(change.kind.label(), tone)]),
            Cell::wrapped(values, ""),
            Cell::wrapped(&change.meaning, "wide"),
            Cell::wrapped(own.whom(outlook.brokers.len()), ""),
        ]
    };
    let columns = [
        ("subject", "Subject"),
        ("kind", "Kind"),
        ("change", "Change"),
        ("meaning", "Meaning"),
        ("for", "For"),
    ];
    let changes = ListView::new(
        "Changes",
        keyed(&columns, &[], &[]),
        "Nothing that is known here would change.",
    )
    .tools(vec![switcher], Vec::new())
    .of_all(cx, rows(outlook.changes.iter().map(row)));
    let gaps = outlook.gaps.iter().map(|gap| notice(Tone::Warning, "", gap));
    let lead = format!(
        "{now} This lists what pulsarscope knows of; read Pulsar's release notes too. {CAVEAT}"
    );
    Ok(gaps.chain([text(lead, TextStyle::Plain), changes]).collect())
}
