"""Timing and printing, shared by the benchmarks."""

import os
import subprocess
import sys
from contextlib import suppress
from time import perf_counter

import psutil


def seconds(work, budget=1.0):
    """The best wall time of `work()`, repeated for `budget` seconds.

    Slow work runs once, so compile and load beforehand whatever should not count.
    """
    times = []
    while sum(times) < budget:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def cost(arguments, **environment):
    """Wall seconds, CPU seconds and peak bytes of Python with these arguments, and its children."""
    start, before, peak = perf_counter(), sum(os.times()[2:4]), 0
    words = list(map(str, arguments))
    command = psutil.Popen(
        [sys.executable, *words], env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
            command.wait(0.05)
    if command.returncode:
        raise SystemExit(f"python {' '.join(words)} failed.")
    return perf_counter() - start, sum(os.times()[2:4]) - before, peak


def table(title, header, rows):
    """Prints a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
