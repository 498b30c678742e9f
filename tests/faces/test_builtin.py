import numpy as np
import pytest
import trimesh

from facesim.faces.builtin import ASSET, Builtin, builtin_model, mean_head
from facesim.faces.landmarks import NAMES
from facesim.renderers.native import Native
from facesim.renderers.scene import LUMINANCE, Camera, Lighting
from facesim.views.camera import EYES, CameraSettings

# Mean and SD in mm over 2,000 heads of ICT-FaceKit.
REAL = {
    ("eye_right", "eye_left"): (63.0, 3.8),
    ("eye_right_outer", "eye_left_outer"): (89.2, 5.0),
    ("mouth_right", "mouth_left"): (50.7, 3.9),
    ("nasion", "chin"): (113.3, 6.3),
    ("nasion", "subnasale"): (50.2, 3.1),
    ("jaw_right_8", "jaw_left_8"): (147.2, 7.2),
}
# Ambient light alone shows the albedo.
FLAT = Lighting(np.array([[0.0, 0, 1]]), np.zeros((1, 3)), np.zeros(1, int), ambient=1.0)
SHADOWLESS = Native(shadows="attached")


def test_landmark_distances_vary_as_real_ones_do():
    heads = Builtin(count=300, align="none", albedo=1).heads(1)
    marks = [heads.mesh(index).landmarks for index in range(300)]
    for (a, b), (mean, sd) in REAL.items():
        distances = [np.linalg.norm(mark[a] - mark[b]) for mark in marks]
        assert np.mean(distances) == pytest.approx(mean, rel=0.1)
        assert sd / 1.5 < np.std(distances) < sd * 1.5


def test_a_head_is_three_closed_outward_surfaces():
    head = Builtin().heads(0).mesh(3)
    parts = trimesh.Trimesh(head.vertices, head.triangles, process=False).split(repair=False)
    assert [part.is_volume and part.euler_number for part in parts] == [2, 2, 2]
    assert len(head.triangles) < 35_000
    assert ASSET.stat().st_size < 5e6


def test_heads_share_their_triangles():
    assert Builtin().heads(0).mesh(0).triangles is Builtin().heads(1).mesh(1).triangles


def test_the_mean_head_is_aligned_and_its_landmarks_are_mirrored():
    marks = mean_head().landmarks
    assert tuple(marks) == NAMES
    np.testing.assert_allclose([marks["eye_right"], marks["eye_left"]], EYES, atol=1e-4)
    for name, point in marks.items():
        if "left" in name:
            assert point[0] > 0
            np.testing.assert_allclose(
                marks[name.replace("left", "right")], point * [-1, 1, 1], atol=0.2
            )


def test_the_oval_shows_no_background():
    camera = CameraSettings(size=48, samples=1)
    heads = Builtin(count=60, albedo=1).heads(2)
    for index in range(60):
        assert SHADOWLESS.render(heads.mesh(index), camera.optics, FLAT)[0][camera.mask].min() > 0


def test_only_the_eyeballs_show_between_the_lids_and_nowhere_else():
    camera, heads = Camera(200, 120.0), Builtin(count=30, albedo=1).heads(3)
    for index in range(30):
        head = heads.mesh(index)
        head.albedo[np.concatenate(builtin_model().template.eyeballs)] = 0
        seen = np.argwhere(SHADOWLESS.render(head, camera, FLAT)[0, :100] < 0.5)[:, ::-1]
        for side, half in (("right", seen[:, 0] < 100), ("left", seen[:, 0] >= 100)):
            opening = [at for name, at in head.landmarks.items() if name.startswith(f"eye_{side}_")]
            low, high = np.sort(camera.project(np.array(opening)), axis=0)[[0, -1]]
            assert (seen[half] > low - 2.5).all() and (seen[half] < high + 2.5).all()
            assert half.sum() > 0.5 * np.prod(high - low)


@pytest.mark.parametrize("index", range(4))
def test_features_are_painted_at_their_landmarks(index):
    head, camera = Builtin().heads(0).mesh(index), Camera(320, 160.0, color=True)
    image, marks = SHADOWLESS.render(head, camera, FLAT)[0], head.landmarks

    def colours(point, reach):
        column, row = np.round(camera.project(point)).astype(int)
        return image[row - reach : row + reach + 1, column - reach : column + reach + 1].reshape(
            -1, 3
        )

    skin = colours(marks["eye_left"] - [0, 25, 0], 4).mean(0)
    lip = colours((marks["lip_bottom"] + marks["mouth_inner_bottom"]) / 2, 2).mean(0)
    eye = colours(marks["eye_left"], 16) @ LUMINANCE
    assert lip[0] / lip[1] > 1.08 * skin[0] / skin[1]
    brow = colours(marks["brow_left_2"] - [0, 6, 0], 8) @ LUMINANCE
    assert np.quantile(brow, 0.25) < 0.7 * skin @ LUMINANCE
    assert eye.min() < 0.01 and eye.max() > 0.25  # pupil and sclera


@pytest.mark.parametrize("distinctiveness", [-3, 1, 3])
def test_every_head_is_finite_and_reflects_less_than_it_receives(distinctiveness):
    heads = Builtin(count=12, distinctiveness=distinctiveness).heads(4)
    for head in map(heads.mesh, range(12)):
        assert np.isfinite(head.vertices).all()
        assert head.texture.min() >= 0 and head.texture.max() <= 1


def test_attributes_describe_the_heads():
    heads = Builtin(count=80, align="none").heads(5)
    meshes = ((m.landmarks, np.median(m.texture[::9, ::9, 1])) for m in map(heads.mesh, range(80)))
    marks, skin = zip(*meshes, strict=True)
    height = np.array([np.linalg.norm(mark["nasion"] - mark["chin"]) for mark in marks])
    male = heads.attributes["sex"] == "male"
    assert 25 < male.sum() < 55
    assert height[male].mean() > height[~male].mean() + 3
    assert np.corrcoef(np.cbrt(skin), heads.attributes["skin_lightness"])[0, 1] > 0.99
    assert set(heads.attributes["ancestry"]) == {"african", "asian", "european"}
