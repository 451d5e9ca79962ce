//! One page of a long list, found without sorting or holding the rest.

mod query;
mod rows;

pub use query::ListQuery;
pub use rows::Rows;
use std::ops::Range;

/// Up to this offset it is quicker to keep all that comes before the page.
const SHALLOW: usize = 5000;
/// A prime, so that a sample does not take the same subscription of every topic.
const SAMPLE_STEP: usize = 127;

/// The lower comes first. It is a whole number that sorts as `f64::total_cmp` does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(i64);

impl Rank {
    const UNKNOWN: Self = Self(i64::MAX);

    #[inline]
    fn of(value: f64) -> Self {
        let bits = value.to_bits() as i64;
        Self(bits ^ (bits >> 63 & i64::MAX))
    }
}

/// An item's rank and then its number, as one value, which is compared with no branch. In the
/// middle of a list, a branch would be guessed wrong half of the time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(i128);

impl Place {
    #[inline]
    fn of<T>((Rank(rank), number, _): &Ranked<T>) -> Self {
        Self(i128::from(*rank) << 64 | i128::from(*number))
    }
}

/// Items are numbered from 1 as they are offered.
type Ranked<T> = (Rank, u32, T);

/// The numbers of the items that are looked at. The others are only counted.
struct Looks {
    next: usize,
    last: usize,
    step: usize,
}

impl Looks {
    const ALL: Self = Self { next: 1, last: usize::MAX, step: 1 };
    const NONE: Self = Self { next: usize::MAX, ..Self::ALL };
    const SAMPLE: Self = Self { next: SAMPLE_STEP, step: SAMPLE_STEP, ..Self::ALL };
}

/// Takes items in the order of their names.
pub struct Ranking<T> {
    kept: Vec<Ranked<T>>,
    looks: Looks,
    /// Only what has its place here is kept.
    window: Range<Place>,
    /// How many are known to come before those that are kept.
    passed: usize,
    total: usize,
    offset: usize,
    limit: usize,
    by_figure: bool,
    reversed: bool,
    pub hidden: usize,
}

impl<T> Ranking<T> {
    pub fn new(query: &ListQuery, by_figure: bool) -> Self {
        let (ListQuery { offset, reversed, .. }, limit) = (query, query.limit.max(1));
        let last = if by_figure || *reversed { usize::MAX } else { offset.saturating_add(limit) };
        Self {
            kept: Vec::new(),
            looks: Looks { last, ..Looks::ALL },
            window: Place(i128::MIN)..Place(i128::MAX),
            passed: 0,
            total: 0,
            offset: *offset,
            limit,
            by_figure,
            reversed: *reversed,
            hidden: 0,
        }
    }

    /// For a list that can be very long. A first pass tells about where a deep page lies, so that
    /// what comes before it need not be kept. `offer_all` must offer the same items each time.
    pub fn of_long(query: &ListQuery, by_figure: bool, offer_all: impl Fn(&mut Self)) -> Self {
        let filled = |mut ranking: Self| {
            offer_all(&mut ranking);
            ranking
        };
        let new = || Self::new(query, by_figure);
        // The first page of reversed names is what is offered last.
        if query.offset < SHALLOW && (by_figure || !query.reversed) {
            return filled(new());
        }
        let looks = if by_figure { Looks::SAMPLE } else { Looks::NONE };
        let mut first_pass = filled(Self { looks, limit: usize::MAX, ..new() });
        let total = first_pass.total;
        let page = Self { total, ..new() }.page();
        let narrow = filled(match (by_figure, query.reversed) {
            (true, _) => Self { window: first_pass.window_around(&page), ..new() },
            (false, reversed) => {
                let before = if reversed { total - page.end } else { page.start };
                let looks = Looks { next: before + 1, last: before + page.len(), step: 1 };
                Self { looks, passed: page.start, ..new() }
            }
        });
        let has_page = narrow.passed <= page.start && narrow.passed + narrow.kept.len() >= page.end;
        if has_page { narrow } else { filled(new()) }
    }

    /// The places within which this sample expects a page of the whole.
    fn window_around(&mut self, page: &Range<usize>) -> Range<Place> {
        self.kept.sort_unstable_by_key(Place::of);
        let place = |index: usize| self.kept.get(index).map(Place::of);
        // Four standard deviations of an item's index in the sample, or more.
        let margin = 2 * self.kept.len().isqrt() + 1;
        let start = (page.start / SAMPLE_STEP).checked_sub(margin).and_then(place);
        let end = place(page.end / SAMPLE_STEP + margin);
        start.unwrap_or(self.window.start)..end.unwrap_or(self.window.end)
    }

    /// Whether it asks for the figure of each item that it is offered.
    pub fn reads_all(&self) -> bool {
        self.by_figure && self.looks.step == 1
    }

