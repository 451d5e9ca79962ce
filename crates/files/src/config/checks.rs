//! From the file as it is written to a configuration that makes sense.

use super::{Cluster, Config, Gateway, Oidc, SignIn, Token, gateway, history, layout};
use crate::client_conf::is_binary_url;
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::diagnosis::ContactKeys;
use pulsarscope_core::internal::http::split_origin;
use pulsarscope_core::internal::login::{Login, OAuth2, Secret, Tls};
use pulsarscope_core::internal::masking::{Mask, MaskRule};
use pulsarscope_core::internal::units::list;
use std::path::{Path, PathBuf};

/// The keys that lead to what is wrong, and a clause about it.
pub(super) type Problem = (Vec<String>, String);

/// One of the file's tables.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    keys: &'a [&'a str],
    folder: &'a Path,
}

impl Table<'_> {
    pub fn require(
        self,
        holds: bool,
        key: &str,
        problem: impl Into<String>,
    ) -> Result<(), Problem> {
        if holds { Ok(()) } else { Err(self.problem(key, problem)) }
    }

    pub fn problem(self, key: &str, problem: impl Into<String>) -> Problem {
        let keys = self.keys.iter().chain([&key]).filter(|key| !key.is_empty());
        (keys.map(|key| (*key).to_owned()).collect(), problem.into())
    }

    pub fn path(self, path: PathBuf) -> PathBuf {
        let at_home =
            path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| self.folder.join(path))
    }

    fn secret(self, path: PathBuf) -> Secret {
        Secret::File(self.path(path))
    }

    pub fn login(
        self,
        token_file: Option<PathBuf>,
        user: Option<String>,
        password_file: Option<PathBuf>,
    ) -> Result<Login, Problem> {
        self.require(
            user.is_none() || password_file.is_some(),
            "user",
            "needs password-file beside it",
        )?;
        self.require(
            password_file.is_none() || user.is_some(),
            "password-file",
            "needs user beside it",
        )?;
        self.require(
            token_file.is_none() || user.is_none(),
            "user",
            "cannot stand beside token-file; keep one",
        )?;
        Ok(match (token_file, user.zip(password_file)) {
            (Some(file), _) => Login::Token(self.secret(file)),
            (_, Some((user, file))) => Login::Basic { user, password: self.secret(file) },
            _ => Login::None,
        })
    }

    fn identity(
        self,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    ) -> Result<Option<(PathBuf, PathBuf)>, Problem> {
        self.require(
            certificate.is_none() || key.is_some(),
            "certificate-file",
            "needs key-file beside it",
        )?;
        self.require(
            key.is_none() || certificate.is_some(),
            "key-file",
            "needs certificate-file beside it",
        )?;
        Ok(certificate.zip(key).map(|(certificate, key)| (self.path(certificate), self.path(key))))
    }

    pub fn url(self, key: &str, url: &str) -> Result<(), Problem> {
        let host = split_origin(url).and_then(|(origin, _)| {
            origin.strip_prefix("http://").or(origin.strip_prefix("https://"))
        });
        let plain = !url.contains(|c: char| !c.is_ascii_graphic() || "@?#;\\".contains(c));
        self.require(
            plain && host.is_some_and(|host| !host.is_empty()),
            key,
            "must be an http:// or https:// URL, without a user name or a query",
        )
    }
}

