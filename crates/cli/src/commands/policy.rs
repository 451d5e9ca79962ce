//! `policy set` and `policy unset`: the impact, consent, the write, and the way back.

use super::explain::find_policy;
use super::{change as changing, replication, scan};
use crate::args::{Format, Global};
use crate::{consent, output, usage};
use anyhow::bail;
use clap::{Args, Subcommand};
use pulsarscope_client::Client;
use pulsarscope_core::internal::policy::Policy;
use pulsarscope_core::internal::policy::edit::{self, Slot};
use pulsarscope_core::internal::text::{printable, shell_word};
use pulsarscope_core::policy::Level;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::change::views::{Affected, Impact, Plan, Preview};
use pulsarscope_engine::change::{self, PolicyChange, Wanted};
use pulsarscope_engine::{Context, Request};
use pulsarscope_survey::{Scope, SurveyFilter, Surveyor};
use serde_json::{Value, json};

/// Of each kind. `--output json` has them all.
const ROWS_SHOWN: usize = 25;

#[derive(Subcommand)]
pub enum Command {
    /// Set a policy, after showing what that changes
    Set {
        #[command(flatten)]
        place: Place,
        /// Such as 7d, unlimited, or time=7d size=50GiB. Without any, the fields are listed
        #[arg(value_name = "[FIELD=]VALUE", allow_negative_numbers = true)]
        values: Vec<String>,
        /// The whole value, in the JSON of Pulsar's route
        #[arg(long, value_name = "JSON", conflicts_with = "values", allow_negative_numbers = true)]
        json: Option<String>,
    },
    /// Remove a level's value, so that it inherits again
    Unset {
        #[command(flatten)]
        place: Place,
    },
    /// List the topics that end up with a value, or that override their namespace
    Find(super::by_policy::Options),
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("level").required(true))]
pub struct Place {
    /// Such as message-ttl or retention
    #[arg(value_name = "KEY", value_parser = find_policy)]
    policy: &'static Policy,
    /// Change this topic's value
    #[arg(long, group = "level")]
    topic: Option<TopicName>,
    /// Change this namespace's value
    #[arg(long, group = "level")]
    namespace: Option<NamespaceName>,
    /// Change the dynamic setting of all brokers
    #[arg(long, group = "level")]
    broker: bool,
    /// The topic's value for all clusters
    #[arg(long, conflicts_with_all = ["namespace", "broker"])]
    global: bool,
    /// The subscription, for subscription-level-dispatch-rate
    #[arg(long, short, value_name = "NAME", conflicts_with_all = ["namespace", "broker"])]
    subscription: Option<String>,
    /// Change retention or a backlog quota too, in the order that Pulsar takes; repeatable
    #[arg(long, value_name = "KEY.FIELD=VALUE|KEY=JSON", conflicts_with = "broker")]
    also: Vec<String>,
    /// In a dry run, read the topic's value even if that gives its bundle an owner
    #[arg(long)]
    wake: bool,
}

impl Place {
    fn draft(
        self,
        wanted: impl FnOnce(&Slot) -> anyhow::Result<Wanted>,
    ) -> anyhow::Result<PolicyChange> {
        let (level, area) = match (self.topic, self.namespace) {
            (Some(topic), _) => (
                if self.global { Level::TopicGlobal } else { Level::TopicLocal },
                SurveyFilter::Topic(topic),
            ),
            (_, Some(namespace)) => (Level::Namespace, SurveyFilter::Namespace(namespace)),
            _ => (Level::Broker, SurveyFilter::Cluster),
        };
        let slot = Slot { policy: self.policy, level, subscription: self.subscription };
        let mut draft = PolicyChange::new(slot, area, Wanted::Json(Value::Null))?;
        (draft.wanted, draft.wake) = (wanted(&draft.slot)?, self.wake);
        for addition in &self.also {
            let (name, text) = addition.split_once('=').unwrap_or((addition, ""));
            draft.add(name, text)?;
        }
        Ok(draft)
    }
}

/// A value without a name is for the first field.
pub fn typed(slot: &Slot, values: &[String]) -> anyhow::Result<Vec<(String, String)>> {
    let fields = edit::fields(slot.policy, slot.level);
    let first = fields.first().map_or("", |field| field.key);
    let pair = |value: &String| {
        let (key, text) = value.split_once('=').unwrap_or((first, value));
        (key.to_owned(), text.to_owned())
    };
    let pairs: Vec<(String, String)> = values.iter().map(pair).collect();
    let repeated =
        pairs.iter().any(|(key, _)| pairs.iter().filter(|(other, _)| other == key).count() > 1);
    if pairs.is_empty() || repeated {
        let fields: Vec<String> =
            fields.iter().map(|field| format!("{}= {}", field.key, field.expectation())).collect();
        let problem = if repeated {
            "each field takes one value, so quote one with a space"
        } else {
            "give a value"
        };
        return Err(usage(format!("{problem}. `{}` takes {}", slot.policy.key, fields.join("; "))));
    }
    Ok(pairs)
}

