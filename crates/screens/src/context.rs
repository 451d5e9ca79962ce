//! One question or action: what it asks for, and links that vary it.

use crate::Screens;
use crate::export::Sink;
use crate::parts::{group, link, text};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_client::{Client, Error, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::http::Query;
use pulsarscope_engine::Context;
use pulsarscope_engine::moments::Zone;
use pulsarscope_protocol::jobs::Verdict;
use pulsarscope_protocol::page::{Param, ScreenName, View};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, TextStyle, Window, links};
use pulsarscope_service::doctor::{Checkup, Inspection};
use pulsarscope_service::guard::Guard;
use pulsarscope_service::jobs::Job;
use pulsarscope_survey::{Partition, SurveyFilter, Surveyor};
use serde_json::Value;
use std::sync::Mutex;

/// How many calls one screen or action has under way.
pub const AT_ONCE: usize = 8;
pub const PAGE_SIZE: usize = 50;

pub struct ScreenContext<'a> {
    pub screens: &'a Screens,
    /// All of the gateway's, with this one.
    pub clusters: &'a [Screens],
    pub guard: Guard,
    client: Client,
    /// Which screen.
    pub name: Option<ScreenName>,
    /// The view, or the action.
    pub view: View,
    /// What the screen's last answer asked to be reminded of.
    pub memory: Query,
    pub asked_at: u64,
    /// The job whose progress or result the view shows. No link from the view keeps it.
    pub job: Option<Result<Shared<Job>, Error>>,
    /// The parameters that the screen's private fields edit.
    pub private: Mutex<Vec<String>>,
    /// During an export, the screen's list goes here.
    pub export: Mutex<Option<Sink>>,
}

impl<'a> ScreenContext<'a> {
    pub fn new(
        screens: &'a Screens,
        clusters: &'a [Screens],
        guard: Guard,
        name: Option<ScreenName>,
        view: View,
    ) -> Self {
        let memory = Query::parse(view.text(Param::Memory));
        Self {
            screens,
            clusters,
            asked_at: guard.client().transport().now(),
            client: guard.client(),
            job: view.get(Param::Job).map(|id| guard.job(id)),
            private: Mutex::default(),
            guard,
            name,
            view: view.with(Param::Memory, "").with(Param::Job, ""),
            memory,
            export: Mutex::default(),
        }
    }

