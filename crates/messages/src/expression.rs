//! An expression in CEL, about one message.

use crate::codec::Value;
use crate::json;
use crate::record::Candidate;
use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, operators};
use cel::objects::Key;
use cel::{Context, Env, RuntimeOptions};
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::units::list;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub const NAMES: [&str; 7] =
    ["value", "key", "properties", "publish_time", "event_time", "producer", "partition"];
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
/// Parsing and evaluating both recurse.
const MAX_CHARACTERS: usize = 1000;
const MAX_DEPTH: u16 = 24;
/// Of the loops in one expression on one message.
const MAX_ITERATIONS: u64 = 20_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(environment)
});

#[derive(Clone, Debug)]
pub struct Expression {
    tree: Arc<IdedExpr>,
    uses: Uses,
}

#[derive(Clone, Debug, Default)]
struct Uses {
    names: Vec<&'static str>,
    /// The fields of `value` that it names. They are all that it needs, unless it takes the whole.
    fields: Vec<String>,
    whole_value: bool,
}

/// What is wrong with an expression, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// In characters from its start.
    pub at: usize,
    pub why: String,
}

impl Mistake {
    /// The expression's line, and below it a mark at the place.
    pub fn marked(&self, source: &str) -> String {
        let skipped = self.at.saturating_sub(50);
        let line: String = source.chars().skip(skipped).take(90).collect();
        format!("{}\n{}^", line.replace(['\n', '\t'], " "), " ".repeat(self.at - skipped))
    }
}

impl std::fmt::Display for Mistake {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "at character {}, {}", self.at + 1, self.why)
    }
}

fn mistake(source: &str, error: &cel::ParseError) -> Mistake {
    let (line, column) = (error.pos.0.max(1).unsigned_abs(), error.pos.1.max(1).unsigned_abs());
    let before: usize = source.lines().take(line - 1).map(|own| own.chars().count() + 1).sum();
    let at = (before + column - 1).min(source.chars().count());
    let rest: String = source.chars().skip(at).collect();
    // The parser lists every token that could have come, which helps nobody.
    let why = match rest.split_whitespace().next() {
        _ if !error.msg.starts_with("Syntax error") => clipped(&error.msg, 200),
        None => "the expression is not finished".to_owned(),
        Some(word) if word.starts_with('=') && !word.starts_with("==") => {
            "compare with ==, not =".to_owned()
        }
        Some("and" | "AND" | "or" | "OR") => "write && for and, and || for or".to_owned(),
        Some(word) if word.starts_with(['"', '\'']) && error.msg.contains("recognition") => {
            "this string is not closed".to_owned()
        }
        Some(word) => format!("`{}` cannot stand here", clipped(word, 30)),
    };
    Mistake { at, why }
}

