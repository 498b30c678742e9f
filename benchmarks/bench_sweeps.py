"""A sweep beside its jobs as separate commands."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import cost, table

SWEEP = {
    "split": ("frontal", "extreme", "meridian"),
    "normalizer": ("none", "tan_triggs"),
    "seed": ("0", "1", "2"),
}


def measure(*arguments):
    """Wall seconds, CPU seconds, peak bytes and cache entries of a command, from an empty cache."""
    with TemporaryDirectory() as folder:
        command = "-m", "facesim", "run", *arguments, f"out={folder}/out"
        used = cost(command, FACESIM_CACHE=folder)
        return *used, len(list(Path(folder).glob("renders/*.f32")))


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
