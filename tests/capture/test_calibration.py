"""`facesim calibrate` and `experiment=validity`, on pictures whose capture is known."""

import numpy as np
import pytest
import yaml

import facesim
from facesim.analysis.tables import printed
from facesim.cli import main
from facesim.errors import InputError
from facesim.jobs.settings import settings_from
from facesim.studies import validity

FEW = "lights=list", "lights.directions=[[0,0],[10,0],[0,10],[45,0],[-70,10],[100,0]]"


def photographed(folder, *overrides):
    keys = "export.bits=32", "export.exposure=1", "jobs=1", f"out={folder}"
    assert main(["render", *keys, *overrides]) == 0
    return "faces=photos", f"faces.path={folder}"


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "photographs"
    keys = "faces.count=6", "camera.size=32", "seed=9", "capture=photographic"
    return photographed(folder, *keys, *FEW)


@pytest.mark.slow
def test_a_known_capture_is_recovered_from_other_heads(tmp_path):
    known = {
        "gloss": 0.03,
        "fill": 0.15,
        "fill_focus": 2,
        "fill_azimuth": -45,
        "bounces": 1,
        "seat_back": 0.12,
        "metered": 0.3,
        "blur": 1.0,
        "shot_noise": 0.012,
        "sway": 0.3,
    }
    keys = [f"capture.{key}={value}" for key, value in known.items()]
    source = photographed(tmp_path / "set", "faces.count=10", "lights=yaleb", "seed=9", *keys)
    file = tmp_path / "lab/capture/mine.yaml"
    assert main(["calibrate", *source, f"out={file}"]) == 0
    found = vars(settings_from(["capture=mine"], str(tmp_path / "lab")).capture)
    for key in "fill", "fill_azimuth", "seat_back", "metered", "blur", "shot_noise", "sway":
        assert found[key] == pytest.approx(known[key], rel=0.3), key
    assert found["lamp_gain"] < 0.02 and found["warp"] < 0.1 and found["relief"] < 0.06


@pytest.mark.slow
def test_given_keys_are_held_and_nothing_is_overwritten(photographs, tmp_path, capsys):
    from facesim.calibration.fit import RANGES

    held = {key: own.guess for key, own in RANGES.items() if key not in ("fill", "relief")}
    file = tmp_path / "capture/mine.yaml"
    command = ["calibrate", *photographs, *(f"capture.{k}={v}" for k, v in held.items())]
    assert main([*command, f"out={file}", "jobs=1"]) == 0
    written = yaml.safe_load(file.read_text("utf-8"))
    assert written["blur"] == held["blur"] and 0.02 < written["fill"] < 0.1
    assert "so typical: relief" in file.read_text("utf-8") and file.with_suffix(".png").exists()
    for out, words in (file, "exists"), (tmp_path / "mine.yaml", "a folder called capture"):
        assert main([*command, f"out={out}"]) == 2
        assert words in capsys.readouterr().err
    assert main(["calibrate", f"out={file.with_stem('new')}"]) == 2
    assert "needs photographs" in capsys.readouterr().err


@pytest.mark.slow
def test_validity_sets_as_many_heads_beside_the_people(photographs):
    cube = facesim.run("experiment=validity", *photographs, "models=[correlation]", "seed=0,1")
    alone = facesim.run(*photographs, "models=[correlation]")
    errors = validity.errors(cube).sel(model="correlation")
    wanted = 1 - alone.correct.squeeze("model").groupby("subset").mean(...).sel(subset=[3, 4, 5])
    assert errors.sel(shown="photographs").values == pytest.approx(wanted.values)
    assert (
        cube.correct.notnull().any(["light", "model"]).sum("face").values.tolist() == [[6, 6]] * 2
    )
    assert f"The gap is {100 * abs(validity.gaps(cube)).mean():.1f} points" in printed(
        validity.tables(cube)
    )
    assert list(validity.figures(cube)) == ["validity"]

    # If one of six people is always misnamed, one half errs on a third and the other never.
    own = cube.face == cube.candidate
    rigged = cube.assign(score=0 * cube.score + own * (1 - 2 * (cube.face == "f000")))
    assert validity.floor(rigged).values == pytest.approx(1 / 3)
    assert np.all(validity.floor(cube.assign(score=0 * cube.score + own)) == 0)


def test_validity_needs_photographs():
    with pytest.raises(InputError, match="need photographs"):
        facesim.run("experiment=validity")
