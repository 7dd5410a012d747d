"""Objects backed by the host. Importable only while the component is being built."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from wit_world.imports import cluster as host
from wit_world.imports import types

from .cluster import Cluster, Group, Node, NodeState, Pod


def at(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _lazy(read: Callable[[Any], Any]) -> Any:
    return cached_property(read)


def _recorded(name: str) -> Any:
    return property(lambda self: getattr(self.record, name))


class _Hosted:
    subject: Any

    def __init__(self, record: Any) -> None:
        self.record = record
        self.id: int = record.id

    name = _lazy(lambda self: host.name(self.subject(self.id)))
    created = _lazy(lambda self: at(self.record.created))
    labels = _lazy(lambda self: dict(host.labels(self.subject(self.id))))
    annotations = _lazy(lambda self: dict(host.annotations(self.subject(self.id))))
    quantities = _lazy(lambda self: dict(host.quantities(self.subject(self.id))))


class HostPod(_Hosted, Pod):
    subject = types.Subject_Pod
    _owner = _lazy(lambda self: host.pod_owner(self.id))

    namespace = _lazy(lambda self: host.pod_namespace(self.id))
    namespace_labels = _lazy(lambda self: dict(host.namespace_labels(self.id)))
    ready = _recorded("ready")
    terminating = _lazy(lambda self: self.record.deletion is not None)
    priority = _recorded("priority")
    owner_kind = _lazy(lambda self: self._owner.kind if self._owner else "")
    owner_name = _lazy(lambda self: self._owner.name if self._owner else "")
    replicas = _lazy(lambda self: _or(self.record.owner_replicas, self.record.owner_pods))
    budget_count = _recorded("budget_count")
    local_volume_count = _recorded("local_volume_count")


class HostGroup(_Hosted, Group):
    subject = types.Subject_Group

    tags = _lazy(lambda self: self.labels)
    min = _recorded("min")
    max = _recorded("max")
    desired = _recorded("desired")
    removals = _lazy(lambda self: [at(began) for began in host.group_removals(self.id)])


class HostNode(_Hosted, Node):
    subject = types.Subject_Node

    state = _lazy(lambda self: NodeState(self.record.state.value))
    zone = _lazy(lambda self: host.node_zone(self.id))
    utilization = _recorded("utilization")
    has_gpu = _recorded("has_gpu")
    cordoned = _recorded("cordoned")
    group = _lazy(lambda self: _group(self.record.group))
    pods = _lazy(lambda self: [HostPod(pod) for pod in host.pods_on(self.id)])


class HostCluster(Cluster):
    now = _lazy(lambda _: at(host.now()))
    nodes = _lazy(lambda _: [HostNode(node) for node in host.nodes()])


def _or(count: int | None, otherwise: int) -> int:
    return otherwise if count is None else count


def _group(group: int | None) -> Group | None:
    return None if group is None else HostGroup(host.get_group(group))
