//! The form in which Pulsar takes a function's configuration and code.

use bytes::Bytes;
use futures_util::FutureExt;
use pulsarscope_core::internal::http::Body;

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub name: String,
    pub content_type: &'static str,
    pub file_name: Option<String>,
    pub bytes: Bytes,
}

impl Part {
    pub fn text(name: &str, text: impl Into<String>) -> Self {
        let (name, bytes) = (name.to_owned(), text.into().into());
        Self { name, content_type: "text/plain; charset=utf-8", file_name: None, bytes }
    }

    pub fn json(name: &str, json: &serde_json::Value) -> Self {
        Self { content_type: "application/json", ..Self::text(name, json.to_string()) }
    }

    pub fn file(name: &str, file_name: &str, bytes: Bytes) -> Self {
        let (name, file_name) = (name.to_owned(), Some(file_name.to_owned()));
        Self { name, content_type: "application/octet-stream", file_name, bytes }
    }
}

/// Pulsar makes a path of a file's name, and both names stand in a header.
fn plain(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_")
}

pub fn join(parts: &[Part]) -> Body {
    let mut boundary = "pulsarscope-boundary".to_owned();
    while parts.iter().any(|own| memchr::memmem::find(&own.bytes, boundary.as_bytes()).is_some()) {
        boundary = format!("{boundary}{}", boundary.len());
    }
    let head = |part: &Part| {
        let file = part.file_name.as_ref().map(|name| format!("; filename=\"{}\"", plain(name)));
        format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{}\r\nContent-Type: {}\r\n\r\n",
            plain(&part.name),
            file.unwrap_or_default(),
            part.content_type
        )
    };
    let (heads, end) = (Vec::from_iter(parts.iter().map(head)), format!("--{boundary}--\r\n"));
    let pieces =
        heads.iter().zip(parts).flat_map(|(head, own)| [head.as_bytes(), &own.bytes, b"\r\n"]);
    Body::Bytes {
        content_type: format!("multipart/form-data; boundary={boundary}"),
        bytes: Vec::from_iter(pieces.chain([end.as_bytes()])).concat().into(),
    }
}

pub fn split(body: &Body) -> Result<Vec<Part>, String> {
    let Body::Bytes { content_type, bytes } = body else {
        return Err("it is not multipart/form-data".to_owned());
    };
    let read = async {
        let whole = futures_util::stream::iter([Ok::<_, multer::Error>(bytes.clone())]);
        let mut form = multer::Multipart::new(whole, multer::parse_boundary(content_type)?);
        let mut parts = Vec::new();
        while let Some(field) = form.next_field().await? {
            let name = field.name().unwrap_or_default().to_owned();
            let is_json = field.content_type().is_some_and(|own| own.subtype() == "json");
            let part = match field.file_name() {
                _ if is_json => Part::json(&name, &serde_json::Value::Null),
                Some(file_name) => Part::file(&name, file_name, Bytes::new()),
                None => Part::text(&name, ""),
            };
            parts.push(Part { bytes: field.bytes().await?, ..part });
        }
        Ok(parts)
    };
    // All of it is in memory, so it never waits.
    let parts = read.now_or_never().unwrap_or(Err(multer::Error::IncompleteStream));
    parts.map_err(|error| format!("it is not multipart/form-data: {error}"))
}
