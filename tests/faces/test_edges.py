import numpy as np
import pytest
import trimesh

import facesim
from facesim.faces.builtin import Builtin
from facesim.faces.refine import refined, subdivided
from facesim.jobs.settings import settings_from
from facesim.renderers.scene import Mesh
from facesim.views import cutout
from facesim.views.camera import OVAL, CameraSettings

GLOW = "faces.albedo=1", "lights=list", "lights.directions=[[0,0]]", "cache=false"


def test_subdivision_is_loops():
    ball = trimesh.creation.icosphere(1)
    ours = subdivided(Mesh.grey(ball.vertices, ball.faces))
    theirs = trimesh.Trimesh(*trimesh.remesh.subdivide_loop(ball.vertices, ball.faces))
    assert trimesh.Trimesh(ours.vertices, ours.triangles).volume == pytest.approx(
        theirs.volume, 1e-5
    )


def test_only_large_images_refine_a_head_and_its_texture_stays_in_place():
    head = Builtin().heads(0).mesh(0)
    assert refined(head, CameraSettings().pixel) is head
    fine = refined(head, CameraSettings(size=256).pixel)
    assert len(fine.triangles) == 4 * len(head.triangles)
    np.testing.assert_allclose(fine.uv.reshape(-1, 12, 2).mean(1), head.uv.mean(1), atol=1e-6)
    assert (
        np.median(np.linalg.norm(fine.vertices[: len(head.vertices)] - head.vertices, axis=1)) < 0.1
    )


def test_a_large_oval_has_a_smooth_edge_within_its_mask():
    images = settings_from([*GLOW, "faces.count=1", "camera.size=256"]).image_set()
    [shown] = images.coverages(0, np.array([0]))
    assert not shown[~images.mask].any()
    assert ((shown > 0) & (shown < 1)).sum() > 500
    inner = np.subtract(OVAL, images.camera.pixel / 2)
    assert shown.sum() * images.camera.pixel**2 == pytest.approx(np.pi * inner.prod(), 1e-3)


def test_the_cutout_has_one_outline_for_all_faces_in_a_pose():
    poses = "poses=list", "poses.angles=[[0,0,0],[30,0,0]]"
    own = *GLOW, *poses, "camera=stimulus", "camera.size=64", "faces.count=12"
    images = settings_from(own).image_set()
    shown = np.array([images.coverages(face, np.arange(2)) for face in range(12)])
    missing = 1 - shown.sum((2, 3)) / shown.max(0).sum((1, 2))
    assert missing.max() < 0.01
    assert shown[:, 1].sum() < 0.9 * shown[:, 0].sum()
    assert not facesim.render(*own).values[:, :, 0][shown == 0].any()


def test_the_cutout_clears_the_lower_lip():
    heads = Builtin(count=200, albedo=1).heads(0)
    lowest = min(heads.mesh(face).landmarks["lip_bottom"][1] for face in range(200))
    assert lowest > cutout.rim()[:, 1].min() + 3
