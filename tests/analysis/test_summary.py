import numpy as np
from made_up_cubes import joined, made_up

import facesim
from facesim.analysis.summary import summary_table


def row(text, start):
    return next(line.split() for line in text.splitlines() if line.strip().startswith(start))


def test_rows_hold_percent_correct_by_distance():
    cube = made_up()
    cells = 100 * cube.correct.sel(model="poor")[:, 1:]
    expected = [f"{value:.1f}" for value in (*cells.mean("face").values, cells.mean())]
    assert row(summary_table(cube), "poor")[1:7] == expected


def test_the_axis_follows_the_design():
    cube = made_up()
    conditions = ["trained", "ortho", "inter", "extra", "extra", "other"]
    text = summary_table(cube.assign_coords(condition=("light", conditions)))
    assert text.splitlines()[1].split()[:4] == ["inter", "extra", "ortho", "other"]
    unknown = {name: cube[name] * np.nan for name in ("azimuth", "elevation", "distance_bin")}
    assert summary_table(cube.assign_coords(unknown)).splitlines()[1].split()[0] == "all"
    poses = joined("pose", {"left": cube, "right": cube}).assign_attrs(swept="[]")
    assert "by pose" in summary_table(poses)


def test_a_split_that_trains_on_everything_is_shown_apart():
    everything = made_up().assign_coords(trained=("light", [True] * 6))
    assert "on the trained lights" in summary_table(everything).splitlines()[0]
    both = joined("split", {"one": made_up(), "every": everything})
    first, second, _ = summary_table(both).split("\n\n")
    assert "one" in first and "every" not in first
    assert "every" in second and "nothing was left untrained" in second


def test_an_untrained_model_has_a_reason_in_place_of_a_row():
    scores = made_up().score.values.copy()
    scores[:, :, 1] = np.nan
    failed = made_up(scores=scores).assign_coords(failure=("model", ["", "needs 3 images"]))
    text = summary_table(joined("split", {"many": made_up(), "single": failed}))
    assert text.endswith("poor was not trained with split=single: it needs 3 images.")
    assert text.count("poor") == 2


def test_a_studys_table_leads_and_replaces_a_long_one():
    cube = made_up()
    assert summary_table(cube, "its own") == f"its own\n\n{summary_table(cube)}"
    many = joined("size", dict.fromkeys(range(21), cube))
    assert summary_table(many, "its own").startswith("its own\n\nEach job's results are in the")


def test_every_summary_counts_people_and_images():
    scores = made_up().score.values.copy()
    scores[0, 2:] = np.nan
    assert "Measured on 8 people and 44 images." in summary_table(made_up(scores=scores))
    small = "camera.size=16", "camera.samples=1", "faces.count=5", "lights=mpi", "jobs=1"
    cube = facesim.run(*small, "models=[correlation]", "task=identify,same_different,old_new")
    assert "Measured on 5 or 15 people and 90 or 270 images in each job." in summary_table(cube)
