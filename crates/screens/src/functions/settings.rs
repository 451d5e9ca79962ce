//! A function's configuration, its log and its state.

use crate::context::ScreenContext;
use crate::parts::{card, group, link, notice, sentence, text};
use crate::tasks::Form;
use pulsarscope_client::functions::Workers;
use pulsarscope_core::internal::functions::{Kind, Observed};
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_engine::names;
use pulsarscope_engine::settings::function_config;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, TextStyle, Tone, links};

pub fn configuration(function: &Observed) -> Vec<Block> {
    let yaml = function_config::yaml(&function.config.written());
    let remarks = [
        Some("It is written as pulsar-admin's configuration file.".to_owned()),
        yaml.contains(MASK).then(|| format!("{MASK} stands for a secret.")),
        function
            .config
            .built_in()
            .is_none()
            .then(|| "Pulsar does not tell where its code came from.".to_owned()),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().flatten()).join(" ");
    vec![card("Configuration", vec![Block::Code(yaml), text(remarks, TextStyle::Quiet)])]
}

pub fn log(cx: &ScreenContext<'_>, function: &Observed) -> Vec<Block> {
    let Some(topic) = function.config.log_topic() else {
        let since = if function.name.kind == Kind::Function {
            ""
        } else {
            " Sources and sinks take one from Pulsar 3.2."
        };
        let suggested = format!("{}-log", function.name);
        let form = links::function_task(
            "update-function",
            &function.name,
            &[(Param::Field("log"), &suggested)],
        );
        let words = format!(
            "It has no log topic, so its log is only in files on its workers. With a logTopic, each line is published there too.{since}"
        );
        let give = group(Layout::Actions, vec![link("Give it one…", form, LinkStyle::Button)]);
        return vec![card("Log", vec![text(words, TextStyle::Sentence), give])];
    };
    let show = |label, more: &[(Param<'_>, &str)], style| {
        link(label, links::topic_tab(&topic, "messages", more), style)
    };
    let errors = [(Param::Where, r#"properties.loglevel == "ERROR""#)];
    let words = format!(
        "Each line is a message on {}, with the properties loglevel and instance.",
        links::whole_name(&topic)
    );
    let is_kept = !cx.surveyor().survey().parts(&topic).is_empty();
    let remark = match is_kept {
        true => "Pulsar keeps them only for a subscription, or by the namespace's retention.",
        false => "That topic is not listed yet. It is created with the first line.",
    };
    let actions = vec![
        show("Show the log", &[], LinkStyle::Primary),
        show("Only errors", &errors, LinkStyle::Button),
    ];
    vec![card(
        "Log",
        vec![
            text(words, TextStyle::Sentence),
            text(remark, TextStyle::Quiet),
            group(Layout::Actions, actions),
        ],
    )]
}

pub async fn state(cx: &ScreenContext<'_>, function: &Observed) -> Block {
    let mut form = Form::new(cx);
    let key = form.ask("key", "Key").required(names::segment);
    form.blocks.push(match key {
        None => text(
            "Pulsar cannot list the keys, so type one that its code uses.",
            TextStyle::FieldHint,
        ),
        Some(key) => match Workers(cx.client()).state(&function.name, &key).await {
            Ok(state) => Block::Code(format!("{state:#}")),
            Err(error) => notice(Tone::Info, "", sentence(&error.to_string())),
        },
    });
    card("State", form.blocks)
}
