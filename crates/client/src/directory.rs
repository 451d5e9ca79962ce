//! Which addresses are brokers, and so may be sent the credentials.

use pulsarscope_core::internal::brokers::host;
use pulsarscope_core::internal::http::split_origin;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Directory {
    /// The origin of the service URL.
    pub service: String,
    /// Those of its further hosts.
    pub other_services: Vec<String>,
    pub cluster: Option<String>,
    /// The ids in the cluster's last list of brokers.
    pub listed: Vec<String>,
    /// URLs that the user gave, by broker id.
    pub configured: BTreeMap<String, String>,
    /// Origins that the cluster named as a topic's owner. A tenant's token cannot list brokers.
    pub owners: BTreeSet<String>,
    /// The URL at which each broker has answered.
    pub proven: BTreeMap<String, String>,
    /// Only the service URL gets through to the brokers. They are worth another try after this.
    pub proxied_until: u64,
    /// A broker that stands in for a silent service URL, and until when.
    pub stand_in: Option<(String, u64)>,
}

/// `scheme://host:port` in lower case, with the port always given.
pub fn origin_of(url: &str) -> Option<String> {
    let origin = split_origin(url)?.0.to_ascii_lowercase();
    let (scheme, authority) = origin.split_once("://")?;
    let default_port =
        [("http", 80), ("https", 443)].into_iter().find(|(name, _)| *name == scheme)?.1;
    let plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    if authority.is_empty() || authority.starts_with(':') || !authority.chars().all(plain) {
        return None;
    }
    match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((_, port)) => port.parse::<u16>().ok().map(|_| origin.clone()),
        None => Some(format!("{origin}:{default_port}")),
    }
}

impl Directory {
    pub fn is_secure(&self) -> bool {
        self.service.starts_with("https:")
    }

    pub fn set_listed(&mut self, ids: Vec<String>) {
        self.proven.retain(|id, _| ids.contains(id));
        self.listed = ids;
    }

    /// Where a broker is likely to be. Its id holds its plain port, which under TLS is a guess.
    pub fn url_of(&self, id: &str) -> Option<String> {
        match (self.configured.get(id), self.proven.get(id)) {
            (Some(url), _) | (_, Some(url)) => Some(url.clone()),
            _ => origin_of(&format!("{}://{id}", if self.is_secure() { "https" } else { "http" })),
        }
    }

    pub fn proven_urls(&self) -> Vec<String> {
        self.proven.values().cloned().collect()
    }

    /// Brokers on hosts of their own mostly share one TLS port, which the service URL may show.
    pub fn on_service_port(&self, id: &str) -> Option<String> {
        let neighbours = self.listed.iter().filter(|other| host(other) == host(id));
        let port = self.service.rsplit_once(':').filter(|_| neighbours.count() == 1)?.1;
        Some(format!("https://{}:{port}", id.rsplit_once(':')?.0))
    }

    /// A redirect's `Location`, with the id of the broker that is known to answer there.
    pub fn with_broker_id(&self, location: &str) -> Option<String> {
        let (origin, (_, rest)) = (origin_of(location)?, split_origin(location)?);
        let is_there = |(_, url): &(&String, &String)| origin_of(url).as_ref() == Some(&origin);
        let (id, _) = self.proven.iter().find(is_there).filter(|_| self.is_secure())?;
        Some(format!("https://{id}{rest}"))
    }

    /// Where to go for a redirect's `Location`, if that is the service or a known broker.
    pub fn admit(&self, location: &str) -> Option<String> {
        let (origin, (_, rest)) = (origin_of(location)?, split_origin(location)?);
        let (scheme, authority) = origin.split_once("://")?;
        if let Some((_, url)) =
            self.configured.iter().find(|(id, _)| id.eq_ignore_ascii_case(authority))
        {
            return Some(format!("{url}{rest}"));
        }
        // A broker's TLS port is not in its id; there the certificate vouches for the host.
        let is_broker = |id: &String| {
            id.eq_ignore_ascii_case(authority)
                || (scheme == "https" && host(id).eq_ignore_ascii_case(host(authority)))
        };
        let known = self.listed.iter().any(is_broker) || self.owners.contains(&origin);
        let downgrade = self.is_secure() && scheme == "http";
        let is_service = origin == self.service || self.other_services.contains(&origin);
        (is_service || (known && !downgrade)).then(|| format!("{origin}{rest}"))
    }
}
