"""Arrays as PNG and TIFF files."""

from pathlib import Path

import numpy as np
from imagecodecs import PNG, png_encode

from facesim.compute.arrays import Array


def write_image(file: Path, values: Array) -> None:
    """(H, W[, C]) uint8 or uint16 as PNG, float32 as TIFF. C: grey, grey + alpha, RGB or RGBA."""
    channels = np.atleast_3d(values).shape[-1]
    values = values.reshape(values.shape[:2]) if channels == 1 else values
    if values.dtype.kind != "f":
        file.write_bytes(png(values))
        return
    import tifffile

    tifffile.imwrite(
        file,
        values,
        photometric="minisblack" if channels < 3 else "rgb",
        planarconfig="contig",
        extrasamples=None if channels % 2 else ["unassalpha"],
        metadata=None,
    )


def png(codes: Array) -> bytes:
    """With the quickest settings, since compression is most of a database's cost."""
    codes = np.ascontiguousarray(codes)
    return bytes(png_encode(codes, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.UP))
