//! One page of a long list, found without sorting or holding the rest.

use crate::conditions::Conditions;
use pulsarscope_core::internal::scalable::split_segment;
use pulsarscope_core::internal::split_partition;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::views::ListPage;

const PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 1000;
const CHUNK: usize = 2000;

/// The parameters that all lists share.
#[derive(Clone, Default)]
pub struct ListQuery {
    /// In lower case. All must occur in the name.
    pub words: Vec<String>,
    pub conditions: Conditions,
    /// The partition that a word names. The word itself is then its topic's name.
    pub partition: Option<u32>,
    /// The key of a figure; empty for the order of names.
    pub sort: String,
    pub reversed: bool,
    pub offset: usize,
    pub limit: usize,
    pub with_system: bool,
}

impl ListQuery {
    /// For a list whose rows have figures that conditions can test.
    pub fn with_conditions(query: &View) -> Self {
        let typed = query.text(Param::Filter).to_lowercase();
        let (conditions, names) = Conditions::split(&typed);
        match conditions.is_empty() {
            true => Self::of(query),
            false => Self {
                conditions,
                ..Self::of(&query.clone().with(Param::Filter, &names.join(" ")))
            },
        }
    }

    pub fn of(query: &View) -> Self {
        let number = |name| query.get(name).and_then(|text| text.parse::<usize>().ok());
        // A pasted full name, or a partition's or a segment's, finds its topic.
        let bare = |word: &str| {
            let segment = word.strip_prefix("segment://").and_then(split_segment);
            let other = || split_partition(word.rsplit("://").next().unwrap_or(word)).0;
            segment.map_or_else(other, |(topic, ..)| topic).to_owned()
        };
        Self {
            words: query
                .get(Param::Filter)
                .unwrap_or_default()
                .to_lowercase()
                .split_whitespace()
                .map(bare)
                .collect(),
            conditions: Conditions::default(),
            partition: query.get(Param::Filter).and_then(|typed| {
                typed.split_whitespace().find_map(|word| split_partition(word).1)
            }),
            sort: query.get(Param::Sort).unwrap_or_default().to_owned(),
            reversed: query.flag(Param::Reverse),
            offset: number(Param::Offset).unwrap_or(0),
            limit: number(Param::Limit).unwrap_or(PAGE_SIZE).clamp(1, MAX_PAGE_SIZE),
            with_system: query.flag(Param::System),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let name = name.to_lowercase();
        let mut partitions = name
            .split([' ', ','])
            .filter_map(|word| self.partition.and(split_partition(word).1))
            .peekable();
        self.words.iter().all(|word| name.contains(word))
            && (partitions.peek().is_none() || partitions.any(|index| self.admits(Some(index))))
    }

    /// A row for a whole topic passes a filter for any of its partitions.
    pub fn admits(&self, partition: Option<u32>) -> bool {
        self.partition.zip(partition).is_none_or(|(wanted, own)| wanted == own)
    }
}

/// A page whose rows are made as they are asked for, so that an export never holds them all.
pub struct Rows<'a, T> {
    pub rows: Box<dyn Iterator<Item = T> + 'a>,
    pub offset: usize,
    pub total: usize,
    pub hidden: usize,
}

impl<'a, T: 'a> Rows<'a, T> {
    pub fn collected(self) -> ListPage<T> {
        ListPage {
            rows: self.rows.collect(),
            offset: self.offset,
            total: self.total,
            hidden: self.hidden,
        }
    }

    pub fn filter_map<R>(self, row: impl FnMut(T) -> Option<R> + 'a) -> Rows<'a, R> {
        Rows {
            rows: Box::new(self.rows.filter_map(row)),
            offset: self.offset,
            total: self.total,
            hidden: self.hidden,
        }
    }

    /// Makes the rows some at a time, so that `rows_of` never holds a lock for long.
    pub fn in_chunks<R: 'a>(mut self, mut rows_of: impl FnMut(&[T]) -> Vec<R> + 'a) -> Rows<'a, R> {
        let chunks = std::iter::from_fn(move || {
            let chunk: Vec<T> = self.rows.by_ref().take(CHUNK).collect();
            (!chunk.is_empty()).then(|| rows_of(&chunk))
        });
        Rows {
            rows: Box::new(chunks.flatten()),
            offset: self.offset,
            total: self.total,
            hidden: self.hidden,
        }
    }

    /// Makes all the rows now, so that they borrow nothing any more.
    pub fn detached<'b, R: 'b>(self, row: impl FnMut(T) -> Option<R>) -> Rows<'b, R> {
        let rows: Vec<R> = self.rows.filter_map(row).collect();
        Rows {
            rows: Box::new(rows.into_iter()),
            offset: self.offset,
            total: self.total,
            hidden: self.hidden,
        }
    }

    pub fn map<R>(self, mut row: impl FnMut(T) -> R + 'a) -> Rows<'a, R> {
        self.filter_map(move |item| Some(row(item)))
    }
}

