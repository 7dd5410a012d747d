"""From the policy file's `settings` to a plugin."""

from dataclasses import MISSING, fields
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints


def load(plugin: type, settings: dict[str, Any]) -> Any:
    """Raises `ValueError` for a setting that is unknown, missing or of the wrong type."""
    known = {field.name: field for field in fields(plugin) if field.init}
    types = get_type_hints(plugin)
    for name, value in settings.items():
        if name not in known:
            raise ValueError(f"unknown field `{name}`, expected one of: {', '.join(known)}")
        if not _fits(value, wanted := types[name]):
            shown = wanted.__name__ if isinstance(wanted, type) else wanted
            raise ValueError(f"`{name}` must be {shown}, not {value!r}")
    for name, field in known.items():
        if name not in settings and field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"missing field `{name}`")
    return plugin(**settings)


def _fits(value: Any, wanted: Any) -> bool:
    """Checks the types that JSON has, and trusts any other."""
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is float:
        return type(value) in (int, float)
    if kind not in (str, int, bool, list, dict, type(None)):
        return True
    if type(value) is not kind:
        return False
    items = value.values() if kind is dict else value
    return not parts or all(_fits(item, parts[-1]) for item in items)
