//! Changing one policy: the form, what would follow, the write, and undo.

mod impact;
mod saved;

pub use saved::saved;

use crate::context::ScreenContext;
use crate::parts::{
    card, group, head, link, navigation, notice, notice_with, region, sentence, text, trail,
};
use crate::scans::{self, Scan};
use pulsarscope_client::Error;
use pulsarscope_client::transport::boxed;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::http::Query;
use pulsarscope_engine::Request;
use pulsarscope_engine::change::views::{self, Affected, Form, Offer, Plan, Preview};
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{
    Block, ButtonStyle, Field, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use pulsarscope_service::jobs::Start;

/// The parameters that say which value is being changed, and for which blocked subscription.
const SLOT: [Param<'static>; 7] = [
    Param::Page,
    Param::Policy,
    Param::Level,
    Param::Topic,
    Param::Namespace,
    Param::Subscription,
    Param::Blocked,
];

fn slot(cx: &ScreenContext<'_>) -> View {
    cx.view.only(|param| SLOT.contains(&param))
}

fn is_wish(param: Param<'_>) -> bool {
    matches!(param, Param::Json | Param::Field(_) | Param::Also(_))
}

fn draft(cx: &ScreenContext<'_>) -> View {
    cx.view.only(|param| SLOT.contains(&param) || is_wish(param))
}

/// The name of the page that the change began on, and the link back to its policy.
fn origin(cx: &ScreenContext<'_>) -> Option<(String, String)> {
    let places = [(Page::Topic, Param::Topic), (Page::Namespace, Param::Namespace)];
    let (page, param) = places.into_iter().find(|(_, param)| !cx.text(*param).is_empty())?;
    let name = cx.text(param);
    Some((name.to_owned(), links::policy(page, (param, name), cx.text(Param::Policy))))
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let by_subscription = cx.text(Param::Policy) == "subscription-level-dispatch-rate";
    let which = by_subscription.then(|| {
        Block::Field(Field {
            parameter: Param::Subscription.name(),
            label: "Subscription".to_owned(),
            ..Field::default()
        })
    });
    let mut screen = Screen {
        blocks: vec![trail(origin(cx).into_iter().collect())],
        refresh: Refresh::Never,
        memory: String::new(),
    };
    if by_subscription && cx.text(Param::Subscription).is_empty() {
        screen.blocks.extend(
            [head("One subscription's dispatch rate", Vec::new())].into_iter().chain(which),
        );
        return Ok(screen);
    }
    let asked = PolicyChange::from_query(&cx.view)?;
    if asked.area.namespace().is_none() {
        // Its impact lists every tenant's topics.
        cx.guard.require(
            Demand::new(Role::Viewer, Scope::Cluster),
            "plan a change of the brokers' settings",
        )?;
    }
    cx.screens.console.await_topics().await;
    let preview = change::preview(cx.client(), cx.surveyor(), &asked).await?;
    screen.blocks.extend(
        [head(&preview.title, Vec::new())]
            .into_iter()
            .chain(which)
            .chain([Block::Result, levels(cx, &preview)]),
    );
    if preview.asleep {
        let wake = link(
            "Give the bundle an owner and read it",
            cx.with(&[(Param::Wake, "true")]),
            LinkStyle::Primary,
        );
        let why =
            "No broker owns the topic's bundle, and reading its value would give it an owner.";
        screen.blocks.push(notice_with(Tone::Info, "", why, vec![wake]));
        return Ok(screen);
    }
    if let Some(why) = &preview.unavailable {
        let instead = preview.levels.iter().find(|(key, _)| Some(key) == preview.instead.as_ref());
        let instead = instead.map(|(key, label)| {
            let href = links::href(slot(cx).with(Param::Level, key));
            link(format!("Change it on the {}", label.to_lowercase()), href, LinkStyle::Primary)
        });
        let beside = instead.into_iter().collect();
        screen.blocks.push(notice_with(Tone::Info, "Not available here.", sentence(why), beside));
        return Ok(screen);
    }
    // A write must find the value that the user first saw, or has accepted since.
    let others = asked.also.iter().map(|(policy, _)| policy.key);
    let place = slot(cx).suffix() + &others.collect::<String>();
    let first_seen = cx
        .memory
        .get("shown")
        .filter(|_| cx.memory.get("slot") == Some(&place) && cx.text(Param::Seen) != preview.shown);
    let (shown, opened) = (first_seen.unwrap_or(&preview.shown), scans::opened_at(cx));
    screen.memory = Query::default()
        .with("slot", &place)
        .with("shown", shown)
        .with("opened", &opened)
        .suffix()
        .split_off(1);

    let plan = preview.plan.as_ref().filter(|plan| !plan.unchanged && shown == preview.shown);
    let wanted = cx
        .view
        .get(Param::Check)
        .map_or_else(|| cx.view.params().any(|(param, _)| is_wish(param)), |check| check == "true");
    let scan = match plan.filter(|plan| plan.own.is_none()) {
        Some(_) => {
            // Going back to before the check shows none of it.
            let is_begun = wanted || cx.view.get(Param::Check).is_some();
            let (draft, run) = (draft(cx).suffix(), cx.text(Param::Run));
            let key = format!("{draft} {opened} {run} {is_begun} {shown}");
            let asked = &asked;
            let batch = |from: Option<String>| {
                boxed(async move {
                    change::impact(cx.client(), cx.surveyor(), asked, from.as_deref()).await
                })
            };
            Some(cx.screens.impacts.advance(&key, wanted, batch).await)
        }
        None => None,
    };
    let outcome = match (plan, &preview.problem) {
        _ if shown != preview.shown => vec![conflict(cx, &preview)],
        (Some(plan), _) => consequences(cx, &asked, &preview, plan, scan.as_ref()),
        _ if preview.plan.is_some() => {
            vec![text("Nothing: this level holds that already.", TextStyle::Quiet)]
        }
        (_, Some(problem)) => refusal(cx, problem, preview.offer.as_ref()),
        _ => vec![text("Nothing can be sent until the value is valid.", TextStyle::Quiet)],
    };
    screen.blocks.extend(preview.context.iter().map(|words| notice(Tone::Info, "", words)));
    let others = preview.also.iter().map(|other| other_form(cx, other));
    let forms = group(Layout::Stack, [form(cx, &preview)].into_iter().chain(others).collect());
    screen.blocks.push(group(Layout::Halves, vec![forms, card("What would happen", outcome)]));
    if let Some(scan) = scan {
        screen.blocks.extend(scan.view(
            cx,
            "Impact",
            &["Topic", "Enforced now", "Afterwards", "Remark"],
            wanted,
            None,
        ));
        screen.refresh = scan.refresh(wanted);
    }
    Ok(screen)
}

fn levels(cx: &ScreenContext<'_>, preview: &Preview) -> Block {
    let level = |(index, (key, label)): (usize, &(String, String))| Block::Link {
        text: label.clone(),
        href: links::href(slot(cx).with(Param::Level, key)),
        style: LinkStyle::Plain,
        current: cx.view.get(Param::Level).map_or(index == 0, |level| level == key),
    };
    navigation(Layout::Tabs, "Level", preview.levels.iter().enumerate().map(level).collect())
}

fn field(prefix: &str, field: &views::Field) -> Block {
    Block::Field(Field {
        completions: Vec::new(),
        parameter: format!("{prefix}{}", field.key),
        label: field.label.clone(),
        input: field.input,
        start: field.start.clone(),
        example: field.example.clone(),
        words: field.words.clone(),
        private: false,
        problem: field
            .problem
            .iter()
            .map(|reason| text(sentence(reason), TextStyle::Plain))
            .collect(),
    })
}

fn refusal(cx: &ScreenContext<'_>, problem: &str, offer: Option<&Offer>) -> Vec<Block> {
    let Some(offer) = offer else {
        return vec![notice(Tone::Danger, "This cannot be sent.", sentence(problem))];
    };
    let additions = offer.additions.iter();
    let query =
        additions.fold(cx.view.clone(), |all, (name, text)| all.keeping(Param::Also(name), text));
    vec![
        notice(Tone::Warning, "Pulsar would refuse this alone.", sentence(problem)),
        text(
            format!("It works if you also {}. You can adjust that before saving.", offer.summary),
            TextStyle::Plain,
        ),
        group(
            Layout::Actions,
            vec![link("Change them together…", links::href(query), LinkStyle::Primary)],
        ),
    ]
}

fn other_form(cx: &ScreenContext<'_>, other: &Form) -> Block {
    let prefix = Param::Also(&other.key).name();
    let without = links::href(cx.view.only(|param| !param.name().starts_with(&prefix)));
    let mut blocks = vec![text(format!("Now: {}", other.stored), TextStyle::Quiet)];
    blocks.extend(other.fields.iter().map(|own| field(&format!("{prefix}."), own)));
    blocks
        .push(group(Layout::Actions, vec![link("Leave it as it is", without, LinkStyle::Button)]));
    card(&format!("Also: {}", other.title), blocks)
}

fn form(cx: &ScreenContext<'_>, preview: &Preview) -> Block {
    let mut blocks = vec![
        group(
            Layout::Present,
            vec![
                text(format!("Now, on {}", preview.place), TextStyle::Quiet),
                text(&preview.stored, TextStyle::Stored),
            ],
        ),
        cx.switcher(
            "Mode",
            Param::Json,
            &[("", "Set a value".to_owned()), ("null", "Inherit".to_owned())],
        )
        .0,
    ];
    match cx.text(Param::Json) {
        "" => blocks.extend(preview.fields.iter().map(|own| field(&Param::Field("").name(), own))),
        "null" => blocks.push(text(
            "This level's value is removed, and the next level decides.",
            TextStyle::Quiet,
        )),
        given => blocks.extend([
            text("The value is given whole:", TextStyle::Quiet),
            text(given, TextStyle::Command),
        ]),
    }
    region(Layout::Card, "Value", blocks)
}

fn conflict(cx: &ScreenContext<'_>, preview: &Preview) -> Block {
    let accept = link(
        "Go on from their value",
        cx.with(&[(Param::Seen, &preview.shown)]),
        LinkStyle::Button,
    );
    notice_with(
        Tone::Warning,
        "Someone else has changed this value.",
        format!("It is now “{}”.", preview.stored),
        vec![accept],
    )
}

fn consequences(
    cx: &ScreenContext<'_>,
    asked: &PolicyChange,
    preview: &Preview,
    plan: &Plan,
    scan: Option<&Scan<Affected>>,
) -> Vec<Block> {
    let stake =
        scan.map_or_else(|| plan.at_stake(&[], false), |scan| plan.at_stake(&scan.rows, scan.done));
    let mut blocks = vec![text(&plan.summary, TextStyle::Sentence)];
    if !plan.steps.is_empty() {
        let steps = (1..)
            .zip(&plan.steps)
            .map(|(number, step)| text(format!("{number}. {step}"), TextStyle::Plain));
        let why = text("Pulsar takes it in this order:", TextStyle::Quiet);
        blocks.push(region(Layout::Stack, "Steps", [why].into_iter().chain(steps).collect()));
    }
    let warnings = plan.warnings_with(scan.map_or(&[], |scan| &scan.rows));
    blocks.extend(warnings.iter().map(|warning| notice(Tone::Warning, "", warning)));
    blocks.extend(stake.iter().map(|stake| notice(Tone::Danger, "Data is at stake.", stake)));
    let request = Request::SetPolicy {
        change: asked.clone(),
        shown: Some(preview.shown.clone()),
        check_topics: stake.is_none() && plan.unchecked_stake.is_some(),
    };
    let shown = change::planned(asked.clone(), preview, plan, stake.clone());
    let send = Block::Start {
        text: match (asked.also.len(), cx.text(Param::Json)) {
            (0, "null") => "Remove the value",
            (0, _) => "Save",
            (1, _) => "Save both",
            _ => "Save all three",
        }
        .to_owned(),
        style: if stake.is_some() { ButtonStyle::Danger } else { ButtonStyle::Primary },
        start: Start::json(request, Some(&shown), links::href(slot(cx))),
        confirm: stake.map(|_| plan.name.clone()),
    };
    blocks.push(match cx.guard.rights.check(asked.sample_write().demand()) {
        Ok(()) => group(Layout::Actions, vec![send]),
        Err(why) => crate::parts::barred(&why),
    });
    blocks.extend(
        plan.command.clone().map(|line| Block::Command { line, note: plan.command_note.clone() }),
    );
    blocks
}
