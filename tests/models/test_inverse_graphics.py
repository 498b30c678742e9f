from dataclasses import replace

import numpy as np
import pytest

import facesim
from facesim.errors import InputError
from facesim.faces.builtin import Builtin
from facesim.lights.geometry import unit_vectors
from facesim.models.base import Training
from facesim.models.inverse import shading
from facesim.models.inverse.fitting import CODE
from facesim.models.inverse.inverse_graphics import InverseGraphics
from facesim.models.inverse.likeness import Likeness, _evidence
from facesim.models.inverse.search import Placing
from facesim.renderers.native import Native
from facesim.renderers.scene import Lighting
from facesim.renderers.truth import surface_maps
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

CAMERA = CameraSettings(size=96, width=280, aperture="none")
HEADS = Builtin(count=3).heads(seed=3)


def posed(mesh, pose):
    rotation = camera_from_head(np.array(pose))
    return mesh.transformed(rotation, rotation @ [0, 0, 50.0])


def picture(mesh, pose=(0, 0, 0), light=(0, 0), camera=CAMERA, background=0):
    mesh, lamp = posed(mesh, pose), Lighting.white(unit_vectors(np.array([light])))
    empty = 1 - surface_maps(mesh, camera.optics).coverage
    return Native().render(mesh, camera.optics, lamp)[0] + np.float32(background) * empty


def study(images, labels=None):
    labels = np.arange(len(images)) if labels is None else np.array(labels)
    return InverseGraphics().fit(Training(np.stack(images), labels, CAMERA.mask, CAMERA))


@pytest.fixture(scope="module")
def model():
    return study([picture(HEADS.mesh(face)) for face in range(3)])


@pytest.mark.parametrize("background", [0, 1], ids=["black", "white"])
@pytest.mark.parametrize(
    ("pose", "light"), [((35, 0, 0), (50, 10)), ((-20, 15, 10), (-30, 30)), ((-60, 0, 0), (-20, 0))]
)
def test_it_finds_the_pose_the_light_and_the_face(model, pose, light, background):
    probe = picture(HEADS.mesh(1), pose, light, background=background)
    found = model.analyse(probe)
    assert found.pose == pytest.approx(pose, abs=5)
    assert found.light == pytest.approx(light, abs=8)
    assert model.score(probe[None]).argmax() == 1


def test_a_first_pass_is_near_the_scores_and_gives_any_pair_its_own(model):
    probes = np.stack([picture(HEADS.mesh(face), (20, 0, 0), (30, 10)) for face in (2, 0)])
    scores, estimates = model.score(probes), model.first_pass()(probes)
    assert estimates.scores.argmax(1).tolist() == [2, 0]
    np.testing.assert_allclose(estimates.scores, scores, atol=0.1 * np.ptp(scores))
    rows, faces = np.array([1, 0, 1]), np.array([0, 1, 2])
    np.testing.assert_allclose(estimates.exact(rows, faces), scores[rows, faces])


def test_it_finds_a_head_that_is_not_of_the_stated_size(model):
    probe = picture(HEADS.mesh(2), (30, 0, 0), camera=replace(CAMERA, width=190), background=1)
    assert model.analyse(probe).pose == pytest.approx((30, 0, 0), abs=5)
    assert model.score(probe[None]).argmax() == 2


def test_the_fitted_head_predicts_a_new_light_better_than_its_image_does(model):
    seen, unseen = picture(HEADS.mesh(0)), picture(HEADS.mesh(0), light=(50, 20))
    face, head = np.s_[30:70, 30:66], model.head(0)
    assert np.abs(head.render() - seen)[face].mean() < 0.1 * seen[face].mean()
    relit = head.render(light=(50, 20))
    assert np.abs(relit - unseen)[face].mean() < 0.4 * np.abs(seen - unseen)[face].mean()


def test_a_mark_is_kept_and_fills_in_the_hidden_side():
    def cheek(mesh, side):
        return (np.linalg.norm(mesh.vertices[:, :2] - [side * 52, 0], axis=1) < 7) & (
            mesh.vertices[:, 2] > -50
        )

    mesh = HEADS.mesh(0).painted(0.5)
    mesh.albedo[cheek(mesh, -1)] = 0.1

    def albedos(pose):
        fitted = study([picture(mesh, pose)]).head(0).mesh()
        return [np.median(fitted.albedo[cheek(fitted, side)]) for side in (-1, 1)]

    marked, clear = albedos((0, 0, 0))
    assert marked < 0.3 and clear > 0.4
    assert max(albedos((60, 0, 0))) < 0.3


def test_several_poses_make_one_head():
    images = [picture(HEADS.mesh(f), (yaw, 0, 0)) for f in (0, 1) for yaw in (0, 50)]
    probes = np.stack([picture(HEADS.mesh(f), (-30, 15, 0), (-30, 0)) for f in (0, 1)])
    assert study(images, [0, 0, 1, 1]).score(probes).argmax(1).tolist() == [0, 1]


