//! The survey's topics a page at a time, for work that goes topic by topic.

use crate::{
    Namespace, NamespaceRecord, Placement, Presence, Scope, Survey, Surveyor, TopicRecord,
};
use pulsarscope_client::api::Api;
use pulsarscope_client::figures::TopicFigures;
use pulsarscope_client::{Client, Error, ErrorKind, Target};
use pulsarscope_core::internal::dead_letters::{Origin, possible_origins};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};

use serde::{Deserialize, Serialize};

const PAGE_SIZE: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SurveyFilter {
    Cluster,
    /// All that a limited caller may see.
    Tenants(Vec<String>),
    Namespace(NamespaceName),
    Topic(TopicName),
}

impl SurveyFilter {
    /// The narrowest that is named.
    pub fn of(topic: Option<&str>, namespace: Option<&str>) -> Result<Self, Error> {
        Ok(match (topic, namespace) {
            (Some(topic), _) => Self::Topic(topic.parse()?),
            (_, Some(namespace)) => Self::Namespace(namespace.parse()?),
            _ => Self::Cluster,
        })
    }

    pub fn namespace(&self) -> Option<&NamespaceName> {
        match self {
            Self::Cluster | Self::Tenants(_) => None,
            Self::Namespace(namespace) => Some(namespace),
            Self::Topic(topic) => Some(topic.namespace()),
        }
    }

    pub fn contains(&self, namespace: &NamespaceName) -> bool {
        match self {
            Self::Tenants(tenants) => tenants.iter().any(|tenant| tenant == namespace.tenant()),
            _ => self.namespace().is_none_or(|only| only == namespace),
        }
    }

    /// Like `contains`, but Pulsar's own namespaces count only when they are named.
    pub fn covers(&self, namespace: &NamespaceName) -> bool {
        self.contains(namespace) && (self.namespace().is_some() || !namespace.is_system())
    }
}

/// A topic that is not partitioned, or one partition.
#[derive(Clone, Debug)]
pub struct Partition {
    pub name: TopicName,
    pub range: Option<BundleRange>,
    pub state: BundleState,
    pub owner: Option<String>,
    /// From its present owner's last report, and only if it is loaded.
    pub figures: Option<TopicFigures>,
    /// Whether it is known to be loaded, with figures or not yet. `Surveyor::confirm` makes sure.
    pub loaded: bool,
    /// Whether it is known not to be loaded.
    pub idle: bool,
    /// Why neither is known, if that is its broker's failure to answer.
    pub failure: Option<Error>,
}

impl Partition {
    pub fn target(&self) -> Target {
        self.owner.clone().map_or(Target::Service, Target::Broker)
    }
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub topic: TopicName,
    pub parts: Vec<Partition>,
}

/// Some topics of one namespace.
pub struct TopicPage {
    pub namespace: NamespaceName,
    /// Whether it is the namespace's first.
    pub first: bool,
    pub topics: Vec<Listed>,
    /// Where the next page begins.
    pub next: Option<String>,
    /// Where the next namespace begins.
    pub beyond: Option<String>,
    pub problem: Option<Error>,
}

/// One page's results. The caller asks for the next for as long as it wants to go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch<T> {
    pub rows: Vec<T>,
    /// The topics that this page covers.
    pub checked: usize,
    /// The topics on all pages; given with the first.
    pub total: Option<usize>,
    pub next: Option<String>,
    pub notes: Vec<String>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), checked: 0, total: None, next: None, notes: Vec::new() }
    }
}

fn is_users(parts: &&[TopicRecord]) -> bool {
    parts.first().is_some_and(|first| !first.internal && !first.is_emptied())
}

impl Survey {
    fn part(
        &self,
        name: &NamespaceName,
        record: &NamespaceRecord,
        placements: &[Placement],
        topic: &TopicRecord,
    ) -> Partition {
        let placement = record.index_of(topic).and_then(|index| placements.get(index));
        let slot = placement
            .filter(|placement| placement.state == BundleState::Owned)
            .and_then(|placement| placement.slot);
        let presence = self.presence(name, topic, placement);
        let (loaded, idle) = (presence == Presence::Loaded, presence == Presence::NotLoaded);
        let unknown = placement.filter(|_| !loaded && !idle);
        let figures =
            self.figures_of(topic).filter(|figures| loaded && Some(figures.slot()) == slot);
        Partition {
            name: topic.name(name),
            range: placement.map(|placement| placement.range),
            state: placement.map_or(BundleState::Unknown, |placement| placement.state),
            owner: slot.and_then(|slot| self.brokers.get(slot)).map(|broker| broker.id.clone()),
            loaded,
            idle,
            failure: unknown.and_then(|placement| self.failure_at(record, placement)),
            figures: figures.map(|figures| figures.topic.clone()),
        }
    }

