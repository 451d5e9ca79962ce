//! Pulsar's jars, and Java processes started from them.

use super::options::major_version;
use crate::{shell, tools};
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const OPENED_PACKAGES: [&str; 8] = [
    "java.base/java.io",
    "java.base/java.util.zip",
    "java.base/java.nio",
    "java.base/sun.net",
    "java.base/jdk.internal.misc",
    "java.base/jdk.internal.platform",
    "java.management/sun.management",
    "jdk.management/com.sun.management.internal",
];

/// The jars of one Pulsar release.
pub struct Jars {
    pub class_path: String,
    /// A `java` that is new enough for them.
    runtime: PathBuf,
}

impl Jars {
    /// Has Maven download the release, unless it did before.
    pub fn fetch(artifact: &str, version: &str) -> Result<Self> {
        let (pom, runtime) = if major_version(version) >= 5 {
            // Its clients need no newer Java.
            let is_client = artifact.starts_with("pulsar-client");
            ("pom-5.xml", if is_client { PathBuf::from("java") } else { tools::java_from(21)? })
        } else {
            ("pom.xml", PathBuf::from("java"))
        };
        let pom = shell::root().join("xtask/pulsar").join(pom);
        let listing = shell::cache_dir().join(format!("{artifact}-{version}.classpath"));
        let complete = |list: &String| std::env::split_paths(list).all(|jar| jar.exists());
        if let Some(class_path) = fs::read_to_string(&listing).ok().filter(complete) {
            return Ok(Self { class_path, runtime });
        }
        fs::create_dir_all(shell::cache_dir())?;
        shell::run(
            shell::command("mvn --batch-mode --quiet dependency:build-classpath --file")
                .arg(pom)
                .arg(format!("-Dpulsar.artifact={artifact}"))
                .arg(format!("-Dpulsar.version={version}"))
                .arg(format!("-Dmdep.outputFile={}", listing.display())),
        )
        .with_context(|| format!("could not download {artifact} {version}"))?;
        Ok(Self { class_path: fs::read_to_string(listing)?, runtime })
    }

    /// pulsar-admin. One release serves for all brokers.
    pub fn pulsar_admin() -> Result<Self> {
        Self::fetch("pulsar-client-tools", "4.0.8")
    }

    /// A small JVM that favours a quick start, running `class` in `folder`.
    pub fn java(&self, folder: &Path, class: &str) -> Command {
        let logging = shell::root().join("xtask/pulsar/log4j2.properties");
        let mut command = Command::new(&self.runtime);
        command
            .current_dir(folder)
            .env("CLASSPATH", &self.class_path)
            .args(["-Xmx768m", "-XX:MaxDirectMemorySize=512m"])
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
            .args(["-Djava.net.preferIPv4Stack=true", "-Dio.netty.tryReflectionSetAccessible=true"])
            .arg(format!("-Dlog4j2.configurationFile={}", logging.display()))
            .args(OPENED_PACKAGES.map(|package| format!("--add-opens={package}=ALL-UNNAMED")))
            .arg(class);
        command
    }
}

/// A running server, stopped when dropped.
pub struct Server {
    pub name: String,
    /// The program and its arguments.
    pub words: Vec<String>,
    child: Child,
    log: PathBuf,
}

impl Server {
    pub fn start(name: &str, folder: &Path, command: &mut Command) -> Result<Self> {
        let log = folder.join(format!("{name}.log"));
        let file = File::create(&log)?;
        // Its own process group keeps Ctrl-C from it, so that brokers stop before their storage.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()
            .with_context(|| format!("could not start {name}"))?;
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(Self { name: name.to_owned(), words, child, log })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Waits until `ready` holds, failing with the end of the log if the server dies first.
    pub fn wait_until(&mut self, ready: impl Fn() -> bool) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(300);
        while !ready() {
            crate::interrupt::check()?;
            if self.child.try_wait()?.is_some() || Instant::now() > deadline {
                let log = fs::read_to_string(&self.log).unwrap_or_default();
                let skipped = log.lines().count().saturating_sub(40);
                let tail: Vec<&str> = log.lines().skip(skipped).collect();
                bail!("{} did not start. Its log ends:\n{}", self.name, tail.join("\n"));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }

    /// Waits a minute at most for it to end by itself.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        for _ in 0..600 {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        bail!("{} did not stop", self.name)
    }

    /// Asks the server to shut down, without waiting for it.
    pub fn terminate(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let pid = self.pid().to_string();
            let _ = Command::new("sh").args(["-c", "kill \"$0\"", &pid]).status();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.terminate();
        let deadline = Instant::now() + Duration::from_secs(20);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(100));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
