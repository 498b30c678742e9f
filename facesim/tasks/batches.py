"""How the probes of a run are divided, so that memory stays bounded and every thread is busy."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import parallel, threads
from facesim.compute.arrays import Array
from facesim.images.base import BATCH_BYTES, ImageSet
from facesim.models.base import Model, declared
from facesim.normalizers.base import Normalizer

_SCORE_BYTES = 8  # a batch's scores, and one array of their size to work in
_FULL_BATCHES = 4  # in memory at once; more threads than this have smaller ones
_FACES_EACH = 4  # with fewer for each thread, one of them could be left with much more to do


def most_at_once(images: ImageSet, models: Collection[Model], studied: int) -> int:
    """How many probes make a full batch."""
    features = sum(declared(model).feature_bytes for model in models)
    return max(1, BATCH_BYTES // max(images.image_bytes, _SCORE_BYTES * studied, features))


def most_in_memory(
    images: ImageSet, normalizer: Normalizer, models: Collection[Model], studied: int
) -> int:
    """How many probes are tested at a time, on these threads or on a sweep's share of them."""
    together = min(threads.count(), _most_threads(normalizer, models, studied), _FULL_BATCHES)
    return together * most_at_once(images, models, studied)


def _most_threads(normalizer: Normalizer, models: Collection[Model], studied: int) -> int:
    """How many threads could each have batches of their own."""
    # A user's subclass inherits `thread_safe`, but may keep state between calls.
    safe = all(
        getattr(part, "thread_safe", False) and type(part).__module__.startswith("facesim.")
        for part in (normalizer, *models)
    )
    return max(1, studied // _FACES_EACH) if safe else 1


@dataclass(frozen=True)
class Batches:
    """Either the threads share each step of one batch, or each has a batch of its own.

    The second is quicker, as no thread waits for another, or reads what another has in its cache.
    """

    probes: int  # at most, in each
    together: int  # batches on this machine at a time

    @classmethod
    def of(
        cls, images: ImageSet, normalizer: Normalizer, models: Collection[Model], studied: int
    ) -> Self:
        most, count = most_at_once(images, models, studied), threads.count()
        if parallel.remote() or count > _most_threads(normalizer, models, studied):
            return cls(most, 1)
        return cls(max(1, most * min(count, _FULL_BATCHES) // count), count)

    def split(self, faces: list[int], views: int) -> list[list[int]]:
        """The faces of each batch. One face may have more views than a batch holds."""
        step = max(1, self.probes // views)
        if self.together > 1:
            count = self.together * max(1, -(-len(faces) // (step * self.together)))
            return [own.tolist() for own in np.array_split(faces, count) if len(own)]
        if parallel.remote():
            step = min(step, max(1, -(-len(faces) // parallel.workers())))
        elif step > threads.count():  # so that no thread waits for the last head of a batch
            step -= step % threads.count()
        return [faces[start : start + step] for start in range(0, len(faces), step)]

    def tested(
        self, test: Callable[[list[int]], Array], batches: list[list[int]]
    ) -> AbstractContextManager[Iterator[Array]]:
        """The result of each batch, in order, as soon as it is ready."""
        if self.together > 1:
            return threads.side_by_side(test, batches)
        in_order = parallel.over_faces if parallel.remote() else map
        return nullcontext(in_order(test, batches))