    /// The partitions of a topic that exist, or the one part of a partition or plain topic.
    pub fn parts(&self, topic: &TopicName) -> Vec<Partition> {
        let Some(record) = self.namespaces.get(topic.namespace()) else { return Vec::new() };
        let placements = self.placements(record);
        let parts = record.topics.find(topic).iter().filter(|part| part.exists());
        parts.map(|part| self.part(topic.namespace(), record, &placements, part)).collect()
    }

    /// Whose dead letters or retries a topic holds, by its name and the topics that exist.
    pub fn origin_of(&self, letters: &TopicName) -> Option<Origin> {
        let table = &self.namespaces.get(letters.namespace())?.topics;
        let exists = |own: &Origin| table.find(&own.topic).iter().any(|part| !part.is_emptied());
        possible_origins(letters).into_iter().find(exists)
    }

    /// The records of each topic that an area covers. One topic is found with no pass over the others.
    pub fn topics_in<'a>(
        &'a self,
        area: &'a SurveyFilter,
    ) -> impl Iterator<Item = (&'a NamespaceName, &'a [TopicRecord])> {
        let namespaces = self.namespaces.iter().filter(|(name, _)| area.covers(name));
        namespaces.flat_map(move |(name, record)| {
            let (one, all) = match area {
                SurveyFilter::Topic(topic) => (Some(record.topics.find(&topic.base())), None),
                _ => (None, Some(record.topics.topics())),
            };
            one.into_iter().chain(all.into_iter().flatten()).map(move |parts| (name, parts))
        })
    }

    /// Whether a broker's last report has the topic, but its namespace's last list does not. It is
    /// then either new, or deleted.
    pub fn is_unlisted(&self, topic: &TopicName) -> bool {
        let table = self.namespaces.get(topic.namespace()).map(|record| &record.topics);
        table.is_some_and(|own| {
            own.is_listed && own.find(topic).iter().any(TopicRecord::is_unlisted)
        })
    }

    fn within<'a>(
        &'a self,
        area: &'a SurveyFilter,
    ) -> impl Iterator<Item = (&'a NamespaceName, &'a NamespaceRecord)> {
        self.namespaces.iter().filter(move |(name, record)| {
            area.covers(name) && (record.listed || area.namespace().is_some())
        })
    }

    pub fn count(&self, area: &SurveyFilter) -> usize {
        match area {
            SurveyFilter::Topic(_) => 1,
            _ => self
                .within(area)
                .map(|(_, record)| record.topics.topics().filter(is_users).count())
                .sum(),
        }
    }

    /// The full names of those that are of a kind that this release does not know.
    pub fn unknown_topics<'a>(&'a self, area: &'a SurveyFilter) -> Vec<String> {
        let all = self.within(area).flat_map(|(_, record)| &record.topics.unknown);
        all.filter(|(_, source)| source.is_none_or(|own| crate::is_latest(&self.brokers, own)))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// How many of a namespace's topics come at or after a page's beginning.
    pub fn remaining(&self, namespace: &NamespaceName, from: Option<&str>) -> usize {
        let from = from.and_then(topic_at);
        self.namespaces
            .get(namespace)
            .map_or(0, |record| topics_from(record, from.as_ref()).count())
    }

    /// The namespace of the page that begins there, and those after it.
    fn within_from<'a>(
        &'a self,
        area: &'a SurveyFilter,
        from: Option<&str>,
    ) -> impl Iterator<Item = Namespace<'a>> + use<'a> {
        let of_topic = from.and_then(topic_at).map(|topic| topic.namespace().to_string());
        let start = of_topic.unwrap_or_else(|| from.unwrap_or_default().to_owned());
        self.within(area).filter(move |(name, _)| *name.as_str() >= *start)
    }

    /// `from` is a namespace's or a topic's name, as an earlier page gave it.
    pub fn page(&self, area: &SurveyFilter, from: Option<&str>) -> Option<TopicPage> {
        let (topic, mut namespaces) = (from.and_then(topic_at), self.within_from(area, from));
        let (name, record) = namespaces.next()?;
        let beyond = namespaces.next().map(|(name, _)| name.to_string());
        let topic = topic.filter(|topic| topic.namespace() == name);
        let placements = self.placements(record);
        let listed = |records: &[TopicRecord]| {
            let existing = records.iter().filter(|part| part.exists());
            let parts: Vec<Partition> =
                existing.map(|part| self.part(name, record, &placements, part)).collect();
            Some(Listed { topic: parts.first()?.name.base(), parts })
        };
        let mut topics: Vec<Listed> = match area {
            SurveyFilter::Topic(only) => listed(record.topics.find(only)).into_iter().collect(),
            _ => {
                topics_from(record, topic.as_ref()).filter_map(listed).take(PAGE_SIZE + 1).collect()
            }
        };
        let following = (topics.len() > PAGE_SIZE).then(|| topics.pop()).flatten();
        Some(TopicPage {
            namespace: name.clone(),
            first: topic.is_none(),
            topics,
            next: following.map(|listed| listed.topic.to_string()).or_else(|| beyond.clone()),
            beyond,
            problem: record.topics_problem.clone(),
        })
    }
}

