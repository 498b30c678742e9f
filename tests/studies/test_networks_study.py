from itertools import product

import pytest

import facesim
from facesim.analysis.tables import printed
from facesim.config.compose import Composer
from facesim.cube.record import EXAMPLES
from facesim.jobs.plan import expanded
from facesim.studies import study_of
from facesim.tasks.identify import Identify


@pytest.mark.networks
def test_the_experiment_tabulates_every_layer_under_both_captures():
    few = "lights=list", "lights.directions=[[0,0],[9,0],[0,9],[40,0],[-70,10]]"
    cube = facesim.run("experiment=networks", "faces.count=3", "camera.size=48", *few)
    assert cube["capture"].values.tolist() == ["ideal", "photographic"]
    assert cube.sizes["model"] == 13
    assert (cube["failure"] == "").all()
    errors, eer, variance, decoding = printed(study_of(cube).tables(cube)).split("\n\n")
    for table in errors, eer, variance, decoding:
        assert table.count("resnet18.layer2") == table.count("dinov2.output") == 2
    assert "class_prior" in eer
    assert "class_prior" not in variance


def test_given_photographs_it_shows_them_beside_renders():
    for faces, shown in ("builtin", [None]), ("yaleb", ["photographs", "renders"]):
        points, *_ = expanded(["experiment=networks", f"faces={faces}"], Composer(), True)
        found = {(point["capture"], point.get("shown")) for point in points}
        assert found == set(product(["ideal", "photographic"], shown))


def test_photographs_are_scored_once_for_all_the_captures(yale_path, tmp_path, monkeypatch):
    scored, evaluate = [], Identify.evaluate
    monkeypatch.setattr(Identify, "evaluate", lambda *run: scored.append(1) or evaluate(*run))
    monkeypatch.setattr("facesim.report.page.write_report", lambda cube, folder: None)
    keys = "faces=yaleb", f"faces.path={yale_path}", "faces.count=2", "camera.size=16"
    keys += "shown=photographs", "capture=ideal,photographic", "models=[correlation]"
    cube = facesim.run(*keys, "hydra/launcher=basic", f"out={tmp_path}")
    assert len(scored) == 1
    assert cube["margin"].isel(capture=0).variable.equals(cube["margin"].isel(capture=1).variable)
    (tmp_path / "cube.nc").unlink()
    assert facesim.open(tmp_path)["margin"].equals(cube["margin"])
    assert len(list(tmp_path.glob(f"jobs/*/{EXAMPLES}"))) == 2
