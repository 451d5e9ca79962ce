//! A screen that the gateway describes: asking for it, and carrying out its actions.

mod bars;
mod blocks;
mod chart;
mod classes;
mod download;
mod field;
pub mod forms;

use crate::backend;
use crate::components::controls::{button, dynamic, paragraph};
use crate::components::notices::{Tone, notice, sentence};
use crate::state::{App, app, now};
use futures_util::future::{AbortHandle, abortable};
use leptos::prelude::*;
use pulsarscope_protocol::page::{Param, ScreenName, View};
use pulsarscope_protocol::screen::{Acted, Block, Refresh, Screen};
use pulsarscope_protocol::views::Answer;
use std::time::Duration;

/// A screen that is not live may cost calls to the brokers, so it waits for typing to pause.
const TYPING_PAUSE_MS: u64 = 250;

/// Proxies refuse a long URL, and log a short one. So a longer view goes as a body, as does a private field.
const LONGEST_QUERY: usize = 2000;

/// The parameters that say what a screen is about.
const SUBJECTS: [Param<'static>; 9] = [
    Param::Tenant,
    Param::Namespace,
    Param::Topic,
    Param::Subscription,
    Param::Broker,
    Param::Function,
    Param::Task,
    Param::Policy,
    Param::Tab,
];

/// What a screen's parts share.
#[derive(Clone, Copy)]
pub struct ScreenState {
    app: App,
    blocks: RwSignal<Vec<Block>>,
    /// The link of the view that the blocks are for, which lags the address bar.
    answered: RwSignal<String>,
    failure: RwSignal<String>,
    result: RwSignal<Vec<Block>>,
    /// The link of the view that the result belongs to.
    result_at: RwSignal<String>,
    acting: RwSignal<bool>,
    /// What is typed into the fields that no link carries.
    private: RwSignal<View>,
    /// How the last download went, as a notice's tone, headline and detail.
    saved: RwSignal<Option<(Tone, String, String)>>,
    crosshair: RwSignal<chart::Crosshair>,
    again: Trigger,
    poll: StoredValue<PollState>,
    question: StoredValue<Option<Question>>,
}

/// It is given up when the next one takes its place, or when the page is left.
struct Question(AbortHandle);

impl Drop for Question {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Clone, Default)]
struct PollState {
    memory: String,
    refresh: Option<Refresh>,
    typed_at: u64,
    answered_at: u64,
    /// The number of the latest question, and whether its answer is still awaited.
    asked: (u32, bool),
}

impl ScreenState {
    /// The view's link, and after it what that does not carry.
    fn here(self) -> String {
        self.app.link_with(&[]) + &self.private.with(View::suffix).replacen('?', "&", 1)
    }

    fn is_settled(self) -> bool {
        self.answered.get() == self.here() && !self.acting.get()
    }

    fn ask(self, name: ScreenName) {
        let (here, poll) = (untrack(|| self.here()), self.poll.get_value());
        let asked = (poll.asked.0 + 1, true);
        self.poll.update_value(|poll| poll.asked = asked);
        let private = self.private.get_untracked().suffix().replacen('?', "&", 1);
        let memory = crate::zone::with_zone(&poll.memory) + &private;
        let (target, query) = (
            format!("screen/{}", name.key()),
            self.app.location.get_untracked().with(Param::Memory, &memory).suffix(),
        );
        let is_current = move || self.poll.try_with_value(|poll| poll.asked == asked) == Some(true);
        let is_live = poll.refresh == Some(Refresh::Live);
        let (asking, handle) = abortable(async move {
            if !is_live && now() < poll.typed_at + TYPING_PAUSE_MS {
                gloo_timers::future::sleep(Duration::from_millis(TYPING_PAUSE_MS)).await;
            }
            if is_current() {
                let answer = match query
                    .strip_prefix('?')
                    .filter(|query| query.len() > LONGEST_QUERY || !private.is_empty())
                {
                    Some(query) => {
                        backend::post::<Answer<Screen>>(
                            &self.app.client(),
                            &target,
                            query.to_owned(),
                        )
                        .await
                    }
                    None => backend::read(&self.app.client(), target + &query).await,
                };
                let answer = match answer {
                    Ok(own) => forms::load_for(&own.data.blocks).await.map(|()| own),
                    Err(error) => Err(error.to_string()),
                };
                if is_current() {
                    untrack(|| self.take(here, answer));
                }
            }
        });
        // A live screen's answer is cheaper than the new connection that giving up would need.
        self.question.set_value((!is_live).then(|| Question(handle)));
        leptos::task::spawn_local(async move { asking.await.unwrap_or_default() });
    }

