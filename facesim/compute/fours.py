"""Four sets of lanes as one value: enough separate sums to keep a processor busy."""

from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, kernel
from facesim.compute.lanes import WIDTH, Lanes, load, splat, store

FOUR = 4 * WIDTH
Four = tuple[Lanes, Lanes, Lanes, Lanes]


@kernel
def four_zeros() -> Four:
    return splat(0), splat(0), splat(0), splat(0)


@kernel
def load_four(array: Array, at: int, gap: int) -> Four:
    """From the flat index `at`, and from three more that are `gap` apart."""
    return (
        load(array, at),
        load(array, at + gap),
        load(array, at + 2 * gap),
        load(array, at + 3 * gap),
    )


@kernel
def store_four(array: Array, at: int, gap: int, four: Four) -> None:
    store(array, at, four[0])
    store(array, at + gap, four[1])
    store(array, at + 2 * gap, four[2])
    store(array, at + 3 * gap, four[3])


@kernel
def plus(a: Four, factor: Lanes | Scalar, b: Four) -> Four:
    """a + factor × b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2], a[3] + factor * b[3]
