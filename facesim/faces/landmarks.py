"""The names of facial landmarks, shared by all face sources.

Right and left are the person's own, so `right` is on the image's left.
"""

from facesim.compute.arrays import Array

# The usual 68 points (Multi-PIE, iBUG, dlib), in their usual order.
POINTS_68 = (
    *(f"jaw_right_{k}" for k in range(8, 0, -1)),  # 8 is by the ear, 1 by the chin
    "chin",
    *(f"jaw_left_{k}" for k in range(1, 9)),
    *(f"brow_right_{k}" for k in range(5, 0, -1)),  # 5 is the outer end
    *(f"brow_left_{k}" for k in range(1, 6)),
    *("nasion", "nose_bridge_upper", "nose_bridge_lower", "nose_tip"),
    *("nostril_right_2", "nostril_right_1", "subnasale", "nostril_left_1", "nostril_left_2"),
    *("eye_right_outer", "eye_right_top_outer", "eye_right_top_inner"),
    *("eye_right_inner", "eye_right_bottom_inner", "eye_right_bottom_outer"),
    *("eye_left_inner", "eye_left_top_inner", "eye_left_top_outer"),
    *("eye_left_outer", "eye_left_bottom_outer", "eye_left_bottom_inner"),
    *("mouth_right", "lip_top_right_2", "lip_top_right_1", "lip_top"),
    *("lip_top_left_1", "lip_top_left_2", "mouth_left", "lip_bottom_left_2"),
    *("lip_bottom_left_1", "lip_bottom", "lip_bottom_right_1", "lip_bottom_right_2"),
    *("mouth_inner_right", "mouth_inner_top_right", "mouth_inner_top", "mouth_inner_top_left"),
    *("mouth_inner_left", "mouth_inner_bottom_left", "mouth_inner_bottom"),
    "mouth_inner_bottom_right",
)

# An eye's centre is midway between its corners.
EYE_CENTRES = ("eye_right", "eye_left")
NAMES = (*POINTS_68, *EYE_CENTRES)


def named(points: Array) -> dict[str, Array]:
    """All of NAMES, from the (68, 3) positions of POINTS_68."""
    points = points.astype(float)
    return dict(zip(NAMES, [*points, *(points[[36, 42]] + points[[39, 45]]) / 2], strict=True))
