//! What is left of the shared replies for a caller who is limited to tenants.

use super::Guard;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, parse, routes};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::catalogue;
use serde_json::Value;

/// Besides the policies' defaults, these are needed to place a topic and read its figures.
const SHARED_SETTINGS: [&str; 4] = [
    "clusterName",
    "loadManagerClassName",
    "topicBundleAssignmentStrategy",
    "statsUpdateFrequencyInSecs",
];

/// Drops the broker settings that explain nothing to a tenant.
pub fn keep_shared_settings(settings: &mut Value) {
    if let Value::Object(settings) = settings {
        settings.retain(|key, _| {
            SHARED_SETTINGS.contains(&key.as_str())
                || catalogue::settings().any(|setting| setting.key == key)
        });
    }
}

fn shows_others(call: &Call) -> bool {
    [routes::TENANTS, routes::RUNTIME_CONFIGURATION, routes::DYNAMIC_VALUES].contains(&call.route)
}

impl Guard {
    pub(super) fn narrow(&self, call: &Call, reply: &mut Value) {
        match (self.rights.tenants().filter(|_| shows_others(call)), reply) {
            (Some(own), Value::Array(tenants)) => {
                tenants.retain(|name| own.iter().any(|own| name == own))
            }
            (Some(_), settings) => keep_shared_settings(settings),
            (None, _) => {}
        }
    }

    pub(super) fn narrowed(&self, call: &Call, response: Response) -> Result<Response, Error> {
        if !(shows_others(call) && response.is_success() && self.rights.tenants().is_some()) {
            return Ok(response);
        }
        let mut reply = parse(&response, call)?;
        self.narrow(call, &mut reply);
        Ok(Response { body: reply.to_string().into_bytes(), ..response })
    }
}
