//! The calls that some supported release of Pulsar lacks.

use crate::{Context, Plan};
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::diagnosis::TransactionId;
use pulsarscope_core::internal::scalable;
use pulsarscope_core::internal::version::Version;

/// Each with what it does, and the first release that has it. Every other call is in 2.10,
/// or takes a scalable topic that exists.
const LATER: [(Route, &str, Version); 4] = [
    (routes::CREATE_SCALABLE, "a scalable topic", scalable::FIRST_RELEASE),
    (routes::ABORT_TRANSACTION, "aborting a transaction", TransactionId::ABORT_FROM),
    (routes::MERGE_TOPIC_PROPERTIES, "setting a topic's property", Version(3, 0, 0)),
    (routes::REMOVE_TOPIC_PROPERTY, "removing a topic's property", Version(3, 0, 0)),
];

/// The first release with a route, and the words that say so.
fn need(route: Route) -> Option<(Version, String)> {
    let (_, what, first) = LATER.iter().find(|(own, ..)| *own == route)?;
    Some((*first, format!("{what} needs Pulsar {}", first.short())))
}

/// Fails if the cluster is known to be too old for a plan.
pub async fn require(cx: &Context<'_>, plan: &Plan) -> Result<(), Error> {
    let Some((first, words)) = plan.calls().iter().find_map(|call| need(call.route)) else {
        return Ok(());
    };
    match cx.capabilities.version().await.filter(|running| *running < first) {
        Some(running) => {
            Err(Error::new(ErrorKind::Refused, format!("{words}, and this cluster runs {running}")))
        }
        None => Ok(()),
    }
}

/// During an upgrade, the broker that answers may be an older one.
pub fn explained(route: Route, error: Error) -> Error {
    match need(route).filter(|_| error.kind() == ErrorKind::Unsupported) {
        Some((_, words)) => {
            Error::new(error.kind(), format!("{words}, and the broker that answered is older"))
        }
        None => error,
    }
}