/// Takes items in the order of their names.
pub struct Ranking<T> {
    kept: Vec<(f64, u32, T)>,
    /// What ranks after this cannot reach the page.
    bar: f64,
    total: usize,
    /// How many were let go because they rank before the page.
    passed: usize,
    offset: usize,
    limit: usize,
    by_figure: bool,
    reversed: bool,
    pub hidden: usize,
}

impl<T> Ranking<T> {
    pub fn new(query: &ListQuery, by_figure: bool) -> Self {
        let ListQuery { offset, limit, reversed, .. } = *query;
        Self {
            kept: Vec::new(),
            bar: f64::INFINITY,
            total: 0,
            passed: 0,
            offset,
            limit,
            by_figure,
            reversed,
            hidden: 0,
        }
    }

    /// Figures descend and names ascend, until reversed. What is not known comes last.
    #[inline(always)]
    pub fn offer(&mut self, figure: impl FnOnce(&T) -> Option<f64>, item: T) {
        self.total += 1;
        if !self.by_figure && !self.reversed {
            if self.total <= self.offset.saturating_add(self.limit) {
                self.keep_in_order(item);
            }
            return;
        }
        let rank = if self.by_figure {
            figure(&item).map(|value| 0.0 - value)
        } else {
            Some(self.total as f64)
        };
        let rank = rank.map_or(f64::MAX, |rank| if self.reversed { 0.0 - rank } else { rank });
        if rank < self.bar {
            self.keep_ranked(rank, item);
        }
    }

    /// Counts so many items without seeing them, if none can reach the page. None has a figure above
    /// `most`. Afterwards, heed `last_page`.
    #[inline]
    pub fn pass_over(&mut self, items: usize, most: f64) -> bool {
        let is_before = !self.by_figure && self.total + items <= self.offset;
        let is_after = match self.by_figure {
            true => 0.0 - most >= self.bar,
            false => self.total >= self.offset.saturating_add(self.limit),
        };
        if self.reversed || !(is_before || is_after) {
            return false;
        }
        self.total += items;
        if is_before {
            self.kept.clear();
            self.passed = self.total;
        }
        true
    }

    /// Where the last page begins, if the offset is beyond it.
    pub fn last_page(&self) -> Option<usize> {
        let limit = self.limit.max(1);
        (self.offset > 0 && self.offset >= self.total)
            .then(|| self.total.saturating_sub(1) / limit * limit)
    }

    /// The last of those before the page are kept too, in case the list ends there.
    fn keep_in_order(&mut self, item: T) {
        if self.kept.len() > self.limit.saturating_add(1000) {
            self.passed += self.kept.drain(..1000).len();
        }
        self.kept.push((0.0, self.total as u32, item));
    }

    fn keep_ranked(&mut self, rank: f64, item: T) {
        self.kept.push((rank, self.total as u32, item));
        let wanted = self.offset.saturating_add(self.limit);
        if self.kept.len() >= wanted.saturating_add(wanted / 2).saturating_add(1000) {
            self.bar = self.kept.select_nth_unstable_by(wanted, order).1.0;
            self.kept.truncate(wanted);
        }
    }

    /// An offset beyond the end gives the last page.
    pub fn finish<'a>(mut self) -> Rows<'a, T>
    where
        T: 'a,
    {
        let (limit, offset) = (self.limit.max(1), self.last_page().unwrap_or(self.offset));
        let before = offset.saturating_sub(self.passed);
        if before > 0 {
            self.kept.select_nth_unstable_by(before, order);
            self.kept.drain(..before);
        }
        if limit < self.kept.len() {
            self.kept.select_nth_unstable_by(limit, order);
            self.kept.truncate(limit);
        }
        self.kept.sort_unstable_by(order);
        Rows {
            rows: Box::new(self.kept.into_iter().map(|(.., item)| item)),
            offset,
            total: self.total,
            hidden: self.hidden,
        }
    }
}

fn order<T>(a: &(f64, u32, T), b: &(f64, u32, T)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_that_of_the_sorted_whole() {
        let figure = |item: &usize| (!item.is_multiple_of(7)).then_some((item * 31 % 101) as f64);
        for (by_figure, reversed) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut all: Vec<usize> = (0..5000).collect();
            let sign = if by_figure == reversed { 1 } else { -1 };
            all.sort_by_key(|item| {
                if by_figure {
                    figure(item).map_or(i64::MAX, |own| sign * own as i64)
                } else {
                    sign * *item as i64
                }
            });
            for (offset, start) in [(0, 0), (3, 3), (2500, 2500), (4990, 4990), (9999, 4980)] {
                let mut ranking = Ranking::new(
                    &ListQuery { offset, limit: 60, reversed, ..ListQuery::default() },
                    by_figure,
                );
                (0..5000).for_each(|item| ranking.offer(figure, item));
                assert_eq!(ranking.finish().collected().rows, all[start..(start + 60).min(5000)]);
            }
        }
    }
}
