//! The chart and the IAM policy, against the code that they serve.

use std::collections::BTreeSet;
use std::process::Command;

use ebbtide_e2e::tool;
use serde_json::{Value, json};

use crate::*;

#[test]
fn the_iam_policy_grants_exactly_what_is_used() {
    let policy: Value = serde_json::from_str(&read("deploy/iam-policy.json")).unwrap();
    let mut granted = BTreeSet::new();
    for statement in policy["Statement"].as_array().unwrap() {
        let is_scoped = statement.get("Condition").is_some();
        let actions = statement["Action"].as_array().unwrap().iter();
        granted.extend(actions.map(|action| (action.as_str().unwrap(), is_scoped)));
    }
    let used = ebbtide_aws::RIGHTS.iter().map(|r| (r.action, r.writes));
    assert_eq!(granted, used.collect());
}

fn helm(verb: &str, values: &Value) -> Command {
    let mut helm = Command::new(tool("helm"));
    helm.current_dir(root()).env("KUBECONFIG", "/dev/null");
    helm.args([verb, "deploy/chart", "--namespace=scaling"]);
    for (key, value) in values.as_object().unwrap() {
        helm.arg(format!("--set-json={key}={value}"));
    }
    helm
}

#[test]
#[ignore = "needs helm; .ci/run runs it"]
fn the_chart_renders_arguments_and_a_policy_that_the_binary_takes() {
    let values = json!({
        "autoDiscovery.clusterName": "prod",
        "autoscalingGroups": [{"name": "web", "minSize": 1, "maxSize": 10}],
        "extraArgs": {"expendable-pods-priority-cutoff": -1000000, "startup-taint": ["a", "b"]},
        "policy": {"disable": ["pdb"]},
        "expanderPriorities": {"10": [".*"]},
        "serviceMonitor.enabled": true,
        "prometheusRule.enabled": true,
        "dashboard.enabled": true,
    });
    finish(helm("lint", &values).arg("--strict"), 0);
    let (manifests, _) = finish(&mut helm("template", &values), 0);
    let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
    let deployment = objects.iter().find(|o| o["kind"] == "Deployment").unwrap();
    let args = &deployment["spec"]["template"]["spec"]["containers"][0]["args"];
    let args: Vec<String> = serde_json::from_value(args.clone()).unwrap();
    let options = ebbtide_flags::Options::parse(&args[1..]).unwrap();
    assert_eq!(options.warnings, [""; 0]);
    assert_eq!(
        options.discovery_tags[1].0,
        "k8s.io/cluster-autoscaler/prod"
    );
    assert_eq!(
        options.settings.scale_up.expendable_priority_cutoff,
        -1000000
    );
    assert_eq!(options.settings.health.startup_taints, ["a", "b"]);

    let scratch = Scratch::new();
    let rendered = scratch.file("rendered.yaml", manifests);
    let plugins = json(&["plan", EXAMPLE, &rendered, "--namespace=scaling"])["plugins"].to_string();
    assert!(
        plugins.contains("workload") && !plugins.contains("\"pdb\""),
        "{plugins}"
    );
}

#[test]
#[ignore = "needs helm; .ci/run runs it"]
fn the_chart_refuses_values_that_would_do_nothing() {
    for (values, cause) in [
        (json!({}), "autoDiscovery.clusterName"),
        (json!({"autoDiscovery.clustername": "prod"}), "clustername"),
    ] {
        assert_has(&finish(&mut helm("template", &values), 1).1, &[cause]);
    }
}

#[test]
#[ignore = "needs promtool; .ci/run runs it"]
fn promtool_accepts_the_alert_rules_and_the_dashboards_queries() {
    let dashboard: Value =
        serde_json::from_str(&read("deploy/chart/files/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let queries = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
    let rule =
        |(n, query): (usize, &Value)| json!({"record": format!("q{n}"), "expr": query["expr"]});
    let rules: Vec<_> = queries.enumerate().map(rule).collect();
    let scratch = Scratch::new();
    let rules = json!({"groups": [{"name": "dashboard", "rules": rules}]});
    let mut promtool = Command::new(tool("promtool"));
    promtool.current_dir(root()).args(["check", "rules"]);
    promtool.arg("deploy/chart/files/alerts.yaml");
    finish(
        promtool.arg(scratch.file("rules.yaml", rules.to_string())),
        0,
    );
}
