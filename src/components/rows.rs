//! Writes a table's rows straight into the page, since a signal for each cell is too slow to type
//! against. A row keeps its element, and so the focus, while it stays. A new row takes over the
//! element of one that left.

use super::table::{Cell, Row};
use leptos::prelude::document;
use std::ops::Range;
use web_sys::Element;

/// A longer text may be cut off, so it is a tooltip too.
const SHORT: usize = 24;

struct Drawn {
    key: String,
    element: Element,
    cells: Vec<(Cell, Element)>,
}

#[derive(Default)]
pub struct Body(Vec<Drawn>);

fn add(parent: &Element, tag: &str) -> Option<Element> {
    let element = document().create_element(tag).ok()?;
    parent.append_child(&element).ok().map(|_| element)
}

fn add_span(parent: &Element, class: &str, text: &str) -> Option<()> {
    let span = add(parent, "span")?;
    span.set_class_name(class);
    span.set_text_content(Some(text));
    Some(())
}

fn add_trend(parent: &Element, path: &str) -> Option<()> {
    let add = |parent: &Element, tag: &str, name: &str, value: &str| {
        let element = document().create_element_ns(Some("http://www.w3.org/2000/svg"), tag).ok()?;
        element.set_attribute(name, value).ok()?;
        parent.append_child(&element).ok().map(|_| element)
    };
    add(&add(parent, "svg", "viewBox", "0 0 20 10")?, "path", "d", path).map(drop)
}

fn fill(element: &Element, old: &Cell, cell: &Cell) -> Option<()> {
    if old.class != cell.class {
        element.set_class_name(&cell.class);
    }
    if old.text.len().max(cell.text.len()) > SHORT {
        element
            .set_attribute("title", if cell.text.len() > SHORT { &cell.text } else { "" })
            .ok()?;
    }
    let link = old
        .href
        .as_ref()
        .and(cell.href.as_ref())
        .filter(|_| (&old.prefix, &old.tags) == (&cell.prefix, &cell.tags));
    if let Some((href, link)) =
        link.and_then(|href| Some((href, element.query_selector("a").ok()??)))
    {
        link.set_text_content(Some(&cell.text));
        return link.set_attribute("href", href).ok();
    }
    // The style sheet can give a span two lines, but not a cell.
    let has_more = !(cell.prefix.is_empty() && cell.tags.is_empty() && cell.trend.is_empty());
    let is_bare = cell.href.is_none() && !has_more && !cell.wraps;
    element.set_text_content(Some(if is_bare { &cell.text } else { "" }));
    if !cell.trend.is_empty() {
        add_trend(element, &cell.trend)?;
    }
    if !cell.prefix.is_empty() {
        add_span(element, "quiet", &cell.prefix)?;
    }
    match &cell.href {
        Some(href) => {
            let link = add(element, "a")?;
            link.set_text_content(Some(&cell.text));
            link.set_attribute("href", href).ok()?;
        }
        None if is_bare || cell.text.is_empty() => {}
        None => add_span(element, "", &cell.text)?,
    }
    cell.tags.iter().try_for_each(|tag| add_span(element, &tag.class, &tag.text))
}

impl Drawn {
    fn show(&mut self, row: &Row) -> Option<()> {
        self.cells
            .drain(row.cells.len().min(self.cells.len())..)
            .for_each(|(_, element)| element.remove());
        while self.cells.len() < row.cells.len() {
            self.cells.push((Cell::default(), add(&self.element, "td")?));
        }
        for ((old, element), cell) in
            self.cells.iter_mut().zip(&row.cells).filter(|((old, _), cell)| old != *cell)
        {
            fill(element, old, cell)?;
            old.clone_from(cell);
        }
        Some(())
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