impl Uses {
    /// `bound` are the variables of the loops around it.
    fn add(&mut self, node: &IdedExpr, bound: &[&str], source: &SourceInfo) -> Result<(), Mistake> {
        let wrong =
            |why| Mistake { at: source.offset_for(node.id).map_or(0, |own| own.0 as usize), why };
        let is_value = |own: &IdedExpr| {
            matches!(&own.expr, Expr::Ident(name) if name == "value") && !bound.contains(&"value")
        };
        let inner: Vec<&IdedExpr> = match &node.expr {
            Expr::Select(own) if is_value(&own.operand) => return self.add_field(&own.field),
            Expr::Ident(name) if bound.contains(&&**name) || TYPES.contains(&&**name) => Vec::new(),
            Expr::Ident(name) => {
                let known = NAMES.into_iter().find(|own| own == name).ok_or_else(|| {
                    let names = list(&NAMES.map(str::to_owned));
                    wrong(format!("`{name}` is not known. A field is value.{name}, and a text needs quotes; the names are {names}"))
                })?;
                self.names.push(known);
                self.whole_value |= known == "value";
                Vec::new()
            }
            Expr::Call(call) => {
                if let (operators::INDEX, [of, index]) = (&*call.func_name, call.args.as_slice())
                    && let (true, Expr::Literal(LiteralValue::String(name))) =
                        (is_value(of), &index.expr)
                {
                    return self.add_field(name.inner());
                }
                let name = &call.func_name;
                if name.starts_with(char::is_alphabetic) && ENVIRONMENT.function(name).is_none() {
                    return Err(wrong(format!("there is no function `{name}`")));
                }
                call.target.as_deref().into_iter().chain(&call.args).collect()
            }
            Expr::Comprehension(own) => {
                let variables = [Some(&own.iter_var), Some(&own.accu_var), own.iter_var2.as_ref()];
                let variables = variables.into_iter().flatten().map(String::as_str);
                let within = Vec::from_iter(bound.iter().copied().chain(variables));
                for part in [&own.accu_init, &own.loop_cond, &own.loop_step, &own.result] {
                    self.add(part, &within, source)?;
                }
                vec![&own.iter_range]
            }
            Expr::Select(own) => vec![&own.operand],
            Expr::List(own) => own.elements.iter().collect(),
            Expr::Map(own) => (own.entries.iter())
                .flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(own) => vec![&own.key, &own.value],
                    EntryExpr::StructField(own) => vec![&own.value],
                })
                .collect(),
            Expr::Struct(_) => return Err(wrong("there are no message types to build".to_owned())),
            Expr::Literal(_) | Expr::Unspecified => Vec::new(),
        };
        inner.into_iter().try_for_each(|own| self.add(own, bound, source))
    }

    fn add_field(&mut self, name: &str) -> Result<(), Mistake> {
        self.names.push("value");
        self.fields.push(name.to_owned());
        Ok(())
    }
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, Mistake> {
        if source.chars().nth(MAX_CHARACTERS).is_some() {
            let why = format!("it is over the limit of {MAX_CHARACTERS} characters");
            return Err(Mistake { at: MAX_CHARACTERS, why });
        }
        let parser = ENVIRONMENT.parser().max_recursion_depth(MAX_DEPTH);
        let (tree, info) = parser.parse_with_source_info(source).map_err(|all| {
            let first = all.errors.first().map(|own| mistake(source, own));
            first.unwrap_or(Mistake { at: 0, why: "it cannot be read".to_owned() })
        })?;
        let mut uses = Uses::default();
        // The tree has its places in bytes.
        uses.add(&tree, &[], &info).map_err(|own| Mistake {
            at: source.char_indices().take_while(|(byte, _)| *byte < own.at).count(),
            ..own
        })?;
        uses.names.sort_unstable();
        uses.names.dedup();
        Ok(Self { tree: Arc::new(tree), uses })
    }

    /// It fails for a message that lacks a field, too.
    pub fn evaluate(&self, message: Candidate<'_>) -> Result<cel::Value, cel::ExecutionError> {
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for name in &self.uses.names {
            context.add_variable_from_value(*name, self.variable(name, message));
        }
        cel::Value::resolve(&self.tree, &context)
    }

    fn variable(&self, name: &str, message: Candidate<'_>) -> cel::Value {
        let time = |time: Option<u64>| {
            let time = time.and_then(|own| chrono::DateTime::from_timestamp_millis(own as i64));
            time.map_or(cel::Value::Null, |own| cel::Value::Timestamp(own.fixed_offset()))
        };
        match name {
            "value" => self.value(message),
            "key" => message.key().map(|own| own.into_owned()).into(),
            "properties" => {
                let all =
                    message.properties().map(|(name, own)| (name.into_owned(), own.into_owned()));
                HashMap::<_, _>::from_iter(all).into()
            }
            "publish_time" => time(Some(message.entry.published)),
            "event_time" => time(message.message.event_time),
            "producer" => String::from_utf8_lossy(&message.entry.producer).into_owned().into(),
            _ => message.part.part_number().map_or(-1, i64::from).into(),
        }
    }

    fn value(&self, message: Candidate<'_>) -> cel::Value {
        let parsed = |json: &str| serde_json::from_str(json).map_or(cel::Value::Null, of_json);
        match message.value((!self.uses.whole_value).then_some(&self.uses.fields)) {
            Value::Json(own) => parsed(&own),
            Value::Text(own) if !self.uses.fields.is_empty() && json::is_structured(&own) => {
                parsed(&own)
            }
            Value::Text(own) => own.into_owned().into(),
            Value::Bytes(_) => message.message.payload.as_deref().map(<[u8]>::to_vec).into(),
            Value::Null | Value::Withheld => cel::Value::Null,
        }
    }
}

fn of_json(json: serde_json::Value) -> cel::Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => cel::Value::Null,
        Json::Bool(own) => own.into(),
        Json::Number(own) => match (own.as_i64(), own.as_u64()) {
            (Some(number), _) => number.into(),
            (_, Some(number)) => number.into(),
            _ => own.as_f64().into(),
        },
        Json::String(own) => own.into(),
        Json::Array(items) => Vec::from_iter(items.into_iter().map(of_json)).into(),
        Json::Object(fields) => {
            let fields = fields.into_iter().map(|(name, own)| (Key::from(name), of_json(own)));
            cel::Value::Map(cel::objects::Map { map: Arc::new(fields.collect()) })
        }
    }
}

/// A result as JSON, if it is a single value.
pub fn literal(value: &cel::Value) -> Option<String> {
    Some(match value {
        cel::Value::Int(own) => own.to_string(),
        cel::Value::UInt(own) => own.to_string(),
        cel::Value::Float(own) => crate::avro::float(own, own.is_finite()),
        cel::Value::Bool(own) => own.to_string(),
        cel::Value::String(own) => json::quoted(own),
        cel::Value::Timestamp(own) => json::quoted(&own.to_rfc3339()),
        cel::Value::Null => "null".to_owned(),
        _ => return None,
    })
}

/// The expression that is true where `path` has this single value of JSON.
pub fn equality(path: &str, json: &str) -> String {
    let is_beyond_int = json.parse::<i64>().is_err() && json.parse::<u64>().is_ok();
    // JSON and CEL agree on a string once it has no surrogates or escaped slashes.
    let literal = json::unquoted(json).map_or(json.to_owned(), |own| json::quoted(&own));
    format!("{path} == {literal}{}", if is_beyond_int { "u" } else { "" })
}
