import numpy as np
import pytest
from numba import TypingError

from facesim.compute import lanes
from facesim.compute.jit import kernel
from facesim.compute.picking import greater


@kernel
def every_operation(a, b, out):
    x, y = lanes.load(a, 1), lanes.load(b, np.uint64(16))
    running = lanes.splat(0)
    for k in range(3):
        running += (x - k) * y / 2.0 + 1
    lanes.store(out, 0, running)
    lanes.store(out, 16, lanes.most(x, y) - 3 * lanes.least(x, 0))
    lanes.store(out, 32, lanes.root(lanes.absolute(x)) + lanes.where_greater(x, y, 1, y))
    lanes.prefetch(a, 10**9)
    return lanes.total(x), lanes.greatest(y), lanes.padded(17), greater(0.5, x)


@pytest.mark.parametrize("run", [every_operation, every_operation.py_func])
def test_lanes_do_what_numpy_does(run):
    a, b = np.random.default_rng(0).normal(size=(2, 32)).astype(np.float32)
    x, y, out = a[1:17], b[16:], np.empty((3, 16), np.float32)
    bits = sum(2**k for k in range(16) if x[k] < 0.5)
    assert run(a, b.reshape(2, 16), out) == pytest.approx((x.sum(), y.max(), 32, bits), abs=1e-5)
    expected = [
        1.5 * (x - 1) * y + 3,
        np.maximum(x, y) - 3 * np.minimum(x, 0),
        np.sqrt(abs(x)) + np.where(x > y, 1, y),
    ]
    np.testing.assert_allclose(out, expected, atol=1e-5)


@pytest.mark.parametrize("wrong", [np.zeros(32), np.zeros(64, np.float32)[::2]])
def test_an_array_of_another_layout_is_refused_and_not_misread(wrong):
    with pytest.raises(TypingError):
        every_operation(wrong, np.zeros(32, np.float32), np.zeros(48, np.float32))


@kernel
def in_doubles(a):
    out = lanes.zeros(1, 16, np.float64)
    lanes.store(out, 0, lanes.most(lanes.root(lanes.load(a, 0)) - 1, 0) * 0.1)
    return out, lanes.total(lanes.load(out, 0))


@pytest.mark.parametrize("run", [in_doubles, in_doubles.py_func])
def test_lanes_of_float64_keep_their_precision(run):
    a = 1 + np.arange(-8, 8) * 1e-9
    (out, total), expected = run(a), np.maximum(np.sqrt(a) - 1, 0) * 0.1
    np.testing.assert_allclose([*out[0], total], [*expected, expected.sum()], rtol=1e-12)
    assert out.ctypes.data % 64 == 0
