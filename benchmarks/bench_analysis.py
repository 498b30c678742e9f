"""Accuracy with intervals beside xarray and SciPy, and the time of the report."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import bootstrap

import facesim
from benchmarks.timing import seconds, table
from facesim.report.page import write_report


def plain_intervals(cube):
    """One vectorised bootstrap over the faces' means, for every model and bin at once."""
    cells = cube.correct.isel(light=~cube.trained)
    by_face = cells.groupby("distance_bin").mean("light").transpose(..., "face").values
    return bootstrap([by_face], np.mean, n_resamples=2000, axis=-1, method="percentile")


def rows(faces):
    with TemporaryDirectory() as folder:
        small = "camera.size=32", "camera.samples=1", f"faces.count={faces}"
        cube = facesim.run(*small, f"out={folder}")
        whole = seconds(lambda: write_report(cube, Path(folder)))
    ours = 1000 * seconds(lambda: cube.facesim.accuracy("distance_bin"))
    peer = 1000 * seconds(lambda: plain_intervals(cube))
    yield "intervals (xarray and SciPy)", faces, ours, peer, peer / ours
    yield "the whole report", faces, 1000 * whole, "", ""


def main():
    header = "Work (peer)", "Faces", "facesim, ms", "Peer, ms", "Ratio"
    table("Analysis", header, (row for faces in (10, 100) for row in rows(faces)))


if __name__ == "__main__":
    main()
