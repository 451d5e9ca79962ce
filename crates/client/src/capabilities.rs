//! What a cluster supports.

use crate::call::Call;
use crate::{Client, ErrorKind, Target, routes};
use futures_util::future::join;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::replication::Enforcer;

/// Asks for the namespace's value on the proposed route, which a released broker lacks.
pub async fn enforcer(client: &Client, namespace: &NamespaceName) -> Enforcer {
    let probe = Call::on_namespace(
        routes::namespace_policy(Method::Get, "replicateSubscriptionState"),
        namespace,
    );
    match join(client.send(&Target::Service, &probe), client.setup()).await {
        (Ok(_), _) => Enforcer::Broker,
        (Err(error), Ok(setup))
            if error.kind() == ErrorKind::Unsupported || error.status() == Some(405) =>
        {
            Enforcer::Pulsarscope {
                default: setup.replicate_subscription_state,
                reconciles: setup.reconciles,
            }
        }
        (_, Err(error)) | (Err(error), _) => Enforcer::Unknown(error.to_string()),
    }
}
