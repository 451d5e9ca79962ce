//! One cluster: its addresses, the credentials, and what they may see.

use super::report::{Check, Lack, Outcome};
use super::{ports, services};
use crate::connecting::connect_among;
use futures_util::future::{join, join_all};
use pulsarscope_client::api::Api;
use pulsarscope_client::capabilities::{Capabilities, Configuration};
use pulsarscope_client::functions::{Workers, is_without_worker};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, bookies};
use pulsarscope_core::internal::http::split_origin;
use pulsarscope_core::internal::login::Login;
use pulsarscope_core::internal::units::plural;
use pulsarscope_files::config::Cluster;

pub const AT_ONCE: usize = 32;
const EVERYTHING: &str = "everything of the cluster";

const SETUP: Lack =
    Lack { missing: EVERYTHING, fix: "correct the address or the file that the table names" };
const ADDRESS: Lack = Lack {
    missing: "Pulsar's admin API at that address",
    fix: "give --admin-url the web port of a broker or proxy, usually 8080, or 8443 with https; a private authority needs ca-file in the configuration",
};
const CREDENTIALS: Lack = Lack {
    missing: EVERYTHING,
    fix: "give a token that Pulsar accepts with --token-file, or other credentials in the configuration",
};
const SUPERUSER: Lack = Lack {
    missing: "owners, traffic, brokers, bookies and the broker level of policies",
    fix: "use the credentials of a role that is among the brokers' superUserRoles",
};
const NAME: Lack = Lack {
    missing: "the brokers, and all that they report",
    fix: "give Pulsar's name for the cluster with --cluster, or as pulsar-name in the configuration",
};
const TENANTS: Lack = Lack {
    missing: "namespaces and topics",
    fix: "name each tenant that the credentials administer with --tenant, or as tenants in the configuration",
};
const BROKER: Lack = Lack {
    missing: "the traffic, backlogs and findings of each broker that does not answer",
    fix: "start it, or open its admin port to this machine, or give its address with --broker-url ID=URL",
};
const REDIRECTS: Lack = Lack {
    missing: "topics that another broker owns, unless the admin URL is a proxy or the only broker",
    fix: "name each broker with --broker-url URL",
};
const BOOKIES: Lack = Lack {
    missing: "the bookies' states and disks",
    fix: "set httpServerEnabled=true on the bookies, and add --bookie-url 'http://{host}:8000' with their httpServerPort",
};
const EXTENSION: Lack = Lack {
    missing: "unloading one subscription without its topic",
    fix: "if you need that, install pulsarscope-broker-extension.nar on every broker, as docs/broker-extension.md says",
};
const WORKER: Lack = Lack {
    missing: "functions, sources and sinks",
    fix: "if you run any, set functionsWorkerEnabled=true on the brokers, or give --admin-url a proxy that leads to the workers",
};

pub async fn check(cluster: &Cluster) -> Vec<Check> {
    let client = match connect_among(cluster, &[], None) {
        Ok(client) => client,
        Err(error) => return vec![Check::failed("connection", error, SETUP)],
    };
    let hosts = hosts_of(cluster.admin_url.as_deref().unwrap_or_default());
    let answers = join_all(hosts.iter().map(|url| release_at(cluster, url))).await;
    let mut checks = Vec::from_iter(
        hosts
            .iter()
            .zip(&answers)
            .map(|(url, answer)| Check::of("admin-url", answering(url, answer), ADDRESS)),
    );
    if checks.iter().all(|check| check.outcome == Outcome::Failed) {
        return checks;
    }
    let capabilities = Capabilities::of(&client);
    let configuration = match capabilities.configuration().await {
        Ok(configuration) => Some(configuration),
        Err(error) if error.kind() == ErrorKind::Forbidden => None,
        Err(error) => {
            checks.push(Check::failed("credentials", error, CREDENTIALS));
            return checks;
        }
    };
    checks.extend(rights(cluster, configuration.as_ref()));
    checks.extend(tenants(&client, &cluster.tenants).await);
    let name = client.cluster().await;
    let brokers = match (&name, &configuration) {
        (Err(error), _) => {
            checks.push(Check::limited("brokers", error, NAME));
            Vec::new()
        }
        (_, None) => {
            checks.extend(given_brokers(cluster).await);
            Vec::new()
        }
        _ => Api(&client).brokers().await.unwrap_or_else(|error| {
            checks.push(Check::failed("brokers", error, NAME));
            Vec::new()
        }),
    };
    let asked = brokers.iter().map(|id| boxed(broker(&client, id)));
    let (asked, ports) =
        join(bounded(AT_ONCE, asked.collect()), ports::check(&client, &brokers)).await;
    checks.extend(asked.into_iter().chain(ports));
    if let Some(configuration) = &configuration {
        checks.push(storage(&client, configuration).await);
    }
    checks.push(match capabilities.has_extension().await {
        Ok(true) => Check::ok("extension", "installed"),
        Ok(false) => Check::limited("extension", "not installed", EXTENSION),
        Err(error) => Check::lacking("extension", Outcome::Untried, error, EXTENSION),
    });
    checks.push(match Workers(&client).assigned().await {
        Ok(_) => Check::ok("functions", "a worker answers"),
        Err(error) if is_without_worker(&error) => Check::limited("functions", "no worker", WORKER),
        Err(error) => Check::lacking("functions", Outcome::Untried, error, WORKER),
    });
    if let Some(own) = &cluster.prometheus {
        checks.push(services::prometheus(own, &name.unwrap_or_default()).await);
    }
    checks
}

