//! Pulsar's Java client, as a child process.

use crate::cluster::Cluster;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::encode;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Driver {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Driver {
    pub fn start(cluster: &Cluster) -> Result<Self, &'static str> {
        let real = cluster.real.as_ref().ok_or("it needs real brokers, to connect a client to")?;
        let mut child = Command::new("java")
            .env("CLASSPATH", &real.class_path)
            .args([
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Djava.net.preferIPv4Stack=true",
                "-Djava.util.logging.config.file=none",
                "java/Driver.java",
            ])
            .arg(&real.brokers[0].service_url)
            .args(&real.admin_token_file)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Ok(Self { child, answers })
    }

    /// `arguments` are separated by spaces.
    pub fn answer(&mut self, command: &str, topic: &TopicName, arguments: &str) -> String {
        writeln!(
            self.child.stdin.as_mut().unwrap(),
            "{command} {} {arguments}",
            encode(&topic.to_string())
        )
        .unwrap();
        self.answers
            .by_ref()
            .find_map(|line| Some(line.unwrap().strip_prefix("= ")?.to_owned()))
            .expect("the Java client ended")
    }

    pub fn count(&mut self, command: &str, topic: &TopicName, arguments: &str) -> u64 {
        self.answer(command, topic, arguments).parse().unwrap()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
