//! Writes a table's rows straight into the page, since a signal for each cell is too slow to type
//! against. A row keeps its element, and so the focus, while it stays. A new row takes over the
//! element of one that left.

use super::table::{Cell, Row};
use leptos::prelude::document;
use std::ops::Range;
use web_sys::{Element, Node};

/// A longer text may be cut off, so it is a tooltip too.
const SHORT: usize = 24;

struct Drawn {
    key: String,
    element: Element,
    cells: Vec<DrawnCell>,
}

#[derive(Default)]
pub struct Body(Vec<Drawn>);

fn add(parent: &Element, tag: &str) -> Option<Element> {
    let element = document().create_element(tag).ok()?;
    parent.append_child(&element).ok().map(|_| element)
}

/// What a cell's contents are made of.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Span,
    Link,
    Trend,
}

/// Its kind, its one attribute, and its text.
type Piece<'a> = (Kind, &'a str, &'a str);

fn pieces(cell: &Cell) -> Vec<Piece<'_>> {
    let mut all = Vec::new();
    if !cell.trend.is_empty() {
        all.push((Kind::Trend, &*cell.trend, ""));
    }
    if !cell.prefix.is_empty() {
        all.push((Kind::Span, "quiet", &*cell.prefix));
    }
    // The style sheet can give a span two lines, but not a cell.
    let is_bare = all.is_empty() && cell.tags.is_empty() && !cell.wraps;
    match &cell.href {
        Some(href) => all.push((Kind::Link, href, &cell.text)),
        None if cell.text.is_empty() => {}
        None => all.push((if is_bare { Kind::Text } else { Kind::Span }, "", &cell.text)),
    }
    for tag in &cell.tags {
        all.push((Kind::Span, &tag.class, &tag.text));
    }
    all
}

/// Gives the element that takes its attribute, and the node that takes its text.
fn add_piece(parent: &Element, kind: Kind) -> Option<(Element, Node)> {
    let add_svg = |parent: &Element, tag: &str| {
        let element = document().create_element_ns(Some("http://www.w3.org/2000/svg"), tag).ok()?;
        parent.append_child(&element).ok().map(|_| element)
    };
    let element = match kind {
        Kind::Text => parent.clone(),
        Kind::Span => add(parent, "span")?,
        Kind::Link => add(parent, "a")?,
        Kind::Trend => {
            let picture = add_svg(parent, "svg")?;
            picture.set_attribute("viewBox", "0 0 20 10").ok()?;
            add_svg(&picture, "path")?
        }
    };
    let text = element.append_child(&document().create_text_node("")).ok()?;
    Some((element, text))
}

struct DrawnCell {
    shown: Cell,
    element: Element,
    nodes: Vec<(Element, Node)>,
}

impl DrawnCell {
    /// Nodes are kept where they can be, since the browser must work out the style of each new one.
    fn show(&mut self, cell: &Cell) -> Option<()> {
        if self.shown.class != cell.class {
            self.element.set_class_name(&cell.class);
        }
        if self.shown.text.len().max(cell.text.len()) > SHORT {
            let title = if cell.text.len() > SHORT { &cell.text } else { "" };
            self.element.set_attribute("title", title).ok()?;
        }
        let (mut old, new) = (pieces(&self.shown), pieces(cell));
        if !old.iter().map(|piece| piece.0).eq(new.iter().map(|piece| piece.0)) {
            self.element.set_text_content(None);
            self.nodes.clear();
            old.clear();
            for (kind, ..) in &new {
                self.nodes.push(add_piece(&self.element, *kind)?);
                old.push((*kind, "", ""));
            }
        }
        for ((old, (kind, attribute, text)), (element, node)) in
            old.into_iter().zip(new).zip(&self.nodes)
        {
            if old.1 != attribute {
                let name = match kind {
                    Kind::Link => "href",
                    Kind::Trend => "d",
                    Kind::Span | Kind::Text => "class",
                };
                element.set_attribute(name, attribute).ok()?;
            }
            if old.2 != text {
                node.set_node_value(Some(text));
            }
        }
        self.shown.clone_from(cell);
        Some(())
    }
}

impl Drawn {
    fn show(&mut self, row: &Row) -> Option<()> {
        let surplus = self.cells.drain(row.cells.len().min(self.cells.len())..);
        surplus.for_each(|old| old.element.remove());
        while self.cells.len() < row.cells.len() {
            let element = add(&self.element, "td")?;
            self.cells.push(DrawnCell { shown: Cell::default(), element, nodes: Vec::new() });
        }
        let mut changed =
            self.cells.iter_mut().zip(&row.cells).filter(|(old, new)| old.shown != **new);
        changed.try_for_each(|(old, new)| old.show(new))
    }
}

impl Body {
    /// Outside `urgent`, an element that is taken over keeps its old cells until the next call. It
    /// says whether there was one.
    pub fn draw(&mut self, body: &Element, rows: &[Row], urgent: Range<usize>) -> Option<bool> {
        // Leptos hands a table's elements on to the next table in its place, rows and all.
        if self.0.is_empty() {
            body.set_text_content(None);
        }
        let (mut staying, mut spare): (Vec<Drawn>, Vec<Drawn>) = std::mem::take(&mut self.0)
            .into_iter()
            .partition(|old| rows.iter().any(|row| row.key == old.key));
        // With these out of the way, the others need not move, which would cost them the focus.
        spare.iter().filter(|_| !staying.is_empty()).for_each(|old| old.element.remove());
        spare.reverse();
        let (mut next, mut unfinished) = (body.first_element_child(), false);
        for (index, row) in rows.iter().enumerate() {
            let own = staying
                .iter()
                .position(|old| old.key == row.key)
                .map(|index| staying.remove(index));
            let new = || {
                Some(Drawn {
                    key: String::new(),
                    element: document().create_element("tr").ok()?,
                    cells: Vec::new(),
                })
            };
            let mut drawn = own.or_else(|| spare.pop()).or_else(new)?;
            let can_wait =
                !urgent.contains(&index) && !drawn.cells.is_empty() && drawn.key != row.key;
            drawn.key.clone_from(&row.key);
            match can_wait {
                true => unfinished = true,
                false => drawn.show(row)?,
            }
            match next.as_ref() == Some(&drawn.element) {
                true => next = drawn.element.next_element_sibling(),
                false => drop(body.insert_before(&drawn.element, next.as_deref()).ok()?),
            }
            self.0.push(drawn);
        }
        spare.iter().chain(&staying).for_each(|old| old.element.remove());
        Some(unfinished)
    }
}
