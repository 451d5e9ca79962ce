//! What the fuzzer feeds to each of our own parsers. `seeds/` has a valid input or more for each.

use pulsarscope_client::call::Call;
use pulsarscope_client::figures;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::text::indented_json;
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use pulsarscope_files::{config, snapshot};
use pulsarscope_messages::codec::{Codec, TYPES, Value};
use pulsarscope_messages::expression::Expression;
use pulsarscope_messages::stored::{self, Chunks};
use pulsarscope_messages::wire::{self, Content, Frame, Property};
use pulsarscope_messages::{Entry, avro, json};

pub struct Target {
    pub name: &'static str,
    /// Whether the parser took the input.
    pub run: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 11] = [
    Target { name: "names", run: names },
    Target { name: "paths", run: paths },
    Target { name: "configuration", run: |input| config::parse(input, "".as_ref()).is_ok() },
    Target {
        name: "policy-files",
        run: |input| BrokerConfig::parse(input).is_ok() | NamespacePolicies::parse(input).is_ok(),
    },
    Target { name: "snapshots", run: snapshots },
    Target { name: "figures", run: |input| figures::parse(input).is_ok() },
    Target { name: "batches", run: batches },
    Target { name: "avro", run: avro },
    Target { name: "frames", run: frames },
    Target { name: "payloads", run: payloads },
    Target {
        name: "expressions",
        run: |input| Expression::parse(&String::from_utf8_lossy(input)).is_ok(),
    },
];

fn names(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let topic = text
        .parse::<TopicName>()
        .inspect(|topic| assert_eq!(topic.to_string().parse().as_ref(), Ok(topic)));
    topic.is_ok() | text.parse::<NamespaceName>().is_ok() | text.parse::<BundleRange>().is_ok()
}

/// The path that is forwarded must be judged as the one that came was.
fn paths(input: &[u8]) -> bool {
    let target = String::from_utf8_lossy(input);
    let calls = [Method::Get, Method::Put, Method::Post, Method::Delete]
        .map(|method| Call::parse(method, &target));
    // For some names that route is refused, and so not forwarded.
    let is_sent =
        |call: &&Call| call.route.suffix != "autoSubscriptionCreation" || call.path().is_ok();
    let forwarded = calls.iter().flatten().filter(is_sent).inspect(|call| {
        assert_eq!(
            call.path().and_then(|path| Call::parse(call.route.method, &path)).as_ref(),
            Ok(*call)
        );
    });
    forwarded.count() > 0
}

fn snapshots(input: &[u8]) -> bool {
    let read = snapshot::read(input);
    read.inspect(|taken| {
        assert_eq!(
            snapshot::write(taken).and_then(|file| snapshot::read(&file)).as_ref(),
            Ok(taken)
        )
    })
    .is_ok()
}

/// A line of text, then bytes.
fn halves(input: &[u8]) -> (String, &[u8]) {
    let mut halves = input.splitn(2, |byte| *byte == b'\n');
    (
        String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned(),
        halves.next().unwrap_or_default(),
    )
}

fn batches(input: &[u8]) -> bool {
    let (headers, body) = halves(input);
    let header = |pair: &str| {
        pair.split_once('=').map(|(name, value)| (format!("x-pulsar-{name}"), value.to_owned()))
    };
    Entry::read(&headers.split(' ').filter_map(header).collect::<Vec<_>>(), body).caveat.is_none()
}

fn avro(input: &[u8]) -> bool {
    let (schema, bytes) = halves(input);
    indented_json(&schema);
    serde_json::from_str(&schema).is_ok_and(|schema| {
        avro::decode(&schema, bytes).is_ok_and(|json| indented_json(&json).is_some())
    })
}

/// From a socket's bytes to messages. The seeds have no checksum, which would stop most damage early.
fn frames(input: &[u8]) -> bool {
    let (mut buffer, mut chunks, mut entries) = (input.into(), Chunks::default(), Vec::new());
    while let Ok(Some(frame)) = Frame::take(&mut buffer) {
        match Content::parse(&frame.rest) {
            Ok(content) if Chunks::is_chunk(&content.metadata) => {
                entries.extend(chunks.add(Position::EARLIEST, content))
            }
            Ok(content) => entries.push(stored::Entry::unpack(Position::EARLIEST, content)),
            Err(_) => {}
        }
    }
    buffer.is_empty() && !entries.is_empty() && entries.iter().all(|entry| entry.problem.is_none())
}

/// A line with a schema's type and its definition, then a payload. What is decoded must be JSON.
fn payloads(input: &[u8]) -> bool {
    let (schema, payload) = halves(input);
    let (kind, data) = schema.split_once(' ').unwrap_or((&schema, ""));
    let kind = TYPES.iter().position(|own| *own == kind).unwrap_or(0) as i32;
    let data = data.strip_prefix("0x").and_then(avro::unhex).unwrap_or(data.into());
    let properties = vec![
        Property::new("key.schema.type", "INT32"),
        Property::new("value.schema.type", "STRING"),
    ];
    let codec = Codec::of(&wire::Schema { name: String::new(), data, kind, properties });
    drop(codec.encode(&codec.example(0)));
    match codec.decode(payload, None, None) {
        Value::Json(decoded) => {
            assert!(json::is_valid(&decoded), "{decoded}");
            codec.encode(&decoded).is_ok()
        }
        other => matches!(other, Value::Text(_)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_seed_is_valid_and_no_small_damage_panics() {
        let mut random = fastrand::Rng::with_seed(7);
        for target in super::TARGETS {
            let seeds: Vec<_> = std::fs::read_dir(format!("seeds/{}", target.name))
                .unwrap()
                .map(|file| std::fs::read(file.unwrap().path()).unwrap())
                .collect();
            assert!(
                !seeds.is_empty() && seeds.iter().all(|seed| (target.run)(seed)),
                "{}",
                target.name
            );
            for mut input in seeds.iter().cycle().take(300).cloned() {
                let at = random.usize(..input.len());
                match random.u8(..3) {
                    0 => input[at] = random.u8(..),
                    1 => input.truncate(at),
                    _ => input.rotate_left(at),
                }
                (target.run)(&input);
            }
        }
    }
}
