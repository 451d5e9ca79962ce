//! The OCI image: the static binary and the public authorities, with nothing to pull.

use super::{Part, VERSION, staging};
use crate::shell;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Not the machine's bundle, which has its private authorities too.
const AUTHORITIES: &str = "/usr/share/ca-certificates/mozilla";
const USER: &str = "pulsarscope:x:65532:65532::/var/lib/pulsarscope:/sbin/nologin\n";

pub fn check_tools() -> Result<()> {
    ensure!(
        which::which("buildah").is_ok() && Path::new(AUTHORITIES).exists(),
        "the image needs Linux with the packages buildah and ca-certificates; for the rest, run `cargo xtask dist archive chart site`"
    );
    Ok(())
}

/// With a store of its own in `folder`, so that the user's images stay as they are.
pub fn buildah(folder: &Path) -> Command {
    let mut buildah = shell::command("buildah --storage-driver vfs");
    buildah.arg("--root").arg(folder.join("store")).arg("--runroot").arg(folder.join("run"));
    // It needs no container runtime, and so works inside a container too.
    buildah.env("BUILDAH_ISOLATION", "chroot");
    buildah
}

pub fn build(binary: &Path, repository: &str) -> Result<()> {
    let folder = staging("image")?;
    let context = folder.join("context");
    for path in ["root/usr/bin", "root/etc/ssl/certs", "state/pulsarscope"] {
        fs::create_dir_all(context.join(path))?;
    }
    fs::copy(binary, context.join("root/usr/bin/pulsarscope"))?;
    fs::copy(shell::root().join("LICENSE"), context.join("root/LICENSE"))?;
    fs::write(context.join("root/etc/passwd"), USER)?;
    fs::write(context.join("root/etc/ssl/certs/ca-certificates.crt"), authorities()?)?;
    // Whatever the builder's umask is, the image's user must read them.
    shell::run(shell::command("chmod -R a+rX").arg(&context))?;

    let name = format!("{repository}:{VERSION}");
    shell::run(
        buildah(&folder)
            .args(["build", "--quiet", "--file", "deploy/Containerfile", "--tag", &name])
            .args(["--label", &format!("org.opencontainers.image.version={VERSION}")])
            .arg(&context),
    )?;
    let archive = format!("oci-archive:{}:{name}", Part::Image.file().display());
    shell::run(buildah(&folder).args(["push", "--quiet", &name, &archive]))?;
    // Some of its files are another user's, whom only buildah can act as.
    shell::output(buildah(&folder).args(["rmi", "--all"])).map(drop)
}

fn authorities() -> Result<String> {
    let mut files =
        fs::read_dir(AUTHORITIES)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let read = |file| fs::read_to_string(file).context("cannot read an authority's certificate");
    Ok(files.iter().map(read).collect::<Result<Vec<_>>>()?.join("\n"))
}
