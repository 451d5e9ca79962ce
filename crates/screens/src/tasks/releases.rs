//! The tasks' calls that some supported release of Pulsar lacks.

use crate::context::ScreenContext;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::version::Version;

/// Each with what it does, and the first release that has it. Every other call is in 2.10.
const LATER: [(Route, &str, Version); 2] = [
    (routes::MERGE_TOPIC_PROPERTIES, "setting a topic's property", Version(3, 0, 0)),
    (routes::REMOVE_TOPIC_PROPERTY, "removing a topic's property", Version(3, 0, 0)),
];

/// The first release with a route, and the words that say so.
fn need(route: Route) -> Option<(Version, String)> {
    let (_, what, first) = LATER.iter().find(|(own, ..)| *own == route)?;
    Some((*first, format!("{what} needs Pulsar {}", first.short())))
}

/// Fails if the cluster is known to be too old for a route.
pub fn require(cx: &ScreenContext<'_>, route: Route) -> Result<(), Error> {
    let Some((first, words)) = need(route) else { return Ok(()) };
    let running = cx.surveyor().survey().facts.version.as_deref().and_then(Version::parse);
    match running.filter(|running| *running < first) {
        Some(running) => {
            Err(Error::new(ErrorKind::Refused, format!("{words}, and this cluster runs {running}")))
        }
        None => Ok(()),
    }
}

/// A failed call in words. During an upgrade, the broker that answers may be an older one.
pub fn explained(route: Route, error: &Error) -> String {
    match need(route).filter(|_| error.kind() == ErrorKind::Unsupported) {
        Some((_, words)) => format!("{words}, and the broker that answered is older"),
        None => error.to_string(),
    }
}
