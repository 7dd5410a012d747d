//! `plan`, `explain` and `doctor` on the example.

use serde_json::{Value, json};

use crate::*;

fn node<'a>(plan: &'a Value, name: &str) -> &'a Value {
    let mut nodes = plan["nodes"].as_array().unwrap().iter();
    nodes.find(|node| node["name"] == name).unwrap()
}

fn policy(scratch: &Scratch, body: &str) -> String {
    let text = format!("apiVersion: ebbtide.io/v1\nkind: Policy\n{body}\n");
    scratch.file("policy.yaml", text)
}

#[test]
fn json_has_the_promised_shape() {
    let plan = json(&["plan", EXAMPLE]);
    assert_eq!(plan["apiVersion"], "ebbtide.io/v1");
    assert_eq!(plan["kind"], "Plan");
    let blocked = node(&plan, "batch-1");
    assert_eq!(blocked["group"], "batch");
    assert_eq!(blocked["decision"], "keep");
    assert_eq!(blocked["softTaint"], false);
    assert_eq!(blocked["reasons"][0]["code"], "NotSafeToEvict");
    assert_eq!(blocked["reasons"][0]["plugin"], "safe-to-evict");
    assert_eq!(blocked["reasons"][0]["object"], "Pod/data/backfill-j7c4n");
    assert_eq!(node(&plan, "web-3")["decision"], "remove");
    assert_eq!(node(&plan, "web-3")["moves"][0]["pod"], "shop/cart-t2r6h");
    let up = &plan["scaleUps"][0];
    assert_eq!(
        json!([up["group"], up["from"], up["to"]]),
        json!(["batch", 2, 3])
    );
    assert_eq!(plan["pendingPods"][0]["outcome"], "scaleUp");
    assert_eq!(plan["pendingPods"][1]["outcome"], "stuck");
}

#[test]
fn text_gives_each_node_one_plain_line() {
    let text = answer(&["plan", EXAMPLE]);
    assert!(text.starts_with("2 of 7 nodes can go"), "{text}");
    assert!(!text.contains('\x1b'));
    let row = text.lines().find(|line| line.starts_with("  batch-1"));
    assert_has(row.unwrap(), &["███░░░░░░░  25%", "keep", "backfill-j7c4n"]);
    assert_has(&text, &["2 → 3", "data/train-z6w2x"]);
}

#[test]
fn text_fits_the_terminal() {
    for width in [40, 100] {
        let mut command = ebbtide(&["plan", EXAMPLE]);
        let (text, _) = finish(command.env("COLUMNS", width.to_string()), 0);
        let widest = text.lines().map(|line| line.chars().count()).max();
        assert!(widest.unwrap() <= width, "{text}");
    }
}

#[test]
fn flags_change_the_plan() {
    let plan = json(&["plan", EXAMPLE, "--nodes", "4:10:web"]);
    assert_eq!(node(&plan, "web-4")["decision"], "remove");
    assert_eq!(node(&plan, "web-3")["reasons"][0]["code"], "GroupAtMinimum");
    assert_eq!(node(&plan, "batch-1")["decision"], "unmanaged");
}

#[test]
fn the_decision_comes_from_the_component() {
    let scratch = Scratch::new();
    let other = std::fs::read(root().join("plugins/components/workload.wasm")).unwrap();
    scratch.file("other.wasm", other);
    let swap = "plugins: [{name: safe-to-evict, source: 'file:other.wasm'}]";
    let policy = policy(&scratch, swap);
    let annotated = "name: cart-t2r6h\n      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}";
    let cluster = read("examples/cluster/kubernetes.yaml").replace("name: cart-t2r6h", annotated);
    let args = [
        "plan",
        &scratch.file("cluster.yaml", cluster),
        "--policy",
        &policy,
    ];
    let fate = |plan: Value| node(&plan, "web-3")["decision"].clone();
    assert_eq!(fate(json(&args[..2])), "keep");
    assert_eq!(fate(json(&args)), "remove");
}

#[test]
fn diff_shows_only_what_a_policy_changes() {
    let scratch = Scratch::new();
    let policy = policy(&scratch, "disable: [pdb]");
    let args = ["plan", EXAMPLE, "--policy", &policy, "--diff"];
    let text = answer(&args);
    assert_has(&text, &["web-5", "- keep", "+ remove"]);
    assert!(!text.contains("batch-1"), "{text}");
    let diff = &json(&args)["diff"];
    let change = diff
        .as_array()
        .unwrap()
        .iter()
        .find(|c| c["node"] == "web-5");
    assert_eq!(change.unwrap()["after"]["decision"], "remove");
}

