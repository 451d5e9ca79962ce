//! One look at every topic in turn, for what no broker's report shows: what holds producers up, and
//! subscriptions that a policy wants replicated.

use super::looking::look;
use super::policies;
use crate::lists::{self, TopicFilter};
use crate::ranking::ListQuery;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{self, Case, Look, Surroundings};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_survey::{Listed, SurveyFilter, Surveyor};
use std::collections::{BTreeSet, VecDeque};

/// So many of the busiest come first, since a large cluster takes hours.
const BUSIEST: usize = 200;
const TOPICS_AT_A_TIME: usize = 10;
const AT_ONCE: usize = 3;

/// One pass through an area.
#[derive(Default)]
pub struct Screening {
    pub began_at: u64,
    pub total: usize,
    pub done: usize,
    /// How many of those could not be looked at, and the first error.
    pub failed: Option<(usize, Error)>,
    busiest: BTreeSet<TopicName>,
    waiting: VecDeque<TopicName>,
    /// Where the next page begins; `Some(None)` for the first.
    next: Option<Option<String>>,
}

impl Screening {
    pub fn begin(surveyor: &Surveyor, area: &SurveyFilter) -> Self {
        let sort = Metric::Published.key().to_owned();
        let query = ListQuery { sort, limit: BUSIEST, ..ListQuery::default() };
        let filter = TopicFilter { area: area.clone(), bundle: None, members: None };
        let waiting: VecDeque<TopicName> = match area {
            SurveyFilter::Topic(_) => VecDeque::new(),
            _ => {
                let rows = lists::topics(surveyor, &query, &filter).rows;
                let busy = rows.filter(|row| row.load.is_some_and(|load| load.producers > 0));
                busy.map(|row| row.name).collect()
            }
        };
        Self {
            began_at: surveyor.client.transport().now(),
            total: surveyor.survey().count(area),
            busiest: waiting.iter().cloned().collect(),
            waiting,
            next: Some(None),
            ..Self::default()
        }
    }

    pub fn is_over(&self) -> bool {
        self.waiting.is_empty() && self.next.is_none()
    }

    fn turn_page(&mut self, surveyor: &Surveyor, area: &SurveyFilter) {
        let page = self.next.take().and_then(|from| surveyor.survey().page(area, from.as_deref()));
        let Some(page) = page else { return };
        self.next = page.next.map(Some);
        for listed in page.topics.into_iter().filter(|own| !self.busiest.contains(&own.topic)) {
            // No client has asked for a topic whose bundles have no owner.
            match listed.parts.iter().all(|part| part.state == BundleState::Unowned) {
                true => self.done += 1,
                false => self.waiting.push_back(listed.topic),
            }
        }
    }

    /// Screens a few topics. It gives those that want an inspection, and about how many calls it took.
    pub async fn advance(
        &mut self,
        client: &Client,
        surveyor: &Surveyor,
        area: &SurveyFilter,
    ) -> (Vec<TopicName>, usize) {
        if self.waiting.is_empty() {
            self.turn_page(surveyor, area);
        }
        let topics: Vec<TopicName> =
            self.waiting.drain(..TOPICS_AT_A_TIME.min(self.waiting.len())).collect();
        surveyor.confirm(&topics).await;
        let screens = topics.iter().map(|topic| boxed(screen(client, surveyor, topic)));
        let results = bounded(AT_ONCE, screens.collect()).await;
        let (mut flagged, mut calls) = (Vec::new(), 1);
        self.done += topics.len();
        for (topic, (result, cost)) in topics.into_iter().zip(results) {
            calls += cost;
            match result {
                Ok(is_flagged) => flagged.extend(is_flagged.then_some(topic)),
                Err(error) => self.failed.get_or_insert((0, error)).0 += 1,
            }
        }
        (flagged, calls)
    }
}

async fn screen(
    client: &Client,
    surveyor: &Surveyor,
    topic: &TopicName,
) -> (Result<bool, Error>, usize) {
    let listed = Listed { topic: topic.clone(), parts: surveyor.survey().parts(topic) };
    let mut looks: Vec<Look> = Vec::new();
    for part in listed.parts.iter().filter(|part| part.loaded) {
        // The ledgers of one that takes messages in are in order.
        match look(client, part, |stats| stats.msg_rate_in.or_zero() == 0.0).await {
            Ok(look) => looks.push(look),
            Err(error) => return (Err(error), looks.len() + 1),
        }
    }
    let keys = policies::of_producers(&looks);
    let settings = &policies::read(client, surveyor, &listed, &keys).await;
    let surroundings =
        &Surroundings { bookies: surveyor.bookies().await.ok(), ..Default::default() };
    let is_flagged = diagnosis::screen(&Case {
        topic,
        looks: looks.iter().map(|look| (look, None)).collect(),
        partitions: listed.parts.len(),
        sampled: false,
        settings,
        surroundings,
    });
    let calls = looks.iter().map(|look| 1 + usize::from(look.internal.is_some())).sum::<usize>();
    (Ok(is_flagged), calls + policies::calls_for(&keys))
}
