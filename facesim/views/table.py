"""The table of views: a row for each condition that a face is seen in.

A view is its row's number. Only this module knows how rows are ordered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Protocol, Self, cast

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError, suggest
from facesim.lights.base import Lights
from facesim.renderers.scene import Mesh
from facesim.views.expressions import NEUTRAL
from facesim.views.poses import Poses

# The label and coordinates that views have on a dimension which their table lacks.
RESTING: dict[str, dict[str, Any]] = {
    "expression": {"expression": NEUTRAL, "emotion": NEUTRAL, "intensity": 0.0}
}


class Dimension(Protocol):
    """One way in which views differ. It becomes a dimension of the cube."""

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def coordinates(self) -> Mapping[str, Array]:
        """What is known of each label, such as a light's azimuth."""
        ...


class HeadState(Dimension, Protocol):
    """A dimension along which the head itself changes, before it is turned and lit."""

    def applied(self, head: Mesh, face: int, index: int) -> Mesh: ...


@dataclass(frozen=True, eq=False)
class Views:
    """Every combination of the dimensions' labels. Views that differ only in light are adjacent."""

    states: Mapping[str, HeadState]
    poses: Poses
    lights: Lights

    @classmethod
    def of(cls, poses: Poses, lights: Lights, **states: HeadState) -> Self:
        return cls(states, poses, lights)

    @property
    def dimensions(self) -> dict[str, Dimension]:
        return {**self.states, "pose": self.poses, "light": self.lights}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(dimension.labels) for dimension in self.dimensions.values())

    def __len__(self) -> int:
        return prod(self.shape)

    @property
    def varied(self) -> list[str]:
        """The dimensions that a cube or a file's name has: `light`, and any with several labels."""
        found = self.dimensions.items()
        return [name for name, own in found if name == "light" or len(own.labels) > 1]

    def places(self, views: Array | int | None = None) -> dict[str, Any]:
        """By dimension, the index of each of these views along it; of all views by default."""
        rows = np.arange(len(self)) if views is None else views
        return dict(zip(self.dimensions, np.unravel_index(rows, self.shape), strict=True))

    def column(self, name: str, views: Array | int | None = None) -> Array:
        """A dimension's label, or a coordinate, for each of these views."""
        for dim, dimension in self.dimensions.items():
            if name == dim or name in dimension.coordinates:
                values = dimension.labels if name == dim else dimension.coordinates[name]
                return cast(Array, np.asarray(values)[self.places(views)[dim]])
        raise KeyError(name)

    def labels(self, view: int) -> dict[str, str]:
        places = self.places(view)
        return {dim: dimension.labels[places[dim]] for dim, dimension in self.dimensions.items()}

    def labels_of(self, dim: str) -> tuple[str, ...]:
        """All the labels along a dimension, even one that the table lacks."""
        return self.dimensions[dim].labels if dim in self.dimensions else (RESTING[dim][dim],)

    def identity(self, view: int) -> list[str]:
        """The labels that name a view in any table that has it, whatever its other dimensions."""
        labels = self.labels(view).items()
        return [label for dim, label in labels if label != RESTING.get(dim, {}).get(dim)]

    def among(self, dim: str, labels: Sequence[str], key: str) -> Array:
        """Bool, to broadcast over `shape`: the views with these labels. `key` names the setting."""
        own = self.labels_of(dim)
        if unknown := [label for label in labels if label not in own]:
            raise InputError(f"{key}: no {dim} here is {unknown[0]}. {suggest(unknown[0], own)}")
        return np.isin(own, labels).reshape([-1 if d == dim else 1 for d in self.dimensions])

    def name(self, view: int, between: str = " ") -> str:
        """The labels that tell a view from the others."""
        labels = self.labels(view)
        return between.join(labels[dim] for dim in self.varied)

    def scenes(self, views: Array | None = None) -> Array:
        """A number for each view, shared by those that show the same head in the same place."""
        return (np.arange(len(self)) if views is None else views) // len(self.lights)

    def flat(self, values: Array) -> Array:
        """(V,) from values over the last dimensions: (L,), (P, 1), (P, L) and so on."""
        return np.broadcast_to(values, self.shape).ravel()

    def grid(self, values: Array) -> Array:
        """(…, V) → (…, *shape)."""
        return values.reshape(*values.shape[:-1], *self.shape)

    def any_by_light(self, chosen: Array) -> Array:
        """(…, V) bool → (…, L): whether any view under each light is chosen."""
        return np.asarray(chosen.reshape(*chosen.shape[:-1], -1, len(self.lights)).any(-2))
