//! Times the planner on 10,000 bundles and 100 brokers: `cargo bench --package pulsarscope-core`.

use pulsarscope_core::internal::planner::{Board, Choice, Group, Piece, drain, rebalance, spread};
use std::hint::black_box;
use std::time::Instant;

const BROKERS: usize = 100;
const RUNS: usize = 21;

/// 500 namespaces of 20 bundles, every fifth confined to 10 brokers. `owner` is given a number that
/// differs for each bundle.
fn board(uneven: bool, owner: fn(usize) -> Option<usize>) -> Board {
    let group = |namespace: usize| Group {
        allowed: (0..if namespace.is_multiple_of(5) { 10 } else { BROKERS }).collect(),
        bundles: (namespace * 20..namespace * 20 + 20)
            .map(|number| Piece {
                owner: owner(number),
                weight: if uneven { 1.0 + (number * 7919 % 1000) as f64 } else { 1.0 },
                selected: true,
            })
            .collect(),
    };
    Board { brokers: BROKERS, namespaces: (0..500).map(group).collect() }
}

fn time(name: &str, board: &Board, plan: fn(&Board) -> Vec<Choice>) {
    let mut times: Vec<f64> = (0..RUNS)
        .map(|_| {
            let start = Instant::now();
            black_box(plan(black_box(board)));
            start.elapsed().as_secs_f64() * 1000.0
        })
        .collect();
    times.sort_by(f64::total_cmp);
    let median = times.get(RUNS / 2).copied().unwrap_or_default();
    println!("{name:<44}{:>6} bundles {median:>7.1} ms (target 100)", plan(board).len());
}

fn main() {
    let half_empty = |number| Some(number % 50);
    time("spread, all cold", &board(true, |_| None), spread);
    time("drain", &board(true, |number| Some(number % BROKERS)), |board| drain(board, 0));
    time("rebalance by load, half the brokers empty", &board(true, half_empty), |board| {
        rebalance(board, usize::MAX)
    });
    time("rebalance by count, half the brokers empty", &board(false, half_empty), |board| {
        rebalance(board, usize::MAX)
    });
}
