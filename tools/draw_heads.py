"""Draws the built-in heads and their expressions in docs/faces.md, and the README's banner.

python -m tools.draw_heads
"""

from pathlib import Path

import numpy as np
from PIL import Image

import facesim
from facesim.io.srgb import srgb_from_linear

IMAGES = Path(__file__).parents[1] / "docs/images"
PORTRAIT = "camera=head", "camera.color=true", "lights=list", "cache=false"
# Gloss and a room's light, without the blur and the metering that would hide the heads' detail.
STUDIO = (
    *("capture.gloss=0.028", "capture.roughness=0.55", "capture.bounces=1"),
    *("capture.fill=0.3", "capture.exposure=-0.3"),
)
# One row of six faces each: the light's azimuth and elevation, the head's yaw, and the capture.
ROWS = [
    (0, 15, 0, ("lights.ambient=0.1",)),
    (30, 20, 0, ("lights.ambient=0.1",)),
    (-30, 15, -25, STUDIO),
    (15, 25, 15, STUDIO),
]


def main() -> None:
    rows = []
    for row, (azimuth, elevation, yaw, capture) in enumerate(ROWS):
        images = facesim.render(
            *(*PORTRAIT, *capture, f"faces.count={6 * (row + 1)}"),
            *("camera.size=520", "camera.width=315"),
            f"lights.directions=[[{azimuth},{elevation}]]",
            *("poses=list", f"poses.angles=[[{yaw},0,0]]"),
        )
        rows.append(np.hstack(images.squeeze().values[-6:, :, 70:-70]))
    save(np.vstack(rows), "heads.jpg")

    images = facesim.render(
        *(*PORTRAIT, *STUDIO, "faces.count=6", "expressions=list"),
        *("camera.size=400", "camera.width=220", "lights.directions=[[15,15]]"),
    )
    save(
        np.vstack([np.hstack(face[:, 45:, 55:-55]) for face in images.squeeze().values]),
        "expressions.jpg",
    )

    lights = "lights.directions=[[0,0],[15,15],[30,15],[45,30],[60,-15],[60,45],[75,15]]"
    images = facesim.render(
        *(*PORTRAIT, *STUDIO, "capture.fill=0.08", "faces.count=7"),
        *("camera.size=312", "camera.width=305", lights),
    )
    save(np.hstack([images.values[k, k, :, 42:-42] for k in range(7)]), "banner.jpg")


def save(linear: np.ndarray, name: str) -> None:
    pixels = np.round(255 * srgb_from_linear(linear.clip(0, 1))).astype(np.uint8)
    Image.fromarray(pixels).save(IMAGES / name, quality=88, subsampling=0)


if __name__ == "__main__":
    main()
