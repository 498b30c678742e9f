"""Draws the six heads under six generated skies in docs/rendering.md.

python -m tools.draw_skies
"""

import numpy as np
from scipy.ndimage import grey_dilation, zoom

import facesim
from facesim.lights.skies import generated
from facesim.renderers.scene import LUMINANCE
from tools.draw_heads import save

WIDTH, HEIGHT = 270, 360  # pixels of each head's picture


def main() -> None:
    images = facesim.render(
        *("faces.count=6", "lights=environment", "cache=false"),
        *("camera=head", "camera.color=true", f"camera.size={HEIGHT}", "camera.width=290"),
        "camera.samples=3",
    )
    margin = (HEIGHT - WIDTH) // 2
    rows = [np.hstack(face[:, :, margin:-margin]) for face in images.values]
    save(
        np.vstack([np.hstack([preview(name) for name in images["sky"].values]), *rows]), "skies.jpg"
    )


def preview(name: str) -> np.ndarray:
    """The map, with its highlights compressed."""
    radiance = generated(name)
    radiance = grey_dilation(radiance, (3, 3, 1)) / np.median(radiance @ LUMINANCE) / 4
    shown = zoom(radiance / (1 + radiance), ((WIDTH - 6) / radiance.shape[1],) * 2 + (1,), order=1)
    return np.pad(shown, ((3, 3), (3, 3), (0, 0)))


if __name__ == "__main__":
    main()
