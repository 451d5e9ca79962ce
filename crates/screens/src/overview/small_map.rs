//! The ownership map in small: a bar for each broker, cut into its bundles.

use crate::context::ScreenContext;
use crate::parts::{group, link, table_card, text};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::{plural, throughput};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, TextStyle, colour_class, links};
use pulsarscope_service::map;
use pulsarscope_survey::SurveyFilter;

const BROKERS_SHOWN: usize = 8;
/// The lighter ones are drawn as one.
const BUNDLES_SHOWN: usize = 40;

pub fn card(cx: &ScreenContext<'_>) -> Option<Block> {
    let area = Some(cx.guard.area()).filter(|area| *area == SurveyFilter::Cluster)?;
    let map = map(&cx.surveyor().survey(), &area, false);
    let bundles = || map.namespaces.iter().flat_map(|strip| &strip.bundles);
    let has_traffic = bundles().any(|own| own.load.is_some_and(|load| load.throughput() > 0.0));
    let mut weights: Vec<Vec<f64>> = vec![Vec::new(); map.brokers.len()];
    for bundle in bundles().filter(|bundle| bundle.state != BundleState::Unknown) {
        let weight =
            if has_traffic { bundle.load.map_or(0.0, |load| load.throughput()) } else { 1.0 };
        bundle
            .broker
            .and_then(|index| weights.get_mut(index))
            .into_iter()
            .for_each(|own| own.push(weight));
    }
    let sum = |weights: &[f64]| weights.iter().sum::<f64>();
    let most = weights.iter().map(|own| sum(own)).reduce(f64::max)?.max(1.0);
    let mut rows: Vec<_> = map.brokers.iter().zip(weights).collect();
    if rows.len() > BROKERS_SHOWN {
        rows.sort_by(|a, b| sum(&b.1).total_cmp(&sum(&a.1)));
    }
    let others = rows.split_off(BROKERS_SHOWN.min(rows.len())).len();
    let mut blocks = Vec::new();
    for (broker, mut weights) in rows {
        weights.sort_by(|a, b| b.total_cmp(a));
        let rest = sum(&weights.split_off(BUNDLES_SHOWN.min(weights.len())));
        let parts = weights.into_iter().chain([rest]).map(|weight| (weight / most) as f32);
        let carried = broker.load.map(|load| format!(" · {}", throughput(load.throughput())));
        let words = match broker.silence {
            Some(_) => "no answer".to_owned(),
            None => plural(broker.bundles, "bundle") + &carried.unwrap_or_default(),
        };
        let href = links::to(
            Page::Ownership,
            &[(Param::View, "brokers"), (Param::Broker, &broker.name.id)],
        );
        blocks.extend([
            link(&broker.name.label, href, LinkStyle::Name),
            Block::Bar {
                label: words.clone(),
                hue: colour_class(&broker.name),
                parts: parts.filter(|part| *part > 0.0).collect(),
            },
            text(words, TextStyle::Quiet),
        ]);
    }
    let scale = if has_traffic {
        "Each piece is a bundle, a share of one namespace's topics, as wide as its throughput."
    } else {
        ""
    };
    let tools = vec![
        text(scale, TextStyle::Lead),
        link("Open the map", links::page(Page::Ownership), LinkStyle::Button),
    ];
    let more = (others > 0).then(|| {
        text(
            format!("These carry most; the map has {} too.", plural(others, "other")),
            TextStyle::Hint,
        )
    });
    Some(table_card("Ownership", tools, group(Layout::Bars, blocks), more))
}
