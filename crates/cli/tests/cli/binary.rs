//! Runs the binary, as a command or as a server.

use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

/// Simulated brokers or a gateway, stopped when dropped.
pub struct Server {
    child: Child,
    pub url: String,
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn run(arguments: &[&str]) -> Ran {
    run_with(&[], arguments)
}

pub fn run_with(variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
    let output = Command::new(env!("CARGO_BIN_EXE_pulsarscope"))
        .envs(variables.iter().copied())
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Server {
    pub fn start(arguments: &[&str]) -> Self {
        Self::start_with(&[], arguments)
    }

    pub fn start_with(variables: &[(&str, &str)], arguments: &[&str]) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_pulsarscope"))
            .envs(variables.iter().copied())
            .args(arguments)
            .args(["--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url: line.rsplit(' ').next().unwrap().trim_end_matches('/').to_owned() }
    }

    pub fn simulate(dialect: &str) -> Self {
        Self::start(&["simulate", "--dialect", dialect])
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&line.split(' ').chain(["--admin-url", &self.url]).collect::<Vec<_>>())
    }

    /// A line as a shell would take it, from the word `pulsarscope` on.
    pub fn run_pasted(&self, line: &str, more: &[&str]) -> Ran {
        let words = shlex::split(line).unwrap();
        let words = words.iter().skip(1).map(String::as_str);
        run(&words
            .chain(more.iter().copied())
            .chain(["--admin-url", &self.url])
            .collect::<Vec<_>>())
    }

    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("--output json {line}"));
        assert_eq!(ran.status, 0, "{}", ran.err);
        serde_json::from_str(&ran.out).unwrap()
    }

    pub fn states(&self, namespace: &str) -> Vec<Value> {
        let ownership = self.json(&format!("ownership {namespace}"));
        let bundles = ownership["bundles"].as_array().unwrap();
        bundles.iter().map(|bundle| bundle["state"].clone()).collect()
    }

    /// The status and the body.
    pub async fn send(&self, method: &str, path: &str, token: Option<&str>) -> (u16, String) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut request = client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let reply = request.send().await.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    }

    /// The body of a reply that must be a success.
    pub async fn get(&self, path: &str) -> String {
        let (status, body) = self.send("GET", path, None).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

pub fn file(content: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    file
}
