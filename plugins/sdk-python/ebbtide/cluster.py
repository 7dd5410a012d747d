"""What a plugin sees. In the component, each field is fetched when it is first read.

A test makes objects with just the fields it needs: `Pod(namespace="ci")`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(eq=False, kw_only=True)
class _Object:
    name: str = ""
    created: datetime = _EPOCH
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    #: A node's allocatable resources or a pod's requests. CPU is in millicores.
    quantities: dict[str, int] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Pod(_Object):
    """One that a drain would evict: not a DaemonSet, mirror or finished pod."""

    namespace: str = "default"
    namespace_labels: dict[str, str] = field(default_factory=dict)
    ready: bool = True
    terminating: bool = False
    priority: int = 0
    #: Empty for a bare pod, as `owner_name` is.
    owner_kind: str = ""
    owner_name: str = ""
    #: Its controller's `spec.replicas`, or else its number of live pods.
    replicas: int = 0
    budget_count: int = 0
    local_volume_count: int = 0


@dataclass(eq=False, kw_only=True)
class Group:
    """An Auto Scaling group."""

    name: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    min: int = 0
    max: int = 0
    desired: int = 0
    #: When each of the last day's removals began, oldest first.
    removals: list[datetime] = field(default_factory=list)


class NodeState(Enum):
    READY = 0
    STARTING = 1
    UNREADY = 2
    LEAVING = 3


@dataclass(eq=False, kw_only=True)
class Node(_Object):
    state: NodeState = NodeState.READY
    zone: str = ""
    #: The larger of the CPU and memory shares requested, or the GPU share on a GPU node.
    utilization: float = 0.0
    has_gpu: bool = False
    cordoned: bool = False
    #: `None` for a node that Ebbtide does not manage.
    group: Group | None = None
    pods: list[Pod] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Cluster:
    #: The time of the snapshot. There is no other clock: `datetime.now()` stops the plugin.
    now: datetime = _EPOCH
    #: Every node, managed or not.
    nodes: list[Node] = field(default_factory=list)


#: A test may set its fields.
cluster = Cluster()
