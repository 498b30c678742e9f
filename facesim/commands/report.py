"""`facesim report`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import xarray as xr

from facesim.cube import store
from facesim.cube.facts import jobs_of
from facesim.cube.record import FIGURES, REPORT
from facesim.errors import InputError
from facesim.tasks.stored import tasks_in


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", metavar="RUN", help="a run's or sweep's folder; the latest by default"
    )
    parser.add_argument("--pdf", action="store_true", help="save the figures as PDF as well as SVG")
    parser.add_argument(
        "--each-job", action="store_true", help="draw every job's figures in a large sweep"
    )


def main(arguments: Namespace) -> int:
    from facesim.report.page import write_report  # which loads matplotlib

    path = Path(arguments.run).expanduser() if arguments.run else store.latest()
    cube = store.load(path)
    if path.is_file() and path.name != store.CUBE:  # its folder's report would be another cube's
        raise InputError(f"Put {path.name} in a folder of its own, under the name {store.CUBE}.")
    if lacking := _lacking(cube):
        raise InputError(
            f"The cube in {path} has no {lacking}: a report needs it as the run left it."
        )
    folder = path if path.is_dir() else path.parent
    write_report(cube, folder, arguments.pdf, arguments.each_job)
    print(f"Report:  {folder / REPORT}\nFigures: {folder / FIGURES}")
    return 0


def _lacking(cube: xr.Dataset) -> str:
    """What a slice or an edit has taken from the cube."""
    dims = ["face", "light", "model", *json.loads(cube.attrs.get("swept", "[]"))]
    names = ["trained", "azimuth", "elevation", *([] if tasks_in(cube) else ["results"])]
    lacking = [f"dimension {dim}" for dim in dims if dim not in cube.dims]
    for job in [] if lacking else jobs_of(cube):
        lacking += [f"{d}={x}" for d, x in job.labels.items() if x not in cube.indexes[d]]
    return next(iter([*lacking, *(name for name in names if name not in cube)]), "")
