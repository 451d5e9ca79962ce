//! What a change starts from, and the calls that read and write its slot.

use super::{PolicyChange, Wanted};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Readout, Selection, read_namespace, read_topic};
use pulsarscope_client::policy_calls;
use pulsarscope_client::{Client, Error, ErrorKind, Target, Wake, routes};
use pulsarscope_core::internal::policy::edit::{self, Problem};
use pulsarscope_core::internal::policy::replication::{self, Enforcer};
use pulsarscope_core::internal::policy::{
    Policy, Reading, Shape, Subject, applied, field, over_lower_levels,
};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::{Level, NamespacePolicies, Settings};
use pulsarscope_survey::SurveyFilter;
use serde_json::{Map, Value, json};

pub struct PolicyState<'a> {
    client: &'a Client,
    pub draft: &'a PolicyChange,
    /// For the broker level, those of a namespace that sets nothing.
    pub settings: Settings,
    /// With its secrets.
    pub stored: Value,
    pub asleep: bool,
    pub target: Target,
}

impl<'a> PolicyState<'a> {
    pub async fn read(
        client: &'a Client,
        draft: &'a PolicyChange,
        wake: bool,
    ) -> Result<Self, Error> {
        let slot = &draft.slot;
        let selection = Selection { policy: Some(slot.policy), ..Selection::default() };
        let wake = if wake { Wake::IfNeeded } else { Wake::Never };
        let readout = match &draft.area {
            SurveyFilter::Cluster | SurveyFilter::Tenants(_) => Readout::of_brokers(client).await?,
            SurveyFilter::Namespace(namespace) => {
                read_namespace(client, namespace, &selection).await?
            }
            SurveyFilter::Topic(topic) if slot.policy.key != replication::KEY => {
                read_topic(client, topic, wake, &selection).await?
            }
            SurveyFilter::Topic(topic) => {
                match read_namespace(client, topic.namespace(), &selection).await? {
                    shared if shared.settings.enforcer == Enforcer::Broker => {
                        read_topic(client, topic, wake, &selection).await?
                    }
                    mut shared => {
                        // A property outlives its topic, and must be removable then.
                        if draft.wanted != Wanted::Json(Value::Null) {
                            Api(client).is_partitioned(topic).await?;
                        }
                        shared.settings.subject = Subject::Topic(topic.clone());
                        shared
                    }
                }
            }
        };
        if let (Enforcer::Unknown(why), replication::KEY) =
            (&readout.settings.enforcer, slot.policy.key)
        {
            return Err(Error::new(ErrorKind::Server, why.clone()));
        }
        let Readout { settings, asleep, target, .. } = readout;
        let mut state = Self { client, draft, settings, stored: Value::Null, asleep, target };
        if slot.why_unavailable(&state.settings).is_some() {
            state.asleep = false;
        } else if !asleep {
            state.stored = state.read_stored().await?;
            // A subscription that does not exist yet was not among those that were read.
            if slot.is_by_subscription() {
                state.settings = slot.changed(&state.settings, &Value::Null, &state.stored);
            }
        }
        Ok(state)
    }

    /// The same place, for retention or a quota. Their values were read along with this one's.
    pub fn beside<'b>(&'b self, draft: &'b PolicyChange) -> PolicyState<'b> {
        PolicyState {
            client: self.client,
            draft,
            settings: self.settings.clone(),
            stored: self.stored_of(draft.slot.policy),
            asleep: self.asleep,
            target: self.target.clone(),
        }
    }

    pub fn stored_of(&self, policy: &Policy) -> Value {
        let reading = self.settings.reading(policy, self.draft.slot.level).unwrap_or_default();
        reading.value().cloned().unwrap_or_default()
    }

    pub fn is_property(&self) -> bool {
        self.draft.slot.is_property(&self.settings)
    }

    pub async fn read_stored(&self) -> Result<Value, Error> {
        let slot = &self.draft.slot;
        if self.draft.area.namespace().is_some() {
            return policy_calls::read(self.client, &self.target, slot, &self.settings).await;
        }
        let all = self.client.value(&Target::Service, &Call::new(routes::DYNAMIC_VALUES)).await?;
        let own = slot
            .dynamic_settings()
            .filter_map(|setting| Some((setting.key.to_owned(), all.get(setting.key)?.clone())));
        Ok(Reading::of(own.collect::<Map<_, _>>().into()).value().cloned().unwrap_or_default())
    }

