"""Every command and Python entry point, at 10 and 100 faces; the default run beside a script.

`python -m benchmarks.bench_commands features [NAME …]` measures the FEATURES instead.
"""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import facesim
from benchmarks.features import FEATURES, HEADER, feature_rows
from benchmarks.timing import seconds, table
from facesim.psychophysics import compare, simulate

SIZES = 10, 100  # faces
SEED = "seed=2027"  # no face of this seed was used in tuning
serial = count()


def process(*words):
    command = [sys.executable, "-m", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def beside_a_script(folder):
    def ours():
        process("facesim", "run", "cache=false", f"out={folder / str(next(serial))}")

    ours()  # compiles, if need be
    own, theirs = seconds(ours, 6), seconds(lambda: process("benchmarks.plain_script"))
    yield "10 faces × 66 lights × 6 models", own, theirs, theirs / own


def timings(folder, faces):
    """Seconds by job. Later jobs read what earlier ones wrote."""
    scene, found = (SEED, f"faces.count={faces}", "cache=false"), {}
    run, stimuli, trials = (folder / f"{name}{faces}" for name in ("run", "stimuli", "trials.csv"))

    def command(name, *words):
        found[f"`facesim {name}`"] = seconds(
            lambda: process("facesim", *name.split(), *words), 1e-9
        )

    def call(name, work):
        found[f"`{name}`"] = seconds(work, 0.5)

    command("--help")
    command("run", *scene, f"out={run}")
    sweep = "split=frontal,extreme", "models=[correlation,subspace]", f"out={run}-sweep"
    command("run -m", *scene, *sweep)
    command("render", *scene, f"out={stimuli}")
    command("heads", *scene[:2], f"out={folder / f'heads{faces}'}")
    command("trials", stimuli, "--participants", faces, "faces.count=10", f"out={stimuli}-lists")
    call(
        "simulate", lambda: simulate(run, "eigenfaces", participants=10).to_csv(trials, index=False)
    )
    command("compare", run, trials)
    command("report", run)
    command("cache")
    call("facesim.run", lambda: facesim.run(*scene))
    call("facesim.fit", lambda: facesim.fit(*scene))
    call("facesim.render", lambda: facesim.render(*scene))
    call("facesim.ground_truth", lambda: facesim.ground_truth(*scene))
    call("facesim.open", lambda: facesim.open(run))
    cube = facesim.open(run)
    call("cube.facesim.accuracy", lambda: cube.facesim.accuracy(by="distance_bin"))
    call("compare", lambda: compare(run, trials))
    return found


def entry_points(folder):
    header = "Job", "`facesim run`", "Plain script", "×"
    table("Seconds for the default run, as a whole process", header, beside_a_script(folder))
    facesim.run("faces.count=2", "cache=false")  # so that no call below pays for the imports
    small, large = (timings(folder, faces) for faces in SIZES)
    rows = [(job, small[job], large[job], large[job] / small[job]) for job in small]
    table("Seconds for each entry point", ("Job", "10 faces", "100 faces", "Growth"), rows)


def features(folder, *names):
    title = "CPU seconds (and peak GB) at one thread, for a small and a large input"
    table(title, HEADER, feature_rows(folder, names or FEATURES))


def main(section="entry_points", *names):
    with TemporaryDirectory() as name:
        os.environ["FACESIM_CACHE"] = name
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its byte code
        {"entry_points": entry_points, "features": features}[section](Path(name), *names)


if __name__ == "__main__":
    main(*sys.argv[1:])
