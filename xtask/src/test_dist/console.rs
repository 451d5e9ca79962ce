//! Requests to a running console.

use crate::shell;
use anyhow::{Context, Result, ensure};
use std::net::SocketAddr;

pub struct Console(pub SocketAddr);

impl Console {
    /// The status and the body.
    pub fn send(&self, method: &str, path: &str, headers: &[&str]) -> Result<(u16, String)> {
        let mut curl = shell::command("curl --silent --show-error --noproxy * --max-time 60");
        curl.args(["--write-out", "\n%{http_code}", "--request", method]);
        curl.args(headers.iter().flat_map(|header| ["--header", header]));
        let printed = shell::output(curl.arg(format!("http://{}{path}", self.0)))?;
        let (body, status) = printed.rsplit_once('\n').unwrap_or(("", &printed));
        Ok((status.parse().context("curl gave no status")?, body.to_owned()))
    }

    pub fn is_up(&self) -> bool {
        self.send("GET", "/healthz", &[]).is_ok_and(|(status, _)| status == 200)
    }

    /// Fails unless the answer has this status, and these words in it.
    pub fn expect(&self, request: &str, headers: &[&str], status: u16, words: &str) -> Result<()> {
        let (method, path) = request.split_once(' ').context("a request needs its method")?;
        let (got, body) = self.send(method, path, headers)?;
        ensure!(
            got == status && body.contains(words),
            "{request} should give {status} with `{words}`, and gave {got}: {body}"
        );
        Ok(())
    }

    /// Fails unless it serves the app, and Pulsar behind it.
    pub fn expect_serving(&self, folder: &str, headers: &[&str]) -> Result<()> {
        self.expect(&format!("GET {folder}"), headers, 200, "pulsarscope-app")?;
        self.expect(&format!("GET {folder}admin/v2/tenants"), headers, 200, "\"public\"")
    }
}
