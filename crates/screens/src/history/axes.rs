//! A chart's scale and the ticks of its time.

use pulsarscope_engine::moments::Zone;
use pulsarscope_history::{Grid, MINUTE};
use pulsarscope_protocol::screen::Unit;

const MOST_TICKS: u64 = 4;
const TICKS_IN_MINUTES: [u64; 12] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];

/// A round figure that is no less than the highest, and whose half is round too.
pub fn top(highest: f64, unit: Unit) -> f64 {
    let (mut base, step) = (1.0, if unit == Unit::Bytes { 1024.0 } else { 1000.0 });
    while highest > base * 1000.0 {
        base *= step;
    }
    let rounds = [2.0, 4.0, 6.0, 10.0, 20.0, 40.0, 60.0, 100.0, 200.0, 400.0, 600.0];
    let found = rounds.into_iter().map(|round| round * base).find(|top| *top >= highest);
    found.unwrap_or(base * step)
}

/// At round times of the zone. One at the very edge would hang out of the chart.
pub fn ticks(grid: Grid, zone: &Zone) -> Vec<(u64, String)> {
    let span = grid.end() - grid.start;
    let least = span.div_ceil(MOST_TICKS * MINUTE + MINUTE / 2);
    let minutes = TICKS_IN_MINUTES.into_iter().find(|own| *own >= least);
    let apart = minutes.unwrap_or(least.next_multiple_of(1440)) * MINUTE;
    let local = |at: u64| at.saturating_add_signed(zone.ahead(at));
    let rounds =
        (local(grid.start).next_multiple_of(apart)..local(grid.end())).step_by(apart as usize);
    // The offset of the time itself, which a change of the clocks can set apart from the first guess.
    let times = rounds.map(|own| {
        own.saturating_add_signed(-zone.ahead(own.saturating_add_signed(-zone.ahead(own))))
    });
    let inside = times.filter(|at| (grid.start + span / 15..grid.end() - span / 20).contains(at));
    inside.map(|at| (at, zone.show_tick(at))).collect()
}