pub fn config(file: layout::File, folder: &Path) -> Result<Config, Problem> {
    let (top, names) =
        (Table { keys: &[], folder }, file.clusters.keys().cloned().collect::<Vec<_>>());
    let mut clusters = file
        .clusters
        .into_iter()
        .map(|(name, own)| cluster(Table { keys: &["clusters", &name], folder }, &name, own))
        .collect::<Result<Vec<_>, _>>()?;
    let default = file.default_cluster.or(names.iter().find(|name| *name == "default").cloned());
    top.require(
        default.as_ref().is_none_or(|name| names.contains(name)),
        "default-cluster",
        "names no table under [clusters]",
    )?;
    top.require(
        default.as_deref() == Some("default") || names.iter().all(|name| name != "default"),
        "default-cluster",
        "cannot be another while a cluster is called default",
    )?;
    clusters.sort_by_key(|cluster| cluster.name != default);

    let (table, own) = (Table { keys: &["gateway"], folder }, file.gateway);
    own.public_url.iter().try_for_each(|url| table.url("public-url", url))?;
    table.require(own.stop_delay_seconds <= 300, "stop-delay-seconds", "must be at most 300")?;
    top.require(
        file.sharing.is_none() || own.secret_file.is_some(),
        "sharing",
        "needs secret-file under [gateway], the same on each gateway, which seals what they share",
    )?;
    let sharing = |own| gateway::sharing(Table { keys: &["sharing"], folder }, own, &names);
    let gateway = Gateway {
        audit_rotation: gateway::rotation(table, &own)?,
        stop_delay_seconds: own.stop_delay_seconds,
        limits: file.limits,
        sharing: file.sharing.map(sharing).transpose()?,
        listen: own.listen,
        public_url: own.public_url.map(|url| format!("{}/", url.trim_end_matches('/'))),
        audit_log: own.audit_log.map(|path| table.path(path)),
        tls: table.identity(own.certificate_file, own.key_file)?,
        read_only: own.read_only,
    };

    top.require(
        file.oidc.is_none() || gateway.public_url.is_some(),
        "oidc",
        "needs public-url under [gateway], where the provider sends people back to",
    )?;
    top.require(
        file.oidc.is_none() || !file.groups.is_empty(),
        "oidc",
        "needs at least one [[groups]] table, or nobody would have a role",
    )?;
    top.require(
        file.oidc.is_some() || file.groups.is_empty(),
        "groups",
        "needs an [oidc] table, since groups come from the provider",
    )?;
    let mut sign_in = SignIn {
        secret: own.secret_file.map(|path| table.secret(path)),
        oidc: file.oidc.map(|own| oidc(Table { keys: &["oidc"], folder }, own)).transpose()?,
        ..SignIn::default()
    };
    for (index, group) in file.groups.into_iter().enumerate() {
        let table = Table { keys: &["groups", &index.to_string()], folder };
        table.require(group.sha256.is_none(), "sha256", "belongs in a [[tokens]] table")?;
        table.require(group.expires.is_none(), "expires", "belongs in a [[tokens]] table")?;
        sign_in.groups.push((group.name.clone(), grant(table, group, &names)?));
    }
    for (index, token) in file.tokens.into_iter().enumerate() {
        let (table, sha256) = (
            Table { keys: &["tokens", &index.to_string()], folder },
            token.sha256.clone().unwrap_or_default().to_ascii_lowercase(),
        );
        table.require(
            sha256.len() == 64 && sha256.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "sha256",
            "must be the 64 digits that `pulsarscope token create` prints",
        )?;
        table.require(
            sign_in.tokens.iter().all(|other| other.sha256 != sha256),
            "sha256",
            "is that of an earlier token",
        )?;
        sign_in.tokens.push(Token {
            name: token.name.clone(),
            sha256,
            expires: token.expires.as_ref().map(|at| gateway::expiry(table, at)).transpose()?,
            grant: grant(table, token, &names)?,
        });
    }
    let usual = ContactKeys::default();
    let contact_keys = ContactKeys {
        owner: file.contacts.owner_property.unwrap_or(usual.owner),
        runbook: file.contacts.runbook_property.unwrap_or(usual.runbook),
    };
    let mut masks = Vec::new();
    for (index, own) in file.masks.into_iter().enumerate() {
        masks.push(mask(Table { keys: &["masks", &index.to_string()], folder }, own)?);
    }
    let history = history::history(Table { keys: &["history"], folder }, file.history)?;
    let table = Table { keys: &["alertmanager"], folder };
    let alertmanager =
        file.alertmanager.map(|own| history::alertmanager(table, own)).transpose()?;
    Ok(Config { clusters, gateway, sign_in, contact_keys, masks, history, alertmanager })
}

/// A rule that could never apply is an error, since it would hide nothing and look as if it did.
fn mask(table: Table<'_>, own: layout::Mask) -> Result<MaskRule, Problem> {
    let bare = |pattern: &String| pattern.rsplit("://").next().unwrap_or(pattern).trim().to_owned();
    let topics: Vec<String> = own.topics.iter().map(bare).collect();
    let is_whole = |pattern: &String| pattern.contains('*') || pattern.matches('/').count() >= 2;
    table.require(
        !topics.is_empty() && topics.iter().all(is_whole),
        "topics",
        "must list whole names such as shop/orders/paid, or patterns such as shop/orders/*",
    )?;
    let roles = own.roles.unwrap_or(Role::ALL.to_vec());
    table.require(!roles.is_empty(), "roles", "is empty; leave it out to mean all")?;
    let is_path = |field: &String| {
        field == "*" || field.split('.').all(|name| !name.is_empty() && !name.contains(['*', '[']))
    };
    table.require(
        own.fields.iter().all(is_path),
        "fields",
        "must list names such as email or customer.email, or * for the whole value",
    )?;
    // Expressions begin with `value`, and so people write it here too.
    let within = own.fields.iter().filter_map(|field| field.strip_prefix("value."));
    let fields = own.fields.iter().map(String::as_str).chain(within).map(str::to_owned).collect();
    let mask = Mask { fields, key: own.key, properties: own.properties };
    table.require(!mask.is_empty(), "", "hides nothing; give it fields, key or properties")?;
    Ok(MaskRule { topics, roles, mask })
}

