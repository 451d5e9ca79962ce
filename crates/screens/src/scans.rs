//! Work that goes topic by topic. Each question about a screen takes it one page further, so it
//! stops when nobody asks.

use crate::context::{PAGE_SIZE, ScreenContext};
use crate::parts::{link, notice, sentence, table, table_card, text};
use pulsarscope_client::Error;
use pulsarscope_client::transport::{BoxFuture, lock};
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Column, LinkStyle, Refresh, Row, Screen, TextStyle, Tone,
};
use pulsarscope_survey::{Batch, SurveyFilter};
use std::collections::VecDeque;
use std::sync::Mutex;

const SCANS_KEPT: usize = 16;
/// Of each kind. The rest are only counted, so that a million topics fit.
const ROWS_KEPT: usize = 1000;

const NOTES_KEPT: usize = 8;

pub trait Scanned: Clone {
    /// The values and labels of the parameter `show`.
    const KINDS: &[(&str, &str)];
    fn kind(&self) -> usize;
    /// Whether it tells something that the rows kept so far do not.
    fn is_news(&self, kept: &[Self]) -> bool;
    fn row(&self) -> Row;

    /// Adds itself to a row that stands for the same, if there is one.
    fn joins(&self, _kept: &mut [Self]) -> bool {
        false
    }

    /// With a size, the largest are kept, and come first.
    fn size(&self) -> Option<u64> {
        None
    }
}

#[derive(Clone)]
pub struct Scan<T> {
    pub rows: Vec<T>,
    pub counts: Vec<usize>,
    pub done: bool,
    checked: usize,
    total: usize,
    from: Option<String>,
    notes: Vec<String>,
    failure: Option<Error>,
}

pub struct Scans<T>(Mutex<VecDeque<(String, Scan<T>)>>);

impl<T> Default for Scans<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Scanned> Scans<T> {
    /// A new scan does nothing yet, so that the rest of its screen appears at once.
    pub async fn advance<'a>(
        &self,
        key: &str,
        wanted: bool,
        batch: impl FnOnce(Option<String>) -> BoxFuture<'a, Result<Batch<T>, Error>>,
    ) -> Scan<T> {
        let known = lock(&self.0).iter().find(|(own, _)| own == key).map(|(_, scan)| scan.clone());
        let mut scan = known.clone().unwrap_or_else(Scan::new);
        if known.is_some() && wanted && scan.is_open() {
            let from = scan.from.clone();
            scan.take(batch(from).await);
        }
        let mut scans = lock(&self.0);
        scans.retain(|(own, _)| own != key);
        scans.push_front((key.to_owned(), scan.clone()));
        scans.truncate(SCANS_KEPT);
        scan
    }
}

impl<T: Scanned> Scan<T> {
    fn new() -> Self {
        let (rows, notes, from, failure) = Default::default();
        Self {
            rows,
            counts: vec![0; T::KINDS.len()],
            done: false,
            checked: 0,
            total: 0,
            from,
            notes,
            failure,
        }
    }

    fn is_open(&self) -> bool {
        !self.done && self.failure.is_none()
    }

    pub fn count(&self, kind: usize) -> usize {
        self.counts.get(kind).copied().unwrap_or(0)
    }

    /// It remembers the visit, so that the next question finds this scan again.
    pub fn screen(&self, cx: &ScreenContext<'_>, wanted: bool, blocks: Vec<Block>) -> Screen {
        Screen {
            blocks,
            refresh: self.refresh(wanted),
            memory: format!("opened={}", opened_at(cx)),
        }
    }

    pub fn refresh(&self, wanted: bool) -> Refresh {
        if wanted && self.is_open() { Refresh::Now } else { Refresh::Never }
    }

    fn take(&mut self, batch: Result<Batch<T>, Error>) {
        let batch = match batch {
            Ok(batch) => batch,
            Err(error) => return self.failure = Some(error),
        };
        self.checked += batch.checked;
        self.total = batch.total.unwrap_or(self.total).max(self.checked);
        self.notes.extend(batch.notes);
        (self.done, self.from) = (batch.next.is_none(), batch.next);
        for row in batch.rows {
            if row.joins(&mut self.rows) {
                continue;
            }
            let Some(count) = self.counts.get_mut(row.kind()) else { continue };
            *count += 1;
            if *count <= ROWS_KEPT || row.size().is_some() || row.is_news(&self.rows) {
                self.rows.push(row);
            }
        }
        self.rows.sort_by_key(|row| std::cmp::Reverse(row.size()));
        let mut kept = vec![0; T::KINDS.len()];
        self.rows.retain(|row| {
            let Some(place) = kept.get_mut(row.kind()).filter(|_| row.size().is_some()) else {
                return true;
            };
            *place += 1;
            *place <= ROWS_KEPT
        });
        self.notes.dedup();
        if self.notes.len() > NOTES_KEPT {
            self.notes.truncate(NOTES_KEPT);
            self.notes.push("More was left out. The command line says all.".to_owned());
        }
    }

