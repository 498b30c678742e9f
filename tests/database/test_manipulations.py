"""Matching, negation, depth and movies, and the report of the cues that are left."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence

import facesim
from facesim.cli import main
from facesim.database.cues import share_named
from facesim.io.srgb import linear_from_srgb, srgb_from_linear
from facesim.renderers.scene import LUMINANCE
from facesim.views.camera import CameraSettings
from facesim.views.matching import Averages, equated

LIGHTS = "lights=list", "lights.directions=[[0,0],[25,10],[-20,-15],[50,30]]"
SMALL = "camera.size=32", "camera.samples=1", "faces.count=4", *LIGHTS
OVAL = CameraSettings(size=32).mask


def render(folder, *overrides):
    assert main(["render", *overrides, f"out={folder}"]) == 0
    return pd.read_csv(folder / "manifest.csv")


def codes(*overrides):
    return srgb_from_linear(facesim.render(*SMALL, *overrides).values)


def reported(capsys):
    return {
        k: int(v)
        for k, v in re.findall(r"(luminance|colour|outline) (\d+)%", capsys.readouterr().out)
    }


def test_matched_files_share_each_views_mean_colour_and_clip_nothing(tmp_path, capsys):
    scene = *SMALL, "faces.count=12", "camera.color=true"
    render(tmp_path / "plain", *scene)
    assert reported(capsys)["colour"] > 50
    manifest = render(tmp_path / "matched", *scene, "camera.match=[mean]")
    assert max(reported(capsys).values()) < 25
    files = np.array(
        [np.asarray(Image.open(tmp_path / "matched" / f))[OVAL] for f in manifest.file]
    )
    means = linear_from_srgb(files / 255).mean(1).reshape(12, 4, 3)
    assert np.allclose(means, facesim.render(*scene).values[:, :, OVAL].mean((0, 2)), rtol=0.005)
    assert manifest.clipped.sum() == (files == 255).any(-1).sum() < 0.001 * files[..., 0].size


def test_a_luminance_replaces_the_sets_own_and_keeps_its_colour():
    keys = *SMALL, "camera.color=true", "camera.match=[mean]"
    own, set_ = (
        facesim.render(*keys, *more).values[:, :, OVAL].mean(2)
        for more in ((), ["camera.luminance=0.2"])
    )
    assert np.allclose(set_, 0.2 * own / (own @ LUMINANCE)[..., None], atol=1e-4)


@pytest.mark.parametrize("pooled", [False, True])
def test_histograms_become_their_average_and_pixels_keep_their_order(pooled):
    plain = codes()[:, :, OVAL]
    matched = codes("camera.match=[histogram]", f"camera.match_views={pooled}")[:, :, OVAL]
    average = np.sort(plain).mean((0, 1) if pooled else 0)
    assert np.abs(np.sort(matched) - average).mean() < 1e-3
    assert np.allclose(np.sort(matched), np.sort(matched)[0], atol=1e-5)
    in_order = np.take_along_axis(matched, np.lexsort((matched, plain)), -1)
    assert np.diff(in_order).min() > -1e-5


@pytest.mark.parametrize("kind", ["spectrum", "frequencies"])
def test_spectra_become_their_average_and_phases_stay(kind):
    shown = 0.3 + 0.4 * codes("camera.aperture=none")  # so that nothing clips
    averages, whole = Averages([kind], pooled=False), np.ones((32, 32), np.float32)
    for face, view in np.ndindex(4, 4):
        averages.add(view, linear_from_srgb(shown[face, view]), whole)
    images = [
        [equated(image, whole, [kind], averages.of(view), None) for view, image in enumerate(own)]
        for own in linear_from_srgb(shown)
    ]
    plain, matched = np.fft.fft2(shown), np.fft.fft2(srgb_from_linear(np.array(images)))
    cycles = np.fft.fftfreq(32, 1 / 32)
    rings = np.round(np.hypot(cycles, cycles[:, None])).ravel() == np.arange(23)[:, None]
    bands = rings.T if kind == "frequencies" else np.eye(32 * 32)
    before, after = (np.abs(own).reshape(4, 4, -1) @ bands for own in (plain, matched))
    assert not np.allclose(before, before.mean(0), rtol=0.1, atol=0.01)
    assert np.allclose(after, before.mean(0), rtol=1e-3, atol=0.01)
    assert np.abs(np.angle(matched / plain)[np.abs(plain) > 0.05]).max() < 0.01


def test_a_view_is_matched_over_the_people_who_have_it(tmp_path):
    for person, levels in (("a", [40, 90]), ("b", [80]), ("c", [120, 190])):
        (tmp_path / person).mkdir()
        for k, level in enumerate(levels):
            Image.new("L", (8, 8), level).save(tmp_path / person / f"{k}.png")
    source = "faces=photos", f"faces.path={tmp_path}", "faces.encoding=linear", "camera.size=8"
    means = 255 * facesim.render(*source, "camera.match=[mean]").values.mean((2, 3))
    assert np.allclose(means, [[80, 140], [80, np.nan], [80, 140]], atol=0.01, equal_nan=True)


def test_a_negative_reverses_the_face_and_leaves_the_surround():
    plain, negative = codes("camera.color=true"), codes("camera.color=true", "camera.negative=true")
    assert np.allclose((plain + negative)[:, :, OVAL], 1, atol=1e-5)
    assert not negative[:, :, ~OVAL].any()


@pytest.mark.parametrize("key", ["camera.negative=true", "camera.match=[mean]"])
def test_these_images_are_not_linear(key):
    cube = facesim.run(*SMALL, key, "models=[correlation,subspace]")
    assert "needs linear" in cube.failure.sel(model="subspace").item()


@pytest.mark.parametrize("scale", [0.5, 0, -1])
def test_depth_is_multiplied_and_the_picture_stays_in_place(scale):
    scene = *SMALL, "faces.count=1", "camera.width=100"
    own, scaled = (facesim.ground_truth(*scene, f"camera.depth={k}") for k in (1, scale))
    assert np.nanquantile(abs(scaled.depth - scale * own.depth), 0.95) < 0.3
    assert np.quantile(abs(scaled.albedo - own.albedo), 0.9) < 0.02
    assert np.allclose(scaled.landmarks, own.landmarks)


def test_a_hollow_face_is_shaded_as_the_face_lit_from_the_opposite_side():
    scene = *SMALL, "faces.count=1", "camera.width=100", "renderer.shadows=attached"
    hollow = facesim.render(*scene, "camera.depth=-1", "lights.directions=[[40,20]]").values
    opposite, same = facesim.render(*scene, "lights.directions=[[-40,-20],[40,20]]").values[0]
    assert np.abs(hollow - opposite).mean() < 0.1 * np.abs(hollow - same).mean()


def test_the_observer_is_at_chance_without_a_cue_and_finds_a_planted_one():
    random = np.random.default_rng(0)
    views = 10 * random.normal(size=(1, 12, 2))
    blind = [share_named(views + random.normal(size=(10, 12, 2))) for _ in range(200)]
    assert np.mean(blind) == pytest.approx(0.1, abs=0.01)
    assert (
        share_named(views + random.normal(size=(10, 12, 2)) + 20 * np.arange(10)[:, None, None])
        == 1
    )


@pytest.mark.slow
def test_the_outline_names_whole_heads_and_not_heads_of_one_shape(tmp_path, capsys):
    render(tmp_path / "a", *SMALL, "camera=head")
    assert reported(capsys)["outline"] == 100
    render(tmp_path / "b", *SMALL, "camera=head", "faces.vary=albedo")
    assert reported(capsys)["outline"] < 60


@pytest.mark.parametrize("kind", ["png", "gif"])
def test_a_movie_plays_the_files_there_and_back(tmp_path, kind):
    turns = "poses=list", "poses.angles=[[0,0,0],[10,0,0],[20,0,0]]"
    movie = "export.movie=pose", f"export.movie_format={kind}", "export.fps=10"
    manifest = render(tmp_path, *SMALL, "faces.count=1", *turns, *movie)
    assert len(list(tmp_path.glob("movies/f000/*"))) == 4
    files = manifest.file[manifest.light == "az+025_el+010"].tolist()
    with Image.open(tmp_path / f"movies/f000/az+025_el+010.{kind}") as played:
        frames = [np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(played)]
        assert played.info["duration"] == 100
    assert np.array_equal(frames, [Image.open(tmp_path / files[k]) for k in (0, 1, 2, 1)])


@pytest.mark.slow
def test_an_mp4_holds_the_same_frames(tmp_path):
    av = pytest.importorskip("av")
    movie = "export.movie=light", "export.movie_format=mp4", "export.bounce=false"
    manifest = render(tmp_path, *SMALL, "faces.count=1", "camera.color=true", *movie)
    with av.open(tmp_path / "movies/f000/movie.mp4") as played:
        assert played.streams.video[0].average_rate == 25
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in played.decode()], int)
    assert np.abs(frames - [Image.open(tmp_path / file) for file in manifest.file]).mean() < 5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["export.movie=pose"], "do not differ in pose"),
        (["export.fps=30"], "need export.movie"),
        (["export.movie=light", "export.movie_format=gif", "export.fps=30"], "hundredths"),
        (["export.movie=light", "export.movie_format=mp4", "camera.size=33"], "even"),
        (["camera.match_views=true"], "camera.match="),
        (["camera.match=[colour]"], "camera.match"),
    ],
)
def test_what_cannot_be_made_is_refused_before_a_file_is_written(tmp_path, capsys, keys, message):
    assert main(["render", *SMALL, *keys, f"out={tmp_path / 'a'}"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "a").exists()
