//! The values that a broker refuses to store.

use crate::reply::refusal;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{Policy, number, validate, validate_removal};
use pulsarscope_core::policy::{Level, Settings};
use serde_json::Value;

pub fn check(
    settings: &Settings,
    policy: &Policy,
    level: Level,
    value: &Value,
) -> Result<(), Response> {
    validate(settings, policy, level, value)
        .map_err(|invalid| refusal(invalid.status, invalid.reason))
}

pub fn check_removal(settings: &Settings, policy: &Policy, level: Level) -> Result<(), Response> {
    validate_removal(settings, policy, level)
        .map_err(|invalid| refusal(invalid.status, invalid.reason))
}

pub fn limits_something(rate: &Value) -> bool {
    number(rate, "dispatchThrottlingRateInMsg") > 0
        || number(rate, "dispatchThrottlingRateInByte") > 0
}
