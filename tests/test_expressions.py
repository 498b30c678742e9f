import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import facesim
from facesim.cli import main
from facesim.errors import InputError
from facesim.faces.builtin import Builtin, builtin_rig
from facesim.faces.morphable.ict import Ict
from facesim.views.expressions import BASIC, UNITS, Listed
from tests.conftest import unpack
from tools import check_expressions

LIGHTS = "lights=list", "lights.directions=[[0,0],[30,15],[-45,0]]"
SMALL = "faces.count=3", "camera.size=32", "jobs=1", *LIGHTS
THREE = "expressions=list", "expressions.names=[neutral,happy,AU4]"
LEARN = "models=[correlation]", "split=list", "split.train=[[0,0]]"


def heads_with(source, *names, **keys):
    heads = source.heads(0)
    own, neutral = Listed(names, **keys).states(heads.rig)["expression"], heads.mesh(0)
    return neutral, *(own.applied(neutral, 0, k) for k in range(len(own.labels)))


@pytest.fixture(scope="module")
def ict_with_expressions(real_data, tmp_path_factory):
    kit = unpack(real_data / "ict-facekit.tar.xz", tmp_path_factory) / "ict-facekit"
    for file in unpack(real_data / "ict-expressions.tar.xz", tmp_path_factory).rglob("*.obj"):
        file.replace(kit / "FaceXModel" / file.name)
    return Ict(count=1, path=str(kit))


@pytest.fixture(params=["builtin", pytest.param("ict", marks=pytest.mark.slow)])
def source(request):
    return (
        Builtin(count=1)
        if request.param == "builtin"
        else request.getfixturevalue("ict_with_expressions")
    )


def test_landmarks_follow_the_face_and_the_skull_stays_put(source):
    names = "mouthSmileLeft", "jawOpen", "jawLeft", "angry"
    neutral, smirk, opened, left, glare = heads_with(source, *names)

    def moved(head, name):
        return head.landmarks[name] - neutral.landmarks[name]

    assert moved(smirk, "mouth_left")[1] > 4 + moved(smirk, "mouth_right")[1]
    assert moved(opened, "chin")[1] < -12
    assert moved(left, "chin")[0] > 3
    for head in (smirk, opened, glare):
        np.testing.assert_allclose(
            head.vertices[:, 1].max(), neutral.vertices[:, 1].max(), atol=0.3
        )
        assert head.texture is neutral.texture


def test_every_unit_moves_its_own_side(source):
    rig, shape = source.rig(), np.zeros(source.model().modes, np.float32)
    rest = rig.head(shape, {"jawOpen": 0.0}).vertices
    for unit in UNITS:
        travel = np.linalg.norm(rig.head(shape, {unit: 1.0}).vertices - rest, axis=1)
        assert 1 < travel.max() < 60, unit
        if unit.endswith(("Left", "Right")) and unit.split("Left")[0].split("Right")[0] not in (
            "jaw",
            "mouth",
        ):
            assert (travel @ rest[:, 0] > 0) == unit.endswith("Left"), unit


def test_intensity_0_is_neutral_and_a_little_changes_little():
    levels = "expressions.names=[neutral,happy]", "expressions.intensity=[0,0.01,0.5,1]"
    images, plain = facesim.render(*SMALL, "expressions=list", *levels), facesim.render(*SMALL)
    assert images.intensity.values.tolist() == [0, 0, 0.01, 0.5, 1]
    for label in ("neutral", "happy_000"):
        np.testing.assert_array_equal(images.sel(expression=label), plain)
    change = abs(images - plain.variable).mean(["face", "light", "y", "x"]).values
    assert change[2] < 0.05 * change[4] and change[3] < change[4]


def test_an_open_mouth_shows_teeth():
    view = "faces.count=1", "camera.color=true", "lights=list", "lights.directions=[[0,0]]"
    images = facesim.render(*view, *THREE).squeeze().isel(y=slice(85, 120), x=slice(45, 83))
    brightest = images.isel(channel=2).max(["y", "x"])
    assert brightest.sel(expression="happy") > 0.35 > brightest.sel(expression="AU4")


def test_neutral_keeps_the_noise_of_a_run_without_expressions():
    noisy = *SMALL, "camera.noise=0.1"
    images = facesim.render(*noisy, *THREE)
    np.testing.assert_array_equal(images.sel(expression="neutral"), facesim.render(*noisy))
    assert (images.sel(expression="AU4") != images.sel(expression="neutral"))[..., 28, 16].all()


def test_the_cache_tells_two_mixes_of_one_name_apart():
    own = *SMALL, "expressions=list", "expressions.names=[mine]"
    first, second = (
        facesim.render(*own, f"expressions.mixes={{mine:{{AU26:{w}}}}}") for w in (0.2, 0.6)
    )
    assert not np.array_equal(first, second)