    /// It has the caller's rights.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// It knows every tenant. A screen shows only its caller's `area` of it.
    pub fn surveyor(&self) -> &'a Surveyor {
        self.screens.console.surveyor()
    }

    /// For a plan that is only shown. The parameter `wake` lets an operator load idle topics for it.
    pub fn engine(&self) -> Context<'_> {
        let wake = self.view.flag(Param::Wake) && self.denial(None).is_none();
        Context { wake, is_preview: true, zone: self.zone(), ..self.guard.engine(&self.client) }
    }

    /// Whether the view's job may have changed something, so that its button is not offered again.
    pub fn has_acted(&self) -> bool {
        let report = self.job.iter().flatten().find_map(|job| job.report());
        report.is_some_and(|report| report.verdict != Verdict::Failed)
    }

    /// The app sends it beside the view, so that no link holds it. Without one, as in an export, UTC.
    pub fn zone(&self) -> Zone {
        let minutes = self.memory.get("ahead").and_then(|minutes| minutes.parse().ok());
        Zone::of(self.memory.get("zone"), minutes)
    }

    /// This view's link, for others to follow. An older link can have filled a private field.
    pub fn shareable_link(&self) -> String {
        let private = lock(&self.private);
        let shared = self.view.only(|param| !private.contains(&param.name()));
        links::href(shared.with(Param::Page, self.name.map_or("", |name| name.page().key())))
    }

    pub fn now(&self) -> u64 {
        self.client().transport().now()
    }

    /// What the view names, or else all that the caller may see.
    pub fn area(&self) -> Result<SurveyFilter, Error> {
        self.guard.require_visible(&self.view)?;
        Ok(Some(SurveyFilter::of(self.view.get(Param::Topic), self.view.get(Param::Namespace))?)
            .filter(|area| *area != SurveyFilter::Cluster)
            .unwrap_or_else(|| self.guard.area()))
    }

    /// The same, or else the view's tenant.
    pub fn area_or_tenant(&self) -> Result<SurveyFilter, Error> {
        let (area, tenant) = (self.area()?, self.view.get(Param::Tenant));
        Ok(match tenant.filter(|_| area.namespace().is_none()) {
            Some(tenant) => SurveyFilter::Tenants(vec![tenant.to_owned()]),
            None => area,
        })
    }

    /// Why the caller may not operate on a tenant or, without one, on any.
    pub fn denial(&self, tenant: Option<&str>) -> Option<String> {
        self.guard
            .rights
            .check(Demand::new(Role::Operator, tenant.map_or(Scope::Shared, Scope::Tenant)))
            .err()
    }

    pub async fn read(&self, call: Call) -> Result<Value, Error> {
        self.guard.read(&Target::Service, &call).await
    }

    /// The view's topic, without a partition's suffix.
    pub fn topic(&self) -> Result<TopicName, Error> {
        Ok(self.text(Param::Topic).parse::<TopicName>()?.base())
    }

    /// Fails if there is no such topic. A new one is found although the survey lacks it.
    pub async fn parts(&self, topic: &TopicName) -> Result<Vec<Partition>, Error> {
        self.screens.console.await_topics().await;
        if topic.is_scalable() {
            self.surveyor().confirm_partition_count(topic).await;
        }
        let is_partitioned = self.surveyor().survey().partitions(topic).is_some();
        let is_unlisted = self.surveyor().survey().is_unlisted(topic);
        if is_unlisted || (!is_partitioned && self.surveyor().survey().parts(topic).is_empty()) {
            self.surveyor().renew(&SurveyFilter::Topic(topic.clone())).await?;
        }
        self.surveyor().confirm(std::slice::from_ref(topic)).await;
        Ok(self.surveyor().survey().parts(topic))
    }

    /// All viewers share it, so it is made with the gateway's own rights. It loads nothing.
    pub async fn inspect(&self, topic: &TopicName) -> Result<Shared<Inspection>, Error> {
        self.parts(topic).await?;
        let (console, client) = (&self.screens.console, self.screens.console.shared_client());
        Ok(console.inspector.inspect(&client, self.surveyor(), topic, true).await)
    }

    /// What needs attention in all that the caller may see, once that is known.
    pub fn checkup(&self) -> Option<Shared<Checkup>> {
        self.screens.console.checkup(self.guard.area())
    }

    /// A parameter; empty if it is not given.
    pub fn text(&self, param: Param<'_>) -> &str {
        self.view.text(param)
    }

    /// The link to this view with some parameters changed. An empty value removes one.
    pub fn with(&self, changes: &[(Param<'_>, &str)]) -> String {
        links::href(self.view.clone().with_all(changes))
    }

    /// Links to the choices of a parameter, and which is chosen. The first is the default.
    pub fn switcher(
        &self,
        label: &str,
        parameter: Param<'_>,
        choices: &[(&str, String)],
    ) -> (Block, usize) {
        self.choices(Layout::Segments, label, parameter, choices, &[])
    }

    /// The same for a page's tabs, each of which has its own filter and order.
    pub fn tabs(&self, label: &str, choices: &[(&str, String)]) -> (Block, usize) {
        let dropped = [
            (Param::Filter, ""),
            (Param::Sort, ""),
            (Param::Reverse, ""),
            (Param::Show, ""),
            (Param::Chosen, ""),
            (Param::Check, ""),
            (Param::Fix, ""),
        ];
        self.choices(Layout::Tabs, label, Param::Tab, choices, &dropped)
    }

    fn choices(
        &self,
        layout: Layout,
        label: &str,
        parameter: Param<'_>,
        choices: &[(&str, String)],
        dropped: &[(Param<'_>, &str)],
    ) -> (Block, usize) {
        let chosen =
            choices.iter().position(|(value, _)| *value == self.text(parameter)).unwrap_or(0);
        let choice = |(index, (value, text)): (usize, &(&str, String))| Block::Link {
            text: text.clone(),
            href: self.with(&[&[(parameter, *value), (Param::Offset, "")], dropped].concat()),
            style: LinkStyle::Plain,
            current: index == chosen,
        };
        (
            crate::parts::navigation(
                layout,
                label,
                choices.iter().enumerate().map(choice).collect(),
            ),
            chosen,
        )
    }

    /// Where the page that the view asks for begins, and the links to the others.
    pub fn pager(&self, total: usize) -> (usize, Option<Block>) {
        let window = Window::at(self.text(Param::Offset), PAGE_SIZE, total);
        let job = self
            .job
            .iter()
            .flatten()
            .find(|_| self.name == Some(ScreenName::Jobs))
            .map_or("", |job| &job.id);
        let step = |(label, to): (&str, Option<usize>)| {
            Some(link(
                label,
                self.with(&[(Param::Offset, &to?.to_string()), (Param::Job, job)]),
                LinkStyle::Button,
            ))
        };
        let steps =
            [("Previous", window.previous()), ("Next", window.next())].into_iter().filter_map(step);
        let pager = || {
            group(
                Layout::Pager,
                [text(window.range(), TextStyle::Plain)].into_iter().chain(steps).collect(),
            )
        };
        (window.offset, window.is_partial().then(pager))
    }
}
