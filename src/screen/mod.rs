//! A screen that the gateway describes: asking for it, and carrying out its actions.

mod blocks;
mod download;
mod field;

use crate::backend;
use crate::components::controls::{button, dynamic, paragraph};
use crate::components::notices::{Tone, notice, sentence};
use crate::state::{App, app, now};
use futures_util::future::{AbortHandle, abortable};
use leptos::prelude::*;
use pulsarscope_core::internal::http::Query;
use pulsarscope_protocol::screen::{Acted, Block, Refresh, Screen};
use pulsarscope_protocol::views::Answer;
use std::time::Duration;

/// A screen that is not live may cost calls to the brokers, so it waits for typing to pause.
const TYPING_PAUSE_MS: u64 = 250;

/// Proxies refuse a long URL, so a longer view, such as one with a schema in it, goes as a body.
const LONGEST_QUERY: usize = 2000;

/// The parameters that say what a screen is about.
const SUBJECTS: [&str; 8] =
    ["tenant", "namespace", "topic", "subscription", "broker", "task", "policy", "tab"];

/// What a screen's parts share.
#[derive(Clone, Copy)]
struct ScreenState {
    app: App,
    blocks: RwSignal<Vec<Block>>,
    /// The link of the view that the blocks are for, which lags the address bar.
    answered: RwSignal<String>,
    failure: RwSignal<String>,
    result: RwSignal<Vec<Block>>,
    /// The link of the view that the result belongs to.
    result_at: RwSignal<String>,
    acting: RwSignal<bool>,
    /// Whether the action has further steps, and whether they are still wanted.
    ongoing: RwSignal<bool>,
    /// How the last download went, as a notice's tone, headline and detail.
    saved: RwSignal<Option<(Tone, String, String)>>,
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
    /// The number of the latest question, and whether its answer is still awaited.
    asked: (u32, bool),
}

impl ScreenState {
    fn here(self) -> String {
        self.app.link_with(&[])
    }

    fn is_settled(self) -> bool {
        self.answered.get() == self.here() && !self.acting.get()
    }

    fn ask(self, name: &str) {
        let (here, poll) = (untrack(|| self.here()), self.poll.get_value());
        let asked = (poll.asked.0 + 1, true);
        self.poll.update_value(|poll| poll.asked = asked);
        let memory = crate::zone::with_zone(&poll.memory);
        let (target, query) =
            (format!("screen/{name}"), Query::split(&here).1.with("memory", &memory).suffix());
        let is_current = move || self.poll.try_with_value(|poll| poll.asked == asked) == Some(true);
        let is_live = poll.refresh == Some(Refresh::Live);
        let (asking, handle) = abortable(async move {
            if !is_live && now() < poll.typed_at + TYPING_PAUSE_MS {
                gloo_timers::future::sleep(Duration::from_millis(TYPING_PAUSE_MS)).await;
            }
            if is_current() {
                let answer =
                    match query.strip_prefix('?').filter(|query| query.len() > LONGEST_QUERY) {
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
                if is_current() {
                    untrack(|| self.take(here, answer.map_err(|error| error.to_string())));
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
            let [shown, asked] = [self.answered.get(), here].map(|link| Query::split(&link).1);
            if !shown.0.is_empty() && SUBJECTS.iter().any(|name| shown.get(name) != asked.get(name))
            {
                self.blocks.set(Vec::new());
            }
            return;
        };
        self.app.status.set(Some((status, now())));
        self.poll
            .update_value(|poll| (poll.memory, poll.refresh) = (data.memory, Some(data.refresh)));
        self.blocks.set(data.blocks);
        self.answered.set(here);
        if data.refresh == Refresh::Now {
            self.again.notify();
        }
    }

    /// An action's steps go on when the user leaves the page.
    fn act(self, action: String) {
        let (client, working) = (self.app.client(), self.app.working());
        self.acting.set(true);
        self.ongoing.set(false);
        leptos::task::spawn_local(async move {
            let (_working, mut next, mut first) = (working, Some(action), true);
            while let Some(action) = next.take() {
                if Query::parse(&action).flag(Acted::ALONE) {
                    self.app.halt().await;
                }
                let halts = self.app.halts.get_untracked();
                let acted = backend::post::<Acted>(&client, "screen", action).await;
                next = acted.as_ref().ok().and_then(|acted| acted.next.clone());
                next = next.filter(|_| self.app.halts.get_untracked() == halts);
                if let Some(wanted) = self.ongoing.try_get_untracked() {
                    let stopped = !(wanted || first) && next.take().is_some();
                    self.ongoing.set(next.is_some());
                    untrack(|| self.show(acted.map_err(|error| error.to_string()), first, stopped));
                }
                first = false;
            }

            if self.acting.try_set(false).is_none() {
                self.answered.set(String::new());
                self.again.notify();
            }
        });
    }

    fn show(self, acted: Result<Acted, String>, first: bool, stopped: bool) {
        let told = |tone, headline: &str, detail| Block::Notice {
            tone,
            headline: headline.to_owned(),
            detail,
            beside: Vec::new(),
        };
        let mut acted = acted.unwrap_or_else(|error| {
            let so_far = if first { Vec::new() } else { self.result.get() };
            Acted {
                blocks: [vec![told(Tone::Danger, "Not done.", sentence(&error))], so_far].concat(),
                ..Acted::default()
            }
        });
        if stopped {
            acted.blocks.insert(
                0,
                told(
                    Tone::Warning,
                    "Stopped.",
                    "What was done stays done. It is safe to run again.".to_owned(),
                ),
            );
        }
        if acted.forget {
            self.poll.update_value(|poll| poll.memory.clear());
        }
        if let Some(link) = acted.go {
            self.app.replace(&link);
        }
        if first {
            self.result_at.set(self.here());
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
        self.result.set(acted.blocks);
    }
}

pub fn view(name: &str) -> AnyView {
    let (app, name) = (app(), name.to_owned());
    let screen = ScreenState {
        app,
        blocks: RwSignal::default(),
        answered: RwSignal::default(),
        failure: RwSignal::default(),
        result: RwSignal::default(),
        result_at: RwSignal::default(),
        acting: RwSignal::new(false),
        ongoing: RwSignal::new(false),
        saved: RwSignal::default(),
        again: Trigger::new(),
        poll: StoredValue::default(),
        question: StoredValue::default(),
    };
    // A read of messages that failed can have harmed the broker, so only the user repeats it.
    let retries = name != "topic-messages";
    Effect::new(move |_| {
        app.location.track();
        screen.again.track();
        screen.ask(&name);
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