#[test]
fn a_broken_policy_in_the_cluster_stops_neither_explain_nor_its_repair() {
    let scratch = Scratch::new();
    let map = "{apiVersion: v1, kind: ConfigMap, data: {policy.yaml: nonsense}, \
               metadata: {name: ebbtide-policy, namespace: kube-system}}";
    let (map, repair) = (scratch.file("map.yaml", map), policy(&scratch, ""));
    for args in [
        &["explain", "web-5", EXAMPLE, &map][..],
        &["plan", EXAMPLE, &map, "--policy", &repair, "--diff"],
    ] {
        let (text, warning) = finish(&mut ebbtide(args), 0);
        assert_has(&text, &["no valid policy"]);
        assert_has(&warning, &["ConfigMap ebbtide-policy"]);
    }
}

#[test]
fn a_bad_policy_is_refused_not_replaced_by_the_defaults() {
    let scratch = Scratch::new();
    let policy = policy(&scratch, "disabel: [pdb]");
    let message = refusal(&["plan", EXAMPLE, "--policy", &policy]);
    assert_has(&message, &["policy.yaml", "disabel"]);
}

#[test]
fn explain_answers_for_nodes_and_pods() {
    let explain = |name| answer(&["explain", name, EXAMPLE]);
    assert_has(&explain("web-5"), &["web-5 stays.", "shop/ledger-0"]);
    assert_has(&explain("node/web-3"), &["web-3 can go.", "fits on web-"]);
    assert_has(&explain("backfill-j7c4n"), &["keeps its node, batch-1"]);
    assert_has(
        &explain("data/train-z6w2x"),
        &["stuck", "Group/batch", "Group/web"],
    );
    let found = json(&["explain", "Pod/shop/cart-t2r6h", EXAMPLE]);
    assert_eq!(found["node"]["name"], "web-3");
    let message = refusal(&["explain", "legder-0", EXAMPLE]);
    assert_has(&message, &["did you mean shop/ledger-0?"]);
}

#[test]
fn doctor_names_hazards_and_fails_on_problems() {
    let scratch = Scratch::new();
    let groups = read("examples/cluster/groups.json");
    let groups = groups.replace("[\"eu-west-1a\"]", "[\"eu-west-1a\", \"eu-west-1b\"]");
    let mut cluster = example();
    for item in cluster["items"].as_array_mut().unwrap() {
        if item["metadata"]["labels"]["app"] == "cart" {
            item["spec"]["topologySpreadConstraints"] = json!([{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {"app": "cart"}},
            }]);
        }
    }
    let dump = scratch.file("dump.json", format!("{cluster}{groups}"));
    let expected = [
        "AZRebalance: Group/web",
        "BudgetNeverAllows: PodDisruptionBudget/shop/ledger",
        "SpreadCountsDrainingNodes: ReplicaSet/shop/cart",
        "nodeTaintsPolicy: Honor",
        "0 problems",
    ];
    assert_has(&answer(&["doctor", &dump]), &expected);
    let (text, _) = finish(&mut ebbtide(&["doctor", &dump, "--nodes=0:1:wbe"]), 1);
    assert_has(&text, &["wbe", "1 problem,"]);
}

#[test]
fn hostile_names_stay_text_in_a_terminal() {
    let scratch = Scratch::new();
    let dump = scratch.file("dump.json", hostile_example());
    let name = format!("batch-1{HOSTILE}");
    for args in [
        &["plan", &dump][..],
        &["explain", &name, &dump],
        &["doctor", &dump],
    ] {
        let (text, _) = finish(ebbtide(args).env("CLICOLOR_FORCE", "1"), 0);
        assert_has(&text, &["\x1b[1m", r"\u{1b}[2J\nerror: forged\u{202e}"]);
        assert!(
            !text.contains("\x1b[2J") && !text.contains("\nerror"),
            "{text}"
        );
    }
    let message = refusal(&["explain", HOSTILE, &dump]);
    assert!(
        !message.contains('\x1b') && !message.contains("\nerror"),
        "{message}"
    );
}
