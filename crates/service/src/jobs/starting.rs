//! From a request to a job. The gateway plans again, and holds that plan to what its user saw.

use super::NotBegun;
use super::job::{Job, demands, tenants_of};
use crate::guard::Guard;
use futures_util::future::select;
use pulsarscope_client::transport::{Shared, boxed};
use pulsarscope_client::{CallSender, Client, Error, ErrorKind, routes};
use pulsarscope_core::internal::access::{Demand, Role};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::text::printable;
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::{Context, Plan, Request};
use pulsarscope_protocol::jobs::JobSummary;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::Duration;

/// Most jobs end within this, and are then never shown as running.
const FIRST_WAIT: Duration = Duration::from_millis(800);
const KEEP_AWAKE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub request: Request,
    /// Of the plan that was shown. What loses data cannot start without it.
    #[serde(default)]
    pub digest: Option<String>,
    /// The name that was typed to confirm a loss.
    #[serde(default)]
    pub typed: String,
    /// The link to the page that is to show the job.
    #[serde(default)]
    pub view: String,
}

impl Start {
    /// What the app posts, once it has added any typed name.
    pub fn json(request: Request, plan: Option<&Plan>, view: String) -> Value {
        json!(Self { request, digest: plan.map(Plan::digest), typed: String::new(), view })
    }

    fn confirms(&self, plan: &Plan) -> Result<(), Error> {
        if let Some(digest) = &self.digest {
            plan.require_within(digest)?;
        }
        let Some(loss) = &plan.loss else { return Ok(()) };
        // A name with a control character is typed as it is shown.
        let problem = if printable(self.typed.trim()) != printable(loss.name.trim()) {
            format!("this cannot be undone, so it needs the name “{}” typed", loss.name)
        } else if self.digest.is_none() {
            "this cannot be undone, so it needs the digest of the plan that was shown".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Refused, problem))
    }
}

impl Guard {
    /// `client` is this guard's.
    pub fn engine<'a>(&'a self, client: &'a Client) -> Context<'a> {
        let console = &*self.console;
        Context {
            surveyor: Some(console.surveyor()),
            attendant: Some(console),
            uploads: console.uploads.current(client.transport().now()),
            ..Context::new(client)
        }
    }

    fn require_role(&self, role: Role, request: &Request, what: &str) -> Result<(), Error> {
        let messages = request.concerns_messages();
        let tenants = tenants_of(request);
        let mut demands = demands(&tenants, role).into_iter();
        demands.try_for_each(|demand| self.require(Demand { messages, ..demand }, what))
    }

    /// A plan's words and digest. It loads nothing.
    pub async fn show_plan(&self, request: &Request) -> Result<Value, Error> {
        self.require_role(Role::Viewer, request, "plan this")?;
        self.console.await_topics().await;
        let client = self.client();
        let cx = Context { wake: false, is_preview: true, ..self.engine(&client) };
        let plan = pulsarscope_engine::plan(&cx, request).await?;
        let loss = plan.loss.as_ref().map(|loss| json!({"words": loss.words, "name": loss.name}));
        Ok(json!({
            "title": plan.title, "summary": plan.summary, "warnings": plan.warnings, "loss": loss,
            "command": plan.command, "subjects": plan.subjects(), "digest": plan.digest(),
        }))
    }

    /// The reply has the job's summary.
    pub async fn start_job(&self, start: Start) -> Result<Response, Error> {
        match self.begin_job(start).await {
            Ok(summary) => Ok(Response::json(200, crate::json(&summary)?)),
            Err(NotBegun::Failed(error)) => Err(error),
            Err(NotBegun::TooMany(running)) => {
                let why = format!(
                    "you have {} running, which is the limit for one caller (jobs-at-once); try again when one has ended",
                    plural(running, "job")
                );
                let refusal = Error::new(ErrorKind::Refused, why).to_response();
                let headers = vec![("retry-after".to_owned(), "5".to_owned())];
                Ok(Response { status: 429, headers, ..refusal })
            }
        }
    }

    async fn begin_job(&self, start: Start) -> Result<JobSummary, NotBegun> {
        self.require_role(Role::Operator, &start.request, "change anything there")?;
        self.console.await_topics().await;
        let (client, planned_at) = (self.client(), self.transport().now());
        let plan = pulsarscope_engine::plan(&self.engine(&client), &start.request)
            .await
            .map_err(Error::from)?;
        for call in plan.calls() {
            self.require(call.demand(), &call.purpose())?;
        }
        start.confirms(&plan)?;
        let id = self.console.jobs.next_id(planned_at);
        let job = Shared::new(Job::new(id.clone(), self, start.request, &plan, &start.view));
        let (guard, own) = (Self { job: Some(id), ..self.clone() }, job.clone());
        let work = boxed(async move { guard.run_job(&own, &plan).await });
        self.console.jobs.add(job.clone(), planned_at, work)?;
        self.await_job(&job, FIRST_WAIT).await;
        Ok(self.job_summary(&job))
    }

    async fn run_job(&self, job: &Job, plan: &Plan) {
        let client = self.client();
        let cx = self.engine(&client);
        let running = boxed(async {
            let report = pulsarscope_engine::run(&cx, plan, job).await;
            // The next page must not offer the repair again.
            let repair = plan.calls().into_iter().find(|call| call.route == routes::CREATE_MISSED);
            let namespaces = Vec::from_iter(repair.and_then(|call| call.namespace));
            self.console.surveyor().read_topic_lists(&namespaces).await;
            job.end(report);
        });
        let awake = boxed(async {
            loop {
                self.console.await_bundles().await;
                self.transport().sleep(KEEP_AWAKE).await;
            }
        });
        select(running, awake).await;
    }
}
