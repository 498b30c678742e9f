"""Draws the 24 built-in heads in docs/faces.md, and the README's banner.

python -m tools.draw_heads
"""

from pathlib import Path

import numpy as np
from PIL import Image

import facesim
from facesim.io.srgb import srgb_from_linear

IMAGES = Path(__file__).parents[1] / "docs/images"
SIZE, MARGIN = 520, 70  # pixels: the square frame, and what is cut from each side of it
# One row of six faces each: the light's azimuth and elevation, and the head's yaw.
ROWS = [(0, 15, 0), (30, 20, 0), (-45, 10, -25), (15, 35, 15)]


def main() -> None:
    rows = []
    for row, (azimuth, elevation, yaw) in enumerate(ROWS):
        images = facesim.render(
            f"faces.count={6 * (row + 1)}",
            *("camera=head", "camera.color=true", f"camera.size={SIZE}", "camera.width=300"),
            *("lights=list", f"lights.directions=[[{azimuth},{elevation}]]", "lights.ambient=0.1"),
            *("poses=list", f"poses.angles=[[{yaw},0,0]]", "cache=false"),
        )
        rows.append(np.hstack(images.squeeze().values[-6:, :, MARGIN:-MARGIN]))
    save(np.vstack(rows), "heads.jpg")

    lights = "[[0,0],[15,15],[30,15],[45,30],[60,-15],[60,45],[75,15]]"
    images = facesim.render(
        *(
            "faces.count=7",
            "camera=head",
            "camera.color=true",
            "camera.size=312",
            "camera.width=290",
        ),
        *("lights=list", f"lights.directions={lights}", "lights.ambient=0.02", "cache=false"),
    )
    save(np.hstack([images.values[k, k, :, 42:-42] for k in range(7)]), "banner.jpg")


def save(linear: np.ndarray, name: str) -> None:
    pixels = np.round(255 * srgb_from_linear(linear)).astype(np.uint8)
    Image.fromarray(pixels).save(IMAGES / name, quality=92, subsampling=0)


if __name__ == "__main__":
    main()
