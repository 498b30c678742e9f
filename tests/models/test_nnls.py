import numpy as np
import pytest
from scipy.optimize import nnls

from facesim.models.numerics.eigen import gram_of
from facesim.models.numerics.linear import unit_rows
from facesim.models.numerics.nnls import nearest_in_cone

RANDOM = np.random.default_rng(0)
RAYS = {
    "many active": RANDOM.normal(size=(130, 200)),
    "nearly parallel": 1 + 0.01 * RANDOM.random((70, 200)),
    "of rank 3": RANDOM.random((64, 3)) @ RANDOM.random((3, 200)),
    "more than pixels": RANDOM.normal(size=(40, 12)),
    "repeated, faint and black": np.tile(RANDOM.random((4, 200)) * np.c_[[1, 2, 1e-4, 0]], (3, 1)),
}


@pytest.mark.parametrize("name", RAYS)
@pytest.mark.parametrize(("dtype", "within"), [(np.float32, 3e-6), (np.float64, 1e-9)])
def test_the_nearest_point_is_scipys(name, dtype, within):
    rays, random = RAYS[name], np.random.default_rng(1)
    inside = random.random((12, len(rays))) ** 4 @ rays
    rows = unit_rows(unit_rows(inside) + random.normal(size=inside.shape) * np.c_[:12] / 100)
    energy, weights = nearest_in_cone(gram_of(rays), (rows @ rays.T).astype(dtype))
    expected = [nnls(rays.T, row)[1] ** 2 for row in rows]
    np.testing.assert_allclose(1 - energy, expected, atol=within)
    np.testing.assert_allclose(((weights @ rays - rows) ** 2).sum(1), expected, atol=3e-6)
    assert weights.min() >= 0
