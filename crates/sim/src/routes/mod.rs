//! Reads a request's path, checks the caller's rights and hands it on. It does not share the
//! client's route table, so that each can catch the other's mistakes.

mod brokers;
mod bundles;
mod cursors;
mod functions;
mod grants;
mod namespaces;
mod policies;
mod resource_groups;
mod scalable;
mod schemas;
mod storage;
mod subscriptions;
mod topics;
mod transactions;
mod validation;

pub use functions::normalised;

use crate::Caller;
use crate::cluster::Cluster;
use crate::reply::{Reply, error_page, refusal, require};
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::functions::Kind;
use pulsarscope_core::internal::http::{Method, Query, Request, Response, decode};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::scalable::FIRST_RELEASE;
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use serde_json::Value;

/// One request at one broker.
pub struct Exchange<'a> {
    pub cluster: &'a mut Cluster,
    pub broker: usize,
    pub method: Method,
    pub query: Query,
    pub body: Value,
    caller: &'a Caller,
    path: &'a str,
}

pub fn handle(
    cluster: &mut Cluster,
    broker: usize,
    caller: &Caller,
    request: &Request,
    target: &str,
) -> Response {
    let (path, query) = Query::split(target);
    let segments: Option<Vec<String>> = path.trim_matches('/').split('/').map(decode).collect();
    let body = if request.body.is_empty() {
        Ok(Value::Null)
    } else if let Ok(parts) = multipart::split(&request.body) {
        Ok(parts.into_iter().map(named_value).collect())
    } else if path.ends_with("/antiAffinity") {
        Ok(String::from_utf8_lossy(&request.body).into())
    } else {
        serde_json::from_slice(&request.body)
    };
    let (Some(segments), Ok(body)) = (segments, body) else { return error_page(400) };
    if *caller == Caller::Stranger {
        return error_page(401);
    }
    let mut exchange =
        Exchange { cluster, broker, method: request.method, query, body, caller, path };
    exchange
        .route(&segments.iter().map(String::as_str).collect::<Vec<_>>())
        .unwrap_or_else(|refusal| refusal)
}

/// A file stands as its size.
fn named_value(part: Part) -> (String, Value) {
    let value = match part.content_type {
        _ if part.file_name.is_some() => part.bytes.len().into(),
        "application/json" => serde_json::from_slice(&part.bytes).unwrap_or_default(),
        _ => String::from_utf8_lossy(&part.bytes).into(),
    };
    (part.name, value)
}

