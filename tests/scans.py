"""Heads spoilt as scans are, whose true landmarks are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from facesim.faces.landmarks import EYE_CENTRES
from facesim.faces.meshes.placing import Stated, place
from facesim.renderers.scene import Mesh

FLAWS = ("none", "body", "beard", "holes")


def with_parts(head, *solids):
    """The head and some plain trimesh solids, as one mesh."""
    more = trimesh.util.concatenate(solids)
    uv = None if head.uv is None else np.vstack([head.uv, np.zeros((len(more.faces), 3, 2), "f")])
    whole = Mesh.grey(
        np.vstack([head.vertices, more.vertices]),
        np.vstack([head.triangles, more.faces + len(head.vertices)]),
    )
    albedo = np.vstack([head.albedo, np.full((len(more.vertices), 3), 0.3, "f")])
    return replace(whole, albedo=albedo, uv=uv, texture=head.texture, landmarks=head.landmarks)


def egg(radii, centre):
    return trimesh.creation.icosphere(3).apply_scale(radii).apply_translation(centre)


def with_body(head, random):
    """1.7 m tall, with its arms out or down."""
    arm, x, y = ((330, 45, 45), 500, -230) if random.random() < 0.5 else ((45, 330, 45), 230, -520)
    limbs = [egg(arm, (side * x, y, -90)) for side in (-1, 1)]
    limbs += [egg((75, 430, 75), (side * 95, -1130, -90)) for side in (-1, 1)]
    return with_parts(head, egg((190, 350, 120), (0, -470, -90)), *limbs)


def with_beard(head, random):
    """A rough layer 8 to 25 mm thick on the chin and jaw, and a third of that over the lip."""
    x, y, z = head.vertices.T
    nose, lips = head.landmarks["subnasale"][1], head.landmarks["mouth_inner_top"][1]
    cover = np.clip((nose - 2 - y + np.maximum(abs(x) - 30, 0) / 2) / 10, 0, 1)
    cover *= np.clip((z + 90) / 20, 0, 1) * np.clip(np.hypot(x / 28, (y - lips) / 9) - 0.9, 0, 1)
    cover *= np.clip((lips + 10 - y) / 30, 1 / 3, 1)
    outwards = head.vertices - [0, 0, -60]
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    thickness = cover * (random.uniform(8, 25) + random.normal(0, 1, len(x)))
    return replace(head, vertices=(head.vertices + thickness[:, None] * outwards).astype("f"))


def with_holes(head, random):
    """Five, 10 to 24 mm across, anywhere in the inner face."""
    x, y, z = head.vertices.T
    gone = np.zeros(len(x), bool)
    for across, up, radius in random.uniform([-50, -60, 5], [50, 55, 12], (5, 3)):
        gone |= (np.hypot(x - across, y - up) < radius) & (z > -50)
    kept = ~gone[head.triangles].any(1)
    uv = None if head.uv is None else head.uv[kept]
    return replace(head, triangles=head.triangles[kept], uv=uv)


def scan_of(head, flaw, random):
    """An aligned head with this flaw, at any scale from 1e-4 to 1e4, stood on any side and tilted
    by up to 30°. Gives it with no landmarks, its true ones, and its units per mm.
    """
    spoil = {"body": with_body, "beard": with_beard, "holes": with_holes}.get(flaw)
    head = spoil(head, random) if spoil else head
    axis = random.normal(size=3)
    tilt = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(0, 30), degrees=True)
    turn = Rotation.create_group("O")[int(random.integers(24))] * tilt
    scale = 10 ** random.uniform(-4, 4)
    scan = head.transformed(turn.as_matrix() * scale, random.normal(0, 300, 3) * scale)
    return replace(scan, landmarks={}), scan.landmarks, scale


def eye_errors(scan, true, scale):
    """How far each eye is found from its true place, in mm and three dimensions."""
    found = place(scan, Path("scan"), Stated()).landmarks
    return [np.linalg.norm(found[eye] - true[eye]) / scale for eye in EYE_CENTRES]
