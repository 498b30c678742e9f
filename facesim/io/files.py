"""Finding users' files, and writing ours so that a crash leaves no half of one."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

from facesim.errors import InputError

_LFS_POINTER = b"version https://git-lfs"
_RESULTS = re.compile(r"plan\.json|cube\.nc|exhibits\.npz|report\.html|figures|jobs|compare(_\d+)?")


def existing(path: str | None, key: str) -> Path:
    """The path that the config key names."""
    if not path:
        raise InputError(f"{key} is needed: add {key}=PATH.")
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{key}: {found} does not exist.")
    return found


def refuse_pointer(file: Path) -> None:
    """A clone made without Git LFS has a few lines of text in each large file's place."""
    with file.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(f"{file} is a Git LFS pointer, not the file itself: run "
                             "`git lfs pull` in its repository.")  # fmt: skip


def fresh(path: Path) -> Path:
    """Creates the first folder of NAME, NAME_2, NAME_3, … that does not exist.

    Creating it is what claims it against a simultaneous command.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for attempt in count(1):
        folder = path.with_name(f"{path.name}_{attempt}") if attempt > 1 else path
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden path with the same suffix, which becomes `path` once it is written."""
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(folder: Path, numbered: bool = False) -> Iterator[Path]:
    """Yields a hidden draft inside a new or empty folder. Its files move up once all are written.

    A failure leaves nothing, and a killed process leaves nothing that can be seen. `numbered`
    takes the first free name, as `fresh` does; the draft's parent is the folder that was taken.
    """
    is_ours = numbered or not folder.exists()
    folder = fresh(folder) if numbered else folder
    require_empty(folder)
    draft, moved = folder / f".{uuid4().hex}", []
    try:
        draft.mkdir(parents=True)
        yield draft
        require_empty(folder)  # another command may have finished there meanwhile
        for entry in sorted(draft.iterdir()):
            moved.append(entry.rename(folder / entry.name))
    except BaseException as error:
        for entry in moved:
            entry.rename(draft / entry.name)
        if isinstance(error, OSError) and error.errno and draft.name in str(error.filename):
            error.filename = str(folder)  # the name that the user knows
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_ours:
            with suppress(OSError):  # which is raised unless it is empty
                folder.rmdir()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def require_empty(folder: Path) -> None:
    """A folder that does not exist yet will do, as will hidden files such as .DS_Store."""
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not an empty folder: choose another.")


def is_hidden(name: str) -> bool:
    """As are the companions that macOS and Excel leave beside files."""
    return name.startswith((".", "~$"))


def visible_in(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))


def is_result(path: Path) -> bool:
    """Whether a run wrote this file or folder. Users' own files may lie beside it."""
    return bool(_RESULTS.fullmatch(path.name)) and (path.parent / "plan.json").exists()


def cache_folder() -> Path:
    """Where facesim keeps what it can make again: $FACESIM_CACHE, or the user's cache folder."""
    return Path(os.environ.get("FACESIM_CACHE") or user_cache_path("facesim"))
