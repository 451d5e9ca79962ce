//! The bookies. Pulsar names them and their racks; only their own HTTP service tells their state.

use crate::call::Call;
use crate::service_url::base_url;
use crate::transport::{Shared, Transport, bounded, boxed};
use crate::{Client, Error, ErrorKind, Target, routes};
use futures_util::future::{join, join3};
use pulsarscope_core::internal::bookies::{Bookie, BookieState, Bookies, Disk};
use pulsarscope_core::internal::brokers::{host, natural_key};
use pulsarscope_core::internal::http::{Method, Request, Response};
use pulsarscope_core::internal::policy::{field, number, text};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::Duration;

/// In a URL, it stands for each bookie's host.
const HOST: &str = "{host}";
const TIMEOUT: Duration = Duration::from_secs(3);
const AT_ONCE: usize = 8;
/// Any bookie knows of all, so this many are tried.
const TRIED: usize = 3;

pub struct BookieService {
    /// It has none of Pulsar's credentials.
    transport: Shared<dyn Transport>,
    /// Each with the id of its bookie, if that was given.
    urls: Vec<(Option<String>, String)>,
}

type Ids = BTreeMap<String, IgnoredAny>;

impl BookieService {
    /// An entry is `ID=URL`, a URL, or a URL with `{host}` in it.
    pub fn new(entries: &[String], transport: Shared<dyn Transport>) -> Result<Self, Error> {
        let entry = |entry: &String| {
            let named = entry.split_once('=').filter(|(id, _)| !id.contains('/'));
            let (id, url) = named.map_or((None, entry.as_str()), |(id, url)| (Some(id), url));
            base_url(&url.replace(HOST, "bookie"))?;
            Ok((id.map(str::to_owned), url.trim_end_matches('/').to_owned()))
        };
        Ok(Self { transport, urls: entries.iter().map(entry).collect::<Result<_, Error>>()? })
    }

    fn url_of(&self, id: &str, all: &[Bookie]) -> Option<String> {
        let own_host = host(id);
        // The cluster chooses a bookie's id, which must not lead the URL elsewhere.
        let is_plain = own_host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let is_alone = all.iter().filter(|other| host(&other.id) == own_host).count() == 1;
        let named = self.urls.iter().find(|(own, _)| own.as_deref() == Some(id));
        let unnamed = self.urls.iter().filter(|(own, _)| own.is_none() && is_alone && is_plain);
        let mut unnamed = unnamed.map(|(_, url)| url.replace(HOST, own_host));
        named.map(|(_, url)| url.clone()).or_else(|| {
            unnamed.find(|url| url.split('/').nth(2).is_some_and(|there| host(there) == own_host))
        })
    }

    async fn send(&self, url: &str, path: &str) -> Result<Response, Error> {
        let request = Request::new(Method::Get, format!("{url}/api/v1/{path}"));
        self.transport.send(Request { timeout: TIMEOUT, ..request }).await.map_err(|error| {
            Error::new(error.kind(), format!("no bookie's HTTP service answers at {url}"))
        })
    }

    async fn get<T: DeserializeOwned>(&self, url: &str, path: &str) -> Result<T, Error> {
        let reply = self.send(url, path).await?;
        let value = serde_json::from_slice(&reply.body).ok().filter(|_| reply.is_success());
        value.ok_or_else(|| {
            Error::new(ErrorKind::BadReply, format!("{url} does not answer as a bookie does"))
        })
    }

    /// BookKeeper answers 404 both for none and for a failure.
    async fn under_replicated(&self, url: &str) -> Option<usize> {
        let reply = self.send(url, "autorecovery/list_under_replicated_ledger").await.ok()?;
        match reply.status {
            200 => Some(serde_json::from_slice::<Vec<IgnoredAny>>(&reply.body).ok()?.len()),
            _ => reply.body.starts_with(b"No under replicated").then_some(0),
        }
    }

    async fn disk(&self, url: Option<String>) -> Option<Disk> {
        let info: Value = self.get(&url?, "bookie/info").await.ok()?;
        let [free, total] = ["freeSpace", "totalSpace"].map(|key| number(&info, key) as f64);
        (total > 0.0).then_some(Disk { free, total })
    }

