//! From a command line to [`Options`], with pflag's syntax on top of clap.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use clap::builder::ValueHint;
use clap::{Arg, ArgAction, ArgMatches, Command};
use ebbtide_model::Settings;
use ebbtide_model::text::{printable, truncated};

use crate::flag::{Flag, Kind};
use crate::table::{SECTIONS, flags};
use crate::{Options, value};

/// Names the flag, its value and the cause.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FlagError(String);

/// Every flag, with those that are honoured shown in help.
pub fn run_args() -> impl Iterator<Item = Arg> {
    args(SECTIONS.len())
}

/// Every flag, so that a Deployment's arguments can be pasted, but with only those shown in
/// help that say what to read.
pub fn decision_args() -> impl Iterator<Item = Arg> {
    args(1)
}

fn args(sections_shown: usize) -> impl Iterator<Item = Arg> {
    SECTIONS.iter().enumerate().flat_map(move |(at, section)| {
        section.flags.iter().map(move |flag| {
            arg(flag)
                .help_heading(section.title)
                .hide(at >= sections_shown || !flag.is_honoured())
        })
    })
}

fn arg(flag: &Flag) -> Arg {
    let help = match flag.default_value().as_str() {
        "" => flag.help.to_owned(),
        default => format!("{} [default: {default}]", flag.help),
    };
    let arg = Arg::new(flag.name)
        .long(flag.name)
        .short((flag.name == "v").then_some('v'))
        .value_name(flag.value_name())
        .action(ArgAction::Append)
        .help(help);
    match flag.kind {
        _ if flag.is_bool() => arg
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
        Kind::Path(_) => arg.value_hint(ValueHint::FilePath),
        _ => arg.allow_hyphen_values(true),
    }
}

/// Rewrites what pflag accepts and clap does not. Returns the new arguments, and warnings.
pub fn normalize(args: impl IntoIterator<Item = OsString>) -> (Vec<OsString>, Vec<String>) {
    let (mut normal, mut warnings) = (Vec::new(), Vec::new());
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next_if(|arg| arg != "--") {
        let Some((flag, value)) = arg.to_str().and_then(recognize) else {
            normal.push(arg);
            continue;
        };
        let name = flag.name;
        normal.push(format!("--{name}{value}").into());
        if !value.is_empty() {
            continue;
        }
        let is_bool_word = |w: &OsString| w.to_str().is_some_and(|w| value::boolean(w).is_ok());
        if !flag.is_bool() {
            normal.extend(args.next());
        } else if let Some(word) = args.next_if(is_bool_word)
            && let Some(word) = word.to_str()
            && value::boolean(word) == Ok(false)
        {
            warnings.push(format!(
                "--{name} {word} means true, as it does for the Cluster Autoscaler; \
                 write --{name}=false to turn it off"
            ));
        }
    }
    normal.extend(args);
    (normal, warnings)
}

/// The flag that `arg` names, and the rest of `arg` from its `=` on.
fn recognize(arg: &str) -> Option<(&'static Flag, &str)> {
    let arg = arg.strip_prefix("--")?;
    let (name, value) = arg.split_at(arg.find('=').unwrap_or(arg.len()));
    let name = name.replace('_', "-");
    Some((flags().find(|flag| flag.name == name)?, value))
}

impl Options {
    /// `matches` must come from a command with [`run_args`] or [`decision_args`].
    pub fn from_matches(matches: &ArgMatches) -> Result<Self, FlagError> {
        let mut options = Self::default();
        for flag in flags() {
            let mut values = matches.get_many::<String>(flag.name).unwrap_or_default();
            while let Some(value) = values.next() {
                flag.apply(&mut options, value, values.len() == 0)
                    .map_err(|cause| {
                        let value = printable(truncated(value, 100));
                        FlagError(format!("--{}={value}: {cause}", flag.name))
                    })?;
            }
        }
        options.settings.controller.election =
            options.leader_elect.then(|| options.election.clone());
        check_combinations(&options, matches)?;
        Ok(options)
    }

    /// Reads flags alone, without a program name or a command.
    pub fn parse(args: &[impl AsRef<str>]) -> Result<Self, FlagError> {
        let (args, warnings) = normalize(args.iter().map(|arg| arg.as_ref().into()));
        let matches = Command::new("flags")
            .no_binary_name(true)
            .disable_help_flag(true)
            .args(run_args())
            .try_get_matches_from(args)
            .map_err(|error| {
                let text = error.to_string();
                let line = text.lines().next().unwrap_or_default();
                FlagError(printable(line.trim_start_matches("error: ")).into_owned())
            })?;
        let mut options = Self::from_matches(&matches)?;
        options.warnings.extend(warnings);
        Ok(options)
    }
}

/// The flags in `matches`, each as `--name=value`.
pub fn given(matches: &ArgMatches) -> Vec<String> {
    let occurrences = flags().flat_map(|flag| {
        let values = matches.get_many::<String>(flag.name).unwrap_or_default();
        values.map(|value| format!("--{}={value}", flag.name))
    });
    occurrences.collect()
}

/// The settings that these flags give.
pub fn settings_from(args: &[String]) -> Result<Settings, FlagError> {
    Options::parse(args).map(|options| options.settings)
}

fn check_combinations(options: &Options, matches: &ArgMatches) -> Result<(), FlagError> {
    let given = |name| {
        let mut values = matches.get_many::<String>(name).unwrap_or_default();
        values.any(|value| !value.is_empty())
    };
    for (one, other) in [
        ("drain-priority-config", "max-graceful-termination-sec"),
        ("balancing-label", "balancing-ignore-label"),
    ] {
        let message = format!("--{one} and --{other} cannot be used together");
        require(!(given(one) && given(other)), &message)?;
    }

    let mut names = BTreeSet::new();
    for group in &options.groups {
        let message = format!("--nodes names {} twice", printable(&group.name));
        require(names.insert(&group.name), &message)?;
    }

    let settings = &options.settings;
    let provision_time = settings.health.max_node_provision_time;
    for (name, time) in [
        ("scan-interval", settings.controller.scan_interval),
        ("max-node-provision-time", provision_time),
        ("max-inactivity", options.max_inactivity),
        ("max-failing-time", options.max_failing_time),
        ("max-startup-time", options.max_startup_time),
    ] {
        require(!time.is_zero(), &format!("--{name} must be above 0s"))?;
    }
    require(
        options.page_address != Some(options.address) || options.address.port() == 0,
        "--page-address must differ from --address",
    )?;

    let Some(lease) = &settings.controller.election else {
        return Ok(());
    };
    require(
        !lease.retry_period.is_zero(),
        "--leader-elect-retry-period must be above 0s",
    )?;
    require(
        lease.renew_deadline > lease.retry_period.mul_f64(1.2),
        "--leader-elect-renew-deadline must be above 1.2 times --leader-elect-retry-period",
    )?;
    // A Lease records whole seconds, so a standby may wait only that long.
    require(
        Duration::from_secs(lease.lease_duration.as_secs()) > lease.renew_deadline,
        "--leader-elect-lease-duration, in whole seconds, must be above --leader-elect-renew-deadline",
    )
}

fn require(condition: bool, message: &str) -> Result<(), FlagError> {
    condition
        .then_some(())
        .ok_or_else(|| FlagError(message.to_owned()))
}