fn cluster(table: Table<'_>, name: &str, own: layout::Cluster) -> Result<Cluster, Problem> {
    table.require(
        check_part("name", name).is_ok() && !name.starts_with('.'),
        "",
        "must have a name of letters, digits and - = : . _",
    )?;
    table.require(
        own.admin_url.is_some() || own.client_conf.is_some(),
        "",
        "needs admin-url or client-conf",
    )?;
    own.admin_url.iter().try_for_each(|url| table.url("admin-url", url))?;
    table.require(
        own.service_url.as_deref().is_none_or(is_binary_url),
        "service-url",
        "must begin with pulsar:// or pulsar+ssl://",
    )?;
    table.require(
        own.reconcile_seconds.is_none_or(|seconds| (1..=86_400).contains(&seconds)),
        "reconcile-seconds",
        "must be from 1 to 86400",
    )?;
    table.require(
        own.reconcile_seconds.is_none() || !own.read_only,
        "reconcile-seconds",
        "writes, and this cluster is read-only",
    )?;
    let login = table.login(own.token_file.clone(), own.user.clone(), own.password_file)?;
    let ways = [
        ("client-conf", own.client_conf.is_some()),
        ("token-file", own.token_file.is_some()),
        ("user", own.user.is_some()),
        ("oauth2", own.oauth2.is_some()),
    ];
    if let [first, second, ..] =
        ways.iter().filter(|(_, given)| *given).map(|(key, _)| *key).collect::<Vec<_>>()[..]
    {
        table.require(false, second, format!("cannot stand beside {first}; keep one"))?;
    }
    let tls = Tls {
        ca_file: own.ca_file.map(|path| table.path(path)),
        identity: table.identity(own.certificate_file, own.key_file)?,
        ..Tls::default()
    };
    table.require(
        own.client_conf.is_none() || tls == Tls::default(),
        "client-conf",
        "names the certificates too, so they cannot stand beside it",
    )?;
    table.require(
        !(own.owners_in_bulk && own.owners_by_bundle),
        "owners-in-bulk",
        "cannot stand beside owners-by-bundle",
    )?;
    let login = match own.oauth2 {
        Some(flow) => {
            table.url("oauth2", &flow.issuer_url)?;
            Login::OAuth2(OAuth2 {
                issuer_url: flow.issuer_url,
                client_id: Some(flow.client_id),
                secret: table.secret(flow.client_secret_file),
                audience: flow.audience,
                scope: flow.scope,
                ca_file: None,
                metadata_path: None,
            })
        }
        None => login,
    };
    let within = Table { keys: &["clusters", name, "prometheus"], ..table };
    let prometheus = own.prometheus.map(|own| history::prometheus(within, own)).transpose()?;
    // A dashboard's address has a query, to which the subject and the range are added.
    let dashboard = own.grafana_url.as_deref().and_then(|url| url.split('?').next());
    dashboard.iter().try_for_each(|url| table.url("grafana-url", url))?;
    Ok(Cluster {
        prometheus,
        grafana_url: own.grafana_url,
        name: Some(name.to_owned()),
        pulsar_name: own.pulsar_name,
        admin_url: own.admin_url,
        service_url: own.service_url,
        login,
        tls,
        client_conf: own.client_conf.map(|path| table.path(path)),
        broker_urls: own.broker_urls,
        bookie_urls: own.bookie_urls,
        colour: own.colour,
        tenants: own.tenants,
        owners_by_bundle: own.owners_by_bundle,
        owners_in_bulk: own.owners_in_bulk,
        read_only: own.read_only,
        replicate_subscription_state: own.replicate_subscription_state,
        reconcile_seconds: own.reconcile_seconds,
    })
}

fn oidc(table: Table<'_>, own: layout::Oidc) -> Result<Oidc, Problem> {
    table.url("issuer-url", &own.issuer_url)?;
    Ok(Oidc {
        issuer_url: own.issuer_url,
        client_id: own.client_id,
        client_secret: own.client_secret_file.map(|path| table.secret(path)),
        scopes: own.scopes.unwrap_or_else(|| ["profile", "email"].map(str::to_owned).to_vec()),
        groups_claim: own.groups_claim.unwrap_or_else(|| "groups".to_owned()),
        ca_file: own.ca_file.map(|path| table.path(path)),
    })
}

fn grant(table: Table<'_>, holder: layout::Holder, known: &[String]) -> Result<Grant, Problem> {
    table.require(!holder.name.trim().is_empty(), "name", "is empty")?;
    for (key, names) in [("clusters", &holder.clusters), ("tenants", &holder.tenants)] {
        table.require(
            names.as_ref().is_none_or(|names| !names.is_empty()),
            key,
            "is empty; leave it out to mean all",
        )?;
    }
    for name in holder.clusters.iter().flatten() {
        let others = if known.is_empty() {
            "it has none".to_owned()
        } else {
            format!("it has {}", list(known))
        };
        table.require(
            known.contains(name),
            "clusters",
            format!("names {name:?}, which is no cluster of this file; {others}"),
        )?;
    }
    for name in holder.tenants.iter().flatten() {
        check_part("tenant", name).or_else(|problem| {
            table.require(false, "tenants", format!("names {name:?}, but {problem}"))
        })?;
    }
    Ok(Grant {
        role: holder.role,
        clusters: holder.clusters,
        tenants: holder.tenants,
        messages: holder.messages,
    })
}