    /// Whether it has gone through every topic, and read all that it wanted.
    pub fn is_whole(&self) -> bool {
        self.done && self.notes.is_empty()
    }

    /// The rows of one kind, the progress, and the way to stop or go on.
    pub fn view(
        &self,
        cx: &ScreenContext<'_>,
        title: &str,
        columns: &[&str],
        wanted: bool,
        more: Option<Block>,
    ) -> Vec<Block> {
        self.view_with(cx, title, columns, wanted, more, &T::row)
    }

    /// The same, where a row depends on the view. A title that ends in `#` is that of figures.
    pub fn view_with(
        &self,
        cx: &ScreenContext<'_>,
        title: &str,
        columns: &[&str],
        wanted: bool,
        more: Option<Block>,
        row: &dyn Fn(&T) -> Row,
    ) -> Vec<Block> {
        let labelled = T::KINDS.iter().zip(&self.counts).map(|((value, label), number)| {
            match self.checked == 0 && self.is_open() {
                true => (*value, (*label).to_owned()),
                false => (*value, format!("{label} {}", count(*number as u64))),
            }
        });
        let (switcher, kind) = cx.switcher("Show", Param::Show, &labelled.collect::<Vec<_>>());
        let of_kind: Vec<&T> = self.rows.iter().filter(|row| row.kind() == kind).collect();
        let (offset, pager) = cx.pager(of_kind.len());
        let progress = match self.total {
            0 if self.is_open() => (if wanted { "Checking…" } else { "" }).to_owned(),
            total => {
                format!("Went through {} of {}", count(self.checked as u64), plural(total, "topic"))
            }
        };
        let (label, href) = match (self.is_open(), wanted) {
            (true, true) => ("Stop", cx.with(&[(Param::Check, "false")])),
            (true, false) => (
                if self.total == 0 { "Check each topic" } else { "Go on" },
                cx.with(&[(Param::Check, "true")]),
            ),
            (false, _) => (
                "Check again",
                cx.with(&[(Param::Check, "true"), (Param::Run, &cx.now().to_string())]),
            ),
        };
        let tools =
            [switcher, text(progress, TextStyle::Trailing), link(label, href, LinkStyle::Button)]
                .into_iter()
                .chain(more)
                .collect();
        let empty = if self.done {
            "None."
        } else if self.checked == 0 {
            "No topic has been checked yet."
        } else {
            "None so far."
        };
        let rows = of_kind.iter().skip(offset).take(PAGE_SIZE).map(|own| row(own)).collect();
        let column = |title: &&str| {
            title.strip_suffix('#').map_or_else(|| Column::plain(title), Column::figure)
        };
        let table = table(title, columns.iter().map(column).collect(), rows, empty);
        let cut = (self.count(kind) > ROWS_KEPT).then(|| {
            text(
                "Only the first thousand are listed here. The command line lists all.",
                TextStyle::Hint,
            )
        });
        let failure = self.failure.iter().map(|error| {
            notice(Tone::Danger, "The check did not finish.", sentence(&error.to_string()))
        });
        let notes = self.notes.iter().map(|note| notice(Tone::Info, "", note));
        failure
            .chain(notes)
            .chain([table_card(title, tools, table, pager.into_iter().chain(cut))])
            .collect()
    }
}

/// Tells one visit to a page from the next, which must not see an old scan.
pub fn opened_at(cx: &ScreenContext<'_>) -> String {
    cx.memory.get("opened").map_or_else(|| cx.asked_at.to_string(), str::to_owned)
}

/// Tells a scan from those of other areas, visits and runs, and from the one before a job.
pub fn key(cx: &ScreenContext<'_>, area: &SurveyFilter, question: &str) -> String {
    let job = cx.job.iter().flatten().next().map_or("", |job| &job.id);
    format!("{area:?} {} {} {job} {question}", opened_at(cx), cx.text(Param::Run))
}
