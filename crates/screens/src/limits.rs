//! How much one question may ask. Each is checked here before any work is done for it.

use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::units::{count, size};
use pulsarscope_protocol::page::{Param, ScreenName, View};

const MAX_PARAMETERS: usize = 200;
/// Every word is looked for in every name.
const MAX_SEARCH_WORDS: usize = 20;
const MAX_SEARCH_CHARACTERS: usize = 1000;
/// A screen repeats its view in many of its links.
const MAX_VIEW_BYTES: usize = 16 << 10;
/// Their fields can hold a whole schema, so only the limit of a request's body applies to those.
const FORMS: [ScreenName; 4] =
    [ScreenName::Change, ScreenName::Settings, ScreenName::Snapshot, ScreenName::Task];

/// Parses a query string.
pub fn view(text: &str, screen: Option<ScreenName>) -> Result<View, Error> {
    let query = parse(text)?;
    let is_form = screen.is_some_and(|name| FORMS.contains(&name));
    let counted = query.params().map(|(param, value)| match param {
        Param::Memory => 0,
        Param::Field(key) if is_form => key.len(),
        _ => param.name().len() + value.len(),
    });
    if counted.sum::<usize>() > MAX_VIEW_BYTES {
        return Err(over("what was typed or linked to", size(MAX_VIEW_BYTES as f64)));
    }
    Ok(query)
}

fn parse(text: &str) -> Result<View, Error> {
    if text.split('&').nth(MAX_PARAMETERS).is_some() {
        return Err(over("the request", format!("{MAX_PARAMETERS} parameters")));
    }
    let query = View::parse(text);
    let search = query.get(Param::Filter).unwrap_or_default();
    if search.split_whitespace().nth(MAX_SEARCH_WORDS).is_some() {
        return Err(over("the search", format!("{MAX_SEARCH_WORDS} words")));
    }
    if search.chars().nth(MAX_SEARCH_CHARACTERS).is_some() {
        let limit = count(MAX_SEARCH_CHARACTERS as u64);
        return Err(over("the search", format!("{limit} characters")));
    }
    Ok(query)
}

fn over(what: &str, limit: String) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("{what} is over the limit of {limit}"))
}
