"""The built-in heads against the half of the London Set that they were not calibrated on."""

import numpy as np
import pandas as pd
import pytest

from tests.conftest import unpack
from tools import compare_heads, portraits

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def groups(real_data, tmp_path_factory):
    folder = unpack(real_data / "london.tar.xz", tmp_path_factory) / "london"
    table = portraits.people(folder, "test")
    heads = portraits.lookalikes(table, seed=7)
    return portraits.photographed(folder, table), [portraits.rendered(head) for head in heads]


def test_proportions_are_within_the_spread_of_real_ones(groups):
    real, ours = (pd.DataFrame(map(compare_heads.proportions, group)) for group in groups)
    assert (abs(ours.mean() - real.mean()) < real.std()).all()


def test_each_part_has_a_real_contrast_with_the_cheek(groups):
    real, ours = (pd.DataFrame(map(compare_heads.colours, group)) for group in groups)
    assert (abs(ours.mean() - real.mean()) < real.std()).all()
    np.testing.assert_allclose(*map(compare_heads.eye_contrast, (ours, real)), rtol=0.3)


def test_people_differ_in_their_markings_about_as_real_ones_do(groups):
    real, ours = (compare_heads.markings(compare_heads.shape_free(group)) for group in groups)
    assert ours == pytest.approx(real, rel=0.3)
