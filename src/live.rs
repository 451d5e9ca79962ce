//! Data that follows the cluster: the last good answer stays while the next is awaited or fails.

use crate::backend;
use crate::state::{app, now};
use leptos::prelude::*;
use pulsarscope_admin::internal::console::views::{Answer, Status};
use serde::de::DeserializeOwned;
use std::rc::Rc;
use std::sync::Arc;

pub struct Live<T> {
    pub data: RwSignal<Option<Arc<T>>>,
    pub error: RwSignal<Option<String>>,
    /// The question that `data` answers, which lags the one asked.
    pub answered: RwSignal<String>,
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Live<T> {}

/// Whether an answer's age is the one that the top bar shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Page,
    Detail,
}

type Receiver = Rc<dyn Fn(&[u8]) -> Option<Status>>;

/// Asks the console service `question` now, when it changes, and at each refresh. An empty
/// question clears the data.
pub fn live<T: DeserializeOwned + Send + Sync + 'static>(
    role: Role,
    question: impl Fn() -> String + Send + Sync + 'static,
) -> Live<T> {
    let live = Live {
        data: RwSignal::new(None),
        error: RwSignal::new(None),
        answered: RwSignal::default(),
    };
    let receive = move |json: &[u8]| {
        let answer: Option<Answer<T>> = serde_json::from_slice(json).ok();
        let (status, data) = answer.map(|answer| (answer.status, Arc::new(answer.data))).unzip();
        live.data.set(data);
        status
    };
    poll(role, Box::new(question), Rc::new(receive), live.error, live.answered);
    live
}

fn poll(
    role: Role,
    question: Box<dyn Fn() -> String + Send + Sync>,
    receive: Receiver,
    error: RwSignal<Option<String>>,
    answered: RwSignal<String>,
) {
    let app = app();
    let question = Memo::new(move |_| question());
    let awaited = StoredValue::new(None::<String>);
    Effect::new(move |_| {
        app.refresh.track();
        let asked = question.get();
        if awaited.get_value().as_ref() == Some(&asked) {
            return;
        }
        awaited.set_value(Some(asked.clone()));
        let receive = receive.clone();
        leptos::task::spawn_local(async move {
            let reply = if asked.is_empty() {
                Ok(Vec::new())
            } else {
                backend::ask(&app.client(), &asked).await
            };
            // The page may have closed, or moved on to another question.
            if awaited.try_get_value().flatten().as_ref() != Some(&asked) {
                return;
            }
            awaited.set_value(None);
            let changed = answered.get_untracked() != asked;
            let (status, failure) = match reply {
                Ok(json) => {
                    let status = receive(&json);
                    let unreadable = status.is_none() && !asked.is_empty();
                    (
                        status,
                        unreadable.then(|| {
                            "the gateway's answer cannot be read; reload the page".to_owned()
                        }),
                    )
                }
                // Data for another question must not pass for this one's.
                Err(failure) if changed => (receive(&[]), Some(failure.to_string())),
                Err(failure) => (None, Some(failure.to_string())),
            };
            if changed {
                answered.set(asked);
            }
            if role == Role::Page {
                app.trouble.set(failure.clone());
                status.into_iter().for_each(|status| app.status.set(Some((status, now()))));
            }
            if error.get_untracked() != failure {
                error.set(failure);
            }
        });
    });
}
