//! The console service: answers the app's questions from one shared survey. The gateway wraps it
//! in HTTP; the static demo runs it inside the page.

mod lists;
mod locate;
mod map;
mod schedule;
mod status;
pub mod views;

pub use locate::locate;
pub use map::map;
pub use status::{broker_names, status};

use super::api::Api;
use super::doctor::Inspector;
use super::planning::{self, Intent};
use super::running::{Direct, Lookout};
use super::survey::{Scope, Survey, Surveyor};
use crate::{Client, Error, ErrorKind};
use lists::{ListQuery, TopicFilter};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::{NamespaceName, TopicName};
use schedule::{Need, Schedule};
use serde::Serialize;
use views::{Answer, Session};

pub struct Console {
    pub session: Session,
    pub inspector: Inspector,
    surveyor: Surveyor,
    schedule: Schedule,
}

impl Console {
    /// `tenants` are surveyed if the token may not list tenants.
    pub fn new(client: Client, session: Session, tenants: Vec<String>) -> Self {
        Self {
            session,
            inspector: Inspector::default(),
            surveyor: Surveyor::new(client, Scope::Cluster(tenants)),
            schedule: Schedule::default(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.surveyor.client
    }

    /// Refreshes the survey while it is in use. The host must keep polling this future.
    pub async fn run(&self) {
        self.schedule.run(&self.surveyor).await;
    }

    /// Has a namespace read again soon, after a write to it.
    pub fn notice_change(&self, namespace: Option<&NamespaceName>) {
        self.inspector.forget(namespace);
        if let Some(namespace) =
            namespace.filter(|name| self.surveyor.survey().namespaces.contains_key(*name))
        {
            self.schedule.notice_change(namespace);
        }
    }

    /// Stops the bulk calls for owners for a while, before a change that could make them unsafe.
    pub fn expect_assignments(&self, namespace: Option<&NamespaceName>) {
        self.surveyor.survey().expect_assignments(namespace, self.client().transport().now());
    }

    /// Whether the topic, with all its partitions, was in its present owner's last report.
    pub async fn is_loaded(&self, topic: &TopicName) -> bool {
        self.await_topics().await;
        let parts = self.surveyor.survey().parts(topic);
        !parts.is_empty() && parts.iter().all(|part| part.figures.is_some())
    }

    pub fn surveyor(&self) -> &Surveyor {
        &self.surveyor
    }

    pub fn status(&self) -> views::Status {
        status(&self.surveyor.survey(), self.session, self.client().transport().now())
    }

    /// Marks the survey as in use, and waits a while for its first picture.
    pub async fn await_bundles(&self) {
        self.schedule.demand(&self.surveyor, Need::Bundles).await;
    }

    /// The same for topics and their figures.
    pub async fn await_topics(&self) {
        self.schedule.demand(&self.surveyor, Need::TopicNames).await;
        self.schedule.demand(&self.surveyor, Need::Figures).await;
    }

    /// The JSON for `/api/v1/{target}`.
    pub async fn answer(&self, target: &str) -> Result<Vec<u8>, Error> {
        let (question, query) = Query::split(target);
        match question {
            "session" => json(&self.session),
            "cluster" => json(&self.client().cluster().await?),
            "setup" => json(&self.client().setup().await?),
            "status" => self.surveyed(Need::Bundles, |_| ()).await,
            "map" => self.surveyed(Need::Bundles, |survey| map(survey, query.flag("system"))).await,
            "namespaces" => {
                self.surveyed(Need::TopicNames, |survey| {
                    lists::namespaces(survey, &ListQuery::of(&query))
                })
                .await
            }
            "topics" => {
                self.schedule.demand(&self.surveyor, Need::TopicNames).await;
                let filter = self.topic_filter(&query).await?;
                self.surveyed(Need::TopicNames, |survey| {
                    lists::topics(survey, &ListQuery::of(&query), &filter)
                })
                .await
            }
            "location" => {
                let topic = query.get("topic").unwrap_or_default().parse()?;
                self.schedule.demand(&self.surveyor, Need::TopicNames).await;
                let location = locate(&self.surveyor, &topic).await?;
                self.surveyed(Need::Bundles, |_| location).await
            }
            "plan" => {
                let intent = Intent::from_query(&query)?;
                self.await_topics().await;
                json(&planning::plan(&self.surveyor, &intent).await?)
            }
            "ownership" => {
                let only: Option<NamespaceName> =
                    query.get("namespace").map(str::parse).transpose()?;
                json(&Direct(self.client()).ownership(only.as_ref()).await?)
            }
            "tenant" => {
                let tenant = query.get("name").unwrap_or_default().trim();
                check_part("tenant", tenant)
                    .map_err(|problem| Error::new(ErrorKind::InvalidInput, problem))?;
                self.surveyor.add_tenant(tenant).await?;
                self.surveyed(Need::Bundles, |_| ()).await
            }
            _ => Err(Error::new(ErrorKind::Unsupported, format!("there is no /api/v1/{question}"))),
        }
    }

    async fn surveyed<T: Serialize>(
        &self,
        need: Need,
        view: impl FnOnce(&Survey) -> T,
    ) -> Result<Vec<u8>, Error> {
        self.schedule.demand(&self.surveyor, need).await;
        let answer = {
            let survey = self.surveyor.survey();
            Answer {
                status: status(&survey, self.session, self.client().transport().now()),
                data: view(&survey),
            }
        };
        json(&answer)
    }

    async fn topic_filter(&self, query: &Query) -> Result<TopicFilter, Error> {
        let namespace: Option<NamespaceName> =
            query.get("namespace").map(str::parse).transpose()?;
        let bundle =
            query.get("bundle").filter(|_| namespace.is_some()).map(str::parse).transpose()?;
        let computable = self.surveyor.survey().facts.default_assigner == Some(true);
        let members = match &namespace {
            Some(namespace) if bundle.is_some() && !computable => {
                Some(Api(self.client()).persistent_topics(namespace, bundle).await?)
            }
            _ => None,
        };
        Ok(TopicFilter {
            namespace,
            bundle,
            members: members.map(|names| names.into_iter().collect()),
        })
    }
}

fn json(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value)
        .map_err(|error| Error::new(ErrorKind::Server, format!("cannot write the answer: {error}")))
}