def test_a_database_reads_back_to_the_same_cube(tmp_path):
    assert not main(["render", *SMALL, *THREE, "export.bits=32", f"out={tmp_path}"])
    assert json.loads((tmp_path / "database.json").read_text())["format_version"] == 2
    task = *LEARN, "split.expressions=[neutral]"
    rendered = facesim.run(*SMALL, *THREE, *task)
    stored = facesim.run("faces=photos", f"faces.path={tmp_path}", *task)
    assert rendered.correct.dims == ("face", "expression", "light", "model")
    assert rendered.trained.any("light").values.tolist() == [True, False, False]
    xr.testing.assert_allclose(stored.score, rendered.score, atol=1e-4)


def test_a_sweep_may_mix_jobs_with_and_without_expressions():
    cube = facesim.run("-m", *SMALL, *LEARN, "expressions=neutral,list")
    assert cube.emotion.dims == ("expression",)
    ran = cube.correct.notnull().any(["face", "light", "model"])
    assert ran.sel(expressions="list").all()
    assert ran.expression[ran.sel(expressions="neutral")].values.tolist() == ["neutral"]


def test_photographs_take_an_expression_column(tmp_path):
    random, rows = np.random.default_rng(0), ["file,face,expression"]
    for face in "ab":
        picture = random.integers(0, 200, (32, 32), np.uint8)
        for k, expression in enumerate(("smiling", "neutral")):
            Image.fromarray(picture + np.uint8(k)).save(tmp_path / f"{face}{k}.png")
            rows.append(f"{face}{k}.png,{face},{expression}")
            picture[:12] = random.integers(0, 200, (12, 32))
    (tmp_path / "table.csv").write_text("\n".join(rows))
    photos = "faces=photos", f"faces.path={tmp_path}", "camera.size=32", "models=[correlation]"
    cube = facesim.run(*photos, "split.expressions=[neutral]")
    assert cube.expression.values.tolist() == ["neutral", "smiling"]
    assert cube.facesim.accuracy().probes.item() == 2
    with pytest.raises(InputError, match="These are photographs"):
        facesim.run(*photos, *THREE)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["expressions.names=[hapy]"], "no expression or unit is hapy. Did you mean happy"),
        (["expressions.names=[sad,sad]"], "listed twice"),
        (["expressions.intensity=1.5"], "intensity"),
        (["expressions.names=[a]", "expressions.mixes={a:{jawopen:1}}"], "Did you mean jawOpen"),
        (["expressions.names=[a]", "expressions.mixes={a:{AU26:1,jawOpen:1}}"], "more than 1"),
        (["expressions.mixes={a:{AU26:1}}"], "add it to expressions.names"),
        (["split.expressions=[hapy]"], "no expression here is hapy"),
        (["faces=objects"], "cannot change expression"),
    ],
)
def test_mistakes_are_named(overrides, message):
    with pytest.raises(InputError, match=message):
        facesim.run("expressions=list", *overrides)


@pytest.mark.slow
def test_accuracy_falls_with_intensity():
    levels = "expressions=list", "expressions.intensity=[0.25,0.5,1]", "split.expressions=[neutral]"
    cube = facesim.run("faces.count=20", "camera.size=48", *LIGHTS, *levels, *LEARN)
    rank = cube.true_rank.groupby("intensity").mean(...).values
    accuracy = cube.facesim.accuracy("intensity", include_trained=True).accuracy.values.ravel()
    assert accuracy[0] > accuracy[2] > accuracy[3] and rank[3] > rank[0]


@pytest.mark.slow
def test_no_eyeball_cuts_a_lid_and_no_tooth_a_lip():
    assert not check_expressions.faults(Builtin(count=12), Listed(tuple(BASIC)), seed=1).any()


@pytest.mark.slow
def test_no_such_cut_shows_on_the_kits_heads(ict_with_expressions):
    source = replace(ict_with_expressions, count=12)
    assert not check_expressions.faults(source, Listed(("happy", "disgusted")))[..., ::2].any()


@pytest.mark.slow
def test_those_checks_see_parts_that_are_out_of_place():
    rig, (_, head) = builtin_rig(), heads_with(Builtin(count=1), "happy")
    head.vertices[np.unique(head.triangles[rig.jaws]), 2] += 2.5
    head.vertices[rig.template.eyeballs[0], 2] += 4
    assert check_expressions.crossings(head, rig.jaws, ~rig.jaws & ~rig.lining).size
    assert check_expressions.eyeball_outside_lids(head, rig.template.eyeballs)
