"""Prints how near `inverse_graphics` comes to the true pose, light and depth.

python -m tools.measure_inverse_graphics faces=ict faces.path=ICT faces.count=20
"""

import sys

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import facesim
from facesim.faces.builtin import mean_head
from facesim.lights.geometry import unit_vectors
from facesim.renderers.truth import surface_maps
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

POSES = [[0, 0, 0], [20, 0, 0], [40, 0, 0], [0, 20, 0]]
LIGHTS = [[0, 0], [45, 0], [-45, 30], [30, -40]]
DESIGN = (
    *("camera=head", "poses=list", f"poses.angles={POSES}"),
    *("lights=list", f"lights.directions={LIGHTS}"),
)
ONE_IMAGE = "split=list", "split.train=[[0,0]]", "split.poses=[[0,0,0]]"


def main(overrides: list[str]) -> None:
    scene = *DESIGN, *overrides
    model = facesim.fit(*scene, *ONE_IMAGE, "models=[inverse_graphics]")["inverse_graphics"]
    images, depths = facesim.render(*scene).values, facesim.ground_truth(*scene).depth.values
    camera = CameraSettings(size=images.shape[-1], width=320)  # whose mask is the inner face
    mean = surface_maps(mean_head(), camera.optics).depth
    rows = []
    for face, pose, light in np.ndindex(images.shape[:3]):
        head = model.analyse(images[face, pose, light])  # type: ignore[attr-defined]
        turn = head.placing.rotation @ camera_from_head(np.array(POSES[pose])).T
        lamp = unit_vectors(np.array([LIGHTS[light]]))[0]
        row = {
            "true pose": str(POSES[pose]),
            "pose, °": np.degrees(Rotation.from_matrix(turn).magnitude()),
            "light, °": np.degrees(np.arccos(min(head.lamp @ lamp, 1))),
        }
        if pose == light == 0:
            fitted = head.depth() * camera.width / head.placing.width
            for name, depth in (("depth, mm", fitted), ("mean head's, mm", mean)):
                row[name] = np.nanstd((depth - depths[face, 0])[camera.mask])
        rows.append(row)
    errors = pd.DataFrame(rows).set_index("true pose")
    print("Median errors", errors.groupby(level=0).median().round(1), errors.median(), sep="\n")
    print(
        "Faces nearer than the mean head:", (errors["depth, mm"] < errors["mean head's, mm"]).sum()
    )


if __name__ == "__main__":
    main(sys.argv[1:])