impl Exchange<'_> {
    fn route(&mut self, segments: &[&str]) -> Reply {
        let (lookup, name_length, rest) = match segments {
            ["admin", "pulsarscope", "v1", rest @ ..] => {
                return subscriptions::extension(self, rest);
            }
            ["admin", "v3", "transactions", rest @ ..] => return transactions::route(self, rest),
            ["admin", "v3", kind, rest @ ..] => {
                return match Kind::ALL.into_iter().find(|own| own.plural() == *kind) {
                    Some(kind) => functions::route(self, kind, rest),
                    None => self.no_route(),
                };
            }
            ["admin", "v2", "worker", "assignments"] => return functions::assignments(self),
            ["admin", "v2", rest @ ..] => (false, 2, rest),
            ["admin", rest @ ..] => (false, 3, rest),
            ["lookup", "v2", "topic", rest @ ..] => (true, 2, rest),
            ["lookup", "v2", "destination", rest @ ..] => (true, 3, rest),
            _ => return self.no_route(),
        };
        let (area, named, rest) = match rest {
            [
                area @ ("namespaces" | "persistent" | "non-persistent" | "schemas" | "scalable"
                | "segment"),
                rest @ ..,
            ] if rest.len() >= name_length => {
                let (name, rest) = rest.split_at(name_length);
                (*area, name.join("/"), rest)
            }
            _ if lookup || name_length == 3 => return self.no_route(),
            ["tenants" | "namespaces", ..] => return namespaces::tenants(self, rest),
            _ => return brokers::route(self, rest),
        };
        let namespace: NamespaceName =
            named.parse().map_err(|_| refusal(412, "Namespace name is not valid"))?;
        if area == "namespaces" {
            return if lookup {
                self.no_route()
            } else {
                namespaces::route(self, &namespace, rest)
            };
        }
        self.require_tenant_admin(namespace.tenant(), 403)?;
        match rest {
            _ if ["scalable", "segment"].contains(&area) && self.version() < FIRST_RELEASE => {
                self.no_route()
            }
            _ if area == "scalable" && !lookup => scalable::route(self, &namespace, rest),
            [local, rest @ ..] if area == "segment" && lookup => topics::lookup(
                self,
                &TopicName::in_domain(Domain::Segment, &namespace, *local),
                rest,
            ),
            _ if ["scalable", "segment"].contains(&area) => self.no_route(),
            [local, rest @ ..] if area == "schemas" => {
                let local = decode(local).ok_or_else(|| error_page(500))?;
                schemas::route(self, &TopicName::from_parts(true, &namespace, local), rest)
            }
            [] | [_] if self.method == Method::Get && !lookup => {
                topics::list(self, area == "persistent", &namespace, rest.first().copied())
            }
            [local, rest @ ..] => {
                require(!local.contains('/') || name_length == 3, 412, "Topic name is not valid")?;
                let topic = TopicName::from_parts(area == "persistent", &namespace, *local);
                if lookup {
                    topics::lookup(self, &topic, rest)
                } else {
                    topics::route(self, &topic, rest)
                }
            }
            [] => self.no_route(),
        }
    }

    pub fn version(&self) -> Version {
        self.cluster.version(self.broker)
    }

    /// The web server writes no page for a PUT or DELETE.
    pub fn no_route(&self) -> Reply {
        Err(if matches!(self.method, Method::Put | Method::Delete) {
            Response::empty(404)
        } else {
            error_page(404)
        })
    }

    pub fn require_superuser(&self) -> Result<(), Response> {
        require(*self.caller == Caller::Superuser, 401, "This operation requires super-user access")
    }

    pub fn require_tenant_admin(&self, tenant: &str, status: u16) -> Result<(), Response> {
        let admins = self
            .cluster
            .tenants
            .get(tenant)
            .and_then(|tenant| field(tenant, "adminRoles").as_array());
        let allowed = match self.caller {
            Caller::Role(role) => {
                admins.is_some_and(|admins| admins.iter().any(|admin| admin == role))
            }
            caller => *caller == Caller::Superuser,
        };
        require(allowed, status, format!("Unauthorized to act on tenant [{tenant}]"))
    }

    /// Goes on if this is the broker, and otherwise redirects there.
    pub fn at(&self, broker: usize, authoritative: Option<bool>) -> Result<(), Response> {
        if broker == self.broker {
            return Ok(());
        }
        let query = authoritative.map_or_else(
            || self.query.clone(),
            |flag| self.query.clone().with("authoritative", &flag.to_string()),
        );
        let location = Some(format!("{}{}{}", self.cluster.url(broker), self.path, query.suffix()));
        Err(Response { location, ..Response::empty(307) })
    }

    /// The bundle's owner. An unowned bundle gets one, which under the modular manager takes a
    /// redirect to the leader and another to its choice.
    pub fn find_owner(
        &mut self,
        namespace: &NamespaceName,
        range: BundleRange,
    ) -> Result<usize, Response> {
        let modular = self.cluster.load_manager == crate::LoadManager::Modular;
        let unowned = self.cluster.namespace(namespace)?.owner(range).is_none();
        let taker = (modular && self.query.flag("authoritative")).then_some(self.broker);
        if unowned && modular && taker.is_none() {
            self.at(self.cluster.leader(), Some(false))?;
        }
        let owner = self
            .cluster
            .assign(namespace, range, taker)
            .ok_or_else(|| refusal(503, "No broker was available to own the bundle"))?;
        if unowned && modular {
            self.at(owner, Some(true))?;
        }
        Ok(owner)
    }

    /// Goes on only at the owner of a topic's bundle.
    pub fn at_owner(&mut self, topic: &TopicName) -> Result<(), Response> {
        let range = self.cluster.namespace(topic.namespace())?.bundles.range_of(topic);
        let owner = self.find_owner(topic.namespace(), range)?;
        self.at(owner, Some(false))
    }
}
