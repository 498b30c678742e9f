"""Docstrings for plug-ins, whose parameters are described once, in their annotations."""

from dataclasses import fields
from inspect import cleandoc
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type[Any])


def documented(plugin: Class) -> Class:
    """Adds a dataclass's parameters to its docstring, for `help`."""
    lines = []
    for field in fields(plugin):
        notes = getattr(field.type, "__metadata__", ())
        meaning = " ".join(note.description for note in notes if note.description)
        lines += [field.name, f"    {meaning}"]
    if lines:
        summary = cleandoc(plugin.__doc__ or "")
        plugin.__doc__ = "\n".join([summary, "", "Parameters", "----------", *lines])
    return plugin
