//! `brokers restart`: a rolling restart, with the user's own command or by hand.

use super::bundles::Pace;
use super::change;
use crate::args::Global;
use crate::output;
use clap::Args;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_engine::restart::Attendant;
use pulsarscope_engine::{Context, Request, line_of};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use std::collections::BTreeMap;
use std::process::{Command, Stdio};

#[derive(Args)]
pub struct Options {
    /// A shell command that restarts the broker whose id is in $BROKER_ID [default: wait until you have]
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
    /// The brokers that are restarted already, to resume a run that ended early
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    pace: Pace,
}

struct Terminal<'a> {
    global: &'a Global,
    client: &'a Client,
    exec: Option<String>,
}

fn execute(line: &str, broker: &str) -> Result<(), String> {
    let mut shell = Command::new("sh");
    // Standard output is for the report.
    shell
        .args(["-c", line])
        .env("BROKER_ID", broker)
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    match shell.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("the command ended with {status}")),
        Err(error) => Err(format!("the command could not be run: {error}")),
    }
}

impl Attendant for Terminal<'_> {
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            let Some(line) = self.exec.clone() else {
                output::note(&format!("{broker} is drained: restart it now"));
                return Ok(());
            };
            let broker = broker.to_owned();
            let ended = tokio::task::spawn_blocking(move || execute(&line, &broker)).await;
            let ended = ended.unwrap_or_else(|error| Err(error.to_string()));
            ended.map_err(|why| Error::new(ErrorKind::Refused, why))
        })
    }

    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>> {
        boxed(async {
            match Surveyor::of_area(self.client, &SurveyFilter::Cluster, &self.global.tenant).await
            {
                Ok(surveyor) => pulsarscope_service::jobs::problems(&surveyor).await,
                Err(error) => BTreeMap::from([("the cluster".to_owned(), error.to_string())]),
            }
        })
    }
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let terminal = Terminal { global, client: &client, exec: options.exec };
    let cx = Context { attendant: Some(&terminal), ..change::context(global, &client, false) };
    let pace_ms = options.pace.pace.as_millis() as u64;
    let request = Request::RestartBrokers { done: options.skip, pace_ms };
    let Some(report) = change::report_of(global, &cx, &request).await? else { return Ok(()) };
    if let Some(line) = report.details.resume.as_ref().and_then(line_of) {
        let exec = terminal.exec.iter().map(|exec| format!(" --exec {}", shell_word(exec)));
        output::note(&format!(
            "to go on: {}",
            global.with_connection(&(line + &exec.collect::<String>()))
        ));
    }
    change::conclude(&report)
}
