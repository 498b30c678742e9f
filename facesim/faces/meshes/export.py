"""Writing a head as a Wavefront OBJ file in mm, with its colours and landmarks."""

from pathlib import Path

import numpy as np
from PIL import Image

from facesim.compute.arrays import Array
from facesim.io.files import atomic, write_text
from facesim.io.srgb import srgb_from_linear
from facesim.io.tables import write_table
from facesim.renderers.scene import Mesh


def write_head(mesh: Mesh, folder: Path, label: str) -> None:
    """LABEL.obj and LABEL.csv, and for a textured head LABEL.mtl and LABEL.png.

    The OBJ file comes last, so one that exists is complete. Colours are sRGB.
    """
    points = [(name, *(round(float(c), 4) for c in at)) for name, at in mesh.landmarks.items()]
    if points:
        write_table(folder / f"{label}.csv", ("name", "x", "y", "z"), points)
    if mesh.texture is not None and (mesh.albedo == 1).all():
        vertices = _lines("v %.4f %.4f %.4f", mesh.vertices)
    else:
        coloured = np.hstack([mesh.vertices, srgb_from_linear(mesh.albedo)])
        vertices = _lines("v %.4f %.4f %.4f %.5f %.5f %.5f", coloured)
    if mesh.texture is None or mesh.uv is None:
        text = vertices + _lines("f %d %d %d", mesh.triangles + 1)
    else:
        with atomic(folder / f"{label}.png") as draft:
            pixels = np.round(255 * srgb_from_linear(mesh.texture)).astype(np.uint8)
            Image.fromarray(pixels).save(draft, compress_level=1)
        material = f"newmtl head\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd {label}.png\n"
        write_text(folder / f"{label}.mtl", material)
        # As complex numbers, pairs sort much faster than as rows.
        pairs = np.ascontiguousarray(mesh.uv, np.float32).view(np.complex64).ravel()
        uv, index = np.unique(pairs, return_inverse=True)
        corners = np.stack([mesh.triangles, index.reshape(-1, 3)], -1) + 1
        places = _lines("vt %.6f %.6f", uv.view(np.float32).reshape(-1, 2))
        faces = _lines("f %d/%d %d/%d %d/%d", corners)
        text = f"mtllib {label}.mtl\n{vertices}{places}usemtl head\ns 1\n{faces}"
    write_text(folder / f"{label}.obj", text)


def _lines(pattern: str, rows: Array) -> str:
    return f"{pattern}\n" * len(rows) % tuple(rows.ravel().tolist())
