use ebbtide_sdk::{Choice, Node, Reason, Selection};

/// Read from the plugin's `settings` in the policy.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    label: Option<String>,
}

impl Selection for Rule {
    fn select(&self, nodes: &[Node]) -> Choice {
        let label = self.label.as_deref().unwrap_or("example.com/keep");
        Choice::filter(nodes, |node| {
            let message = || format!("remove its label {label} to let it go");
            (node.label(label)? == "true").then(|| Reason::new("KeptByLabel", message()))
        })
    }
}

ebbtide_sdk::export!(Rule: Selection; "label" => "Keeps a node when true (default example.com/keep)");

#[cfg(test)]
mod tests {
    use super::*;
    use ebbtide_sdk::testing::{load, node};

    #[test]
    fn a_labelled_node_is_left_out() {
        let rule: Rule = load(r#"{"label": "keep"}"#).unwrap();
        let nodes = [node("n1").label("keep", "true").add(), node("n2").add()];
        assert_eq!(rule.select(&nodes).candidates, [nodes[1].id]);
    }
}
