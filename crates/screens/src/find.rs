//! What Ctrl-K finds: namespaces, topics, subscriptions, brokers, tenants, pages, actions and policies.

use crate::context::ScreenContext;
use crate::tasks;
use pulsarscope_client::Error;
use pulsarscope_core::internal::policy::CATALOGUE;
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::internal::{Domain, split_partition};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::links;
use pulsarscope_protocol::views::{Answer, Found};
use pulsarscope_service::ranking::ListQuery;
use pulsarscope_service::search::{Search, contains_folded, may_name_subscription};
use pulsarscope_survey::{IndexedTopic, Survey, SurveyFilter, TopicRecord, TopicTable};

const TOPICS: usize = 8;
/// Of each other kind.
const OTHERS: usize = 3;

const PLACES: [(&str, &str, &str); 33] = [
    ("Overview", "page", "?page=overview"),
    ("Timeline, the history", "page", "?page=timeline"),
    ("The map as it was", "page", "?page=ownership&at=1h%20ago"),
    ("Bundle ownership", "page", "?page=ownership"),
    ("Topics", "page", "?page=topics"),
    ("Subscriptions", "page", "?page=subscriptions"),
    ("Functions, sources and sinks", "page", "?page=functions"),
    ("Namespaces", "page", "?page=namespaces"),
    ("Tenants", "page", "?page=tenants"),
    ("Brokers", "page", "?page=brokers"),
    ("Broker settings", "page", "?page=brokers&tab=settings"),
    ("Isolation policies", "page", "?page=brokers&tab=isolation"),
    ("Bookies", "page", "?page=brokers&tab=bookies"),
    ("Resource groups", "page", "?page=brokers&tab=resource-groups"),
    ("Upgrade Pulsar", "page", "?page=brokers&tab=upgrade"),
    ("Replication", "page", "?page=replication"),
    ("All clusters", "page", "?page=clusters"),
    ("Failover readiness", "page", "?page=failover"),
    ("Storage, what fills the disks", "page", "?page=storage"),
    ("Clean-up, what nobody uses", "page", "?page=storage&tab=clean-up"),
    ("Clients and their versions", "page", "?page=clients"),
    ("Ask by policy", "page", "?page=settings&tab=ask"),
    ("Apply a file of settings", "action", "?page=settings"),
    ("Export settings as YAML", "action", "?page=settings&tab=export"),
    ("Compare or copy settings", "action", "?page=settings&tab=compare"),
    ("Activity, the audit log", "page", "?page=activity"),
    ("Jobs, running and recent", "page", "?page=jobs"),
    ("Save a snapshot", "action", "?page=snapshot"),
    ("Preload bundles", "action", "?page=plan&action=preload"),
    ("Rebalance the brokers", "action", "?page=plan&action=rebalance"),
    ("Drain a broker", "action", "?page=plan&action=drain"),
    ("Rolling restart of the brokers", "action", "?page=task&task=restart-brokers"),
    ("Health check of the brokers", "action", "?page=task&task=check-health"),
];

fn found(name: impl Into<String>, kind: &str, href: String) -> Found {
    Found { name: name.into(), kind: kind.to_owned(), href, topic: None }
}

pub async fn answer(cx: &ScreenContext<'_>) -> Result<Answer<Vec<Found>>, Error> {
    cx.guard.require_visible(&cx.view)?;
    cx.screens.console.await_topic_names().await;
    let (area, mut query) = (cx.guard.area(), ListQuery::of(&cx.view));
    query.with_system =
        query.words.iter().any(|word| word.contains("__") || word.contains("pulsar/"));
    let data = {
        let survey = cx.surveyor().survey();
        let typed = cx.text(Param::Filter).trim();
        let exact = topics_called(&survey, &area, &query, typed);
        let (topics, subscriptions) = topics_and_subscriptions(&survey, &area, &query, exact);
        let mut all = match cx.text(Param::Only) {
            "topics" => topics,
            _ => {
                let (first, last): (Vec<Found>, _) = commands(&query).partition(|own| {
                    typed.len() > 2 && own.name.to_lowercase().starts_with(&typed.to_lowercase())
                });
                let [namespaces, brokers, tenants] = containers(&survey, &area, &query, typed);
                let functions = cx.screens.console.functions().entries(&area).into_iter();
                let functions = functions.map(|(name, _)| {
                    found(name.to_string(), name.kind.key(), links::function(&name))
                });
                let functions =
                    best(functions.filter(|own| query.matches(&own.name)), typed, OTHERS);
                [first, namespaces, topics, subscriptions, functions, brokers, tenants, last]
                    .concat()
            }
        };
        all.sort_by_cached_key(|own| fit(own, typed));
        // Only a scan finds a client, so this leads to one.
        let is_address = typed.parse::<std::net::IpAddr>().is_ok()
            || typed.parse::<std::net::SocketAddr>().is_ok();
        if cx.text(Param::Only).is_empty() && typed.len() > 2 && !typed.contains("://") {
            let clients = found(
                format!("Clients or a role called “{typed}”"),
                "search",
                crate::clients::link_to(typed),
            );
            all.insert(if is_address { 0 } else { all.len() }, clients);
        }
        all
    };
    Ok(Answer { status: cx.guard.status(), data })
}

