//! The archive: the binary, the broker extension, completions, manual pages and the manual.

use super::{Part, VERSION, binary, pack, staging};
use crate::{pulsar, shell};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

const NAR: &str = "pulsarscope-broker-extension.nar";
/// Each under the name that its shell looks for.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/pulsarscope"),
    ("zsh", "zsh/site-functions/_pulsarscope"),
    ("fish", "fish/vendor_completions.d/pulsarscope.fish"),
];

pub fn name() -> String {
    format!("pulsarscope-{VERSION}-{}", binary::platform())
}

pub fn build(binary: &Path) -> Result<()> {
    let folder = staging(&name())?;
    shell::run(shell::command("cp -R README.md LICENSE docs prometheus").arg(binary).arg(&folder))?;
    pulsar::build_extension()?;
    fs::copy(shell::target_dir().join("broker-extension").join(NAR), folder.join(NAR))?;
    for (name, path) in COMPLETIONS {
        let path = folder.join("share").join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, shell::output(Command::new(binary).args(["completions", name]))? + "\n")?;
    }
    shell::run(Command::new(binary).arg("manual-pages").arg(folder.join("share/man/man1")))?;
    pack(&folder, Part::Archive)
}
