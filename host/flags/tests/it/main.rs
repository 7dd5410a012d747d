use std::time::Duration;

use ebbtide_flags::{Bounds, Options};
use ebbtide_model::settings::{Expander, Protection};

fn parse(line: &str) -> Options {
    Options::parse(&line.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn error(line: &str) -> String {
    let args: Vec<_> = line.split_whitespace().collect();
    Options::parse(&args).unwrap_err().to_string()
}

#[test]
fn the_arguments_of_the_cluster_autoscalers_chart_pass_without_a_warning() {
    let options = parse(
        "--cloud-provider=aws --namespace=autoscaling --nodes=1:10:web:blue \
         --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,team=a=b \
         --logtostderr=true --stderrthreshold=info --v=4",
    );
    assert_eq!(options.warnings, [""; 0]);
    assert_eq!(options.settings.controller.namespace, "autoscaling");
    let (name, min, max) = ("web:blue".into(), 1, 10);
    assert_eq!(options.groups, [Bounds { name, min, max }]);
    assert_eq!(
        options.discovery_tags,
        [
            ("k8s.io/cluster-autoscaler/enabled".into(), None),
            ("team".into(), Some("a=b".into()))
        ]
    );
}

#[test]
fn spellings_of_one_setting_agree() {
    for same in [
        &["-v=4", "-v 4", "-v4", "--v 4", "--v=9 --v=4"][..],
        &["--scan-interval=90s", "--scan_interval 1.5m"],
        &["--force-ds", "--force_ds=T", "--force-ds true"],
        &["--leader-elect=false", "--leader-elect --leader-elect=0"],
        &["--startup-taint=a_b", "--ignore_taint a_b"],
        &[
            "--expendable-pods-priority-cutoff=-5",
            "--expendable-pods-priority-cutoff -5",
        ],
        &[
            "--max-empty-bulk-delete=3",
            "--max-scale-down-parallelism=3 --max-empty-bulk-delete=7",
        ],
    ] {
        assert_ne!(parse(same[0]), Options::default(), "{}", same[0]);
        for line in same {
            assert_eq!(parse(line), parse(same[0]), "{line}");
        }
    }
}

#[test]
fn values_reach_the_settings() {
    let settings = parse(
        "--expander=priority,random --cores-total=8:64 --max-nodes-total=0 \
         --drain-priority-config=1000:20,0:60 --instance-protection=all \
         --balancing-label=a,b --balancing-label=c --leader-elect-lease-duration=1m",
    )
    .settings;
    let expanders = [Expander::Priority, Expander::Random];
    assert_eq!(settings.scale_up.expanders, expanders);
    assert_eq!(settings.scale_up.balancing_labels, ["a,b", "c"]);
    assert_eq!(settings.limits.cores, 8..=64);
    assert_eq!(settings.limits.max_nodes, None);
    assert_eq!(settings.drain.grace_bands, [(0, 60), (1000, 20)]);
    assert_eq!(settings.controller.protection, Protection::All);
    let election = settings.controller.election.unwrap();
    assert_eq!(election.lease_duration, Duration::from_mins(1));
}

#[test]
fn a_bool_followed_by_false_is_true_and_says_so() {
    let options = parse("--force-ds false");
    assert!(options.settings.scale_up.force_daemonsets);
    assert!(options.warnings[0].contains("write --force-ds=false"));
}

#[test]
fn a_flag_without_effect_warns_once() {
    let options = parse("--kube-client-qps=50 --kube-client-qps=60");
    assert_eq!(options.settings, Options::default().settings);
    assert_eq!(options.warnings.len(), 1);
    assert!(options.warnings[0].starts_with("--kube-client-qps has no effect"));
}

#[test]
fn a_missing_feature_is_refused_only_when_switched_on() {
    let flag = "--enable-provisioning-requests";
    assert!(error(flag).contains("would change decisions"));
    assert_eq!(parse(&format!("{flag} {flag}=False")), Options::default());
}

#[test]
fn errors_name_the_flag_and_the_cause() {
    for (line, cause) in [
        ("--scan-interval=10", "duration with a unit"),
        ("--scan-interval=-1s", "duration with a unit"),
        ("--scan-interval=0", "above 0s"),
        ("--scan-interval", "value is required"),
        ("--scale-down-enabled=no", "true or false"),
        ("--scale-down-utilization-threshold=50", "from 0 to 1"),
        ("--scale-down-utilization-threshold=NaN", "from 0 to 1"),
        ("--max-total-unready-percentage=101", "from 0 to 100"),
        ("--nodes=5:1:web", "minimum is above"),
        ("--nodes=1:5", "MIN:MAX:NAME"),
        ("--nodes=1:5:a --nodes=2:3:a", "a twice"),
        ("--node-group-auto-discovery=asg:tag=", "KEY"),
        ("--cores-total=-1:4", "MIN:MAX"),
        ("--expander=price", "least-waste"),
        ("--expander=random,random", "twice"),
        ("--cloud-provider=gce", "AWS alone"),
        ("--namespace=../x", "Kubernetes name"),
        ("--address=8085", "[HOST]:PORT"),
        ("--page-address=:8085", "differ"),
        ("--max-binpacking-time=soon", "duration"),
        ("--leader-elect-renew-deadline=20s", "lease-duration"),
        ("--leader-elect-retry-period=9s", "1.2 times"),
        ("--balancing-label=a --balancing-ignore-label=b", "together"),
        ("--no-such-flag", "unexpected"),
    ] {
        let message = error(line);
        let flag = line.split('=').next().unwrap();
        assert!(message.contains(flag), "{line}: {message}");
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[test]
fn every_default_in_the_reference_is_the_real_one() {
    let reference = ebbtide_flags::reference();
    let defaults: Vec<_> = reference
        .lines()
        .filter_map(|row| {
            let cells: Vec<_> = row.strip_prefix("| `--")?.split('`').collect();
            let (name, _) = cells[0].split_once('=')?;
            Some(format!("--{name}={}", cells.get(2)?))
        })
        .collect();
    assert!(defaults.len() > 60);
    for flag in defaults {
        assert_eq!(parse(&flag), Options::default(), "{flag}");
    }
}

#[test]
fn the_committed_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, ebbtide_flags::reference()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == ebbtide_flags::reference(),
        "docs/flags.md is stale: run UPDATE_DOCS=1 cargo test -p ebbtide-flags"
    );
}
