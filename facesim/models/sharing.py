"""Work that models do in turn on one batch of probes, done once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from facesim.compute.arrays import Array

Work = Callable[[Array, Array], Array]  # of the probes and the mask

# The latest result is kept with its two arguments, so that no other array can take their ids.
_done: ContextVar[dict[tuple[Work, int, int], tuple[Array, ...]]] = ContextVar("shared_work")


@contextmanager
def sharing() -> Iterator[None]:
    """Around the models' turns at a batch."""
    token = _done.set({})
    try:
        yield
    finally:
        _done.reset(token)


def shared(work: Work, probes: Array, mask: Array) -> Array:
    """`work(probes, mask)`. Do not write to it, as the next model may be given it too."""
    if (result := already(work, probes, mask)) is None:
        done = _done.get({})
        done.clear()  # one result is as large as the batch
        result = work(probes, mask)
        if isinstance(probes, np.ndarray) and not probes.flags.writeable:
            done[work, id(probes), id(mask)] = result, probes, mask
    return result


def already(work: Work, probes: Array, mask: Array) -> Array | None:
    """What `shared` gave to an earlier model, if it still has that."""
    found = _done.get({}).get((work, id(probes), id(mask)))
    return None if found is None else found[0]
