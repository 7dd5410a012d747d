//! The command line itself.

use crate::*;

#[test]
fn bare_flags_mean_run() {
    let message = refusal(&["--cloud_provider", "gce", "--v=4"]);
    assert_has(&message, &["--cloud-provider=gce", "AWS alone"]);
    assert_has(&refusal(&["--scan-intervall=1s"]), &["--scan-interval"]);
}

#[test]
fn a_controller_that_cannot_start_logs_why() {
    let log = refusal(&["--logging-format=json", "--kube-client-qps=9"]);
    let parse = |line| serde_json::from_str(line).unwrap();
    let lines: Vec<serde_json::Value> = log.lines().map(parse).collect();
    assert_eq!(lines.len(), 2, "{log}");
    assert_has(
        &lines[0].to_string(),
        &["WARN", "--kube-client-qps has no effect"],
    );
    assert_has(&lines[1].to_string(), &["ERROR", "AWS"]);
}

#[test]
#[cfg(feature = "aws")]
fn a_log_line_cannot_be_forged() {
    let mut command = ebbtide(&["--cloud-config", HOSTILE]);
    let (_, log) = finish(command.env("AWS_REGION", "us-east-1"), 2);
    assert_has(&log, &[r"\u{1b}[2J\nerror: forged"]);
    assert_eq!(log.lines().count(), 1, "{log}");
}

#[test]
fn usage_errors_exit_with_2() {
    for (args, cause) in [
        (&["plan", EXAMPLE, "--diff"][..], "--policy"),
        (&["plan", EXAMPLE, "-o", "yaml"], "json"),
        (&["plan", EXAMPLE, "--now", "noon"], "--now"),
        (&["simulate", "--seeds", "5..5"], "A..B"),
        (&["simulate", "--seed", "1", "--list"], "cannot be used"),
        (&["simulate", "no-such-thing"], "--list"),
        (&["plna"], "plan"),
    ] {
        assert_has(&refusal(args), &[cause]);
    }
}

#[test]
fn help_leaves_out_what_has_no_effect() {
    let help = answer(&["run", "--help"]);
    assert_has(&help, &["Scale-down:", "--scan-interval", "[default: 10s]"]);
    assert!(!help.contains("--gce-"));
    assert!(!answer(&["plan", "--help"]).contains("--scan-interval"));
}

#[test]
fn completions_know_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(
            &answer(&["completions", shell]),
            &["explain", "scan-interval"],
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for args in [&["plan", EXAMPLE][..], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(ebbtide(args).stdout(writer), 0).1, "");
    }
}
