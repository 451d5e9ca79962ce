//! A ceiling on the calls that the brokers get.

pub struct Pace {
    per_second: u64,
    /// So many may go at once after a rest.
    burst: u64,
    /// When the calls so far would have ended at the steady pace.
    paid_until: u64,
}

impl Pace {
    pub const fn new(per_second: u64, burst: u64) -> Self {
        Self { per_second, burst, paid_until: 0 }
    }

    pub fn allows(&self, now: u64) -> bool {
        self.paid_until <= now + self.burst * 1000 / self.per_second
    }

    pub fn spend(&mut self, calls: usize, now: u64) {
        self.paid_until = self.paid_until.max(now) + calls as u64 * 1000 / self.per_second;
    }
}
