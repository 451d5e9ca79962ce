//! What planning and running have to work with.

use crate::moments::Zone;
use pulsarscope_client::capabilities::Capabilities;
use pulsarscope_client::transport::Shared;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleOwnership;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_survey::{Partition, Partitions, Scope, SurveyFilter, Surveyor};
use std::ops::Deref;

#[derive(Clone)]
pub struct Context<'a> {
    /// Every write goes through it. In the gateway it is the caller's guard.
    pub client: &'a Client,
    /// A survey that is kept fresh. Without one, each plan surveys what it needs.
    pub surveyor: Option<&'a Surveyor>,
    pub capabilities: Shared<Capabilities>,
    /// The tenants to survey, where the token cannot list them.
    pub tenants: &'a [String],
    /// Whether planning may load an idle topic.
    pub wake: bool,
    /// Whether the plan is only shown, so that lists a few seconds old will do.
    pub is_preview: bool,
    /// The zone of the times in a plan's words.
    pub zone: Zone,
    /// The files that a function's configuration can name as its code.
    pub uploads: Vec<crate::functions::Upload>,
    /// Who attends a rolling restart.
    pub attendant: Option<&'a dyn crate::restart::Attendant>,
}

pub enum Surveyed<'a> {
    Running(&'a Surveyor),
    Once(Box<Surveyor>),
}

impl Deref for Surveyed<'_> {
    type Target = Surveyor;

    fn deref(&self) -> &Surveyor {
        match self {
            Self::Running(surveyor) => surveyor,
            Self::Once(surveyor) => surveyor,
        }
    }
}

/// What the survey knows of a topic.
pub struct Found {
    /// Those that exist.
    pub parts: Vec<Partition>,
    /// `None` if it is not partitioned.
    pub partitions: Option<Partitions>,
}

impl<'a> Context<'a> {
    /// For a change that is to be run, with no survey at hand.
    pub fn new(client: &'a Client) -> Self {
        let (zone, capabilities) = (Zone::default(), Shared::new(Capabilities::of(client)));
        Self {
            client,
            capabilities,
            surveyor: None,
            tenants: &[],
            wake: true,
            is_preview: false,
            zone,
            uploads: Vec::new(),
            attendant: None,
        }
    }

    /// For checks. A caller may change a topic, and yet not list what its broker has loaded.
    pub(crate) fn reader(&self) -> &'a Client {
        self.surveyor.map_or(self.client, |surveyor| &surveyor.client)
    }

    pub(crate) fn now(&self) -> u64 {
        self.client.transport().now()
    }

    /// An area's topics, with their figures.
    pub(crate) async fn survey(&self, area: &SurveyFilter) -> Result<Surveyed<'a>, Error> {
        if let Some(surveyor) = self.surveyor {
            return Ok(Surveyed::Running(surveyor));
        }
        // Nobody would read a warning of the call that can hang a broker.
        let client = self.client.clone().taking_no_risk();
        Ok(Surveyed::Once(Box::new(Surveyor::of_area(&client, area, self.tenants).await?)))
    }

    /// An area's topics, with figures only if they are there already.
    pub(crate) async fn outline(&self, namespace: &NamespaceName) -> Result<Surveyed<'a>, Error> {
        if let Some(surveyor) = self.surveyor {
            return Ok(Surveyed::Running(surveyor));
        }
        let client = self.client.clone().taking_no_risk();
        let surveyor = Surveyor::new(&client, Scope::Namespaces(vec![namespace.clone()]));
        surveyor.read_map().await?;
        Ok(Surveyed::Once(Box::new(surveyor)))
    }

    /// Fails if there is no such topic.
    pub(crate) async fn find(&self, topic: &TopicName) -> Result<Found, Error> {
        let area = SurveyFilter::Topic(topic.clone());
        // Only the figures name non-persistent topics.
        let surveyor = match topic.is_persistent() {
            true => self.outline(topic.namespace()).await?,
            false => self.survey(&area).await?,
        };
        let is_known = {
            let survey = surveyor.survey();
            survey.partitions(topic).is_some() || !survey.parts(topic).is_empty()
        };
        // Partitions come and go by themselves, so a run goes by those that there are now.
        if !is_known || (!self.is_preview && topic.is_persistent()) {
            surveyor.renew(&area).await?;
        }
        surveyor.confirm_partition_count(topic).await;
        surveyor.confirm(std::slice::from_ref(topic)).await;
        let survey = surveyor.survey();
        Ok(Found { parts: survey.parts(topic), partitions: survey.partitions(topic) })
    }

    /// A topic's partitions, of which there is one at least.
    pub async fn parts(&self, topic: &TopicName) -> Result<Vec<Partition>, Error> {
        let parts = self.find(topic).await?.parts;
        if parts.is_empty() {
            let problem = format!("all the partitions of {topic} are missing; create them first");
            return Err(Error::new(ErrorKind::NotFound, problem));
        }
        Ok(parts)
    }

    /// The owners of one namespace's bundles, or of all, read afresh.
    pub(crate) async fn ownership(
        &self,
        only: Option<&NamespaceName>,
    ) -> Result<Vec<BundleOwnership>, Error> {
        let scope = match (only, self.surveyor) {
            (Some(one), _) => Scope::Namespaces(vec![one.clone()]),
            // A new survey of a large cluster would take minutes.
            (None, Some(surveyor)) => {
                surveyor.read_map().await?;
                return surveyor.survey().confirmed_ownership();
            }
            (None, None) => Scope::Cluster(Vec::new()),
        };
        Surveyor::once(self.reader(), scope).await?.confirmed_ownership()
    }
}
