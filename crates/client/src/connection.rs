//! Reaches a cluster directly: finds its brokers, and follows redirects among them and nowhere else.

use crate::api::ping_call;
use crate::binary::{self, BinaryPort};
use crate::call::Call;
use crate::directory::{Directory, origin_of};
use crate::precautions::Precautions;
use crate::service_url::{base_url, service_urls};
use crate::transport::{BoxFuture, Shared, Transport, bounded, boxed, lock};
use crate::worker_turns::WorkerTurns;
use crate::{CallSender, ClusterOptions, Error, ErrorKind, Target, checked, parse, routes, wire};
use pulsarscope_core::internal::http::{Request, Response};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::Value;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const MAX_REDIRECTS: usize = 8;
const PROBES_AT_ONCE: usize = 128;
/// How long to trust that the service URL, or a broker's own address, does not answer.
const RETRY_AFTER_MS: u64 = 30_000;

/// The pauses before a read's second and third attempt.
const BACKOFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

pub struct Connection {
    transport: Shared<dyn Transport>,
    service_urls: Vec<String>,
    /// Which of them answered last.
    preferred: AtomicUsize,
    directory: Mutex<Directory>,
    setup: ClusterOptions,
    precautions: Shared<Precautions>,
    binary_port: Shared<BinaryPort>,
    /// Held while all brokers are tried, so that calls which fail together share the result.
    probing: futures_util::lock::Mutex<()>,
    worker_turns: WorkerTurns,
}

impl Connection {
    pub fn new(url: &str, transport: Shared<dyn Transport>) -> Result<Self, Error> {
        let service_urls = service_urls(url)?;
        let mut origins = service_urls.iter().filter_map(|url| origin_of(url));
        let directory = Directory {
            service: origins.next().unwrap_or_default(),
            other_services: origins.collect(),
            ..Directory::default()
        };
        let (preferred, setup, precautions, probing) = Default::default();
        let binary_port = BinaryPort { is_secure: directory.is_secure(), ..BinaryPort::default() };
        Ok(Self {
            binary_port: Shared::new(binary_port),
            transport,
            service_urls,
            preferred,
            directory: Mutex::new(directory),
            setup,
            precautions,
            probing,
            worker_turns: WorkerTurns::default(),
        })
    }

    /// Names the cluster, for a token that cannot find out.
    pub fn with_cluster(self, name: Option<&str>) -> Self {
        lock(&self.directory).cluster = name.map(str::to_owned);
        self
    }

    pub fn with_setup(self, setup: ClusterOptions) -> Self {
        Self { setup, ..self }
    }

    /// Names the binary protocol's address, in place of those that the cluster gives.
    pub fn with_service_url(self, url: &str) -> Result<Self, Error> {
        binary::service_urls(url)?;
        let (service_url, is_secure) = (Some(url.to_owned()), self.binary_port.is_secure);
        let binary_port = BinaryPort { service_url, is_secure, ..BinaryPort::default() };
        Ok(Self { binary_port: Shared::new(binary_port), ..self })
    }

    /// Lets the survey use the call that can deadlock a broker.
    pub fn with_owners_in_bulk(self) -> Self {
        Self { precautions: Shared::new(Precautions::with_owners_in_bulk()), ..self }
    }

    /// Makes a broker known: `ID=URL`, or just its URL if that matches its id.
    pub fn with_broker_url(self, entry: &str) -> Result<Self, Error> {
        let (id, url) = entry
            .split_once('=')
            .filter(|(id, _)| !id.contains('/'))
            .map_or((None, entry), |(id, url)| (Some(id), url));
        let url = base_url(url)?;
        let own = origin_of(&url).and_then(|origin| Some(origin.split_once("://")?.1.to_owned()));
        lock(&self.directory)
            .configured
            .insert(id.map(str::to_owned).or(own).unwrap_or_default(), url);
        Ok(self)
    }

    async fn deliver_to(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let notice = || {
            if call.effects().writes {
                self.precautions.notice_write(call, self.transport.now());
            }
        };
        notice();
        let attempt = boxed(self.attempt(target, call));
        let reply = self.worker_turns.take(call, &*self.transport, attempt).await;
        notice();
        reply
    }

