"""What defines each model of recognition across viewpoint."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import polar
from scipy.ndimage import map_coordinates
from scipy.signal import correlate2d

from facesim.errors import CannotTrain
from facesim.jobs.settings import settings_from
from facesim.models.base import Training, declared
from facesim.models.knowledge import KNOWLEDGE, Provenance
from facesim.models.memory import Load
from facesim.models.viewpoint.active_appearance import ActiveAppearance, slid
from facesim.models.viewpoint.alignment import Alignment
from facesim.models.viewpoint.feature_matching import FeatureMatching, Features
from facesim.models.viewpoint.freedom import RIGID, constrain
from facesim.models.viewpoint.key_views import in_mm, key_views
from facesim.models.viewpoint.linear_combination import LinearCombination
from facesim.models.viewpoint.orthogonal_factor import DOMINANT, blank, decomposed, four_lines
from facesim.models.viewpoint.projected import match, merits, room_for
from facesim.models.viewpoint.projection_search import ProbeDetail
from facesim.models.viewpoint.sampling import Detail
from facesim.views.poses import camera_from_head

POSES = [[0, 0, 0], [60, 0, 0], [-5, 0, 0], [5, 0, 0], [25, 0, 0], [-25, 0, 0], [0, 25, 0]]
INTER, EXTRA, ORTHO = 4, 5, 6
FACES = 4


def image_set(*keys):
    design = "experiment=viewpoint", "task=identify", "poses=list", f"poses.angles={POSES}"
    small = f"faces.count={FACES}", "camera.size=128", "camera.samples=1", "cache=false"
    images = settings_from([*design, *small, *keys]).image_set()
    images.hold()
    return images


@pytest.fixture(scope="module")
def images():
    return image_set()


def training(images, model, views=(0, 1)):
    labels, shown = np.repeat(np.arange(FACES), len(views)), np.tile(views, FACES)
    given = {name: KNOWLEDGE[name](Provenance(images, labels, shown)) for name in model.knows}
    seen = np.concatenate([images.images(face, np.array(views)) for face in range(FACES)])
    return Training(seen, labels, images.mask, images.camera, 0, given)


def aligned(images, model, view):
    """The first face's correlation with its own view, and the projection's two unit rows."""
    cloud = model.fit(training(images, model)).faces[0]
    (score,), (projection,) = cloud.align(ProbeDetail.of(images.images(0)[[view]], images.camera))
    return score, projection[:, :3] / np.linalg.norm(projection[:, :3], axis=1, keepdims=True)


def test_a_swing_is_stored_as_its_middle_view(images):
    keys = key_views(training(images, FeatureMatching(), (1, 2, 0, 3)))[1]
    assert [key.members.tolist() for key in keys] == [[6], [4]]


def test_values_between_pixels_agree_with_scipy():
    random = np.random.default_rng(0)
    detail, places = Detail(random.random((9, 9), np.float32), 0.5), random.uniform(-9, 9, (900, 2))
    expected = map_coordinates(detail.pixels, [4 - places[:, 1] / 2, 4 + places[:, 0] / 2], order=1)
    np.testing.assert_allclose(detail.at(places), expected, atol=1e-5)
    assert not detail.at(np.array([[np.nan, 0], [0, np.nan], [np.inf, -np.inf]])).any()


@pytest.mark.parametrize("shape", [(30, 30), (21, 34), (34, 21), (1, 5), (5, 1)])
@pytest.mark.parametrize("side", [0, 1])
def test_the_orthogonal_factor_is_that_of_the_svd(shape, side):
    random = np.random.default_rng(0)
    matrices = random.random((16, *shape)) ** 8 + 2 * np.eye(*shape)  # none is nearly singular
    matrices[1], matrices[2], matrices[3] = np.eye(*shape), 0, 1e-6 * matrices[3]
    expected = np.array([polar(matrix)[0] * matrix.any() for matrix in matrices])
    room, chosen = blank(*shape), random.integers(shape[side], size=(4, 16))
    room[: shape[0], : shape[1]] = matrices.transpose(1, 2, 0)
    lines = four_lines(decomposed(room, *shape), side, chosen).transpose(1, 2, 0)
    np.testing.assert_allclose(lines, expected.swapaxes(1, 1 + side)[range(16), chosen], atol=0.003)


def test_singular_values_are_raised_to_one_unless_below_a_thousandth():
    values = np.array([2e-4, 6e-4, *np.geomspace(1e-3, 1, 14)])
    room = blank(2, 2)
    room[0, 0], room[1, 1] = 1, values
    raised = four_lines(decomposed(room, 2, 2), 0, np.ones((4, 16), int))[1, 0]
    np.testing.assert_allclose(raised, [0.36, 0.86, *np.ones(14)], atol=0.006)


def test_matches_are_the_mutual_peaks_of_the_svd(images):
    model = FeatureMatching(similarity=0.1, threshold=0.7)
    stored, probe = (model.describe(images.images(0)[v], images.camera)[2] for v in (0, INTER))
    apart, alike = stored.places[:, None] - probe.places, stored.patches @ probe.patches.T
    pairing = polar(np.exp((alike - 1) / 0.1 - apart**2 @ [1, 3] / 40**2))[0]
    peaks = (pairing == pairing.max(0)) & (pairing == pairing.max(1)[:, None]) & (alike > 0.7)
    assert peaks.sum() > 10
    assert (model.partners(probe, stored) == np.where(peaks.any(1), peaks.argmax(1), -1)).all()


def test_a_weak_peak_matches_only_if_it_is_mutual():
    random = np.random.default_rng(0)
    places = np.float32(random.uniform(0, 100, (50, 2)))
    stored, probe = (Features(own, np.ones((len(own), 1), "f")) for own in np.split(places, [35]))
    apart = stored.places[:, None] - probe.places
    pairing = polar(np.exp(-(apart**2) @ [1, 3] / 20**2))[0]
    mutual = pairing.argmax(0)[pairing.argmax(1)] == np.arange(35)
    assert pairing.max(1)[mutual].min() < DOMINANT < pairing.max()
    assert not mutual.all()
    found = FeatureMatching(distance=20).partners(probe, stored)
    assert (found == np.where(mutual, pairing.argmax(1), -1)).all()


def test_the_nearest_rigid_projection_is_that_of_the_svd():
    projection = np.random.default_rng(0).normal(size=(2, 4))
    linear, shift = projection[:, :3], projection[:, 3]
    expected = np.c_[polar(linear)[0] * np.linalg.norm(linear, "nuc") / 2, shift]
    constrain(RIGID, projection)
    np.testing.assert_allclose(projection, expected)


def test_probes_in_lanes_match_as_they_do_alone(images):
    cloud = Alignment().fit(training(images, Alignment())).faces[0]
    probes = ProbeDetail.of(
        np.concatenate([images.images(face) for face in range(3)]), images.camera
    )
    starts, given = cloud.starts[::40].copy(), (probes.zooms[0], cloud.tables[0])
    starts[-1, 0, 3] = 150  # partly out of the frame
    alone = [
        [match(x, *given, start, room_for(512))[1] for start in starts] for x in probes.paired[0]
    ]
    np.testing.assert_allclose(merits(probes.in_lanes, *given, starts)[:21], alone, atol=1e-4)


def test_features_follow_a_shifted_image(images):
    model, image = FeatureMatching(), images.images(0)[0]
    stored = model.describe(image, images.camera)
    assert model.matched(stored, stored) == 1
    probe = model.describe(np.roll(image, 4, 1), images.camera)[0]
    partners = model.partners(probe, stored[0])
    moves = probe.places[partners[partners >= 0]] - stored[0].places[partners >= 0]
    assert len(moves) > 70
    np.testing.assert_allclose(np.median(moves, 0), [10, 0], atol=0.1)


@pytest.mark.parametrize(("alpha", "partner"), [(1, 0), (3, 1)])
def test_the_vertical_penalty_prefers_a_level_partner(alpha, partner):
    stored = Features(np.zeros((2, 2), np.float32), np.float32([[1, 0], [0, 0]]))
    probe = Features(np.float32([[0, 10], [14, 0]]), np.float32([[1, 0], [1, 0]]))
    assert FeatureMatching(alpha=alpha).partners(probe, stored).tolist() == [partner, -1]


@pytest.mark.parametrize("view", [INTER, EXTRA, ORTHO])
def test_alignment_finds_the_pose_about_either_axis(images, view):
    score, rows = aligned(images, Alignment(), view)
    assert score > 0.55
    np.testing.assert_allclose(rows, camera_from_head(np.array(POSES[view]))[:2], atol=0.06)


def test_combinations_span_the_trained_axis_and_no_other_unless_mixed(images):
    plain = {view: aligned(images, LinearCombination(), view) for view in (INTER, EXTRA, ORTHO)}
    for view in INTER, EXTRA:
        assert plain[view][0] > 0.7
        assert np.degrees(np.arcsin(plain[view][1][0, 2])) == pytest.approx(POSES[view][0], abs=6)
    np.testing.assert_allclose(plain[ORTHO][1][1], [0, 1, 0], atol=1e-5)
    score, rows = aligned(images, LinearCombination(mix_axes=True), ORTHO)
    assert score > plain[ORTHO][0] + 0.1
    assert 15 < np.degrees(np.arcsin(rows[1, 2])) < 35  # a face is shallow, so its pitch is rough


def test_a_sparse_template_slides_as_in_scipy():
    template, image, chance = np.random.default_rng(0).random((3, 20, 20), np.float32)
    template *= chance < 0.2
    expected = correlate2d(np.pad(image, [(5, 5), (9, 9)]), template, "valid")
    np.testing.assert_allclose(slid(template, image, 9, 5), expected, rtol=1e-5)


@pytest.mark.parametrize("model", [Alignment(), LinearCombination()], ids=repr)
def test_a_face_takes_the_declared_memory(images, model):
    held = len(pickle.dumps(model.fit(training(images, model)))) / FACES
    load = Load(1, 1, 1, images.mask.sum(), images.camera)
    assert held == pytest.approx(declared(model).memory_bytes(load).held, rel=0.1)


def test_the_learnt_search_brings_the_landmarks_home(images):
    model = ActiveAppearance()
    search = model.search(training(images, model))
    faces = np.arange(FACES)
    truth = KNOWLEDGE["training_landmarks"](Provenance(images, faces, np.full(FACES, 3)))

    def error(search):
        found = [search.model.landmarks(search.fit(images.images(face)[3])) for face in faces]
        return np.linalg.norm(found - in_mm(truth, images.camera), axis=-1).mean()

    assert error(search) < min(2.5, 0.6 * error(replace(search, iterations=0)))  # mm


@pytest.mark.parametrize("model", [Alignment(), LinearCombination(), ActiveAppearance()], ids=repr)
def test_inversion_changes_nothing_for_a_model_that_knows_of_it(images, model):
    inverted = image_set("camera.inverted=true")
    scores = [model.fit(training(x, model)).score(x.images(0)[3:5]) for x in (images, inverted)]
    np.testing.assert_allclose(*scores, atol=0.02)


def test_landmarks_follow_a_jittered_image():
    shaky = image_set("camera.jitter=5", "lights.directions=[[0,0],[10,0]]")
    marks = KNOWLEDGE["training_landmarks"](Provenance(shaky, np.zeros(2, int), np.array([1, 0])))
    for view, own in zip([1, 0], marks, strict=True):
        [(mesh, _)] = shaky.scenes(0, np.array([view]))
        np.testing.assert_allclose(own[30], shaky.camera.project(mesh.landmarks["nose_tip"]))
    assert abs(marks[0] - marks[1]).max() > 1


def test_heads_with_eyes_alone_lack_landmarks(images):
    def bare(face):
        mesh = images.heads.mesh(face)
        return replace(mesh, landmarks={k: mesh.landmarks[k] for k in ("eye_left", "eye_right")})

    with pytest.raises(CannotTrain, match=r"68 facial landmarks on every face.*share 0"):
        training(replace(images, heads=replace(images.heads, mesh=bare)), LinearCombination())
