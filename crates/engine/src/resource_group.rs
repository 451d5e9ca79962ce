//! Resource groups: one publish rate that several namespaces share.

use crate::calls::{CallStep, Replies, expect};
use crate::plan::{Planned, refusal, valid};
use crate::{Context, Plan, PlanError, names};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::units::{count, exact_size, list, short_list};
use pulsarscope_survey::SurveyFilter;
use serde::Deserialize;
use serde_json::json;

/// Pulsar stores dispatch rates too, but no broker enforces them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ResourceGroup {
    #[serde(rename = "publishRateInMsgs")]
    messages: Option<i64>,
    #[serde(rename = "publishRateInBytes")]
    bytes: Option<i64>,
}

impl ResourceGroup {
    /// `None` if there is no such group.
    pub async fn read(client: &Client, name: &str) -> Result<Option<Self>, Error> {
        match client.get(&Target::Service, &read_call(name)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            group => group.map(Some),
        }
    }

    /// All, by name.
    pub async fn all(client: &Client) -> Result<Vec<(String, Self)>, Error> {
        let mut names: Vec<String> =
            client.get(&Target::Service, &Call::new(routes::RESOURCE_GROUPS)).await?;
        names.sort();
        let mut all = Vec::new();
        for name in names {
            let group = Self::read(client, &name).await?;
            all.extend(group.map(|group| (name, group)));
        }
        Ok(all)
    }

    /// Messages a second. `None` for no limit.
    pub fn messages(self) -> Option<i64> {
        self.messages.filter(|limit| *limit > 0)
    }

    pub fn bytes(self) -> Option<i64> {
        self.bytes.filter(|limit| *limit > 0)
    }

    fn words(self) -> String {
        let messages = self.messages().map(|limit| format!("{} msg/s", count(limit)));
        let bytes = self.bytes().map(|limit| format!("{}/s", exact_size(limit)));
        let limits = list(&Vec::from_iter(messages.into_iter().chain(bytes)));
        if limits.is_empty() { "no limit".to_owned() } else { limits }
    }
}

fn read_call(name: &str) -> Call {
    Call::new(routes::RESOURCE_GROUP).argument(name)
}

async fn members(cx: &Context<'_>, name: &str) -> Result<Vec<String>, Error> {
    let members = cx.survey(&SurveyFilter::Cluster).await?.survey().members_of(name);
    Ok(members.iter().map(ToString::to_string).collect())
}

pub async fn set(
    cx: &Context<'_>,
    name: &str,
    messages: Option<i32>,
    bytes: Option<i64>,
) -> Planned {
    let name = valid("name", names::part("name", name))?;
    let messages = messages.map(i64::from);
    if let Some(key) = [("messages", messages), ("bytes", bytes)]
        .into_iter()
        .find_map(|(key, limit)| limit.filter(|limit| *limit == 0 || *limit < -1).map(|_| key))
    {
        return Err(PlanError::Field(key, "give a rate above 0, or -1 for no limit".to_owned()));
    }
    let before = ResourceGroup::read(cx.client, &name).await?;
    let stored = before.unwrap_or_default();
    let after =
        ResourceGroup { messages: messages.or(stored.messages), bytes: bytes.or(stored.bytes) };
    let title = format!("Set the resource group {name}");
    let summary = match before {
        Some(before) if before.words() == after.words() => {
            return Ok(Plan::nothing(title, format!("{name} has {} already", after.words())));
        }
        Some(before) => {
            let sharers = match members(cx, &name).await?.as_slice() {
                [] => "No namespace is in it.".to_owned(),
                some => format!("All topics of {} share that.", short_list(some)),
            };
            format!("Its publish rate goes from {} to {}. {sharers}", before.words(), after.words())
        }
        None => format!(
            "{name} is created, with {}. It holds for the namespaces that are given this group.",
            after.words()
        ),
    };
    let body = json!({"publishRateInMsgs": messages, "publishRateInBytes": bytes});
    let call = Call::new(routes::SET_RESOURCE_GROUP).argument(&name).json(&body);
    let check = Replies::new([read_call(&name)], move |[group]| {
        let now = ResourceGroup::deserialize(group).ok();
        expect(now.is_some_and(|now| now.words() == after.words()), "it is as it was")
    });
    let done = format!("{name} has {}.", after.words());
    Ok(Plan::new("Save", title, summary, done).steps([CallStep::new(&name, call, check)]))
}

pub async fn delete(cx: &Context<'_>, name: &str) -> Planned {
    let (name, title) =
        (valid("name", names::segment(name))?, format!("Delete the resource group {name}"));
    let Some(group) = ResourceGroup::read(cx.client, &name).await? else {
        return Ok(Plan::nothing(title, format!("there is no resource group {name}")));
    };
    let members = members(cx, &name).await?;
    if !members.is_empty() {
        return Err(refusal(format!(
            "Pulsar keeps a group that is in use, as {name} is by {}",
            short_list(&members)
        )));
    }
    let call = Call::new(routes::DELETE_RESOURCE_GROUP).argument(&name);
    let check =
        Replies::new([read_call(&name)], |[group]| expect(group.is_null(), "it is still there"));
    let summary = format!("{name}, with {}, is deleted. No namespace is in it.", group.words());
    Ok(Plan::new("Delete", title, summary, format!("{name} is deleted."))
        .steps([CallStep::new(&name, call, check)]))
}
