//! The tab with a namespace's charts and events.

use super::charts::{self, Now};
use crate::context::ScreenContext;
use crate::parts;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Refresh, Screen};

/// The view's namespace, unless it is known not to exist.
pub async fn named(cx: &ScreenContext<'_>) -> Result<NamespaceName, Error> {
    let name: NamespaceName = cx.text(Param::Namespace).parse()?;
    cx.screens.console.await_topics().await;
    let is_missing = {
        let survey = cx.surveyor().survey();
        survey.tenants_listed
            && survey.listing_problems.is_empty()
            && !survey.namespaces.contains_key(&name)
    };
    if is_missing {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("the last listing has no namespace {name}"),
        ));
    }
    Ok(name)
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let subject = Subject::Namespace(named(cx).await?);
    let section = charts::section(cx, &subject, Now::of(cx, &subject), None).await;
    Ok(parts::screen(Refresh::Live, vec![section]))
}
