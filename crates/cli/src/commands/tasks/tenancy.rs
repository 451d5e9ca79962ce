//! Creating, changing and deleting tenants and namespaces.

use super::{Task, items};
use clap::{Args, Subcommand};
use pulsarscope_core::NamespaceName;
use pulsarscope_engine::Request;

#[derive(Args)]
pub struct Tenant {
    #[arg(value_name = "TENANT")]
    name: String,
    /// The roles that administer it
    #[arg(long, short = 'r', value_name = "ROLES", value_delimiter = ',')]
    admin_roles: Option<Vec<String>>,
    /// The clusters that it may use
    #[arg(long, short = 'c', value_name = "CLUSTERS", value_delimiter = ',')]
    allowed_clusters: Option<Vec<String>>,
}

#[derive(Subcommand)]
pub enum TenantTask {
    /// Create a tenant, by default for all clusters
    Create(Tenant),
    /// Change a tenant's roles or clusters; what is not given stays
    Update(Tenant),
    /// Delete a tenant
    Delete {
        #[arg(value_name = "TENANT")]
        name: String,
        /// With all its namespaces and topics
        #[arg(long, short)]
        force: bool,
    },
}

impl Task for TenantTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Create(Tenant { name, admin_roles, allowed_clusters }) => Request::CreateTenant {
                tenant: name,
                roles: items(admin_roles.unwrap_or_default()),
                clusters: allowed_clusters.map(items),
            },
            Self::Update(Tenant { name, admin_roles, allowed_clusters }) => Request::ChangeTenant {
                tenant: name,
                roles: admin_roles.map(items),
                clusters: allowed_clusters.map(items),
            },
            Self::Delete { name, force } => Request::DeleteTenant { tenant: name, force },
        })
    }
}

#[derive(Subcommand)]
pub enum NamespaceTask {
    /// Create a namespace
    Create {
        namespace: NamespaceName,
        /// How many bundles it begins with [default: the brokers']
        #[arg(long, short, value_name = "N")]
        bundles: Option<u32>,
    },
    /// Delete a namespace
    Delete {
        namespace: NamespaceName,
        /// With all its topics
        #[arg(long, short)]
        force: bool,
    },
}

impl Task for NamespaceTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Create { namespace, bundles } => Request::CreateNamespace { namespace, bundles },
            Self::Delete { namespace, force } => Request::DeleteNamespace { namespace, force },
        })
    }
}
