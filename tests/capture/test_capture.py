"""The capture's keys, from the config to the pixels and the words."""

import json
from dataclasses import fields, replace

import numpy as np
import pytest
from shapes import plane

import facesim
from facesim.analysis.summary import summaries, summary_table
from facesim.capture.room import real_lamps
from facesim.capture.sensor import Sensor
from facesim.capture.settings import Capture
from facesim.capture.sitter import Movement
from facesim.capture.skin import with_roughness
from facesim.cube.facts import capture_name, captures
from facesim.errors import InputError
from facesim.faces.builtin import Builtin, builtin_model
from facesim.jobs.settings import settings_from
from facesim.lights.sphere import Sphere
from facesim.renderers import gbuffer
from facesim.renderers.native import series
from facesim.renderers.scene import Camera
from facesim.report.methods import Methods, wording

LIGHTS = "lights=list", "lights.directions=[[0,0],[20,10],[70,0]]"
SMALL = ("faces.count=2", "camera.size=32", "jobs=1", *LIGHTS)


def image_set(*overrides):
    return settings_from([*SMALL, *overrides]).image_set()


def test_every_key_changes_the_images_even_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))
    base = image_set("capture=photographic", "camera.size=96")
    before = base.images(0)
    assert list(tmp_path.rglob("*.f32"))
    for key in (own.name for own in fields(Capture)):
        value = getattr(base.capture, key)
        other = value + 1 if isinstance(value, int) or not value else 1.5 * value
        changed = image_set(
            "capture=photographic", "camera.size=96", f"capture.{key}={min(other, 120)}"
        )
        assert not np.array_equal(changed.images(0), before), key
        assert key in wording()["capture"]["keys"]


@pytest.mark.parametrize("more", [(), ("camera.color=true", "lights.distance=500", "camera=head")])
def test_an_image_depends_on_no_other_face_or_light(more):
    whole = image_set("capture=photographic", "cache=false", *more)
    fewer = "faces.count=3", "lights.directions=[[70,0]]", "jobs=2"
    alone = image_set("capture=photographic", "cache=false", *more, *fewer)
    assert alone.images(1)[0] == pytest.approx(whole.images(1)[2], abs=1.1 / 1023)
    assert (whole.images(1)[:, ~whole.mask] == 0).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [("noise=0.02", "read_noise=0.02"), ("bits=4", "bits=4"), ("jitter=1", "sway=1")],
)
def test_the_cameras_keys_and_the_captures_are_one_mechanism(old, new):
    images = [image_set(key).images(0) for key in (f"camera.{old}", f"capture.{new}")]
    assert np.array_equal(*images)
    assert not np.array_equal(images[0], image_set().images(0))


def test_a_moving_sitter_is_rasterised_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        series, "rasterize", lambda *a, **k: calls.append(1) or gbuffer.rasterize(*a, **k)
    )
    image_set("capture=photographic", "camera.jitter=2", "cache=false").images(0)
    assert len(calls) == 1


def test_metering_gives_every_face_the_same_mean_and_stops_double_it():
    metered = image_set("capture.metered=0.3", "capture.exposure=1", "capture.fill=0.2")
    for face in range(2):
        assert metered.images(face)[0, metered.mask].mean() == pytest.approx(0.6, rel=0.01)


def test_noise_is_gaussian_with_a_variance_that_grows_with_the_light():
    from scipy.stats import kstest

    for level in 0.0, 0.25, 1.0:
        flat = np.full((201, 201), level, np.float32)
        noise = Sensor(0.01, 0.04).record(flat, np.random.default_rng(0)) - flat
        assert kstest(noise.ravel() / np.sqrt(1e-4 + 16e-4 * level), "norm").pvalue > 0.01
        halves = noise.ravel()[:20200], noise.ravel()[20201:]  # which share their uniform draws
        assert abs(np.corrcoef(*np.square(halves))[0, 1]) < 0.03


def test_a_movement_carries_the_image_and_the_truth_to_the_same_place():
    camera, wide = Camera(64, 128), Camera(84, 168)
    y, x = np.indices((84, 84))
    spot = np.array([20.0, -14, 0])
    column, row = wide.project(spot)
    blob = np.exp(-((x - column) ** 2 + (y - row) ** 2) / 4).astype(np.float32)[None]
    random, warps = np.random.default_rng(0), []
    marked, out = replace(plane(), landmarks={"spot": spot}), np.empty((1, 64, 64), np.float32)
    for _ in range(5):
        movement = Movement.draw(2, 1, random)
        movement.of_image(blob, camera, out)
        centre = (np.indices((64, 64))[::-1] * out).sum((1, 2)) / out.sum()
        moved = movement.of_mesh(marked, camera).landmarks["spot"]
        assert centre == pytest.approx(camera.project(moved), abs=0.1)
    for _ in range(300):
        warps.append(Movement.draw(0, 0.5, random).of_mesh(marked, camera).landmarks["spot"] - spot)
    assert np.std(warps, 0) == pytest.approx([0.5, 0.5, 0], rel=0.12)