pub async fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    let draft = match command {
        Command::Set { place, json: Some(json), .. } => place.draft(|_| Ok(Wanted::parse(&json)?)),
        Command::Set { place, values, .. } => {
            place.draft(|slot| typed(slot, &values).map(Wanted::Typed))
        }
        Command::Find(options) => return super::by_policy::run(global, options).await,
        Command::Unset { place } => place.draft(|_| Ok(Wanted::Json(Value::Null))),
    };
    carry_out(global, draft?).await
}

/// A change to one topic needs figures only for a quota, and its topic may be gone.
async fn survey(
    global: &Global,
    client: &Client,
    draft: &PolicyChange,
) -> anyhow::Result<Surveyor> {
    Ok(match &draft.area {
        SurveyFilter::Topic(_) if draft.slot.policy.shape.quota_type().is_none() => {
            Surveyor::new(client, Scope::Namespaces(Vec::new()))
        }
        area => Surveyor::of_area(client, area, &global.tenant).await?,
    })
}

pub async fn carry_out(global: &Global, mut draft: PolicyChange) -> anyhow::Result<()> {
    let client = global.client()?;
    draft.wake |= !global.dry_run;
    let surveyor = survey(global, &client, &draft).await?;
    let preview = change::preview(&client, &surveyor, &draft).await?;
    let plan = preview.plan.as_ref().ok_or_else(|| refusal(&preview))?;
    let affected = match &plan.own {
        Some(own) => vec![own.clone()],
        None if plan.unchanged => Vec::new(),
        None => {
            match scan::all(async |from| change::impact(&client, &surveyor, &draft, from).await)
                .await?
            {
                impact if impact.next.is_some() => bail!("stopped; nothing was changed"),
                impact => impact.rows,
            }
        }
    };
    let stake = plan.at_stake(&affected, true);
    let mut result = json!({
        "policy": draft.slot.policy.key, "level": draft.slot.level.key(), "summary": plan.summary,
        "warnings": plan.warnings_with(&affected), "stake": stake, "command": plan.command, "topics": affected,
        "order": plan.steps,
    });
    let words = described(&preview, plan, &affected, stake.as_deref());
    if global.dry_run {
        return if global.output == Format::Json {
            output::json(&result)
        } else {
            output::print(&words)
        };
    }
    eprintln!("{words}\n");
    let what = format!("Change {} on {}", draft.slot.policy.key, preview.place);
    match stake {
        Some(_) => consent::confirm_by_name(global, &what, &plan.name)?,
        None if plan.grave => consent::confirm(global, &what)?,
        None => {}
    }
    // A topic's survey is empty, unless a quota needed it.
    let surveyed = Some(&surveyor).filter(|own| !own.survey().namespaces.is_empty());
    let cx = Context { surveyor: surveyed, ..changing::context(global, &client, true) };
    let request = Request::SetPolicy {
        change: draft.clone(),
        shown: Some(preview.shown.clone()),
        check_topics: false,
    };
    let report = changing::run(&cx, &changing::plan(&cx, &request).await?).await?;
    let (Some(receipt), tally) = (&report.details.receipt, &report.details.tally) else {
        return changing::conclude(&report);
    };
    let undo =
        receipt.undo.as_deref().map(|before| undo_command(&draft, before, &receipt.undo_also));
    if let (Format::Json, Some(result)) = (global.output, result.as_object_mut()) {
        let marked = tally.iter().flat_map(|tally| &tally.marked);
        result.extend(
            [
                ("result", json!(receipt.ending)),
                ("undo", json!(undo)),
                ("marked", json!(marked.collect::<Vec<_>>())),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
    }
    match global.output {
        Format::Json => output::json(&result)?,
        Format::Table => output::print(&printable(&receipt.message))?,
    }
    receipt.caveat.iter().for_each(|caveat| output::note(caveat));
    undo.iter().for_each(|undo| eprintln!("To undo: {}", printable(&global.with_connection(undo))));
    match tally {
        Some(tally) => replication::conclude(tally, Some(&report)),
        None if report.verdict.is_success() => Ok(()),
        None => bail!("the change could not be confirmed"),
    }
}

fn refusal(preview: &Preview) -> anyhow::Error {
    if preview.asleep {
        return anyhow::anyhow!(
            "no broker owns the topic's bundle, and reading its value would give it one; add --wake"
        );
    }
    if let Some(why) = &preview.unavailable {
        let instead =
            preview.instead.iter().map(|level| format!("; it can be set at the level `{level}`"));
        let (title, place) = (&preview.title, &preview.place);
        return usage(format!(
            "cannot change “{title}” on {place}: {why}{}",
            instead.collect::<String>()
        ));
    }
    let of_fields = preview
        .fields
        .iter()
        .filter(|_| preview.offer.is_none())
        .filter_map(|field| Some(format!("{}: {}", field.key, field.problem.as_ref()?)));
    let offer = preview.offer.iter().map(|offer| {
        let option = |(name, text): &(String, String)| match text.as_str() {
            // A policy needs naming by itself only if none of its fields is given.
            "" if offer
                .additions
                .iter()
                .any(|(other, _)| other.starts_with(&format!("{name}."))) =>
            {
                String::new()
            }
            "" => format!(" --also {name}"),
            _ => format!(" --also {}", shell_word(&format!("{name}={text}"))),
        };
        let options: String = offer.additions.iter().map(option).collect();
        format!("to {} in the same go, add{options}", offer.summary)
    });
    usage(
        preview
            .problem
            .iter()
            .cloned()
            .chain(of_fields)
            .chain(offer)
            .collect::<Vec<_>>()
            .join("; "),
    )
}

fn undo_command(draft: &PolicyChange, before: &str, others: &[(String, String)]) -> String {
    let key = draft.slot.policy.key;
    let mut words = match before {
        "null" => format!("pulsarscope policy unset {key}"),
        json => format!("pulsarscope policy set {key} --json {}", shell_word(json)),
    };
    words += &match &draft.area {
        SurveyFilter::Topic(topic) => format!(" --topic {}", shell_word(&topic.to_string())),
        SurveyFilter::Namespace(namespace) => format!(" --namespace={namespace}"),
        SurveyFilter::Cluster | SurveyFilter::Tenants(_) => " --broker".to_owned(),
    };
    words.extend((draft.slot.level == Level::TopicGlobal).then_some(" --global"));
    words.extend(
        draft.slot.subscription.iter().map(|name| format!(" --subscription={}", shell_word(name))),
    );
    words.extend(
        others
            .iter()
            .map(|(key, json)| format!(" --also {}", shell_word(&format!("{key}={json}")))),
    );
    words
}

fn described(preview: &Preview, plan: &Plan, affected: &[Affected], stake: Option<&str>) -> String {
    let paragraph = |text: &str| output::wrapped(text, "");
    let mut blocks = vec![paragraph(&format!(
        "{} on {}: now “{}”. {}",
        preview.title, preview.place, preview.stored, plan.summary
    ))];
    blocks.extend(preview.context.iter().map(|text| paragraph(text)));
    if !plan.steps.is_empty() {
        let steps = (1..)
            .zip(&plan.steps)
            .map(|(number, step)| format!("\n  {number}. {}", printable(step)));
        blocks.push(format!("Pulsar takes it in this order:{}", steps.collect::<String>()));
    }
    if plan.own.is_none() && !plan.unchanged {
        blocks.push(impact(affected));
    }
    let warnings = plan.warnings_with(affected);
    blocks.extend(warnings.iter().map(|warning| paragraph(&format!("warning: {warning}"))));
    blocks.extend(stake.map(|stake| paragraph(&format!("DATA AT STAKE: {stake}"))));
    if let Some(command) = &plan.command {
        let lines: Vec<String> =
            command.lines().map(|line| format!("  {}", printable(line))).collect();
        let note = plan.command_note.iter().map(|note| output::wrapped(note, "  "));
        blocks.push(format!(
            "The same by hand:\n{}",
            lines.into_iter().chain(note).collect::<Vec<_>>().join("\n")
        ));
    }
    blocks.join("\n\n")
}

fn impact(affected: &[Affected]) -> String {
    let mut rows = vec![output::heading(&["TOPIC", "IMPACT", "FROM", "TO", "WHY"])];
    let mut counts = Vec::new();
    for fate in Impact::ALL {
        let own: Vec<&Affected> = affected.iter().filter(|row| row.fate == fate).collect();
        counts.push(format!("{}: {}", fate.label(), own.len()));
        let row = |row: &&Affected| {
            let to = if fate == Impact::Shielded { "-" } else { &row.to };
            [
                &row.topic.to_string(),
                fate.label(),
                &row.from,
                to,
                row.why.as_deref().unwrap_or_default(),
            ]
            .map(str::to_owned)
            .to_vec()
        };
        if fate != Impact::Same {
            rows.extend(own.iter().take(ROWS_SHOWN).map(row));
            rows.extend((own.len() > ROWS_SHOWN).then(|| {
                vec![format!("and {} more, which --output json lists", own.len() - ROWS_SHOWN)]
            }));
        }
    }
    let table = if rows.len() > 1 { output::table(&rows) + "\n" } else { String::new() };
    format!("{table}Topics: {}.", counts.join(", "))
}
