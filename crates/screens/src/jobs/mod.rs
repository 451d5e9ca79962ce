//! Jobs: the button that starts one, its progress, its result, and the list of them.

mod list;
mod onward;
mod result;

pub use list::{out_of_touch, screen};
pub use result::{running, show_result};

use crate::context::ScreenContext;
use crate::parts::{action, barred, button, group, notice, text};
use pulsarscope_client::Error;
use pulsarscope_core::internal::access::Role;
use pulsarscope_engine::{Plan, Request};
use pulsarscope_protocol::jobs::JobSummary;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::{Acted, Block, ButtonStyle, Layout, TextStyle, Tone};
use pulsarscope_service::jobs::Start;

impl ScreenContext<'_> {
    /// A button for what loses nothing, and needs no preview.
    pub fn start_button(
        &self,
        label: impl Into<String>,
        style: ButtonStyle,
        request: Request,
        view: String,
    ) -> Block {
        let start = Start::json(request, None, view);
        Block::Start { text: label.into(), style, start, confirm: None }
    }

    /// A plan's warnings and loss, its button or why the caller has none, and its commands.
    pub async fn offer(&self, request: Request, plan: &Plan) -> Vec<Block> {
        let mut blocks: Vec<Block> =
            plan.warnings.iter().map(|warning| notice(Tone::Warning, "", warning)).collect();
        blocks.extend(
            plan.loss
                .iter()
                .map(|loss| notice(Tone::Danger, "This cannot be undone.", &loss.words)),
        );
        let calls = plan.calls();
        let denial = match calls.first() {
            Some(call) => self.guard.denial(call).await,
            None => None,
        };
        let of_others =
            || calls.iter().find_map(|call| self.guard.rights.check(call.demand()).err());
        let denial = denial.or_else(of_others);
        let tenant = request.tenants().and_then(|tenants| tenants.first().copied());
        let of_messages = request.topic().filter(|_| request.concerns_messages());
        let denial = denial.or_else(|| self.guard.message_denial(Role::Operator, of_messages?));
        blocks.push(match denial.or_else(|| self.denial(tenant)) {
            Some(why) => barred(&why),
            None => {
                let start = Block::Start {
                    text: plan.verb.clone(),
                    style: if plan.loss.is_some() {
                        ButtonStyle::Danger
                    } else {
                        ButtonStyle::Primary
                    },
                    start: Start::json(request, Some(plan), self.shareable_link()),
                    confirm: plan.loss.as_ref().map(|loss| loss.name.clone()),
                };
                group(Layout::Actions, vec![start])
            }
        });
        blocks.extend(plan.command.clone().map(|line| Block::Command { line, note: None }));
        let note = plan.pulsar_admin_note.map(str::to_owned);
        blocks.extend(match plan.pulsar_admin.is_empty() {
            true => note.map(|reason| text(reason, TextStyle::Quiet)),
            false => Some(Block::Command { line: plan.pulsar_admin.join("\n"), note }),
        });
        blocks
    }
}

fn stop_button(job: &JobSummary) -> Option<Block> {
    let stop = || {
        button("Stop", ButtonStyle::Plain, action("stop", View::default().with(Param::Id, &job.id)))
    };
    (job.stoppable && !job.stopping).then(stop)
}

pub fn stop(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    cx.guard.stop_job(cx.text(Param::Id)).map(|_| Acted::default())
}