fn topic_at(cursor: &str) -> Option<TopicName> {
    cursor.parse().ok().filter(|_| cursor.contains("://"))
}

fn topics_from<'a>(
    record: &'a NamespaceRecord,
    from: Option<&'a TopicName>,
) -> impl Iterator<Item = &'a [TopicRecord]> {
    let from = from.map(|topic| (topic.local_name(), topic.kind()));
    let is_before =
        move |parts: &&[TopicRecord]| parts.first().map(|first| (&*first.base, first.kind)) < from;
    record.topics.topics().skip_while(is_before).filter(is_users)
}

impl Surveyor {
    /// Everything about an area, for a caller that has no survey running.
    pub async fn of_area(
        client: &Client,
        area: &SurveyFilter,
        tenants: &[String],
    ) -> Result<Self, Error> {
        let scope = area.namespace().map_or_else(
            || Scope::Cluster(tenants.to_vec()),
            |only| Scope::Namespaces(vec![only.clone()]),
        );
        let surveyor = Self::new(client, scope);
        surveyor.refresh_facts().await;
        surveyor.read_map().await?;
        surveyor.refresh_topic_lists().await;
        // Finding the owners may have read them already.
        surveyor.refresh_figures(u64::MAX / 2).await;
        surveyor.follow_loaded_topics().await;
        Ok(surveyor)
    }

    /// Reads one namespace's topics afresh, and fails if the area does not exist.
    pub async fn renew(&self, area: &SurveyFilter) -> Result<(), Error> {
        let Some(namespace) = area.namespace() else { return Ok(()) };
        // Only a namespace that exists may enter the survey.
        Api(&self.client).bundles(namespace).await?;
        self.read_namespaces(std::slice::from_ref(namespace)).await;
        if let SurveyFilter::Topic(topic) = area {
            self.doubt_layout(topic);
        }
        self.read_topic_lists(std::slice::from_ref(namespace)).await;
        let survey = self.survey();
        match (
            area,
            survey.namespaces.get(namespace).and_then(|record| record.topics_problem.clone()),
        ) {
            (_, Some(problem)) => Err(problem),
            (SurveyFilter::Topic(topic), None)
                if survey.is_unlisted(topic)
                    || (survey.parts(topic).is_empty()
                        && survey.partitions(topic).is_none()
                        && survey.layout(topic).is_none()) =>
            {
                let why = if topic.is_persistent() { "does not exist" } else { "is not loaded" };
                Err(Error::new(ErrorKind::NotFound, format!("{topic} {why}")))
            }
            _ => Ok(()),
        }
    }

    /// A page of topics, and the batch to put their results in.
    pub async fn turn<T>(
        &self,
        area: &SurveyFilter,
        from: Option<&str>,
    ) -> Result<(Option<TopicPage>, Batch<T>), Error> {
        let (mut batch, began) = (Batch::default(), self.now());
        if from.is_none() {
            self.renew(area).await?;
            let unlisted = self.read_new_namespaces(area).await.into_iter();
            batch.notes.extend(unlisted.map(|why| format!("Some namespaces are missing: {why}.")));
        }
        // Work that comes to a namespace covers every topic that it has by then.
        let is_old = |(name, record): &Namespace<'_>| {
            let is_begun = from.and_then(topic_at).is_some_and(|topic| topic.namespace() == *name);
            !is_begun && record.topics_at.is_some_and(|at| at < began)
        };
        let entered = self
            .survey()
            .within_from(area, from)
            .next()
            .filter(is_old)
            .map(|(name, _)| name.clone());
        if let Some(name) = entered {
            self.read_topic_lists(&[name]).await;
        }
        // Confirming can change what the page says of its topics.
        let topics = self.survey().page(area, from).map(|page| page.topics).unwrap_or_default();
        self.confirm(&Vec::from_iter(topics.into_iter().map(|listed| listed.topic))).await;
        let survey = self.survey();
        let page = survey.page(area, from);
        batch.total = from.is_none().then(|| survey.count(area));
        if let Some(page) = &page {
            (batch.checked, batch.next) = (page.topics.len(), page.next.clone());
            batch.notes.extend(
                page.problem
                    .iter()
                    .filter(|_| page.first)
                    .map(|error| format!("Some topics may be missing: {error}.")),
            );
        }
        Ok((page, batch))
    }
}
