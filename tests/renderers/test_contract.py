"""What every back end must do, against closed forms."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter, minimum_filter
from shapes import box, joined, pixel_centres, plane, sphere

from facesim.compute import threads
from facesim.faces.builtin import Builtin
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.opengl import Pyrender
from facesim.renderers.pathtracer import Mitsuba
from facesim.renderers.scene import LUMINANCE, Camera, Lighting, Mesh, SceneError

CAMERA = Camera(50, 100)


def lit_from(*angles, distance=None):
    return Lighting.white(unit_vectors(np.array(angles, float)), distance)


def available(renderer):
    try:
        renderer.render(plane(), CAMERA, lit_from((0, 0)))
    except SceneError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return renderer


@pytest.fixture(params=[Native, Pyrender, Mitsuba], scope="module")
def renderer(request):
    return available(request.param())


def test_a_plane_reads_two_to_one_at_0_and_60_degrees(renderer):
    images = renderer.render(
        plane(albedo=0.8), CAMERA, lit_from((0, 0), (60, 0), (0, -60), (120, 0))
    )
    assert images.dtype == np.float32
    assert images.shape == (4, 50, 50)
    for image, expected in zip(images, [0.8, 0.4, 0.4, 0], strict=True):
        np.testing.assert_allclose(image, expected, atol=1e-5)


@pytest.mark.parametrize("angles", [(0, 0), (50, 0), (0, 40), (-70, -25), (0, 90)])
def test_a_sphere_reads_n_dot_l(renderer, angles):
    image = renderer.render(sphere(), CAMERA, lit_from(angles))[0]
    x, y = (place / 40 for place in pixel_centres(CAMERA))
    azimuth, elevation = np.radians(angles)
    z = np.sqrt(np.clip(1 - x**2 - y**2, 0, 1))
    cosine = (x * np.sin(azimuth) + z * np.cos(azimuth)) * np.cos(elevation) + y * np.sin(elevation)
    clear = (z > 0.3) & (np.abs(cosine) > 0.06)  # a path tracer shades the facets at the terminator
    np.testing.assert_allclose(image[clear], cosine.clip(0)[clear], atol=0.01)
    assert not image[x**2 + y**2 > 1].any()


def test_a_box_casts_a_shadow_of_the_right_length(renderer):
    scene = joined(plane(), box(half=10, height=20))
    right, above = renderer.render(scene, CAMERA, lit_from((45, 0), (0, 58)))
    x, y = pixel_centres(CAMERA)
    np.testing.assert_array_equal(right == 0, (x < -10) & (x > -30) & (np.abs(y) < 10))
    reach = 10 + 20 * np.tan(np.radians(58))
    np.testing.assert_array_equal(above == 0, (y < -10) & (y > -reach) & (np.abs(x) < 10))


def test_an_open_sheet_casts_a_shadow_from_either_side(renderer):
    sheet = plane(10, z=20)
    x, y = pixel_centres(CAMERA)
    for triangles in (sheet.triangles, sheet.triangles[:, ::-1]):
        scene = joined(plane(), replace(sheet, triangles=triangles))
        image = renderer.render(scene, CAMERA, lit_from((45, 0)))[0]
        shadow = (x < -10) & (x > -30) & (np.abs(y) < 10)
        np.testing.assert_allclose(image, np.where(shadow, 0, np.sqrt(0.5)), atol=1e-5)


def test_lights_add_with_their_colours(renderer):
    scene = joined(plane(), box(10, 20))
    scene = replace(scene, albedo=scene.albedo * np.float32([0.9, 0.5, 0.2]))
    single, colors = lit_from((45, 0), (-30, 20)), np.array([[1, 0.5, 0], [0.2, 0.3, 2]])
    both = replace(single, colors=colors, image=np.zeros(2, int))
    rgb = replace(CAMERA, color=True)
    parts = renderer.render(scene, rgb, single)
    np.testing.assert_allclose(parts[0, 0, -1], np.sqrt(0.5) * scene.albedo[0], atol=1e-5)
    expected = (parts * colors[:, None, None]).sum(0)
    np.testing.assert_allclose(renderer.render(scene, rgb, both)[0], expected, atol=1e-5)
    np.testing.assert_allclose(
        renderer.render(scene, CAMERA, both)[0], expected @ LUMINANCE, atol=1e-5
    )


def test_a_near_light_falls_off_with_the_inverse_square(renderer):
    if isinstance(renderer, Pyrender):
        with pytest.raises(SceneError, match=r"lights\.distance"):
            renderer.render(plane(), CAMERA, lit_from((0, 0), distance=80))
        renderer = Pyrender("attached")
    image = renderer.render(plane(), CAMERA, lit_from((30, 0), distance=80))[0]
    x, y = pixel_centres(CAMERA)
    height = 80 * np.cos(np.radians(30))
    expected = 80**2 * height / ((x - 40) ** 2 + y**2 + height**2) ** 1.5
    np.testing.assert_allclose(image, expected, rtol=1e-3)


def test_ambient_light_adds_the_albedo(renderer):
    lighting = replace(lit_from((180, 0), (60, 0)), ambient=0.2)
    if isinstance(renderer, Mitsuba):
        with pytest.raises(SceneError, match=r"lights\.ambient"):
            renderer.render(plane(), CAMERA, lighting)
        return
    images = renderer.render(plane(albedo=0.5), CAMERA, lighting)
    np.testing.assert_allclose(images.mean((1, 2)), [0.1, 0.35], atol=1e-5)


def test_a_pinhole_camera_enlarges_what_is_near(renderer):
    image = renderer.render(plane(10, z=100), replace(CAMERA, distance=200), lit_from((0, 0)))[0]
    x, y = pixel_centres(CAMERA)
    np.testing.assert_allclose(image, np.maximum(np.abs(x), np.abs(y)) < 20, atol=1e-5)


def test_samples_are_averaged_and_the_aperture_is_black(renderer):
    aperture = pixel_centres(CAMERA)[1] > 0
    camera = replace(CAMERA, samples=2, aperture=aperture)
    image = renderer.render(plane(11), camera, lit_from((0, 0)))[0]
    np.testing.assert_allclose(image[22, 28:32], [1, 1, 0.5, 0], atol=1e-5)
    assert not image[~aperture].any()


def test_the_texture_is_upright_and_multiplies_the_vertex_albedo(renderer):
    texture = np.random.default_rng(0).random((50, 50, 3), np.float32)
    sheet = plane(50)
    albedo = np.float32([[0.2, 1, 0.5], [1, 0.2, 0.5], [1, 0.2, 0.5], [0.2, 1, 0.5]])
    uv = (sheet.vertices[sheet.triangles, :2] + 50) / 100
    sheet = replace(sheet, albedo=albedo, uv=uv, texture=texture)
    image = renderer.render(sheet, replace(CAMERA, color=True), lit_from((0, 0)))[0]
    ramp = 0.6 + 0.8 * pixel_centres(CAMERA)[0] / 100
    np.testing.assert_allclose(
        image, texture * np.dstack([ramp, 1.2 - ramp, 0 * ramp + 0.5]), atol=0.01
    )


def test_degenerate_triangles_and_an_empty_frame(renderer):
    sheet = plane()
    faulty = replace(sheet, triangles=np.int32([*sheet.triangles, [0, 0, 1], [2, 2, 2]]))
    np.testing.assert_allclose(renderer.render(faulty, CAMERA, lit_from((60, 0))), 0.5, atol=1e-5)
    assert not renderer.render(plane(centre=(500, 0)), CAMERA, lit_from((0, 0), (0, 90))).any()


def test_a_light_or_camera_inside_the_head_is_refused(renderer):
    with pytest.raises(SceneError, match=r"lights\.distance"):
        renderer.render(sphere(), CAMERA, lit_from((20, 0), distance=30))
    with pytest.raises(SceneError, match=r"camera\.distance"):
        renderer.render(sphere(), replace(CAMERA, distance=30), lit_from((20, 0)))


def test_a_head_is_the_same_on_any_number_of_threads(renderer):
    head, lighting = Builtin().heads(0).mesh(0), lit_from((0, 0), (60, 30), (-75, 0))
    images = []
    for count in (1, 3):
        with threads.limited(count):
            images.append(renderer.render(head, Camera(40, 250, samples=2), lighting))
    np.testing.assert_array_equal(*images)


@pytest.mark.parametrize("other", [Pyrender, Mitsuba])
def test_the_back_ends_agree_on_a_head_away_from_edges(other):
    head, camera = Builtin().heads(0).mesh(1), Camera(128, 250, color=True)
    lighting = lit_from((0, 0), (60, 30), (-75, -15))
    ours, theirs = (r.render(head, camera, lighting) for r in (Native(), available(other())))
    window = (1, 3, 3, 1)
    edge = (minimum_filter(ours, window) == 0) & (maximum_filter(ours, window) > 0)
    smooth = ~edge & (ours > 0)
    assert smooth.mean() > 0.2
    assert (np.abs(ours - theirs)[~edge] < 0.005).mean() > 0.999


def test_a_corner_is_brighter_with_one_bounce():
    """A lit floor gives a dark wall its albedo times the share of the wall's view that it fills."""
    floor = Mesh.grey(
        [[-4e3, 0, 0], [-4e3, 0, 4e3], [4e3, 0, 4e3], [4e3, 0, 0]], plane().triangles, 0.8
    )
    wall = plane(50, albedo=0.5)
    scene, above = joined(floor, wall), lit_from((0, 89.9))
    direct = available(Mitsuba()).render(scene, CAMERA, above)[0]
    bounced = Mitsuba(bounces=1).render(scene, CAMERA, above)[0]
    assert (bounced - direct)[:24].mean() == pytest.approx(0.5 * 0.8 / 2, rel=0.02)


