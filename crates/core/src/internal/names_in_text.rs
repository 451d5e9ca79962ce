//! Finds the names in a sentence by their shape, so that a page can set them apart.

/// What may stand around a name without being a part of it.
const BEFORE: [char; 2] = ['(', '“'];
const AFTER: [char; 7] = ['.', ',', ';', ':', '?', ')', '”'];

/// A path such as `shop/orders`, an address with a port, or a bundle's range.
fn is_name(word: &str) -> bool {
    let is_path = word.split_once('/').is_some_and(|(first, rest)| {
        // Not a rate such as `2/s`, nor a date.
        first.contains(char::is_alphabetic) && !["", "s", "or"].contains(&rest)
    });
    let is_address = word.rsplit_once(':').is_some_and(|(host, port)| {
        // Not a time of day.
        host.contains(['.', '-'])
            && !host.contains(':')
            && port.len() > 2
            && port.parse::<u16>().is_ok()
    });
    is_path || is_address || word.starts_with("0x")
}

/// The whole text in pieces, each with whether it is a name.
pub fn pieces(text: &str) -> Vec<(&str, bool)> {
    let (mut pieces, mut taken, mut at) = (Vec::new(), 0, 0);
    for word in text.split_inclusive(char::is_whitespace) {
        let opened = word.trim_start_matches(BEFORE);
        let (name, start) =
            (opened.trim_end().trim_end_matches(AFTER), at + word.len() - opened.len());
        if is_name(name) {
            pieces.extend([(text.get(taken..start).unwrap_or_default(), false), (name, true)]);
            taken = start + name.len();
        }
        at += word.len();
    }
    pieces.push((text.get(taken..).unwrap_or_default(), false));
    pieces.retain(|(piece, _)| !piece.is_empty());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_set_apart_and_nothing_is_lost() {
        for marked in [
            "",
            "The namespace [shop/orders] is created.",
            "“[persistent://shop/orders/réglé]”, on [broker-1.example:8080]: ([0x00000000_0x40000000]).",
            "[127.0.0.1:8080] left\n[iot/a]",
            "It takes 2 MB/s, or 1.5k/s and/or more, since 12:30 on 1/2, at 2026-01-05T08:00:00.",
        ] {
            let text = marked.replace(['[', ']'], "");
            let mark = |(piece, is_name): (&str, bool)| {
                if is_name { format!("[{piece}]") } else { piece.to_owned() }
            };
            assert_eq!(pieces(&text).into_iter().map(mark).collect::<String>(), marked);
        }
    }
}
