//! In an incident many viewers watch the same few pages, each of which takes a pass over the whole
//! survey. Those with the same rights share a drawing for a moment.

use crate::context::ScreenContext;
use pulsarscope_client::Error;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_core::internal::http::Query;
use pulsarscope_protocol::page::{ScreenName, View};
use pulsarscope_protocol::screen::{Refresh, Screen};
use pulsarscope_service::guard::Caller;
use std::sync::Mutex;

/// A quarter of the time between two refreshes.
const SHARED_MS: u64 = 500;
/// None of these may depend on who its viewer is, beyond their rights.
const SHARED: [ScreenName; 4] =
    [ScreenName::Overview, ScreenName::Namespaces, ScreenName::Subscriptions, ScreenName::Topics];

#[derive(PartialEq)]
struct Question {
    /// Without a name.
    caller: Caller,
    screen: ScreenName,
    view: View,
    memory: Query,
}

struct Drawing {
    question: Question,
    asked_at: u64,
    screen: Screen,
}

/// The list is replaced to forget it, so that a drawing that began before goes into the old one.
#[derive(Default)]
pub struct SharedScreens(Mutex<Shared<Mutex<Vec<Drawing>>>>);

impl SharedScreens {
    /// After a change, nobody is shown what was drawn before it.
    pub fn forget(&self) {
        *lock(&self.0) = Shared::default();
    }

    pub async fn get_or_draw(
        &self,
        cx: &ScreenContext<'_>,
        draw: impl Future<Output = Result<Screen, Error>>,
    ) -> Result<Screen, Error> {
        let Some(screen) = cx.name.filter(|name| SHARED.contains(name) && cx.job.is_none()) else {
            return draw.await;
        };
        let question = Question {
            caller: Caller { name: None, ..(*cx.guard.caller).clone() },
            screen,
            view: cx.view.clone(),
            memory: cx.memory.clone(),
        };
        let drawings = lock(&self.0).clone();
        lock(&drawings).retain(|own| own.asked_at.abs_diff(cx.asked_at) < SHARED_MS);
        if let Some(drawing) = lock(&drawings).iter().find(|own| own.question == question) {
            return Ok(drawing.screen.clone());
        }
        let screen = draw.await?;
        if screen.refresh == Refresh::Live {
            let drawing = Drawing { question, asked_at: cx.asked_at, screen: screen.clone() };
            lock(&drawings).push(drawing);
        }
        Ok(screen)
    }
}
