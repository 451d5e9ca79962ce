//! `export`, `diff` and `apply`: settings as code.

use super::change;
use crate::args::{Format, Global};
use crate::{output, usage};
use anyhow::bail;
use clap::Args;
use pulsarscope_client::Error;
use pulsarscope_core::internal::input;
use pulsarscope_core::internal::units::plural;
use pulsarscope_engine::Context;
use pulsarscope_engine::functions::Upload;
use pulsarscope_engine::settings::{
    self, Apply, Comparison, Declared, Difference, Selected, TopicEffect,
};
use pulsarscope_files::read_limited;
use pulsarscope_files::settings::{MAX_BYTES, json_schema};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// `--output json` has them all.
const EFFECTS_SHOWN: usize = 50;
const WAKE: &str = "To read what has no owner, add --wake. That loads no topic.";

/// Ends `diff` with its own status.
#[derive(Debug)]
pub struct Differs;

impl std::fmt::Display for Differs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the cluster differs from the files")
    }
}

impl std::error::Error for Differs {}

#[derive(Args)]
pub struct ExportOptions {
    /// Without any, every tenant but Pulsar's own
    #[arg(value_name = "TENANT|NAMESPACE|TOPIC")]
    selected: Vec<Selected>,
    /// Read each topic's settings even if that gives its bundle an owner
    #[arg(long)]
    wake: bool,
    /// Leave the namespaces' topics out
    #[arg(long)]
    no_topics: bool,
    /// Print the file's JSON Schema instead, for an editor
    #[arg(long, conflicts_with_all = ["selected", "wake", "no_topics"])]
    json_schema: bool,
}

#[derive(Args)]
pub struct Options {
    /// A YAML file, a folder of them, or - for standard input; repeatable
    #[arg(long, short, value_name = "PATH", required = true)]
    file: Vec<PathBuf>,
    /// Also remove what the files lack, within the namespaces that they declare
    #[arg(long)]
    prune: bool,
    /// In a diff or a dry run, read each topic's settings even if that gives its bundle an owner
    #[arg(long)]
    wake: bool,
}

/// The YAML files in a folder and below it, or else the path itself.
fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let path = entry.map_err(|error| usage(error.to_string()))?.into_path();
        let is_yaml = path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("yaml") || own.eq_ignore_ascii_case("yml"));
        files.extend((is_yaml && !path.is_dir()).then_some(path));
    }
    if files.is_empty() {
        Err(usage(format!("{} holds no .yaml or .yml file", path.display())))
    } else {
        Ok(files)
    }
}

pub fn read(paths: &[PathBuf]) -> anyhow::Result<Declared> {
    let mut declared = Declared::default();
    for path in paths {
        for file in files_at(path)? {
            let (name, bytes) = match file == Path::new("-") {
                true => {
                    ("standard input".to_owned(), input::read_limited(std::io::stdin(), MAX_BYTES))
                }
                false => (file.display().to_string(), read_limited(&file, MAX_BYTES)),
            };
            let bytes = bytes.map_err(|why| usage(format!("cannot read {name}: {why}")))?;
            declared.read(&name, &bytes).map_err(usage)?;
        }
    }
    Ok(declared)
}

pub async fn export(global: &Global, mut options: ExportOptions) -> anyhow::Result<()> {
    if options.json_schema {
        return output::json(&json_schema());
    }
    if options.selected.is_empty() {
        options.selected.extend(global.tenant.iter().cloned().map(Selected::Tenant));
    }
    let wake = options.wake && !global.dry_run;
    let export =
        settings::export(&global.client()?, &options.selected, !options.no_topics, wake).await?;
    output::print(export.declared.yaml().trim_end())?;
    export.notes.iter().for_each(|note| output::note(note));
    (export.asleep > 0).then(|| output::note(WAKE));
    if export.has_failed {
        bail!("the file lacks what could not be read, and marks it as `unread`");
    }
    Ok(())
}

fn table(differences: &[Difference], prune: bool) -> String {
    let row = |own: &Difference| {
        let remark = match (&own.kept, own.is_removal() && !prune) {
            (Some(why), _) => why.clone(),
            (None, true) => "stays without --prune".to_owned(),
            (None, false) => String::new(),
        };
        let [from, to] =
            [&own.from, &own.to].map(|value| input::clipped(value.as_deref().unwrap_or("-"), 60));
        vec![own.subject.to_string(), own.key_name(), from, to, remark]
    };
    let heading = output::heading(&["SUBJECT", "KEY", "CLUSTER", "FILE", ""]);
    output::table(&Vec::from_iter([heading].into_iter().chain(differences.iter().map(row))))
}

