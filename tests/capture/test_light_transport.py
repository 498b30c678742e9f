"""Gloss, fill, bounces and scattering, against closed forms and against Mitsuba."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import joined, pixel_centres, plane, sphere

from facesim.capture.settings import Capture
from facesim.capture.shoot import Shoot
from facesim.capture.skin import with_roughness
from facesim.compute.imaging import resized
from facesim.faces.builtin import Builtin
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.pathtracer import Mitsuba
from facesim.renderers.scene import LUMINANCE, Camera, Effects, Lighting, Mesh
from facesim.views.camera import CameraSettings

FRONTAL = Lighting.white([0, 0, 1])
LIGHTS = Lighting.white(unit_vectors(np.array([[0, 0], [40, 20], [-75, 0], [20, -60]])))
FACE = CameraSettings(size=64)


def coated(mesh, roughness):
    return replace(mesh, roughness=np.full(len(mesh.vertices), roughness, np.float32))


def misses(found, wanted):
    """For each image, the summed error as a share of the summed light."""
    return np.abs(found - wanted).sum((1, 2)) / wanted.sum((1, 2))


@pytest.fixture(scope="module")
def head():
    return with_roughness(Builtin(count=1).heads(5).mesh(0), Capture())


def test_a_mirrored_lamp_has_the_microfacet_peak_and_no_colour():
    red = replace(coated(plane(), 0.5), albedo=np.tile(np.float32([0.5, 0, 0]), (4, 1)))
    image = Native().render(red, Camera(8, 40, color=True), FRONTAL, Effects(gloss=0.04))
    assert image[0, 4, 4] == pytest.approx(np.add([0.5, 0, 0], 0.04 / (4 * 0.25**2)), rel=1e-4)


def test_fill_is_the_share_of_the_sky_that_a_surface_sees():
    camera, lamp = CameraSettings(size=32, aperture="none", width=100), Lighting.white([0, 0, -1])
    room = Shoot(camera, Capture(fill=0.2))
    assert room.exposed(Native(), plane(albedo=0.5), lamp) == pytest.approx(0.1, rel=1e-4)
    wall = Mesh.grey([[0, -1e4, 0], [0, 1e4, 0], [0, 0, 1e4]], [[0, 1, 2]])
    cornered = room.exposed(Native(), joined(plane(albedo=0.5), wall), lamp)
    assert cornered[0, :, 17:20].mean() + cornered[0, :, 12:15].mean() == pytest.approx(0.1, 0.02)


def test_a_right_angled_groove_bounces_what_its_form_factor_says():
    ends = [[x, y, abs(x)] for x in (-60, -1e-3, 1e-3, 60) for y in (-900, 900)]
    groove = Mesh.grey(ends, [[0, 2, 1], [1, 2, 3], [4, 6, 5], [5, 6, 7]], 0.5)
    camera = Camera(200, 400)
    direct, bounced = (Native().render(groove, camera, FRONTAL, Effects(bounces=n)) for n in (0, 1))
    x = pixel_centres(camera)[0][100]
    inside = (np.abs(x) > 5) & (np.abs(x) < 30)
    seen = 0.5 * (1 - np.abs(x) / np.hypot(x, 60))  # of the other wall, were it endless
    gained = (bounced / np.maximum(direct, 1e-9) - 1)[0, 90:110].mean(0)
    assert gained[inside] == pytest.approx(0.5 * seen[inside], rel=0.2)


def test_a_convex_surface_bounces_nothing():
    direct, bounced = (
        Native().render(sphere(), FACE.optics, LIGHTS, Effects(bounces=n)) for n in (0, 2)
    )
    assert misses(bounced, direct).max() < 0.002


def test_scattering_softens_a_shadow_by_its_sd_and_leaves_the_albedo_sharp():
    camera, lamp = Camera(64, 32), Lighting.white(unit_vectors(np.array([45, 0])))
    shaded = joined(plane(), plane(half=50, z=30, centre=(80, 0)))
    profile = Native().render(shaded, camera, lamp, Effects(scatter=2))[0, 32]
    edge, x = -np.diff(profile), pixel_centres(camera)[0][0, :-1] + 0.25
    assert np.sqrt(edge @ x**2 / edge.sum()) == pytest.approx(2, rel=0.03)
    halves = joined(plane(20, albedo=0.2, centre=(-20, 0)), plane(20, centre=(20, 0)))
    plain, soft = (Native().render(halves, camera, lamp, Effects(scatter=x)) for x in (0, 2))
    assert soft == pytest.approx(plain, rel=1e-4)


def test_images_are_still_sums_of_single_lamps(head):
    effects, camera = Effects(0.03, 1, 2), replace(FACE.optics, color=True)
    each = Native().render(head, camera, LIGHTS, effects)
    together = Native().render(head, camera, replace(LIGHTS, image=np.zeros(4, int)), effects)
    assert together[0] == pytest.approx(each.sum(0), abs=1e-5)
    assert (
        misses(Native().render(head, FACE.optics, LIGHTS, effects), each @ LUMINANCE).max() < 0.02
    )


@pytest.mark.parametrize("distance", [None, 400])
@pytest.mark.parametrize("shape", ["sphere", "head"])
def test_gloss_is_mitsubas_rough_dielectric(head, shape, distance):
    pytest.importorskip("mitsuba")
    black = (head if shape == "head" else coated(sphere(), 0.5)).painted(0)
    camera = replace(FACE.optics, distance=distance)
    ours, theirs = (
        renderer.render(black, camera, replace(LIGHTS, distance=distance), Effects(0.028))
        for renderer in (Native(), Mitsuba())
    )
    assert misses(ours, theirs).max() < 0.005


@pytest.mark.slow
def test_fill_and_bounces_are_the_path_tracers(head):
    pytest.importorskip("mitsuba")
    from benchmarks.mitsuba_room import Room

    def coarse(images):  # 8 mm squares, in which the path tracer's noise is small
        return resized(images, (16, 16))

    grey, camera = coated(head.painted(0.5), 0.6), FACE.optics
    direct = Native().render(grey, replace(camera, samples=4), LIGHTS)
    traced = Mitsuba(paths=256).render(grey, camera, LIGHTS, Effects(bounces=1))
    ours = Native().render(grey, replace(camera, samples=4), LIGHTS, Effects(bounces=1))
    assert misses(ours, traced).max() < 0.03
    assert (ours - direct).sum((1, 2)) == pytest.approx((traced - direct).sum((1, 2)), rel=0.25)
    assert misses(coarse(ours - direct), coarse(traced - direct)).max() < 0.45

    capture, behind = Capture(gloss=0.028, fill=1, bounces=1), Lighting.white([0, 0, -1])
    sky = Room(grey, camera, capture.effects, 1).image(behind.directions[0], 256)[None]
    filled = Shoot(FACE, capture).exposed(Native(), grey, behind)
    assert misses(coarse(filled), coarse(sky)).max() < 0.03
