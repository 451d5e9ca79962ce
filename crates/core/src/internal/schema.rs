//! Pulsar's schemas.

/// Pulsar's schema types, each at its number in the protocol.
pub const TYPES: [&str; 21] = [
    "BYTES",
    "STRING",
    "JSON",
    "PROTOBUF",
    "AVRO",
    "BOOLEAN",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FLOAT",
    "DOUBLE",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "KEY_VALUE",
    "INSTANT",
    "LOCAL_DATE",
    "LOCAL_TIME",
    "LOCAL_DATE_TIME",
    "PROTOBUF_NATIVE",
];

/// Those whose definition is JSON.
pub const DEFINED_TYPES: [&str; 4] = ["AVRO", "JSON", "PROTOBUF", "PROTOBUF_NATIVE"];
