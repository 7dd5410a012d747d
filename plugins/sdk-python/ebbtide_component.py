"""The component's exports, which answer for the class that `plugin.py` marks with `export`.

Everything at the top level runs once, at build time; each loop starts from that memory.
"""

import functools
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import plugin  # noqa: F401
from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import cluster as host
from wit_world.imports import log, types

from ebbtide import Offer, Reason, Verdict, cluster
from ebbtide._host import HostCluster, HostNode, HostPod, at
from ebbtide.roles import exported
from ebbtide.settings import load

_METHODS = {
    "Drainability": ["judge_pod", "judge_node", "judge_move"],
    "Selection": ["select"],
    "SoftTaint": ["should_taint"],
}

if len(exported) != 1:
    raise TypeError("plugin.py must mark exactly one class with @ebbtide.export")
_about = exported[0]
for _role, _methods in _METHODS.items():
    if hasattr(exports, _role) != any(hasattr(_about.plugin, name) for name in _methods):
        raise TypeError(
            f"ebbtide-plugin.yaml must list the role {_role} if, and only if, "
            f"{_about.plugin.__name__} has one of the methods {_methods}"
        )

vars(cluster).clear()
cluster.__class__ = HostCluster
_plugin: Any = None


class _Log:
    """Stands in for standard output, so that `print` and `logging` reach Ebbtide's log."""

    line = ""

    def write(self, text: str) -> None:
        *complete, self.line = (self.line + text).split("\n")
        for line in complete:
            log.write(log.Level.INFO, line)

    def flush(self) -> None:
        pass


def _logging_errors(call: Callable[..., Any]) -> Callable[..., Any]:
    """The `traceback` module would read source files, of which there are none."""

    @functools.wraps(call)
    def logged(*arguments: Any) -> Any:
        try:
            return call(*arguments)
        except Err:
            raise
        except Exception as error:
            frame, place = error.__traceback__, ""
            while frame:
                file = frame.tb_frame.f_code.co_filename.rpartition("/")[2]
                place = f"{file}:{frame.tb_lineno}"
                frame = frame.tb_next
            log.write(log.Level.ERROR, f"{type(error).__name__} at {place}: {error}")
            raise

    return logged


def _reason(reason: Reason) -> Any:
    return types.Reason(reason.code, reason.message, None)


def _opinions(verdicts: Iterable[tuple[int | None, Verdict | None]]) -> list[Any]:
    wit = exports.drainability

    def convert(verdict: Verdict) -> Any:
        if verdict.kind == "allow":
            return wit.Verdict_Allow()
        if verdict.kind == "object":
            return wit.Verdict_Object(_reason(verdict))
        hold = wit.Hold(_reason(verdict), verdict.lasting)
        return wit.Verdict_Wait(hold) if verdict.kind == "wait" else wit.Verdict_Block(hold)

    return [wit.Opinion(pod, convert(verdict)) for pod, verdict in verdicts if verdict is not None]


class Plugin:
    def describe(self) -> Any:
        wit = exports.plugin
        summary = (_about.plugin.__doc__ or "").strip().partition("\n")[0]
        settings = [wit.Setting(*setting) for setting in _about.settings.items()]
        return wit.Metadata(_about.name, _about.version, summary, settings)

    @_logging_errors
    def configure(self, settings: str) -> None:
        global _plugin
        sys.stdout = sys.stderr = _Log()
        try:
            _plugin = load(_about.plugin, json.loads(settings))
        except ValueError as error:
            raise Err(str(error)) from None


class Drainability:
    @_logging_errors
    def judge_node(self, record: Any) -> list[Any]:
        node: Any = HostNode(record)
        verdicts: list[tuple[int | None, Verdict | None]] = []
        if hasattr(_plugin, "judge_node"):
            verdicts.append((None, _plugin.judge_node(node)))
        if hasattr(_plugin, "judge_pod"):
            verdicts.extend((pod.id, _plugin.judge_pod(pod)) for pod in node.pods)
        return _opinions(verdicts)

    @_logging_errors
    def judge_moves(self, _record: Any, moves: list[Any]) -> list[Any]:
        def judge(move: Any) -> Any:
            pod, to = HostPod(host.get_pod(move.pod)), HostNode(host.get_node(move.to))
            return move.pod, _plugin.judge_move(pod, to)

        return _opinions(map(judge, moves)) if hasattr(_plugin, "judge_move") else []


class Selection:
    @_logging_errors
    def select(self, records: list[Any]) -> Any:
        wit = exports.selection
        choice = _plugin.select([HostNode(record) for record in records])
        return wit.Choice(
            [node.id for node in choice.candidates],
            [wit.LeftOut(node.id, _reason(reason)) for node, reason in choice.left_out],
            [
                wit.Quota(q.allowance, [(node.id, 1) for node in q.nodes], _reason(q.reason))
                for q in choice.quotas
            ],
        )


class SoftTaint:
    @_logging_errors
    def choose(self, records: list[Any]) -> list[int]:
        def offer(record: Any) -> Offer:
            since = record.tainted_since
            node = HostNode(host.get_node(record.node))
            tainted_since = None if since is None else at(since)
            return Offer(node, at(record.unneeded_since), record.waiting, tainted_since)

        return [record.node for record in records if _plugin.should_taint(offer(record))]
