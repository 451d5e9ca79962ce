//! Pulsar's commands. Each one's number is both its type and its field.

use super::{MessageId, Schema};
use bytes::Bytes;
use prost::Message as _;

/// Some of Pulsar's `ServerError`.
pub mod code {
    pub const UNKNOWN: i32 = 0;
    pub const PERSISTENCE: i32 = 2;
    pub const AUTHENTICATION: i32 = 3;
    pub const AUTHORIZATION: i32 = 4;
    pub const SERVICE_NOT_READY: i32 = 6;
    pub const TOPIC_NOT_FOUND: i32 = 11;
    pub const SUBSCRIPTION_NOT_FOUND: i32 = 12;
    pub const TOO_MANY_REQUESTS: i32 = 14;
    pub const INCOMPATIBLE_SCHEMA: i32 = 18;
}

macro_rules! messages {
    ($($item:item)*) => { $(#[derive(Clone, PartialEq, prost::Message)] $item)* };
}

messages! {
    pub struct Connect {
        #[prost(string, required, tag = "1")] pub client_version: String,
        #[prost(bytes = "vec", optional, tag = "3")] pub auth_data: Option<Vec<u8>>,
        #[prost(int32, tag = "4")] pub protocol_version: i32,
        #[prost(string, optional, tag = "5")] pub auth_method: Option<String>,
        #[prost(string, optional, tag = "6")] pub proxy_to_broker: Option<String>,
    }

    pub struct Connected {
        #[prost(string, required, tag = "1")] pub server_version: String,
        #[prost(uint32, optional, tag = "3")] pub max_message_size: Option<u32>,
    }

    pub struct Subscribe {
        #[prost(string, required, tag = "1")] pub topic: String,
        #[prost(string, required, tag = "2")] pub subscription: String,
        /// 0 is Exclusive.
        #[prost(int32, required, tag = "3")] pub kind: i32,
        #[prost(uint64, required, tag = "4")] pub consumer: u64,
        #[prost(uint64, required, tag = "5")] pub request: u64,
        #[prost(string, tag = "6")] pub consumer_name: String,
        /// Pulsar takes this and the last for true unless they are given.
        #[prost(bool, required, tag = "8")] pub is_durable: bool,
        #[prost(message, optional, tag = "9")] pub start: Option<MessageId>,
        /// For a subscription that is new: 0 is the latest message, and 1 the earliest.
        #[prost(int32, tag = "13")] pub initial_position: i32,
        #[prost(bool, required, tag = "15")] pub creates_topic: bool,
    }

    pub struct Producer {
        #[prost(string, required, tag = "1")] pub topic: String,
        #[prost(uint64, required, tag = "2")] pub producer: u64,
        #[prost(uint64, required, tag = "3")] pub request: u64,
        #[prost(message, optional, tag = "7")] pub schema: Option<Schema>,
    }

    pub struct Publish {
        #[prost(uint64, required, tag = "1")] pub producer: u64,
        #[prost(uint64, required, tag = "2")] pub sequence: u64,
        #[prost(bool, tag = "7")] pub is_chunk: bool,
    }

    pub struct Receipt {
        #[prost(uint64, required, tag = "1")] pub producer: u64,
        #[prost(uint64, required, tag = "2")] pub sequence: u64,
        #[prost(message, optional, tag = "3")] pub id: Option<MessageId>,
    }

    pub struct SendError {
        #[prost(uint64, required, tag = "1")] pub producer: u64,
        #[prost(uint64, required, tag = "2")] pub sequence: u64,
        #[prost(int32, required, tag = "3")] pub code: i32,
        #[prost(string, required, tag = "4")] pub message: String,
    }

    pub struct Delivery {
        #[prost(uint64, required, tag = "1")] pub consumer: u64,
        #[prost(message, required, tag = "2")] pub id: MessageId,
    }

    pub struct Ack {
        #[prost(uint64, required, tag = "1")] pub consumer: u64,
        #[prost(bool, required, tag = "2")] pub is_cumulative: bool,
        #[prost(message, repeated, tag = "3")] pub ids: Vec<MessageId>,
        /// With it, the broker answers.
        #[prost(uint64, optional, tag = "8")] pub request: Option<u64>,
    }

    pub struct AckResponse {
        #[prost(uint64, required, tag = "1")] pub consumer: u64,
        #[prost(int32, optional, tag = "4")] pub code: Option<i32>,
        #[prost(string, tag = "5")] pub message: String,
        #[prost(uint64, tag = "6")] pub request: u64,
    }

    pub struct Flow {
        #[prost(uint64, required, tag = "1")] pub consumer: u64,
        #[prost(uint32, required, tag = "2")] pub permits: u32,
    }

    pub struct Success {
        #[prost(uint64, required, tag = "1")] pub request: u64,
    }

    pub struct Failure {
        #[prost(uint64, required, tag = "1")] pub request: u64,
        #[prost(int32, required, tag = "2")] pub code: i32,
        #[prost(string, required, tag = "3")] pub message: String,
    }

    /// A request that only names a producer or a consumer.
    pub struct About {
        #[prost(uint64, required, tag = "1")] pub client: u64,
        #[prost(uint64, required, tag = "2")] pub request: u64,
    }

    pub struct ProducerSuccess {
        #[prost(uint64, required, tag = "1")] pub request: u64,
        #[prost(string, required, tag = "2")] pub name: String,
    }

    pub struct Empty {}

    pub struct Lookup {
        #[prost(string, required, tag = "1")] pub topic: String,
        #[prost(uint64, required, tag = "2")] pub request: u64,
        #[prost(bool, tag = "3")] pub is_authoritative: bool,
    }

    pub struct LookupResponse {
        #[prost(string, tag = "1")] pub url: String,
        #[prost(string, tag = "2")] pub tls_url: String,
        /// 0 redirects, 1 is the owner, and 2 a failure.
        #[prost(int32, tag = "3")] pub kind: i32,
        #[prost(uint64, required, tag = "4")] pub request: u64,
        #[prost(bool, tag = "5")] pub is_authoritative: bool,
        #[prost(int32, tag = "6")] pub code: i32,
        #[prost(string, tag = "7")] pub message: String,
        #[prost(bool, tag = "8")] pub is_through_proxy: bool,
    }

    pub struct LastId {
        #[prost(message, required, tag = "1")] pub last: MessageId,
        #[prost(uint64, required, tag = "2")] pub request: u64,
        #[prost(message, optional, tag = "3")] pub acknowledged: Option<MessageId>,
    }

    pub struct GetSchema {
        #[prost(uint64, required, tag = "1")] pub request: u64,
        #[prost(string, required, tag = "2")] pub topic: String,
        #[prost(bytes = "bytes", optional, tag = "3")] pub version: Option<Bytes>,
    }

    pub struct SchemaResponse {
        #[prost(uint64, required, tag = "1")] pub request: u64,
        #[prost(int32, optional, tag = "2")] pub code: Option<i32>,
        #[prost(string, tag = "3")] pub message: String,
        #[prost(message, optional, tag = "4")] pub schema: Option<Schema>,
        #[prost(bytes = "bytes", tag = "5")] pub version: Bytes,
    }
}

macro_rules! commands {
    ($($name:ident($body:ty) = $number:literal,)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Command {
            $($name($body),)*
            /// One that needs no answer from us.
            Other,
        }

        impl Command {
            /// Its number, and its own fields.
            pub(super) fn parts(&self) -> (u32, Vec<u8>) {
                match self {
                    $(Self::$name(body) => ($number, body.encode_to_vec()),)*
                    Self::Other => (1, Vec::new()),
                }
            }

            pub(super) fn of(number: u64, fields: Bytes) -> Result<Self, prost::DecodeError> {
                match number {
                    $($number => <$body>::decode(fields).map(Self::$name),)*
                    _ => Ok(Self::Other),
                }
            }
        }
    };
}

commands! {
    Connect(Connect) = 2,
    Connected(Connected) = 3,
    Subscribe(Subscribe) = 4,
    Producer(Producer) = 5,
    Publish(Publish) = 6,
    Receipt(Receipt) = 7,
    SendError(SendError) = 8,
    Delivery(Delivery) = 9,
    Ack(Ack) = 10,
    Flow(Flow) = 11,
    Success(Success) = 13,
    Failure(Failure) = 14,
    CloseProducer(About) = 15,
    CloseConsumer(About) = 16,
    ProducerSuccess(ProducerSuccess) = 17,
    Ping(Empty) = 18,
    Pong(Empty) = 19,
    Lookup(Lookup) = 23,
    LookupResponse(LookupResponse) = 24,
    GetLastId(About) = 29,
    LastId(LastId) = 30,
    GetSchema(GetSchema) = 34,
    SchemaResponse(SchemaResponse) = 35,
    AckResponse(AckResponse) = 38,
}

impl Command {
    /// The request that it answers.
    pub fn answers(&self) -> Option<u64> {
        match self {
            Self::Success(Success { request })
            | Self::Failure(Failure { request, .. })
            | Self::ProducerSuccess(ProducerSuccess { request, .. })
            | Self::LookupResponse(LookupResponse { request, .. })
            | Self::LastId(LastId { request, .. })
            | Self::SchemaResponse(SchemaResponse { request, .. })
            | Self::AckResponse(AckResponse { request, .. }) => Some(*request),
            _ => None,
        }
    }
}
