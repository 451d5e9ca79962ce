//! A form whose fields are declared and read in one go.

use crate::context::ScreenContext;
use crate::parts::{sentence, text};
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::policy::edit;
use pulsarscope_core::{NameError, NamespaceName, TopicName};
use pulsarscope_engine::names;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Field, Input, TextStyle};
use std::ops::RangeInclusive;

pub struct Form<'a> {
    pub cx: &'a ScreenContext<'a>,
    pub blocks: Vec<Block>,
    /// What is shown above the plan.
    pub preview: Vec<Block>,
}

/// A field in the making. Reading it adds it to the form, and gives `None` if it is not valid.
pub struct Question<'f, 'a> {
    form: &'f mut Form<'a>,
    field: Field,
    is_trimmed: bool,
}

pub fn items(list: &str, separator: char) -> Vec<String> {
    list.split(separator)
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

impl<'a> Form<'a> {
    pub fn new(cx: &'a ScreenContext<'a>) -> Self {
        Self { cx, blocks: Vec::new(), preview: Vec::new() }
    }

    pub fn ask(&mut self, key: &str, label: &str) -> Question<'_, 'a> {
        let field = Field {
            parameter: Param::Field(key).name(),
            label: label.to_owned(),
            ..Field::default()
        };
        Question { form: self, field, is_trimmed: true }
    }

    /// Why it cannot be sent.
    pub fn error(&self) -> Error {
        let problem = |block: &Block| match block {
            Block::Field(Field { label, problem, .. }) => match problem.first()? {
                Block::Text { text, .. } => Some(format!("{label}: {text}")),
                _ => None,
            },
            _ => None,
        };
        let problem = self.blocks.iter().find_map(problem);
        Error::new(
            ErrorKind::InvalidInput,
            problem.as_deref().unwrap_or("the form is not complete"),
        )
    }

    /// Shows a problem beside a field. False if the form has no such field.
    pub fn blame(&mut self, key: &str, why: &str) -> bool {
        let parameter = Param::Field(key).name();
        let field = self.blocks.iter_mut().find_map(|block| match block {
            Block::Field(field) if field.parameter == parameter => Some(field),
            _ => None,
        });
        field.map(|field| field.problem.push(text(sentence(why), TextStyle::Plain))).is_some()
    }

    /// What the view's parameter names, or else what is typed into a field in its place.
    pub fn subject<T>(
        &mut self,
        key: &str,
        label: &str,
        example: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let given = self.cx.text(Param::parse(key));
        match parse(given) {
            Ok(subject) if !given.is_empty() => Some(subject),
            _ => self.ask(key, label).start(given).example(example).required(parse),
        }
    }

    pub fn tenant(&mut self) -> Option<String> {
        let cx = self.cx;
        self.subject("tenant", "Tenant", "", |name| {
            check_part("tenant", name).and_then(|()| in_sight(cx, name)).map(|()| name.to_owned())
        })
    }

    pub fn namespace(&mut self) -> Option<NamespaceName> {
        let cx = self.cx;
        self.subject("namespace", "Namespace", "tenant/namespace", |text| {
            let name: NamespaceName = text.parse().map_err(|error: NameError| error.to_string())?;
            in_sight(cx, name.tenant()).map(|()| name)
        })
    }

    pub fn topic(&mut self) -> Option<TopicName> {
        let cx = self.cx;
        self.subject("topic", "Topic", "tenant/namespace/topic", |text| topic_in_sight(cx, text))
    }

    /// A partition's name stands for its topic.
    pub fn whole_topic(&mut self) -> Option<TopicName> {
        self.topic().map(|topic| topic.base())
    }
}

pub fn in_sight(cx: &ScreenContext<'_>, tenant: &str) -> Result<(), String> {
    cx.guard.rights.check(Demand::new(Role::Viewer, Scope::Tenant(tenant)))
}

pub fn topic_in_sight(cx: &ScreenContext<'_>, text: &str) -> Result<TopicName, String> {
    let name: TopicName = text.parse().map_err(|error: NameError| error.to_string())?;
    in_sight(cx, name.namespace().tenant()).map(|()| name)
}

impl Question<'_, '_> {
    pub fn start(mut self, start: &str) -> Self {
        start.clone_into(&mut self.field.start);
        self
    }

    pub fn example(mut self, example: &str) -> Self {
        example.clone_into(&mut self.field.example);
        self
    }

    pub fn words(mut self, words: &[impl ToString]) -> Self {
        self.field.words = words.iter().map(ToString::to_string).collect();
        self
    }

    /// The browser offers these while it is typed into.
    pub fn completing(mut self, texts: &[impl ToString]) -> Self {
        self.field.completions = texts.iter().map(ToString::to_string).collect();
        self
    }

    /// For a file, whose first line's indent and whose line numbers matter.
    pub fn untrimmed(self) -> Self {
        Self { is_trimmed: false, ..self }
    }

    pub fn lines(self) -> Self {
        self.with(Input::Lines)
    }

    /// It holds the name of a file that was sent to the gateway.
    pub fn upload(self) -> Self {
        self.with(Input::Upload)
    }

    /// What is typed into it stays out of links.
    pub fn private(mut self) -> Self {
        lock(&self.form.cx.private).push(self.field.parameter.clone());
        self.field.private = true;
        self
    }

    /// It can take a date and time, to which the app adds its user's offset.
    pub fn time(self) -> Self {
        self.with(Input::Time)
    }

    fn with(mut self, input: Input) -> Self {
        self.field.input = input;
        self
    }

    fn read<T>(mut self, parse: impl FnOnce(&str) -> Result<T, Option<String>>) -> Option<T> {
        let (cx, parameter) = (self.form.cx, &self.field.parameter);
        let typed = cx
            .memory
            .get(parameter)
            .filter(|_| self.field.private)
            .or(cx.view.get(Param::parse(parameter)));
        let typed = typed.unwrap_or(&self.field.start);
        let value = parse(if self.is_trimmed { typed.trim() } else { typed.trim_end() });
        // A field that is still empty is not wrong yet.
        if let Err(Some(problem)) = &value {
            self.field.problem.push(text(sentence(problem), TextStyle::Plain));
        }
        self.form.blocks.push(Block::Field(self.field));
        value.ok()
    }

    pub fn required<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        self.read(|typed| if typed.is_empty() { Err(None) } else { parse(typed).map_err(Some) })
    }

    pub fn optional<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<Option<T>> {
        self.read(|typed| (!typed.is_empty()).then(|| parse(typed)).transpose().map_err(Some))
    }

    pub fn number(self, range: RangeInclusive<u32>) -> Option<u32> {
        self.required(|typed| number_in(typed, range))
    }

    /// The first word is the default.
    pub fn one(self, words: &[&'static str]) -> Option<&'static str> {
        self.start(words.first().unwrap_or(&"")).one_or_none(words)
    }

    /// The same with no default.
    pub fn one_or_none<'w>(self, words: &[&'w str]) -> Option<&'w str> {
        let chosen = |typed: &str| {
            words
                .iter()
                .copied()
                .find(|word| *word == typed)
                .ok_or_else(|| "choose one of these".to_owned())
        };
        self.words(words).with(Input::One).required(chosen)
    }

    pub fn many(self, words: &[impl ToString]) -> Option<Vec<String>> {
        self.words(words).with(Input::Many).required(|typed| Ok(items(typed, ',')))
    }

    pub fn flag(self) -> bool {
        self.with(Input::Flag).read(|typed| Ok(typed == "true")).unwrap_or(false)
    }
}

pub fn number_in(typed: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    names::within(edit::count(typed).and_then(|number| u32::try_from(number).ok()), &range)
}
