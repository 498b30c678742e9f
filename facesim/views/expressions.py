"""Facial expressions, as mixes of units that each move one part of the face."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Protocol

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError, suggest
from facesim.renderers.scene import Mesh

NEUTRAL = "neutral"
NO_RIG = "These faces cannot change expression: use faces=builtin or faces=ict."

Mix = Mapping[str, float]  # the weight, from 0 to 1, of each of some UNITS
Rig = Callable[[Mesh, int, Mix], Mesh]  # (neutral head, its face's index, mix) → head

# ARKit's names. Left and right are the person's own, and a paired name alone means both.
_PAIRED = (
    *("browDown", "browOuterUp", "cheekSquint", "noseSneer"),
    *("eyeBlink", "eyeSquint", "eyeWide", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp"),
    *("mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile", "mouthStretch"),
    "mouthUpperUp",
)
_SINGLE = (
    *("browInnerUp", "cheekPuff", "jawForward", "jawLeft", "jawOpen", "jawRight"),
    *("mouthFunnel", "mouthLeft", "mouthPucker", "mouthRight"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
)
UNITS = (*(name + side for name in _PAIRED for side in ("Left", "Right")), *_SINGLE)

# The nearest unit to each action unit of the Facial Action Coding System.
_FACS = {
    1: "browInnerUp",
    2: "browOuterUp",
    4: "browDown",
    5: "eyeWide",
    6: "cheekSquint",
    7: "eyeSquint",
    9: "noseSneer",
    10: "mouthUpperUp",
    12: "mouthSmile",
    14: "mouthDimple",
    15: "mouthFrown",
    16: "mouthLowerDown",
    17: "mouthShrugLower",
    18: "mouthPucker",
    20: "mouthStretch",
    22: "mouthFunnel",
    24: "mouthPress",
    26: "jawOpen",
    43: "eyeBlink",
}
_MEANINGS: dict[str, tuple[str, ...]] = {unit: (unit,) for unit in UNITS}
_MEANINGS |= {name: (f"{name}Left", f"{name}Right") for name in _PAIRED}
_MEANINGS |= {f"AU{number}": _MEANINGS[name] for number, name in _FACS.items()}

# The usual action units of each emotion. The weights were set by eye.
BASIC: dict[str, Mix] = {
    "happy": {
        "AU6": 0.6,
        "AU7": 0.3,
        "AU10": 0.4,
        "AU12": 0.8,
        "AU16": 0.45,
        "AU20": 0.2,
        "AU26": 0.06,
    },
    "sad": {"AU1": 1, "AU4": 0.25, "AU15": 0.85, "AU17": 0.3, "AU43": 0.15},
    "angry": {
        "AU4": 1,
        "AU5": 0.45,
        "AU7": 0.7,
        "AU9": 0.25,
        "AU15": 0.3,
        "AU17": 0.25,
        "AU18": 0.2,
    },
    "fearful": {"AU1": 1, "AU2": 0.2, "AU4": 0.2, "AU5": 0.9, "AU16": 0.7, "AU20": 1, "AU26": 0.15},
    "disgusted": {"AU4": 0.3, "AU6": 0.45, "AU7": 0.6, "AU9": 1, "AU10": 0.65, "AU15": 0.55},
    "surprised": {"AU1": 0.7, "AU2": 0.9, "AU5": 0.7, "AU10": 0.15, "AU18": 0.1, "AU26": 0.42},
}

_Share = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True, eq=False)
class Expressions:
    """The `expression` dimension. Photographs have labels, but no mixes and no rig."""

    labels: tuple[str, ...]
    coordinates: Mapping[str, Array] = field(default_factory=dict)
    mixes: tuple[Mix, ...] = ()
    rig: Rig | None = None

    def applied(self, head: Mesh, face: int, index: int) -> Mesh:
        assert self.rig is not None
        return self.rig(head, face, self.mixes[index]) if self.mixes[index] else head


class ExpressionSet(Protocol):
    def labels(self) -> tuple[str, ...]: ...

    def states(self, rig: Callable[[], Rig] | None) -> dict[str, Expressions]:
        """What the set adds to the views' dimensions, given `Heads.rig`."""
        ...


@dataclass(frozen=True)
class Neutral:
    """Heads as their source gives them. The cube has no `expression`."""

    def labels(self) -> tuple[str, ...]:
        return (NEUTRAL,)

    def states(self, rig: Callable[[], Rig] | None) -> dict[str, Expressions]:
        return {}


