//! The times at which a chart has its points.

use crate::MINUTE;
use std::ops::Range;

const MOST_POINTS: u64 = 300;
const STEPS_IN_MINUTES: [u64; 11] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];

/// Each point stands for the step that begins at its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grid {
    pub start: u64,
    pub step: u64,
    pub count: usize,
}

impl Grid {
    /// Its points lie on multiples of the step, so that they stay put as time goes on.
    pub fn over(times: &Range<u64>) -> Self {
        let least = times.end.saturating_sub(times.start).div_ceil(MOST_POINTS * MINUTE);
        let minutes = STEPS_IN_MINUTES.into_iter().find(|step| *step >= least);
        let step = minutes.unwrap_or(least.next_multiple_of(1440)) * MINUTE;
        let start = times.start / step * step;
        Self { start, step, count: times.end.saturating_sub(start).div_ceil(step).max(2) as usize }
    }

    pub fn time(&self, index: usize) -> u64 {
        self.start + self.step * index as u64
    }

    pub fn end(&self) -> u64 {
        self.time(self.count)
    }

    pub fn index(&self, at: u64) -> Option<usize> {
        Some((at.checked_sub(self.start)? / self.step) as usize).filter(|index| *index < self.count)
    }
}
