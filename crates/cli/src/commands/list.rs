//! `list`, for topics, subscriptions, namespaces, tenants and brokers.

use crate::args::{Format, Global};
use crate::{output, usage};
use anyhow::bail;
use clap::Args;
use pulsarscope_client::api::Api;
use pulsarscope_core::internal::bookies::Disk;
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::scalable::Segment;
use pulsarscope_core::internal::units::percent;
use pulsarscope_core::internal::units::{count, list};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::resource_group::ResourceGroup;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_service::lists::{self, TopicFilter};
use pulsarscope_service::ranking::{ListQuery, Ranking, Rows};
use pulsarscope_service::{locate, map, missing, subscriptions};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::{Map, Value, json};

#[derive(Args)]
pub struct Options {
    /// Only those whose name has all these words
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// A figure to sort by, the largest first, such as backlog [default: the name]
    #[arg(long, value_name = "KEY")]
    sort: Option<String>,
    /// Only the first so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Include Pulsar's own
    #[arg(long)]
    system: bool,
}

#[derive(Args)]
pub struct InNamespace {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct InTenant {
    /// Only this tenant
    #[arg(value_name = "TENANT")]
    only: Option<String>,
    #[command(flatten)]
    options: Options,
}

/// A row's key, its value, and that value for the table.
type Field = (&'static str, Value, String);
type Listed = (Vec<Vec<Field>>, usize);

const OF_TOPICS: [Metric; 7] = [
    Metric::Throughput,
    Metric::Messages,
    Metric::Published,
    Metric::Delivered,
    Metric::Backlog,
    Metric::Storage,
    Metric::Clients,
];
const OF_GROUPS: [Metric; 3] = [Metric::Throughput, Metric::Backlog, Metric::Storage];
const OF_BROKERS: [Metric; 6] = [
    Metric::Topics,
    Metric::Clients,
    Metric::Throughput,
    Metric::Messages,
    Metric::Published,
    Metric::Delivered,
];

fn field(key: &'static str, value: Value) -> Field {
    let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let shown = match &value {
        Value::Null => "-".to_owned(),
        Value::Array(items) if items.is_empty() => "-".to_owned(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(","),
        other => words(other),
    };
    (key, value, shown)
}

fn exact(figure: f64) -> Value {
    if figure.fract() == 0.0 {
        json!(figure as i64)
    } else {
        json!((figure * 1000.0).round() / 1000.0)
    }
}

/// Null for what no broker reports.
fn figures(metrics: &[Metric], load: Option<Load>) -> impl Iterator<Item = Field> {
    metrics.iter().map(move |metric| match load {
        Some(load) => (metric.key(), exact(metric.of(&load)), metric.show(&load)),
        None => field(metric.key(), Value::Null),
    })
}

fn gathered<T>(page: Rows<'_, T>, row: impl FnMut(T) -> Vec<Field>) -> Listed {
    (page.rows.map(row).collect(), page.total)
}

impl Options {
    /// For a list whose filter takes conditions.
    fn conditional(&self, metrics: &[Metric], others: &[&str]) -> anyhow::Result<ListQuery> {
        let view = View::default().with(Param::Filter, self.filter.as_deref().unwrap_or_default());
        let ListQuery { words, conditions, .. } = ListQuery::with_conditions(&view);
        Ok(ListQuery { words, conditions, ..self.query(metrics, others)? })
    }

    fn query(&self, metrics: &[Metric], others: &[&str]) -> anyhow::Result<ListQuery> {
        let keys = metrics.iter().map(|metric| metric.key()).chain(others.iter().copied());
        let keys: Vec<String> = ["name"].into_iter().chain(keys).map(str::to_owned).collect();
        if let Some(key) = self.sort.as_ref().filter(|key| !keys.contains(key)) {
            return Err(usage(format!("cannot sort by `{key}`, only by {}", list(&keys))));
        }
        Ok(ListQuery {
            sort: self.sort.clone().filter(|key| key != "name").unwrap_or_default(),
            limit: self.limit.map_or(usize::MAX, |limit| limit as usize),
            with_system: self.system,
            ..ListQuery::of(
                &View::default().with(Param::Filter, self.filter.as_deref().unwrap_or_default()),
            )
        })
    }
}

async fn survey(global: &Global, area: &SurveyFilter) -> anyhow::Result<Surveyor> {
    Ok(Surveyor::of_area(&global.client()?, area, &global.tenant).await?)
}

/// `lacking` says what keeps the rows from being all, or their order from being true.
fn print(
    global: &Global,
    name: &str,
    (rows, total): Listed,
    mut lacking: Vec<String>,
) -> anyhow::Result<()> {
    let cut =
        || format!("These are the first {} of {}.", count(rows.len() as u64), count(total as u64));
    lacking.extend((total > rows.len()).then(cut));
    match global.output {
        Format::Json => {
            let object = |row: Vec<Field>| {
                row.into_iter().map(|(key, value, _)| (key.to_owned(), value)).collect()
            };
            let rows: Vec<Map<String, Value>> = rows.into_iter().map(object).collect();
            output::json(
                &json!({name: rows, "total": total, "complete": lacking.is_empty(), "missing": lacking}),
            )?;
        }
        Format::Table => match rows.first() {
            None => output::note(&format!("no {name} to list")),
            Some(first) => {
                // Its two parts say more than their sum.
                let is_shown = |(key, ..): &&Field| *key != Metric::Messages.key();
                let heading = first.iter().filter(is_shown);
                let heading =
                    heading.map(|(key, ..)| key.to_uppercase().replace('_', " ")).collect();
                let line = |row: &Vec<Field>| {
                    row.iter().filter(is_shown).map(|(.., shown)| shown.clone()).collect()
                };
                let lines = rows.iter().map(line);
                output::print(&output::table(
                    &[heading].into_iter().chain(lines).collect::<Vec<_>>(),
                ))?;
            }
        },
    }
    lacking.iter().for_each(|sentence| output::note(sentence));
    Ok(())
}

/// Names come from Pulsar's metadata, and figures only from the brokers that answer.
fn lacking(surveyor: &Surveyor, area: &SurveyFilter, needs_figures: bool) -> Vec<String> {
    let survey = surveyor.survey();
    let records = || survey.namespaces.iter().filter(|(name, _)| area.contains(name));
    let is_unlisted = !survey.listing_problems.is_empty()
        || records().any(|(_, record)| record.topics_problem.is_some());
    let mut lacking = Vec::new();
    if needs_figures || is_unlisted || !survey.unknown_topics(area).is_empty() {
        lacking = missing(&survey, area, surveyor.client.transport().now());
    }
    let unreported = if needs_figures { survey.coverage(area).unknown } else { 0 };
    lacking.extend((unreported > 0).then(|| {
        format!(
            "No broker reports {} of the topics and partitions, as it does only what is loaded.",
            count(unreported as u64)
        )
    }));
    lacking
}

fn is_by_figure(query: &ListQuery) -> bool {
    !query.conditions.is_empty()
        || Metric::parse(&query.sort).is_some_and(|metric| metric != Metric::Topics)
}

fn topic_rows(surveyor: &Surveyor, query: &ListQuery, filter: &TopicFilter) -> Listed {
    let has_segments = surveyor.survey().may_have_scalable_topics();
    gathered(lists::topics(surveyor, query, filter), |row| {
        let partitions = surveyor.survey().partitions(&row.name);
        let gaps = partitions.map(|own| own.missing().collect::<Vec<_>>());
        let brokers: Vec<&str> = row.brokers.iter().map(|broker| broker.id.as_str()).collect();
        let first = [
            field("topic", json!(row.name)),
            field("partitions", json!(row.partitions)),
            field("missing_partitions", json!(gaps.unwrap_or_default())),
        ];
        let segments = has_segments.then(|| field("segments", json!(row.segments)));
        let last = [field("brokers", json!(brokers))].into_iter().chain(segments);
        first.into_iter().chain(figures(&OF_TOPICS, row.load)).chain(last).collect()
    })
}

pub async fn segments(global: &Global, topic: &TopicName) -> anyhow::Result<()> {
    let area = SurveyFilter::Topic(topic.clone());
    let layout = Api(&global.client()?).layout(topic).await?;
    let surveyor = survey(global, &area).await?;
    let location = locate(&surveyor, topic).await?;
    let row = |segment: &Segment| {
        let place = location.places.iter().find(|place| place.name == segment.name(topic));
        let first = [
            field("segment", json!(segment.id)),
            field("keys", json!(segment.keys.to_string())),
            field("state", json!(segment.state())),
            field("parents", json!(segment.parent_ids)),
            field("bundle", json!(place.map(|own| own.range))),
            field("broker", json!(place.and_then(|own| Some(&own.broker.as_ref()?.id)))),
        ];
        first.into_iter().chain(figures(&OF_TOPICS, place.and_then(|own| own.load))).collect()
    };
    let rows: Vec<Vec<Field>> = layout.segments.values().map(row).collect();
    print(global, "segments", (rows, layout.segments.len()), lacking(&surveyor, &area, false))
}

pub async fn topics(
    global: &Global,
    InNamespace { namespace, options }: InNamespace,
) -> anyhow::Result<()> {
    let query = options.conditional(&OF_TOPICS, &[lists::BY_PARTITIONS])?;
    let query = ListQuery {
        with_system: query.with_system || namespace.as_ref().is_some_and(NamespaceName::is_system),
        ..query
    };
    let area = namespace.map_or(SurveyFilter::Cluster, SurveyFilter::Namespace);
    let (surveyor, filter) =
        (survey(global, &area).await?, TopicFilter { area, bundle: None, members: None });
    // One listing asks for only so many counts of partitions.
    let uncounted: Vec<TopicName> = lists::topics(&surveyor, &query, &filter)
        .rows
        .filter(|row| row.may_have_more)
        .map(|row| row.name)
        .collect();
    for topic in &uncounted {
        surveyor.confirm_partition_count(topic).await;
    }
    let listed = topic_rows(&surveyor, &query, &filter);
    print(global, "topics", listed, lacking(&surveyor, &filter.area, is_by_figure(&query)))
}

pub async fn subscriptions(
    global: &Global,
    InNamespace { namespace, options }: InNamespace,
) -> anyhow::Result<()> {
    // One report shows no trend.
    let sortable = || subscriptions::FIGURES.into_iter().filter(|(key, ..)| *key != "growth");
    let query = options.conditional(&[], &sortable().map(|(key, ..)| key).collect::<Vec<_>>())?;
    let area = namespace.map_or(SurveyFilter::Cluster, SurveyFilter::Namespace);
    let surveyor = survey(global, &area).await?;
    let rows = subscriptions::ranked(&surveyor, &area, &query, |_, own| {
        let first = [
            field("topic", json!(own.topic())),
            field("subscription", json!(own.name)),
            field("type", json!(own.kind.name())),
        ];
        let figures =
            sortable().map(|(key, figure)| field(key, figure.of(own).map_or(Value::Null, exact)));
        first.into_iter().chain(figures).collect()
    });
    print(global, "subscriptions", gathered(rows, |row| row), lacking(&surveyor, &area, true))
}

pub async fn namespaces(
    global: &Global,
    InTenant { only, options }: InTenant,
) -> anyhow::Result<()> {
    let query = options.conditional(&OF_GROUPS, &[Metric::Topics.key(), lists::BY_BUNDLES])?;
    if let Some(tenant) = &only {
        Api(&global.client()?).namespaces(tenant).await?;
    }
    let tenants = only.clone().map_or_else(|| global.tenant.clone(), |tenant| vec![tenant]);
    let area = only.map_or(SurveyFilter::Cluster, |tenant| SurveyFilter::Tenants(vec![tenant]));
    let surveyor = Surveyor::of_area(&global.client()?, &area, &tenants).await?;
    let listed = gathered(lists::namespaces(&surveyor.survey(), &area, &query), |row| {
        let first = [
            field("namespace", json!(row.name)),
            field("topics", json!(row.topics)),
            field("bundles", json!(row.bundles)),
            field("owned", json!(row.owned)),
        ];
        first.into_iter().chain(figures(&OF_GROUPS, row.load)).collect()
    });
    print(global, "namespaces", listed, lacking(&surveyor, &area, is_by_figure(&query)))
}

/// For a list that is short enough to be sorted by its fields. The first is the name.
fn ranked(query: &ListQuery, rows: impl Iterator<Item = Vec<Field>>) -> Listed {
    let mut ranking = Ranking::new(query, !query.sort.is_empty());
    for row in rows.filter(|row| row.first().is_some_and(|(.., name)| query.matches(name))) {
        ranking.offer(
            |row: &Vec<Field>| row.iter().find(|(key, ..)| *key == query.sort)?.1.as_f64(),
            row,
        );
    }
    gathered(ranking.finish(), |row| row)
}

pub async fn tenants(global: &Global, options: Options) -> anyhow::Result<()> {
    let query = options.query(&OF_GROUPS, &["namespaces", "topics"])?;
    let mut names = Api(&global.client()?).tenants().await?;
    names.sort();
    let surveyor = survey(global, &SurveyFilter::Cluster).await?;
    let totals = lists::tenants(&surveyor.survey(), &SurveyFilter::Cluster);
    let row = |name: &String| {
        let own = totals.get(name).copied().unwrap_or_default();
        let topics = (!own.has_unlisted).then_some(own.topics);
        let first = [
            field("tenant", json!(name)),
            field("namespaces", json!(own.namespaces)),
            field("topics", json!(topics)),
        ];
        first.into_iter().chain(figures(&OF_GROUPS, own.load)).collect()
    };
    let lacking = lacking(&surveyor, &SurveyFilter::Cluster, is_by_figure(&query));
    print(global, "tenants", ranked(&query, names.iter().map(row)), lacking)
}

#[derive(Args)]
pub struct InCluster {
    /// Pulsar's name for the cluster, which pulsar-admin takes
    #[arg(value_name = "CLUSTER")]
    pulsar_cluster: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub async fn brokers(
    global: &Global,
    InCluster { pulsar_cluster, options }: InCluster,
) -> anyhow::Result<()> {
    let query = options.query(&OF_BROKERS, &["bundles"])?;
    let surveyor = survey(global, &SurveyFilter::Cluster).await?;
    let (cluster, problem) =
        (surveyor.client.cluster().await?, surveyor.survey().brokers_problem.clone());
    problem.map_or(Ok(()), Err)?;
    if let Some(other) = pulsar_cluster.filter(|name| *name != cluster) {
        bail!("these brokers belong to the cluster {cluster}, not to {other}");
    }
    let brokers = map(&surveyor.survey(), &SurveyFilter::Cluster, options.system).brokers;
    let rows = brokers.iter().map(|broker| {
        let first = [
            field("broker", json!(broker.name.id)),
            field("answered", json!(broker.silence.is_none())),
            field("leader", json!(broker.leader)),
            field("bundles", json!(broker.silence.is_none().then_some(broker.bundles))),
        ];
        first.into_iter().chain(figures(&OF_BROKERS, broker.load)).collect()
    });
    let now = surveyor.client.transport().now();
    let lacking = if query.sort.is_empty() {
        Vec::new()
    } else {
        missing(&surveyor.survey(), &SurveyFilter::Cluster, now)
    };
    print(global, "brokers", ranked(&query, rows), lacking)
}

pub async fn bookies(global: &Global, options: Options) -> anyhow::Result<()> {
    let (query, surveyor) =
        (options.query(&[], &[])?, survey(global, &SurveyFilter::Cluster).await?);
    let bookies = surveyor.bookies().await?;
    let in_use = surveyor.survey().quorums().into_keys().collect();
    let rows = bookies.all.iter().map(|bookie| {
        let (spare, used) = (bookies.can_spare(bookie, &in_use), bookie.disk.map(Disk::used));
        vec![
            field("bookie", json!(bookie.id)),
            field("state", json!(bookie.state.key())),
            field("rack", json!(Some(&bookie.rack).filter(|rack| !rack.is_empty()))),
            (
                "disk_used",
                used.map_or(Value::Null, exact),
                used.map_or_else(|| "-".to_owned(), percent),
            ),
            field("can_take_down", json!(spare.verdict)),
            field("why", json!(spare.why)),
        ]
    });
    let unasked = bookies.unasked.iter().map(|why| format!("Their states are not known: {why}."));
    print(global, "bookies", ranked(&query, rows), unasked.collect())
}

pub async fn resource_groups(global: &Global, options: Options) -> anyhow::Result<()> {
    let (query, surveyor) =
        (options.query(&[], &[])?, survey(global, &SurveyFilter::Cluster).await?);
    let groups = ResourceGroup::all(&surveyor.client).await?;
    let rows = groups.iter().map(|(name, group)| {
        vec![
            field("group", json!(name)),
            field("msg_publish_rate", json!(group.messages())),
            field("byte_publish_rate", json!(group.bytes())),
            field("namespaces", json!(surveyor.survey().members_of(name))),
        ]
    });
    print(global, "groups", ranked(&query, rows), Vec::new())
}
