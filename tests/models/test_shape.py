import numpy as np
import pytest
from lambertian import CAMERA, X, Y, images, surface, training

from facesim.faces.builtin import mean_head
from facesim.lights.geometry import spiral, unit_vectors
from facesim.models.base import Training
from facesim.models.lighting.cone import Cone
from facesim.models.lighting.harmonics import Harmonics
from facesim.models.lighting.stereo import alternation
from facesim.models.lighting.stereo.integrability import dome_frame, integrate
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.order import quantile
from facesim.renderers.native import Native
from facesim.renderers.scene import Lighting
from facesim.renderers.truth import surface_maps

MASK = CAMERA.mask


def bas_relief(recovered, true):
    """The depth's scale in the best bas-relief transform, and its RMS misfit over the true SD."""
    design = np.stack([recovered[MASK], X[MASK], Y[MASK], np.ones(MASK.sum())], 1)
    weights = np.linalg.lstsq(design, true[MASK])[0]
    return weights[0], np.std(design @ weights - true[MASK]) / np.std(true[MASK])


@pytest.mark.parametrize("seed", range(4))
def test_the_surface_is_recovered_up_to_a_bas_relief_transform(seed):
    depth, field = surface(seed)
    studied = training([field])
    assert (studied.images[:, MASK] > 0).all()
    scale, misfit = bas_relief(Cone().fit(studied).shape(0).depth, depth)
    assert misfit < 0.01
    assert 0.5 < scale < 2


def test_known_lights_give_the_true_depth_and_albedo():
    depth, field = surface(0)
    shape = Cone(known_lights=True).fit(training([field])).shape(0)
    np.testing.assert_allclose(shape.depth[MASK], depth[MASK] - depth[MASK].mean(), atol=0.2)
    np.testing.assert_allclose(shape.albedo, np.linalg.norm(field, axis=0), atol=0.01)
    assert np.isnan(shape.depth[~MASK]).all()
    expected = images(field, unit_vectors(np.array([60, -20])))
    np.testing.assert_allclose(shape.relight(60, -20, "attached"), expected, atol=0.02)


def test_the_dome_frame_unmixes_a_paraboloid():
    field = np.stack([X, Y, np.full_like(X, 2.75)]) * (1 + 0.3 * np.sin(X / 5))
    mixing = np.random.default_rng(0).standard_normal((3, 3))
    frame = dome_frame(np.tensordot(mixing, field, 1), MASK, np.linalg.inv(mixing)[2])
    np.testing.assert_allclose(frame @ mixing, np.eye(3), atol=1e-9)


def test_a_wrong_integrable_frame_gives_way_to_the_dome(monkeypatch):
    depth, field = surface(0)
    factors = Cone().factorize(training([field]))[0]
    right = np.linalg.lstsq(factors.field.T, field[:, MASK].T)[0].T
    monkeypatch.setattr(
        "facesim.models.lighting.stereo.shape.integrable_frame", lambda *_: right[[1, 2, 0]]
    )
    assert bas_relief(Shape.of(factors).depth, depth)[1] < 0.15
    monkeypatch.setattr("facesim.models.lighting.stereo.shape._MOST_LOST", np.inf)
    assert bas_relief(Shape.of(factors).depth, depth)[1] > 0.5


def test_a_black_face_with_no_pixel_to_sample_keeps_its_lights(monkeypatch):
    for name in "_regress", "_inverse_moments":  # in Python, where indices are checked
        monkeypatch.setattr(alternation, name, getattr(alternation, name).py_func)
    nothing = np.zeros((3, 0))
    assert np.array_equal(alternation.alternated(nothing, nothing, np.eye(3), True)[1], np.eye(3))


def test_a_noisy_background_is_not_surface():
    inside = np.hypot(X, Y) < 35
    noise = np.random.default_rng(0).normal(0, 0.03, (7, 48, 48)) * MASK
    studied = training([surface(0)[1] * inside], sensor=lambda pictures: pictures + noise)
    assert (np.isnan(Cone().fit(studied).shape(0).depth) == inside).mean() < 0.01


def test_a_head_is_recovered_and_relit_from_its_images_alone():
    head = mean_head()

    def render(lights, shadows="cast"):
        return Native(shadows).render(head, CAMERA.optics, Lighting.white(lights))

    shape = Cone().fit(Training(render(spiral(7, 20)), np.zeros(7, int), MASK, CAMERA)).shape(0)
    scale, misfit = bas_relief(shape.depth, surface_maps(head, CAMERA.optics).depth)
    assert 0.8 < scale < 1.25 and misfit < 0.15
    true = render(unit_vectors(np.array([60, 20])))[0]
    cast, attached = (np.abs(shape.relight(60, 20, s) - true).mean() for s in ("cast", "attached"))
    assert cast < attached and cast < 0.2 * true.mean()


@pytest.mark.parametrize(("azimuth", "elevation", "along"), [(45, 0, -X), (0, 45, -Y)])
def test_a_block_shadows_its_own_height_away_from_a_light_at_45_degrees(azimuth, elevation, along):
    block = np.maximum(abs(X), abs(Y)) < 11
    flat = np.stack([0 * X, 0 * X, 0 * X + 1]).astype(np.float32)
    image = Shape(flat, 22 * block.astype(np.float32), 2.75).relight(azimuth, elevation)
    behind = np.minimum(abs(X), abs(Y)) < 5
    assert (image[behind & (along > 13) & (along < 30)] == 0).all()
    np.testing.assert_allclose(image[behind & ((along > 35) | (along < 8))], 0.5**0.5, rtol=1e-5)


def test_nine_harmonics_hold_nearly_all_of_an_image_with_attached_shadows():
    field = surface(0, relief=2)[1]
    probes = images(field, spiral(20, 90))
    assert Harmonics().fit(training([field])).score(probes).mean() > -0.01


def test_a_face_in_loose_parts_has_the_right_slope_in_each():
    face = np.random.default_rng(0).random((23, 23)) < 0.6
    plane = np.ones((3, 23, 23)) * [[[0.3]], [[-0.5]], [[1]]]
    depth = integrate(plane, face)
    for axis, step in enumerate([-0.5, -0.3]):
        steps = np.diff(depth, axis=axis)
        np.testing.assert_allclose(steps[~np.isnan(steps)], step, atol=1e-4)
    assert np.array_equal(np.isnan(depth), ~face)


def test_a_wide_face_is_integrated_as_a_narrow_one_is(monkeypatch):
    depth, field = surface(0)
    banded = integrate(field, MASK)
    monkeypatch.setattr("facesim.models.lighting.stereo.springs._WIDEST_BAND", 0)
    np.testing.assert_allclose(integrate(field, MASK), banded, atol=1e-5)
    np.testing.assert_allclose(2.75 * banded[MASK], depth[MASK] - depth[MASK].mean(), atol=0.2)


@pytest.mark.parametrize("count", [1, 2, 7, 100])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_quantiles_are_numpys(count, share):
    values = np.random.default_rng(0).random((3, count))
    np.testing.assert_allclose(quantile(values, share), np.quantile(values, share, axis=1))
