//! The reply to `status`, whose counters have other names for each kind.

use crate::internal::secrets;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// By their numbers.
    pub instances: Vec<Instance>,
}

/// Its counters begin again whenever it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Instance {
    pub id: u32,
    pub state: State,
    /// Why it is down.
    pub error: String,
    pub worker: String,
    /// Those that the worker made because it had died.
    pub restarts: u64,
    pub received: u64,
    /// What it has processed, written or published.
    pub done: u64,
    pub exceptions: u64,
    pub latest: Vec<Exception>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    /// By someone's wish. Pulsar tells it from `Down` only by the lack of an error.
    #[default]
    Stopped,
    Down,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exception {
    #[serde(rename(deserialize = "timestampMs"))]
    pub at: u64,
    #[serde(rename(deserialize = "exceptionString"))]
    pub text: String,
}

#[derive(Deserialize)]
struct Reply {
    instances: Vec<Numbered>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Numbered {
    instance_id: u32,
    status: Counters,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counters {
    running: bool,
    error: Option<String>,
    worker_id: Option<String>,
    num_restarts: u64,
    #[serde(alias = "numReadFromPulsar", alias = "numReceivedFromSource")]
    num_received: u64,
    #[serde(alias = "numWrittenToSink", alias = "numWritten")]
    num_successfully_processed: u64,
    #[serde(alias = "numSinkExceptions", alias = "numSourceExceptions")]
    num_user_exceptions: u64,
    #[serde(alias = "latestSinkExceptions", alias = "latestSourceExceptions")]
    latest_user_exceptions: Option<Vec<Exception>>,
    num_system_exceptions: u64,
    latest_system_exceptions: Option<Vec<Exception>>,
}

impl State {
    pub fn key(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Down => "down",
        }
    }
}

impl From<Numbered> for Instance {
    fn from(Numbered { instance_id, status }: Numbered) -> Self {
        let error = status.error.unwrap_or_default();
        let latest = [status.latest_user_exceptions, status.latest_system_exceptions];
        Self {
            id: instance_id,
            state: match (status.running, error.is_empty()) {
                (true, _) => State::Running,
                (false, true) => State::Stopped,
                (false, false) => State::Down,
            },
            error,
            worker: status.worker_id.unwrap_or_default(),
            restarts: status.num_restarts,
            received: status.num_received,
            done: status.num_successfully_processed,
            exceptions: status.num_user_exceptions.saturating_add(status.num_system_exceptions),
            latest: latest.into_iter().flatten().flatten().collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Status {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbered = Reply::deserialize(deserializer)?.instances;
        let mut instances = Vec::from_iter(numbered.into_iter().map(Instance::from));
        instances.sort_by_key(|own| own.id);
        Ok(Self { instances })
    }
}

impl Status {
    /// An exception often quotes the settings that it failed with.
    pub fn without(mut self, secrets: &[String]) -> Self {
        for instance in &mut self.instances {
            let texts = instance.latest.iter_mut().map(|own| &mut own.text);
            for text in texts.chain([&mut instance.error]) {
                *text = secrets::scrubbed(text, secrets);
            }
        }
        self
    }

    pub fn those(&self, state: State) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(move |own| own.state == state)
    }

    pub fn count(&self, state: State) -> usize {
        self.those(state).count()
    }

    pub fn sum(&self, counter: fn(&Instance) -> u64) -> u64 {
        self.instances.iter().map(counter).fold(0, u64::saturating_add)
    }

    pub fn instance(&self, id: u32) -> Option<&Instance> {
        self.instances.iter().find(|own| own.id == id)
    }

    /// With their instances, the newest first.
    pub fn exceptions(&self) -> Vec<(u32, &Exception)> {
        let all = self.instances.iter();
        let mut all = Vec::from_iter(all.flat_map(|own| own.latest.iter().map(|it| (own.id, it))));
        all.sort_by_key(|(_, exception)| std::cmp::Reverse(exception.at));
        all
    }

    /// Such as `2 of 3 running`.
    pub fn words(&self) -> String {
        format!("{} of {} running", self.count(State::Running), self.instances.len())
    }
}
