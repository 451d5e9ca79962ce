//! Gateways that act as one through a topic.

use crate::jobs::by;
use crate::lab::{Lab, PUBLISH, all, button, says};
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Method, Response};
use pulsarscope_core::internal::login::Secret;
use pulsarscope_files::config;
use pulsarscope_gateway::{Journal, Sharing};
use pulsarscope_protocol::jobs::{JobSummary, Verdict};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use tokio::task::AbortHandle;

pub const SECRET: &str = "thirty-two characters, or a few more";

pub fn settings() -> config::Sharing {
    let topic = "public/default/pulsarscope".parse().unwrap();
    config::Sharing { topic, cluster: None, keep_days: 90 }
}

async fn seconds(count: u64) {
    tokio::time::sleep(Duration::from_secs(count)).await;
}

struct Site {
    brokers: Lab,
    folder: TempDir,
}

struct Member {
    lab: Lab,
    sharing: AbortHandle,
}

impl Site {
    fn new() -> Self {
        Self { brokers: Lab::of(None), folder: tempfile::tempdir().unwrap() }
    }

    async fn start(&self, name: &str) -> Member {
        self.start_with(name, SECRET).await
    }

    /// One of the same name has the same file.
    async fn start_with(&self, name: &str, secret: &str) -> Member {
        let lab = Lab::reaching(self.brokers.brokers.clone(), Vec::new());
        let journal = Arc::new(Journal::open(&self.folder.path().join(name)).unwrap());
        let (consoles, secret) =
            (vec![lab.screens.console.clone()], Secret::Given(secret.to_owned()));
        let sharing =
            Sharing::new(consoles, Arc::default(), &settings(), &secret, journal).unwrap();
        let sharing = tokio::spawn(async move { sharing.run().await }).abort_handle();
        seconds(1).await;
        Member { lab, sharing }
    }

    /// The brokers answer each message as this says, and all else as usual.
    fn publishing(&self, answer: fn() -> Result<Response, Error>) {
        self.brokers.tamper(move |call, simulated| match call.route == PUBLISH {
            true => answer(),
            false => Ok(simulated()),
        });
    }

    fn mend(&self) {
        self.brokers.tamper(|_, simulated| Ok(simulated()));
    }
}

impl Member {
    async fn kill(self) {
        self.sharing.abort();
        self.lab.stop().await;
    }

    async fn create(&self, name: &str) -> JobSummary {
        let request = json!({"create-namespace": {"namespace": format!("shop/{name}")}});
        self.lab.start(&json!({"request": request})).await.unwrap()
    }

    async fn drain(&self, pace_ms: u32) -> Value {
        let plan = format!("plan?action=drain&broker=broker-2.us-east.example:8080&pace={pace_ms}");
        self.lab.ask(Method::Get, &plan, "").await["start"].take()
    }

    async fn page_of(&self, job: &JobSummary) -> Value {
        self.lab.screen("jobs", &[("job", &job.id)]).await
    }

    async fn writes_about(&self, words: &str) -> usize {
        let found = self.lab.screen("activity", &[("q", words), ("show", "writes")]).await;
        all(&found, "rows")[0].as_array().unwrap().len()
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_and_its_writes_show_on_the_other_gateway_to_those_who_may_see_them() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    let job = first.create("gifts").await;
    assert_eq!(second.lab.end_of(&job.id).await.summary.ended.unwrap().0, Verdict::Done);
    says(&second.lab.ask(Method::Get, "audit", "").await, "shop/gifts");
    assert_eq!([first.writes_about("gifts").await, second.writes_about("gifts").await], [1, 1]);

    let outsider = by(&second.lab, Role::Admin, Some("iot"));
    assert_eq!(outsider.ask(Method::Get, "jobs", "").await, json!([]));
    assert!(!outsider.screen("activity", &[("q", "create")]).await.to_string().contains("gifts"));
}

#[tokio::test(start_paused = true)]
async fn gateways_work_while_the_topic_does_not_and_catch_up() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    site.publishing(|| Err(Error::new(ErrorKind::Unreachable, "down")));
    first.create("early").await;
    second.create("late").await;
    seconds(5).await;
    assert_eq!([first.writes_about("early").await, first.writes_about("late").await], [1, 0]);
    says(&first.lab.screen("activity", &[]).await, "out of touch");

