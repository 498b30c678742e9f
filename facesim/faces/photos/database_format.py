"""The format of a stimulus database: its file names and database.json. See docs/databases.md.

Stored databases must open in every later release. So these types share nothing with the config's
schemas, a new field needs a default, and a change of meaning needs a new format version.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from facesim.errors import InputError

FORMAT_VERSION = 1
EXPRESSIONS_VERSION = 2  # of a database with expressions, which a reader of version 1 would mix up
DESCRIPTION = "database.json"
MANIFEST = "manifest.csv"
APERTURE = "aperture.png"
UNFINISHED = ".unfinished"  # a folder, there until the last file is written

_Positive = Annotated[float, Meta(gt=0)]


class Pixels(Struct, frozen=True):
    """stored value = encode(exposure × linear image + the background where no face is)."""

    bits: Literal[8, 16, 32]
    encoding: Literal["srgb", "linear"] | _Positive
    exposure: _Positive
    background: Literal["transparent"] | tuple[float, float, float]
    clipped: int  # pixels in the whole set


class StoredCamera(Struct, frozen=True):
    size: Annotated[int, Meta(ge=8, le=4096)]
    width: _Positive
    distance: _Positive | None
    aperture: Literal["oval", "none"]
    color: bool
    pivot: float
    align: Literal["eyes", "five_points"] = "eyes"


class Light(Struct, frozen=True, omit_defaults=True):
    name: str
    subset: int
    trained: bool  # in the light set's own split
    traits: dict[str, str | float] = {}  # of natural light: sky, rotation and diffuseness


class Description(Struct, frozen=True):
    format_version: int
    pixels: Pixels
    frame: StoredCamera
    faces: list[str]
    attributes: dict[str, list[str | bool | int | float | None]]  # a value per face; null is NaN
    poses: list[str]
    lights: list[Light]
    distance_step: _Positive
    last_distance_bin: _Positive | None
    made_with: dict[str, Any]  # versions and the config: plain data, which names nothing to import
    linear: bool | None = None  # whether the images are sums of those of single lights
    inverted: bool | None = None  # whether they are upside down
    left_out: dict[str, list[str]] = {}  # of the photographs that they were made from, by reason
    expressions: list[str] = []
    expression_attributes: dict[str, list[str | float]] = {}  # a value per expression


class _Camera(Struct):
    two_tone: bool = False
    contrast: float | None = None
    inverted: bool = False


class _Lights(Struct):
    conditions: dict[str, list[Any]] | None = None


class _Config(Struct):
    """The keys of `made_with` that stand in for fields which the first release did not write."""

    camera: _Camera = msgspec.field(default_factory=_Camera)
    lights: _Lights = msgspec.field(default_factory=_Lights)


class _Versioned(Struct):
    format_version: int


def face_seed(stored: Description | None) -> int | None:
    """The seed that drew a database's faces; None if they came from image files."""
    config = stored.made_with.get("config", {}) if stored else {}
    return config.get("seed") if "renderer" in config else None


def many_lamps(stored: Description) -> set[str]:
    """The names of the lighting conditions that have several lamps."""
    conditions = _config(stored).lights.conditions or {}
    return {name for name, lamps in conditions.items() if len(lamps) > 1}


def _config(stored: Description) -> _Config:
    return msgspec.convert(stored.made_with.get("config", {}), _Config)


def _completed(stored: Description) -> Description:
    camera = _config(stored).camera
    if stored.linear is not None:
        return stored
    linear = not camera.two_tone and camera.contrast is None
    return msgspec.structs.replace(stored, linear=linear, inverted=camera.inverted)


def read_description(folder: Path) -> Description | None:
    """None if the folder is not a database."""
    file = folder / DESCRIPTION
    if (folder / UNFINISHED).exists():
        raise InputError(f"{folder} is unfinished: repeat its facesim render command to resume.")
    if not file.exists():
        return None
    try:
        text = file.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version in (FORMAT_VERSION, EXPRESSIONS_VERSION):
            description = _completed(msgspec.json.decode(text, type=Description))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{file} is damaged, or was not written by facesim: {error}") from None
    if version not in (FORMAT_VERSION, EXPRESSIONS_VERSION):
        raise InputError(f"{file} has format {version}: upgrade facesim.")
    if any(len(values) != len(description.faces) for values in description.attributes.values()):
        raise InputError(f"{file} is damaged: an attribute does not have one value for each face.")
    for values in description.expression_attributes.values():
        if len(values) != len(description.expressions):
            raise InputError(f"{file} is damaged: an attribute does not fit the expressions.")
    return description
