//! The brokers: their names, their health, their isolation policies and their dynamic settings.

mod health;
mod isolation;
mod names;
mod setting_kind;
mod settings;

pub(crate) use health::{check_health, health_call, take_health};
pub use isolation::{FAILOVER_PARAMETERS, isolation_policies};
pub(crate) use isolation::{delete_isolation, set_isolation};
pub use names::broker_names;
pub use setting_kind::SettingKind;
pub use settings::policy_of_setting;
pub(crate) use settings::{remove_setting, set_setting};
