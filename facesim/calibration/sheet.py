"""The picture of photographs beside the renders that were fitted to them."""

from pathlib import Path

import numpy as np

from facesim.calibration.fit import Calibration, grey_images
from facesim.capture.settings import Capture
from facesim.compute.arrays import evenly_spaced
from facesim.io.files import atomic
from facesim.io.srgb import srgb_from_linear

_FACES, _LIGHTS = 3, 9


def write_sheet(file: Path, calibration: Calibration, capture: Capture) -> None:
    """Rows of people, of heads under the capture, and of one ideal head; a column for a light."""
    from matplotlib.figure import Figure

    views = evenly_spaced(calibration.views, _LIGHTS)
    photographs, heads = calibration.photographs, np.arange(_FACES)
    blocks = {
        "photograph": grey_images(photographs, calibration.people[:_FACES], views),
        "calibrated": grey_images(calibration.renders(capture), heads, views),
        "ideal": grey_images(
            calibration.renders(Capture(metered=capture.metered)), heads[:1], views
        ),
    }
    rows = [(name, row) for name, block in blocks.items() for row in block]
    figure = Figure((1.3 * len(views) + 0.3, 1.3 * len(rows) + 0.3), layout="constrained")
    for axes, (name, row) in zip(figure.subplots(len(rows), len(views)), rows, strict=True):
        axes[0].set_ylabel(name, size=9)
        for panel, image, view in zip(axes, row, views, strict=True):
            shown = srgb_from_linear(np.nan_to_num(image).clip(0, 1))
            panel.imshow(shown, cmap="gray", vmin=0, vmax=1)
            panel.set(xticks=[], yticks=[])
            if panel.get_subplotspec().is_first_row():
                panel.set_title(photographs.views.labels(view)["light"], size=8, parse_math=False)
    with atomic(file) as draft:
        figure.savefig(draft, dpi=110)
