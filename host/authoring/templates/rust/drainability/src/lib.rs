use ebbtide_sdk::{Drainability, Pod, Verdict};

/// Read from the plugin's `settings` in the policy.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    namespace: Option<String>,
}

impl Drainability for Rule {
    fn judge_pod(&self, pod: &Pod) -> Option<Verdict> {
        let kept = self.namespace.as_deref().unwrap_or("ci");
        (pod.namespace() == kept)
            .then(|| Verdict::block("KeptNamespace", format!("pods in {kept} are never moved")))
    }
}

ebbtide_sdk::export!(Rule: Drainability; "namespace" => "Whose pods keep their nodes (default ci)");

#[cfg(test)]
mod tests {
    use super::*;
    use ebbtide_sdk::testing::{load, pod};

    #[test]
    fn only_the_namespace_is_kept() {
        let rule: Rule = load(r#"{"namespace": "ci"}"#).unwrap();
        assert!(rule.judge_pod(&pod("ci/build-1").add()).is_some());
        assert!(rule.judge_pod(&pod("web/api-1").add()).is_none());
    }
}
