//! What only pulsarscope's other crates need. It may change in any release.

pub mod access;
pub mod balance;
pub mod bookies;
pub mod brokers;
pub mod colour;
pub mod coverage;
pub mod dead_letters;
pub mod diagnosis;
pub mod functions;
pub mod http;
pub mod input;
pub mod isolation;
pub mod load;
pub mod login;
pub mod masking;
pub mod names_in_text;
pub mod ownership;
pub mod pattern;
pub mod planner;
pub mod probe;
pub mod scalable;
pub mod schema;
pub mod secrets;
pub mod snapshot;
pub mod split;
pub mod stats;
pub mod storage;
pub mod text;
pub mod treemap;
pub mod units;
pub mod unloading;
pub mod version;

pub use crate::bundles::{parse_hash, topic_hash};
pub use crate::names::{Domain, check_part, is_internal_topic, split_partition};

pub mod policy {
    pub mod applied {
        pub use crate::policy::applied::*;
    }
    pub mod catalogue {
        pub use crate::policy::catalogue::*;
    }
    pub mod edit {
        pub use crate::policy::edit::*;
    }
    pub mod failover {
        pub use crate::policy::failover::*;
    }
    pub mod replication {
        pub use crate::policy::replication::*;
    }
    pub mod upgrade {
        pub use crate::policy::upgrade::*;
    }
    pub use crate::policy::catalogue::CATALOGUE;
    pub use crate::policy::explanation::{Finding, LevelReport, Severity, Standing};
    pub use crate::policy::markdown::{escaped as markdown_text, markdown};
    pub use crate::policy::settings::{Reading, Subject, TopicLevels};
    pub use crate::policy::spec::*;
    pub use crate::policy::story::{Labelled, StoryPart, story, story_text, summary};
    pub use crate::policy::validate::{Invalid, over_lower_levels, validate, validate_removal};
    pub use crate::policy::wording::describe;
}
