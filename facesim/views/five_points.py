"""The crop that face recognisers expect: five landmarks fitted to ArcFace's template."""

import numpy as np

from facesim.errors import InputError
from facesim.renderers.scene import Camera, Mesh

# Column and row in 112 pixels, as published with InsightFace (Deng et al. 2019).
_PIXELS = {
    "eye_right": (38.2946, 51.6963),
    "eye_left": (73.5318, 51.5014),
    "nose_tip": (56.0252, 71.7366),
    "mouth_right": (41.5493, 92.3655),
    "mouth_left": (70.7299, 92.2041),
}
_MM_PER_PIXEL = 200 / 112  # which puts the eyes 63 mm apart
# Places are x + iy: mm right of and above the frame's centre.
TEMPLATE = {name: complex(x - 55.5, 55.5 - y) * _MM_PER_PIXEL for name, (x, y) in _PIXELS.items()}
TEMPLATE_EYES = np.array(
    [[z.real, z.imag, 0] for z in (TEMPLATE["eye_right"], TEMPLATE["eye_left"])]
)
_ROUNDS = 4  # scaling a head changes its perspective, and so the fit


def on_template(head: Mesh, camera: Camera) -> Mesh:
    """Shifts, rolls and scales a posed head to the least-squares fit of the points that it has."""
    names = [name for name in TEMPLATE if name in head.landmarks]
    if len(names) < 2:
        raise InputError("camera.align=five_points needs landmarks, at least the two eyes.")
    wanted = np.array([TEMPLATE[name] for name in names])
    for _ in range(_ROUNDS if camera.distance else 1):
        points = np.array([head.landmarks[name] for name in names], float)
        seen = points[:, :2] @ [1, 1j] / (1 - points[:, 2] * camera.inverse_distance)
        gain, shift = np.linalg.lstsq(np.stack([seen, np.ones(len(seen))], 1), wanted)[0]
        linear = [[gain.real, -gain.imag, 0], [gain.imag, gain.real, 0], [0, 0, abs(gain)]]
        head = head.transformed(np.array(linear), np.array([shift.real, shift.imag, 0]))
    return head
