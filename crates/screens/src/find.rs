//! What Ctrl-K finds: namespaces, topics, subscriptions, brokers, tenants, pages and actions.

use crate::tasks;
use crate::visit::Visit;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::console::ranking::ListQuery;
use pulsarscope_admin::internal::console::search::{Search, contains_folded};
use pulsarscope_admin::internal::console::views::{Answer, Found};
use pulsarscope_admin::internal::screen::links;
use pulsarscope_admin::internal::survey::{Area, Pairs, Survey};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::plural;

const TOPICS: usize = 8;
/// Of each other kind.
const OTHERS: usize = 3;

const PLACES: [(&str, &str, &str); 16] = [
    ("Overview", "page", "?page=overview"),
    ("Bundle ownership", "page", "?page=ownership"),
    ("Topics", "page", "?page=topics"),
    ("Subscriptions", "page", "?page=subscriptions"),
    ("Namespaces", "page", "?page=namespaces"),
    ("Tenants", "page", "?page=tenants"),
    ("Brokers", "page", "?page=brokers"),
    ("Broker settings", "page", "?page=brokers&tab=settings"),
    ("Isolation policies", "page", "?page=brokers&tab=isolation"),
    ("Bookies", "page", "?page=brokers&tab=bookies"),
    ("Failover readiness", "page", "?page=failover"),
    ("Activity, the audit log", "page", "?page=activity"),
    ("Save a snapshot", "action", "?page=snapshot"),
    ("Preload bundles", "action", "?page=plan&action=preload"),
    ("Rebalance the brokers", "action", "?page=plan&action=rebalance"),
    ("Drain a broker", "action", "?page=plan&action=drain"),
];

fn found(name: impl Into<String>, kind: &str, href: String) -> Found {
    Found { name: name.into(), kind: kind.to_owned(), href, topic: None }
}

pub async fn answer(visit: &Visit<'_>) -> Result<Answer<Vec<Found>>, Error> {
    visit.guard.require_sight(&visit.query)?;
    visit.desk.console.await_topic_names().await;
    let (area, mut query) = (visit.guard.area(), ListQuery::of(&visit.query));
    query.with_system =
        query.words.iter().any(|word| word.contains("__") || word.contains("pulsar/"));
    let data = {
        let survey = visit.surveyor().survey();
        let (topics, subscriptions) = topics_and_subscriptions(&survey, &area, &query);
        match visit.text("only") {
            "topics" => topics,
            _ => {
                let typed = visit.text("q").trim().to_lowercase();
                let (first, last) = commands(&query).partition(|own: &Found| {
                    typed.len() > 2 && own.name.to_lowercase().starts_with(&typed)
                });
                let [namespaces, brokers, tenants] = containers(&survey, &area, &query);
                [first, namespaces, topics, subscriptions, brokers, tenants, last].concat()
            }
        }
    };
    Ok(Answer { status: visit.guard.status(), data })
}

fn commands(query: &ListQuery) -> impl Iterator<Item = Found> {
    let places = PLACES.into_iter().map(|(title, kind, href)| found(title, kind, href.to_owned()));
    let tasks = tasks::titles().map(|(name, title)| found(title, "action", links::task(name, &[])));
    places.chain(tasks).filter(|own| query.matches(&own.name)).take(TOPICS)
}

fn containers(survey: &Survey, area: &Area, query: &ListQuery) -> [Vec<Found>; 3] {
    let names = || {
        survey
            .namespaces
            .keys()
            .filter(|name| area.contains(name) && (query.with_system || !name.is_system()))
    };
    let namespaces = names().map(|name| found(name.as_str(), "namespace", links::namespace(name)));
    let brokers = survey
        .live_brokers()
        .map(|(_, broker)| found(&broker.id, "broker", links::broker(&broker.id)));
    let mut tenants: Vec<&str> = names().map(|name| name.tenant()).collect();
    tenants.dedup();
    let tenants = tenants.into_iter().map(|name| found(name, "tenant", links::tenant(name)));
    let some = |all: &mut dyn Iterator<Item = Found>| {
        all.filter(|own| query.matches(&own.name)).take(OTHERS).collect()
    };
    [some(&mut { namespaces }), some(&mut { brokers }), some(&mut { tenants })]
}

/// One pass, which ends as soon as there are enough of both.
fn topics_and_subscriptions(
    survey: &Survey,
    area: &Area,
    query: &ListQuery,
) -> (Vec<Found>, Vec<Found>) {
    let (mut topics, mut subscriptions) = (Vec::new(), Vec::<Found>::new());
    let words: Vec<Pairs> = query.words.iter().map(|word| Pairs::of(word)).collect();
    for (namespace, record) in survey
        .namespaces
        .iter()
        .filter(|(name, _)| area.contains(name) && (query.with_system || !name.is_system()))
    {
        let search = Search::new(&query.words, namespace.as_str());
        for (head, parts) in record.topics.headed() {
            let Some(first) = parts.first().filter(|_| query.with_system || !head.internal) else {
                continue;
            };
            let topic = || TopicName::from_parts(first.persistent, namespace, &*first.base);
            if topics.len() < TOPICS && search.may_find(head.pairs) && search.finds(first, "") {
                let kind = record.topics.partition_count(parts).map_or_else(
                    || "topic".to_owned(),
                    |count| plural(count.declared, "partition"),
                );
                topics.push(Found {
                    topic: Some(topic()),
                    ..found(format!("{namespace}/{}", first.base), &kind, links::topic(&topic()))
                });
            }
            let mut wanted = parts.iter().take_while(|_| subscriptions.len() < OTHERS);
            let figures = wanted.find_map(|part| survey.figures_of(part)).filter(|figures| {
                words.iter().any(|word| figures.pairs.may_contain(*word))
                    && search.may_find(head.pairs.and(figures.pairs))
            });
            for own in figures.iter().flat_map(|figures| &figures.topic.subscriptions) {
                // Otherwise every topic that is found would bring all its subscriptions.
                let is_named = query.words.iter().any(|word| contains_folded(&own.name, word));
                if is_named && search.finds(first, &own.name) {
                    let name = format!("{} on {namespace}/{}", own.name, first.base);
                    subscriptions.push(found(
                        name,
                        "subscription",
                        links::subscription(&topic(), &own.name),
                    ));
                }
            }
            if topics.len() >= TOPICS && subscriptions.len() >= OTHERS {
                return (topics, subscriptions);
            }
        }
    }
    (topics, subscriptions)
}
