//! A list that can be filtered, sorted by any figure, scrolled however long it is, and exported.

use crate::columns::{ListColumn, on_screen};
use crate::context::ScreenContext;
use crate::parts::{group, link, region, text};
use crate::selection::Selection;
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::brokers::natural_key;
use pulsarscope_core::internal::units::count;
use pulsarscope_protocol::page::{Param, ScreenName};
use pulsarscope_protocol::screen::{
    Block, Cell, Column, Field, Input, Layout, LinkStyle, Row, Table, TextStyle,
};
use pulsarscope_service::ranking::{ListQuery, Ranking, Rows};
use pulsarscope_service::selection::List;

pub struct ListView {
    label: String,
    columns: Vec<ListColumn>,
    /// Why it has no rows, when nothing is filtered out.
    empty: String,
    before: Vec<Block>,
    after: Vec<Block>,
    /// Whether it has a filter, and a frame, of its own.
    framed: bool,
    /// What to say if a filter that is not its own leaves no row.
    unmatched: Option<String>,
    /// The label of the checkbox for Pulsar's own.
    system: Option<&'static str>,
    /// What its rows are, if they can be selected. Its filter then takes conditions.
    list: Option<List>,
}

pub fn words_of(cell: &Cell) -> String {
    let tags = cell.tags.iter().map(|tag| tag.text.as_str());
    let words: Vec<&str> =
        [cell.text.as_str()].into_iter().chain(tags).filter(|word| !word.is_empty()).collect();
    format!("{}{}", cell.prefix, words.join(", "))
}

impl ListView {
    pub fn new(label: &str, columns: Vec<ListColumn>, empty: impl Into<String>) -> Self {
        Self {
            label: label.to_owned(),
            columns,
            empty: empty.into(),
            before: Vec::new(),
            after: Vec::new(),
            framed: true,
            unmatched: None,
            system: None,
            list: None,
        }
    }

    /// Blocks for its toolbar, left and right of the filter.
    pub fn tools(self, before: Vec<Block>, after: Vec<Block>) -> Self {
        Self { before, after, ..self }
    }

    pub fn hiding(self, system: &'static str) -> Self {
        Self { system: Some(system), ..self }
    }

    pub fn filtered_elsewhere(self, unmatched: String) -> Self {
        Self { unmatched: Some(unmatched), ..self }
    }

    pub fn selecting(self, list: Option<List>) -> Self {
        Self { list, ..self }
    }

    pub fn unframed(self) -> Self {
        Self { framed: false, ..self }
    }

    /// For a list that is short enough to be filtered and sorted by its cells.
    pub fn of_all(self, cx: &ScreenContext<'_>, rows: Vec<Row>) -> Block {
        self.of_all_with(cx, rows, |row| row)
    }

    /// The same, where `finish` adds what only the rows in sight need.
    pub fn of_all_with(
        mut self,
        cx: &ScreenContext<'_>,
        rows: Vec<Row>,
        finish: impl Fn(Row) -> Row,
    ) -> Block {
        let by_name = rows.len() > 1
            && rows.is_sorted_by_key(|row| row.cells.first().map(|cell| natural_key(&cell.text)));
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.shown.sort = match column.shown.is_figure {
                true => column.key.map(str::to_owned),
                false => (index == 0 && by_name).then(String::new),
            };
        }
        let query = cx.list_query();
        let sorted = self.columns.iter().position(|column| {
            !query.sort.is_empty() && column.shown.sort.as_ref() == Some(&query.sort)
        });
        let mut ranking = Ranking::new(&query, sorted.is_some());
        let passes = |row: &Row| {
            query.words.is_empty()
                || query.matches(&row.cells.iter().map(words_of).collect::<Vec<_>>().join(" "))
        };
        rows.into_iter()
            .filter(passes)
            .for_each(|row| ranking.offer(|row: &Row| row.cells.get(sorted?)?.exact, row));
        self.of_page(cx, ranking.finish().map(finish))
    }

    /// `page` is what `ScreenContext::list_query` asks for.
    pub fn of_page(self, cx: &ScreenContext<'_>, page: Rows<'_, Row>) -> Block {
        let Rows { mut rows, offset, total, hidden } = page;
        if let Some(sink) = lock(&cx.export).as_mut() {
            sink.fill(&self.label, &self.columns, &mut rows);
        }
        let filter = Field {
            label: format!("Filter {}", self.label.to_lowercase()),
            input: Input::Search,
            ..Field::default()
        };
        let system = self.system.map(|label| Field {
            parameter: Param::System.name(),
            label: label.to_owned(),
            input: Input::Flag,
            example: if hidden > 0 {
                format!("({} hidden)", count(hidden as u64))
            } else {
                String::new()
            },
            ..Field::default()
        });
        let export = |label: &str| {
            let query = cx.with(&[(Param::Offset, ""), (Param::Format, &label.to_lowercase())]);
            let href = format!("./api/v1/export/{}{query}", cx.name.map_or("", ScreenName::key));
            Block::Download { text: label.to_owned(), href, is_main: false }
        };
        let fields = [(self.framed && self.unmatched.is_none()).then_some(filter), system]
            .into_iter()
            .flatten()
            .map(Block::Field);
        let tally = text(format!("{} in all", count(total as u64)), TextStyle::Tally);
        let selection = self.list.zip(Selection::of(cx));
        let select = (self.list.is_some() && selection.is_none() && total > 0)
            .then(|| link("Select…", Selection::default().link(cx), LinkStyle::Button));
        let tools = self
            .before
            .into_iter()
            .chain(fields)
            .chain([tally])
            .chain(self.after)
            .chain(select)
            .chain(["CSV", "JSON"].map(export));
        let empty = match cx.text(Param::Filter) {
            "" => self.empty,
            typed => self.unmatched.unwrap_or_else(|| format!("Nothing matches “{typed}”.")),
        };
        let (mut columns, mut rows) = on_screen(&self.columns, rows);
        if let Some((list, selection)) = &selection {
            columns.insert(0, Column::plain("Pick"));
            rows = rows.into_iter().map(|row| selection.before(cx, *list, row)).collect();
        }
        let window = Some((offset, total));
        let table = Table { label: self.label.clone(), columns, rows, empty, window };
        let mut blocks = vec![group(Layout::Toolbar, tools.collect()), Block::Table(table)];
        blocks.splice(1..1, selection.map(|(list, selection)| selection.toolbar(cx, list, total)));
        if self.framed {
            region(Layout::TableCard, &format!("{} list", self.label), blocks)
        } else {
            group(Layout::BareList, blocks)
        }
    }
}

impl ScreenContext<'_> {
    /// The rows in sight or, for an export, all.
    pub fn list_query(&self) -> ListQuery {
        self.windowed(ListQuery::of(&self.view))
    }

    /// The same for a list whose filter takes conditions.
    pub fn conditional_query(&self) -> ListQuery {
        self.windowed(ListQuery::with_conditions(&self.view))
    }

    fn windowed(&self, query: ListQuery) -> ListQuery {
        match lock(&self.export).is_some() {
            true => ListQuery { offset: 0, limit: usize::MAX, ..query },
            false => ListQuery { limit: Table::WINDOW, ..query },
        }
    }
}
