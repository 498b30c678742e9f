"""`distance_bin` holds what its heading says."""

from pathlib import Path

import numpy as np
import pytest

import facesim
from facesim.analysis.summary import summary_table

SMALL = "camera.size=16", "camera.samples=1", "faces.count=2", "jobs=1"
ONE = "models=[correlation]"
TRUE, FLAT = "angle to the nearest trained light", "azimuth–elevation distance"


def heading(cube):
    return summary_table(cube).splitlines()[0]


def axis_title(figure):
    from matplotlib import pyplot

    pyplot.close(figure)
    return figure.texts[0].get_text().lower()


def test_the_true_angle_is_binned_except_on_the_thesis_grids():
    cube = facesim.run(*SMALL, ONE, "lights=sphere,harvard,mpi")
    for lights, name, words, step in [
        ("sphere", "distance", TRUE, 15),
        ("harvard", "grid_distance", FLAT, 15),
        ("mpi", "grid_distance", FLAT, 10),
    ]:
        own = cube.sel(lights=lights)
        exact = own[name].clip(step, 75 if lights == "harvard" else 180).where(~own.trained)
        assert abs(own.distance_bin - exact).max() <= step / 2
        assert words in heading(own) and words in axis_title(own.facesim.plot.curves())
    assert words in axis_title(own.facesim.plot.heatmap("distance_bin", "model"))
    assert "Euclidean on the thesis's grids, else the true angle" in heading(cube)


@pytest.mark.slow
@pytest.mark.parametrize(("lights", "words"), [("lights=mpi", FLAT), ("lights=yaleb", TRUE)])
def test_a_database_read_back_keeps_its_kind_of_distance(tmp_path, lights, words):
    from facesim.cli import main

    main(["render", *SMALL[:3], lights, f"out={tmp_path / 'db'}"])
    back = facesim.run("faces=photos", f"faces.path={tmp_path / 'db'}", SMALL[0], ONE)
    direct = facesim.run(*SMALL, ONE, lights)
    np.testing.assert_array_equal(back.distance_bin.sel(light=direct.light), direct.distance_bin)
    assert words in heading(back)


def test_a_cube_of_format_1_is_headed_for_what_it_holds():
    assert FLAT in heading(facesim.open(Path(__file__).parents[1] / "fixtures/cube_v1"))
