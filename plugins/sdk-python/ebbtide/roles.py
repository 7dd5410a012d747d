"""What a plugin answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeVar

from .cluster import Node

_Class = TypeVar("_Class", bound=type)


@dataclass(frozen=True)
class Reason:
    """Why a node stays: a stable code in CamelCase, and what to change."""

    code: str
    message: str


@dataclass(frozen=True)
class Verdict(Reason):
    """Of all plugins' verdicts on a pod the strongest stands: block, wait, allow, object."""

    kind: Literal["block", "wait", "allow", "object"]
    lasting: bool = False

    @staticmethod
    def block(code: str, message: str) -> Verdict:
        """Keeps the node, and protects its instance from scale-in."""
        return Verdict(code, message, "block", lasting=True)

    @staticmethod
    def wait(code: str, message: str) -> Verdict:
        """Stops feeding the node and protects its instance, but does not drain it yet."""
        return Verdict(code, message, "wait", lasting=True)

    @staticmethod
    def allow() -> Verdict:
        """Overrides objections, and nothing else."""
        return Verdict("", "", "allow")

    @staticmethod
    def objection(code: str, message: str) -> Verdict:
        """Keeps the node, unless some plugin allows the pod."""
        return Verdict(code, message, "object")

    def for_now(self) -> Verdict:
        """Holds back Ebbtide's own drain, without protecting the instance."""
        return replace(self, lasting=False)


@dataclass
class Quota:
    """Lets at most `allowance` of `nodes` go. Those that stay for other reasons do not count."""

    nodes: list[Node]
    allowance: int
    reason: Reason


@dataclass
class Choice:
    """Holds each offered node exactly once, which `filter` sees to."""

    #: Best first.
    candidates: list[Node] = field(default_factory=list)
    left_out: list[tuple[Node, Reason]] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)

    @staticmethod
    def filter(nodes: Iterable[Node], why_not: Callable[[Node], Reason | None]) -> Choice:
        """Leaves out the nodes that `why_not` has a reason for, and keeps the others in order."""
        choice = Choice()
        for node in nodes:
            if reason := why_not(node):
                choice.left_out.append((node, reason))
            else:
                choice.candidates.append(node)
        return choice


@dataclass
class Offer:
    """A node that is about to go, or that is `waiting` to."""

    node: Node
    unneeded_since: datetime
    waiting: bool = False
    tainted_since: datetime | None = None


@dataclass
class Exported:
    plugin: type
    name: str
    version: str
    settings: dict[str, str]


exported: list[Exported] = []


def export(
    name: str, version: str, settings: dict[str, str] | None = None
) -> Callable[[_Class], _Class]:
    """Makes a dataclass the component's plugin. `settings` are descriptions by name.

    A `ValueError` from its `__post_init__` refuses the settings, and with them the policy.
    """

    def register(plugin: _Class) -> _Class:
        exported.append(Exported(plugin, name, version, settings or {}))
        return plugin

    return register
