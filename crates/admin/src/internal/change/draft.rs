//! What someone wants to change.

use crate::internal::call::Call;
use crate::internal::routes;
use crate::internal::survey::Area;
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Query};
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::policy::Level;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// Texts by field key.
    Typed(Vec<(String, String)>),
    /// A slot's whole value; null for "inherit". A mask in it keeps the stored secret.
    Json(Value),
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub slot: Slot,
    /// The topics that the level is above.
    pub area: Area,
    pub wanted: Wanted,
    /// Whether reading the topic's value may give its bundle an owner.
    pub wake: bool,
    /// The levels to offer: those of the page that the change began on.
    pub(super) widest_start: Level,
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

impl Draft {
    /// `area` may be narrower than the level, as a topic is for its namespace.
    pub fn new(slot: Slot, area: Area, wanted: Wanted) -> Result<Self, Error> {
        if let Some(why) = slot.why_absent() {
            return Err(invalid(why));
        }
        let widest_start = first_level(&area);
        let area = match (slot.level, area.namespace(), &area) {
            (Level::Broker, ..) => Area::Cluster,
            (Level::Namespace, Some(namespace), _) => Area::Namespace(namespace.clone()),
            (_, _, Area::Topic(topic)) => Area::Topic(topic.base()),
            _ => {
                return Err(invalid(format!(
                    "name the topic or namespace to change {} of",
                    slot.level.value_name()
                )));
            }
        };
        Ok(Self { slot, area, wanted, wake: false, widest_start })
    }

    /// Fields are given as `f.KEY`. Without a `level`, it is the narrowest that there is.
    pub fn from_query(query: &Query) -> Result<Self, Error> {
        let area = Area::of(query)?;
        let level = match query.get("level") {
            None => first_level(&area),
            Some(key) => Level::ALL
                .into_iter()
                .find(|level| level.key() == key)
                .ok_or_else(|| invalid(format!("there is no level `{key}`")))?,
        };
        let policy = catalogue::find(query.get("policy").unwrap_or_default())?;
        let slot =
            Slot { policy, level, subscription: query.get("subscription").map(str::to_owned) };
        let typed = query
            .0
            .iter()
            .filter_map(|(name, text)| Some((name.strip_prefix("f.")?.to_owned(), text.clone())));
        let wanted = match query.get("json") {
            Some(text) => Wanted::parse(text)?,
            None => Wanted::Typed(typed.collect()),
        };
        Ok(Self { wake: query.flag("wake"), ..Self::new(slot, area, wanted)? })
    }

    /// A call like the one that saving would send, for the rights that it needs.
    pub fn sample_write(&self) -> Call {
        let policy = self.slot.policy;
        match (&self.area, policy.namespace) {
            (Area::Topic(topic), _) => {
                Call::on_topic(routes::topic_policy(Method::Post, policy.topic.write), topic)
            }
            (Area::Namespace(name), Some(route)) => {
                Call::on_namespace(routes::namespace_policy(Method::Post, route.write), name)
            }
            _ => Call::new(routes::SET_DYNAMIC),
        }
    }

    /// Whose value it is, within a sentence.
    pub(super) fn place(&self) -> String {
        let scope = if self.slot.level == Level::TopicGlobal { ", for all clusters" } else { "" };
        match (&self.area, &self.slot.subscription) {
            (Area::Topic(topic), Some(name)) => {
                format!("the subscription {name} of {topic}{scope}")
            }
            (Area::Topic(topic), None) => format!("the topic {topic}{scope}"),
            (Area::Namespace(namespace), _) => format!("the namespace {namespace}"),
            (Area::Cluster | Area::Tenants(_), _) => "all brokers".to_owned(),
        }
    }
}

fn first_level(area: &Area) -> Level {
    match area {
        Area::Topic(_) => Level::TopicLocal,
        Area::Namespace(_) => Level::Namespace,
        Area::Cluster | Area::Tenants(_) => Level::Broker,
    }
}

impl Wanted {
    pub fn parse(json: &str) -> Result<Self, Error> {
        serde_json::from_str(json)
            .map(Self::Json)
            .map_err(|error| invalid(format!("the value is not JSON: {error}")))
    }
}
