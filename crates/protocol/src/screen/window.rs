//! The part of a list that one page shows.

use pulsarscope_core::internal::units::count;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Window {
    pub offset: usize,
    pub size: usize,
    pub total: usize,
}

impl Window {
    /// The window that the parameter `offset` asks for, within the list.
    pub fn at(offset: &str, size: usize, total: usize) -> Self {
        let last = total.saturating_sub(1) / size * size;
        Self { offset: offset.parse().unwrap_or(0).min(last), size, total }
    }

    pub fn is_partial(&self) -> bool {
        self.total > self.size
    }

    pub fn range(self) -> String {
        let [first, last, all] =
            [self.offset + 1, (self.offset + self.size).min(self.total), self.total]
                .map(|number| count(number as u64));
        format!("{first}–{last} of {all}")
    }

    pub fn previous(self) -> Option<usize> {
        (self.offset > 0).then(|| self.offset.saturating_sub(self.size))
    }

    pub fn next(self) -> Option<usize> {
        Some(self.offset + self.size).filter(|next| *next < self.total)
    }
}
