"""Features are computed once for each image, whichever layer, split or task asks for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from weakref import WeakValueDictionary, finalize

import numpy as np

from facesim.compute.arrays import Array
from facesim.images.cache import RenderCache
from facesim.io.digest import digest

_scratch: WeakValueDictionary[str, RenderCache] = WeakValueDictionary()
_latest: dict[str, Array] = {}  # a network's layers ask for the same images in turn


def feature_store(lasting: bool) -> RenderCache:
    """The cache, or else a temporary one, which lives as long as a model of this run uses it."""
    if lasting:
        return RenderCache.default()
    if (store := _scratch.get("shared")) is None:
        folder = Path(mkdtemp(prefix="facesim-"))
        store = _scratch["shared"] = replace(RenderCache.default(), folder=folder)
        finalize(store, rmtree, folder, ignore_errors=True)
    return store


@dataclass(frozen=True, eq=False)
class Remembered:
    """A slow function from n images to (n, D) float32, which treats each on its own.

    Rows are kept on disk by the image's pixels, and memory holds only those asked for last.
    """

    function: Callable[[Array], Array]
    name: str  # changes with whatever else the rows depend on
    batch: int  # most images in one call of the function
    store: RenderCache

    def rows(self, images: Array) -> list[Array]:
        """A (D,) row for each image. Do not write to them."""
        keys = [digest(self.name, image) for image in images]
        found = {key: row for key in keys if (row := _latest.get(key)) is not None}
        _latest.clear()
        places = {key: place for place, key in enumerate(keys) if key not in found}
        found |= {key: row for key in places if (row := self.store.row(key)) is not None}
        missing = [key for key in places if key not in found]
        for start in range(0, len(missing), self.batch):
            some = missing[start : start + self.batch]
            rows = self.function(images[np.array([places[key] for key in some])])
            for key, row in zip(some, rows, strict=True):
                found[key] = row
                self.store.keep_row(key, row)
        _latest.update(found)
        return [found[key] for key in keys]
