//! The chart, installed into a real API server, and the image run as that describes it.

use super::kubernetes::Kubernetes;
use super::pod::{Pod, items, text};
use crate::dist::Part;
use crate::pulsar::{Cluster, TLS_NAME};
use crate::shell;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::fs;

const NAME: &str = "console-pulsarscope";
/// Pulsar's chart calls this release's brokers `TLS_NAME`.
const RELEASE: &str = "prod";

fn install(kubernetes: &Kubernetes, values: &Value) -> Result<String> {
    fs::write(kubernetes.folder.join("values.yaml"), values.to_string())?;
    let mut helm = kubernetes.command("helm upgrade --install --values values.yaml console")?;
    shell::output(helm.arg(Part::Chart.file()))
}

pub fn refuses_mistakes(kubernetes: &Kubernetes) -> Result<()> {
    let pulsar = json!({"release": RELEASE});
    let ingress = json!({"enabled": true, "host": "console.example.com"});
    for (values, words) in [
        (json!({}), "pulsar.release"),
        (json!({"pulsar": pulsar, "adminToken": false}), "no sign-in"),
        (json!({"pulsar": pulsar, "adminToken": false, "ingress": ingress}), "no sign-in"),
        (
            json!({"pulsar": pulsar, "adminToken": false, "podMonitor": {"enabled": true}}),
            "no sign-in",
        ),
        (json!({"pulsar": pulsar, "ingress": {"enabled": true}}), "ingress.host"),
        (json!({"pulsar": pulsar, "alowAnonymous": true}), "alowAnonymous"),
    ] {
        let refusal = install(kubernetes, &values).err().map(|error| error.to_string());
        let refusal = refusal.with_context(|| format!("the chart accepts {values}"))?;
        ensure!(refusal.contains(words), "{values}: {refusal}");
    }
    Ok(())
}

pub fn serves(kubernetes: &Kubernetes, pulsar: &Cluster) -> Result<()> {
    describe_pulsar(kubernetes, pulsar)?;
    let admin = with_only_the_release(kubernetes)?;
    with_everything(kubernetes, &admin)?;
    without_sign_in(kubernetes)?;
    without_looking(kubernetes, pulsar)
}

/// The Service and the Secrets of Pulsar's own chart, and the Prometheus operator's two kinds.
fn describe_pulsar(kubernetes: &Kubernetes, pulsar: &Cluster) -> Result<()> {
    let described: Value = serde_json::from_slice(&fs::read(pulsar.description())?)?;
    let port = |name: &str, key: &str| {
        let url = text(&described, &format!("/brokers/0/{key}"))?;
        let port: u16 = url.rsplit(':').next().unwrap_or_default().parse()?;
        anyhow::Ok(json!({"name": name, "port": port}))
    };
    let spec = json!({"ports": [port("http", "adminUrl")?, port("https", "adminUrlTls")?]});
    let metadata = json!({"name": TLS_NAME});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
    kubernetes.create(&service, "none")?;
    for (name, key, file) in
        [("token-admin", "TOKEN", "admin.token"), ("ca-tls", "ca.crt", "ca.pem")]
    {
        let mut create =
            kubernetes.command(&format!("kubectl create secret generic {RELEASE}-{name}"))?;
        shell::output(
            create.arg(format!("--from-file={key}={}", pulsar.folder.join(file).display())),
        )?;
    }
    for kind in ["PodMonitor", "PrometheusRule"] {
        let (group, plural) = ("monitoring.coreos.com", format!("{}s", kind.to_lowercase()));
        let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": any}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
        });
        kubernetes.create(&definition, "none")?;
    }
    Ok(())
}

fn with_pod(
    kubernetes: &Kubernetes,
    values: Value,
    test: impl FnOnce(&Pod) -> Result<()>,
) -> Result<()> {
    eprintln!("Installing the chart with {values}");
    let notes = install(kubernetes, &values)?;
    ensure!(notes.contains("WARNING") == values.get("allowAnonymous").is_some(), "{notes}");
    with_installed_pod(kubernetes, test)
}

/// Has the API server admit the pod as `restricted`, and runs `test` while it serves.
fn with_installed_pod(
    kubernetes: &Kubernetes,
    test: impl FnOnce(&Pod) -> Result<()>,
) -> Result<()> {
    let set = kubernetes.get(&format!("statefulset {NAME}"))?;
    let mut spec = set.pointer("/spec/template/spec").context("it has no template")?.clone();
    let claims = items(&set, "/spec/volumeClaimTemplates").map(|claim| {
        json!({"name": claim.pointer("/metadata/name"), "persistentVolumeClaim": {"claimName": "any"}})
    });
    spec.get_mut("volumes")
        .and_then(Value::as_array_mut)
        .context("it has no volume")?
        .extend(claims);
    let first =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first"}, "spec": spec});
    kubernetes.create(&first, "server")?;

    let pod = Pod::new(kubernetes, &spec, TLS_NAME)?;
    let arguments = items(&spec, "/containers/0/args").map(|own| text(own, ""));
    pod.serving(&arguments.collect::<Result<Vec<_>>>()?, || {
        test(&pod)?;
        for probe in ["startup", "liveness", "readiness"] {
            let path = text(&spec, &format!("/containers/0/{probe}Probe/httpGet/path"))?;
            pod.console.expect(&format!("GET {path}"), &[], 200, "")?;
        }
        Ok(())
    })
}

