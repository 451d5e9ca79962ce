//! Spreads a large redrawing over a few frames, so that none is late.

use crate::state::now;
use leptos::prelude::*;
use std::cell::Cell;
use std::time::Duration;

pub const FRAME: Duration = Duration::from_millis(17);
/// In changes of one attribute, which is under 2 ms on a slow machine.
const WORK_PER_FRAME: usize = 180;

thread_local! {
    /// When this frame's work began, and how much was done.
    static SPENT: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
}

/// Counts work against this frame. If the frame is full, it counts nothing and gives `false`.
pub fn afford(work: usize) -> bool {
    let (began, spent) = Some(SPENT.get())
        .filter(|(began, _)| now().abs_diff(*began) < FRAME.as_millis() as u64)
        .unwrap_or((now(), 0));
    let has_room = spent < WORK_PER_FRAME;
    SPENT.set((began, spent + if has_room { work } else { 0 }));
    has_room
}

/// Notifies a frame from now, unless the trigger's part of the page has gone by then.
pub fn resume(again: Trigger) {
    set_timeout(move || again.notify(), FRAME);
}

/// Follows a signal a frame behind, so that its readers do not all run in one. What replaces
/// `None` does not wait, since a new page appears whole.
pub fn behind<T: Clone + Send + Sync + 'static>(
    source: RwSignal<Option<T>>,
) -> RwSignal<Option<T>> {
    let follower = RwSignal::new(source.get_untracked());
    let catch_up = move || drop(source.try_get_untracked().map(|now| follower.try_set(now)));
    Effect::new(move |_| {
        source.track();
        match follower.with_untracked(Option::is_none) {
            true => catch_up(),
            false => set_timeout(catch_up, FRAME),
        }
    });
    follower
}

/// Starts at `step`, and grows by as much in every other frame until it has reached `total`.
pub fn count_up(step: usize, total: impl Fn() -> usize + 'static) -> RwSignal<usize> {
    let count = RwSignal::new(step);
    Effect::new(move |_| {
        let reached = count.get();
        if reached < total() {
            set_timeout(move || _ = count.try_set(reached + step), 2 * FRAME);
        }
    });
    count
}
