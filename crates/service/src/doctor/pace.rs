//! A ceiling on the calls that the brokers get.

/// How hard an examination works.
#[derive(Clone, Copy, PartialEq)]
pub struct Effort {
    pub inspecting: Pace,
    pub screening: Pace,
    /// Topics in one pass, which begins with the busiest.
    pub most_screened: usize,
    pub between_inspections_ms: u64,
    pub between_screenings_ms: u64,
    pub between_readings_ms: u64,
}

impl Effort {
    /// While a page is open.
    pub const WATCHED: Self = Self {
        inspecting: Pace::new(60, 1500),
        screening: Pace::new(40, 1000),
        most_screened: usize::MAX,
        between_inspections_ms: 15_000,
        between_screenings_ms: 60_000,
        between_readings_ms: 10_000,
    };
    /// For someone who waits for its end.
    pub const AWAITED: Self =
        Self { inspecting: Pace::new(100, 5000), screening: Pace::new(100, 5000), ..Self::WATCHED };
    /// With no viewer, which is day and night.
    pub const UNWATCHED: Self = Self {
        inspecting: Pace::new(5, 150),
        screening: Pace::new(2, 20),
        most_screened: 200,
        between_inspections_ms: 60_000,
        between_screenings_ms: 300_000,
        between_readings_ms: 60_000,
    };
}

#[derive(Clone, Copy, PartialEq)]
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
