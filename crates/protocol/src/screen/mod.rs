//! The words in which the gateway describes a screen, and the app draws it. A screen that is
//! described costs the app no bytes, so only those that compute in the browser are written there.

pub mod links;
mod style;
mod table;
mod window;

pub use style::{ButtonStyle, Layout, LinkStyle, TextStyle, Unit};
pub use table::{Cell, Column, Row, Tag, colour_class};
pub use window::Window;

use crate::views;
use serde::{Deserialize, Serialize};

views! {
    pub struct Screen {
        pub blocks: Vec<Block>,
        pub refresh: Refresh,
        /// A query string that the app sends back with its next question, and keeps out of links.
        pub memory: String,
    }

    #[derive(Copy)]
    pub enum Refresh {
        /// Only when the user changes something.
        Never,
        /// With the live data.
        Live,
        /// At once, since work goes on for as long as it is asked for.
        Now,
    }

    /// What an action that is no job has to say.
    #[derive(Default)]
    pub struct Acted {
        pub blocks: Vec<Block>,
    }

    pub enum Block {
        /// The page's title, or with `minor` a part's.
        Heading { text: String, minor: bool },
        Text { text: String, style: TextStyle },
        Link { text: String, href: String, style: LinkStyle, current: bool },
        /// Text that keeps its lines, and can scroll.
        Code(String),
        /// A link to a file. A page's main one reports its success too.
        Download { text: String, href: String, is_main: bool },
        Tag(Tag),
        Notice { tone: Tone, headline: String, detail: String, beside: Vec<Block> },
        /// With a label, it has this ARIA role.
        Group { layout: Layout, role: String, label: String, blocks: Vec<Block> },
        Table(Table),
        Field(Field),
        /// It posts `action`, a query string.
        Button { text: String, style: ButtonStyle, action: String },
        /// It posts `start` to begin a job, once any name in `confirm` has been typed.
        Start { text: String, style: ButtonStyle, start: serde_json::Value, confirm: Option<String> },
        Command { line: String, note: Option<String> },
        /// A button that copies this text for a ticket, with the page's link.
        Copy(String),
        Chart(Chart),
        /// Amounts side by side, as shares of the bar's width, in a broker's colour.
        Bar { label: String, hue: String, parts: Vec<f32> },
        /// Stretches of one range, in rows with these labels.
        Spans { label: String, rows: Vec<String>, spans: Vec<Span> },
        /// Where the result of an action or a job appears.
        Result,
    }

    /// Times are in milliseconds since the Unix epoch. All charts of a screen have the same.
    pub struct Chart {
        pub label: String,
        pub unit: Unit,
        /// Each point stands for the step that begins at its time.
        pub start: u64,
        pub step: u64,
        /// The end of the scale, which begins at 0.
        pub top: f64,
        /// Each with its name, its present value in words, and its points. `None` is a gap.
        pub lines: Vec<(String, String, Vec<Option<f64>>)>,
        /// Times with their labels, on the axis and for events.
        pub ticks: Vec<(u64, String)>,
        pub marks: Vec<(u64, String)>,
    }

    pub struct Span {
        pub name: String,
        pub detail: String,
        /// What it is, for one that is too narrow to say.
        pub title: String,
        pub href: String,
        pub class: String,
        /// As shares of the range.
        pub left: f32,
        pub width: f32,
        pub rows: std::ops::Range<usize>,
    }

    #[derive(Copy)]
    pub enum Tone {
        Danger,
        Warning,
        Info,
        Good,
    }

    #[derive(Default)]
    pub struct Table {
        pub label: String,
        pub columns: Vec<Column>,
        pub rows: Vec<Row>,
        /// Why there are no rows.
        pub empty: String,
        /// For a list that scrolls: where `rows` begin in it, and its length.
        pub window: Option<(usize, usize)>,
    }

    /// It edits one parameter of the view.
    #[derive(Default)]
    pub struct Field {
        pub parameter: String,
        pub label: String,
        pub input: Input,
        /// Its text while the parameter is not given.
        pub start: String,
        pub example: String,
        pub words: Vec<String>,
        /// Whole texts that the browser offers while it is typed into.
        pub completions: Vec<String>,
        /// It can hold a secret, so it goes into no link, and travels in a request's body.
        pub private: bool,
        /// What is wrong with it.
        pub problem: Vec<Block>,
    }

    #[derive(Copy, Default)]
    pub enum Input {
        /// Free text, or one of the words.
        #[default]
        Text,
        /// The same, where a date and time goes into the link with its user's offset.
        Time,
        /// A time on a slider. `example` has the first and the last, parted by a space.
        Slider,
        One,
        Many,
        /// Text of several lines.
        Lines,
        /// A list's filter.
        Search,
        /// A checkbox, with `example` as a remark.
        Flag,
        /// Text, or the name under which the gateway holds a file that is chosen here.
        Upload,
    }
}

impl Table {
    /// The rows that a scrolling list holds at a time.
    pub const WINDOW: usize = 50;
}
