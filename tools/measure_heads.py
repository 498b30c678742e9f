"""Prints the figures for the built-in heads in docs/faces.md.

python -m tools.measure_heads
"""

import numpy as np
from skimage.measure import points_in_poly

from facesim.faces.align import align_eyes
from facesim.faces.builtin import Builtin
from facesim.faces.landmarks import POINTS_68
from facesim.views.camera import OVAL

COUNT = 2000
DISTANCES = {
    "Eye centres": ("eye_right", "eye_left"),
    "Outer eye corners": ("eye_right_outer", "eye_left_outer"),
    "Mouth width": ("mouth_right", "mouth_left"),
    "Nasion to chin": ("nasion", "chin"),
    "Nasion to subnasale": ("nasion", "subnasale"),
    "Face width": ("jaw_right_8", "jaw_left_8"),
}


def main() -> None:
    heads = Builtin(count=COUNT, align="none", albedo=1).heads(0)
    turn = np.linspace(np.pi, 2 * np.pi, 60)
    lower_oval = np.stack([np.cos(turn), np.sin(turn)], 1) * OVAL
    lengths, inside = [], 0
    for head in map(heads.mesh, range(COUNT)):
        marks, aligned = head.landmarks, align_eyes(head).landmarks
        lengths.append([np.linalg.norm(marks[a] - marks[b]) for a, b in DISTANCES.values()])
        inside += points_in_poly(lower_oval, [aligned[name][:2] for name in POINTS_68[:17]]).all()
    for name, column in zip(DISTANCES, np.transpose(lengths), strict=True):
        print(f"| {name} | {column.mean():.1f} ± {column.std():.1f} |")
    print(f"The oval lies inside the jaw line of {inside} of {COUNT} heads.")


if __name__ == "__main__":
    main()