    /// Figures descend and names ascend, until reversed. What is not known comes last.
    #[inline(always)]
    pub fn offer(&mut self, figure: impl FnOnce(&T) -> Option<f64>, item: T) {
        self.total += 1;
        let number = self.total;
        if number < self.looks.next {
            return;
        }
        let is_last = number >= self.looks.last;
        self.looks.next = if is_last { usize::MAX } else { number + self.looks.step };
        // Subtracting, unlike negating, makes no negative zero.
        let value =
            if self.by_figure { figure(&item).map(|own| 0.0 - own) } else { Some(number as f64) };
        let rank = value.map(|own| Rank::of(if self.reversed { 0.0 - own } else { own }));
        let ranked = (rank.unwrap_or(Rank::UNKNOWN), number as u32, item);
        let place = Place::of(&ranked);
        self.passed += usize::from(place < self.window.start);
        if (place < self.window.start) != (place < self.window.end) {
            self.keep(ranked);
        }
    }

    #[inline(never)]
    fn keep(&mut self, ranked: Ranked<T>) {
        self.kept.push(ranked);
        let wanted = self.offset.saturating_add(self.limit);
        if self.kept.len() >= wanted.saturating_add(wanted / 2).saturating_add(1000) {
            self.window.end = Place::of(self.kept.select_nth_unstable_by_key(wanted, Place::of).1);
            self.kept.truncate(wanted);
        }
    }

    /// An offset beyond the end gives the last page.
    fn page(&self) -> Range<usize> {
        let last = self.total.saturating_sub(1) / self.limit * self.limit;
        let start = if self.offset < self.total { self.offset } else { last };
        start..start.saturating_add(self.limit).min(self.total)
    }

    pub fn finish<'a>(mut self) -> Rows<'a, T>
    where
        T: 'a,
    {
        let offset = self.page().start;
        let before = offset.saturating_sub(self.passed);
        if (1..self.kept.len()).contains(&before) {
            self.kept.select_nth_unstable_by_key(before, Place::of);
            self.kept.drain(..before);
        }
        if self.limit < self.kept.len() {
            self.kept.select_nth_unstable_by_key(self.limit, Place::of);
            self.kept.truncate(self.limit);
        }
        self.kept.sort_unstable_by_key(Place::of);
        Rows {
            rows: Box::new(self.kept.into_iter().map(|(.., item)| item)),
            offset,
            total: self.total,
            hidden: self.hidden,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pulsarscope_protocol::views::ListPage;

    use std::cell::Cell;

    type Figure = fn(&usize) -> Option<f64>;

    const ITEMS: usize = 40_000;
    const SPREAD: Figure =
        |item| (!item.is_multiple_of(7)).then_some((item * 31 % 101) as f64 - 30.0);
    const MOSTLY_EQUAL: Figure = |item| Some(if item % 50 == 0 { *item as f64 } else { 0.0 });
    /// The sample holds the largest, and nothing else.
    const MISLEADING: Figure =
        |item| Some((item % 9 + if (item + 1) % SAMPLE_STEP == 0 { 100 } else { 0 }) as f64);

    /// Also gives how often all the items were offered, and how many were kept.
    fn page(query: &ListQuery, figure: Option<Figure>) -> (ListPage<usize>, usize, usize) {
        let passes = Cell::new(0);
        let ranking = Ranking::of_long(query, figure.is_some(), |ranking| {
            passes.set(passes.get() + 1);
            (0..ITEMS).for_each(|item| ranking.offer(|item| figure?(item), item));
        });
        let kept = ranking.kept.len();
        (ranking.finish().collected(), passes.get(), kept)
    }

    #[test]
    fn a_page_is_that_of_the_sorted_whole() {
        let starts = [(0, 0), (3, 3), (2500, 2500), (20_000, 20_000), (39_990, 39_990)];
        for figure in [None, Some(SPREAD), Some(MOSTLY_EQUAL), Some(MISLEADING)] {
            for reversed in [false, true] {
                let mut all: Vec<usize> = (0..ITEMS).collect();
                let sign = if figure.is_some() == reversed { 1 } else { -1 };
                all.sort_by_key(|item| match figure {
                    Some(figure) => figure(item).map_or(i64::MAX, |own| sign * own as i64),
                    None => sign * *item as i64,
                });
                for (offset, start) in starts.into_iter().chain([(99_999, 39_960)]) {
                    let query = ListQuery { offset, limit: 60, reversed, ..ListQuery::default() };
                    let (page, ..) = page(&query, figure);
                    assert_eq!((page.offset, page.total), (start, ITEMS));
                    assert_eq!(page.rows, all[start..(start + 60).min(ITEMS)]);
                }
            }
        }
    }

    #[test]
    fn a_deep_page_keeps_little_of_what_comes_before_it_unless_the_sample_misleads() {
        let query = ListQuery { offset: 30_000, limit: 60, ..ListQuery::default() };
        for figure in [None, Some(SPREAD), Some(MOSTLY_EQUAL)] {
            let (_, passes, kept) = page(&query, figure);
            assert!(passes == 2 && kept < 10_000, "{passes} {kept}");
        }
        assert_eq!(page(&query, Some(MISLEADING)).1, 3);
    }
}
