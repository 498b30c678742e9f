"""A sweep beside its jobs as separate commands."""

import os
import subprocess
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import psutil

from benchmarks.timing import table

SWEEP = {
    "split": ("frontal", "extreme", "meridian"),
    "normalizer": ("none", "tan_triggs"),
    "seed": ("0", "1", "2"),
}


def measure(*arguments):
    """Wall seconds, CPU seconds, peak bytes and cache entries of a command, from an empty cache."""
    with TemporaryDirectory() as folder:
        start, before, peak = perf_counter(), sum(os.times()[2:4]), 0
        command = psutil.Popen(
            [sys.executable, "-m", "facesim", "run", *arguments, f"out={folder}/out"],
            env=os.environ | {"FACESIM_CACHE": folder},
            stdout=subprocess.DEVNULL,
        )
        while command.poll() is None:
            with suppress(psutil.Error):
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                command.wait(0.05)
        if command.returncode:
            raise SystemExit(f"facesim run {' '.join(arguments)} failed.")
        entries = len(list(Path(folder).glob("renders/*.f32")))
        return perf_counter() - start, sum(os.times()[2:4]) - before, peak, entries


def sweep_rows():
    measure("-m", "normalizer=none,tan_triggs", "faces.count=4")  # compiles the kernels
    wall, cpu, _, heads = measure("-m", *(f"{key}={','.join(own)}" for key, own in SWEEP.items()))
    jobs = [
        measure("cache=false", *(f"{key}={value}" for key, value in zip(SWEEP, job, strict=True)))
        for job in product(*SWEEP.values())
    ]
    apart = sum(job[0] for job in jobs)
    yield "one sweep", wall, cpu, heads, f"{apart / wall:.1f}×"
    yield "18 commands, cache=false", apart, sum(job[1] for job in jobs), 10 * len(jobs), "1×"


if __name__ == "__main__":
    header = "run as", "seconds", "CPU seconds", "heads rendered", "speed"
    table("3 splits × 2 normalizers × 3 seeds, reports included", header, sweep_rows())
