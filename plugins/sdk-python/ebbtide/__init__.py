"""Write Ebbtide policy plugins in Python.

A plugin is a dataclass whose fields are its settings, marked with `export`. Its methods give
it roles:

- drainability: `judge_pod(pod)`, `judge_node(node)` or `judge_move(pod, to)`, each returning
  a `Verdict` or `None`
- selection: `select(nodes)`, returning a `Choice`
- soft-taint: `should_taint(offer)`, returning a bool

Only modules imported at the top of a file end up in the component.
"""

from .cluster import Group, Node, NodeState, Pod, cluster
from .roles import Choice, Offer, Quota, Reason, Verdict, export

__all__ = [
    "Choice",
    "Group",
    "Node",
    "NodeState",
    "Offer",
    "Pod",
    "Quota",
    "Reason",
    "Verdict",
    "cluster",
    "export",
]