    /// What the form begins with: the level's value, or else the one that it would hide.
    pub fn start(&self) -> Value {
        let slot = &self.draft.slot;
        let explanation = slot.explain(&self.settings);
        // Each of its fields is inherited by itself.
        if slot.policy.shape == Shape::AutoScale && slot.level != Level::Broker {
            return over_lower_levels(&self.settings, slot.policy, slot.level, &self.stored);
        }
        let mut below = explanation.levels.into_iter().filter(|report| report.level >= slot.level);
        let ambiguous = self.stored == false && slot.policy.unset_reads_false();
        match slot.level {
            Level::Broker => below.find_map(|report| report.value),
            _ if self.stored.is_null() || ambiguous => below.find_map(|report| report.value),
            _ => Some(self.stored.clone()),
        }
        .unwrap_or_else(|| slot.policy.unset())
    }

    /// The value to store, before it is checked.
    pub fn wanted(&self) -> Result<Value, Vec<Problem>> {
        let slot = &self.draft.slot;
        Ok(match &self.draft.wanted {
            Wanted::Json(given) => {
                let mut value = given.clone();
                if !secrets::unmask(&mut value, &self.stored) {
                    let reason = format!(
                        "the value holds `{}` where no secret is stored to keep",
                        secrets::MASK
                    );
                    return Err(vec![Problem { field: "", reason }]);
                }
                value
            }
            Wanted::Typed(typed) => {
                let start = self.start();
                let mut value = edit::compose(slot, &self.stored, &start, typed)?;
                // What was typed into a field that this Pulsar lacks stays, to be refused.
                for setting in self.settings.lacking_fields(slot.policy) {
                    let untouched = Some(field(&value, setting.field))
                        == setting.read(setting.default).as_ref();
                    if let (true, Some(fields)) = (untouched, value.as_object_mut()) {
                        fields.remove(setting.field);
                    }
                }
                if slot.level == Level::Broker {
                    slot.overrides(&self.stored, &start, &value)
                } else {
                    value
                }
            }
        })
    }

    pub fn writes(&self, value: &Value) -> Vec<Call> {
        let slot = &self.draft.slot;
        if self.draft.area.namespace().is_none() {
            let changed = slot
                .dynamic_settings()
                .filter(|setting| field(value, setting.key) != field(&self.stored, setting.key));
            let write = |key: &str| match field(value, key).as_str() {
                Some(text) => Call::new(routes::SET_DYNAMIC).argument(key).argument(text),
                None => Call::new(routes::DELETE_DYNAMIC).argument(key),
            };
            return changed.map(|setting| write(setting.key)).collect();
        }
        policy_calls::write(slot, &self.settings, value).into_iter().collect()
    }

    /// All that the draft would replace, as the user may see it.
    pub fn shown(&self) -> String {
        let others =
            self.draft.also.iter().map(|(policy, _)| format!(" {}", self.stored_of(policy)));
        secrets::masked(&self.stored).to_string() + &others.collect::<String>()
    }

    /// Whether writing `value` would store nothing new. A topic's false may be no value at all.
    pub fn holds(&self, value: &Value) -> bool {
        let slot = &self.draft.slot;
        let ambiguous = *value == false && slot.level.is_topic() && slot.policy.unset_reads_false();
        let same_set =
            value.is_array() && applied::same(&self.settings, slot.policy, value, &self.stored);
        !ambiguous && (same_set || self.as_read_back(value) == self.stored)
    }

    /// A namespace keeps some values as no value.
    pub fn as_read_back(&self, value: &Value) -> Value {
        let slot = &self.draft.slot;
        if slot.level != Level::Namespace || self.is_property() {
            return value.clone();
        }
        let cluster = self.settings.cluster.as_deref();
        let alone = NamespacePolicies::unmasked(json!({})).with(
            slot.policy,
            cluster.unwrap_or_default(),
            Some(value.clone()),
        );
        alone.stored(slot.policy, cluster)
    }
}
