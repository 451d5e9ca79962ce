//! Reads the command line, with `PULSARSCOPE_` variables for the options that it leaves out.

use crate::args::Cli;
use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches};

const OFF: [&str; 6] = ["false", "f", "no", "n", "off", "0"];

/// The help names each variable, but never shows its value.
pub fn command() -> Command {
    with_each_variable(Cli::command(), |option| {
        let option = option.hide_env_values(true);
        if is_switch(&option) { option.value_parser(BoolishValueParser::new()) } else { option }
    })
}

pub fn parse() -> Cli {
    // Templates leave variables empty, and clap counts a switch that is off in its conflicts.
    let mut command = with_each_variable(command(), |option| match value_of(&option) {
        Some(value) if value.is_empty() => option.env(None),
        Some(value) if is_switch(&option) && OFF.contains(&value.as_str()) => option.env(None),
        _ => option,
    });
    let matches = command.try_get_matches_from_mut(std::env::args_os());
    matches.and_then(|matches| from_matches(&matches)).unwrap_or_else(|error| {
        let _ = error.print();
        if error.use_stderr() {
            name_variables(&command, &error.to_string());
        }
        std::process::exit(error.exit_code())
    })
}

/// A typed `--tenant` also limits a token and names a function, which a forgotten variable must not.
fn from_matches(matches: &ArgMatches) -> Result<Cli, clap::Error> {
    let mut cli = Cli::from_arg_matches(matches)?;
    if matches.value_source("tenant") == Some(ValueSource::EnvVariable) {
        cli.global.usual_tenants = std::mem::take(&mut cli.global.tenant);
    }
    Ok(cli)
}

fn with_each_variable(command: Command, change: fn(Arg) -> Arg) -> Command {
    command
        .mut_args(|option| if option.get_env().is_some() { change(option) } else { option })
        .mut_subcommands(|below| with_each_variable(below, change))
}

fn is_switch(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::SetTrue)
}

fn value_of(option: &Arg) -> Option<String> {
    Some(std::env::var_os(option.get_env()?)?.to_string_lossy().trim().to_lowercase())
}

/// clap's error names only the option, which nobody may have typed.
fn name_variables(command: &Command, error: &str) {
    let own = command.get_subcommands().flat_map(Command::get_arguments);
    let all = command.get_arguments().chain(own).filter(|option| value_of(option).is_some());
    let named = all.filter_map(|option| Some((option.get_long()?, option.get_env()?)));
    let is_meant =
        |long: &str| [' ', '\''].iter().any(|end| error.contains(&format!("'--{long}{end}")));
    for (long, variable) in std::collections::BTreeSet::from_iter(named) {
        if is_meant(long) {
            crate::output::note(&format!("{} is set, and gives --{long}", variable.display()));
        }
    }
}
