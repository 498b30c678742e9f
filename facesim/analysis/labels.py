"""The words and numbers that stand for coordinates and measures in tables and figures."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

_TITLES = {
    "accuracy": "Correct (%)",
    "difference": "Difference (percentage points)",
    "confusion": "Share of probes (%)",
    "hit": "Hits (%)",
    "hit_rate": "Hits (%)",
    "false_alarm": "False alarms (%)",
    "false_alarm_rate": "False alarms (%)",
    "d_prime": "Sensitivity (d′)",
    "eer": "Equal error rate (%)",
    "tar": "True accepts (%)",
    "auc": "Area under the ROC curve",
    "identity_variance": "Identity (% of variance)",
    "light_variance": "Light (% of variance)",
    "light_error": "Decoded light's error (°)",
    "distance_bin": "Distance from the nearest trained light (°; Euclidean on the thesis's grids, "
    "else the true angle)",
    "grid_distance": "Azimuth–elevation distance from the nearest trained light (°)",
    "distance": "Angle to the nearest trained light (°)",
    "separation_bin": "Angle between the two lights (°)",
    "reference_light": "Reference light",
    "two_alternative": "Two alternatives (%)",
    "match_to_sample": "Match to sample (%)",
    "odd_one_out": "Odd one out (%)",
    "face": "True face",
    "candidate": "Chosen face",
    "top": "Rank",
    "gallery_size": "Faces in the gallery",
    "rotation": "Rotation from the frontal view (°)",
    "pose": "Pose (yaw, pitch, roll)",
}
_POSE = r"yaw{0}_pitch{0}_roll{0}".format(r"([+-]\d+(?:\.\d+)?)")
_ANGLES = ("azimuth", "elevation", "eccentricity", "yaw", "pitch", "roll")


def binned(data: xr.Dataset | xr.DataArray) -> set[str]:
    """Which of `distance` and `grid_distance` a cube's or result's `distance_bin` rounds."""
    if "binned" not in data.coords:  # format version 1
        return {"grid_distance"}
    return set(np.ravel(data["binned"]).tolist()) & {"distance", "grid_distance"}


def title(name: Any, data: xr.Dataset | xr.DataArray | None = None) -> str:
    """Given the cube or result, `distance_bin` is named for the distance that it holds."""
    name = str(name)
    if name == "distance_bin" and data is not None and len(binned(data)) == 1:
        [name] = binned(data)
    return _TITLES.get(
        name, name.replace("_", " ").capitalize() + (" (°)" if name in _ANGLES else "")
    )


def phrase(name: Any, data: xr.Dataset | xr.DataArray) -> str:
    """A coordinate's name within a sentence."""
    words = title(name, data) if name in ("distance_bin", "separation_bin", "pose") else str(name)
    return words[0].lower() + words[1:]


def factor(measure: Any) -> int:
    """What a measure is multiplied by to be shown."""
    return 100 if "%" in title(measure) or measure == "difference" else 1


def text(value: Any) -> str:
    """A label as the user would type it: 15.0 is 15."""
    return f"{value:.10g}" if isinstance(value, float | np.floating) else str(value)


def setting(dim: Any, value: Any) -> str:
    return text(value) if dim in ("model", "pose") else f"{dim}={text(value)}"


def short(axis: str, value: Any) -> str:
    """A label that fits a table's column or a tick: a pose is its three angles."""
    angles = re.fullmatch(_POSE, str(value)) if axis == "pose" else None
    return ",".join(f"{float(angle):g}" for angle in angles.groups()) if angles else text(value)


def number(measure: str, value: float) -> str:
    if np.isnan(value):
        return "-"
    return (
        f"{value * factor(measure):.{1 if factor(measure) > 1 else 3 if measure == 'auc' else 2}f}"
    )


def percent(value: float) -> str:
    """Of a number that is a percentage already."""
    return number("accuracy", value / 100)


def with_ends(measure: str, *values: float) -> str:
    """A value, and its interval in brackets if it has one."""
    middle, *ends = (number(measure, value) for value in values)
    return f"{middle} [{', '.join(ends)}]" if ends and "-" not in ends else middle


def direction(azimuth: float, elevation: float) -> str:
    return f"({azimuth:.3g}°, {elevation:.3g}°)".replace("-", "−")


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)
