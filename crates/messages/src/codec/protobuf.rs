//! Protocol Buffers, by a descriptor from the topic's schema or from the user.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message as _;
pub use prost_reflect::MessageDescriptor;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto};
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, SerializeOptions};
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver};
use pulsarscope_core::internal::policy::{number, text};
use pulsarscope_core::internal::units::short_list;
use serde_json::Value;

const FILE_NAME: &str = "given.proto";
/// The parser of `.proto` files recurses.
const MOST_NESTED: usize = 32;

pub fn decode(kind: &MessageDescriptor, payload: &[u8]) -> Result<String, String> {
    let message = DynamicMessage::decode(kind.clone(), payload);
    as_json(&message.map_err(|error| format!("it is no {}: {error}", kind.full_name()))?)
}

fn as_json(message: &DynamicMessage) -> Result<String, String> {
    let options = SerializeOptions::new()
        .stringify_64_bit_integers(false)
        .use_proto_field_name(true)
        .skip_default_fields(false);
    let mut json = serde_json::Serializer::new(Vec::new());
    message.serialize_with_options(&mut json, &options).map_err(|error| error.to_string())?;
    String::from_utf8(json.into_inner()).map_err(|error| error.to_string())
}

pub fn encode(kind: &MessageDescriptor, json: &str) -> Result<Vec<u8>, String> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let message = DynamicMessage::deserialize(kind.clone(), &mut parser);
    let message = message.and_then(|own| parser.end().map(|()| own));
    Ok(message
        .map_err(|error| format!("this is no {}: {error}", kind.full_name()))?
        .encode_to_vec())
}

pub fn example(kind: &MessageDescriptor) -> String {
    as_json(&filled(kind, 3)).unwrap_or_default()
}

/// With the fields that are shown only once they are set.
fn filled(kind: &MessageDescriptor, depth: usize) -> DynamicMessage {
    let mut message = DynamicMessage::new(kind.clone());
    for field in kind.fields().take(50).filter(|own| own.supports_presence() && !own.is_list()) {
        let value = match field.kind() {
            Kind::Message(inner) if depth == 0 || inner.package_name() == "google.protobuf" => {
                continue;
            }
            Kind::Message(inner) => prost_reflect::Value::Message(filled(&inner, depth - 1)),
            _ => prost_reflect::Value::default_value_for_field(&field),
        };
        drop(message.try_set_field(&field, value));
    }
    message
}

pub(super) fn of_native_schema(data: &[u8]) -> Result<MessageDescriptor, String> {
    let schema: Value = serde_json::from_slice(data).unwrap_or_default();
    let set = STANDARD.decode(text(&schema, "fileDescriptorSet")).unwrap_or_default();
    of_descriptor_set(&set, text(&schema, "rootMessageTypeName"))
        .map_err(|why| format!("its schema cannot be used: {why}"))
}

/// Java's PROTOBUF type lists the numbers of a message's own fields only, so nested ones stay bytes.
pub(super) fn of_parsing_info(info: Option<String>) -> Result<MessageDescriptor, String> {
    let lacking =
        || "its schema has no field numbers; give its .proto file or descriptor".to_owned();
    let listed: Vec<Value> =
        info.and_then(|own| serde_json::from_str(&own).ok()).ok_or_else(lacking)?;
    let field = |own: &Value| {
        let kind = match text(own, "type") {
            "MESSAGE" => Type::Bytes,
            "ENUM" => Type::Int32,
            name => {
                Type::from_str_name(&format!("TYPE_{name}")).filter(|own| *own != Type::Group)?
            }
        };
        let is_repeated = text(own, "label") == "LABEL_REPEATED";
        Some(FieldDescriptorProto {
            name: Some(text(own, "name").to_owned()),
            number: number(own, "number").try_into().ok(),
            label: Some(if is_repeated { Label::Repeated } else { Label::Optional }.into()),
            r#type: Some(kind.into()),
            ..FieldDescriptorProto::default()
        })
    };
    let field = listed.iter().filter_map(field).collect();
    let file = FileDescriptorProto {
        name: Some(FILE_NAME.to_owned()),
        syntax: Some("proto3".to_owned()),
        message_type: vec![DescriptorProto {
            name: Some("Value".to_owned()),
            field,
            ..Default::default()
        }],
        ..FileDescriptorProto::default()
    };
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_proto(file).map_err(|_| lacking())?;
    chosen(&pool, "")
}

/// As `protoc --include_imports --descriptor_set_out` writes it. `name` can be empty if it has one
/// message only.
pub fn of_descriptor_set(set: &[u8], name: &str) -> Result<MessageDescriptor, String> {
    let pool =
        DescriptorPool::decode(set).map_err(|error| format!("it is no descriptor set: {error}"))?;
    chosen(&pool, name)
}

/// A descriptor set, or else a `.proto` file.
pub fn of_file(bytes: &[u8], name: &str) -> Result<MessageDescriptor, String> {
    match DescriptorPool::decode(bytes) {
        Ok(pool) => chosen(&pool, name),
        Err(_) => of_source(
            &pulsarscope_core::internal::text::decode(bytes).map_err(|error| error.to_string())?,
            name,
        ),
    }
}

/// It can import Google's own types and nothing else.
pub fn of_source(source: &str, name: &str) -> Result<MessageDescriptor, String> {
    let mut depth = 0_usize;
    for c in source.chars() {
        depth = if "{[<".contains(c) {
            depth + 1
        } else {
            depth.saturating_sub("}]>".contains(c).into())
        };
        if depth > MOST_NESTED {
            return Err(format!("it is nested more than {MOST_NESTED} deep"));
        }
    }
    let mut files = ChainFileResolver::new();
    files.add(Given(source.to_owned()));
    files.add(GoogleFileResolver::new());
    let mut compiler = protox::Compiler::with_file_resolver(files);
    // Only the debugging form has the line.
    compiler
        .open_file(FILE_NAME)
        .map_err(|error| format!("{error:?}").replace(&format!("{FILE_NAME}:"), "at "))?;
    chosen(&compiler.descriptor_pool(), name)
}

struct Given(String);

impl FileResolver for Given {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        match name == FILE_NAME {
            true => File::from_source(name, &self.0),
            false => Err(protox::Error::file_not_found(name)),
        }
    }
}

fn chosen(pool: &DescriptorPool, name: &str) -> Result<MessageDescriptor, String> {
    if let Some(named) = pool.get_message_by_name(name) {
        return Ok(named);
    }
    let is_own =
        |own: &MessageDescriptor| own.package_name() != "google.protobuf" && !own.is_map_entry();
    let all: Vec<MessageDescriptor> = pool.all_messages().filter(is_own).collect();
    let fits = |own: &&MessageDescriptor| match name {
        "" => own.parent_message().is_none(),
        _ => own.name() == name,
    };
    match Vec::from_iter(all.iter().filter(fits)).as_slice() {
        [only] => Ok((*only).clone()),
        _ if all.is_empty() => Err("it defines no message".to_owned()),
        _ => {
            let names = Vec::from_iter(all.iter().map(|own| own.full_name().to_owned()));
            Err(format!("name the message type, one of {}", short_list(&names)))
        }
    }
}
