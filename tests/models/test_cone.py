from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from lambertian import CAMERA, X, Y, images, surface, training
from scipy.optimize import nnls

import facesim
from facesim.errors import CannotTrain
from facesim.lights.geometry import spiral, unit_vectors
from facesim.models.image.correlation import Correlation
from facesim.models.image.eigenfaces import Eigenfaces
from facesim.models.image.fisherfaces import Fisherfaces
from facesim.models.image.gradient_angle import GradientAngle
from facesim.models.lighting.attached_rays import AttachedRays
from facesim.models.lighting.cone import Cone
from facesim.models.lighting.cone_cast import ConeCast
from facesim.models.lighting.harmonics import Harmonics
from facesim.models.lighting.nine_points import NinePoints
from facesim.models.lighting.stereo.registration import Registration
from facesim.models.lighting.subspace import Subspace, span
from facesim.models.numerics.linear import pixels, unit_pixels, unit_rows

FIELDS = [surface(seed, relief=2)[1] for seed in range(3)]
PROBES = np.concatenate([images(field, spiral(5, 90)) for field in FIELDS])
NEAR = [[0, 0], [15, 0], [-15, 0], [0, 15], [0, -15], [10, 10], [45, 30]]
MODELS = [
    *(Correlation(), Eigenfaces(), Fisherfaces(), Subspace(), GradientAngle()),
    *(Cone(), ConeCast(rays=16), ConeCast(rays=16, compare="distance")),
    *(Harmonics(), NinePoints()),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def outside(basis, field):
    """The share of the field's energy that an orthonormal basis misses."""
    true = pixels(field, CAMERA.mask)
    return ((true - true @ basis.T @ basis) ** 2).sum() / (true**2).sum()


@pytest.mark.parametrize("model", [Cone(), Cone(rays=300), ConeCast(rays=40, compare="distance")])
def test_distances_equal_scipys(model):
    cones = model.fit(training(FIELDS))
    rows = unit_pixels(PROBES, CAMERA.mask)
    expected = [[nnls(cones.rays(face).T, row)[1] for face in range(3)] for row in rows]
    np.testing.assert_allclose(np.sqrt(-cones.score(PROBES)), expected, atol=1e-4)


@pytest.mark.parametrize("rays", [4, 64, 150])
@pytest.mark.parametrize("pixels", [4, 7, 257, 700])
def test_rays_that_are_never_made_multiply_as_the_made_ones_do(pixels, rays):
    random = np.random.default_rng(pixels)
    sources = random.normal(size=(rays, 3)).astype(np.float32)
    bases = random.normal([0, 0, 2], size=(3, pixels, 3)).astype(np.float32)
    bases[1, ::3], bases[2] = 0, bases[2, 0]  # with black pixels, and with one pattern throughout
    probes = unit_rows(random.random((20, pixels), np.float32))
    attached = AttachedRays.of(sources, bases.copy())
    for face, basis in enumerate(bases):
        made = np.maximum(sources.astype(float) @ basis.T, 0)
        assert (attached.basis(face) == basis.T).all()
        np.testing.assert_allclose(attached.gram(face), made @ made.T, atol=1e-9)
        products = attached.products(face, probes.astype(float))
        np.testing.assert_allclose(products, probes @ made.T, atol=1e-10)
        energy = attached.explained(probes, np.arange(20), np.full(20, face))
        expected = [1 - nnls(made.T, probe)[1] ** 2 for probe in probes]
        # A ray may graze the whole of a flat surface, and is then a difference of larger numbers.
        np.testing.assert_allclose(energy, expected, atol=1e-3 if face == 2 else 2e-5)


def test_a_cone_needs_a_few_pixels():
    with pytest.raises(CannotTrain, match="4 pixels"):
        AttachedRays.of(np.eye(4, 3, dtype=np.float32), np.ones((2, 3, 3), np.float32))


@pytest.mark.parametrize(
    "model", [Cone(), ConeCast(rays=42), ConeCast(rays=40, compare="distance")]
)
def test_a_first_pass_finds_the_best_face_and_gives_any_pair_its_score(model):
    cones = model.fit(training(FIELDS))
    scores, estimates = cones.score(PROBES), cones.first_pass()(PROBES)
    assert (estimates.scores.argmax(1) == scores.argmax(1)).all()
    # A face with one probe, one with none, and one with more than fit in the lanes.
    probes, faces = np.r_[4, np.arange(20) % 15], np.r_[0, [2] * 20]
    np.testing.assert_allclose(estimates.exact(probes, faces), scores[probes, faces], atol=1e-6)


def test_the_cone_holds_attached_shadows_and_the_subspace_does_not():
    probe = images(FIELDS[0], unit_vectors(np.array([[80, 10], [-70, 30]]))).sum(0)[None]
    cone, subspace = (-m.fit(training(FIELDS)).score(probe)[0, 0] for m in (Cone(), Subspace()))
    assert cone < 0.005 and subspace > 0.05


@pytest.mark.parametrize("known_lights", [False, True])
@pytest.mark.parametrize("clip", [np.inf, 0.6])
def test_shadows_and_clipping_are_missing_data(clip, known_lights):
    studied = training(FIELDS[:1], spiral(12, 75), lambda pictures: np.minimum(pictures, clip))
    cones = Cone(known_lights=known_lights).fit(studied)
    assert cones.factors[0].saturation == pytest.approx(clip, rel=0.01)
    assert outside(span(pixels(studied.images, CAMERA.mask), 3), FIELDS[0]) > 3e-3
    assert outside(cones.attached.basis(0), FIELDS[0]) < 1e-5


def test_the_shadow_threshold_rises_over_the_light_in_the_shadows():
    def threshold(floor):
        studied = training(FIELDS[:1], spiral(12, 75), lambda pictures: np.maximum(pictures, floor))
        return Cone().fit(studied).factors[0].shadow

    assert threshold(0) == 0.05 and threshold(0.06) >= 0.2


def test_thresholds_can_be_set():
    studied = training(FIELDS[:1])
    factors = Cone(shadow=0.3, saturation=0.9).fit(studied).factors[0]
    assert factors.shadow == 0.3
    assert factors.saturation == pytest.approx(0.9 * studied.images.max())


def test_a_dark_albedo_is_not_shadow():
    field = FIELDS[0] * np.where(abs(Y - 30) < 5, 0.01, 1)
    cones = Cone(known_lights=True).fit(training([field], spiral(7, 15)))
    np.testing.assert_allclose(cones.factors[0].field, pixels(field, CAMERA.mask), atol=1e-3)
    assert not np.isnan(cones.shape(0).depth[CAMERA.mask & (abs(X) < 35)]).any()


@pytest.mark.parametrize("known_lights", [False, True])
def test_mirroring_completes_a_symmetric_face_from_two_images(known_lights):
    field = FIELDS[0] + FIELDS[0][..., ::-1] * np.array([-1, 1, 1])[:, None, None]
    studied = training([field], unit_vectors(np.array([[15, 10], [10, -15]])))
    cones = Cone(mirror=True, known_lights=known_lights).fit(studied)
    assert outside(cones.attached.basis(0), field) < 1e-5


def test_known_lights_are_declared():
    cube = facesim.run(
        *("faces.count=2", "camera.size=24", "camera.samples=1", "models=[cone,harmonics]"),
        "models.cone.known_lights=true",
    )
    assert cube.knows.values.tolist() == ["training_lights", ""]


def test_known_lights_turn_over_with_an_inverted_camera():
    scene = "faces.count=2", "camera.size=24", "camera.samples=1", "lights=mpi", "split=random"
    model = "models=[harmonics]", "models.harmonics.known_lights=true"
    up, down = (facesim.run(*scene, *model, f"camera.inverted={v}") for v in (False, True))
    np.testing.assert_allclose(down.score, up.score, atol=0.01)
    assert down.knows.item() == "training_lights"


def test_a_head_that_moved_between_training_images_is_lined_up():
    scene = "faces.count=4", "camera.size=48", "lights=list", f"lights.directions={NEAR}"
    cube = facesim.run(
        *(*scene, "split=list", f"split.train={NEAR[:6]}", "camera.jitter=1", "cache=false"),
        *("models=[cone]", "+models.unaligned={base:cone,line_up:false}"),
    )
    residual = -cube.score.isel(light=6).sel(candidate=cube.face).mean("face").to_series()
    assert residual.cone < 0.6 * residual.unaligned


@pytest.mark.parametrize("lights", [spiral(7, 25), spiral(12, 75)], ids=["lit", "shadowed"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_neither_shading_nor_noise_passes_for_a_move(lights, noise):
    still = images(FIELDS[0], lights)
    still += np.random.default_rng(0).normal(0, noise, still.shape) * CAMERA.mask
    assert Registration.of(CAMERA.mask, CAMERA.width / CAMERA.size)(still) is still


@pytest.mark.parametrize("model", [Subspace, partial(Cone, known_lights=True)])
def test_each_pose_can_be_fitted_apart(model):
    # Two surfaces stand for face 0 in two poses. Face 1 was studied in the second pose alone.
    studied = training(FIELDS)
    poses = np.repeat([[0, 0, 0], [30, 0, 0], [30, 0, 0]], 7, 0)
    studied = replace(
        studied, labels=studied.labels // 2, given=studied.given | {"training_poses": poses}
    )
    apart, mixed = (model(by_pose=by_pose).fit(studied) for by_pose in (True, False))
    each = model().fit(training(FIELDS)).score(PROBES)
    np.testing.assert_allclose(
        apart.score(PROBES), np.c_[each[:, :2].max(1), each[:, 2]], atol=1e-5
    )
    assert not np.allclose(mixed.score(PROBES), apart.score(PROBES), atol=1e-3)
    assert "training_poses" in model(by_pose=True).knows and apart.learnt(1)


def test_gradient_angles_ignore_contrast_and_its_sign():
    recognizer = GradientAngle().fit(training(FIELDS))
    reversed_probes = (1 - 0.5 * PROBES) * CAMERA.mask
    np.testing.assert_allclose(
        recognizer.score(reversed_probes), recognizer.score(PROBES), atol=1e-4
    )


@every_model
@pytest.mark.parametrize("faces", [2, 7])
def test_identical_faces_tie_exactly(model, faces):
    studied = training([FIELDS[0]] * faces)
    scores = model.fit(studied).score(np.concatenate([studied.images[:7], PROBES]))
    assert (scores == scores[:, :1]).all()


@every_model
@pytest.mark.parametrize(
    "lights",
    [spiral(4, 30), spiral(4, 30) * [1, 0, 1], spiral(4, 30) * [0, 0, 1], np.zeros((4, 3))],
    ids=["general", "coplanar", "parallel", "dark"],
)
def test_any_training_gives_finite_scores_and_pictures(model, lights):
    recognizer = model.fit(training(FIELDS, lights))
    assert np.isfinite(recognizer.score(np.concatenate([PROBES, 0 * PROBES[:1]]))).all()
    learnt = recognizer.learnt(2)
    assert learnt or not lights.any()
    assert all(picture.shape == (48, 48) for picture in learnt.values())
    assert all(np.isfinite(picture).all() for picture in learnt.values())


@every_model
def test_the_unit_of_brightness_does_not_matter(model):
    def scores(gain):
        return model.fit(training(FIELDS, sensor=lambda x: gain * x)).score(gain * PROBES)

    np.testing.assert_allclose(scores(2.0**-14), scores(2.0**16), atol=1e-4)


def test_shape_helps_on_yale_b(yale_path):
    cube = facesim.run(
        *("faces=yaleb", f"faces.path={yale_path}", "faces.count=7", "camera.size=48"),
        "models=[subspace,cone,cone_cast,harmonics,nine_points]",
    )
    correct = cube.correct.where(cube.subset >= 4).mean(["face", "light"]).to_series()
    assert correct.cone_cast > correct.cone
    assert min(correct.harmonics, correct.nine_points) > correct.subspace
