//! What only Pulsar 5's scalable topics can do. The commands under `topics` take them too.

use super::Task;
use clap::{Subcommand, ValueEnum};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::{NameError, TopicName};
use pulsarscope_engine::Request;
use pulsarscope_engine::request::{Subscription, SubscriptionType};

/// As in pulsar-admin, a name without a domain is a scalable topic's here.
pub fn name(text: &str) -> Result<TopicName, NameError> {
    let topic: TopicName = text.parse()?;
    Ok(match text.contains("://") {
        true => topic,
        false => TopicName::in_domain(Domain::Scalable, topic.namespace(), topic.local_name()),
    })
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    /// Its consumers keep each key's order
    Stream,
    /// Its consumers share the work in any order
    Queue,
}

#[derive(Subcommand)]
pub enum ScalableTask {
    /// Create a scalable topic
    Create {
        #[arg(value_parser = name)]
        topic: TopicName,
        #[arg(long, short, value_name = "N", default_value_t = 1)]
        segments: u32,
    },
    /// Seal a segment, and give its keys to two new ones
    SplitSegment {
        #[arg(value_parser = name)]
        topic: TopicName,
        #[arg(long, short, value_name = "ID")]
        segment_id: u32,
    },
    /// Seal two neighbouring segments, and give their keys to a new one
    MergeSegments {
        #[arg(value_parser = name)]
        topic: TopicName,
        #[arg(long, value_name = "ID")]
        segment_id_1: u32,
        #[arg(long, value_name = "ID")]
        segment_id_2: u32,
    },
    /// Create a subscription on the active segments
    CreateSubscription {
        #[arg(value_parser = name)]
        topic: TopicName,
        #[arg(long, short, value_name = "NAME", allow_hyphen_values = true)]
        subscription: String,
        #[arg(long = "type", value_enum, ignore_case = true, default_value = "stream")]
        kind: Kind,
    },
}

impl Task for ScalableTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Create { topic, segments } => Request::CreateScalableTopic { topic, segments },
            Self::SplitSegment { topic, segment_id } => {
                Request::SplitSegment { topic, segment: segment_id }
            }
            Self::MergeSegments { topic, segment_id_1, segment_id_2 } => {
                Request::MergeSegments { topic, segments: [segment_id_1, segment_id_2] }
            }
            Self::CreateSubscription { topic, subscription, kind } => {
                Request::CreateScalableSubscription {
                    subscription: Subscription { topic, name: subscription },
                    kind: match kind {
                        Kind::Stream => SubscriptionType::Stream,
                        Kind::Queue => SubscriptionType::Queue,
                    },
                }
            }
        })
    }
}