def test_two_images_are_as_alike_either_way_round():
    first, second = picture(HEADS.mesh(0)), picture(HEADS.mesh(1), (20, 0, 0))
    assert study([first]).score(second[None]) == pytest.approx(study([second]).score(first[None]))


def test_it_expects_an_upright_face(model):
    probe = picture(HEADS.mesh(0), (20, 0, 0))
    upright, inverted = model.score(np.stack([probe, probe[::-1]]))[:, 0]
    assert upright > 0 and inverted < upright / 2


def test_the_exported_head_loads_as_a_face(model, tmp_path):
    model.head(0).export(tmp_path / "heads/first.obj")
    scene = "faces=meshes", f"faces.path={tmp_path / 'heads'}", "lights=list", "camera.size=24"
    [[loaded]] = facesim.render(*scene, "lights.directions=[[0,0]]").values
    true = Native().render(HEADS.mesh(0), CameraSettings(24).optics, Lighting.white([0, 0, 1]))[0]
    assert np.abs(loaded - true).mean() < 0.15 * true.mean()
    with pytest.raises(InputError, match=r"end first\.ply in \.obj"):
        model.head(0).export(tmp_path / "first.ply")
    with pytest.raises(InputError, match=r"shape \(96, 96\)"):
        model.analyse(np.zeros((5, 5)))


def test_a_placing_gives_back_its_angles():
    angles = np.array([-50, 25, 12])
    assert Placing(camera_from_head(angles), np.zeros(2), 1).angles == pytest.approx(angles)


def test_the_shading_derivatives_equal_finite_differences():
    random = np.random.default_rng(0)
    surface = np.float32(random.normal([0, 0, 0, 0, 0, 2], 1, (50, 6)))
    albedo, lit = np.float32(random.uniform(0.3, 1, (2, 50)))
    light, eye = np.float32([0.5, 0.2, 0.8, 0.1, 0.1, 0, 0.8]), np.eye(7, dtype=np.float32)

    def shade(surface=surface, albedo=albedo, light=light):
        return shading.shaded(shading.turned(surface, eye[:3, :3].copy()), albedo, lit, light)

    surface[:] = shading.turned(surface, eye[:3, :3].copy())
    changes = [
        shade(albedo=albedo * np.float32(1.001)),
        *(shade(surface=surface + step[:6] / 1000) for step in eye[3:6]),
        *(shade(light=light + step / 1000) for step in eye),
    ]
    expected = 1000 * (np.stack(changes, 1)[..., 0] - shade()[:, :1])
    np.testing.assert_allclose(shade()[:, 1:], expected, atol=0.005)


def test_the_shared_code_is_the_likelihood_ratio_of_two_gaussians():
    from scipy.stats import multivariate_normal

    def likeness(measured, variance):
        precision, pull = np.eye(CODE) / variance, measured / variance
        return Likeness(precision, pull, _evidence(precision, pull), np.zeros(1), np.zeros(1))

    pairs = np.random.default_rng(0).normal(size=(CODE, 2))
    one, two = (multivariate_normal(cov=[[1.5, c], [c, 3]]).logpdf(pairs).sum() for c in (1, 0))
    assert likeness(pairs[:, 0], 0.5).shared_code(likeness(pairs[:, 1], 2)) == pytest.approx(
        one - two
    )


ACROSS_POSE = ("camera=head", "poses=list", "split=list", "split.poses=[[0,0,0]]", "lights=list")


@pytest.mark.slow
def test_it_recognises_other_heads_across_pose_and_light(ict_path):
    cube = facesim.run(
        *(*ACROSS_POSE, "faces=ict", f"faces.path={ict_path}", "faces.count=8", "seed=3"),
        *("poses.angles=[[0,0,0],[40,0,0]]", "lights.directions=[[0,0],[45,0],[30,-40]]"),
        *("split.train=[[0,0]]", "models=[inverse_graphics]"),
    )
    assert cube.correct.isel(pose=1).mean() >= 0.75
    assert cube.knows.item() == "face_class"


@pytest.mark.slow
def test_the_cast_cone_turns_to_a_new_pose(ict_path):
    trained = [[0, 0], [20, 0], [-20, 0], [0, 20]]
    cube = facesim.run(
        *(*ACROSS_POSE, "faces=ict", f"faces.path={ict_path}", "faces.count=8", "seed=3"),
        "poses.angles=[[0,0,0],[37,0,0]]",
        *(f"lights.directions={[*trained, [50, 10]]}", f"split.train={trained}"),
        *("models=[cone_cast]", "+models.turned={base:cone_cast,turn:true}"),
    )
    correct = cube.correct.isel(pose=1).mean(["face", "light"]).to_series()
    assert correct.turned >= 0.9 and correct.turned > correct.cone_cast
    assert ["face_class" in knows for knows in cube.knows.values] == [False, True]
