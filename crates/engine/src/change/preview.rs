//! The form of a change, and what would follow from it. Nothing is sent.

use super::impact::{affected, largest_backlog};
use super::state::PolicyState;
use super::together::{self, Checked, Refusal};
use super::views::{Field, Form, Plan, Preview};
use super::{PolicyChange, Wanted};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::bookies::Quorum;
use pulsarscope_core::internal::policy::edit::{self, Backlog, Problem, Slot, Step, Unit};
use pulsarscope_core::internal::policy::{
    PRIMARY_BOOKIES, SECONDARY_BOOKIES, Shape, number, replication, text,
};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::{capitalised, count, sentence, size};
use pulsarscope_core::policy::{Level, Source};
use pulsarscope_protocol::screen::Input;
use pulsarscope_survey::{Partition, SurveyFilter, Surveyor};
use serde_json::Value;

pub async fn preview(
    client: &Client,
    surveyor: &Surveyor,
    draft: &PolicyChange,
) -> Result<Preview, Error> {
    let state = PolicyState::read(client, draft, draft.wake).await?;
    let slot = &draft.slot;
    let mut preview = Preview {
        title: slot.explain(&state.settings).title(),
        place: draft.place(),
        levels: levels(draft),
        stored: stored_text(&state),
        shown: state.shown(),
        asleep: state.asleep,
        ..Preview::default()
    };
    if state.asleep {
        return Ok(preview);
    }
    if let Some(why) = slot.why_unavailable(&state.settings) {
        let is_available = |level: &Level| {
            let other = Slot { level: *level, ..slot.clone() };
            *level >= draft.widest_start
                && other.why_absent().or_else(|| other.why_unavailable(&state.settings)).is_none()
        };
        let instead = Level::ALL.into_iter().find(is_available).map(|level| level.key().to_owned());
        return Ok(Preview { unavailable: Some(why), instead, ..preview });
    }
    let parts = match &draft.area {
        SurveyFilter::Topic(topic) => surveyor.survey().parts(topic),
        _ => Vec::new(),
    };
    preview.context.extend(usage(&state, &parts));
    if slot.policy.key == replication::KEY {
        preview.context.push(state.settings.enforcer.sentence());
    }
    let problems = match together::check(&state) {
        Ok(mut checked) => {
            if let Some(warning) = bookie_shortage(surveyor, &state, &checked.value).await {
                checked.assessment.warnings.insert(0, warning);
                checked.assessment.grave = true;
            }
            preview.plan = Some(plan(&state, checked, largest_backlog(&parts)));
            Vec::new()
        }
        Err(Refusal { problems, offer }) => {
            preview.offer = offer;
            problems
        }
    };
    let lacks =
        |field: edit::Field| edit::why_field_lacks(&state.settings, slot.policy, field.name);
    let lacking = edit::fields(slot.policy, slot.level).into_iter().filter_map(lacks);
    preview.context.extend(lacking.map(|why| sentence(&why)));
    preview.fields = fields(&state, &problems);
    preview.problem = reason(&problems, "");
    for (policy, wanted) in &draft.also {
        let other = draft.of_other(policy, wanted.clone());
        let beside = state.beside(&other);
        preview.also.push(Form {
            key: policy.key.to_owned(),
            title: policy.title.to_owned(),
            stored: stored_text(&beside),
            fields: match wanted {
                Wanted::Typed(_) => fields(&beside, &beside.wanted().err().unwrap_or_default()),
                Wanted::Json(_) => Vec::new(),
            },
        });
    }
    Ok(preview)
}

/// Pulsar takes any quorum, and fails only when it next needs a ledger.
async fn bookie_shortage(
    surveyor: &Surveyor,
    state: &PolicyState<'_>,
    value: &Value,
) -> Option<String> {
    if state.draft.slot.policy.shape == Shape::BookieAffinity {
        return empty_group(surveyor, value).await;
    }
    let slot = Some(&state.draft.slot).filter(|slot| slot.policy.key == "persistence")?;
    let after = slot.explain(&slot.changed(&state.settings, &state.stored, value));
    let quorum = Quorum::of(&after.outcome?.0)?;
    Some(match surveyor.bookies().await {
        Ok(bookies) => format!(
            "{} With it, no topic could load or begin its next ledger, and every send would fail.",
            bookies.shortage(quorum, None)?
        ),
        Err(error) if quorum.ensemble > 1 => format!(
            "It takes {} bookies, and it is not known whether there are so many: {error}.",
            quorum.ensemble
        ),
        Err(_) => return None,
    })
}

