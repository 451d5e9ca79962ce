//! The caller's rights to messages that travel over the binary protocol. No contents are logged.

use super::{Guard, outcome};
use crate::audit::{Entry, Event};
use pulsarscope_client::Error;
use pulsarscope_client::binary::{MessageGuard, SendEnding};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::masking::Mask;

fn demand(role: Role, topic: &TopicName) -> Demand<'_> {
    Demand { role, scope: Scope::Tenant(topic.namespace().tenant()), messages: true }
}

impl Guard {
    /// What is hidden from the caller on a topic.
    pub fn mask(&self, topic: &TopicName) -> Mask {
        let role = self.rights.role(Scope::Tenant(topic.namespace().tenant()));
        Mask::of(&self.console.masks, topic, role.unwrap_or(Role::Viewer))
    }

    /// Why the caller may not use a topic's messages as this role would. Nothing is logged.
    pub fn message_denial(&self, role: Role, topic: &TopicName) -> Option<String> {
        self.rights.check(demand(role, topic)).err()
    }
}

impl MessageGuard for Guard {
    fn admit_read(&self, topic: &TopicName, purpose: &str) -> Result<Mask, Error> {
        let demand = demand(Role::Viewer, topic);
        self.require(demand, purpose)?;
        let entry = self.entry(Event::Messages, purpose.to_owned(), demand.scope);
        self.record(&entry, "no message is shown")?;
        Ok(self.mask(topic))
    }

    fn admit_send(&self, topic: &TopicName, purpose: &str) -> Result<Box<dyn SendEnding>, Error> {
        let demand = demand(Role::Operator, topic);
        self.require(demand, purpose)?;
        let entry = self.entry(Event::Write, purpose.to_owned(), demand.scope);
        self.record(&entry, "nothing was sent")?;
        let audit = self.console.audit.clone();
        Ok(Box::new(move |failure: Option<&Error>| {
            let reason = failure.map(Error::to_string);
            audit.note(Entry { outcome: outcome(failure), reason, ..entry.clone() });
        }))
    }
}
