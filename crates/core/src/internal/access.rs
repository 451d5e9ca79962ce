//! Who may do what.

use super::units::list;
use serde::{Deserialize, Serialize};

/// Each may do all that the one before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Viewer,
    Operator,
    Admin,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Operator, Self::Admin];

    pub fn key(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Operator => "operator",
            Self::Admin => "admin",
        }
    }
}

/// A role, for all clusters and tenants unless it names some.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub role: Role,
    pub clusters: Option<Vec<String>>,
    pub tenants: Option<Vec<String>>,
    /// Whether message contents may be seen, which no role implies.
    pub messages: bool,
}

impl Grant {
    pub fn everywhere(role: Role, messages: bool) -> Self {
        Self { role, clusters: None, tenants: None, messages }
    }

    fn covers(&self, scope: Scope<'_>) -> bool {
        match (&self.tenants, scope) {
            (None, _) => true,
            (Some(own), Scope::Shared) => !own.is_empty(),
            (Some(own), Scope::Tenant(tenant)) => own.iter().any(|name| name == tenant),
            (Some(_), Scope::Cluster) => false,
        }
    }
}

/// Whose business something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope<'a> {
    /// That of anyone who has a role on the cluster.
    Shared,
    Tenant(&'a str),
    /// It concerns, or shows, more than one tenant.
    Cluster,
}

/// What an action asks of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand<'a> {
    pub role: Role,
    pub scope: Scope<'a>,
    pub messages: bool,
}

impl<'a> Demand<'a> {
    pub fn new(role: Role, scope: Scope<'a>) -> Self {
        Self { role, scope, messages: false }
    }
}

/// Someone's grants on one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    grants: Vec<Grant>,
    read_only: bool,
}

impl Rights {
    /// Under `read_only`, every role counts as a viewer's.
    pub fn on(cluster: &str, grants: &[Grant], read_only: bool) -> Self {
        let applies = |grant: &&Grant| {
            grant.clusters.as_ref().is_none_or(|names| names.iter().any(|name| name == cluster))
        };
        let capped = |grant: &Grant| Grant {
            role: if read_only { Role::Viewer } else { grant.role },
            ..grant.clone()
        };
        Self { grants: grants.iter().filter(applies).map(capped).collect(), read_only }
    }

    /// The highest role there.
    pub fn role(&self, scope: Scope<'_>) -> Option<Role> {
        self.grants.iter().filter(|grant| grant.covers(scope)).map(|grant| grant.role).max()
    }

    pub fn sees_messages(&self, scope: Scope<'_>) -> bool {
        self.grants.iter().any(|grant| grant.messages && grant.covers(scope))
    }

    /// The tenants that may be seen; `None` for all.
    pub fn tenants(&self) -> Option<Vec<String>> {
        let lists: Option<Vec<_>> = self.grants.iter().map(|grant| grant.tenants.clone()).collect();
        let mut names = lists?.concat();
        names.sort();
        names.dedup();
        Some(names)
    }

    /// The error says why not, as a clause.
    pub fn check(&self, demand: Demand<'_>) -> Result<(), String> {
        Err(match (self.role(demand.scope), demand.scope) {
            (None, _) => match self.tenants().filter(|own| !own.is_empty()) {
                Some(own) => format!("your access is limited to {}", list(&own)),
                None => "you have no role on this cluster".to_owned(),
            },
            (Some(role), _) if role < demand.role && self.read_only => {
                "this console is read-only".to_owned()
            }
            (Some(role), scope) if role < demand.role => {
                let place = match scope {
                    Scope::Tenant(tenant) => format!(" for {tenant}"),
                    Scope::Cluster if self.role(Scope::Shared) > Some(role) => {
                        " for the whole cluster".to_owned()
                    }
                    _ => String::new(),
                };
                format!(
                    "that needs the role {}{place}, and yours is {}",
                    demand.role.key(),
                    role.key()
                )
            }
            (_, scope) if demand.messages && !self.sees_messages(scope) => {
                let why = if self.read_only { "this read-only console" } else { "your role" };
                format!("seeing message contents is a right of its own, which {why} lacks")
            }
            _ => return Ok(()),
        })
    }

    /// Such as `viewer`, or `operator of shop`.
    pub fn label(&self) -> String {
        let wide = self.role(Scope::Cluster);
        let narrow =
            Role::ALL.into_iter().rev().filter(|role| Some(*role) > wide).filter_map(|role| {
                let named = self.grants.iter().flat_map(|grant| grant.tenants.iter().flatten());
                let mut names: Vec<String> = named
                    .filter(|name| self.role(Scope::Tenant(name)) == Some(role))
                    .cloned()
                    .collect();
                names.sort();
                names.dedup();
                (!names.is_empty())
                    .then(|| format!("{} of {}", role.key(), super::units::short_list(&names)))
            });
        wide.map(|role| role.key().to_owned())
            .into_iter()
            .chain(narrow)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