    // What a gateway had yet to send is in its file.
    first.kill().await;
    site.mend();
    let first = site.start("first").await;
    seconds(10).await;
    for member in [&first, &second] {
        assert_eq!([member.writes_about("early").await, member.writes_about("late").await], [1, 1]);
        assert!(!member.lab.screen("activity", &[]).await.to_string().contains("out of touch"));
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_topic_has_lost_is_sent_again() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    // Each gets its receipt, and none is stored.
    site.publishing(|| Ok(Response::empty(204)));
    first.create("lost").await;
    seconds(2).await;
    site.mend();
    assert_eq!(second.writes_about("lost").await, 0);
    first.create("later").await;
    seconds(10).await;
    assert_eq!([second.writes_about("lost").await, second.writes_about("later").await], [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_job_whose_gateway_died_is_interrupted_and_runs_again_on_another() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    seconds(4).await;
    let job = first.lab.start(&first.drain(1000).await).await.unwrap();
    seconds(1).await;
    assert!(second.lab.job(&job.id).await.summary.ended.is_none());
    says(&second.lab.start(&second.drain(1000).await).await.unwrap_err(), "changing the same");
    first.kill().await;
    seconds(40).await;

    says(&second.lab.screen("jobs", &[]).await, "interrupted");
    second.kill().await;
    let second = site.start("second").await;
    let page = second.page_of(&job).await;
    says(&page, "This job was interrupted.");
    says(&page, "retry=true");
    let view = [("job", job.id.as_str()), ("retry", "true")];
    let page = second.lab.screen("jobs", &view).await;
    assert_eq!(button(&by(&second.lab, Role::Viewer, None).screen("jobs", &view).await), None);
    says(&page, "Run it again");
    let again = second.lab.start(&button(&page).unwrap()).await.unwrap();
    assert_eq!(second.lab.end_of(&again.id).await.summary.ended.unwrap().0, Verdict::Done);
}

#[tokio::test(start_paused = true)]
async fn an_outage_interrupts_no_job_and_either_gateway_can_stop_it() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    let job = first.lab.start(&first.drain(60_000).await).await.unwrap();
    seconds(2).await;
    site.publishing(|| Err(Error::new(ErrorKind::Unreachable, "down")));
    seconds(60).await;
    assert!(second.lab.job(&job.id).await.summary.ended.is_none());
    second.lab.ask(Method::Delete, &format!("jobs/{}", job.id), "").await;
    site.mend();
    assert_eq!(second.lab.end_of(&job.id).await.summary.ended.unwrap().0, Verdict::Stopped);
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_a_request_reaches_no_file_and_no_other_gateway() {
    let (site, key) = (Site::new(), "brokerClientAuthenticationParameters");
    let (first, second) = (site.start("first").await, site.start("second").await);
    site.brokers.tamper(move |call, simulated| {
        Ok(match call.route {
            routes::SET_DYNAMIC => Response::json(412, r#"{"reason": "hunter2 will not do"}"#),
            routes::DYNAMIC_KEYS => Response::json(200, json!([key]).to_string()),
            _ => simulated(),
        })
    });
    let request = json!({"set-setting": {"key": key, "value": "hunter2"}});
    let view = "?page=task&task=set-setting&f.value=hunter2";
    let job = first.lab.start(&json!({"request": request, "view": view})).await.unwrap();
    assert_eq!(second.lab.end_of(&job.id).await.summary.ended.unwrap().0, Verdict::Failed);

    let files = std::fs::read_dir(site.folder.path()).unwrap();
    let bytes = Vec::from_iter(files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()));
    for seen in
        [String::from_utf8_lossy(&bytes).into_owned(), second.page_of(&job).await.to_string()]
    {
        assert!(seen.contains(key) && !seen.contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_finding_is_known_on_every_gateway_until_one_takes_the_mark_off() {
    let site = Site::new();
    let (first, second) = (site.start("first").await, site.start("second").await);
    let finding = loop {
        first.lab.screen("overview", &[]).await;
        let checkup = first.lab.screens.console.checkup(pulsarscope_survey::SurveyFilter::Cluster);
        match checkup.and_then(|own| own.findings.first().cloned()) {
            Some(finding) => break finding,
            None => seconds(5).await,
        }
    };
    let guard = |member: &Member| {
        pulsarscope_service::guard::Guard::new(
            member.lab.screens.console.clone(),
            member.lab.caller.clone(),
        )
    };
    let reason = |member: &Member| member.lab.screens.console.known(&finding).map(|own| own.reason);
    let until = crate::lab::START + 86_400_000;
    guard(&first).mark_known(&finding, Some(("a migration".to_owned(), until))).unwrap();
    seconds(1).await;
    assert_eq!(reason(&second).as_deref(), Some("a migration"));
    guard(&second).mark_known(&finding, None).unwrap();
    seconds(1).await;
    assert_eq!([reason(&first), reason(&site.start("third").await)], [None, None]);
}

#[tokio::test(start_paused = true)]
async fn a_gateway_with_another_secret_is_not_believed_and_that_is_said() {
    let site = Site::new();
    let first = site.start("first").await;
    let other = site.start_with("other", &SECRET.to_uppercase()).await;
    other.create("forged").await;
    seconds(5).await;
    assert_eq!(first.writes_about("forged").await, 0);
    says(&first.lab.screen("jobs", &[]).await, "another secret-file");
}
