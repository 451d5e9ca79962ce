//! Finds the way to a topic's broker: its own address, or a service URL. The credentials go only to
//! addresses that the user or the cluster has named.

use super::{Connection, refusal};
use crate::wire::{self, Command};
use pulsarscope_client::api::Api;
use pulsarscope_client::binary::{self, BinaryPort};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::text;
use std::time::Duration;

const MAX_REDIRECTS: usize = 8;
/// How long it is believed that brokers do not answer at their own addresses.
const DETOUR_MS: u64 = 30_000;

/// Whether it may be the binary port that is at fault, and not the topic.
pub fn is_port_failure(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), Unreachable | Timeout | Tls | Unsupported | BadReply | Unauthenticated)
}

/// Of a plain address and one with TLS, either of which can be empty.
fn choose(plain: &str, tls: &str, needs_tls: bool) -> Result<String, Error> {
    let chosen = if needs_tls || plain.is_empty() { tls } else { plain };
    if chosen.is_empty() {
        let why = match plain {
            "" => "the broker has no binary port",
            _ => {
                "the broker has no binary port with TLS, and the credentials are not sent without; to allow that, give a pulsar:// address as service-url"
            }
        };
        return Err(Error::new(ErrorKind::Unsupported, why));
    }
    Ok(chosen.to_owned())
}

impl Connection {
    /// It gives the topic's bundle an owner if it has none, but loads no topic.
    pub async fn to_owner(client: &Client, topic: &TopicName) -> Result<Self, Error> {
        let port = client.binary_port().ok_or_else(binary::no_port)?;
        // A binary lookup that finds no owner would load all the topics in the bundle.
        let lookup = Call::on_topic(routes::LOOKUP, topic).within(Duration::from_secs(15));
        let owner: pulsarscope_client::wire::Lookup = client.get(&Target::Service, &lookup).await?;
        if let Some(service) = &port.service_url {
            return through(client, service, topic).await;
        }
        let now = client.transport().now();
        let detour = lock(&port.detour).clone().filter(|(until, _)| now < *until);
        if let Some((_, service)) = detour {
            return through(client, &service, topic).await;
        }
        let [plain, tls] = [owner.broker_url, owner.broker_url_tls].map(Option::unwrap_or_default);
        let failure = match Self::open(client, &choose(&plain, &tls, port.is_secure)?, None).await {
            Err(error) if error.kind() == ErrorKind::Unreachable => error,
            opened => return opened,
        };
        let Ok(service) = service_of_cluster(client, &port).await else { return Err(failure) };
        let connection = through(client, &service, topic).await.map_err(|_| failure)?;
        *lock(&port.detour) = Some((client.transport().now() + DETOUR_MS, service));
        Ok(connection)
    }
}

/// Connects and shows the credentials, and names no topic.
pub async fn try_port(client: &Client, url: &str) -> Result<(), Error> {
    Connection::open(client, url, None).await.map(drop)
}

/// A broker always owns its heartbeat namespace, so a lookup there assigns nothing.
pub async fn port_of_broker(client: &Client, port: &BinaryPort, id: &str) -> Result<String, Error> {
    let topic = TopicName::from_parts(false, &format!("pulsar/{id}").parse()?, "healthcheck");
    let lookup = Call::on_topic(routes::LOOKUP, &topic).within(Duration::from_secs(5));
    let own: pulsarscope_client::wire::Lookup = client.get(&Target::Service, &lookup).await?;
    let [plain, tls] = [own.broker_url, own.broker_url_tls].map(Option::unwrap_or_default);
    choose(&plain, &tls, port.is_secure)
}

pub async fn service_of_cluster(client: &Client, port: &BinaryPort) -> Result<String, Error> {
    let call = Call::new(routes::CLUSTER).argument(client.cluster().await?);
    let cluster = client.value(&Target::Service, &call).await?;
    choose(
        text(&cluster, "brokerServiceUrl"),
        text(&cluster, "brokerServiceUrlTls"),
        port.is_secure,
    )
}

async fn through(client: &Client, service: &str, topic: &TopicName) -> Result<Connection, Error> {
    let mut failure = binary::no_port();
    for url in binary::service_urls(service)? {
        match Connection::open(client, &url, None).await {
            Ok(first) => return look_up(first, topic).await,
            Err(error) if error.kind() == ErrorKind::Unreachable => failure = error,
            Err(error) => return Err(error),
        }
    }
    Err(failure)
}

async fn look_up(mut asked: Connection, topic: &TopicName) -> Result<Connection, Error> {
    let (client, service, purpose) =
        (asked.client.clone(), asked.url.clone(), format!("look up {topic}"));
    let mut is_authoritative = false;
    for _ in 0..MAX_REDIRECTS {
        let lookup = |request| {
            Command::Lookup(wire::Lookup { topic: topic.to_string(), request, is_authoritative })
        };
        let found = match asked.ask(lookup).await? {
            Command::LookupResponse(found) if found.kind < 2 => found,
            Command::LookupResponse(failed) => {
                return Err(refusal(failed.code, &failed.message, &purpose));
            }
            other => return Err(asked.unexpected(&other, &purpose)),
        };
        let named = match found.is_through_proxy {
            // The proxy chooses how it reaches the broker, and names it in both fields.
            true => choose(&found.url, &found.tls_url, false)?,
            false => choose(&found.url, &found.tls_url, service.starts_with("pulsar+ssl:"))?,
        };
        let beyond = named.split_once("://").map(|(_, address)| address.trim_end_matches('/'));
        let is_owner = found.kind == 1;
        asked = match found.is_through_proxy {
            true => Connection::open(&client, &service, beyond).await?,
            false if named == asked.url => asked,
            false => match Connection::open(&client, &named, None).await {
                // A lone broker often advertises an address that only its own container knows.
                Err(error) if is_owner && error.is_silence() && is_alone(&client).await => asked,
                opened => opened?,
            },
        };
        if is_owner {
            return Ok(asked);
        }
        is_authoritative = found.is_authoritative;
    }
    Err(Error::new(
        ErrorKind::Redirect,
        format!("cannot {purpose}: the brokers redirect in a loop"),
    ))
}

async fn is_alone(client: &Client) -> bool {
    Api(client).brokers().await.is_ok_and(|all| all.len() == 1)
}
