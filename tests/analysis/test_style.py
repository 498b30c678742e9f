from itertools import combinations

import numpy as np
import pytest
from skimage.color import rgb2lab

from facesim.analysis import style
from facesim.analysis.plots import projection as sphere
from facesim.analysis.plots.grid import Axis
from facesim.analysis.plots.panels import colors_of
from facesim.lights.harvard import Harvard


def test_any_two_of_21_looks_differ_in_two_ways():
    for a, b in combinations(map(style.look, range(21)), 2):
        assert (a.color != b.color) + (a.marker != b.marker) + (a.dashes != b.dashes) >= 2


@pytest.mark.parametrize("ramp", [style.ACCURACY, style.DENSITY])
def test_ramps_can_be_read_by_lightness_alone(ramp):
    shades = colors_of(Axis("", (0, 1), {}), ramp).to_rgba(np.linspace(0, 1, 12))
    steps = np.diff(rgb2lab(shades[:, :3])[:, 0])
    assert (steps > 1).all() or (steps < -1).all()


def test_a_tile_has_the_area_of_its_patch_of_the_sphere():
    directions = tuple(map(tuple, Harvard().lights(0).angles.tolist()))
    x, y = sphere.tiles(directions)[directions.index((30, 30))].T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    steradians = np.radians(15) * (np.sin(np.radians(37.5)) - np.sin(np.radians(22.5)))
    assert area / (np.pi * 90**2) == pytest.approx(steradians / (2 * np.pi), rel=0.03)
