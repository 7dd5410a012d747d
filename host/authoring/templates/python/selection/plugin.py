from dataclasses import dataclass

from ebbtide import Choice, Node, Reason, export


@export("__NAME__", "0.1.0", {"label": "Keeps a node when true (default example.com/keep)"})
@dataclass
class Rule:
    """An Ebbtide __ROLE__ plugin"""

    # Read from the plugin's settings in the policy.
    label: str = "example.com/keep"

    def select(self, nodes: list[Node]) -> Choice:
        return Choice.filter(nodes, self.why_not)

    def why_not(self, node: Node) -> Reason | None:
        if node.labels.get(self.label) == "true":
            return Reason("KeptByLabel", f"remove its label {self.label} to let it go")
        return None