def test_mitsuba_refuses_to_leave_shadows_out():
    with pytest.raises(SceneError, match=r"renderer\.shadows"):
        Mitsuba("attached")


@pytest.mark.slow
def test_a_machine_without_opengl_is_told_what_to_install():
    program = "import facesim; facesim.render('renderer=pyrender', 'faces.count=1', 'cache=false')"
    no_driver = os.environ | {"PYOPENGL_PLATFORM": "egl", "__EGL_VENDOR_LIBRARY_FILENAMES": "none"}
    result = subprocess.run(
        [sys.executable, "-c", program], env=no_driver, capture_output=True, text=True
    )
    assert "apt install libegl1" in result.stderr.splitlines()[-1]


def test_shadows_stay_sharp_when_the_mesh_reaches_far_outside_the_frame(renderer):
    scrap = plane(5, z=-9000, centre=(9000, 0))
    scene = joined(plane(), box(half=10, height=20), scrap, plane(6, z=1000, centre=(1030, 30)))
    x, y = pixel_centres(CAMERA)
    near = (x < -10) & (x > -30) & (np.abs(y) < 10)
    far = np.maximum(np.abs(x - 30), np.abs(y - 30)) < 6
    np.testing.assert_array_equal(
        renderer.render(scene, CAMERA, lit_from((45, 0)))[0] == 0, near | far
    )
