//! The cards beside the map: the selected bundle, and the pinned topic.

use super::Scene;
use super::tiles::state_words;
use crate::components::controls::{actions, dynamic, link, paragraph, text};
use crate::components::notices::sentence;
use crate::components::table::{Cell, Column, Row, table};
use crate::links;
use crate::live::{Role, live};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::{capitalised, plural};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::views::{ListPage, Loaded, TopicRow};

const TOPICS_SHOWN: usize = 8;
const PLACES_SHOWN: usize = 16;

fn card(
    label: &'static str,
    heading: AnyView,
    closes: Param<'static>,
    body: Vec<AnyView>,
) -> AnyView {
    let app = app();
    let close = text(move || app.link_with(&[(closes, "")]));
    view! {
        <section class="card details" aria-label=label>
            <header><h2>{heading}</h2><a class="close" href=close aria-label="Close">"×"</a></header>
            {body}
        </section>
    }
    .into_any()
}

fn line(class: &'static str, words: Signal<String>) -> AnyView {
    view! { <p class=class>{words}</p> }.into_any()
}

pub fn bundle(scene: Scene) -> AnyView {
    dynamic(move || {
        let selected = links::parse_bundle_key(&scene.bundle.get());
        let is_past = scene.is_past.get();
        Some(untrack(|| match selected {
            Some((namespace, range)) => bundle_card(scene, namespace, range),
            None if is_past => {
                paragraph("Select a bundle to see its load at that time, and its moves.", "hint")
            }
            None => paragraph(
                "A bundle is a share of a namespace's topics, which one broker owns at a time. Select a bundle to see its topics and load, or to move it. Select a broker to drain it.",
                "hint",
            ),
        }))
    })
}

