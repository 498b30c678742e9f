"""Small encoded pictures, and the file that keeps them with their index."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from PIL import Image, WebPImagePlugin  # noqa: F401  Else Pillow imports all its plug-ins.

from facesim.compute.arrays import Array
from facesim.cube.record import EXAMPLES
from facesim.errors import InputError
from facesim.io.files import atomic


def decoded(file: bytes) -> Array:
    """(H, W, 3) uint8."""
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


@dataclass
class PictureSet:
    """WebP files, and an index of plain data that refers to them by number."""

    index: dict[str, Any] = field(default_factory=dict)
    files: list[bytes] = field(default_factory=list)

    def add(self, shades: Array, side: int, exact: bool = False) -> int:
        """Keeps an (H, W[, 3]) picture of display values in 0–1, at most `side` pixels across."""
        picture = Image.fromarray((255 * np.clip(np.nan_to_num(shades), 0, 1) + 0.5).astype("u1"))
        picture.thumbnail((side, side))
        file = io.BytesIO()
        # Without loss, `quality` is the effort spent on compression.
        picture.save(file, "webp", lossless=exact, quality=0 if exact else 80, method=0)
        self.files.append(file.getvalue())
        return len(self.files) - 1

    def save(self, folder: Path) -> None:
        data = np.frombuffer(b"".join(self.files), np.uint8)
        index = np.frombuffer(json.dumps(self.index).encode(), np.uint8)
        with atomic(folder / EXAMPLES) as draft:
            np.savez(draft, index=index, data=data, ends=np.cumsum([len(f) for f in self.files]))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if the folder has no such file, as when only a cube was copied."""
        if not (file := folder / EXAMPLES).exists():
            return None
        try:
            with file.open("rb") as opened, np.load(opened) as stored:
                files = [part.tobytes() for part in np.split(stored["data"], stored["ends"][:-1])]
                return cls(json.loads(stored["index"].tobytes()), files)
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{file} is damaged. Delete it to do without its pictures.") from None
