//! One change of many namespaces, topics or subscriptions, as one job with a result for each.

mod planning;
mod run;

pub use planning::BulkWork;
pub(crate) use planning::plan;
pub(crate) use run::run;

use crate::change::{PolicyChange, Wanted};
use crate::cleanup::{self, Candidate, Kind, Sighting};
use crate::plan::{Planned, refusal};
use crate::request::{Goal, Place, Subscription};
use crate::{Context, PlanError, Request};
use pulsarscope_client::Error;
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::policy::Level;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_files::settings::values::{self, Fields};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_survey::SurveyFilter;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const MOST_ITEMS: usize = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bulk {
    pub action: Action,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    Namespace(NamespaceName),
    Topic(TopicName),
    Subscription(Subscription),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Without fields, it unsets the policy.
    SetPolicy {
        policy: String,
        fields: Option<Fields>,
    },
    /// By each item's name.
    RestorePolicy {
        policy: String,
        former: BTreeMap<String, Former>,
    },
    Unload,
    Clear,
    Expire {
        seconds: u32,
    },
    Reset {
        goal: Goal,
    },
    Delete,
    /// Without actions, it revokes.
    Grant {
        role: String,
        actions: Vec<String>,
    },
    /// By each item's name.
    CleanUp {
        sightings: BTreeMap<String, Sighting>,
    },
}

/// What a change of a policy replaced. Both are JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Former {
    value: String,
    /// What it left. If that has changed since, it is not undone.
    left: String,
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Namespace(name) => name.fmt(f),
            Self::Topic(name) => name.fmt(f),
            Self::Subscription(own) => own.fmt(f),
        }
    }
}

impl Item {
    pub fn namespace(&self) -> &NamespaceName {
        match self {
            Self::Namespace(name) => name,
            Self::Topic(topic) | Self::Subscription(Subscription { topic, .. }) => {
                topic.namespace()
            }
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Namespace(_) => "namespace",
            Self::Topic(_) => "topic",
            Self::Subscription(_) => "subscription",
        }
    }

    fn area(&self) -> SurveyFilter {
        match self {
            Self::Namespace(name) => SurveyFilter::Namespace(name.clone()),
            Self::Topic(topic) | Self::Subscription(Subscription { topic, .. }) => {
                SurveyFilter::Topic(topic.clone())
            }
        }
    }

    /// Where it keeps a policy in this cluster.
    pub fn slot(&self, policy: &str) -> Result<Slot, Error> {
        let (level, subscription) = match self {
            Self::Namespace(_) => (Level::Namespace, None),
            Self::Topic(_) => (Level::TopicLocal, None),
            Self::Subscription(own) => (Level::TopicLocal, Some(own.name.clone())),
        };
        Ok(Slot { policy: catalogue::find(policy)?, level, subscription })
    }

    fn policy_request(
        &self,
        policy: &str,
        wanted: Wanted,
        shown: Option<String>,
    ) -> Result<Request, Error> {
        let change = PolicyChange::new(self.slot(policy)?, self.area(), wanted)?;
        Ok(Request::SetPolicy { change, shown, check_topics: false })
    }
}

impl Bulk {
    /// A subscription whose topic goes too is left out.
    pub fn cleaning<'a>(chosen: impl Iterator<Item = &'a Candidate> + Clone) -> Self {
        let is_deleted =
            |own: &&Candidate| matches!(own.sighting.kind, Kind::IdleTopic | Kind::EmptyTopic);
        let deleted =
            BTreeSet::from_iter(chosen.clone().filter(is_deleted).map(|own| own.item.to_string()));
        let (mut items, mut sightings) = (Vec::new(), BTreeMap::new());
        for own in chosen {
            let goes_anyway = match &own.item {
                Item::Subscription(own) => deleted.contains(&own.topic.to_string()),
                item => !is_deleted(&own) && deleted.contains(&item.to_string()),
            };
            if !goes_anyway {
                sightings.insert(own.item.to_string(), own.sighting.clone());
                items.push(own.item.clone());
            }
        }
        Self { action: Action::CleanUp { sightings }, items }
    }
}

impl Action {
    /// The plan that the item would get by itself. Nothing is ever forced.
    async fn plan(&self, cx: &Context<'_>, item: &Item) -> Planned {
        let unlisted = || refusal(format!("the request says nothing of {item}"));
        let request = match (self, item.clone()) {
            (Self::CleanUp { sightings }, _) => {
                return cleanup::plan(
                    cx,
                    item,
                    sightings.get(&item.to_string()).ok_or_else(unlisted)?,
                )
                .await;
            }
            (Self::SetPolicy { policy, fields: None }, _) => {
                item.policy_request(policy, Wanted::Json(Value::Null), None)?
            }
            (Self::SetPolicy { policy, fields: Some(fields) }, _) => {
                let typed = values::typed(&item.slot(policy)?, fields, &Value::Null);
                let typed =
                    typed.map_err(|problem| PlanError::Field(problem.field, problem.reason))?;
                item.policy_request(policy, Wanted::Typed(typed), None)?
            }
            (Self::RestorePolicy { policy, former }, _) => {
                let Former { value, left } = former.get(&item.to_string()).ok_or_else(unlisted)?;
                item.policy_request(policy, Wanted::parse(value)?, Some(left.clone()))?
            }
            (Self::Unload, Item::Namespace(name)) => {
                let query = View::default()
                    .with(Param::Action, "unload")
                    .with(Param::Namespace, name.as_str());
                Request::Ownership(crate::planning::OwnershipChange::from_query(&query)?)
            }
            (Self::Unload, Item::Topic(topic)) => Request::UnloadTopic { topic },
            (Self::Clear, Item::Subscription(subscription)) => {
                Request::ClearBacklog { subscription }
            }
            (Self::Expire { seconds }, Item::Subscription(subscription)) => {
                Request::ExpireMessages { subscription, seconds: *seconds }
            }
            (Self::Reset { goal }, Item::Subscription(subscription)) => {
                Request::ResetCursor { subscription, goal: *goal }
            }
            (Self::Delete, Item::Namespace(namespace)) => {
                Request::DeleteNamespace { namespace, force: false }
            }
            (Self::Delete, Item::Topic(topic)) => Request::DeleteTopic { topic, force: false },
            (Self::Delete, Item::Subscription(subscription)) => {
                Request::DeleteSubscription { subscription, force: false }
            }
            (Self::Grant { role, actions }, Item::Namespace(name)) => {
                granting(name.into(), role, actions)
            }
            (Self::Grant { role, actions }, Item::Topic(name)) => {
                granting(name.into(), role, actions)
            }
            _ => {
                return Err(PlanError::Field(
                    "action",
                    format!("this cannot be done to {}s", item.noun()),
                ));
            }
        };
        crate::plan(cx, &request).await
    }
}

fn granting(place: Place, role: &str, actions: &[String]) -> Request {
    match actions {
        [] => Request::Revoke { place, role: role.to_owned() },
        _ => Request::Grant { place, role: role.to_owned(), actions: actions.to_vec() },
    }
}
