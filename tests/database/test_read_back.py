"""What is true of a set of pictures stays true, and is said, at every later stage."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import facesim
from facesim import InputError
from facesim.cli import main

LIGHTS = "lights=list", "lights.directions=[[0,0],[20,0],[0,25],[-20,-10],[50,20],[-40,40]]"
SMALL = "camera.size=24", "faces.count=3", *LIGHTS


def render(folder, *overrides):
    assert main(["render", *overrides, f"out={folder}"]) == 0
    return "faces=photos", f"faces.path={folder}"


def edit(folder, change):
    file = folder / "database.json"
    description = json.loads(file.read_text())
    change(description)
    file.write_text(json.dumps(description))


def as_the_first_release_wrote_it(description):
    for field in ("linear", "inverted", "left_out"):
        del description[field]


@pytest.fixture
def people(tmp_path):
    random = np.random.default_rng(0)
    for person, shot in np.ndindex(3, 4):
        (tmp_path / f"people/s{person}").mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(random.integers(0, 200, (16, 16), np.uint8))
        picture.save(tmp_path / f"people/s{person}/{shot}.png")
    return "faces=photos", f"faces.path={tmp_path / 'people'}", "camera.size=16"


@pytest.mark.parametrize("old", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize(
    "keys", [["camera.two_tone=true"], ["camera.luminance=0.2", "camera.contrast=0.4"]]
)
def test_a_database_that_is_not_linear_says_so_when_read_back(tmp_path, keys, old):
    source = render(tmp_path / "a", *SMALL, *keys)
    if old:
        edit(tmp_path / "a", as_the_first_release_wrote_it)
    for stored in (source, render(tmp_path / "copy", *source)):
        cube = facesim.run(*stored, "models=[correlation,subspace]")
        assert "needs linear images" in cube.failure.sel(model="subspace").item()


@pytest.mark.slow
@pytest.mark.parametrize("old", [False, True])
def test_models_are_told_that_a_database_is_upside_down(tmp_path, old):
    model = "models=[cone_cast]", "models.cone_cast.known_lights=true"
    direct = facesim.run(*SMALL, "camera.inverted=true", *model)
    inverted = render(tmp_path / "a", *SMALL, "camera.inverted=true", "export.bits=32")
    if old:
        edit(tmp_path / "a", as_the_first_release_wrote_it)
    turned = *render(tmp_path / "b", *SMALL, "export.bits=32"), "camera.inverted=true"
    for source in (inverted, turned):
        assert np.allclose(facesim.run(*source, *model).score, direct.score, atol=1e-4)


def test_an_old_database_is_not_trained_on_its_many_lamp_condition(tmp_path):
    both = "lights.conditions={both:[{direction:[-75,0]},{direction:[75,0]}]}"
    source = render(tmp_path, *SMALL, "lights.directions=[[10,0],[60,0],[0,70]]", both)
    cubes = [facesim.run(*source, "models=[correlation]")]

    def train_on_both(description):
        for light, trained in zip(description["lights"], [True, False, False, True], strict=True):
            light["trained"] = trained

    edit(tmp_path, train_on_both)
    cubes.append(facesim.run(*source, "models=[correlation]"))
    assert [cube.trained.values.tolist() for cube in cubes] == [[True, True, False, False]] * 2


@pytest.mark.slow
def test_copies_are_named_in_the_cube_the_summary_the_report_and_a_database(
    people, tmp_path, capsys
):
    shutil.copy(tmp_path / "people/s1/0.png", tmp_path / "people/s1/9.png")
    said = "Left out (a copy of another picture of the person): s1/9.png."
    sweep = "-m", "faces.count=2,3", "models=[correlation]", f"out={tmp_path / 'run'}"
    assert main(["run", *people, *sweep]) == 0
    assert said in capsys.readouterr().out
    assert said in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert [*json.loads(facesim.open(tmp_path / "run").left_out).values()] == [["s1/9.png"]]
    stored = render(tmp_path / "database", *people)
    assert said in capsys.readouterr().out
    with pytest.warns(UserWarning, match="s1/9.png"):
        facesim.render(*stored)
    with pytest.warns(UserWarning, match="s1/9.png"):
        facesim.run(*people, "models=[correlation]")


@pytest.mark.parametrize(
    "setting",
    [
        "lights=harvard",
        "poses=frontal",
        "renderer=native",
        "camera.samples=2",
        "camera.samples=4",
        "camera.pivot=70",
        "camera.distance=500",
        "camera.jitter=1",
        "camera.depth=-1",
    ],
)
def test_a_setting_that_photographs_cannot_honour_is_refused(people, setting):
    with pytest.raises(InputError, match=f"{setting.partition('=')[0]} cannot be set"):
        facesim.render(*people, setting)


@pytest.mark.slow
def test_a_databases_own_optics_may_be_repeated_but_not_changed(tmp_path):
    source = render(tmp_path, *SMALL, "camera.distance=500", "camera.pivot=30")
    same = facesim.render(*source, "camera.distance=500", "camera.pivot=30", *LIGHTS)
    assert same.equals(facesim.render(*source))
    with pytest.raises(InputError, match=r"camera\.distance cannot be set"):
        facesim.render(*source, "camera.distance=null")


def test_choosing_the_oval_camera_gives_crops_the_oval(people):
    assert facesim.render(*people).values[..., 0, :].any()
    assert not facesim.render(*people, "camera=face").values[..., 0, 0].any()


@pytest.mark.parametrize(
    "keys",
    [
        ["camera.color=true", "camera.luminance=0.5"],
        ["camera.color=true", "camera.luminance=0.5", "export.bits=32"],
        ["lights.intensity=8", "camera.bits=8"],
    ],
)
def test_pixels_that_an_earlier_stage_held_at_white_count_as_clipped(tmp_path, capsys, keys):
    scene = *SMALL, "camera.samples=1", *keys
    render(tmp_path, *scene)
    images = facesim.render(*(key for key in scene if not key.startswith("export")))
    white = (images.values.reshape(18, 24 * 24, -1).max(-1) > 0.9955).sum(1)
    assert white.sum() > 100
    assert pd.read_csv(tmp_path / "manifest.csv").clipped.tolist() == white.tolist()
    assert f" {white.sum():,} pixels clipped" in capsys.readouterr().out
