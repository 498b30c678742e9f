"""Photographs with no table: who a picture shows is read from its folder or from its name."""

import glob
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from facesim.errors import InputError
from facesim.faces.left_out import LeftOut
from facesim.faces.photos.database_format import DESCRIPTION
from facesim.io.files import is_result
from facesim.io.pictures import SUFFIXES, is_picture
from facesim.io.tables import Row

Name = PurePosixPath  # of a file, from the set's folder

NO_PICTURE = "not a picture"
_UNREADABLE = {".heic", ".heif", ".avif", ".jp2", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw"}
_COMPANION = re.compile(r"(^|/)(__MACOSX/|~\$|Thumbs\.db$|desktop\.ini$)")  # left by programs
_SESSION = re.compile(r"(session|sess|ses|day|visit|take)[ _-]*\d+|\d{4}-\d\d-\d\d", re.IGNORECASE)
_PERSON = re.compile(r"(?:s|sub|subj|subject|person|id|yaleB)[_-]?\d+(?![^._ -])", re.IGNORECASE)
_TEXT, _NUMBER = r"[^/]+?", r"[-+]?\d+(?:\.\d+)?"
_WORDS = dict.fromkeys(("FACE", "LIGHT", "POSE"), _TEXT) | dict.fromkeys(
    ("AZIMUTH", "ELEVATION", "YAW", "PITCH", "ROLL"), _NUMBER
)


def rows_of_folder(folder: Path, pattern: str | None) -> tuple[list[Row], LeftOut]:
    """The table that a folder's pictures stand for, and the files that are not in it."""
    pictures, left_out = pictures_in(folder)
    if not pictures:
        raise InputError(f"faces.path: {folder} has no table and no pictures.")
    if pattern is None:
        cells, reason = _by_place(pictures, folder), "not directly in a person's folder"
    else:
        cells, reason = _by_pattern(pictures, pattern), "faces.pattern does not match"
    rows = [Row(str(folder / name), {"file": str(name), **own}) for name, own in cells.items()]
    return rows, left_out | {reason: [str(name) for name in pictures if name not in cells]}


def pictures_in(folder: Path) -> tuple[list[Name], LeftOut]:
    """The pictures at any depth and through links, and the other files."""
    # Path.rglob would not enter a linked folder.
    below = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207
    found = (Path(name).as_posix() for name in below)
    names = [Name(name) for name in sorted(found) if not _COMPANION.search(name)]
    ours = {name.parent for name in names if name.name == DESCRIPTION} - {Name()}
    ours |= {name for name in names if is_result(folder / name)}
    pictures, left_out = [], defaultdict(list)
    for name in names:
        file = folder / name
        if ours.intersection((name, *name.parents)) or file.is_dir():
            continue
        if name.suffix.lower() in _UNREADABLE:
            raise InputError(f"{file} is in a format that cannot be read, and would be left out: "
                             "replace it with a PNG, TIFF or JPEG.")  # fmt: skip
        if not is_picture(file):
            left_out[NO_PICTURE].append(str(name))
        elif name.suffix.lower() not in SUFFIXES and Name(name.stem).suffix.lower() in SUFFIXES:
            left_out[f"marked {name.suffix}"].append(str(name))  # as in 1.pgm.bad
        else:
            pictures.append(name)
    return pictures, dict(left_out)


def bare(name: Name) -> Name:
    """Without a picture's extension. What follows the dot in subject01.happy stays."""
    return name.with_suffix("") if name.suffix.lower() in SUFFIXES else name


def _by_pattern(pictures: Sequence[Name], pattern: str) -> dict[Name, dict[str, str]]:
    """A pattern with a slash is for the whole path, and any other for the file's name."""
    expression, cells = _expression(pattern), {}
    for name in pictures:
        spellings = (str(own) if "/" in pattern else own.name for own in (bare(name), name))
        if match := next(filter(None, map(expression.fullmatch, spellings)), None):
            cells[name] = match.groupdict("")
    if not cells:
        raise InputError(f"faces.pattern={pattern} matches no picture, such as {pictures[0]}.")
    return cells


def _expression(pattern: str) -> re.Pattern[str]:
    text = pattern
    if "(?P<" not in pattern:
        meanings = {word: f"(?P<{word.lower()}>{form})" for word, form in _WORDS.items()}
        meanings |= {"*": ".*", "?": "[^/]"}
        pieces = re.split(f"({'|'.join(map(re.escape, meanings))})", pattern)
        text = "".join(meanings.get(piece) or re.escape(piece) for piece in pieces)
    try:
        expression = re.compile(text)
    except re.error as error:
        raise InputError(f"faces.pattern={pattern} cannot be read: {error.msg}.") from None
    if "face" not in expression.groupindex:
        raise InputError("faces.pattern must say where the person is named, as in FACE_LIGHT.")
    if odd := expression.groupindex.keys() - {word.lower() for word in _WORDS}:
        raise InputError(f"faces.pattern: {min(odd)} is not one of {', '.join(_WORDS).lower()}.")
    return expression


def _by_place(pictures: Sequence[Name], folder: Path) -> dict[Name, dict[str, str]]:
    """Each folder is a person, but for folders of sessions and those that wrap the whole set."""
    places = {
        name: tuple(part for part in name.parent.parts if not _SESSION.fullmatch(part))
        for name in pictures
    }
    while all(len(place) > 1 for place in places.values()) and _tops(places) == 1:
        places = {name: place[1:] for name, place in places.items()}
    loose = [name for name in pictures if not places[name]]
    if len(loose) > len(pictures) / 2 or (
        _tops(places) == 1 and 1 < len(_persons(pictures)) < len(pictures)
    ):
        return _by_name(loose or pictures, folder)
    by_person = defaultdict(set)
    for place in filter(None, places.values()):
        by_person[place[0]].add(place)
    chosen = set()
    for person, own in by_person.items():
        if (person,) not in own and len(own) > 1:
            inner = sorted("/".join(place) for place in own)
            raise InputError(
                f"{folder}: are {inner[0]} and {inner[1]} one person or two? Say which folder "
                "names the person, as in 'faces.pattern=FACE/*' or 'faces.pattern=*/FACE/*'."
            )
        chosen.add(min(own, key=len))  # a folder beside the pictures holds thumbnails or rejects
    return {name: {"face": place[0]} for name, place in places.items() if place in chosen}


def _tops(places: dict[Name, tuple[str, ...]]) -> int:
    return len({place[:1] for place in places.values()})


def _persons(pictures: Sequence[Name]) -> set[str]:
    return {match[0] for name in pictures if (match := _PERSON.match(name.name))}


def _by_name(pictures: Sequence[Name], folder: Path) -> dict[Name, dict[str, str]]:
    """Only names that plainly begin with a person: happy_01 and ann_01 look alike."""
    cells = {}
    for name in pictures:
        if not (match := _PERSON.match(name.name)):
            mark = re.search("[._ -]", bare(name).name)
            raise InputError(
                f"{folder} has no table and no folder for each person. Say which part of a name "
                f"like {name.name} is the person, as in 'faces.pattern=FACE"
                f"{mark[0] if mark else '_'}*'."
            )
        cells[name] = {"face": match[0]}
    return cells