    fn take(self, here: String, answer: Result<Answer<Screen>, String>) {
        self.poll.update_value(|poll| poll.asked.1 = false);
        self.failure.set(answer.as_ref().err().cloned().unwrap_or_default());
        let Ok(Answer { status, data }) = answer else {
            // What was there stays, unless it would pass for the page of something else.
            let [shown, asked] = [self.answered.get(), here].map(|link| View::of_link(&link));
            if !shown.is_empty() && SUBJECTS.iter().any(|own| shown.get(*own) != asked.get(*own)) {
                self.blocks.set(Vec::new());
            }
            return;
        };
        self.app.status.set(Some((status, now())));
        self.poll.update_value(|poll| {
            (poll.memory, poll.refresh, poll.answered_at) =
                (data.memory, Some(data.refresh), now());
        });
        self.blocks.set(data.blocks);
        self.answered.set(here);
        if data.refresh == Refresh::Now {
            self.again.notify();
        }
    }

    fn act(self, action: String) {
        self.acting.set(true);
        leptos::task::spawn_local(async move {
            let acted = backend::post::<Acted>(&self.app.client(), "screen", action).await;
            self.conclude(
                acted.map(|acted| acted.blocks).map_err(|error| ("Not done.", error.to_string())),
            );
        });
    }

    /// The job goes on in the gateway. Its link shows its progress, and then its result.
    fn start(self, start: String) {
        self.acting.set(true);
        leptos::task::spawn_local(async move {
            let started = backend::start_job(&self.app.client(), start).await;
            if let Some(job) = started.as_ref().ok().filter(|_| !self.acting.is_disposed()) {
                self.poll.update_value(|poll| poll.memory.clear());
                self.app.replace(&job.href);
            }
            self.conclude(started.map(|_| Vec::new()));
        });
    }

    fn conclude(self, result: Result<Vec<Block>, (&'static str, String)>) {
        if self.acting.try_set(false).is_some() {
            return;
        }
        self.result.set(result.unwrap_or_else(|(headline, why)| {
            let (headline, detail) = (headline.to_owned(), sentence(&why));
            vec![Block::Notice { tone: Tone::Danger, headline, detail, beside: Vec::new() }]
        }));
        self.result_at.set(untrack(|| self.here()));
        window().scroll_to_with_x_and_y(0.0, 0.0);
        self.answered.set(String::new());
        self.again.notify();
    }
}

pub fn view(name: ScreenName) -> AnyView {
    let app = app();
    let screen = ScreenState {
        app,
        blocks: RwSignal::default(),
        answered: RwSignal::default(),
        failure: RwSignal::default(),
        result: RwSignal::default(),
        result_at: RwSignal::default(),
        acting: RwSignal::new(false),
        private: RwSignal::default(),
        saved: RwSignal::default(),
        crosshair: RwSignal::default(),
        again: Trigger::new(),
        poll: StoredValue::default(),
        question: StoredValue::default(),
    };
    // A read of messages that failed can have harmed the broker, so only the user repeats it.
    let retries = name != ScreenName::TopicMessages;
    // A secret that was typed for one thing is not sent for another.
    let subject = Memo::new(move |_| {
        app.location.with(|query| SUBJECTS.map(|name| query.get(name).map(str::to_owned)))
    });
    Effect::new(move |_| {
        subject.track();
        screen.private.maybe_update(|private| !std::mem::take(private).is_empty());
    });
    Effect::new(move |_| {
        app.location.track();
        screen.private.track();
        screen.again.track();
        screen.ask(name);
    });
    Effect::new(move |_| {
        app.refresh.track();
        let poll = screen.poll.get_value();
        let failed = !screen.failure.get_untracked().is_empty();
        let due = poll.refresh == Some(Refresh::Live) || (failed && retries);
        if due && !poll.asked.1 {
            screen.again.notify();
        } else if poll.refresh == Some(Refresh::Never) || (failed && !retries) {
            // A form stands still, but the top bar goes on saying whether the brokers answer.
            leptos::task::spawn_local(async move {
                let answer = backend::read::<Answer<()>>(&app.client(), "status".to_owned()).await;
                answer.into_iter().for_each(|answer| app.status.set(Some((answer.status, now()))));
            });
        }
    });
    Effect::new(move |_| {
        let failure = screen.failure.get();
        let is_kept = !failure.is_empty() && !screen.blocks.with(Vec::is_empty);
        app.screen_kept_since.set(is_kept.then(|| screen.poll.with_value(|own| own.answered_at)));
        app.screen_failure.set(failure);
    });
    on_cleanup(move || {
        app.screen_failure.set(String::new());
        app.screen_kept_since.set(None);
    });
    let trouble = dynamic(move || match screen.failure.get() {
        failure if failure.is_empty() => {
            screen.blocks.with(Vec::is_empty).then(|| paragraph("Loading…", "skeleton tall"))
        }
        failure => {
            let retry = button("Try again", "", move || screen.again.notify());
            Some(notice(Tone::Danger, "Cannot get current data.", sentence(&failure), Some(retry)))
        }
    });
    let saved = dynamic(move || {
        let (tone, headline, detail) = screen.saved.get()?;
        let close = button("Close", "", move || screen.saved.set(None));
        Some(notice(tone, headline, detail, Some(close)))
    });
    vec![trouble, saved, blocks::list(screen, Box::new(move || screen.blocks.get()))].into_any()
}