/// How well a name fits what was typed, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    WholeButForCase,
    /// What was typed is a topic's own name, with or without its namespace's.
    TopicEnd,
    /// The same for a namespace or a subscription, or a broker's short name.
    OwnName,
    Partition,
}

fn fit(found: &Found, typed: &str) -> Fit {
    let topic = found.topic.as_ref();
    let typed = topic.map_or(typed, |_| split_partition(typed).0);
    // To Pulsar, `orders` is the whole name of a topic in public/default.
    if found.name == typed
        || topic.is_some_and(|own| typed.parse::<TopicName>().as_ref() == Ok(own))
    {
        return Fit::Whole;
    }
    let (name, typed) = (found.name.to_lowercase(), typed.to_lowercase());
    let is_end = name.strip_suffix(&typed).is_some_and(|before| before.ends_with('/'));
    let rest = name.strip_prefix(&typed).unwrap_or_default();
    match found.kind.as_str() {
        _ if name == typed => Fit::WholeButForCase,
        _ if is_end && topic.is_some() => Fit::TopicEnd,
        "namespace" if is_end => Fit::OwnName,
        "subscription" if rest.starts_with(" on ") => Fit::OwnName,
        "broker" if rest.starts_with(['.', ':']) => Fit::OwnName,
        _ => Fit::Partition,
    }
}

fn found_topic(
    namespace: &NamespaceName,
    table: &TopicTable,
    parts: &[TopicRecord],
) -> Option<Found> {
    let first = parts.first()?;
    let topic = first.topic(namespace);
    let kind = match table.partition_count(parts) {
        Some(count) => plural(count.declared, "partition"),
        None if first.is_scalable() => "scalable topic".to_owned(),
        None => "topic".to_owned(),
    };
    let found = found(links::whole_name(&topic), &kind, links::topic(&topic));
    Some(Found { topic: Some(topic), ..found })
}

/// The topics with just this name. They are looked up, since a search ends at its first few finds.
fn topics_called(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
    typed: &str,
) -> Vec<Found> {
    let own = split_partition(typed.rsplit('/').next().unwrap_or(typed)).0;
    let mut names = vec![own.to_owned(), own.to_lowercase()];
    names.dedup();
    let mut topics = Vec::new();
    for (namespace, record) in survey
        .namespaces
        .iter()
        .filter(|(name, _)| area.contains(name) && (query.with_system || !name.is_system()))
    {
        let kinds = [Domain::Persistent, Domain::NonPersistent, Domain::Scalable];
        for (name, kind) in names.iter().flat_map(|name| kinds.map(|kind| (name, kind))) {
            let parts = record.topics.find(&TopicName::in_domain(kind, namespace, name));
            topics.extend(found_topic(namespace, &record.topics, parts));
        }
    }
    best(topics.into_iter().filter(|own| fit(own, typed) != Fit::Partition), typed, TOPICS)
}

fn best(all: impl Iterator<Item = Found>, typed: &str, most: usize) -> Vec<Found> {
    let mut all: Vec<Found> = all.collect();
    all.sort_by_cached_key(|own| fit(own, typed));
    all.truncate(most);
    all
}

fn commands(query: &ListQuery) -> impl Iterator<Item = Found> {
    let places = PLACES.into_iter().map(|(title, kind, href)| found(title, kind, href.to_owned()));
    let tasks = tasks::titles().map(|(name, title)| found(title, "action", links::task(name, &[])));
    let policies = CATALOGUE.iter().map(|policy| {
        let asked = [(Param::Tab, "ask"), (Param::Field("policy"), policy.key)];
        found(policy.title, "policy", links::to(Page::Settings, &asked))
    });
    places.chain(tasks).chain(policies).filter(|own| query.matches(&own.name)).take(TOPICS)
}

fn containers(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
    typed: &str,
) -> [Vec<Found>; 3] {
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
        best(all.filter(|own| query.matches(&own.name)), typed, OTHERS)
    };
    [some(&mut { namespaces }), some(&mut { brokers }), some(&mut { tenants })]
}

/// One pass, which adds to `topics` and ends as soon as there are enough of both.
fn topics_and_subscriptions(
    survey: &Survey,
    area: &SurveyFilter,
    query: &ListQuery,
    mut topics: Vec<Found>,
) -> (Vec<Found>, Vec<Found>) {
    let mut subscriptions = Vec::<Found>::new();
    for (namespace, record) in survey
        .namespaces
        .iter()
        .filter(|(name, _)| area.contains(name) && (query.with_system || !name.is_system()))
    {
        let search = Search::new(&query.words, namespace.as_str());
        let has_named = query.words.iter().any(|word| may_name_subscription(&record.topics, word));
        let beyond = search.beyond_subscriptions(&record.topics);
        for IndexedTopic { parts, pairs, internal, .. } in record.topics.indexed() {
            let Some(first) = parts.first().filter(|_| query.with_system || !internal) else {
                continue;
            };
            let topic = || first.topic(namespace);
            if topics.len() < TOPICS && search.may_find(pairs) && search.finds(first, "") {
                let new = found_topic(namespace, &record.topics, parts)
                    .filter(|own| !topics.contains(own));
                topics.extend(new);
            }
            let is_wanted = has_named
                && subscriptions.len() < OTHERS
                && beyond.as_ref().unwrap_or(&search).may_find(pairs);
            let figures =
                parts.iter().take_while(|_| is_wanted).find_map(|part| survey.figures_of(part));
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
