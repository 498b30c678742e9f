"""Work that models do in turn on one batch of probes, done once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from facesim.compute.arrays import Array

Work = Callable[[Array, Array], Array]  # of the probes and the mask

# At most one work, with its probes, mask and result, since a result is as large as the batch.
_latest: ContextVar[list[tuple[Work, Array, Array, Array]]] = ContextVar("shared_work")


@contextmanager
def sharing() -> Iterator[None]:
    """Around the models' turns at a batch."""
    token = _latest.set([])
    try:
        yield
    finally:
        _latest.reset(token)


def shared(work: Work, probes: Array, mask: Array) -> Array:
    """`work(probes, mask)`. Do not write to it, as the next model may be given it too."""
    if (result := already(work, probes, mask)) is None:
        latest = _latest.get([])
        latest.clear()
        result = work(probes, mask)
        if isinstance(probes, np.ndarray) and not probes.flags.writeable:
            latest.append((work, probes, mask, result))
    return result


def already(work: Work, probes: Array, mask: Array) -> Array | None:
    """What `shared` gave to an earlier model, if it still has that."""
    for its_work, its_probes, its_mask, result in _latest.get([]):
        if its_work is work and its_probes is probes and its_mask is mask:
            return result
    return None
