"""During a sale or a holiday, nobody wants production pods to move. Empty nodes still go."""

from dataclasses import dataclass, field
from datetime import datetime

from ebbtide import Pod, Verdict, cluster, export


@export(
    "change-freeze",
    "0.1.0",
    {
        "freezes": "Periods by name, each as START/END in ISO 8601 with an offset",
        "label": "The pods of namespaces with this label set to true are frozen",
    },
)
@dataclass
class ChangeFreeze:
    """Keeps production pods where they are between given dates"""

    freezes: dict[str, str] = field(default_factory=dict)
    label: str = "example.com/production"

    def __post_init__(self) -> None:
        periods = {name: period(name, text) for name, text in self.freezes.items()}
        running = (
            (end, name) for name, (start, end) in periods.items() if start <= cluster.now < end
        )
        self.current = max(running, default=None)

    def judge_pod(self, pod: Pod) -> Verdict | None:
        if self.current is None or pod.namespace_labels.get(self.label) != "true":
            return None
        end, name = self.current
        return Verdict.block("ChangeFreeze", f"the {name} freeze lasts until {end.isoformat()}")


def period(name: str, text: str) -> tuple[datetime, datetime]:
    try:
        start, end = map(datetime.fromisoformat, text.split("/"))
    except ValueError as error:
        raise ValueError(f"freezes.{name}: expected START/END: {error}") from None
    if start.tzinfo is None or end.tzinfo is None or end <= start:
        raise ValueError(f"freezes.{name}: give two times with offsets, the earlier first")
    return start, end
