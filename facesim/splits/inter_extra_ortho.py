"""Train at two points, and name each test view by where it lies from them.

`inter` is between the two, `extra` beyond them on the same line, and `ortho` on a line at right
angles. This is the design of chapter 3 of Jackson's thesis (2002) for lights, and of the viewpoint
study for poses. Views on neither line are tested too, and called `other`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.images.base import ImageSet
from facesim.lights.base import Lights
from facesim.lights.geometry import Direction, canonical
from facesim.splits.base import Selection
from facesim.views.poses import STUDIED_YAWS, Poses, in_swings

TRAINED, OTHER = "trained", "other"
_KEY = "split=inter_extra_ortho"
_THESIS = {"horizontal": ((10, 10), (50, 10)), "vertical": ((10, -10), (10, 30))}
# The thesis's ortho lights cross the line of training at 10°, and reach 30° to either side of it.
_CROSSING, _REACH = 10, 30


@documented
@dataclass(frozen=True)
class InterExtraOrtho:
    """Two trained lights or poses. Every other view is named by where it lies from them.

    `inter` views lie between the two, `extra` views beyond them on the same line, and `ortho` views
    on a line at right angles. The cube's `condition` holds these names.

    Over lights, this is the design of chapter 3 of Jackson's thesis (2002), under `lights=mpi`:

    - `axis=horizontal` trains on (10, 10) and (50, 10). Inter is azimuth 20 to 40, extra is azimuth
      −20 to 0, 60 and 70, and ortho is elevation −20 to 40.
    - `axis=vertical` trains on (10, −10) and (10, 30). Inter is elevation 0 to 20, extra is
      elevation −30, −20, 40 and 50, and ortho is azimuth −20 to 40. The thesis's text gives the
      number of these ortho lights but not their range, so we take the six within 30° of the trained
      line, as in the horizontal design.
    - The remaining lights are not in the thesis's design, and are called `other`.

    With `train`, any two lights in one row or column will do. The ortho line then runs through the
    first of them, as far as the light set goes.

    The split works over poses whenever the set has yaws 0 and 60, as `poses=inter_extra_ortho`
    does. It then trains under the light set's own training lights, and a trained pose under another
    light is called `trained pose`. `over=both` crosses the two designs, with conditions such as
    `inter pose, extra light`, and `over=lights` ignores the poses.
    """

    axis: Annotated[
        Literal["horizontal", "vertical"] | None,
        Meta(description="of the thesis's two trained lights; null is horizontal"),
    ] = None
    train: Annotated[
        tuple[Direction, Direction] | None,
        Meta(description="your own two lights, in a row or column; ortho runs through the first"),
    ] = None
    over: Annotated[
        Literal["lights", "poses", "both"] | None,
        Meta(description="null is poses if they include yaws 0 and 60, and else lights"),
    ] = None

    def select(self, images: ImageSet) -> Selection:
        over = self.over or ("poses" if _has_studied_poses(images.poses) else "lights")
        if over == "lights":
            names = self._of_lights(images.lights)
            return Selection(names == TRAINED, names)
        poses = _of_poses(images.poses)[:, None]
        if over == "both":
            lights = self._of_lights(images.lights)
            trained = (poses == TRAINED) & (lights == TRAINED)
            return Selection(
                trained, np.where(trained, TRAINED, poses + " pose, " + lights + " light")
            )
        if self.axis or self.train:
            raise InputError("split.axis and split.train are for lights, and this split is over "
                             "poses: add split.over=both or split.over=lights.")  # fmt: skip
        trained = (poses == TRAINED) & images.lights.own_training
        return Selection(trained, np.where((poses == TRAINED) & ~trained, "trained pose", poses))

    def _of_lights(self, lights: Lights) -> Array:
        """(L,) conditions."""
        pair = self.train or _THESIS[self.axis or "horizontal"]
        trained = lights.among(pair, _KEY if self.train else f"Without split.train, {_KEY}")
        ends = canonical(np.array(pair))
        differs = ends[0] != ends[1]
        if differs.sum() != 1:
            raise InputError("split.train needs two lights of the same elevation or azimuth.")
        axis = int(differs.argmax())
        if self.axis not in (None, list(_THESIS)[axis]):
            raise InputError(f"split.train is not {self.axis}: leave split.axis out.")
        along, across = lights.angles[:, axis], lights.angles[:, 1 - axis] - ends[0, 1 - axis]
        if self.train:
            ortho = along == ends[0, axis]
        else:
            ortho = (along == _CROSSING) & (np.abs(across) <= _REACH)
        return _conditions(trained, along, ends[:, axis], across == 0, {"ortho": ortho})


def _has_studied_poses(poses: Poses) -> bool:
    return all((poses.angles == (yaw, 0, 0)).all(1).any() for yaw in STUDIED_YAWS)


def _of_poses(poses: Poses) -> Array:
    """(P,) conditions."""
    poses.among([(yaw, 0, 0) for yaw in STUDIED_YAWS], _KEY)
    yaw, pitch, roll = poses.angles.T
    nodding = (yaw == STUDIED_YAWS[0]) & (roll == 0)
    ortho = {"ortho up": nodding & (pitch > 0), "ortho down": nodding & (pitch < 0)}
    level = (pitch == 0) & (roll == 0)
    return _conditions(in_swings(poses), yaw, np.array(STUDIED_YAWS), level, ortho)


def _conditions(
    trained: Array, along: Array, ends: Array, on_line: Array, ortho: dict[str, Array]
) -> Array:
    between = (ends.min() < along) & (along < ends.max())
    rules = {TRAINED: trained, "inter": on_line & between, "extra": on_line, **ortho}
    return np.select(list(rules.values()), list(rules), OTHER)
