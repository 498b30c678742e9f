"""Leaving out copies of a photograph, which would be tested as if they had never been seen."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.faces.left_out import LeftOut
from facesim.faces.photos.table import Shot, natural
from facesim.io.digest import digest, file_digest

_FINGERPRINTS: dict[str, str | None] = {}  # by a file's digest: a sweep's jobs decode it once


def without_copies(
    shots: Sequence[Shot], faces: Collection[str], folder: Path
) -> tuple[list[Shot], LeftOut]:
    """The shots in which no picture of these faces appears twice, and those taken out.

    A person keeps one of their own copies. Of a picture filed under two people one label is wrong,
    so neither keeps it, unless one of them is nothing but a copy of the other.
    """
    examined = sorted((shot for shot in shots if shot.face in faces), key=_preference)
    groups = _alike(examined)
    repeated = _repeated_people(groups)
    dropped: dict[Shot, str] = {}
    for group in groups:
        others = [shot for shot in group if shot.face not in repeated]
        dropped |= {s: "a person who is a copy of another" for s in group if s.face in repeated}
        if len({shot.face for shot in others}) > 1:
            dropped |= dict.fromkeys(others, "the same picture under two people")
        else:
            dropped |= dict.fromkeys(others[1:], "a copy of another picture of the person")
    left_out = defaultdict(list)
    for shot, reason in dropped.items():
        left_out[reason].append(shot.name_in(folder))
    kept = [shot for shot in shots if shot not in dropped]
    return kept, {reason: sorted(names, key=natural) for reason, names in left_out.items()}


def fingerprint(shot: Shot) -> str | None:
    """Equal for equal pixels in any kind of file. None for a blank, which copies nothing."""
    if shot.pixels is not None:
        return _of_pixels(shot.pixels)
    if (key := file_digest(shot.file)) not in _FINGERPRINTS:
        _FINGERPRINTS[key] = _of_pixels(shot.picture())
    return _FINGERPRINTS[key]


def _of_pixels(values: Array) -> str | None:
    colors = values[..., :-1] if values.shape[-1] in (2, 4) else values
    if colors.min() == colors.max():
        return None
    # Green alone tells photographs apart, and is the same if a grey one is saved as RGB.
    return digest(colors[..., colors.shape[-1] // 2])


def _preference(shot: Shot) -> tuple[object, ...]:
    """The copy that is kept is the one that the default split would sooner train on."""
    away = (float(np.abs(angles or 0).sum()) for angles in (shot.direction, shot.turn))
    name = shot.file.with_suffix("").as_posix()
    return *away, natural(shot.light), len(shot.file.parts), natural(name)


def _alike(shots: Sequence[Shot]) -> list[list[Shot]]:
    """Groups of the shots that show the same thing, each in the order given."""
    groups: dict[object, list[list[Shot]]] = defaultdict(list)
    for shot, mark in zip(shots, threads.each(fingerprint, shots), strict=True):
        same_pixels = groups[mark or shot]
        if group := next((own for own in same_pixels if _same_place(own[0], shot)), None):
            group.append(shot)
        else:
            same_pixels.append([shot])
    return [group for same_pixels in groups.values() for group in same_pixels]


def _same_place(one: Shot, other: Shot) -> bool:
    """False for two heads in a group photograph."""
    if not (one.eyes and other.eyes):
        return True
    return abs(one.eyes[0] - other.eyes[0]) < abs(one.eyes[1] - one.eyes[0])


def _repeated_people(groups: Sequence[Sequence[Shot]]) -> set[str]:
    """Those whose every picture one other person has too. Of two equals, the later name."""
    always_with: dict[str, set[str]] = {}
    for group in groups:
        faces = {shot.face for shot in group}
        for face in faces:
            always_with[face] = always_with.get(face, faces) & faces
    repeated: set[str] = set()
    for face in sorted(always_with, key=natural, reverse=True):
        if always_with[face] - repeated - {face}:
            repeated.add(face)
    return repeated