    async fn attempt(&self, target: &Target, call: &Call) -> Result<Response, Error> {
        let mut pauses = BACKOFF.iter().filter(|_| call.is_repeatable());
        loop {
            let reply = match target {
                Target::Service => self.ask_service(call).await,
                Target::Broker(id) => self.ask_broker(id, call).await,
            };
            match pauses.next().filter(|_| is_passing(&reply)) {
                Some(pause) => self.transport.sleep(*pause).await,
                None => return reply.inspect(|response| self.learn_from(call, response)),
            }
        }
    }

    fn learn_from(&self, call: &Call, response: &Response) {
        let mut directory = lock(&self.directory);
        let own_brokers =
            call.route == routes::BROKERS && call.arguments.first() == directory.cluster.as_ref();
        if let Some(Ok(ids)) = (own_brokers && response.is_success()).then(|| parse(response, call))
        {
            directory.set_listed(ids);
        }
        if let Some(Ok(owner)) = (call.route == routes::LOOKUP && response.is_success())
            .then(|| parse::<wire::Lookup>(response, call))
        {
            directory.owners.extend(owner.admin_urls().filter_map(origin_of));
        }
    }

    /// While the service URL is silent, as when it names a broker that is down, another answers.
    async fn ask_service(&self, call: &Call) -> Result<Response, Error> {
        let now = self.transport.now();
        let stand_in = lock(&self.directory).stand_in.clone().filter(|(_, until)| now < *until);
        let (first, reply) = match stand_in {
            Some((url, _)) => (url.clone(), self.transport.send(call.request(&url)?).await),
            None => self.send_to_service(call).await?,
        };
        let error = match reply {
            Ok(response) => return self.follow(call, &first, response).await,
            Err(error) if error.is_silence() && call.is_repeatable() => error,
            Err(error) => return Err(error),
        };
        lock(&self.directory).stand_in = None;
        let others = lock(&self.directory).proven_urls();
        for url in others.into_iter().filter(|url| origin_of(url) != origin_of(&first)).take(2) {
            if let Ok(response) = self.transport.send(call.request(&url)?).await {
                lock(&self.directory).stand_in = Some((url.clone(), now + RETRY_AFTER_MS));
                return self.follow(call, &url, response).await;
            }
        }
        Err(error)
    }

    /// Goes on to the service URL's next host while one is silent. Gives the last one that it tried.
    async fn send_to_service(
        &self,
        call: &Call,
    ) -> Result<(String, Result<Response, Error>), Error> {
        let hosts = self.service_urls.iter().enumerate().cycle();
        let hosts =
            hosts.skip(self.preferred.load(Ordering::Relaxed)).take(self.service_urls.len());
        let mut last = None;
        for (index, url) in hosts {
            // Even a write that cannot be sent again leaves the next call to the next host.
            let reply = self.transport.send(call.request(url)?).await;
            let is_silent = reply.as_ref().is_err_and(Error::is_silence);
            let next = (index + usize::from(is_silent)) % self.service_urls.len();
            self.preferred.store(next, Ordering::Relaxed);
            let goes_on = reply.as_ref().is_err_and(|error| may_try_elsewhere(error, call));
            last = Some((url.clone(), reply));
            if !goes_on {
                break;
            }
        }
        last.ok_or_else(|| Error::new(ErrorKind::InvalidInput, "the admin URL names no host"))
    }

    async fn ask_broker(&self, id: &str, call: &Call) -> Result<Response, Error> {
        let is_listed = || lock(&self.directory).listed.iter().any(|listed| listed == id);
        if !is_listed() {
            self.list_brokers().await?;
        }
        let (url, is_proven, alone) = {
            let directory = lock(&self.directory);
            let alone = directory.listed.len() == 1 && !directory.configured.contains_key(id);
            (directory.url_of(id), directory.proven.contains_key(id), alone)
        };
        let not_listed =
            || Error::new(ErrorKind::NotFound, format!("`{id}` is not a broker of this cluster"));
        let url = url.filter(|_| is_listed()).ok_or_else(not_listed)?;
        match () {
            // A lone broker often advertises an address that only its own container knows.
            _ if alone => self.ask_service(call).await,
            _ if is_proven => self.ask_at(id, &url, call).await,
            _ if self.is_proxied() => Err(no_direct_route(id)),
            _ => match self.find_and_ask(id, &url, call).await {
                Err(error) if may_try_elsewhere(&error, call) && self.probe_for_proxy().await => {
                    Err(no_direct_route(id))
                }
                result => result,
            },
        }
    }

