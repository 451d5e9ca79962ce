//! The producers and consumers that are connected. The survey keeps only their number, so this is a scan.

use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::units::plural;
use pulsarscope_survey::{Batch, SurveyFilter, Surveyor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::net::IpAddr;

const AT_ONCE: usize = 6;
/// Beyond so many topics, each broker's report is read in place of each topic's stats.
const ASKED_SINGLY: usize = 2000;
const FROM_REPORTS: &str = "With so many topics this goes by the brokers' reports, which are up to a minute old and name no roles. One namespace is asked afresh.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Producer,
    Consumer,
}

#[derive(Clone, Debug, Serialize)]
pub struct Connection {
    pub kind: Side,
    pub name: String,
    pub address: String,
    pub version: Option<String>,
    /// Pulsar tells it only of a consumer.
    pub role: Option<String>,
    /// A partition's own name.
    pub topic: TopicName,
    pub subscription: Option<String>,
    pub connected_since: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Connected {
    #[serde(alias = "producerName", alias = "consumerName")]
    name: Option<String>,
    address: Option<String>,
    client_version: Option<String>,
    app_id: Option<String>,
    connected_since: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Consumers {
    consumers: Vec<Connected>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    #[serde(alias = "producers")]
    publishers: Vec<Connected>,
    subscriptions: BTreeMap<String, Consumers>,
}

/// By namespace, bundle, kind and topic.
type BrokerReport = BTreeMap<String, BTreeMap<String, BTreeMap<String, BTreeMap<String, Stats>>>>;

impl Stats {
    fn connections(self, topic: &TopicName) -> Vec<Connection> {
        let connection = |kind, subscription: Option<&String>, own: Connected| Connection {
            kind,
            name: own.name.unwrap_or_default(),
            // Java writes a host's name, if it has one, and a slash before the address.
            address: own
                .address
                .unwrap_or_default()
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
            version: own.client_version.filter(|version| !version.is_empty()),
            role: own.app_id.filter(|role| !role.is_empty()),
            topic: topic.clone(),
            subscription: subscription.cloned(),
            connected_since: own.connected_since,
        };
        let mut all = Vec::from_iter(
            self.publishers.into_iter().map(|own| connection(Side::Producer, None, own)),
        );
        for (name, own) in
            self.subscriptions.into_iter().filter(|(name, _)| !is_internal_cursor(name))
        {
            all.extend(
                own.consumers.into_iter().map(|own| connection(Side::Consumer, Some(&name), own)),
            );
        }
        all
    }
}

impl Connection {
    /// Its address without the port.
    pub fn host(&self) -> &str {
        self.address
            .rsplit_once(':')
            .map_or(&*self.address, |(host, _)| host)
            .trim_matches(['[', ']'])
    }

    /// Every word must occur. A whole address finds only itself, so 10.2.3.4 is not 10.2.3.45.
    pub fn matches(&self, filter: &str) -> bool {
        let own =
            [Some(&self.name), Some(&self.address), self.version.as_ref(), self.role.as_ref()];
        let has = |word: &str| match word.parse::<IpAddr>() {
            Ok(address) => self.host().parse() == Ok(address),
            Err(_) => own.iter().flatten().any(|text| text.to_lowercase().contains(word)),
        };
        filter.to_lowercase().split_whitespace().all(has)
    }
}

/// `client` reads what the caller may. The survey's own reads the brokers' reports.
pub async fn batch(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    from: Option<&str>,
) -> Result<Batch<Connection>, Error> {
    let (total, brokers) = {
        let survey = surveyor.survey();
        let reporting = survey.live_brokers().any(|(_, broker)| broker.figures_at.is_some());
        let brokers =
            survey.live_brokers().filter(|_| reporting).map(|(_, broker)| broker.id.clone());
        (survey.count(area), Vec::from_iter(brokers))
    };
    // A topic's name has a slash, and a broker's id has none.
    let by_broker =
        from.map_or(total > ASKED_SINGLY && area.namespace().is_none(), |from| !from.contains('/'));
    match brokers.iter().position(|id| from.is_none_or(|from| from == id)).filter(|_| by_broker) {
        Some(index) => {
            let mut batch =
                of_broker(&surveyor.client, area, brokers.get(index).map_or("", String::as_str))
                    .await;
            batch.notes.extend(from.is_none().then(|| FROM_REPORTS.to_owned()));
            Ok(Batch { total: Some(total), next: brokers.get(index + 1).cloned(), ..batch })
        }
        None if by_broker && from.is_some() => {
            Err(Error::new(ErrorKind::NotFound, "a broker has left meanwhile"))
        }
        None => of_topics(client, surveyor, area, from).await,
    }
}

async fn of_broker(client: &Client, area: &SurveyFilter, broker: &str) -> Batch<Connection> {
    let parse = |bytes: &[u8]| {
        let unreadable =
            |_| Error::new(ErrorKind::BadReply, "it has made no report that can be read");
        serde_json::from_slice::<BrokerReport>(bytes).map_err(unreadable)
    };
    let mut batch = Batch::default();
    match Api(client).topic_report(broker).await.and_then(|report| parse(report.bytes())) {
        Err(error) => batch.notes.push(format!("The clients of {broker} are missing: {error}.")),
        Ok(report) => {
            for (name, stats) in report
                .into_values()
                .flat_map(BTreeMap::into_values)
                .flat_map(BTreeMap::into_values)
                .flatten()
            {
                let topic = name.parse::<TopicName>().ok();
                let Some(topic) =
                    topic.filter(|own| area.covers(own.namespace()) && !own.is_system())
                else {
                    continue;
                };
                batch.checked += usize::from(topic.part_number().is_none_or(|index| index == 0));
                batch.rows.extend(stats.connections(&topic));
            }
        }
    }
    batch
}

async fn of_topics(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    from: Option<&str>,
) -> Result<Batch<Connection>, Error> {
    let (page, mut batch) = surveyor.turn(area, from).await?;
    let Some(page) = page else { return Ok(batch) };
    let parts = || page.topics.iter().flat_map(|listed| &listed.parts);
    let unknown = parts().filter(|part| !part.loaded && !part.idle).count();
    batch.notes.extend((unknown > 0).then(|| {
        format!(
            "Not read in {}: {} that no broker reports yet, since asking would load one that is not loaded.",
            page.namespace,
            plural(unknown, "topic")
        )
    }));
    let read = async |name: &TopicName| {
        let stats =
            client.get::<Stats>(&Target::Service, &Call::on_topic(routes::STATS, name)).await;
        stats
            .map(|stats| stats.connections(name))
            .map_err(|error| format!("The clients of {name} are missing: {error}."))
    };
    let reads = parts().filter(|part| part.loaded).map(|part| boxed(read(&part.name)));
    for read in bounded(AT_ONCE, reads.collect()).await {
        match read {
            Ok(connections) => batch.rows.extend(connections),
            Err(note) => batch.notes.push(note),
        }
    }
    Ok(batch)
}
