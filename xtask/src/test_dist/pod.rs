//! Stands in for the kubelet: runs the image with buildah, as a pod's template says.

use super::console::Console;
use super::kubernetes::Kubernetes;
use crate::dist::{self, Part, image::buildah};
use crate::pulsar::{Server, free_address};
use crate::shell;
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

/// buildah has no option for a read-only root, so it runs where that folder is mounted so.
/// As under any runtime, the places to mount on are made first.
const READ_ONLY: &str = r#"set -e; root=$1; shift; cd "$root"
mkdir -p dev proc sys run etc/pulsarscope; touch etc/hosts etc/hostname etc/resolv.conf; cd /
mount --bind -o ro "$root" "$root"; mount -t tmpfs tmpfs "$root/run"; exec "$@""#;

pub struct Pod {
    folder: PathBuf,
    container: String,
    /// Of `buildah run`.
    options: Vec<String>,
    pub console: Console,
}

pub fn items<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> Result<&'a str> {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .with_context(|| format!("no {pointer} in {value}"))
}

impl Pod {
    /// The name `service` leads to loopback.
    pub fn new(kubernetes: &Kubernetes, spec: &Value, service: &str) -> Result<Self> {
        let folder = dist::staging("pod")?;
        let image = format!("oci-archive:{}", Part::Image.file().display());
        let host = format!("--add-host={service}:127.0.0.1");
        let container = shell::output(buildah(&folder).args(["from", "--quiet", &host, &image]))?;
        let console = Console(free_address(Ipv4Addr::LOCALHOST)?);
        let mut pod = Self { folder, container, options: Vec::new(), console };
        for mount in items(spec, "/containers/0/volumeMounts") {
            let (name, is_read_only) = (text(mount, "/name")?, mount.get("readOnly").is_some());
            let volume = pod.folder.join(name);
            fs::create_dir(&volume)?;
            let own = items(spec, "/volumes").filter(|own| own.get("name") == mount.get("name"));
            for source in own.flat_map(|own| items(own, "/projected/sources")) {
                for (path, content) in files_of(kubernetes, source)? {
                    fs::write(volume.join(path), content)?;
                }
            }
            shell::output(shell::command("chmod -R a+rwX").arg(&volume))?;
            let mode = if is_read_only { "ro" } else { "rw" };
            let at = text(mount, "/mountPath")?;
            pod.options.push(format!("--volume={}:{at}:{mode}", volume.display()));
        }
        for variable in items(spec, "/containers/0/env") {
            let (name, value) = (text(variable, "/name")?, text(variable, "/value")?);
            pod.options.push(format!("--env={name}={value}"));
        }
        // It shares the machine's network.
        pod.options.push(format!("--env=PULSARSCOPE_LISTEN={}", pod.console.0));
        Ok(pod)
    }

    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        let root = shell::output(buildah(&self.folder).args(["mount", &self.container]))?;
        let mut run = buildah(&self.folder);
        run.args(["run", "--cap-drop=all"]).args(&self.options);
        run.args([&self.container, "--", "pulsarscope"]).args(arguments);
        let mut mounted = shell::command("unshare --mount sh -c");
        mounted.args([READ_ONLY, "sh", &root]).arg(run.get_program()).args(run.get_args());
        Ok(mounted)
    }

    /// Runs `test` while the gateway serves, and then stops that as Kubernetes does.
    pub fn serving(&self, arguments: &[&str], test: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut server = Server::start("container", &self.folder, &mut self.command(arguments)?)?;
        server.wait_until(|| self.console.is_up())?;
        let sockets = listeners::get_all().map_err(|error| anyhow!("{error}"))?;
        let own = sockets.iter().find(|own| own.socket == self.console.0);
        let pid = own.context("found no process behind the console's port")?.process.pid;
        let outcome = is_confined(pid).and_then(|()| test());
        shell::output(shell::command("sh -c").args(["kill \"$0\"", &pid.to_string()]))?;
        let status = server.wait()?;
        outcome?;
        ensure!(status.success(), "after SIGTERM the container ended with {status}");
        Ok(())
    }

    pub fn volume(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        for words in [["rm", "--all"], ["rmi", "--all"]] {
            let _ = shell::output(buildah(&self.folder).args(words));
        }
    }
}

fn files_of(kubernetes: &Kubernetes, source: &Value) -> Result<Vec<(String, String)>> {
    if let Ok(name) = text(source, "/configMap/name") {
        let map = kubernetes.get(&format!("configmap {name}"))?;
        let files = map.get("data").and_then(Value::as_object).into_iter().flatten();
        return files.map(|(path, own)| Ok((path.clone(), text(own, "")?.to_owned()))).collect();
    }
    let name = text(source, "/secret/name")?;
    let file =
        |item| Ok((text(item, "/path")?.to_owned(), kubernetes.secret(name, text(item, "/key")?)?));
    items(source, "/secret/items").map(file).collect()
}

fn is_confined(pid: u32) -> Result<()> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let user = status.lines().find_map(|line| line.strip_prefix("Uid:")?.split_whitespace().next());
    ensure!(user.is_some_and(|user| user != "0"), "the gateway runs as root");
    let mounts = fs::read_to_string(format!("/proc/{pid}/mounts"))?;
    let root = mounts.lines().rfind(|line| line.split(' ').nth(1) == Some("/"));
    let options = root.and_then(|line| line.split(' ').nth(3)).unwrap_or_default();
    ensure!(options.split(',').any(|own| own == "ro"), "its root can be written:\n{mounts}");
    Ok(())
}
