"""Splits that train on some lights, in every pose and expression or in those that they list."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError, suggest
from facesim.images.base import ImageSet
from facesim.lights.base import MAX_LIGHTS, usual_training
from facesim.lights.geometry import Direction
from facesim.seeds import stream
from facesim.splits.base import Selection
from facesim.views.poses import Pose


@dataclass(frozen=True, kw_only=True)
class ByLight:
    """Base of these splits. A subclass gives `lights`."""

    poses: Annotated[
        Annotated[tuple[Pose, ...], Meta(min_length=1)] | None,
        Meta(description="[[yaw, pitch, roll], …] to train in; null is the pose set's own, or all"),
    ] = None
    expressions: Annotated[
        Annotated[tuple[str, ...], Meta(min_length=1)] | None,
        Meta(description="the labels of the expressions to train on; null is all"),
    ] = None

    def lights(self, images: ImageSet) -> Array:
        """(L,) bool: the trained lights."""
        raise NotImplementedError

    def select(self, images: ImageSet) -> Selection:
        lights, poses = self.lights(images), images.poses.own_training
        if self.poses:
            poses = images.poses.among(self.poses, "split.poses")
        trained = lights if poses is None else poses[:, None] & lights
        if self.expressions:
            trained = trained & images.views.among(
                "expression", self.expressions, "split.expressions"
            )
        return Selection(trained)


@documented
@dataclass(frozen=True)
class Own(ByLight):
    """The light set's own: its most frontal lights."""

    def lights(self, images: ImageSet) -> Array:
        return images.lights.own_training


@documented
@dataclass(frozen=True)
class Listed(ByLight):
    """The lights in split.train."""

    train: Annotated[
        tuple[Direction | str, ...],
        Meta(description="[[azimuth, elevation], …], or the lights' labels"),
    ] = ()

    def lights(self, images: ImageSet) -> Array:
        lights = images.lights
        names = [light for light in self.train if isinstance(light, str)]
        for name in names:
            if name not in lights.labels:
                raise InputError(f"split.train: no light is {name}. {suggest(name, lights.labels)}")
        directions = [light for light in self.train if not isinstance(light, str)]
        return np.asarray(lights.among(directions, "The split") | np.isin(lights.labels, names))


@documented
@dataclass(frozen=True)
class Subsets(ByLight):
    """Whole subsets of the light set."""

    subsets: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=5)], ...] | Annotated[int, Meta(ge=1, le=5)],
        Meta(description="the subsets to train on"),
    ] = (1,)

    def lights(self, images: ImageSet) -> Array:
        if absent := set(np.ravel(self.subsets)) - set(images.lights.subset):
            raise InputError(f"split.subsets: this light set has no light in subset {min(absent)}.")
        return np.isin(images.lights.subset, self.subsets)


@documented
@dataclass(frozen=True)
class Random(ByLight):
    """Lights drawn from the seed."""

    count: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_LIGHTS)] | None,
        Meta(description="lights to train on; null is 6, or half of a smaller set"),
    ] = None
    seed: Annotated[
        Annotated[int, Meta(ge=0, le=2**32)] | None,
        Meta(description="draws the lights alone, so the faces stay; null is the run's seed"),
    ] = None

    def lights(self, images: ImageSet) -> Array:
        shared = _shared_lights(images)
        count = self.count or usual_training(int(shared.sum()))
        seed = images.seed if self.seed is None else self.seed
        return _draw(images, shared, count, seed, "split.count")


@dataclass(frozen=True)
class AlsoTrain:
    """Lights that one model is given on top of the split: `models.NAME.also_train`."""

    directions: Annotated[tuple[Direction, ...], Meta(description="lights added to the split")] = ()
    random: Annotated[int, Meta(ge=0, le=MAX_LIGHTS, description="more, drawn from the seed")] = 0

    def extend(self, trained: Array, images: ImageSet) -> Array:
        """(V,) bool → the same with these lights added, wherever any light is trained."""
        listed = images.lights.among(self.directions, "also_train")
        free = _shared_lights(images) & ~listed & ~images.views.any_by_light(trained)
        added = listed | _draw(images, free, self.random, images.seed, "also_train.random")
        grid = images.views.grid(trained)
        return images.views.flat(grid | added & grid.any(-1, keepdims=True))


def _shared_lights(images: ImageSet) -> Array:
    """(L,) bool: the lights under which every face has an image."""
    return np.asarray(images.views.any_by_light(images.present).all(0))


def _draw(images: ImageSet, allowed: Array, count: int, seed: int, key: str) -> Array:
    """(L,) bool: `count` of the allowed lights, drawn by label so that their order is no matter."""
    if count > allowed.sum():
        raise InputError(f"{key}={count}, but only {allowed.sum()} lights can be drawn.")
    labels = images.lights.labels
    order = sorted(
        np.flatnonzero(allowed) if count else [],
        key=lambda light: stream(seed, "split", labels[light]).random(),
    )
    return np.isin(np.arange(len(labels)), order[:count])
