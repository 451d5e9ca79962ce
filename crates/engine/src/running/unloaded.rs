//! The proof of a bundle's unload. Its clients can bring it back to the same broker at once, and
//! then only its topics show that they were loaded anew.

use crate::loading::{loaded_on, stored_version};
use crate::readings::Readings;
use crate::runner::Seen;
use pulsarscope_client::Client;
use pulsarscope_client::api::Api;
use pulsarscope_core::TopicName;
use pulsarscope_protocol::plan::Step;

const AMONG_THE_LOADED: usize = 2;
/// Where the broker does not say which are loaded, as behind a proxy.
const AMONG_ALL: usize = 16;

#[derive(Default)]
pub struct Witnesses {
    /// Some of its topics, with the version of each one's ledger list.
    topics: Vec<(TopicName, String)>,
    were_loaded: bool,
    was_unowned: bool,
}

impl Witnesses {
    /// A read that fails must not keep the bundle from being unloaded.
    pub async fn choose(readings: &Readings<'_>, step: &Step) -> Self {
        let names = Api(readings.client).persistent_topics(&step.namespace, Some(step.range)).await;
        let loaded = match &step.from {
            Some(owner) => loaded_on(readings, owner).await,
            None => None,
        };
        let mut names = names.unwrap_or_default();
        names.retain(|name| loaded.as_ref().is_none_or(|loaded| loaded.contains(name)));
        names.truncate(if loaded.is_some() { AMONG_THE_LOADED } else { AMONG_ALL });
        let mut topics = Vec::new();
        for name in names {
            let Ok(topic) = name.parse() else { continue };
            let Ok(version) = stored_version(readings, &topic).await else { break };
            topics.push((topic, version));
        }
        Self { topics, were_loaded: loaded.is_some(), was_unowned: false }
    }

    /// Just after the unload, before its clients are back.
    pub async fn glance(&mut self, client: &Client, step: &Step) {
        self.was_unowned = Api(client).is_owned(&step.namespace, step.range).await == Ok(false);
    }

    pub async fn look(&self, readings: &Readings<'_>, step: &Step, owner: &str) -> Seen {
        let back = || Seen::Done(format!("its clients have taken it to {owner}"));
        if self.was_unowned || step.from.as_deref().is_some_and(|from| from != owner) {
            return back();
        }
        let loaded = loaded_on(readings, owner).await.filter(|_| self.were_loaded);
        for (topic, before) in &self.topics {
            let is_closed =
                loaded.as_ref().is_some_and(|loaded| !loaded.contains(&topic.to_string()));
            if is_closed || stored_version(readings, topic).await.is_ok_and(|now| now != *before) {
                return back();
            }
        }
        Seen::NotYet(format!("it is on {owner} as before, with no sign that it was unloaded"))
    }
}
