//! The few admin calls that starting a cluster takes.

use super::addresses::Broker;
use anyhow::{Result, ensure};
use serde_json::json;
use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::time::Duration;

pub fn is_ready(web: SocketAddr, folder: &Path) -> bool {
    let token = fs::read_to_string(folder.join("admin.token")).unwrap_or_default();
    ["brokers/ready", "namespaces/public/default", "brokers/health?topicVersion=V2"]
        .iter()
        .all(|path| call(web, &token, "GET", path, "").is_ok())
}

pub fn has_worker(web: SocketAddr) -> bool {
    call(web, "", "GET", "worker/assignments", "").is_ok()
}

/// Tells the cluster of `broker` that the cluster `name` is reached through `peer`.
pub fn register_cluster(broker: &Broker, name: &str, peer: &Broker) -> Result<()> {
    let urls = json!({ "serviceUrl": peer.admin_url(), "brokerServiceUrl": peer.service_url() });
    call(broker.web, "", "PUT", &format!("clusters/{name}"), &urls.to_string())
}

/// A request that reaches a broker while it starts can stay open for good.
pub fn open_requests(web: SocketAddr) -> Option<u32> {
    let sample = |_| {
        std::thread::sleep(Duration::from_millis(200));
        let metrics = send(web, "", "GET", "/metrics/", "").ok()?;
        let line = metrics.lines().find(|line| line.starts_with("jetty_requests_active"))?;
        let active: f64 = line.split(' ').nth(1)?.parse().ok()?;
        // One is this request.
        Some((active - 1.0) as u32)
    };
    (0..3).filter_map(sample).min()
}

fn call(web: SocketAddr, token: &str, method: &str, path: &str, body: &str) -> Result<()> {
    send(web, token, method, &format!("/admin/v2/{path}"), body).map(drop)
}

fn send(web: SocketAddr, token: &str, method: &str, path: &str, body: &str) -> Result<String> {
    let mut stream = TcpStream::connect(web)?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let request = format!(
        "{method} {path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let succeeded = reply.split(' ').nth(1).is_some_and(|status| status.starts_with('2'));
    ensure!(succeeded, "{method} {path} failed on {web}:\n{reply}");
    Ok(reply)
}