fn bearer(kubernetes: &Kubernetes, name: &str, key: &str) -> Result<String> {
    Ok(format!("Authorization: Bearer {}", kubernetes.secret(name, key)?))
}

/// Gives the header with the admin's token.
fn with_only_the_release(kubernetes: &Kubernetes) -> Result<String> {
    with_pod(kubernetes, json!({"pulsar": {"release": RELEASE}}), |pod| {
        let admin = bearer(kubernetes, NAME, "admin-token")?;
        pod.console.expect("GET /admin/v2/tenants", &[], 401, "sign in")?;
        pod.console.expect_serving("/", &[&admin])?;
        pod.console.expect("PUT /admin/v2/namespaces/public/from-the-chart", &[&admin], 204, "")?;
        let audit = fs::read_to_string(pod.volume("state").join("audit.jsonl")).unwrap_or_default();
        ensure!(audit.contains("from-the-chart"), "the audit log lacks the change: {audit}");
        let checked = shell::output(&mut pod.command(&["check"])?)?;
        eprintln!("{checked}");
        for words in [&format!("https://{TLS_NAME}:"), "a superuser's", "pulsar+ssl://"] {
            ensure!(checked.contains(words), "`check` does not say `{words}`");
        }
        let files =
            Vec::from_iter(fs::read_dir(pod.volume("state"))?.flatten().map(|own| own.path()));
        let is_history =
            |file: &std::path::PathBuf| file.extension().is_some_and(|own| own == "sqlite");
        ensure!(files.iter().any(is_history), "the volume has no history: {files:?}");
        Ok(())
    })?;
    bearer(kubernetes, NAME, "admin-token")
}

/// `admin` is from before this upgrade.
fn with_everything(kubernetes: &Kubernetes, admin: &str) -> Result<()> {
    kubernetes.run("kubectl create secret generic provider --from-literal=client=any")?;
    // Nothing asks the provider until somebody signs in through it.
    let oidc = json!({"issuer-url": "http://127.0.0.1:1", "client-id": "console", "client-secret-file": "oidc-secret"});
    let values = json!({
        "pulsar": {"release": RELEASE, "settings": {"colour": "red"}},
        "config": {
            "oidc": oidc,
            "groups": [{"name": "a \"b\"\n[c] = 1.0 {{ d }}", "role": "viewer"}],
            "sharing": {"topic": "public/default/pulsarscope"},
            "history": {"limit-megabytes": 1_000_000},
        },
        "secretFiles": {"oidc-secret": {"name": "provider", "key": "client"}},
        "replicas": 2,
        "ingress": {"enabled": true, "host": "ops.example.com", "path": "/pulsar", "tlsSecret": "ops"},
        "podMonitor": {"enabled": true, "labels": {"release": "prometheus"}},
        "prometheusRule": {"enabled": true},
    });
    with_pod(kubernetes, values, |pod| {
        let ingress = kubernetes.get(&format!("ingress {NAME}"))?;
        let host = format!("Host: {}", text(&ingress, "/spec/rules/0/host")?);
        let folder = format!("{}/", text(&ingress, "/spec/rules/0/http/paths/0/path")?);
        pod.console.expect_serving(&folder, &[admin, &host])?;
        let monitor = kubernetes.get(&format!("podmonitor {NAME}"))?;
        let own = |key: &str| text(&monitor, &format!("/spec/podMetricsEndpoints/0/{key}"));
        let (name, key) =
            (own("authorization/credentials/name")?, own("authorization/credentials/key")?);
        let scraper = bearer(kubernetes, name, key)?;
        pod.console.expect(&format!("GET {}", own("path")?), &[&scraper], 200, "pulsarscope_")?;
        pod.console.expect("PUT /admin/v2/namespaces/public/refused", &[&scraper], 403, "")?;
        let rules = kubernetes.get(&format!("prometheusrule {NAME}"))?;
        let written = fs::read_to_string(shell::root().join("prometheus/rules.yml"))?;
        let count = items(&rules, "/spec/groups").flat_map(|group| items(group, "/rules")).count();
        ensure!(count == written.matches("- alert:").count(), "it has {count} rules");
        Ok(())
    })
}

fn without_sign_in(kubernetes: &Kubernetes) -> Result<()> {
    // A StatefulSet's claims cannot change.
    kubernetes.run("helm uninstall console")?;
    let values = json!({
        "pulsar": {"release": RELEASE, "tls": false},
        "allowAnonymous": true,
        "persistence": {"enabled": false},
        "podMonitor": {"enabled": true},
    });
    with_pod(kubernetes, values, |pod| pod.console.expect_serving("/", &[&format!("Host: {NAME}")]))
}

/// As Argo CD installs it: rendered with no cluster to look at, and applied.
fn without_looking(kubernetes: &Kubernetes, pulsar: &Cluster) -> Result<()> {
    kubernetes.run("helm uninstall console")?;
    let mut helm =
        kubernetes.command(&format!("helm template console --set pulsar.release={RELEASE}"))?;
    // The test's brokers are not on the usual port.
    helm.arg(format!("--set=pulsar.adminUrl={}", pulsar.admin_urls().concat()));
    fs::write(kubernetes.folder.join("all.yaml"), shell::output(helm.arg(Part::Chart.file()))?)?;
    kubernetes.run("kubectl apply --validate=strict --filename all.yaml")?;
    let admin = bearer(kubernetes, NAME, "admin-token")?;
    with_installed_pod(kubernetes, |pod| pod.console.expect_serving("/", &[&admin]))
}
