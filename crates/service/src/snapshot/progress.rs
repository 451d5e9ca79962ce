//! How far a snapshot has come.

use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::units::plural;
use std::fmt;
use std::sync::Mutex;

#[derive(Clone, Copy, Default)]
pub(super) enum Step {
    #[default]
    Survey,
    Settings,
    Inspections,
}

/// The step, and the calls that have been answered.
#[derive(Default)]
pub struct Progress(Mutex<(Step, usize)>);

impl Progress {
    pub(super) fn begin(&self, step: Step) {
        lock(&self.0).0 = step;
    }

    pub(super) fn count_call(&self) {
        lock(&self.0).1 += 1;
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (step, calls) = *lock(&self.0);
        let (number, doing) = match step {
            Step::Survey => (1, "reading the map, the topics and their figures"),
            Step::Settings => (2, "reading the settings"),
            Step::Inspections => (3, "inspecting topics"),
        };
        write!(f, "Step {number} of 3: {doing}. {} so far.", plural(calls, "call"))
    }
}
