//! A change that the gateway runs, and how each of its steps has turned out.

use serde::{Deserialize, Serialize};

/// How a step ended, with a remark as a clause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepResult {
    /// The brokers show its effect.
    Verified(String),
    /// There was nothing to change.
    Unchanged(String),
    /// Pulsar accepted it, but its effect was not seen.
    Unverified(String),
    Failed(String),
    /// Its answer was lost, and its effect was not seen.
    Unknown(String),
    /// It was not begun, since the run was stopped.
    Skipped,
    /// It was not begun, for this reason.
    Omitted(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepState {
    Waiting,
    Sending,
    /// It was sent, and this is what was last seen.
    Checking(String),
    Ended(StepResult),
}

crate::views! {
    pub struct StepReport {
        pub subject: String,
        pub state: StepState,
    }

    /// How a whole change ended.
    #[derive(Copy)]
    pub enum Verdict {
        Done,
        Unchanged,
        /// It may or may not have happened.
        Unconfirmed,
        PartlyDone,
        Stopped,
        Failed,
    }

    pub struct JobSummary {
        pub id: String,
        pub title: String,
        pub who: String,
        /// The link to the page that shows it.
        pub href: String,
        pub started_at: u64,
        /// How it ended, and how many milliseconds ago.
        pub ended: Option<(Verdict, u64)>,
        /// The steps that are sent or ended, and all that are known so far.
        pub sent: usize,
        pub total: usize,
        pub stopping: bool,
        pub waits_for_user: bool,
        /// Whether the caller may stop it.
        pub stoppable: bool,
    }

    /// A job with one page of its steps.
    pub struct JobReport {
        pub summary: JobSummary,
        pub steps: Vec<StepReport>,
        /// For a change of ownership that has ended.
        pub outcome: Option<crate::plan::Outcome>,
    }
}

impl StepResult {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Verified(_) => "verified",
            Self::Unchanged(_) => "unchanged",
            Self::Unverified(_) => "unverified",
            Self::Failed(_) => "failed",
            Self::Unknown(_) => "unknown",
            Self::Skipped | Self::Omitted(_) => "skipped",
        }
    }

    pub fn remark(&self) -> &str {
        match self {
            Self::Verified(remark)
            | Self::Unchanged(remark)
            | Self::Unverified(remark)
            | Self::Failed(remark)
            | Self::Omitted(remark)
            | Self::Unknown(remark) => remark,
            Self::Skipped => "not tried, since the run was stopped",
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Verified(_) | Self::Unchanged(_))
    }
}

impl StepState {
    /// Whether nothing more will be sent for it.
    pub fn is_sent(&self) -> bool {
        matches!(self, Self::Checking(_) | Self::Ended(_))
    }

    pub fn remark(&self) -> &str {
        match self {
            Self::Waiting | Self::Sending => "",
            Self::Checking(remark) => remark,
            Self::Ended(result) => result.remark(),
        }
    }
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Unchanged => "nothing to do",
            Self::Unconfirmed => "not confirmed",
            Self::PartlyDone => "partly done",
            Self::Stopped => "stopped",
            Self::Failed => "not done",
        }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Done | Self::Unchanged)
    }
}

impl JobReport {
    /// The steps on one page.
    pub const STEPS: usize = 100;
}

impl JobSummary {
    /// How far it has come, or how it ended.
    pub fn state(&self) -> String {
        match self.ended {
            Some((verdict, _)) => verdict.label().to_owned(),
            None if self.stopping => "stopping…".to_owned(),
            None if self.waits_for_user => "waiting for you".to_owned(),
            None if self.sent == self.total => "checking…".to_owned(),
            None => format!("{} of {}", self.sent, self.total),
        }
    }
}
