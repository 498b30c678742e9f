"""The filters under the normalizers, beside SciPy's."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d, uniform_filter

from facesim.compute import imaging
from facesim.normalizers.local import LocalNormal


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("shape", [(3, 2), (20, 64), (9, 131)])
def test_a_separable_filter_is_scipys(shape, mirrored):
    random = np.random.default_rng(0)
    images, gain = random.random((2, *shape), np.float32), random.random(shape, np.float32)
    down, across = np.array([1, 0, 2, 3, -1]), random.random(9)
    mode = "mirror" if mirrored else "constant"
    expected = correlate1d(correlate1d(images, down, 1, mode=mode), across, 2, mode=mode) * gain
    found = imaging.filtered(images, down, across, mirrored, gain)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("side", [3, 7, 9, 27, 81])
def test_local_normal_is_its_formula_and_leaves_black_at_zero(side):
    image = np.random.default_rng(0).random((90, 70), np.float32) ** 12
    image[25:] = 0
    light, mask = image / image.mean(dtype=float), np.ones(image.shape, bool)
    count, total, squares = (uniform_filter(light**k, side, mode="constant") for k in range(3))
    spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    (found,) = LocalNormal(window=side).fit(image[None], mask, 1.0)(image[None])
    np.testing.assert_allclose(found, (light - total / count) / (spread + 0.01), atol=1e-3)
    assert not found[25 + side // 2 :].any()
