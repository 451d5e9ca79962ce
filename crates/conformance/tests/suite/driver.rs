//! Pulsar's Java client, and pulsar-admin, as child processes.

use crate::cluster::{Cluster, Description};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::encode;
use serde_json::Value;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Driver {
    child: Child,
    answers: Option<Lines<BufReader<ChildStdout>>>,
}

fn real(cluster: &Cluster) -> Result<&Description, &'static str> {
    cluster.real.as_ref().ok_or("it needs real brokers, to connect a client to")
}

impl Driver {
    pub fn start(cluster: &Cluster) -> Result<Self, &'static str> {
        Self::at(cluster, &real(cluster)?.brokers[0].service_url)
    }

    pub fn at(cluster: &Cluster, service_url: &str) -> Result<Self, &'static str> {
        let real = real(cluster)?;
        Ok(Self::spawn(real, &real.class_path, "java/Driver.java", service_url))
    }

    pub fn of_scalable_topics(cluster: &Cluster) -> Result<Self, &'static str> {
        let (real, source) = (real(cluster)?, "java5/ScalableDriver.java");
        Ok(Self::spawn(real, &real.broker_class_path, source, &real.brokers[0].service_url))
    }

    pub fn pulsar_admin(cluster: &Cluster) -> Result<Self, &'static str> {
        let (real, url) = (real(cluster)?, format!("http://{}", cluster.brokers[0]));
        Ok(Self::spawn(real, &real.admin_tool_class_path, "java/AdminTool.java", &url))
    }

    fn spawn(real: &Description, class_path: &str, source: &str, url: &str) -> Self {
        let mut child = Command::new("java")
            .env("CLASSPATH", class_path)
            .args([
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Djava.net.preferIPv4Stack=true",
                "-Djava.util.logging.config.file=none",
            ])
            .args([source, url])
            .args(&real.admin_token_file)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers: Some(answers) }
    }

    /// Has it take its commands over HTTP from now on, many at a time, and gives the URL.
    pub fn serve(&mut self) -> String {
        let port = self.ask("serve -");
        // Its log would otherwise fill the pipe, and block it.
        let log = self.answers.take().unwrap();
        std::thread::spawn(|| log.for_each(drop));
        format!("http://127.0.0.1:{port}/")
    }

    fn ask(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.answers
            .as_mut()
            .unwrap()
            .find_map(|line| Some(line.unwrap().strip_prefix("= ")?.to_owned()))
            .expect("the Java client ended")
    }

    /// `arguments` are separated by spaces.
    pub fn answer(&mut self, command: &str, topic: &TopicName, arguments: &str) -> String {
        self.ask(&format!("{command} {} {arguments}", encode(&topic.to_string())))
    }

    pub fn count(&mut self, command: &str, topic: &TopicName, arguments: &str) -> u64 {
        self.answer(command, topic, arguments).parse().unwrap()
    }

    /// What a client that stays open has sent or received.
    pub fn report(&mut self, topic: &TopicName, id: &str) -> Value {
        serde_json::from_str(&self.answer("report", topic, id)).unwrap()
    }

    /// Whether a line that begins with `pulsar-admin` succeeds, once a real shell has split it.
    pub fn run_in_shell(&mut self, line: &str) -> bool {
        let script = format!("printf '%s\\0' {}", line.strip_prefix("pulsar-admin ").unwrap());
        let words =
            String::from_utf8(Command::new("sh").args(["-c", &script]).output().unwrap().stdout)
                .unwrap();
        self.ask(&words.split_terminator('\0').map(encode).collect::<Vec<_>>().join(" ")) == "true"
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
