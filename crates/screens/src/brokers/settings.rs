//! The brokers' configuration, with what is overridden and where they disagree.

use super::{AT_ONCE, SettingKind};
use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{entries, notice, row_action, rows, strings};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, Target, routes};
use pulsarscope_core::internal::units::{sentence, short_list};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Tag, Tone, links};
use pulsarscope_protocol::views::Broker;
use pulsarscope_survey::differs_by_design;
use std::collections::BTreeMap;

type Test<'a> = &'a dyn Fn(&str) -> bool;

pub async fn compared(cx: &ScreenContext<'_>, brokers: &[Broker]) -> Result<Vec<Block>, Error> {
    let (dynamic, overrides) = (
        strings(&cx.read(Call::new(routes::DYNAMIC_KEYS)).await?),
        cx.read(Call::new(routes::DYNAMIC_VALUES)).await?,
    );
    let read = |broker: &'_ Broker| {
        let target = Target::Broker(broker.name.id.clone());
        boxed(
            async move { cx.guard.read(&target, &Call::new(routes::RUNTIME_CONFIGURATION)).await },
        )
    };
    let replies = bounded(AT_ONCE, brokers.iter().map(read).collect()).await;
    let unread: Vec<(String, &Error)> = brokers
        .iter()
        .zip(&replies)
        .filter_map(|(broker, reply)| Some((broker.name.label.clone(), reply.as_ref().err()?)))
        .collect();
    let mut blocks: Vec<Block> = Vec::new();
    if let Some((_, error)) = unread.first() {
        let names: Vec<String> = unread.iter().map(|(name, _)| name.clone()).collect();
        blocks.push(notice(
            Tone::Warning,
            format!("The settings of {} were not read.", short_list(&names)),
            sentence(&error.to_string()),
        ));
    }
    // Behind a proxy, some broker's settings are better than none.
    let any = if unread.len() == brokers.len() {
        Some(cx.read(Call::new(routes::RUNTIME_CONFIGURATION)).await?)
    } else {
        None
    };
    let named = brokers
        .iter()
        .zip(&replies)
        .filter_map(|(broker, reply)| Some((broker.name.label.as_str(), reply.as_ref().ok()?)));
    let mut settings: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
    for (label, reply) in named.chain(any.iter().map(|reply| ("", reply))) {
        for (key, value) in entries(reply) {
            settings
                .entry(key)
                .or_default()
                .entry(value.as_str().unwrap_or_default())
                .or_default()
                .push(label.to_owned());
        }
    }
    let differs = |key: &str| {
        !differs_by_design(key) && settings.get(key).is_some_and(|values| values.len() > 1)
    };
    let tests: [(&str, &str, Test<'_>); 4] = [
        ("", "All", &|_| true),
        ("overridden", "Overridden", &|key| overrides.get(key).is_some()),
        ("dynamic", "Editable", &|key| dynamic.iter().any(|own| own == key)),
        ("differing", "Differing", &differs),
    ];
    let tests = tests.get(..if brokers.len() > 1 { 4 } else { 3 }).unwrap_or_default();
    let labels: Vec<_> = tests
        .iter()
        .map(|(key, label, test)| {
            (*key, format!("{label} {}", settings.keys().filter(|key| test(key)).count()))
        })
        .collect();
    let (switcher, chosen) = cx.switcher("Show", Param::Show, &labels);
    let row = |(key, values): (&&str, &BTreeMap<&str, Vec<String>>)| {
        let mut values: Vec<_> = values.iter().collect();
        values.sort_by_key(|(_, labels)| std::cmp::Reverse(labels.len()));
        let told = |(value, labels): &(&&str, &Vec<String>)| {
            if values.len() > 1 {
                format!("{value} on {}", short_list(labels))
            } else {
                (**value).to_owned()
            }
        };
        let wanted = overrides.get(key).and_then(|value| value.as_str());
        let ignored = wanted
            .is_some_and(|wanted| !values.iter().any(|(now, _)| SettingKind::is_same(now, wanted)));
        let tags = [
            (overrides.get(key).is_some(), "overridden", "from-topic-local"),
            (ignored, "override not in force", "warning flagged"),
            (differs(key), "differs", "warning flagged"),
        ];
        let edit = dynamic.iter().any(|own| own == key).then(|| {
            row_action("Change…", links::task("set-setting", &[(Param::Field("key"), key)]))
        });
        vec![
            Cell::wrapped(*key, "name wide"),
            Cell::wrapped(values.iter().map(told).collect::<Vec<_>>().join(" · "), "name wide"),
            Cell::tags(
                tags.into_iter()
                    .filter(|(holds, ..)| *holds)
                    .map(|(_, words, kind)| Tag::new(words, kind))
                    .collect(),
            ),
            edit.unwrap_or_default(),
        ]
    };
    let shown =
        settings.iter().filter(|(key, _)| tests.get(chosen).is_none_or(|(.., test)| test(key)));
    let list_view = ListView::new(
        "Settings",
        keyed(&[("setting", "Setting"), ("value", "Value"), ("state", "State")], &[], &["Action"]),
        "There is no such setting.",
    );
    blocks.push(list_view.tools(vec![switcher], Vec::new()).of_all(cx, rows(shown.map(row))));
    Ok(blocks)
}
