//! A real API server and etcd on loopback. It has no node, so no pod starts.

use crate::pulsar::{Server, free_address};
use crate::{shell, tools};
use anyhow::Result;
use serde_json::{Value, json};
use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

pub const NAMESPACE: &str = "messaging";

/// The servers stop when it is dropped, in this order.
pub struct Kubernetes {
    api: Server,
    _etcd: Server,
    pub folder: PathBuf,
}

impl Kubernetes {
    pub fn start(folder: PathBuf) -> Result<Self> {
        let address = || free_address(Ipv4Addr::LOCALHOST);
        let (store, peer, api) = (address()?, address()?, address()?);
        let mut etcd = tools::kubernetes("etcd --name only --data-dir etcd")?;
        etcd.arg(format!("--initial-cluster=only=http://{peer}"));
        etcd.args(
            ["listen-client", "advertise-client"].map(|own| format!("--{own}-urls=http://{store}")),
        );
        etcd.args(
            ["listen-peer", "initial-advertise-peer"]
                .map(|own| format!("--{own}-urls=http://{peer}")),
        );
        let mut etcd = Server::start("etcd", &folder, etcd.current_dir(&folder))?;
        etcd.wait_until(|| TcpStream::connect(store).is_ok())?;

        let key = rcgen::KeyPair::generate()?;
        fs::write(folder.join("accounts.key"), key.serialize_pem())?;
        fs::write(folder.join("accounts.pem"), key.public_key_pem())?;
        let token = random_token()?;
        fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": format!("https://{api}"), "certificate-authority": "certificates/apiserver.crt"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": NAMESPACE}}],
        });
        fs::write(folder.join("kubeconfig"), config.to_string())?;
        let mut server = tools::kubernetes(
            "kube-apiserver --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 \
             --cert-dir=certificates --token-auth-file=tokens.csv --authorization-mode=RBAC \
             --service-account-issuer=test --service-account-key-file=accounts.pem \
             --service-account-signing-key-file=accounts.key",
        )?;
        server.arg(format!("--secure-port={}", api.port()));
        server.arg(format!("--etcd-servers=http://{store}")).current_dir(&folder);
        let api = Server::start("kube-apiserver", &folder, &mut server)?;
        let mut own = Self { api, _etcd: etcd, folder };
        let ready = std::cell::RefCell::new(own.command("kubectl get --raw /readyz")?);
        own.api.wait_until(|| shell::output(&mut ready.borrow_mut()).is_ok())?;

        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let metadata = json!({"name": NAMESPACE, "labels": labels});
        own.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
            "none",
        )?;
        own.run("kubectl create serviceaccount default")?;
        Ok(own)
    }

    /// One of kubectl or helm, which can reach no other cluster than this.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut command = tools::kubernetes(line)?;
        command.arg("--kubeconfig").arg(self.folder.join("kubeconfig"));
        command.env("KUBECACHEDIR", self.folder.join("cache")).current_dir(&self.folder);
        Ok(command)
    }

    pub fn run(&self, line: &str) -> Result<String> {
        shell::output(&mut self.command(line)?)
    }

    pub fn create(&self, object: &Value, dry_run: &str) -> Result<()> {
        fs::write(self.folder.join("object.json"), object.to_string())?;
        self.run(&format!("kubectl create --filename object.json --dry-run={dry_run}")).map(drop)
    }

    pub fn get(&self, object: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&format!("kubectl get {object} --output json"))?)?)
    }

    pub fn secret(&self, name: &str, key: &str) -> Result<String> {
        let mut kubectl = self.command(&format!("kubectl get secret {name}"))?;
        let template = format!("--output=go-template={{{{index .data {key:?} | base64decode}}}}");
        shell::output(kubectl.arg(template))
    }
}

fn random_token() -> Result<String> {
    let key = rcgen::KeyPair::generate()?;
    Ok(key.public_key_raw().iter().map(|byte| format!("{byte:02x}")).collect())
}
