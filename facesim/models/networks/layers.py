"""Choosing among a network's layers by name or pattern."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from facesim.errors import InputError

OUTPUT = "output"  # the network's own summary of an image, before any classifier
_MOST_LISTED = 40


def chosen_layers(patterns: Sequence[str], layers: Sequence[str], network: str) -> tuple[str, ...]:
    """Those that match, in the order of `layers`. A * stands for anything but a dot."""
    chosen: set[str] = set()
    for pattern in patterns:
        expression = "[^.]*".join(map(re.escape, pattern.split("*")))
        matches = {layer for layer in layers if re.fullmatch(expression, layer)}
        if not matches:
            raise InputError(f"{network} has no layer {pattern}. {_advice(pattern, layers)}")
        chosen |= matches
    return tuple(layer for layer in layers if layer in chosen)


def _advice(pattern: str, layers: Sequence[str]) -> str:
    """The parts of the layer that the pattern lies within, or else an outline of them all."""
    within = max((name for name in layers if pattern.startswith(f"{name}.")), key=len, default="")
    parts = [name for name in layers if name.startswith(f"{within}.")]
    names = parts or layers
    depths = sorted(name.count(".") for name in names)
    deepest = max(depths[_MOST_LISTED] - 1, depths[0]) if len(names) > _MOST_LISTED else depths[-1]
    shown = [name for name in names if name.count(".") <= deepest]
    near = get_close_matches(pattern, layers, n=1)
    guess = f"Did you mean {near[0]}? " if near else ""
    more = "" if len(shown) == len(names) else " To see a layer's parts, add .list to its name."
    return f"{guess}Choose from: {', '.join(shown)}.{more}"
