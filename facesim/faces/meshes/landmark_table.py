"""The table of landmarks beside a mesh."""

import re
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.landmarks import EYE_CENTRES, NAMES
from facesim.io.tables import read_table


def table_beside(file: Path) -> Path | None:
    """The table with the mesh's stem, whatever it holds."""
    tables = (file.with_suffix(suffix) for suffix in (".csv", ".CSV", ".xlsx", ".XLSX"))
    return next((table for table in tables if table.is_file()), None)


def read_landmarks(file: Path) -> dict[str, Array]:
    """A mesh's landmarks, in its own coordinates; none if no table beside it names any of ours."""
    if not (table := table_beside(file)):
        return {}
    try:
        rows = read_table(table, ("name", "x", "y", "z"))
    except InputError:
        if re.search(rb"(?i)eye[ _](right|left)", table.read_bytes().replace(b"\0", b"")):
            raise  # it is meant as a landmark table
        return {}
    names = ["_".join(row.cells["name"].lower().split()) for row in rows]
    if set(names).isdisjoint(NAMES):
        return {}
    landmarks: dict[str, Array] = {}
    for name, row in zip(names, rows, strict=True):
        row.text("name")  # which must not be empty
        point = [row.number(axis) for axis in "xyz"]
        if name in landmarks or None in point:
            fault = "is listed twice" if name in landmarks else "lacks a coordinate"
            raise InputError(f"{row.place}: {name} {fault}.")
        landmarks[name] = np.array(point)
    for eye in EYE_CENTRES:
        corners = [landmarks.get(f"{eye}_{corner}") for corner in ("inner", "outer")]
        if eye not in landmarks and all(corner is not None for corner in corners):
            landmarks[eye] = np.mean(np.array(corners), 0)
        if eye not in landmarks:
            raise InputError(f"{table} needs {eye}, or {eye}_inner and {eye}_outer.")
    return landmarks
