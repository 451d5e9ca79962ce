//! What someone wants to change.

use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::edit::{Slot, is_compared};
use pulsarscope_core::internal::policy::{Policy, catalogue};
use pulsarscope_core::policy::Level;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_survey::SurveyFilter;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// Texts by field key.
    Typed(Vec<(String, String)>),
    /// A slot's whole value; null for "inherit". A mask in it keeps the stored secret.
    Json(Value),
}

/// It travels as the query string of its form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PolicyChange {
    pub slot: Slot,
    /// The topics that the level is above.
    pub area: SurveyFilter,
    pub wanted: Wanted,
    /// Retention or quotas to change at the same level, in whichever order Pulsar takes.
    pub also: Vec<(&'static Policy, Wanted)>,
    /// Whether reading the topic's value may give its bundle an owner.
    pub wake: bool,
    /// The levels to offer: those of the page that the change began on.
    pub(super) widest_start: Level,
}

impl TryFrom<String> for PolicyChange {
    type Error = Error;

    fn try_from(query: String) -> Result<Self, Error> {
        Self::from_query(&View::parse(&query))
    }
}

impl From<PolicyChange> for String {
    fn from(PolicyChange { slot, area, wanted, also, .. }: PolicyChange) -> Self {
        let mut query = View::default()
            .with(Param::Policy, slot.policy.key)
            .with(Param::Level, slot.level.key())
            .with(Param::Subscription, slot.subscription.as_deref().unwrap_or_default());
        query = match area {
            SurveyFilter::Topic(topic) => query.with(Param::Topic, &topic.to_string()),
            SurveyFilter::Namespace(name) => query.with(Param::Namespace, name.as_str()),
            SurveyFilter::Cluster | SurveyFilter::Tenants(_) => query,
        };
        query = match wanted {
            Wanted::Json(value) => query.with(Param::Json, &value.to_string()),
            Wanted::Typed(typed) => {
                typed.iter().fold(query, |all, (key, text)| all.keeping(Param::Field(key), text))
            }
        };
        for (policy, wanted) in also {
            let whole = Param::Also(policy.key);
            query = match wanted {
                Wanted::Json(value) => query.with(whole, &value.to_string()),
                // It must be named, even with no field.
                Wanted::Typed(typed) => {
                    typed.iter().fold(query.keeping(whole, ""), |all, (key, text)| {
                        all.keeping(Param::Also(&format!("{}.{key}", policy.key)), text)
                    })
                }
            };
        }
        query.suffix().split_off(1)
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

impl PolicyChange {
    /// `area` may be narrower than the level, as a topic is for its namespace.
    pub fn new(slot: Slot, area: SurveyFilter, wanted: Wanted) -> Result<Self, Error> {
        if let Some(why) = slot.why_absent() {
            return Err(invalid(why));
        }
        let widest_start = first_level(&area);
        let area = match (slot.level, area.namespace(), &area) {
            (Level::Broker, ..) => SurveyFilter::Cluster,
            (Level::Namespace, Some(namespace), _) => SurveyFilter::Namespace(namespace.clone()),
            (_, _, SurveyFilter::Topic(topic)) => SurveyFilter::Topic(topic.base()),
            _ => {
                return Err(invalid(format!(
                    "name the topic or namespace to change {} of",
                    slot.level.value_name()
                )));
            }
        };
        Ok(Self { slot, area, wanted, also: Vec::new(), wake: false, widest_start })
    }

    /// Adds to what is changed too. `name` is `POLICY.FIELD`, or else `POLICY` with its whole value
    /// in JSON or with no text, which leaves its fields as they are.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let (key, field) = name.split_once('.').unwrap_or((name, ""));
        let (policy, own) = (catalogue::find(key)?, self.slot.policy);
        if policy == own || !is_compared(policy) || !is_compared(own) {
            return Err(invalid(format!(
                "`{key}` cannot be changed together with `{}`; only retention and the backlog quotas can",
                own.key
            )));
        }
        let earlier = self.also.iter().position(|(other, _)| *other == policy);
        let mut typed = match earlier.map(|index| self.also.remove(index).1) {
            Some(Wanted::Typed(typed)) => typed,
            _ => Vec::new(),
        };
        typed.extend((!field.is_empty()).then(|| (field.to_owned(), text.to_owned())));
        let whole = field.is_empty() && !text.is_empty();
        self.also.push((policy, if whole { Wanted::parse(text)? } else { Wanted::Typed(typed) }));
        self.also.sort_by_key(|(policy, _)| policy.key);
        Ok(())
    }

    /// A change of another policy alone, at the same place.
    pub(super) fn of_other(&self, policy: &'static Policy, wanted: Wanted) -> Self {
        Self {
            slot: Slot { policy, ..self.slot.clone() },
            wanted,
            also: Vec::new(),
            ..self.clone()
        }
    }

    /// Fields are given as `f.KEY`, and what is changed too as `also.NAME`. Without a `level`, it is the narrowest that there is.
    pub fn from_query(query: &View) -> Result<Self, Error> {
        let area = SurveyFilter::of(query.get(Param::Topic), query.get(Param::Namespace))?;
        let level = match query.get(Param::Level) {
            None => first_level(&area),
            Some(key) => Level::ALL
                .into_iter()
                .find(|level| level.key() == key)
                .ok_or_else(|| invalid(format!("there is no level `{key}`")))?,
        };
        let policy = catalogue::find(query.get(Param::Policy).unwrap_or_default())?;
        let slot =
            Slot { policy, level, subscription: query.get(Param::Subscription).map(str::to_owned) };
        let typed = query.params().filter_map(|(param, text)| match param {
            Param::Field(key) => Some((key.to_owned(), text.to_owned())),
            _ => None,
        });
        let wanted = match query.get(Param::Json) {
            Some(text) => Wanted::parse(text)?,
            None => Wanted::Typed(typed.collect()),
        };
        let mut draft = Self { wake: query.flag(Param::Wake), ..Self::new(slot, area, wanted)? };
        for (param, text) in query.params() {
            if let Param::Also(name) = param {
                draft.add(name, text)?;
            }
        }
        Ok(draft)
    }

    /// A call like the one that saving would send, for the rights that it needs.
    pub fn sample_write(&self) -> Call {
        let policy = self.slot.policy;
        match (&self.area, policy.namespace) {
            (SurveyFilter::Topic(topic), _) => {
                let suffix = policy.topic.map_or("", |route| route.write);
                Call::on_topic(routes::topic_policy(Method::Post, suffix), topic)
            }
            (SurveyFilter::Namespace(name), Some(route)) => {
                Call::on_namespace(routes::namespace_policy(Method::Post, route.write), name)
            }
            _ => Call::new(routes::SET_DYNAMIC),
        }
    }

    /// The subject of its step.
    pub(super) fn subject(&self) -> String {
        format!("{} on {}", self.slot.policy.key, self.place())
    }

    /// Whose value it is, within a sentence.
    pub(super) fn place(&self) -> String {
        let scope = if self.slot.level == Level::TopicGlobal { ", for all clusters" } else { "" };
        match (&self.area, &self.slot.subscription) {
            (SurveyFilter::Topic(topic), Some(name)) => {
                format!("the subscription {name} of {topic}{scope}")
            }
            (SurveyFilter::Topic(topic), None) => format!("the topic {topic}{scope}"),
            (SurveyFilter::Namespace(namespace), _) => format!("the namespace {namespace}"),
            (SurveyFilter::Cluster | SurveyFilter::Tenants(_), _) => "all brokers".to_owned(),
        }
    }
}

fn first_level(area: &SurveyFilter) -> Level {
    match area {
        SurveyFilter::Topic(_) => Level::TopicLocal,
        SurveyFilter::Namespace(_) => Level::Namespace,
        SurveyFilter::Cluster | SurveyFilter::Tenants(_) => Level::Broker,
    }
}

impl Wanted {
    pub fn parse(json: &str) -> Result<Self, Error> {
        serde_json::from_str(json)
            .map(Self::Json)
            .map_err(|error| invalid(format!("the value is not JSON: {error}")))
    }
}
