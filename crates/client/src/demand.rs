//! What a call asks of its caller. It follows from the call's effects, not from its HTTP method.

use crate::call::Call;
use crate::routes::{self, Concern};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use serde_json::Value;

impl Call {
    pub fn demand(&self) -> Demand<'_> {
        let (effects, shadows) = (self.effects(), self.may_make_a_shadow());
        // With `authoritative`, the broker that is asked takes the bundle.
        let places_a_bundle = self.is_on("authoritative");
        let tenant = match self.route.concern {
            Concern::Tenant => self.arguments.first().map(String::as_str),
            Concern::Namespace => self.namespace.as_ref().map(|name| name.tenant()),
            Concern::Cluster | Concern::Shared => None,
        };
        Demand {
            role: match effects.writes {
                true if self.route.administers || shadows => Role::Admin,
                true => Role::Operator,
                false => Role::Viewer,
            },
            scope: match tenant {
                _ if shadows || places_a_bundle => Scope::Cluster,
                Some(tenant) => Scope::Tenant(tenant),
                None if self.route.concern == Concern::Shared => Scope::Shared,
                None => Scope::Cluster,
            },
            messages: effects.reveals,
        }
    }

    /// A topic with this property shows the messages of another, in any tenant. Pulsar reads some
    /// bodies that we cannot, so those count too.
    fn may_make_a_shadow(&self) -> bool {
        let sets_properties =
            [routes::CREATE_TOPIC, routes::CREATE_PARTITIONED, routes::MERGE_TOPIC_PROPERTIES]
                .contains(&self.route);
        sets_properties
            && !self.body.trim_ascii().is_empty()
            && serde_json::from_slice::<Value>(&self.body)
                .map_or(true, |body| body.to_string().contains("PULSAR.SHADOW_SOURCE"))
    }
}
