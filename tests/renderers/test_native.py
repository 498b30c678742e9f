"""The native shadows against Embree, on the same rays."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from shapes import box, joined, pixel_centres, plane, sphere

from facesim.faces.builtin import Builtin
from facesim.faces.morphable.ict import Ict
from facesim.lights.geometry import spiral, unit_vectors
from facesim.renderers import gbuffer
from facesim.renderers.gbuffer import rasterize
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh, SceneError
from facesim.renderers.truth import shadow_masks, surface_maps

DIRECTIONS = np.vstack([spiral(24), np.eye(3), -np.eye(3)])


def against_embree(mesh, camera, lighting, same_rays=True):
    """Over the samples that face a lamp: how many there are, are shadowed, and are in dispute."""
    scenes = pytest.importorskip("embreex.rtcore_scene")
    scene = scenes.EmbreeScene(robust=True)
    pytest.importorskip("embreex.mesh_construction").TriangleMesh(
        scene, mesh.vertices, mesh.triangles
    )
    seen, white = rasterize(mesh, camera), mesh.painted(1.0)
    origin, pixel = seen.origin.T[seen.hit], seen.pixel[seen.hit]
    if not same_rays:  # from just above the facets, with no lift onto the smooth surface
        origin = origin - np.outer(seen.lift[seen.hit], [0, 0, 1]) + 0.02 * seen.normal.T[seen.hit]
        origin = np.float32(origin)
    cast, attached = (
        Native(kind).render(white, camera, lighting).reshape(len(lighting), -1)[:, pixel]
        for kind in ("cast", "attached")
    )
    lamp, sample = np.nonzero(attached)
    towards = np.float32(lighting.directions[lamp] - origin[sample] * lighting.inverse_distance)
    reach = np.full(len(lamp), lighting.distance or 1e9, np.float32)
    hidden = scene.run(origin[sample], towards, reach, "OCCLUDED") >= 0
    return len(lamp), hidden.sum(), (hidden != (cast[lamp, sample] == 0)).sum()


@pytest.mark.parametrize("light_distance", [None, 350])
@pytest.mark.parametrize("camera_distance", [None, 500])
@pytest.mark.parametrize("kind", ["closed", "mask"])
def test_shadows_on_a_head_agree_with_embree(kind, camera_distance, light_distance):
    head = Builtin().heads(0).mesh(2).painted(1.0)
    if kind == "mask":
        head = replace(
            head, triangles=head.triangles[head.vertices[head.triangles, 2].min(1) > -30]
        )
    camera, lighting = Camera(96, 280, camera_distance), Lighting.white(DIRECTIONS, light_distance)
    facing, shadowed, disputed = against_embree(head, camera, lighting)
    assert shadowed > 0.03 * facing
    assert disputed <= 1e-4 * facing


def test_shadows_on_ict_heads_agree_with_embree(ict_path):
    heads = Ict(path=str(ict_path), count=2).heads(0)
    for face in range(2):
        counts = against_embree(heads.mesh(face), Camera(128, 280), Lighting.white(DIRECTIONS))
        facing, shadowed, disputed = counts
        assert shadowed > 0.03 * facing
        assert disputed <= 1e-4 * facing


def test_the_lift_changes_few_shadows_on_an_ict_head(ict_path):
    head, camera = Ict(path=str(ict_path)).heads(0).mesh(0), Camera(128, 280)
    facing, _, disputed = against_embree(head, camera, Lighting.white(DIRECTIONS), same_rays=False)
    print(f"{disputed / facing:.2%} of the pixels that face the lamp")
    assert disputed <= 0.001 * camera.size**2 * len(DIRECTIONS)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    vertices=st.integers(4, 60),
    camera_distance=st.sampled_from([None, 70.0, 1e5]),
    light_distance=st.sampled_from([None, 90.0, 300.0, 1e6]),
    scale=st.sampled_from([1e-3, 1.0, 100.0]),
)
def test_shadows_in_any_triangle_soup_agree_with_embree(
    seed, vertices, camera_distance, light_distance, scale
):
    """Crossing, repeated, degenerate, non-manifold and inconsistently wound triangles."""
    random = np.random.default_rng(seed)
    points = random.uniform(-50, 50, (vertices, 3)) * scale
    soup = Mesh.grey(points, random.integers(0, vertices, (25, 3)))
    camera = Camera(40, 110 * scale, camera_distance and camera_distance * scale)
    lighting = Lighting.white(DIRECTIONS, light_distance and light_distance * scale)
    try:
        facing, _, disputed = against_embree(soup, camera, lighting)
    except SceneError as error:
        assert "inside the head" in str(error)
    else:
        assert disputed <= 1e-3 * facing


def test_a_coarse_sphere_looks_the_same_with_cast_shadows_on_and_off():
    ball, camera, lighting = sphere(subdivisions=2), Camera(128, 100), Lighting.white(spiral(60))
    assert len(ball.triangles) == 320
    cast, attached = (Native(kind).render(ball, camera, lighting) for kind in ("cast", "attached"))
    assert np.abs(cast - attached).max() < 0.01


def test_a_near_light_casts_a_shadow_by_similar_triangles():
    camera = Camera(50, 100)
    lamp = Lighting.white([0, 0, 1], distance=60)
    image = Native().render(joined(plane(), plane(10, z=40)), camera, lamp)[0]
    reach = np.abs(pixel_centres(camera)).max(0)
    np.testing.assert_array_equal(image == 0, (reach > 10) & (reach < 30))


@pytest.mark.parametrize("angles", [(0, 0), (1, 0), (0, -30), (45, 45)])
def test_samples_exactly_on_a_hard_edge_are_lit(angles):
    lamp = Lighting.white(unit_vectors(np.array(angles)))
    image = Native().render(box(20, 80), Camera(129, 258), lamp)[0]
    assert (image > 0).sum() == 21 * 21


def test_a_faulty_mesh_is_refused_before_any_kernel_reads_it():
    sheet, lamp = plane(), Lighting.white([0, 0, 1])
    for fault in ({"triangles": sheet.triangles + 2}, {"vertices": sheet.vertices * np.nan}):
        with pytest.raises(SceneError):
            Native().render(replace(sheet, **fault), Camera(8, 100), lamp)


def test_ground_truth_of_a_sphere():
    camera = Camera(50, 100, samples=4)
    maps = surface_maps(sphere().painted(0.3), camera)
    x, y = pixel_centres(camera)
    inner = np.hypot(x, y) < 36
    point = np.dstack([x, y, np.sqrt(np.abs(40**2 - x**2 - y**2))])[inner]
    np.testing.assert_allclose(maps.depth[inner], point[:, 2], atol=0.15)
    np.testing.assert_allclose(maps.normals[inner], point / 40, atol=0.01)
    np.testing.assert_allclose(maps.albedo[maps.mask], 0.3, atol=1e-6)
    assert np.isnan(maps.depth[~maps.mask]).all()
    assert maps.coverage.sum() * 2**2 == pytest.approx(np.pi * 40**2, rel=0.005)


def test_ground_truth_tells_attached_from_cast_shadows():
    camera, lighting = Camera(50, 100), Lighting.white(unit_vectors(np.array([[45, 0], [135, 0]])))
    attached, cast = shadow_masks(joined(plane(), box(10, 20)), camera, lighting)
    assert attached.sum((1, 2)).tolist() == [0, 2500]
    assert cast.sum((1, 2)).tolist() == [100, 0]


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("size", [1, 15, 16, 17, 33])
def test_every_pixel_is_written_whatever_the_width(size, samples, monkeypatch):
    """Kernels work on 16 samples at a time, in memory that nobody has cleared."""
    empty = np.empty

    def dirty(*arguments):
        array = empty(*arguments)
        array.view(np.uint8).fill(0xFF)
        return array

    monkeypatch.setattr(np, "empty", dirty)
    camera, lighting = Camera(size, 2 * size, samples=samples), Lighting.white(DIRECTIONS[[0, 3]])
    for half in (2 * size, 2 + size % 2):
        inside = np.abs(pixel_centres(camera)).max(0) < half
        expected = inside * lighting.directions[:, 2, None, None]
        np.testing.assert_allclose(Native().render(plane(half), camera, lighting), expected, 1e-5)


def test_a_lamp_behind_the_head_is_hidden_by_what_the_camera_does_not_see():
    wall = plane(40).transformed(np.array([[0.1, 0, 1], [0, 1, 0], [-1, 0, 0.1]]), np.zeros(3))
    lamp = Lighting.white(unit_vectors(np.array([135, 0])))
    screen = plane(30, z=-200).transformed(np.eye(3), np.array([200, 0, 0]))
    facing, shadowed, disputed = against_embree(joined(wall, screen), Camera(64, 100), lamp)
    assert 0.2 * facing < shadowed < facing
    assert disputed == 0


def test_a_texture_reads_the_same_without_the_compiler():
    random = np.random.default_rng(0)
    texture, room = random.random((5, 4, 3), np.float32), np.empty((8, 16), np.uint32)
    u, v = random.uniform(-2, 2, (2, 16)).astype(np.float32)
    u[0], v[1], u[2] = np.nan, np.inf, 1e30  # none may become an index out of range
    places = [(1 - v[3:]) * 5 - 0.5, u[3:] * 4 - 0.5]
    expected = [map_coordinates(p, places, order=1, mode="grid-wrap") for p in texture.T.mT]
    with pytest.MonkeyPatch.context() as patch, np.errstate(invalid="ignore"):
        patch.setattr(gbuffer, "_neighbours", gbuffer._neighbours.py_func)
        found = np.array(gbuffer._texels.py_func(texture, u, v, room))
    np.testing.assert_allclose(found[:, 3:], expected, atol=1e-5)
    assert np.isfinite(found).all()
