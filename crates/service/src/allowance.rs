//! A rate, with a reserve for bursts.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Allowance {
    /// The time that one use takes to grow back, and that the whole reserve does.
    each: Duration,
    reserve: Duration,
    /// When all of it is back, since the Unix epoch.
    full_at: Duration,
}

impl Allowance {
    /// So many in each period, and as many at once.
    pub fn new(uses: u32, period: Duration) -> Self {
        Self { each: period / uses.max(1), reserve: period, full_at: Duration::ZERO }
    }

    /// How long a use that is asked for now has to wait.
    pub fn wait(&self, now: u64) -> Duration {
        (self.full_at + self.each).saturating_sub(Duration::from_millis(now) + self.reserve)
    }

    /// Books a use, and gives its wait.
    pub fn take(&mut self, now: u64) -> Duration {
        let wait = self.wait(now);
        self.full_at = self.full_at.max(Duration::from_millis(now)) + self.each;
        wait
    }

    pub fn is_full(&self, now: u64) -> bool {
        self.full_at <= Duration::from_millis(now)
    }
}
