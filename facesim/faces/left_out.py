"""Telling users which of their files were not used."""

import json
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

LeftOut = dict[str, list[str]]  # the files' names, by the reason
_NAMED = 3  # files in a sentence


def sentences(left_out: LeftOut) -> list[str]:
    lines = []
    for reason, names in left_out.items():
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        lines.append(f"Left out ({reason}): {', '.join(names[:_NAMED])}{more}.")
    return lines


def warn(left_out: LeftOut) -> None:
    """For callers in Python, who are shown no summary."""
    for line in sentences(left_out):
        warnings.warn(line, stacklevel=3)


def as_attributes(left_out: LeftOut) -> dict[str, str]:
    """For a cube, which has the attribute only if something was left out."""
    return {"left_out": json.dumps(left_out)} if left_out else {}


def from_attributes(each: Iterable[Mapping[Any, Any]]) -> LeftOut:
    """All that any of these cubes' attributes list."""
    found: LeftOut = {}
    for attributes in each:
        for reason, names in json.loads(attributes.get("left_out", "{}")).items():
            found[reason] = list(dict.fromkeys([*found.get(reason, ()), *names]))
    return found