def test_drift_is_shared_by_the_lights_of_a_subset():
    images = image_set("capture.drift=1", "lights.directions=[[0,0],[10,0],[70,0]]")
    noses = [mesh.landmarks["nose_tip"] for mesh, _ in images.scenes(0, np.arange(3))]
    assert np.array_equal(noses[0], noses[1]) and np.abs(noses[0] - noses[2]).max() > 0.1


def test_lamps_err_by_the_stated_sds():
    lights = Sphere(count=500).lights(0)
    real = real_lamps(lights.lighting, lights.labels, Capture(lamp_gain=0.2, lamp_error=3), 0)
    slips = np.degrees(np.arccos((real.directions * lights.lighting.directions).sum(1)))
    assert np.sqrt(np.mean(slips**2) / 2) == pytest.approx(3, rel=0.08)
    assert np.log(real.colors).std() == pytest.approx(0.2, rel=0.08)


def test_eyes_are_wet_the_nose_is_oily_and_a_meshs_own_roughness_wins():
    head = Builtin(count=1).heads(0).mesh(0)
    roughness = with_roughness(head, Capture()).roughness
    pupils = [ball[0] for ball in builtin_model().template.eyeballs]
    assert roughness[pupils] == pytest.approx(0.25)
    assert 0.45 < roughness[head.vertices[:, 2].argmax()] < 0.55 < np.median(roughness)
    own = np.where(head.vertices[:, 0] > 0, 0.9, np.nan).astype(np.float32)
    mixed = with_roughness(replace(head, roughness=own), Capture()).roughness
    assert np.array_equal(mixed, np.where(np.isnan(own), roughness, own))


@pytest.mark.parametrize(
    ("renderer", "keys"),
    [
        ("pyrender", "capture.gloss=0 capture.scatter=0 capture.bounces=0"),
        ("mitsuba", "capture.scatter=0"),
    ],
)
def test_a_back_end_refuses_what_it_lacks_by_name(renderer, keys):
    with pytest.raises(InputError, match=f"renderer={renderer} has no .*: set {keys},"):
        image_set("capture=photographic", f"renderer={renderer}")
    image_set("capture=photographic", f"renderer={renderer}", *keys.split())


@pytest.mark.parametrize("key", ["capture=photographic", "capture.fill=0.1"])
def test_photographs_refuse_a_capture(key):
    with pytest.raises(InputError, match="photographs: capture cannot be set"):
        settings_from(["faces=yaleb", key])


def test_the_ideal_observer_accounts_for_an_effect_or_refuses():
    run = (*SMALL, "models=[ideal_observer,correlation]", "capture=photographic")
    refused = facesim.run(*run).sel(model="ideal_observer")
    assert "sway, drift, warp, shot_noise or bits" in refused.failure.item()
    off = [f"capture.{key}" for key in ("sway=0", "drift=0", "warp=0", "shot_noise=0", "bits=null")]
    told = [
        facesim.run(*run, *off, "capture.read_noise=0", key).score.sel(model="ideal_observer")
        for key in ("capture.read_noise=0.5", "camera.noise=0.5")
    ]
    assert np.isfinite(told[0]).all() and np.array_equal(*told)


def test_summaries_and_methods_name_the_capture():
    cube = facesim.run(*SMALL, "models=[correlation]", "capture=ideal,photographic")
    assert "Rendered with capture=ideal or capture=photographic." in summary_table(cube)
    assert captures(cube.sel(capture="ideal")) == ["ideal"]
    configs = [job["config"] for job in json.loads(cube.attrs["jobs"])]
    paragraph = Methods(cube, configs, summaries(cube)).paragraphs[0]
    assert "The “ideal” capture was Lambertian shading. The “photographic” capture" in paragraph
    assert "GGX microfacet gloss" in paragraph
    assert capture_name({"renderer": {}}) == "ideal"  # as format version 1 has it
    assert capture_name(settings_from(["capture.fill=0.1"]).config) == "ideal plus fill"
