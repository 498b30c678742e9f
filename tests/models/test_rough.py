import os
import subprocess
import sys

import numpy as np
import pytest

from facesim.models.numerics.rough import RoughRows

RANDOM = np.random.default_rng(0)


def error(probes, rows, columns=slice(None)):
    """The largest, as a share of the two lengths."""
    found = RoughRows.of(rows).products(probes, columns)
    probes, rows = probes[:, columns].astype(float), rows.astype(float)
    assert found.shape == (len(probes), len(rows))
    lengths = np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(rows, axis=1))
    return (np.abs(found - probes @ rows.T) / lengths).max(initial=0)


@pytest.mark.parametrize(
    ("probes", "rows", "size"), [(1, 1, 1), (5, 33, 7), (8, 64, 256), (3, 2, 50_001), (4, 0, 9)]
)
def test_products_are_good_to_four_digits_at_any_scale(probes, rows, size):
    def drawn(count):
        scales = 10 ** RANDOM.uniform(-12, 12, (count, 1))
        return (scales * RANDOM.standard_normal((count, size))).astype(np.float32)

    assert error(drawn(probes), drawn(rows)) < 1e-4


def test_some_columns_are_as_precise_as_if_they_stood_alone():
    probes = RANDOM.standard_normal((6, 40), np.float32)
    probes[:, :3] = probes[:, 20:] = 1e6
    assert error(probes, RANDOM.standard_normal((5, 17), np.float32), slice(3, 20)) < 1e-4


def test_the_largest_numbers_and_sums_do_not_overflow():
    rows = np.array([np.eye(4096)[0], -np.eye(4096)[0], np.ones(4096), -np.ones(4096)], np.float32)
    assert error(rows, rows) < 1e-4


def test_flat_rows_err_within_their_bound():
    assert error(*np.ones((2, 1, 9216), np.float32)) < 96 / 32_000


def test_probes_of_another_length_are_refused():
    with pytest.raises(ValueError, match="length"):
        RoughRows.of(np.ones((2, 10))).products(np.ones((2, 14)))


def test_equal_rows_tie_and_zeros_give_zero():
    rows = RANDOM.standard_normal((70, 99), np.float32)
    rows[69], rows[5] = rows[0], 0
    found = RoughRows.of(rows).products(rows)
    assert np.array_equal(found[:, 69], found[:, 0])
    assert not found[5].any()
    assert not found[:, 5].any()


@pytest.mark.slow
def test_the_interpreted_kernels_give_the_same_products():
    script = (
        "import numpy as np; from facesim.models.numerics.rough import RoughRows;"
        "rows = np.random.default_rng(0).standard_normal((5, 301), np.float32);"
        "print(*RoughRows.of(rows).products(rows).ravel())"
    )
    compiled, interpreted = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": off}
        ).split()
        for off in "01"
    )
    np.testing.assert_allclose(np.array(interpreted, float), np.array(compiled, float), atol=0.01)
