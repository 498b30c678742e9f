import numpy as np
import pytest
from numba import TypingError

from facesim.compute import lanes, picking
from facesim.compute.jit import kernel


@kernel
def every_operation(table, indices, out, listed):
    x = lanes.load(table, 0)
    positive = picking.greater(x, 0)
    lanes.store(out, 0, picking.where(positive, lanes.floor(x), picking.places()))
    picking.store_where(out, 16, x, positive & picking.leading(11))
    lanes.store(out, 32, picking.load_where(table, 3, positive))
    lanes.store(out, 48, picking.gather(table, 2, indices, 1))
    for k, column in enumerate(picking.gather_four(table, 1, 5, indices, 1)):
        lanes.store(out, 64 + 16 * k, column)
    picking.store_indices(listed, 0, picking.places() * 2.5)
    return picking.append(listed, 16, 2**30, picking.flagged(x, 2**31))  # the sign's bit


@pytest.mark.parametrize("run", [every_operation, every_operation.py_func])
def test_picking_does_what_numpy_does(run):
    random = np.random.default_rng(0)
    table = random.normal(0, 3, (20, 5)).astype(np.float32)
    indices = random.integers(0, 20, 17).astype(np.uint32)
    out, listed = np.full((8, 16), 7, np.float32), np.zeros(32, np.uint32)
    count = run(table, indices, out, listed)
    flat, places = table.ravel(), np.arange(16)
    x = flat[:16]
    expected = [
        np.where(x > 0, np.floor(x), places),
        np.where((x > 0) & (places < 11), x, 7),
        np.where(x > 0, flat[3:19], 0),
        flat[2 + indices[1:]],
        *table[indices[1:], 1:].T,
    ]
    np.testing.assert_array_equal(out, expected)
    assert listed[:count].tolist() == [*(places * 5 // 2), *(2**30 + np.flatnonzero(x < 0))]


def test_indices_of_another_type_are_refused_and_not_misread():
    floats = np.zeros(128, np.float32)
    with pytest.raises(TypingError):
        every_operation(floats, np.zeros(17, np.int64), floats, np.zeros(32, np.uint32))


@pytest.mark.parametrize("shape", [(0,), (3, 0), (5,), (4, 48)])
def test_an_aligned_array_has_its_shape_and_starts_on_a_cache_line(shape):
    array = lanes.aligned(*shape)
    assert array.shape == shape
    assert not array.size or array.ctypes.data % 64 == 0
