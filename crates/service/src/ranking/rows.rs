//! The rows of a page.

use pulsarscope_protocol::views::ListPage;

const CHUNK: usize = 2000;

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