    async fn states_at(&self, url: &str, bookies: &mut Bookies) -> Result<(), Error> {
        let (writable, read_only, under_replicated) = join3(
            self.get::<Ids>(url, "bookie/list_bookies?type=rw"),
            self.get::<Ids>(url, "bookie/list_bookies?type=ro"),
            self.under_replicated(url),
        )
        .await;
        let (writable, read_only) = (writable?, read_only?);
        let is_ours = |id: &String| bookies.all.iter().any(|bookie| bookie.id == *id);
        if !writable.keys().chain(read_only.keys()).any(is_ours) {
            let problem = format!("the bookie at {url} knows none of this cluster's bookies");
            return Err(Error::new(ErrorKind::BadReply, problem));
        }
        for bookie in &mut bookies.all {
            bookie.state = match bookie.id.as_str() {
                id if read_only.contains_key(id) => BookieState::ReadOnly,
                id if writable.contains_key(id) => BookieState::Writable,
                _ => BookieState::Gone,
            };
        }
        bookies.under_replicated = under_replicated;
        Ok(())
    }

    async fn fill_in(&self, bookies: &mut Bookies) -> Result<(), Error> {
        let own: Vec<Option<String>> =
            bookies.all.iter().map(|bookie| self.url_of(&bookie.id, &bookies.all)).collect();
        let disks = own.iter().map(|url| boxed(self.disk(url.clone())));
        let disks = bounded(AT_ONCE, disks.collect()).await;
        let answering = own.iter().zip(&disks).filter(|(_, disk)| disk.is_some());
        let given = self.urls.iter().map(|(_, url)| url).filter(|url| !url.contains(HOST));
        let urls = answering.filter_map(|(url, _)| url.as_ref()).chain(given);
        let urls: Vec<String> = urls.chain(own.iter().flatten()).take(TRIED).cloned().collect();
        bookies.all.iter_mut().zip(disks).for_each(|(bookie, disk)| bookie.disk = disk);
        let mut outcome = Err(Error::new(ErrorKind::NotFound, "no bookie URL fits any bookie"));
        for url in urls {
            outcome = self.states_at(&url, bookies).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

/// `configuration` is a broker's.
pub async fn read(
    client: &Client,
    configuration: &BTreeMap<String, String>,
) -> Result<Bookies, Error> {
    let ask = async |route| client.value(&Target::Service, &Call::new(route)).await;
    let (listed, racks) = join(ask(routes::BOOKIES), ask(routes::RACKS)).await;
    let (listed, racks) = (listed?, racks?);
    let bookie = |entry: &Value| {
        let id = text(entry, "bookieId");
        let mut groups = racks.as_object().into_iter().flatten();
        let placed = groups.find_map(|(group, bookies)| Some((group.as_str(), bookies.get(id)?)));
        let (group, about) = placed.unwrap_or(("", &Value::Null));
        Bookie {
            id: id.to_owned(),
            state: BookieState::Unknown,
            group: group.to_owned(),
            rack: text(about, "rack").to_owned(),
            host: text(about, "hostname").to_owned(),
            disk: None,
        }
    };
    let mut all: Vec<Bookie> =
        field(&listed, "bookies").as_array().into_iter().flatten().map(bookie).collect();
    if all.is_empty() {
        return Err(Error::new(ErrorKind::BadReply, "Pulsar lists no bookie"));
    }
    all.sort_by_cached_key(|bookie| natural_key(&bookie.id));
    let setting = |key: &str| configuration.get(key).map(String::as_str);
    let required_racks = setting("bookkeeperClientMinNumRacksPerWriteQuorum")
        .filter(|_| setting("bookkeeperClientEnforceMinNumRacksPerWriteQuorum") == Some("true"))
        .and_then(|racks| racks.parse().ok());
    let mut bookies = Bookies { all, required_racks, ..Bookies::default() };
    bookies.unasked = match &client.neighbours().bookies {
        Some(service) => service.fill_in(&mut bookies).await.err().map(|error| error.to_string()),
        None => Some("that takes their HTTP service; name it with --bookie-url".to_owned()),
    };
    Ok(bookies)
}
