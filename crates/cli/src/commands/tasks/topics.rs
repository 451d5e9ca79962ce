//! Tasks on a topic as a whole, and on its schema.

use super::Task;
use crate::usage;
use clap::Subcommand;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::text::decode;
use pulsarscope_engine::Request;
use pulsarscope_engine::request::Schema;
use pulsarscope_files::read_limited;
use std::path::{Path, PathBuf};

/// What a broker takes in one request.
const MAX_SCHEMA_BYTES: usize = 1 << 20;

#[derive(Subcommand)]
pub enum TopicTask {
    /// Create a topic without partitions
    Create { topic: TopicName },
    /// Create a topic with partitions
    CreatePartitionedTopic {
        topic: TopicName,
        #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        partitions: u32,
    },
    /// Add partitions to a topic
    UpdatePartitionedTopic {
        topic: TopicName,
        /// How many it is to have in all
        #[arg(long, short, value_name = "N")]
        partitions: u32,
    },
    /// Create the partitions that a topic is declared with, and lacks
    CreateMissedPartitions { topic: TopicName },
    /// Have a broker open a topic
    Load { topic: TopicName },
    /// Compact a topic, and wait until that is done
    Compact { topic: TopicName },
    /// Move a topic's closed ledgers to tiered storage, and wait until that is done
    Offload {
        topic: TopicName,
        /// In a dry run, read its ledgers even if that loads it
        #[arg(long)]
        wake: bool,
    },
    /// Delete a topic, with its partitions if it has any
    #[command(alias = "delete-partitioned-topic")]
    Delete {
        topic: TopicName,
        /// Disconnect its clients
        #[arg(long, short)]
        force: bool,
    },
}

impl Task for TopicTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Create { topic } => Request::CreateTopic { topic, partitions: 0 },
            Self::CreatePartitionedTopic { topic, partitions } => {
                Request::CreateTopic { topic, partitions }
            }
            Self::UpdatePartitionedTopic { topic, partitions } => {
                Request::AddPartitions { topic, total: partitions }
            }
            Self::CreateMissedPartitions { topic } => Request::CreateMissedPartitions { topic },
            Self::Load { topic } => Request::LoadTopic { topic },
            Self::Compact { topic } => Request::Compact { topic },
            Self::Offload { topic, .. } => Request::Offload { topic },
            Self::Delete { topic, force } => Request::DeleteTopic { topic, force },
        })
    }

    fn wakes(&self) -> bool {
        matches!(self, Self::Offload { wake: true, .. })
    }
}

#[derive(Subcommand)]
pub enum SchemaTask {
    /// Add a version of a topic's schema
    Upload {
        topic: TopicName,
        /// It holds {"type": …, "schema": the definition as a string, "properties": {…}}
        #[arg(long, short, value_name = "FILE")]
        filename: PathBuf,
    },
    /// Delete every version of a topic's schema
    Delete { topic: TopicName },
}

fn read_schema(path: &Path) -> Result<Schema, String> {
    let text = decode(&read_limited(path, MAX_SCHEMA_BYTES)?).map_err(|error| error.to_string())?;
    serde_json::from_str(&text).map_err(|error| error.to_string())
}

impl Task for SchemaTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Upload { topic, filename } => {
                let unusable =
                    |problem| usage(format!("cannot use {}: {problem}", filename.display()));
                Request::UploadSchema { topic, schema: read_schema(&filename).map_err(unusable)? }
            }
            Self::Delete { topic } => Request::DeleteSchema { topic },
        })
    }
}