/// Pulsar takes any group's name, too.
async fn empty_group(surveyor: &Surveyor, value: &Value) -> Option<String> {
    let named = [PRIMARY_BOOKIES, SECONDARY_BOOKIES].map(|name| text(value, name)).join(",");
    let groups = Vec::from_iter(named.split(',').map(str::trim).filter(|name| !name.is_empty()));
    let bookies = surveyor.bookies().await.ok().filter(|_| !groups.is_empty())?;
    let is_empty = bookies.all.iter().all(|bookie| !groups.contains(&bookie.group.as_str()));
    is_empty.then(|| {
        format!(
            "No bookie is in {}. Topics may then be unable to begin a ledger, and their sends fail.",
            groups.join(" or ")
        )
    })
}

fn reason(problems: &[Problem], field: &str) -> Option<String> {
    problems.iter().find(|problem| problem.field == field).map(|problem| problem.reason.clone())
}

/// Those that the broker's release has.
fn fields(state: &PolicyState<'_>, problems: &[Problem]) -> Vec<Field> {
    let (slot, start) = (&state.draft.slot, state.start());
    let exists = |field: &edit::Field| {
        edit::why_field_lacks(&state.settings, slot.policy, field.name).is_none()
    };
    let field = |field: edit::Field| Field {
        key: field.key.to_owned(),
        label: field.label.to_owned(),
        input: match field.unit {
            Unit::Choice => Input::One,
            Unit::List if !field.words.is_empty() => Input::Many,
            _ => Input::Text,
        },
        start: field.show(&start),
        example: field.example().to_owned(),
        words: field.words.iter().map(|(word, _)| (*word).to_owned()).collect(),
        problem: reason(problems, field.key),
    };
    edit::fields(slot.policy, slot.level).into_iter().filter(exists).map(field).collect()
}

fn levels(draft: &PolicyChange) -> Vec<(String, String)> {
    let settable = |level: &Level| {
        *level >= draft.widest_start
            && Slot { level: *level, ..draft.slot.clone() }.why_absent().is_none()
    };
    let named = |level: Level| (level.key().to_owned(), Source::from(level).label().to_owned());
    Level::ALL.into_iter().filter(settable).map(named).collect()
}

fn stored_text(state: &PolicyState<'_>) -> String {
    let slot = &state.draft.slot;
    match &state.stored {
        _ if state.asleep => "not read".to_owned(),
        Value::Bool(false) if slot.level.is_topic() && slot.policy.unset_reads_false() => {
            "off, or not set".to_owned()
        }
        stored => slot.describe(&secrets::masked(stored)),
    }
}

fn plan(state: &PolicyState<'_>, checked: Checked, backlog: Backlog) -> Plan {
    let Checked { value, mut assessment, others, steps } = checked;
    let (draft, slot, before) = (state.draft, &state.draft.slot, &state.settings);
    let (stored, masked) = (secrets::masked(&state.stored), secrets::masked(&value));
    let after = slot.changed(before, &stored, &masked);
    let effect = edit::effect(slot, before, &after, backlog);
    let (whom, name) = match &draft.area {
        SurveyFilter::Topic(topic) => ("The topic", topic.local_name().to_owned()),
        SurveyFilter::Namespace(namespace) => {
            ("A topic that sets nothing itself", namespace.to_string())
        }
        SurveyFilter::Cluster | SurveyFilter::Tenants(_) => (
            "A topic that inherits from the broker",
            before.cluster.clone().unwrap_or_else(|| "brokers".to_owned()),
        ),
    };
    // What a quota deletes depends on each topic's backlog, which only the impact tells.
    let by_topic = slot.policy.shape.quota_type().is_some() && !slot.level.is_topic();
    let (command, command_note) = match steps.is_empty() {
        true => command(state, &stored, &masked),
        false => (commands(state, &steps), None),
    };
    let mut summary = format!("{whom} {}.", movement(&effect));
    let mut stakes: Vec<String> = effect.stake.clone().filter(|_| !by_topic).into_iter().collect();
    assessment.warnings.extend(effect.warning.clone());
    for other in &others {
        let effect = edit::effect(&other.slot, before, &other.applied_to(before), backlog);
        summary += &format!(" Its {} {}.", quoted(other.slot.policy.title), movement(&effect));
        stakes.extend(effect.stake);
        assessment.warnings.extend(effect.warning);
    }
    Plan {
        unchanged: state.holds(&value) && steps.is_empty(),
        summary,
        steps: steps.iter().map(|step| sentence(&together::describe(draft, step))).collect(),
        warnings: assessment.warnings,
        grave: assessment.grave,
        stake: (!stakes.is_empty()).then(|| stakes.join(" ")),
        unchecked_stake: effect.stake.filter(|_| by_topic),
        name,
        command,
        command_note,
        own: before.subject.topic().map(|topic| affected(slot, topic, before, &after, backlog)),
    }
}

