from dataclasses import dataclass

from ebbtide import Pod, Verdict, export


@export("__NAME__", "0.1.0", {"namespace": "Whose pods keep their nodes (default ci)"})
@dataclass
class Rule:
    """An Ebbtide __ROLE__ plugin"""

    # Read from the plugin's settings in the policy.
    namespace: str = "ci"

    def judge_pod(self, pod: Pod) -> Verdict | None:
        if pod.namespace == self.namespace:
            return Verdict.block("KeptNamespace", f"pods in {self.namespace} are never moved")
        return None