@documented
@dataclass(frozen=True)
class Listed:
    """Named expressions, at one or several intensities.

    This works for `builtin` and `ict` heads. The units are 50 of ARKit's blend shapes
    (`facesim.views.expressions.UNITS`), and `mouthSmile` means both sides. The action units `AU1`,
    2, 4–7, 9, 10, 12, 14–18, 20, 22, 24, 26 and 43 name the nearest shape. Weights run from 0 to 1,
    and intensity 0 is the neutral head bit for bit.

    Landmarks move with the face, while the alignment and colours are the neutral head's. An open
    mouth shows teeth. Everyone makes an expression alike. Built-in heads all have the same teeth,
    and gain no wrinkles. A neutral ICT head has no teeth behind its lips, which may be slightly
    parted, and its blink may leave a slit.

    Parameters
    ----------
    names
        `neutral`, the keys of `BASIC` and of `mixes`, or single units such as `AU12` and `jawOpen`.
    intensity
        Scales every weight. With a list, labels end in the percentage, as in `happy_050`.
    mixes
        Expressions of your own: for each name, the weight of each unit.
    """

    names: Annotated[
        tuple[str, ...],
        Meta(min_length=1, max_length=200, description="basic expressions, units or your mixes"),
    ] = (NEUTRAL, *BASIC)
    intensity: Annotated[
        _Share | Annotated[tuple[_Share, ...], Meta(min_length=1, max_length=101)],
        Meta(description="0 is neutral and 1 is full; a list gives each expression at each"),
    ] = 1.0
    mixes: Annotated[
        dict[str, dict[str, _Share]] | None,
        Meta(description="your own, such as {smirk:{mouthSmileLeft:0.6,AU7:0.3}}"),
    ] = None

    def __post_init__(self) -> None:
        for name in self.mixes or {}:
            if name in (NEUTRAL, *BASIC, *_MEANINGS):
                raise InputError(f"expressions.mixes: {name} is taken. Choose another name.")
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
                raise InputError(f"expressions.mixes: {name!r} must be a short word, of letters, "
                                 "digits and underscores.")  # fmt: skip
            if name not in self.names:
                raise InputError(f"expressions.mixes has {name}: add it to expressions.names.")
        labels = [label.lower() for label in self.labels()]  # they name files
        if twice := {label for label in labels if labels.count(label) > 1}:
            raise InputError(f"The expression {min(twice)} is listed twice.")

    def labels(self) -> tuple[str, ...]:
        return tuple(label for label, *_ in self._rows())

    def states(self, rig: Callable[[], Rig] | None) -> dict[str, Expressions]:
        if rig is None:
            raise InputError(NO_RIG)
        labels, names, levels, mixes = zip(*self._rows(), strict=True)
        coordinates = {"emotion": np.array(names), "intensity": np.array(levels, float)}
        return {"expression": Expressions(labels, coordinates, mixes, rig())}

    def _rows(self) -> list[tuple[str, str, float, Mix]]:
        """The label, name, intensity and mix of each expression."""
        rows: list[tuple[str, str, float, Mix]] = []
        for name in self.names:
            if name == NEUTRAL:
                rows.append((name, name, 0.0, {}))
                continue
            full = self._mix(name)
            for level in np.ravel(self.intensity).tolist():
                label = f"{name}_{round(100 * level):03d}" if np.ndim(self.intensity) else name
                mix = {unit: level * weight for unit, weight in full.items() if level * weight}
                rows.append((label, name, level, mix))
        return rows

    def _mix(self, name: str) -> Mix:
        known = BASIC | (self.mixes or {})
        if name not in known and name not in _MEANINGS:
            raise InputError(f"expressions.names: no expression or unit is {name}. "
                             f"{suggest(name, [NEUTRAL, *known, *_MEANINGS])}")  # fmt: skip
        mix: dict[str, float] = {}
        for part, weight in known.get(name, {name: 1.0}).items():
            if part not in _MEANINGS:
                raise InputError(
                    f"expressions.mixes: no unit is {part}. {suggest(part, _MEANINGS)}"
                )
            for unit in _MEANINGS[part]:
                mix[unit] = mix.get(unit, 0) + weight
                if mix[unit] > 1:
                    raise InputError(f"expressions.mixes: {name} gives {unit} more than 1 in all.")
        return mix