fn movement(effect: &edit::Effect) -> String {
    match effect.changes {
        true => format!("goes from {} to {}", quoted(&effect.from), quoted(&effect.to)),
        false => format!("stays at {}", quoted(&effect.from)),
    }
}

/// Each runs only if the one before it has succeeded.
fn commands(state: &PolicyState<'_>, steps: &[Step]) -> Option<String> {
    let line = |step: &Step| {
        let draft = state.draft.of_other(step.policy, Wanted::Json(step.value.clone()));
        command(&state.beside(&draft), &Value::Null, &step.value).0
    };
    Some(steps.iter().map(line).collect::<Option<Vec<_>>>()?.join(" &&\n"))
}

fn quoted(text: &str) -> String {
    format!("“{text}”")
}

fn command(
    state: &PolicyState<'_>,
    stored: &Value,
    value: &Value,
) -> (Option<String>, Option<String>) {
    let slot = &state.draft.slot;
    let note = match slot.policy.key {
        replication::KEY if state.is_property() => {
            let after = slot.explain(&slot.changed(&state.settings, stored, value));
            let reconcile = replication::reconcile_command(state.settings.subject.namespace());
            replication::forces(&after).then(|| {
                format!("This only stores the value. `{reconcile}` then marks the subscriptions.")
            })
        }
        replication::KEY => Some("This needs a pulsar-admin that has the policy.".to_owned()),
        _ => edit::pulsar_admin_caveat(slot, value).map(str::to_owned),
    };
    if let Some(command) =
        edit::pulsar_admin(slot, &state.settings.subject, state.is_property(), stored, value)
    {
        return (Some(command).filter(|command| !command.is_empty()), note);
    }
    let call = state.writes(value).pop().filter(|_| !secrets::has_secret(value));
    let curl = call.and_then(|call| {
        let body = match String::from_utf8_lossy(&call.body).as_ref() {
            "" => String::new(),
            json => format!(" -d {}", shell_word(json)),
        };
        Some(format!(
            "curl --location-trusted -X {} -H 'Content-Type: application/json' \"$ADMIN_URL\"{}{body}",
            call.route.method.as_str(),
            shell_word(&call.path().ok()?)
        ))
    });
    (curl, Some("pulsar-admin has no command for this value.".to_owned()))
}

/// The backlog against the quota in force, and who is to blame for it.
fn usage(state: &PolicyState<'_>, parts: &[Partition]) -> Option<String> {
    let slot = &state.draft.slot;
    slot.policy.shape.quota_type()?;
    let measured = parts.iter().filter_map(|part| Some((part, part.figures.as_ref()?)));
    let (part, figures) = measured.max_by_key(|(_, figures)| figures.backlog_bytes)?;
    let quota = slot.explain(&state.settings);
    let limit = quota
        .value()
        .filter(|_| slot.policy.shape == Shape::SizeQuota)
        .map(|quota| number(quota, "limitSize"));
    let share = limit.filter(|limit| *limit > 0).map(|limit| {
        format!(
            ", {}% of the quota",
            figures.backlog_bytes.saturating_mul(100) / limit.unsigned_abs()
        )
    });
    let laggard = figures
        .subscriptions
        .iter()
        .max_by_key(|subscription| subscription.backlog)
        .filter(|laggard| laggard.backlog > 0);
    let laggard = laggard.map(|laggard| {
        let alone = if laggard.consumers.count() == 0 { " and no consumer" } else { "" };
        format!(
            " Furthest behind is {}, with {} entries{alone}.",
            laggard.name,
            count(laggard.backlog)
        )
    });
    let whose = if parts.len() > 1 {
        format!("the largest backlog, of {},", part.name.local_name())
    } else {
        "the backlog".to_owned()
    };
    Some(format!(
        "{} is {}{}. {}{}",
        capitalised(&whose),
        size(figures.backlog_bytes as f64),
        share.unwrap_or_default(),
        quota.sentence(),
        laggard.unwrap_or_default()
    ))
}
