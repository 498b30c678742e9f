"""Head poses as (yaw, pitch, roll) in degrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Protocol

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.lights.geometry import signed

_Angle = Annotated[float, Meta(ge=-180, le=180)]
Pose = tuple[_Angle, _Angle, _Angle]

# The viewpoint study shows each head swinging this far to either side of these yaws.
STUDIED_YAWS = (0.0, 60.0)
SWING = 5.0


@dataclass(frozen=True, eq=False)
class Poses:
    labels: tuple[str, ...]
    angles: Array  # (P, 3) yaw, pitch, roll; NaN for photographs that state none
    own_training: Array | None = None  # (P,) bool: trained unless the split lists poses; None: all

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def coordinates(self) -> dict[str, Array]:
        return dict(zip(("yaw", "pitch", "roll"), self.angles.T, strict=True))

    def among(self, poses: Sequence[tuple[float, float, float]], key: str) -> Array:
        """(P,) bool, true at these poses. Each must be in the set; `key` names the setting."""
        same = (self.angles == np.round(np.reshape(poses, (-1, 1, 3)), 2)).all(-1)
        if not same.any(1).all():
            angles = ", ".join(f"{angle:g}" for angle in poses[int(same.any(1).argmin())])
            raise InputError(f"{key} needs the pose ({angles}), which is not in this pose set.")
        return np.asarray(same.any(0))


def poses_at(angles: Array) -> Poses:
    angles = np.round(np.asarray(angles, float).reshape(-1, 3), 2)
    labels = [f"yaw{signed(y)}_pitch{signed(p)}_roll{signed(r)}" for y, p, r in angles]
    if twice := {label for label in labels if labels.count(label) > 1}:
        raise InputError(f"The pose {min(twice)} is listed twice.")
    return Poses(tuple(labels), angles)


def camera_from_head(angles: Array) -> Array:
    """The (3, 3) rotation of a pose: pitch first, then yaw, then roll in the image plane.

    Positive yaw turns the nose to image right, pitch turns it up, and roll is anticlockwise.
    """
    (cy, cp, cr), (sy, sp, sr) = np.cos(np.radians(angles)), np.sin(np.radians(angles))
    yaw = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    pitch = np.array([[1, 0, 0], [0, cp, sp], [0, -sp, cp]])
    roll = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return np.asarray(roll @ yaw @ pitch)


class PoseSet(Protocol):
    def poses(self) -> Poses: ...


@documented
@dataclass(frozen=True)
class Listed:
    """Facing the camera."""

    angles: Annotated[
        tuple[Pose, ...],
        Meta(min_length=1, max_length=1000, description="[[yaw, pitch, roll], …]"),
    ] = ((0.0, 0.0, 0.0),)

    def poses(self) -> Poses:
        return poses_at(np.array(self.angles))


@documented
@dataclass(frozen=True)
class InterExtraOrtho:
    """The viewpoint study: 15 test views, 15° apart, and the frames of the two studied swings.

    The trained views are swings of ±5° about yaws 0 and 60. `frames=11` gives every degree, as
    people saw them. Inter is yaw 15, 30 and 45, extra is yaw −15 to −60, and `ortho up` and `ortho
    down` are pitch ±15, ±30 and ±45. The paper's text accounts for 14 of its views, 0 and 60 among
    them. Yaw −60 is our reading of the fifteenth.
    """

    frames: Annotated[
        Literal[1, 3, 5, 11], Meta(description="training views in each ±5° swing; 11 is every 1°")
    ] = 3

    def poses(self) -> Poses:
        swing = np.linspace(-SWING, SWING, self.frames) if self.frames > 1 else [0]
        yaws = np.union1d(np.arange(-60, 61, 15), np.add.outer(STUDIED_YAWS, swing))
        angles = [(yaw, 0, 0) for yaw in yaws] + [(0, up, 0) for up in (-45, -30, -15, 15, 30, 45)]
        poses = poses_at(np.array(angles))
        return replace(poses, own_training=in_swings(poses))


def in_swings(poses: Poses) -> Array:
    """(P,) bool: the poses that the viewpoint study trains on."""
    near = np.abs(poses.angles[:, :1] - STUDIED_YAWS).min(1) <= SWING
    return np.asarray(near & (poses.angles[:, 1:] == 0).all(1))
