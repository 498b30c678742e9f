"""The options and their keys in words, for --help and for the manual."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from facesim.config.compose import PACKAGED, options
from facesim.config.schema import find, parameters


@dataclass(frozen=True)
class Key:
    name: str
    default: str
    allowed: str
    meaning: str


def groups(config_dir: str | None = None) -> dict[str, dict[str, Path]]:
    """`options`, with the experiment first and then in the order that the data flow."""
    order = ["experiment", "faces", "lights", "poses", "expressions", "camera", "renderer"]
    order += ["capture", "normalizer", "split"]
    found = options(config_dir)
    return {group: found[group] for group in dict.fromkeys([*order, *found])}


def defaults() -> dict[str, list[str]]:
    """The options of each group that a run with no overrides uses."""
    entries = yaml.safe_load((PACKAGED / "config.yaml").read_bytes())["defaults"]
    chosen = (item for entry in entries if isinstance(entry, dict) for item in entry.items())
    return {group: [names] if isinstance(names, str) else names for group, names in chosen}


def summary(option: Path) -> str:
    """An option's first comment."""
    lines = option.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    comments = (line.lstrip("# ") for line in lines if line.startswith("#"))
    return next((comment for comment in comments if not comment.startswith("@package")), "")


def keys_of_option(group: str, option: Path) -> list[Key]:
    """The keys of the class that an option names; none for an experiment."""
    node = yaml.safe_load(option.read_bytes()) or {}
    node = node.get(option.stem, {}) if group == "models" else node.get(group, node)
    return keys_of(find(node["_target_"], group), node) if "_target_" in node else []


def keys_of(target: Callable[..., Any], preset: dict[str, Any] | None = None) -> list[Key]:
    keys = []
    for name, (annotation, default) in parameters(target).items():
        schema, value = msgspec.json.schema(annotation), (preset or {}).get(name, default)
        written = "needed" if value is Parameter.empty else msgspec.json.encode(value).decode()
        meaning = next((s["description"] for s in _choices(schema) if "description" in s), "")
        keys.append(Key(name, written.replace('"', ""), _allowed(schema), meaning))
    return keys


def _choices(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    for choice in schema.get("anyOf", ()):
        yield from _choices(choice)


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_allowed(choice) for choice in schema["anyOf"])
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_allowed, schema['prefixItems']))}]"
    match schema.get("type"):
        case "array":
            return f"[{_allowed(schema.get('items', {}))}, …]"
        case "integer" | "number" as kind:
            ends = [
                f"{mark}{schema[bound]:,.10g}" for bound, mark in _BOUNDS.items() if bound in schema
            ]
            return " to ".join(ends) if len(ends) == 2 else f"any {kind}"
        case kind:
            return {"boolean": "true, false", "string": "text", "null": "null"}.get(
                kind or "", "{…}"
            )


_BOUNDS = {"minimum": "", "exclusiveMinimum": "over ", "maximum": "", "exclusiveMaximum": "under "}