fn bundle_card(scene: Scene, namespace: NamespaceName, range: BundleRange) -> AnyView {
    let heading = link(links::namespace(&namespace), namespace.as_str(), "");
    let all = move |namespace: &NamespaceName, extra: &[(Param<'_>, &str)]| {
        let common = [
            (Param::Namespace, namespace.as_str()),
            (Param::Bundle, &range.to_string()),
            (Param::System, "true"),
            (Param::Sort, scene.metric.get().key()),
        ];
        links::query(&[extra, &common].concat())
    };
    let namespace = StoredValue::new(namespace);
    let topics = live::<ListPage<TopicRow>>(Role::Detail, move || {
        format!(
            "topics{}",
            all(&namespace.get_value(), &[(Param::Limit, &TOPICS_SHOWN.to_string())])
        )
    });
    let summary = text(move || {
        let picture = scene.now();
        let map = &picture.map;
        let strip = map.namespaces.iter().find(|strip| strip.name == namespace.get_value());
        let Some(bundle) =
            strip.and_then(|strip| strip.bundles.iter().find(|bundle| bundle.range == range))
        else {
            let is_current = View::of_link(&scene.picture.answered.get()).get(Param::Bundle)
                == Some(&scene.bundle.get());
            return if is_current {
                "The map has no such bundle. It may have been split."
            } else {
                ""
            }
            .to_owned();
        };
        let figures = bundle.load.map(|load| {
            format!(
                " · {} · {} · {}",
                Metric::Throughput.show(&load),
                plural(load.topics as usize, "loaded topic"),
                plural(load.clients() as usize, "client")
            )
        });
        let remark = match bundle.state {
            BundleState::Unowned => {
                ". That is normal: the first lookup of one of its topics gives it an owner."
            }
            BundleState::Unknown => ". Not every broker could be asked.",
            _ => "",
        };
        format!("{}{}{remark}", capitalised(&state_words(map, bundle)), figures.unwrap_or_default())
    });
    let row = move |topic: &TopicRow| {
        let figure = match topic.loaded {
            Loaded::No => Cell::plain("not loaded", "figure quiet"),
            _ => Cell::metric(scene.metric.get(), topic.load),
        };
        Row {
            key: topic.name.to_string(),
            cells: vec![Cell::link(topic.name.local_name(), links::topic(&topic.name)), figure],
        }
    };
    let rows = Signal::derive(move || {
        topics
            .data
            .get()
            .map(|page| page.rows.iter().map(row).collect())
            .or_else(|| topics.error.get().map(|_| Vec::new()))
    });
    let empty = text(move || {
        topics
            .error
            .get()
            .map_or_else(|| "No topic is in this bundle.".to_owned(), |error| sentence(&error))
    });
    let total = Memo::new(move |_| topics.data.get().map_or(0, |page| page.total));
    let more = dynamic(move || {
        let href = all(&namespace.get_value(), &[(Param::Page, Page::Topics.key())]);
        (total.get() > TOPICS_SHOWN)
            .then(|| link(href, format!("All {}", plural(total.get(), "topic")), "more"))
    });
    let listed = table(
        "Topics in the bundle",
        vec![Column::plain("Topic"), Column::figure("Load")],
        rows,
        topics.answered.into(),
        empty,
        None,
    );
    let unowned = Memo::new(move |_| {
        let picture = scene.now();
        let strip = picture
            .map
            .namespaces
            .iter()
            .find(|strip| strip.name == namespace.get_value() && !strip.name.is_heartbeat())?;
        Some(
            strip.bundles.iter().find(|bundle| bundle.range == range)?.state
                == BundleState::Unowned,
        )
    });
    let offers = dynamic(move || {
        let namespace = namespace.get_value();
        let (of, range) = ((Param::Namespace, namespace.as_str()), range.to_string());
        let offer = |action, label| {
            link(links::plan(action, &[of, (Param::Range, &range)]), label, "button")
        };
        Some(actions(match unowned.get()? {
            true => vec![
                offer("preload", "Preload…"),
                link(links::plan("preload", &[of]), "Preload the namespace…", "button"),
            ],
            false => vec![
                offer("move", "Move…"),
                offer("split", "Split…"),
                offer("unload", "Unload…"),
                offer("preload", "Preload…"),
            ],
        }))
    });
    let moves = links::to(
        Page::Timeline,
        &[(Param::Bundle, &scene.bundle.get()), (Param::From, "30d ago")],
    );
    let mut body = vec![paragraph(range.to_string(), "name"), line("quiet", summary)];
    body.extend([offers, listed, more].into_iter().filter(|_| !scene.is_past.get()));
    body.push(link(moves, "Its moves, and why", "more"));
    card("Selected bundle", heading, Param::Bundle, body)
}

pub fn pinned(scene: Scene, pin: Memo<String>) -> AnyView {
    let app = app();
    let draw = move |name: String| {
        let heading = match name.parse::<TopicName>() {
            Ok(topic) => link(links::topic(&topic), links::whole_name(&topic), ""),
            Err(_) => name.into_any(),
        };
        let summary = text(move || {
            scene.pinned.data.get().map(|location| location.spread()).unwrap_or_default()
        });
        let rows = Signal::derive(move || {
            let Some(location) = scene.pinned.data.get() else {
                return scene.pinned.error.get().map(|_| Vec::new());
            };
            let rows = location.places.iter().take(PLACES_SHOWN).map(|place| {
                let number = Cell::plain(
                    place.name.part_number().map(|index| index.to_string()).unwrap_or_default(),
                    "quiet",
                );
                let select = app.link_with(&[(
                    Param::Bundle,
                    &links::bundle_key(place.name.namespace(), place.range),
                )]);
                Row {
                    key: place.name.to_string(),
                    cells: [number].into_iter().chain(place.cells(select)).collect(),
                }
            });
            Some(rows.collect())
        });
        let empty = text(move || sentence(&scene.pinned.error.get().unwrap_or_default()));
        let more = dynamic(move || {
            let location =
                scene.pinned.data.get().filter(|location| location.partitions > PLACES_SHOWN)?;
            Some(link(
                links::topic(&location.topic) + "&tab=partitions",
                format!("All {}", plural(location.partitions, "partition")),
                "more",
            ))
        });
        let listed = table(
            "Places of the pinned topic",
            ["#", "Bundle", "Broker"].map(Column::plain).to_vec(),
            rows,
            pin.into(),
            empty,
            None,
        );
        card("Pinned topic", heading, Param::Pin, vec![line("quiet", summary), listed, more])
    };
    dynamic(move || {
        Some(pin.get()).filter(|name| !name.is_empty()).map(|name| untrack(|| draw(name)))
    })
}