fn effects_table(effects: &[TopicEffect]) -> String {
    let row = |own: &TopicEffect| {
        let key = own
            .subscription
            .as_ref()
            .map_or_else(|| own.key.to_owned(), |name| format!("{} of {name}", own.key));
        let doubt = (!own.certain).then(|| "unless it has a value of its own".to_owned());
        let remarks = Vec::from_iter(
            doubt.into_iter().chain(own.findings.iter().map(|headline| format!("! {headline}"))),
        );
        vec![own.topic.to_string(), key, own.from.clone(), own.to.clone(), remarks.join("; ")]
    };
    let mut ordered = Vec::from_iter(effects);
    ordered.sort_by_key(|own| own.findings.is_empty());
    let rows = [output::heading(&["TOPIC", "POLICY", "NOW", "THEN", ""])]
        .into_iter()
        .chain(ordered.into_iter().take(EFFECTS_SHOWN).map(row));
    let topics = plural(BTreeSet::from_iter(effects.iter().map(|own| &own.topic)).len(), "topic");
    let more = effects.len().saturating_sub(EFFECTS_SHOWN);
    let more = (more > 0).then(|| format!("\n… and {more} more, which --output json lists"));
    format!(
        "The effective values of {topics} would change:\n{}{}",
        output::table(&Vec::from_iter(rows)),
        more.unwrap_or_default()
    )
}

fn request(options: &Options, wake: bool) -> anyhow::Result<Apply> {
    Ok(Apply { settings: read(&options.file)?, prune: options.prune, wake, only: None })
}

/// The code of the functions that are to be created from a file.
fn uploads(comparison: &Comparison) -> anyhow::Result<Vec<Upload>> {
    let files =
        BTreeSet::from_iter(comparison.differences.iter().filter_map(Difference::package_file));
    files.iter().map(|path| super::functions::upload(path)).collect()
}

fn note_asleep(comparison: &Comparison) {
    (comparison.asleep > 0).then(|| output::note(WAKE));
}

pub async fn diff(global: &Global, options: Options) -> anyhow::Result<()> {
    let (apply, client) = (request(&options, options.wake && !global.dry_run)?, global.client()?);
    let comparison = settings::compare(&client, &apply.settings, apply.wake).await?;
    let effects = settings::effects(&client, &apply, &comparison).await?;
    let uploads = uploads(&comparison)?;
    let cx = Context { wake: false, uploads, ..change::context(global, &client, false) };
    let (warnings, loss, refusal) = match settings::planned(&cx, &apply, &comparison).await {
        Ok(plan) => (plan.warnings, plan.loss.map(|loss| loss.words), None),
        Err(error) => (comparison.notes(), None, Some(Error::from(error).to_string())),
    };
    let differences = &comparison.differences;
    match global.output {
        Format::Json => {
            let change = |own: &Difference| json!({"subject": own.subject.to_string(), "key": own.key_name(), "from": own.from, "to": own.to, "needs_prune": own.is_removal(), "kept": own.kept});
            output::json(&json!({
                "changes": Vec::from_iter(differences.iter().map(change)),
                "effects": effects,
                "warnings": warnings,
                "loss": loss,
                "refusal": refusal,
                "complete": comparison.unread.is_empty(),
            }))?;
        }
        Format::Table => {
            let tables = [
                (!differences.is_empty()).then(|| table(differences, apply.prune)),
                (!effects.is_empty()).then(|| effects_table(&effects)),
            ];
            match Vec::from_iter(tables.into_iter().flatten()).join("\n\n") {
                none if none.is_empty() && comparison.unread.is_empty() => {
                    eprintln!("No difference.")
                }
                none if none.is_empty() => eprintln!("No difference in what was read."),
                tables => output::print(&tables)?,
            }
            let said = [
                ("warning", warnings),
                ("applying loses data", Vec::from_iter(loss)),
                ("apply would refuse", Vec::from_iter(refusal)),
            ];
            for (kind, all) in said {
                all.iter().for_each(|words| {
                    eprintln!("{}", output::wrapped(&format!("{kind}: {words}"), ""))
                });
            }
        }
    }
    note_asleep(&comparison);
    if differences.is_empty() { Ok(()) } else { Err(Differs.into()) }
}

pub async fn apply(global: &Global, options: Options) -> anyhow::Result<()> {
    let (apply, client) = (request(&options, options.wake || !global.dry_run)?, global.client()?);
    let comparison = settings::compare(&client, &apply.settings, apply.wake).await?;
    let cx = Context { uploads: uploads(&comparison)?, ..change::context(global, &client, false) };
    let plan = settings::planned(&cx, &apply, &comparison).await.map_err(Error::from)?;
    if !comparison.differences.is_empty() {
        eprintln!("{}\n", table(&comparison.differences, apply.prune));
    }
    note_asleep(&comparison);
    let Some(report) = change::report_of_plan(global, &cx, plan).await? else { return Ok(()) };
    change::conclude(&report)?;
    if !comparison.unread.is_empty() {
        bail!("not all that the files declare could be read, and that was left alone");
    }
    Ok(())
}
