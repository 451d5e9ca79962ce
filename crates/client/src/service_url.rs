//! The admin URL that the user gives, which may name several hosts.

use crate::directory::origin_of;
use crate::{Error, ErrorKind};
use pulsarscope_core::internal::http::split_origin;

/// One URL for each host of `http://a:8080,b:8080/path`, as pulsar-admin reads it.
pub fn service_urls(given: &str) -> Result<Vec<String>, Error> {
    let given = given.trim();
    let Some((origin, path)) = split_origin(given).filter(|(origin, _)| origin.contains(','))
    else {
        return Ok(vec![base_url(given)?]);
    };
    let (scheme, hosts) = origin.split_once("://").unwrap_or_default();
    if given.contains('@') || path.contains("//") {
        let problem =
            "write several hosts with one scheme and no password, like http://a:8080,b:8080";
        return Err(Error::new(ErrorKind::InvalidInput, problem));
    }
    hosts.split(',').map(|host| base_url(&format!("{scheme}://{}{path}", host.trim()))).collect()
}

/// A URL without its final slash, or what is wrong with it.
pub fn base_url(url: &str) -> Result<String, Error> {
    let url = url.trim().trim_end_matches('/');
    let problem = match url.split_once("://") {
        // The URL is left out of this message, since it holds a password.
        _ if url.contains('@') => {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                "the URL must not hold a user name or password",
            ));
        }
        Some(("pulsar" | "pulsar+ssl", _)) => {
            "that is the binary protocol; the admin API is usually at http://HOST:8080"
        }
        None => "it must begin with http:// or https://",
        _ if origin_of(url).is_none() || url.contains(['?', '#', ' ']) => {
            "write it like http://localhost:8080"
        }
        _ => return Ok(url.strip_suffix("/admin/v2").unwrap_or(url).to_owned()),
    };
    Err(Error::new(ErrorKind::InvalidInput, format!("`{url}` is not an admin URL: {problem}")))
}
