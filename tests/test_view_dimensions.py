"""A new way for views to differ needs no change downstream of the table of views."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import facesim
from facesim.cli import main
from facesim.io.tables import read_table
from facesim.views.table import Views

SMALL = "camera.size=20", "camera.samples=1", "faces.count=4", "lights=mpi"


@dataclass(frozen=True)
class Depths:
    labels = ("own", "flat")
    coordinates = {"relief": np.array([1, 0.3])}  # noqa: RUF012

    def applied(self, head, face, index):
        return head.transformed(np.diag([1, 1, self.coordinates["relief"][index]]), np.zeros(3))


@pytest.fixture
def with_depths(monkeypatch):
    of = Views.of
    monkeypatch.setattr(
        Views,
        "of",
        lambda *a, **k: replace(t := of(*a, **k), states={**t.states, "relief_kind": Depths()}),
    )


@pytest.mark.parametrize("task", ["identify", "same_different"])
def test_it_becomes_a_dimension_of_the_cube_and_its_report(with_depths, task, tmp_path, capsys):
    poses = "poses=list", "poses.angles=[[0,0,0],[20,0,0]]"
    assert not main(
        ["run", *SMALL, *poses, f"task={task}", "models=[correlation]", f"out={tmp_path}"]
    )
    assert "by relief_kind" in capsys.readouterr().out
    cube = facesim.open(tmp_path)
    assert cube.score.dims == ("face", "relief_kind", "pose", "light", "model", "candidate")
    measure = "accuracy" if task == "identify" else "auc"
    assert cube.facesim.measure(measure)[measure].dims == ("model",)
    assert cube.facesim.measure(measure, "relief").relief.values.tolist() == [0.3, 1]
    assert 'name="relief_kind"' in (tmp_path / "report.html").read_text("utf-8")


def test_each_label_has_its_own_images(request, tmp_path):
    plain = facesim.render(*SMALL)
    request.getfixturevalue("with_depths")
    images, truth = facesim.render(*SMALL), facesim.ground_truth(*SMALL)
    np.testing.assert_allclose(images.sel(relief_kind="own"), plain, atol=1e-6)
    own, flat = truth.depth.std(["y", "x"]).mean("face").values
    assert flat / own == pytest.approx(0.3, rel=0.01)
    assert not main(["render", *SMALL, f"out={tmp_path}"])
    rows = read_table(tmp_path / "manifest.csv", ["file", "relief_kind", "relief"])
    assert len({row.text("file") for row in rows}) == images[..., 0, 0].size
