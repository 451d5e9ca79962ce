//! What Pulsar's terms mean, for whoever meets one at the head of a column.

use pulsarscope_protocol::screen::Block;

/// Only titles that mean the same in every table.
fn meaning(title: &str) -> &'static str {
    match title {
        "Backlog" => "Entries that wait to be acknowledged. One entry can be a batch of messages.",
        "Bookie" => "A server that stores messages on disk.",
        "Broker" | "Brokers" => {
            "The servers that clients connect to. Each topic or partition is on one at a time."
        }
        "Bundle" | "Bundles" | "Bundles owned" => {
            "A bundle is a share of a namespace's topics. One broker owns it at a time."
        }
        "Cursor" => "The stored position of a subscription, a replicator or compaction.",
        "Direct" => "How much of the memory for messages in passing is in use.",
        "Ensemble, write, ack" => {
            "Over how many bookies a ledger is spread, how many get each entry, and how many must confirm it."
        }
        "Entries" => "What the bookies store. One entry is a message, or a batch of them.",
        "Hash ranges" => "The share of the keys that goes to this consumer.",
        "Heap" => "How much of Java's own memory is in use.",
        "Instance" | "Instances" => "The copies of a function that share its work.",
        "Ledger" | "Ledgers" => {
            "A ledger is a stretch of a topic's entries. It is deleted only as a whole."
        }
        "Namespace" | "Namespaces" => "A namespace is a group of topics with the same policies.",
        "Partition" | "Partitions" => "The parts of a topic, which can be on different brokers.",
        "Permits" => {
            "How many more messages the consumer has asked for. With none, it gets nothing."
        }
        "Quota full" => "When the backlog reaches its quota, at the present pace.",
        "Subscription" => "A named position in a topic. Its consumers share the messages.",
        "Tenant" => "A team or customer, with its own namespaces.",
        "Trend" => "How many entries a second the backlog gains or loses.",
        "Unacked" | "Unacknowledged" => {
            "Messages that consumers were given and have not yet confirmed."
        }
        _ => "",
    }
}

pub fn explain(blocks: &mut [Block]) {
    for block in blocks {
        match block {
            Block::Group { blocks, .. } => explain(blocks),
            Block::Table(table) => {
                table
                    .columns
                    .iter_mut()
                    .for_each(|own| own.meaning = meaning(&own.title).to_owned());
            }
            _ => {}
        }
    }
}
