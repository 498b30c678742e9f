import numpy as np
import pytest

from facesim.models.numerics.highest import highest


@pytest.mark.parametrize(
    ("size", "count"), [(1, 1), (7, 7), (16, 16), (17, 16), (33, 5), (201, 16), (1003, 128)]
)
@pytest.mark.parametrize("levels", [1, 3, 10**6], ids=["all equal", "many ties", "few ties"])
def test_the_highest_scores_are_those_of_a_stable_sort(size, count, levels):
    scores = np.random.default_rng(size).integers(0, levels, (40, size)).astype(np.float32) - 1
    scores[1].sort()
    scores[2] = scores[1, ::-1]
    scores[3, 1:] = -np.inf
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    np.testing.assert_array_equal(highest(scores, count), expected)
