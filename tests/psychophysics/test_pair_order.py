from functools import lru_cache

import numpy as np
import pytest

from facesim.psychophysics.pair_models import _BLOCK, _batches

EVERY_PAIR = np.array(np.triu_indices(300))
AT_RANDOM = np.random.default_rng(0).integers(2000, size=(2, 1700))


@pytest.mark.parametrize(("pairs", "most"), [(EVERY_PAIR, 2.5), (AT_RANDOM, 1.25)])
def test_each_pair_is_taken_once_and_a_picture_is_seldom_read_again(pairs, most):
    (firsts, seconds), see = pairs, lru_cache(2 * _BLOCK)(int)
    batches = _batches(firsts, seconds, pairs.max() + 1)
    for rows in batches:
        [first] = set(firsts[rows].tolist())
        for picture in (*seconds[rows].tolist(), first):
            see(picture)
    assert sorted(np.concatenate(batches)) == list(range(len(firsts)))
    assert see.cache_info().misses <= most * len(np.unique(pairs))
