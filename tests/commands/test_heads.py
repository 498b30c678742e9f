import numpy as np
import pandas as pd
import pytest
import trimesh

from facesim.cli import main
from facesim.faces.builtin import Builtin
from facesim.io.srgb import linear_from_srgb


def test_another_library_reads_back_the_same_head(tmp_path):
    assert main(["heads", f"out={tmp_path}", "faces.count=2", "seed=3"]) == 0
    heads = Builtin(count=2).heads(3)
    head, read = heads.mesh(1), trimesh.load_mesh(tmp_path / "f001.obj", process=False)
    np.testing.assert_allclose(read.triangles, head.vertices[head.triangles], atol=1e-4)
    np.testing.assert_allclose(read.visual.uv[read.faces], head.uv, atol=1e-6)
    texture = linear_from_srgb(np.asarray(read.visual.material.image) / 255)
    np.testing.assert_allclose(texture, head.texture, atol=0.005)
    marks = pd.read_csv(tmp_path / "f001.csv", index_col="name")
    np.testing.assert_allclose(
        marks.loc["chin", ["x", "y", "z"]], head.landmarks["chin"], atol=1e-4
    )
    table = pd.read_csv(tmp_path / "attributes.csv", index_col="face")
    assert table.age["f001"] == pytest.approx(heads.attributes["age"][1])


def test_a_plain_head_is_written_with_vertex_colours(tmp_path):
    assert main(["heads", f"out={tmp_path}", "faces.count=1", "faces.albedo=0.216"]) == 0
    assert (trimesh.load_mesh(tmp_path / "f000.obj").visual.vertex_colors[:, :3] == 128).all()


def test_nothing_is_overwritten_or_ignored(tmp_path, capsys):
    (tmp_path / "f000.obj").write_text("mine")
    assert main(["heads", f"out={tmp_path}"]) == 2
    assert main(["heads", f"out={tmp_path / 'new'}", "camera.size=64"]) == 2
    assert "camera.size=64 has no effect" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