    async fn find_and_ask(&self, id: &str, url: &str, call: &Call) -> Result<Response, Error> {
        match self.ask_at(id, url, call).await {
            Err(error) if may_try_elsewhere(&error, call) => {
                let better = self.tls_url(id).await.filter(|better| better != url).ok_or(error)?;
                self.ask_at(id, &better, call).await
            }
            result => result,
        }
    }

    async fn ask_at(&self, id: &str, url: &str, call: &Call) -> Result<Response, Error> {
        let mut response = self.transport.send(call.request(url)?).await?;
        {
            let mut directory = lock(&self.directory);
            directory.proven.insert(id.to_owned(), url.to_owned());
            // The caller knows brokers by their ids, which lack the TLS port.
            if let Some(location) = response.location.as_mut().filter(|_| !call.follows_redirects) {
                *location = directory.with_broker_id(location).unwrap_or_else(|| location.clone());
            }
        }
        self.follow(call, url, response).await
    }

    /// A broker's id holds its plain port. A lookup in its heartbeat namespace, which it always
    /// owns, gives its TLS address.
    async fn tls_url(&self, id: &str) -> Option<String> {
        let is_open =
            |directory: &Directory| directory.is_secure() && !directory.configured.contains_key(id);
        is_open(&lock(&self.directory)).then_some(())?;
        let heartbeat: NamespaceName = format!("pulsar/{id}").parse().ok()?;
        let topic = TopicName::from_parts(false, &heartbeat, "healthcheck");
        let call = Call::on_topic(routes::LOOKUP, &topic).within(ping_call().timeout);
        let owner = self.read_directly::<wire::Lookup>(call).await.unwrap_or_default();
        let directory = lock(&self.directory);
        let named = owner.http_url_tls.and_then(|url| origin_of(&directory.admit(&url)?));
        named.or_else(|| directory.on_service_port(id))
    }

    fn is_proxied(&self) -> bool {
        self.transport.now() < lock(&self.directory).proxied_until
    }

    /// Whether the service URL answers although no broker does at its own address.
    async fn probe_for_proxy(&self) -> bool {
        let _turn = self.probing.lock().await;
        let is_unreached = || lock(&self.directory).proven.is_empty();
        if self.is_proxied() || !is_unreached() {
            return self.is_proxied();
        }
        let (ids, ping) = (lock(&self.directory).listed.clone(), &ping_call());
        let probe = async |id: &String| {
            let url = lock(&self.directory).url_of(id).unwrap_or_default();
            drop(self.find_and_ask(id, &url, ping).await);
        };
        bounded(PROBES_AT_ONCE, ids.iter().map(|id| boxed(probe(id))).collect()).await;
        if is_unreached() && self.ask_service(ping).await.is_ok() {
            lock(&self.directory).proxied_until = self.transport.now() + RETRY_AFTER_MS;
        }
        self.is_proxied()
    }