/// One URL for each host of `http://a:8080,b:8080/path`.
fn hosts_of(url: &str) -> Vec<String> {
    let (origin, path) = split_origin(url.trim()).unwrap_or_default();
    let (scheme, hosts) = origin.split_once("://").unwrap_or_default();
    hosts.split(',').map(|host| format!("{scheme}://{}{path}", host.trim())).collect()
}

/// A client of its own has no other host to fall back on.
async fn release_at(cluster: &Cluster, url: &str) -> anyhow::Result<String> {
    let alone = Cluster { admin_url: Some(url.to_owned()), ..cluster.clone() };
    Ok(Api(&connect_among(&alone, &[], None)?).version(&Target::Service).await?)
}

fn answering(url: &str, answer: &anyhow::Result<String>) -> Result<String, String> {
    let is_refusal =
        |error: &Error| [ErrorKind::Unauthenticated, ErrorKind::Forbidden].contains(&error.kind());
    match answer {
        Ok(release) if release.starts_with(|c: char| c.is_ascii_digit()) && release.len() < 100 => {
            Ok(format!("{url} is Pulsar {release}"))
        }
        Ok(_) => Err(format!("{url} does not answer as Pulsar does")),
        Err(error) if error.downcast_ref().is_some_and(is_refusal) => Ok(format!("{url} answers")),
        Err(error) if error.to_string().contains(url) => Err(error.to_string()),
        Err(error) => Err(format!("{url}: {error}")),
    }
}

/// Only a superuser can read `configuration`.
fn rights(cluster: &Cluster, configuration: Option<&Configuration>) -> [Check; 2] {
    let is_off =
        |key: &str| configuration.and_then(|all| all.get(key)).is_some_and(|own| own == "false");
    let credentials = match &cluster.login {
        _ if is_off("authenticationEnabled") => "Pulsar asks for none",
        Login::None if cluster.tls.identity.is_none() => "none; Pulsar lets anonymous callers in",
        Login::None => "the certificate is accepted",
        Login::Basic { .. } => "the password is accepted",
        Login::Token(_) | Login::OAuth2(_) => "the token is accepted",
    };
    let rights = match configuration {
        None => Check::limited("rights", "not a superuser's", SUPERUSER),
        _ if is_off("authorizationEnabled") => Check::ok("rights", "Pulsar permits everything"),
        _ => Check::ok("rights", "a superuser's"),
    };
    [Check::ok("credentials", credentials), rights]
}

async fn tenants(client: &Client, named: &[String]) -> Vec<Check> {
    if named.is_empty() {
        let all = Api(client).tenants().await;
        return vec![Check::of("tenants", all.map(|all| plural(all.len(), "tenant")), TENANTS)];
    }
    let one = async |tenant: &String| {
        let all = Api(client).namespaces(tenant).await;
        let found = all.map(|all| format!("{tenant} has {}", plural(all.len(), "namespace")));
        Check::of("tenants", found, TENANTS)
    };
    bounded(AT_ONCE, named.iter().map(|tenant| boxed(one(tenant))).collect()).await
}

/// For credentials that cannot list the brokers.
async fn given_brokers(cluster: &Cluster) -> Vec<Check> {
    if cluster.broker_urls.is_empty() {
        let why = "only a superuser can list them";
        return vec![Check::lacking("brokers", Outcome::Untried, why, REDIRECTS)];
    }
    let one = async |entry: &String| {
        let named = entry.split_once('=').filter(|(id, _)| !id.contains('/'));
        let url = named.map_or(entry.as_str(), |(_, url)| url);
        Check::of("brokers", answering(url, &release_at(cluster, url).await), REDIRECTS)
    };
    join_all(cluster.broker_urls.iter().map(one)).await
}

async fn broker(client: &Client, id: &str) -> Check {
    match Api(client).ping(id).await {
        Ok(()) => Check::ok("brokers", format!("{id} answers")),
        Err(error) if error.to_string().contains(id) => Check::limited("brokers", error, BROKER),
        Err(error) => Check::limited("brokers", format!("{id}: {error}"), BROKER),
    }
}

async fn storage(client: &Client, configuration: &Configuration) -> Check {
    let read = match bookies::read(client, configuration).await {
        Ok(read) => read,
        Err(error) => return Check::lacking("bookies", Outcome::Untried, error, BOOKIES),
    };
    let all = plural(read.all.len(), "bookie");
    let silent = read.all.iter().filter(|bookie| bookie.disk.is_none());
    match (read.unasked, Vec::from_iter(silent.map(|bookie| bookie.id.as_str())).join(", ")) {
        _ if client.neighbours().bookies.is_none() => Check::limited(
            "bookies",
            format!("{all}, and no address of their HTTP service"),
            BOOKIES,
        ),
        (Some(why), _) => Check::failed("bookies", why, BOOKIES),
        (None, silent) if silent.is_empty() => {
            Check::ok("bookies", format!("{all}, each with its HTTP service"))
        }
        (None, silent) => {
            Check::limited("bookies", format!("no HTTP service answers for {silent}"), BOOKIES)
        }
    }
}
