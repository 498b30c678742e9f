import json
import shutil
from pathlib import Path

import h5netcdf
import numpy as np
import pytest
import xarray as xr

import facesim
from facesim.cli import main
from facesim.cube import store

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "cube_v1" / "cube.nc"
LONG = "eigenfaces_under_a_label_far_longer_than_any_packaged_one"


def test_a_version_1_cube_opens_whole_with_and_without_facesim():
    cube, plain = facesim.open(VERSION_1), xr.load_dataset(VERSION_1)
    xr.testing.assert_identical(cube, plain)
    sizes = {"face": 3, "light": 5, "model": 2, "candidate": 3, "split_train": 2, "seed": 2}
    assert cube.sizes == sizes
    assert set(cube.data_vars) == {"correct", "true_rank", "margin", "predicted", "score"}
    assert cube.model.values.tolist() == ["subspace", LONG]
    assert cube.trained.dtype == bool
    assert cube.trained.sum("light").values.tolist() == [1, 3]
    assert (cube.failure != "").values.tolist() == [[True, False], [False, False]]
    assert (cube.score.isnull() == (cube.failure != "")).all()
    assert json.loads(cube.attrs["config"])["camera"]["size"] == 24


def test_the_accessor_and_the_report_work_on_a_version_1_cube(tmp_path):
    cube = facesim.open(VERSION_1)
    right = cube.score.fillna(-np.inf).idxmax("candidate") == cube.face
    by_hand = right.where(~cube.trained & (cube.failure == "")).mean(["face", "light", "seed"])
    found = cube.facesim.accuracy()
    np.testing.assert_allclose(found.accuracy, by_hand)
    assert found.people.values.tolist() == [[0, 6], [6, 6]]
    assert found.probes.values.tolist() == [[0, 12], [24, 12]]
    shutil.copy(VERSION_1, tmp_path)
    assert not main(["report", str(tmp_path)])
    assert LONG in (tmp_path / "report.html").read_text("utf-8")


def test_a_changed_number_is_noticed(tmp_path):
    cube = facesim.open(VERSION_1)
    cube["margin"][:] = 1.2345
    store.save(cube, file := tmp_path / "cube.nc")
    number, other = (np.array(x, cube.margin.dtype).tobytes() for x in (1.2345, 9))
    file.write_bytes(file.read_bytes().replace(number, other, 1))
    with pytest.raises(facesim.InputError, match="damaged"):
        facesim.open(file)


@pytest.mark.parametrize("name", ["config", "swept", "jobs"])
def test_a_damaged_attribute_is_named(tmp_path, name):
    facesim.open(VERSION_1).assign_attrs({name: "[1"}).to_netcdf(tmp_path / "cube.nc")
    with pytest.raises(facesim.InputError, match=f"`{name}` cannot be read"):
        facesim.open(tmp_path)


@pytest.mark.parametrize(("ours", "message"), [(False, "not written by"), (True, "of memory")])
def test_a_vast_file_is_refused_unread(tmp_path, ours, message):
    with h5netcdf.File(tmp_path / "cube.nc", "w") as file:
        file.dimensions = {"x": 10**13}
        file.create_variable("x", ("x",), float, chunks=(10**6,))
        file.attrs.update(store.provenance({}) if ours else {})
    with pytest.raises(facesim.InputError, match=message):
        facesim.open(tmp_path)


def test_a_version_1_sweep_is_gathered_from_its_jobs_and_reported(tmp_path):
    folder = shutil.copytree(VERSION_1.parents[1] / "sweep_v1", tmp_path / "sweep")
    found = facesim.open(folder).facesim.detection().sel(model="correlation")
    assert found.task.values.tolist() == ["same_different", "old_new"]
    assert found.hit_rate.values.tolist() == [0.375, 0.25]
    assert found.distractor_trials.values.tolist() == [16, 4]
    assert not main(["report", str(folder)])
    assert 'id="failures"' in (folder / "report.html").read_text("utf-8")