    async fn follow(
        &self,
        call: &Call,
        base: &str,
        mut response: Response,
    ) -> Result<Response, Error> {
        let mut request = call.request(base)?;
        let mut visited = vec![request.url.clone()];
        let failed = |problem: String| {
            Error::new(ErrorKind::Redirect, format!("cannot {}: {problem}", call.purpose()))
        };
        while call.follows_redirects && (300..400).contains(&response.status) {
            let location = response.location.take().unwrap_or_default();
            // Brokers redirect with 307 and a whole URL. Anything else is some other server.
            let Some(origin) = origin_of(&location).filter(|_| response.status == 307) else {
                let problem = format!(
                    "the server redirects ({}) as no broker does, perhaps to a sign-in page or to https://; check the URL",
                    response.status
                );
                return Err(failed(problem));
            };
            let admit = || lock(&self.directory).admit(&location);
            let listing = if admit().is_none() { self.list_brokers().await } else { Ok(()) };
            let url = admit().ok_or_else(|| {
                let why = listing.err().map(|error| format!(" ({error})")).unwrap_or_default();
                failed(format!("Pulsar redirects to {origin}, which is not a known broker{why}, so the credentials were not sent there; if it is one, add --broker-url {origin}"))
            })?;
            if visited.contains(&url) || visited.len() > MAX_REDIRECTS {
                let path: Vec<String> =
                    visited.iter().chain([&url]).filter_map(|url| origin_of(url)).collect();
                return Err(failed(format!(
                    "the brokers redirect in a loop ({})",
                    path.join(" → ")
                )));
            }
            visited.push(url.clone());
            request = Request { url, ..request };
            response = self.transport.send(request.clone()).await?;
        }
        Ok(response)
    }

    /// For the directory's own needs. It follows no redirect, which could need the directory.
    async fn read_directly<T: serde::de::DeserializeOwned>(&self, call: Call) -> Result<T, Error> {
        let (_, reply) = self.send_to_service(&call).await?;
        let response = reply?;
        parse(&checked(response, &call)?, &call)
    }

    async fn list_brokers(&self) -> Result<(), Error> {
        let ids = self
            .read_directly(Call::new(routes::BROKERS).argument(self.find_cluster().await?))
            .await?;
        lock(&self.directory).set_listed(ids);
        Ok(())
    }

    async fn find_cluster(&self) -> Result<String, Error> {
        if let Some(known) = lock(&self.directory).cluster.clone() {
            return Ok(known);
        }
        let mut names: Vec<String> = self.read_directly(Call::new(routes::CLUSTERS)).await?;
        names.retain(|name| name != "global");
        let name = match names.as_slice() {
            [only] => only.clone(),
            _ => {
                let configuration: Result<Value, Error> =
                    self.read_directly(Call::new(routes::RUNTIME_CONFIGURATION)).await;
                let named = configuration
                    .ok()
                    .and_then(|settings| Some(settings.get("clusterName")?.as_str()?.to_owned()));
                let message = format!(
                    "this token cannot tell which of the clusters [{}] answers; name it with --cluster",
                    names.join(", ")
                );
                named.ok_or_else(|| Error::new(ErrorKind::Forbidden, message))?
            }
        };
        lock(&self.directory).cluster = Some(name.clone());
        Ok(name)
    }
}

/// Whether a failure may well be over in a moment. A 500 with a reason is Pulsar's own verdict.
fn is_passing(reply: &Result<Response, Error>) -> bool {
    match reply {
        Ok(response) if response.status == 500 => !response.body.starts_with(b"{\"reason\""),
        Ok(response) => [429, 502, 503, 504].contains(&response.status),
        Err(error) => error.is_cut_short(),
    }
}

/// After a timeout the broker may have acted, so not every call is sent again.
fn may_try_elsewhere(error: &Error, call: &Call) -> bool {
    error.is_silence() && (error.kind() != ErrorKind::Timeout || call.is_repeatable())
}

fn no_direct_route(id: &str) -> Error {
    Error::new(
        ErrorKind::NoDirectRoute,
        format!(
            "{id} can be reached only through the proxy, which cannot direct this call to one broker"
        ),
    )
}

impl CallSender for Connection {
    fn deliver<'a>(
        &'a self,
        target: &'a Target,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Response, Error>> {
        Box::pin(self.deliver_to(target, call))
    }

    fn transport(&self) -> &dyn Transport {
        &*self.transport
    }

    fn cluster(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(self.find_cluster())
    }

    fn setup(&self) -> BoxFuture<'_, Result<ClusterOptions, Error>> {
        Box::pin(async { Ok(self.setup) })
    }

    fn precautions(&self) -> Option<Shared<Precautions>> {
        Some(self.precautions.clone())
    }

    fn binary_port(&self) -> Option<Shared<BinaryPort>> {
        Some(self.binary_port.clone())
    }
}
